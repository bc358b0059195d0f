import os
import platform
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from scipy.sparse import csr_matrix

from sentilab.corpora.registry import registry

collect_ignore = ["encoder"]  # unless it is named, as `make test-encoder` does
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the processes that tests start


@pytest.fixture(autouse=True)
def isolate_result_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTILAB_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("SENTILAB_EMBEDDINGS", str(tmp_path / "embeddings"))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def needs():
    """Skip unless these corpora or lexicons are on this machine. No test downloads one."""

    def check(*names):
        sources = registry().corpora | registry().lexicons
        if absent := [name for name in names if not sources[name].is_present()]:
            reason = f"needs {', '.join(absent)} in the folder named by SENTILAB_CORPORA"
            (pytest.fail if os.environ.get("SENTILAB_REQUIRE_CORPORA") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def documents():
    """Make word counts with Zipf-like frequencies, in which each class favours some words."""

    def make(rows=240, terms=300, classes=2, length=14, seed=0):
        rng = np.random.default_rng(seed)
        taste = np.exp(rng.normal(0, 0.7, (classes, terms))) / np.arange(3, terms + 3)
        y = np.arange(rows) % classes
        counts = rng.multinomial(length, (taste / taste.sum(axis=1, keepdims=True))[y])
        return csr_matrix(counts.astype(float)), y

    return make


@pytest.fixture(scope="session")
def reviews():
    """2,000 real snippets, which come from PyPI."""
    from sentilab import load_corpus

    corpus = load_corpus("rotten-tomatoes")
    return corpus.take(np.random.default_rng(0).permutation(len(corpus))[:2000])


@pytest.fixture(scope="session")
def without_vector_routines():
    """The environment in which NumPy and OpenBLAS act as on the oldest processor they support."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    optional = extensions.get("found", []) + extensions.get("not found", [])
    environment = {"NPY_DISABLE_CPU_FEATURES": " ".join(optional), "NPY_ENABLE_CPU_FEATURES": ""}
    kernels = {"x86_64": "Nehalem", "amd64": "Nehalem", "aarch64": "ARMV8", "arm64": "ARMV8"}
    if kernel := kernels.get(platform.machine().lower()):
        environment["OPENBLAS_CORETYPE"] = kernel
    return environment
