"""The measure of a search over SentiTPC's or SentiTPR's parameters."""

from math import nan

from sklearn.ensemble import RandomForestClassifier

from sentilab._utils.types import Params
from sentilab.harness.measures import Outcome
from sentilab.harness.results import summarise_search


def evolution(outcome: Outcome) -> Params:
    """As published, the term count at each point of the curve, and a forest's best fitness."""
    if not (outcome.protocol.fits_on_test and outcome.protocol.tunes_on_test):
        return {}
    assert outcome.before_search is not None
    selector, classifier = outcome.steps[-2:]
    search_result = summarise_search(outcome.search)
    compute_mask = selector.sweep(*outcome.before_search.stack_rows())
    parameters = zip(search_result["curve"]["k"], search_result["curve"]["lam"], strict=True)
    masks = (compute_mask({"k": k, "lam": lam}) for k, lam in parameters)
    metrics: Params = {"kept": [int(mask.sum()) for mask in masks]}

    if isinstance(classifier, RandomForestClassifier):
        # The paper reports the best fitness, the maximum over many random forests. A refit draws
        # another forest, and the search stores no predictions from which to compute other metrics.
        metrics["refitted"] = round(float((outcome.predicted == outcome.y_test).mean()), 5)
        metrics["accuracy"] = search_result["fitness"]
        metrics |= dict.fromkeys(["macro_precision", "macro_recall", "macro_f1"], nan)
    return metrics
