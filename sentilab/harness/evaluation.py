"""The one evaluation. It alone decides which rows each step sees, so it alone can leak.

It fits a pipeline a step at a time. A search is run, and then replaced by the steps that it chose.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import column_or_1d
from threadpoolctl import threadpool_limits

from sentilab._utils.estimators import clone_with_seed
from sentilab._utils.types import Array, Estimator, Matrix, Params, Split
from sentilab.classifiers import vectorise_svc_kernel
from sentilab.errors import SYSTEM_ERROR_PATTERN, is_system_error
from sentilab.harness.arms import Run
from sentilab.harness.datasets import Documents, parse_integer_labels
from sentilab.harness.group_cv import enable_routing, route_groups, set_group_aware_cv
from sentilab.harness.leaky_search import has_preprocessing, search_with_leaked_preprocessing
from sentilab.harness.measures import Outcome
from sentilab.harness.results import (
    aggregate_fold_results,
    compute_confusion,
    compute_scores,
    summarise_search,
)
from sentilab.harness.splitters import AllFolds, derive_split_seed, list_run_splits
from sentilab.harness.step_cache import StepCache
from sentilab.harness.steps import (
    SEARCH_CLASSES,
    is_search,
    list_steps,
    require_best_score,
)


class RunData(NamedTuple):
    """The labels and groups under a run's protocol, and its splits. Most runs have one."""

    labels: Array
    groups: Array
    splits: list[Split]


class Evaluation:
    """Computes runs on one set of documents. Runs on the same split share fitted steps."""

    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        class_names, self.class_indices = np.unique(documents.labels, return_inverse=True)
        self.classes = parse_integer_labels(class_names)
        self.shared = StepCache(documents.texts)

    def __call__(self, run: Run) -> Params:
        try:
            # Results must not depend on the thread count. The ignored warnings are about failed
            # trials, sizes that exceed the data, and the papers' iteration limits.
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                # scikit-learn's searches catch every error of a fit, and only warn.
                message = f"(?s).*({SYSTEM_ERROR_PATTERN})"
                warnings.filterwarnings("error", message, module="sklearn.model_selection")
                return self._compute_result(run)
        except ValueError as error:
            if is_system_error(error) or not run.arm.may_fail:
                raise
            return {"error": str(error).partition("\n")[0]}

    def rows(self, run: Run) -> RunData:
        arm, class_indices, groups = run.arm, self.class_indices, self.documents.groups
        if arm.shuffled:
            class_indices = np.random.default_rng(
                derive_split_seed(arm.seed, run.split)
            ).permutation(class_indices)
        if run.protocol.splits_copies:
            groups = np.arange(len(class_indices))
        splits = [
            arm.splitter.split(class_indices, groups, arm.seed, split)
            for split in list_run_splits(arm.splitter, run.split)
        ]
        return RunData(self.classes[class_indices], groups, splits)

    def _compute_result(self, run: Run) -> Params:
        arm, rows = run.arm, self.rows(run)
        seed = derive_split_seed(arm.seed, run.split)
        steps = list_steps(clone_with_seed(arm.pipeline, seed))
        is_tuned = any(map(is_search, steps))
        split_key = run.protocol.leaks, arm.splitter, arm.shuffled, arm.seed, run.split
        fold_results = []
        for fold, (train, test) in enumerate(rows.splits):
            texts = self.shared.start(split_key, fold, train, test)
            labels = rows.labels[train], rows.labels[test]
            outcome = Outcome(*texts, *labels, self.classes, run.protocol, is_tuned)
            result = self._fit_steps(list(steps), outcome, rows, fold, seed)
            result["cpu_seconds"] = round(self.shared.seconds(), 2)
            confusion = compute_confusion(outcome.y_test, outcome.predicted, self.classes)
            measures = arm.measure(outcome) if arm.measure else {}
            fold_results.append(
                compute_scores(confusion) | result | {"confusion": confusion.tolist()} | measures
            )
            if run.protocol.tunes_on_test:
                steps = outcome.plan  # every fold steered any search, so it has chosen for all
        if isinstance(arm.splitter, AllFolds):
            return aggregate_fold_results(fold_results, arm.splitter, run.split)
        return fold_results[0]

    def _fit_steps(
        self,
        pending_steps: list[Estimator],
        outcome: Outcome,
        rows: RunData,
        fold: int,
        seed: int,
    ) -> Params:
        train, test = rows.splits[fold]
        result: Params = {"rows": len(rows.labels), "test_rows": len(test)}
        while pending_steps:
            original_step = pending_steps.pop(0)
            step = clone(original_step)
            set_group_aware_cv(step, outcome.y, rows.groups[train], seed)
            # Under a leak, a step is fitted on other rows than those that these groups describe.
            is_leaky = outcome.protocol.fits_on_test or outcome.protocol.tunes_on_test
            fit_params = {} if is_leaky else route_groups(step, outcome.y, rows.groups[train], seed)
            with enable_routing(fit_params):
                if is_search(step):
                    pending_steps[:0] = self._run_search(step, outcome, rows, fold, fit_params)
                    result = summarise_search(step) | result  # of several, the first is described
                    continue
                outcome.plan.append(original_step)
                if not pending_steps:
                    has_no_features = result.get("n_features") == 0
                    self._apply_classifier(
                        DummyClassifier() if has_no_features else step, outcome, fit_params
                    )
                    continue
                self._apply_transformer(step, outcome, fit_params)
            if hasattr(outcome.X, "shape"):
                result["n_features"] = outcome.X.shape[-1]
                result.setdefault("vocabulary", result["n_features"])
        return result

    def _run_search(
        self, search: Estimator, outcome: Outcome, rows: RunData, fold: int, fit_params: Params
    ) -> list[Estimator]:
        outcome.search, outcome.before_search = search, replace(outcome)
        search.checkpoint = None  # one log cannot serve many splits, and each run is stored anyway
        X, y = outcome.X, outcome.y
        if outcome.protocol.tunes_on_test:
            X, y = outcome.stack_rows()
            row_indices = np.empty(len(rows.labels), int)  # in X, of each document
            row_indices[np.concatenate(rows.splits[fold])] = np.arange(len(y))
            search.cv = [(row_indices[train], row_indices[test]) for train, test in rows.splits]
        if outcome.protocol.fits_on_test and has_preprocessing(search):
            return list_steps(search_with_leaked_preprocessing(search, X, y, outcome.stack_rows()))
        if type(search) not in SEARCH_CLASSES and not outcome.protocol.tunes_on_test:
            # A subclass may override fit or predict, so it is not replaced by what it chose.
            return [FrozenEstimator(search.fit(X, y, **fit_params))]
        return list_steps(search._select_best_step(X, y, **fit_params))

    def _apply_transformer(self, step: Estimator, outcome: Outcome, fit_params: Params) -> None:
        def fit(X: Matrix, X_test: Matrix) -> tuple[Estimator, Matrix, Matrix]:
            if outcome.protocol.fits_on_test:
                step.fit(*outcome.stack_rows())
                X = step.transform(X)
            elif hasattr(step, "fit_transform"):
                X = step.fit_transform(X, outcome.y, **fit_params)
            else:
                X = step.fit(X, outcome.y, **fit_params).transform(X)
            return step, X, step.transform(X_test)

        fitted, outcome.X, outcome.X_test = self.shared.fit_transformer(step, fit)
        outcome.steps.append(fitted)

    def _apply_classifier(
        self, classifier: Estimator, outcome: Outcome, fit_params: Params
    ) -> None:
        def fit(X: Matrix, X_test: Matrix) -> tuple[Estimator, Array]:
            model = vectorise_svc_kernel(classifier, X, X_test)
            model.fit(X, outcome.y, **fit_params)
            require_best_score(model)
            return model, column_or_1d(model.predict(X_test))

        fitted, outcome.predicted = self.shared.fit_classifier(classifier, fit, outcome.is_tuned)
        outcome.steps.append(fitted)
