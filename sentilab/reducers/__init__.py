"""Feature selectors and term scores for scikit-learn."""

from sentilab.reducers.log_count import NBSVM, LogCountRatio
from sentilab.reducers.rbfr import RBFR
from sentilab.reducers.scores import (
    acc2,
    chi_square,
    gini_index,
    information_gain,
    ndm,
    odds_ratio,
    pearson,
)
from sentilab.reducers.senti import SentiTPC, SentiTPR
from sentilab.reducers.wrapper import WrapperSelector

__all__ = [
    "NBSVM",
    "RBFR",
    "LogCountRatio",
    "SentiTPC",
    "SentiTPR",
    "WrapperSelector",
    "acc2",
    "chi_square",
    "gini_index",
    "information_gain",
    "ndm",
    "odds_ratio",
    "pearson",
]
