"""The vector type, and the sums built on it, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.sparse import random_array

from sentilab._solvers.lanes import load, pack_lanes, store, view_as_2d, where
from sentilab._solvers.masking import (
    drop_masked_entries,
    multiply_rows,
    pack_lane_masks,
    sum_masked_rows,
)
from sentilab._solvers.problem import CompressedMatrix

LANE_LAYOUTS = [(np.float32, 1), (np.float32, 16), (np.float64, 1), (np.float64, 5)]


@njit
def evaluate_expression(a, b, out):
    for i in range(len(a)):
        x, y = load(a, i), load(b, i)
        store(out, i, where((x < y) | (x >= 1), np.maximum(x, 0) / y, 2 - np.minimum(x, y) * y + x))


@pytest.mark.parametrize(("dtype", "n_models"), LANE_LAYOUTS)
def test_vector_arithmetic_any_layout_equals_numpy_exactly(dtype, n_models):
    a, b, out = (
        pack_lanes(t, dtype) for t in np.random.default_rng(0).normal(size=(3, 50, n_models))
    )
    evaluate_expression(a, b, out)
    expected = np.where((a < b) | (a >= 1), np.maximum(a, 0) / b, 2 - np.minimum(a, b) * b + a)
    assert (out == expected).all()


@pytest.mark.parametrize(("dtype", "n_models"), LANE_LAYOUTS)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_masked_sums_and_products_random_matrix_match_scipy(
    dtype, n_models, seed, n_rows, n_features
):
    rng = np.random.default_rng(seed)
    X = random_array((n_rows, n_features), density=0.2, rng=rng).tocsr()
    masks, weights = rng.random((n_models, n_features)) < 0.3, rng.random((n_features, n_models))
    rows, lane_masks = (
        CompressedMatrix.from_sparse(X, dtype),
        pack_lane_masks(list(masks), n_features),
    )
    for matrix in (rows, drop_masked_entries(rows, lane_masks)):
        sums = view_as_2d(sum_masked_rows(matrix, lane_masks, n_models))[:, :n_models]
        np.testing.assert_allclose(sums, X @ masks.T, rtol=1e-5)
    product = view_as_2d(multiply_rows(rows, pack_lanes(weights, dtype)))[:, :n_models]
    np.testing.assert_allclose(product, X @ weights, rtol=1e-5)
