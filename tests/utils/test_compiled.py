import os
import shutil
import subprocess
import sys

import pytest

COUNT_SCRIPT = """
from sentilab import SearchCV
from sentilab.reducers.counts import Counts, _count
counts = Counts.from_matrix([[1, 0], [1, 2]], ["a", "b"])
print(counts.total.tolist(), _count.stats.cache_path is not None)
"""


@pytest.mark.skipif(os.name != "posix", reason="moves the user's cache by setting HOME")
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernel_read_only_install_compiles_and_caches_if_possible(home_is_writable, root, tmp_path):
    """A file occupies each cache directory's path, which blocks even the superuser."""
    package = tmp_path / "sentilab"
    shutil.copytree(root / "sentilab", package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    if not home_is_writable:
        home.touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)
    output = subprocess.check_output(
        [sys.executable, "-c", COUNT_SCRIPT], cwd=tmp_path, env=environment, text=True
    )
    assert output == f"[2.0, 1.0] {home_is_writable}\n"
