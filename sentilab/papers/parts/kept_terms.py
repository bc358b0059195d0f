"""The measure that records the terms that a filter selected."""

import numpy as np

from sentilab._utils.types import Params
from sentilab.harness.measures import Outcome
from sentilab.reducers.counts import Counts

_TOP_TERM_COUNT = 3


def kept_terms(outcome: Outcome) -> Params:
    """The kept columns and, for each class, the kept terms with the highest TPR - FPR."""
    vectoriser, selector = outcome.steps[:2]
    columns = selector.get_support(indices=True)
    terms = vectoriser.get_feature_names_out()[columns]
    counts = Counts.from_matrix(outcome.X, outcome.y)
    best_terms = {}
    for name, rates in zip(counts.classes, counts.iter_one_vs_rest(), strict=True):
        tp, fp, positives, negatives = rates
        order = np.argsort(fp / negatives - tp / positives, kind="stable")
        best_terms[str(name)] = ", ".join(terms[order[:_TOP_TERM_COUNT]])
    return {"kept": columns.tolist(), "best_terms": best_terms}
