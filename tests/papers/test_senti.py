import pytest

from sentilab.harness.evaluation import Evaluation
from sentilab.harness.protocols import LEAK_FREE, PUBLISHED
from sentilab.papers.senti import PAPER

OPTIONS = PAPER.options.of(profile="quick", corpora="imdb", recipe="plain", sample=600, repeats=6)


def evaluate_arm(**tags):
    """Evaluate every run of the first SentiTPR arm that has ``tags``."""
    arms = (arm for arm in PAPER.arms(OPTIONS, PAPER.pipeline) if arm.method == "SentiTPR")
    arm = next(arm for arm in arms if tags.items() <= arm.tags.items())
    evaluate = Evaluation(arm.data.load(0))
    return [run.columns() | evaluate(run) for run in arm.runs()]


def test_sentitpr_on_shuffled_labels_beats_chance_only_as_published():
    runs = evaluate_arm(part="shuffled")

    def compute_mean_accuracy(protocol):
        return sum(run["accuracy"] for run in runs if run["protocol"] == protocol) / 6

    assert compute_mean_accuracy(LEAK_FREE) == pytest.approx(
        0.5, abs=0.05
    )  # the standard error is 0.019
    assert compute_mean_accuracy(PUBLISHED) > 0.8


@pytest.mark.parametrize("classifier", ["NB", "RF"])
def test_search_curve_as_published_ends_at_reported_result(classifier):
    for run in evaluate_arm(classifier=classifier):
        assert run["curve"]["score"][-1] == pytest.approx(run["accuracy"])
        assert run["kept"][-1] == run["n_features"]
