"""Bayesian optimisation with a Gaussian process."""

import warnings
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from sentilab._utils.types import Array
from sentilab.optimisers.loop import Evaluator
from sentilab.optimisers.parameters import validated_dataclass
from sentilab.optimisers.spaces import Box

_CANDIDATE_COUNT = 300


@validated_dataclass
class BayesianOptimisation:
    """Model the scores by a Gaussian process, and maximise the expected improvement.

    It never proposes a setting twice, and ends early when it can find none that is new.

    Parameters
    ----------
    evaluations : int, optional
        By default the search's ``max_evaluations``, or 100 if it has none. A step's cost grows
        with the cube of the number of earlier evaluations.
    initial : int, default=10
        How many of them are random.
    """

    space_types: ClassVar = (Box,)
    evaluations: PositiveInt | None = None
    initial: PositiveInt = 10

    def search(self, space: Box, evaluate: Evaluator, rng: np.random.Generator) -> None:
        evaluation_count = self.evaluations or evaluate.budget or 100
        x = _drop_duplicates(space, space.sample(_CANDIDATE_COUNT + self.initial, rng), [])
        x = x[: min(self.initial, evaluation_count)]
        scores = evaluate(x)
        length_scales = np.full(space.encode(x).shape[1], 0.5)
        kernel = ConstantKernel() * Matern(length_scales, (0.03, 30), 2.5) + WhiteKernel(
            1e-2, (1e-6, 1)
        )
        last_tuned_size = 0
        while len(x) < evaluation_count:
            candidates = _draw_candidates(space, x, scores, rng)
            if not len(candidates):
                return
            # A failed trial counts as the worst seen. The kernel is tuned as the data grow by 30%.
            y = np.maximum(scores, min(scores[np.isfinite(scores)], default=0))
            should_tune = len(x) >= 1.3 * last_tuned_size
            tuner = "fmin_l_bfgs_b" if should_tune else None
            model = GaussianProcessRegressor(kernel, optimizer=tuner, normalize_y=True)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(space.encode(x), y)
            kernel = model.kernel_
            if should_tune:
                last_tuned_size = len(x)
            mean, std = model.predict(space.encode(candidates), return_std=True)
            z = (mean - y.max()) / std
            expected_improvement = std * (z * norm.cdf(z) + norm.pdf(z))
            proposal = candidates[[expected_improvement.argmax()]]
            x, scores = np.vstack([x, proposal]), np.append(scores, evaluate(proposal))


def _draw_candidates(space: Box, x: Array, scores: Array, rng: np.random.Generator) -> Array:
    """Draw positions that are not in ``x``: some uniformly, and some around the best."""
    scales = 10 ** rng.uniform(-2.5, -0.5, (_CANDIDATE_COUNT // 3, 1))
    local = np.clip(rng.normal(x[scores.argmax()], scales, (len(scales), space.size)), 0, 1)
    return _drop_duplicates(space, np.vstack([space.sample(_CANDIDATE_COUNT, rng), local]), x)


def _drop_duplicates(space: Box, positions: Array, seen: Array | list[Array]) -> Array:
    seen_keys = {space.get_key(position) for position in seen}
    distinct = {space.get_key(position): position for position in positions}
    return np.array([position for key, position in distinct.items() if key not in seen_keys])
