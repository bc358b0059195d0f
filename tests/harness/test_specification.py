"""A specification changes with every parameter that can change a result, and flags user code."""

import json
from collections import defaultdict
from functools import partial, wraps

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.stats import loguniform
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import KFold, RandomizedSearchCV, RepeatedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from sentilab import SearchCV
from sentilab.corpora.registry import registry
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.harness.specification import specify, specify_arm
from sentilab.optimisers import Real, TermiteAlate
from sentilab.text import Tokeniser, vectoriser

FITTED = MultinomialNB().fit([[0, 1], [1, 0]], [0, 1])


class TabuSearch:
    def __init__(self, memory):
        self.memory = memory
        self.cycle = self


class UserStep(BaseEstimator):
    def __init__(self, verbose=0):
        self.verbose = verbose


@pytest.mark.parametrize(
    "values",
    [
        [SVC(), SVC(C=2), SVC(C=2.0), SVC(class_weight={0: 2}), SVC(class_weight={"0": 2})],
        [SelectKBest(chi2), SelectKBest(f_classif), SelectKBest(chi2, k=5)],
        [vectoriser(), vectoriser(max_df=1), vectoriser("porter"), vectoriser(dtype=np.float32)],
        [Tokeniser("english"), Tokeniser("english", lemmas="noun")],
        [{"C": Real(1, 2), "tol": Real(1, 2)}, {"tol": Real(1, 2), "C": Real(1, 2)}],
        [KFold(3), KFold(3, shuffle=True), RepeatedKFold(n_splits=3), RepeatedKFold(n_splits=4)],
        [make_scorer(accuracy_score), make_scorer(accuracy_score, greater_is_better=False)],
        [RandomizedSearchCV(SVC(), {"C": loguniform(1, high)}) for high in (2, 3)],
        [StandardScaler(), StandardScaler().set_output(transform="pandas")],
        [FunctionTransformer(np.linalg.norm), FunctionTransformer(linalg.norm)],
        [np.arange(2000), np.r_[:1000, 0, 1001:2000]],
    ],
)
def test_specify_library_objects_distinguishes_parameters(values):
    specifications = list(map(specify, values))
    assert len({each.digest for each in specifications}) == len(values)
    assert not any(each.has_user_code for each in specifications)


@pytest.mark.parametrize(
    "value",
    [
        lambda X: X,
        wraps(chi2)(lambda X, y: 0),
        partial(chi2),
        FITTED.predict,
        FrozenEstimator(FITTED),
        UserStep(),
        TabuSearch(1),
        defaultdict(int),
        np.random.default_rng(0),
        json.loads,
    ],
)
def test_specify_nested_foreign_object_is_user_code(value):
    pipeline = make_pipeline(SearchCV(FunctionTransformer(), {"func": [value]}))
    assert specify(pipeline).has_user_code


def test_specify_user_object_includes_plain_parameters():
    values = [kind(n) for kind in (TabuSearch, UserStep, partial(partial, chi2)) for n in (1, 2)]
    assert len({specify(value).digest for value in values}) == len(values)


def test_specify_includes_only_sentilab_defaults_and_no_module_path():
    assert specify(SVC(C=1.0, verbose=True)).data == {"class": "SVC", "parameters": {}}
    assert specify(TermiteAlate()).data["parameters"] == vars(TermiteAlate())
    assert specify(Tokeniser("english")).data["parameters"]["choices"]["lemmas"] == "verb"
    assert specify(FITTED).digest == specify(MultinomialNB()).digest


@given(st.lists(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), max_size=2))
def test_specify_plain_data_round_trips_through_json(values):
    assert repr(json.loads(json.dumps(specify(values).data))) == repr(values)


@pytest.mark.parametrize(
    ("recipe", "lexicons"),
    [("plain", []), ("porter", ["stopwords"]), ("english", ["stopwords", "wordnet"])],
)
def test_specify_arm_includes_checksums_of_lexicons_in_search_space(recipe, lexicons):
    space = {"fasttfidfvectorizer": [vectoriser(recipe)]}
    search = SearchCV(make_pipeline(vectoriser(), MultinomialNB()), space)
    expected = {name: [registry().lexicons[name].files[0].checksum] for name in lexicons}
    assert specify_arm(Arm("NB", search, Dataset("imdb"))).data["lexicons"] == expected
