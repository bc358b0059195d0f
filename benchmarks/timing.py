"""What the benchmarks share."""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil


class Row(NamedTuple):
    job: str
    ours: float  # seconds
    peers: dict[str, float] = {}  # noqa: RUF012
    target: float | None = None  # times faster than the first peer
    check: str = ""
    shape: str = ""  # of the input, where one job is timed on several
    figures: dict[str, float] = {}  # noqa: RUF012

    def __str__(self) -> str:
        peers = (
            f"{name} {s * 1e3:,.1f} ms = {s / self.ours:,.1f}x" for name, s in self.peers.items()
        )
        goal = f"target {self.target:g}x" if self.target else ""
        parts = [f"sentilab {self.ours * 1e3:,.2f} ms", *peers, goal, self.check]
        parts += [f"{name} {figure:,.3g}" for name, figure in self.figures.items()]
        title = ", ".join(filter(None, [self.job, self.shape]))
        return f"{title}\n    {'; '.join(filter(None, parts))}"


def time_call(job: Callable[..., Any], *args: Any, repeats: int = 1) -> tuple[float, Any]:
    """Return the shortest wall time of ``repeats`` calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job(*args)
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_peak_megabytes() -> int:
    """Return this process's peak resident memory, including Python and the corpus."""
    if sys.platform == "win32":
        return round(psutil.Process().memory_info().peak_wset / 1e6)

    import resource  # Unix only

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (1e6 if sys.platform == "darwin" else 1e3))
