import subprocess
import sys

import pytest

SCRIPT = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.svm import LinearSVC
from sentilab.optimisers import BinaryBat
from sentilab.reducers import *

X = sparse.random(2000, 1_000_000, 1e-4, "csr", rng=np.random.default_rng(0))
y = np.arange(2000) % 2
wrapper = WrapperSelector(LinearSVC(), optimiser=BinaryBat(iterations=2), cv=2, random_state=0)
for selector in (SentiTPC(), SentiTPR(), RBFR(), SelectKBest(information_gain), wrapper):
    assert sparse.issparse(selector.fit_transform(X, y))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_selectors_million_columns_stay_sparse_within_two_gigabytes():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
