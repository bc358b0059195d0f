import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.optimisers import Choice, Integer, Real


@given(st.floats(0, 1), st.integers(1, 1000), st.integers(0, 1000), st.booleans())
def test_dimension_decode_stays_within_bounds(u, low, width, log):
    for dimension_type, expected_type in ((Real, float), (Integer, int)):
        decoded = dimension_type(low, low + width, log).decode(u)
        assert type(decoded) is expected_type
        assert low <= decoded <= low + width


def test_dimension_decode_follows_its_scale():
    coordinates = (np.arange(300) + 0.5) / 300
    assert np.bincount([Integer(0, 2).decode(u) for u in coordinates]).tolist() == [100, 100, 100]
    assert Real(0.01, 100, log=True).decode(0.75) == pytest.approx(10)
    assert [Choice([None, "a"]).decode(u) for u in (0, 1)] == [None, "a"]


@pytest.mark.parametrize(
    "make_dimension",
    [lambda: Real(2, 1), lambda: Real(0, 1, log=True), lambda: Real(0, np.inf),
     lambda: Integer(0.5, 2), lambda: Choice([])],
)  # fmt: skip
def test_dimension_invalid_bounds_or_options_raise(make_dimension):
    with pytest.raises(ValueError, match="needs|empty"):
        make_dimension()
