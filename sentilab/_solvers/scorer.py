"""Dispatch of candidates to the fast solvers, with scikit-learn as the fallback."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from sentilab._solvers.folds import Fold
from sentilab._solvers.forest import ForestSolver
from sentilab._solvers.hinge_svm import HingeSolver
from sentilab._solvers.kernels import KernelSolver
from sentilab._solvers.linear_svm import SquaredHingeSolver
from sentilab._solvers.logistic import LogisticSolver
from sentilab._solvers.naive_bayes import NaiveBayesSolver
from sentilab._solvers.neighbours import NeighboursSolver
from sentilab._solvers.problem import Candidate, Problem, Solver, split_into_batches
from sentilab._solvers.ridge import RidgeSolver
from sentilab._solvers.sparse_kernel import SparseRbfSolver
from sentilab._utils.trials import Failure, get_trial_batch_size, run_trial, run_trials
from sentilab._utils.types import Array, Estimator, Matrix
from sentilab.classifiers import StableKNeighborsClassifier, vectorise_svc_kernel

# The solvers of each estimator class, in the order in which they are tried.
_EXACT_SOLVERS: dict[type, list[type[Solver]]] = {
    LinearSVC: [SquaredHingeSolver, HingeSolver],
    LogisticRegression: [LogisticSolver],
    MultinomialNB: [NaiveBayesSolver],
    RidgeClassifier: [RidgeSolver],
    SVC: [HingeSolver, KernelSolver],
}
_APPROXIMATE_SOLVERS: dict[type, list[type[Solver]]] = {
    KNeighborsClassifier: [NeighboursSolver],
    StableKNeighborsClassifier: [NeighboursSolver],
    RandomForestClassifier: [ForestSolver],
    SVC: [SparseRbfSolver, HingeSolver, KernelSolver],
}


@dataclass(eq=False)
class Trial:
    """A candidate on one fold. Setting the result releases the candidate's memory."""

    candidate: Any
    result: float | Failure | None = None

    def set_result(self, result: float | Failure) -> None:
        self.result, self.candidate = result, None


class FoldScorer(ABC):
    """Scores candidates on one fold. A subclass converts points of its space to candidates."""

    def __init__(
        self,
        estimator: Estimator,
        fold: Fold,
        scoring: Any = None,
        approximate: bool = False,
        megabytes: float = 1024,
    ) -> None:
        self.estimator = estimator
        self.fold = fold
        self.scoring = scoring
        self.solvers: list[Solver] = []
        solver_classes = (
            _EXACT_SOLVERS | _APPROXIMATE_SOLVERS if approximate else _EXACT_SOLVERS
        ).get(type(estimator))
        # A callable scorer may read any attribute of the model, so it needs scikit-learn's fit.
        if not solver_classes or callable(scoring) or fold.has_metadata:
            return
        if problem := Problem.from_fold(fold, megabytes):
            self.classes = problem.classes
            self.metric = fold.build_label_metric(scoring, problem.classes)
            self.solvers = [solver_class(problem) for solver_class in solver_classes]

    @property
    def batch_size(self) -> int:
        return max((solver.batch_size for solver in self.solvers), default=1)

    @abstractmethod
    def build_candidate(self, point: Any) -> Candidate:
        """Convert a point to a model and a mask. An exception fails only that point's trial."""

    def build_trial(self, point: Any) -> Trial:
        candidate = run_trial(partial(self.build_candidate, point))
        return Trial(None, candidate) if isinstance(candidate, Failure) else Trial(candidate)

    def predict(self, candidates: Sequence[Candidate]) -> list[Array | None]:
        """Return each candidate's predicted class indices, or None if no solver can fit it."""
        predictions: list[Array | None] = [None] * len(candidates)
        for solver in self.solvers:
            accepted = {
                index: candidate
                for index, candidate in enumerate(candidates)
                if predictions[index] is None and solver.accepts(candidate)
            }
            results = solver.predict(list(accepted.values())) if accepted else []
            for index, predicted in zip(accepted, results, strict=True):
                predictions[index] = predicted
        return predictions

    def labels(self, point: Any) -> Array:
        """Predict the validation labels for one point, with a fast solver if one applies."""
        candidate = self.build_candidate(point)
        (predicted,) = self.predict([candidate])
        if predicted is not None:
            return self.classes[predicted]
        model, X_validation = self._fit_with_sklearn(candidate)
        return model.predict(X_validation)

    def solve_trials(self, trials: Sequence[Trial]) -> None:
        """Score the trials that a solver or a precomputed kernel covers. This is thread-safe."""
        if self.metric:
            predictions = self.predict([trial.candidate for trial in trials])
            for trial, predicted in zip(trials, predictions, strict=True):
                if predicted is not None:
                    trial.set_result(run_trial(partial(self.metric, predicted)))
        for trial in trials:
            if trial.result is None and self._get_kernel_solver(trial.candidate):
                trial.set_result(run_trial(partial(self.score_with_sklearn, trial.candidate)))

    def score_with_sklearn(self, candidate: Candidate) -> float:
        return self.fold.score_model(*self._fit_with_sklearn(candidate), self.scoring)

    def build_fallback_task(self, candidate: Candidate) -> Callable[[], float]:
        """Return a scoring task that can be pickled without the solvers' cached arrays."""
        model, mask = candidate
        if self.solvers and mask is None:  # one fold's kernel may fit in memory when all do not
            model = vectorise_svc_kernel(model, self.fold.X, self.fold.X_validation)
        return partial(self.fold.fit_and_score, model, mask, self.scoring)

    def _fit_with_sklearn(self, candidate: Candidate) -> tuple[Estimator, Matrix]:
        """Return the fitted model, and the validation rows in its input format."""
        solver = self._get_kernel_solver(candidate)
        return solver.fit_precomputed(candidate) if solver else self.fold.fit_clone(*candidate)

    def _get_kernel_solver(self, candidate: Candidate) -> KernelSolver | None:
        """Return the solver that can precompute this candidate's kernel, if there is one."""
        solver = self.solvers[-1] if self.solvers else None
        return solver if isinstance(solver, KernelSolver) and solver.accepts(candidate) else None


class CrossValidation:
    """A batch objective that returns each point's score on every fold.

    The fast solvers run first, in threads, since they release the GIL. scikit-learn then fits the
    remaining candidates through joblib.
    """

    def __init__(self, scorers: Sequence[FoldScorer], n_jobs: int | None = None) -> None:
        self.scorers = scorers
        self.n_jobs = n_jobs
        self.n_threads = effective_n_jobs(n_jobs)
        self.has_solvers = any(scorer.solvers for scorer in scorers)
        self.thread_batch_size = max(scorer.batch_size for scorer in scorers)
        self.batch_size = max(self.thread_batch_size * self.n_threads, get_trial_batch_size(n_jobs))

    def batch(self, points: Sequence[Any]) -> list[list[float] | Failure]:
        trials = {scorer: list(map(scorer.build_trial, points)) for scorer in self.scorers}
        self._run_solvers(trials)
        self._run_fallback(trials)
        return list(map(_collect_scores, zip(*trials.values(), strict=True)))

    def __call__(self, point: Any) -> float:
        """Return one point's mean score."""
        (scores,) = self.batch([point])
        if isinstance(scores, Failure):
            raise ValueError(scores.message)
        return float(np.mean(scores))

    def score_with_sklearn(self, point: Any) -> float:
        """Return one point's mean score from models that scikit-learn fits."""
        scores = [
            scorer.score_with_sklearn(scorer.build_candidate(point)) for scorer in self.scorers
        ]
        return float(np.mean(scores))

    def _run_solvers(self, trials: dict[FoldScorer, list[Trial]]) -> None:
        tasks = [
            partial(scorer.solve_trials, batch)
            for scorer, fold_trials in trials.items()
            if scorer.solvers
            for batch in split_into_batches(_list_pending(fold_trials), self.thread_batch_size)
        ]
        if self.n_threads == 1 or len(tasks) < 2:
            for task in tasks:
                task()
            return
        # The latency of joblib's threading backend exceeds a solver's running time.
        with ThreadPoolExecutor(self.n_threads) as pool:
            list(pool.map(call, tasks))

    def _run_fallback(self, trials: dict[FoldScorer, list[Trial]]) -> None:
        tasks = {
            trial: scorer.build_fallback_task(trial.candidate)
            for scorer, fold_trials in trials.items()
            for trial in _list_pending(fold_trials)
        }
        results = run_trials(list(tasks.values()), self.n_jobs)
        for trial, result in zip(tasks, results, strict=True):
            trial.set_result(Failure("The score is None.") if result is None else result)


def _list_pending(trials: Sequence[Trial]) -> list[Trial]:
    """List the trials without a result, each once: two points may share a trial."""
    return [trial for trial in dict.fromkeys(trials) if trial.result is None]


def _collect_scores(trials: Sequence[Trial]) -> Any:
    """Return one point's score on each fold, or its first failure."""
    results = [trial.result for trial in trials]
    return next((result for result in results if isinstance(result, Failure)), results)
