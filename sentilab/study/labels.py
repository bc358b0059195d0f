"""Making a fitted model predict labels of the type that the user gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from sentilab._utils.types import Array, Estimator, Matrix


def restore_label_values(model: Estimator, label_values: Mapping[str, Any]) -> Estimator:
    """Wrap ``model`` unless its classes already are the values in ``label_values``."""
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    values = [label_values.get(str(label), label) for label in classes]
    return model if repr(values) == repr(classes) else RelabelledClassifier(model, values)


class RelabelledClassifier(FrozenEstimator):
    """A fitted classifier whose classes are replaced by ``values``, in the same order.

    scikit-learn's classifiers cannot be fitted on some labels, such as 0.5 and 4.5.
    """

    def __init__(self, estimator: Estimator, values: list[Any]) -> None:
        self.estimator = estimator
        self.values = values

    @property
    def classes_(self) -> Array:
        return pd.Series(self.values).to_numpy()

    def predict(self, X: Matrix) -> Array:
        predicted = np.ravel(self.estimator.predict(X))
        return self.classes_[pd.Index(self.estimator.classes_).get_indexer(predicted)]

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))
