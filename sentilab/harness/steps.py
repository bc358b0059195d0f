"""Taking a pipeline apart, and recognising its searches."""

import numpy as np
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from sentilab._utils.types import Estimator
from sentilab.errors import InputError
from sentilab.reducers import WrapperSelector
from sentilab.search import SearchCV

SEARCH_CLASSES = SearchCV, WrapperSelector


def list_steps(estimator: Estimator) -> list[Estimator]:
    if type(estimator) is Pipeline:
        return [step for _, part in estimator.steps for step in list_steps(part)]
    return [] if estimator is None or estimator == "passthrough" else [estimator]


def is_search(step: Estimator) -> bool:
    return isinstance(step, SEARCH_CLASSES)


def require_best_score(step: Estimator) -> None:
    """scikit-learn's searches only warn if no setting could be scored, and take the first."""
    if isinstance(step, BaseSearchCV) and np.isnan(getattr(step, "best_score_", 0)):
        raise InputError(f"Its search could not score any setting by {step.scoring!r}.")
