import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, rosen, rosen_der

from sentilab._solvers.lbfgs import COEFFICIENTS, IMAGE, Lbfgs


@given(st.integers(0, 999), st.integers(2, 30), st.sampled_from([1e-3, 1, 100]))
def test_lbfgs_rosenbrock_matches_scipy_iterates(seed, size, scale):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(size, 3 * size)) * scale / size**0.5, rng.normal(size=size)

    def compute_loss_from_weights(w):
        return rosen(start + X @ w), X.T @ rosen_der(start + X @ w)

    def compute_loss_from_image(vector, gradient):
        gradient[:] = rosen_der(start + vector[IMAGE])
        return rosen(start + vector[IMAGE])

    scipy_iterates, options = [], {"maxiter": 12, "gtol": 0, "ftol": 0, "maxls": 50}
    zero = np.zeros(3 * size)
    minimize(
        compute_loss_from_weights,
        zero,
        jac=True,
        method="L-BFGS-B",
        callback=scipy_iterates.append,
        options=options,
    )
    descent = Lbfgs(compute_loss_from_image, size)
    for expected in scipy_iterates:
        descent.gradient[IMAGE] = X @ X.T @ descent.gradient[COEFFICIENTS]
        descent.step()
        np.testing.assert_allclose(X.T @ descent.point[COEFFICIENTS], expected, atol=1e-4 / scale)
