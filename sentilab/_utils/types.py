"""Type aliases."""

from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

if TYPE_CHECKING:  # they take a second to import
    from pandas import DataFrame
    from scipy.sparse import sparray, spmatrix
    from sklearn.base import BaseEstimator

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = "spmatrix | sparray"
Matrix: TypeAlias = "Sparse | Array | DataFrame"  # rows of features
Estimator: TypeAlias = "BaseEstimator"
Split: TypeAlias = tuple[Array, Array]  # the numbers of the rows to fit, and of those to score
Params: TypeAlias = dict[str, Any]
PathName: TypeAlias = str | PathLike[str]
