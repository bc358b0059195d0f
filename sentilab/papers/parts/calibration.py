"""The tuning paper's Figure 7: a classifier's calibration curve."""

import numpy as np
from sklearn.preprocessing import minmax_scale

from sentilab._utils.types import Params
from sentilab.harness.measures import Outcome

_BINS = np.linspace(0, 1, 11)


def calibration(outcome: Outcome) -> Params:
    """Per probability bin, sum the rows, probabilities and positives. Binary labels only."""
    classifier = outcome.steps[-1]
    if len(classifier.classes_) != 2:
        return {}
    if hasattr(classifier, "predict_proba"):
        probabilities = classifier.predict_proba(outcome.X_test)[:, 1]
    else:
        probabilities = minmax_scale(classifier.decision_function(outcome.X_test)).clip(0, 1)
    is_positive = outcome.y_test == classifier.classes_[1]
    weights = {
        "rows": np.ones(len(probabilities)),
        "stated": probabilities,
        "hits": 1.0 * is_positive,
    }
    sums = {name: np.histogram(probabilities, _BINS, weights=weights[name])[0] for name in weights}
    return {"calibration": {name: values.round(1).tolist() for name, values in sums.items()}}
