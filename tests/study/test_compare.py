from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from sentilab import SearchCV, compare, papers, read_corpus, run_study
from sentilab.errors import InputError
from sentilab.optimisers import GridSearch
from sentilab.text import vectoriser

BAYES = make_pipeline(vectoriser(), MultinomialNB())


@pytest.fixture(scope="module")
def table(reviews):
    return pd.DataFrame({"text": reviews.texts[:300], "label": reviews.labels[:300]})


def test_a_row_per_corpus_method_and_fold(table, tmp_path):
    table.to_csv(tmp_path / "mine.csv", index=False)
    corpora = ["rotten-tomatoes", tmp_path / "mine.csv", table[:100]]
    found = compare({"mine": BAYES, "pack": "wolf"}, corpora, sample=200, budget=4, n_jobs=1)
    counts = found.runs.groupby(["corpus", "method"], sort=False)["split"].agg(list)
    assert counts.index.unique(0).tolist() == ["rotten-tomatoes", "mine.csv", "table 3"]
    assert counts.index.unique(1).tolist() == ["none", "mine", "pack"]
    assert counts.tolist() == [list(range(5))] * 9
    assert found.runs.groupby("corpus", sort=False)["test_rows"].sum().tolist() == [600, 600, 300]


def test_gains_are_the_corrected_paired_t_interval_against_any_method(table):
    found = compare({"mine": BAYES, "nbsvm": "nbsvm"}, table, folds=4, n_jobs=1)
    scores = found.runs.pivot_table("accuracy", "split", "method")
    gaps = scores["mine"] - scores["nbsvm"]
    bounds = stats.t.interval(0.95, 3, gaps.mean(), gaps.std() * np.sqrt(1 / 4 + 1 / 3))
    assert found.gains(over="nbsvm").loc["mine"].tolist() == pytest.approx([gaps.mean(), *bounds])
    assert found.gains().index.tolist() == ["mine", "nbsvm"]
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        found.gains(over="mien")


@pytest.mark.filterwarnings("ignore::sentilab.corpora.reader.DataWarning")
def test_copies_with_random_labels_score_at_chance(table):
    noise = table.assign(label=np.random.default_rng(0).permutation(table["label"]))
    copies = pd.concat([noise, noise.assign(text="RT @ann: " + noise["text"])])
    nearest = make_pipeline(vectoriser(), KNeighborsClassifier(1))
    assert compare({"mine": nearest}, copies, n_jobs=1).runs["accuracy"].mean() < 0.6


def test_whole_numbers_reach_a_pipeline_as_numbers_and_a_blind_search_is_refused(table):
    space = {"multinomialnb__alpha": [0.1, 1]}
    methods = {"mine": GridSearchCV(BAYES, space, scoring="f1", cv=StratifiedGroupKFold(2))}
    numbered = table.assign(label=(table["label"] == "positive").astype(int))
    assert len(compare(methods, numbered, folds=2, n_jobs=1).runs) == 4
    with pytest.raises(
        InputError, match="could not score any setting by 'f1'.\nMethod mine failed"
    ):
        compare(methods, table, folds=2, n_jobs=1)


def test_fitting_a_pipeline_yourself_recomputes_nothing(table, capsys):
    pipeline = make_pipeline(vectoriser(), MultinomialNB())
    compare({"mine": pipeline}, table, folds=2, n_jobs=1)
    compare({"mine": pipeline.fit(table["text"], table["label"])}, table, folds=2, n_jobs=1)
    assert capsys.readouterr().out.count("Computing") == 1


def test_a_study_of_many_numbered_classes_keeps_their_names(tmp_path):
    rows = [(f"class{n % 11} class{n % 11} w{n} x{n} y{n}", n % 11) for n in range(165)]
    study = run_study(pd.DataFrame(rows, columns=["text", "label"]), out=tmp_path, methods="none")
    assert study.score.mean == 1
    assert all(terms[0] == f"class{name}" for name, terms in study.top_terms.items())


def test_a_corpus_that_was_published_as_counts(needs):
    needs("re0")
    runs = compare({"mine": BAYES}, "re0", folds=2, sample=400, n_jobs=1).runs
    assert runs["accuracy"].min() > 0.4


@pytest.mark.parametrize(
    ("methods", "corpora", "message"),
    [
        ([BAYES], "rotten-tomatoes", "Give each method of your own a name"),
        ({"mine": len}, "rotten-tomatoes", "neither a name nor"),
        ({"mine": MultinomialNB}, "rotten-tomatoes", "neither a name nor"),
        ({"mine": MultinomialNB()}, "rotten-tomatoes", "from texts to labels"),
        ({"mine": BAYES[:1]}, "rotten-tomatoes", "from texts to labels"),
        ({"none": BAYES}, "rotten-tomatoes", "name of the baseline"),
        (["wolff"], "rotten-tomatoes", "Did you mean 'wolf'"),
        (["wolf"], ["rotten-tomato"], "Did you mean 'rotten-tomatoes'"),
        (["wolf"], [], "at least one corpus"),
        (["wolf"], ["imdb", "imdb"], "Two corpora are called imdb"),
    ],
)
def test_bad_input_is_named(methods, corpora, message):
    with pytest.raises(InputError, match=message):
        compare(methods, corpora, n_jobs=1)


@pytest.mark.parametrize("is_importable", [True, False])
def test_a_study_can_recommend_a_users_own_method(is_importable, tmp_path):
    # The baseline cannot see punctuation.
    rows = [(f"w{n} x{n} y{n} {sign}", sign) for n in range(60) for sign in ["!?"[n % 2]]]
    mine = make_pipeline(vectoriser(analyzer="char"), MultinomialNB(alpha=0.01))
    if not is_importable:
        mine.steps.insert(1, ("select", SelectKBest(lambda X, y: X.getnnz(0), k="all")))
    table = pd.DataFrame(rows, columns=["text", "label"])
    study = run_study(table, out=tmp_path, methods={"<mine>": mine}, n_jobs=1)
    assert study.results["method"].tolist() == ["<mine>", "none"]
    assert study.fitted().predict(["so ?"]).tolist() == ["?"]
    assert "Use &lt;mine&gt;, the best of 2" in (tmp_path / "report.html").read_text()
    namespace = {}
    exec((tmp_path / "pipeline.py").read_text(), namespace)
    assert ("pipeline" in namespace) == is_importable


def build_distance_search(distances):
    """A search that records how near each validation row is to a training row."""

    def record_distance(model, X, y):
        distances.append(model.kneighbors(X)[0].min())
        return 1.0

    space, options = {"n_neighbors": [1]}, {"cv": 2, "scoring": record_distance}
    return SearchCV(KNeighborsClassifier(), space, optimiser=GridSearch(), **options)


@pytest.mark.parametrize(
    "wrap_search",
    [
        lambda search: VotingClassifier([("search", search)]),
        lambda search: StackingClassifier([("search", search)], cv=2),
        lambda search: GridSearchCV(make_pipeline(Normalizer(), search), {}, cv=2),
        lambda search: SearchCV(make_pipeline(Normalizer(), search), {}, max_evaluations=1, cv=2),
        lambda search: type("Subclass", (SearchCV,), {})(**search.get_params(deep=False)),
    ],
)
@pytest.mark.filterwarnings("ignore::sentilab.corpora.reader.DataWarning")
def test_nested_search_keeps_near_duplicates_on_one_side(wrap_search, table, tmp_path):
    distances = []
    methods = {"mine": make_pipeline(vectoriser(), wrap_search(build_distance_search(distances)))}
    long_texts = table[table["text"].str.count(" ") > 15][:80]
    data = pd.concat([long_texts, long_texts.assign(text=long_texts["text"] + " too")])
    study = run_study(data, out=tmp_path, methods=methods, n_jobs=1)
    call_count = len(distances)
    replace(study, choice=study.entrants[1]).fitted()
    assert len(distances) > call_count > 0
    assert min(distances) > 0.6


def test_compare_search_subclass_has_curve_and_keeps_overridden_predict(table):
    class ConstantSearch(SearchCV):
        def predict(self, X):
            return np.full(X.shape[0], "negative")

    search = ConstantSearch(MultinomialNB(), {"alpha": [0.1, 1]}, optimiser=GridSearch(), cv=2)
    runs = compare({"mine": make_pipeline(vectoriser(), search)}, table, folds=2, n_jobs=1).runs
    runs = runs[runs["method"] == "mine"]
    assert runs["evaluations"].tolist() == [2, 2]
    assert not np.sum(runs["confusion"].tolist(), axis=0)[:, 1].any()


@pytest.mark.parametrize("is_whole_pipeline", [True, False])
def test_compare_frozen_estimator_is_not_refitted(is_whole_pipeline, reviews, table):
    search = GridSearchCV(MultinomialNB(), {"alpha": [1]}, cv=2)
    model = make_pipeline(vectoriser(), search).fit(reviews.texts[300:], reviews.labels[300:])
    frozen = make_pipeline(*map(FrozenEstimator, model))
    method = FrozenEstimator(model) if is_whole_pipeline else frozen
    runs = compare({"mine": method}, table, folds=2, n_jobs=1).runs.query("method == 'mine'")
    expected = confusion_matrix(table["label"], model.predict(table["text"]))
    assert np.sum(runs["confusion"].tolist(), axis=0).tolist() == expected.tolist()


def test_compare_column_vector_predictions_equal_flat_ones(table):
    class ColumnNB(MultinomialNB):
        def predict(self, X):
            return super().predict(X)[:, None]

    methods = {"flat": BAYES, "column": make_pipeline(vectoriser(), ColumnNB())}
    assert compare(methods, table, folds=2, n_jobs=1).gains("flat").at["column", "gain"] == 0


def test_local_directory_with_corpus_name_means_same_in_compare_and_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in range(24):
        directory = tmp_path / "imdb" / ("fine", "poor")[index % 2]
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{index}.txt").write_text(f"{directory.name} {index}")
    assert set(compare("none", "imdb", folds=2, n_jobs=1).runs["rows"]) == {24}
    assert len(run_study("imdb", out="out", methods="none", n_jobs=1).corpus) == 24
    assert not any(data.own for data in papers.load("head_to_head").options.of().datasets())


def test_compare_names_corpus_objects_and_files_in_errors(table, tmp_path):
    table.to_csv(tmp_path / "mine.csv", index=False)
    runs = compare("none", [read_corpus(tmp_path / "mine.csv")], folds=2, n_jobs=1).runs
    assert set(runs["corpus"]) == {"mine.csv"}
    table[:12].to_csv(tmp_path / "tiny.csv", index=False)
    with pytest.raises(InputError, match="tiny.csv"):
        compare("none", [tmp_path / "mine.csv", tmp_path / "tiny.csv"], n_jobs=1)
