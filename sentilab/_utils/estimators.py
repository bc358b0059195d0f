"""Seeding an estimator."""

from sklearn.base import clone

from sentilab._utils.types import Estimator


def clone_with_seed(estimator: Estimator, seed: int | None) -> Estimator:
    """A clone whose unset seeds are set, so that scores repeat and no global state is used."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    model = clone(estimator)
    model.set_params(**dict.fromkeys(unset, seed))  # FrozenEstimator's returns None
    return model
