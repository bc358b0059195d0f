"""The benchmarks behind the book's performance page."""

import subprocess
import sys

IMPORT_WITHOUT_UNIX_MODULES = """
import importlib, pkgutil, sys
import joblib, psutil  # on Unix, these need the modules that are blocked next

sys.modules.update(dict.fromkeys(["resource", "fcntl", "pwd"]))
for module in pkgutil.iter_modules(["benchmarks"]):
    if module.name != "__main__":
        print(importlib.import_module(f"benchmarks.{module.name}").__name__)
"""


def test_benchmarks_without_unix_modules_import(root):
    command = [sys.executable, "-c", IMPORT_WITHOUT_UNIX_MODULES]
    assert "benchmarks.searches" in subprocess.check_output(command, cwd=root, text=True)
