"""A study's scores, and whether they are more than luck. Each group of rows has one vote.

Intervals come from the Bayesian bootstrap (Rubin, 1981), which gives the votes random weights.
That alone would take four right answers out of four for certainty. So half of the draws get one
more vote, in the rarest class, that goes against the method, and half get one that goes for it.
For accuracy the result is the mid-p binomial interval (Lancaster, 1961).

A figure that is made of one estimate per class, as macro-F1 is, can be misled by any small class.
For such figures, every other class gets half a vote as well.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.utils import gen_batches

from sentilab._utils.types import Array
from sentilab.harness.statistics import LEVEL, Interval

DRAWS = 4000  # on each side
WEIGHTS_AT_ONCE = 5_000_000
VOTE_PER_CLASS = {"accuracy": 0, "macro_f1": 1 / 2}


class Answers(NamedTuple):
    """The votes for each combination of true class, predicted class and baseline's prediction."""

    truth: Array
    predicted: Array
    baseline: Array
    votes: Array  # with a row per draw, if there are draws

    @classmethod
    def of(cls, truth: Array, predicted: Array, baseline: Array, groups: Array) -> Self:
        """From one entry per test row. Classes are numbered from 0."""
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        votes = pd.Series(1 / sizes[group]).groupby([truth, predicted, baseline]).sum()
        truth, predicted, baseline = votes.index.to_frame().to_numpy().T
        return cls(truth, predicted, baseline, votes.to_numpy())

    def per_class(self, classes: Array, counted: Array | bool = True) -> Array:
        """The votes that are ``counted``, added up under their entry in ``classes``.

        There is a total for each class that is in ``truth``, and so for each that can be scored.
        """
        entries = np.arange(len(classes))
        shape = len(classes), max(self.truth.max(), classes.max()) + 1
        membership = csr_matrix((np.ones(len(classes)) * counted, (entries, classes)), shape)
        return self.votes @ membership[:, np.unique(self.truth)]

    def score(self, metric: str) -> Array:
        correct = self.per_class(self.truth, self.truth == self.predicted)
        sizes = self.per_class(self.truth)
        if metric == "accuracy":
            return correct.sum(axis=-1) / sizes.sum(axis=-1)
        return np.mean(2 * correct / (sizes + self.per_class(self.predicted)), axis=-1)

    def gain(self, metric: str) -> Array:
        return self.score(metric) - self._replace(predicted=self.baseline).score(metric)

    def sum_recalls(self) -> Array:
        correct = self.per_class(self.truth, self.truth == self.predicted)
        return np.sum(correct / self.per_class(self.truth), axis=-1)


def compute_score_interval(answers: Answers, metric: str) -> Interval:
    draws = _draw_statistics(answers, lambda drawn: drawn.score(metric), VOTE_PER_CLASS[metric])
    return _compute_percentile_interval(float(answers.score(metric)), draws, LEVEL)


def compute_gain_interval(answers: Answers, metric: str, level: float = LEVEL) -> Interval:
    """For the lead over the baseline, on the same rows."""
    draws = _draw_statistics(answers, lambda drawn: drawn.gain(metric), VOTE_PER_CLASS[metric])
    return _compute_percentile_interval(float(answers.gain(metric)), draws, level)


def beats_chance(answers: Answers, level: float) -> bool:
    """Whether cross-validated predictions bear on the truth, however uneven the classes.

    Any blind guess has recalls that sum to one. The votes are halved because each row also
    trains the other folds, which doubles the variance.
    """
    halved = answers._replace(votes=answers.votes / 2)
    draws = _draw_statistics(halved, Answers.sum_recalls, per_class=1 / 2)
    return bool(np.quantile(draws, 1 - level) > 1)


def _compute_percentile_interval(estimate: float, draws: Array, level: float) -> Interval:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]).tolist()
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _draw_statistics(
    answers: Answers, statistic: Callable[[Answers], Array], per_class: float
) -> Array:
    """Values that the figure might have on all such texts."""
    rarest_first = np.argsort(answers.per_class(answers.truth), kind="stable")
    classes = np.unique(answers.truth)[rarest_first]
    wrong_classes = np.roll(classes, -1) if len(classes) > 1 else classes + 1
    votes = np.where(classes == classes[0], 1, per_class)
    against = Answers(classes, wrong_classes, classes, votes)
    in_favour = Answers(classes, classes, wrong_classes, votes)

    rng, values = np.random.default_rng(0), []
    for added in (against, in_favour):
        widened = Answers(*map(np.append, answers, added))
        width = len(widened.votes)
        for block in gen_batches(DRAWS, max(1, WEIGHTS_AT_ONCE // width)):
            weights = rng.standard_gamma(widened.votes, (block.stop - block.start, width))
            values.append(statistic(widened._replace(votes=weights)))
    return np.concatenate(values)
