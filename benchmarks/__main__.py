"""Run the named benchmarks, or all. With --record, save the figures that the book shows."""

import json
import platform
import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_limits

import benchmarks
from sentilab.errors import InputError, require_choice
from sentilab.paths import DATA

PACKAGES = ("scikit-learn", "scipy", "numpy", "numba", "nltk")
HELPERS = ("__main__", "shapes", "timing")
known = [module.name for module in iter_modules(benchmarks.__path__) if module.name not in HELPERS]
names = [require_choice("benchmark", name, known) for name in sys.argv[1:] if name != "--record"]
warnings.simplefilter("ignore")

for name in names or known:
    module, rows = import_module(f"benchmarks.{name}"), []
    try:
        with threadpool_limits(1):
            for row in module.run_benchmark():
                print(row, flush=True)
                rows.append(row._asdict())
    except InputError as error:
        print(f"{name}: skipped. {error}")
        continue
    if "--record" in sys.argv:
        versions = {"python": platform.python_version()} | {p: version(p) for p in PACKAGES}
        record = {"cpu": get_cpu_info()["brand_raw"], "versions": versions, "rows": rows}
        (DATA / "benchmarks").mkdir(exist_ok=True)
        (DATA / "benchmarks" / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
