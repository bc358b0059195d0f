import pandas as pd
import pytest

from sentilab.report import aggregate

RUNS = pd.DataFrame(
    [
        (classifier, method, split, accuracy)
        for classifier, method, accuracies in [
            ("SVM", "None", [0.70, 0.80]),
            ("SVM", "Mine", [0.71, 0.83]),
            ("NB", "None", [0.60, 0.60]),
            ("NB", "Mine", [0.55, 0.55]),
        ]
        for split, accuracy in enumerate(accuracies)
    ],
    columns=["classifier", "method", "split", "accuracy"],
).assign(corpus="reviews", protocol="leak-free", overlap=0.25)


def test_estimate_gains_by_classifier_pairs_runs_within_each():
    gains = aggregate.split_intervals(aggregate.estimate_gains(RUNS, "None", by=["classifier"]))
    assert gains.index.tolist() == [("SVM", "Mine"), ("NB", "Mine")]
    assert gains["mean"].tolist() == pytest.approx([2, -5])
    assert gains.loc[("SVM", "Mine"), "low"] < 0 < gains.loc[("SVM", "Mine"), "high"]


def test_estimate_gains_without_groups_averages_classifiers():
    assert aggregate.estimate_gains(RUNS, "None")["Mine"].mean == pytest.approx(-1.5)


def test_compare_with_paper_with_unreported_cell_omits_paper_mean():
    reported = pd.DataFrame(
        [("SVM", "None", 70), ("NB", "None", 64), ("SVM", "Mine", 90)],
        columns=["classifier", "method", "accuracy"],
    )
    table = aggregate.compare_with_paper(reported, RUNS, ["method"])
    assert table["Paper"].dropna().to_dict() == {"None": 67}
    assert table[aggregate.OURS_LEAK_FREE].tolist() == pytest.approx([67.5, 66])
