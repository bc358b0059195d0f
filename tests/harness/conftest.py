import numpy as np
import pytest

from sentilab.harness.datasets import Dataset, Documents


@pytest.fixture(scope="session")
def data(reviews):
    """300 snippets, of which the last 60 repeat the first."""
    rows = np.r_[0:240, 0:60]
    return Dataset(
        "mine", own=Documents([reviews.texts[n] for n in rows], reviews.labels[rows], rows)
    )


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """An empty folder in place of the project's own runs."""
    for module in ("recorded", "paper"):
        monkeypatch.setattr(f"sentilab.harness.{module}.RECORDED", tmp_path / "recorded")
    return tmp_path / "recorded"
