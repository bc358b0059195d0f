"""The lock file against the imported source."""

import json
import os
import subprocess
import sys

import pytest

from sentilab import papers
from sentilab._solvers import scorer
from sentilab.harness.lock import Lock
from sentilab.harness.store import RECORDED, Store

# Prints the output of each case, and the solvers that returned a prediction.
RUN_CHECKS = """
import json
from sentilab import papers
from sentilab._solvers.problem import Solver
from sentilab.harness.regression_checks import can_run_check, run_check
from sentilab.harness.runner import Runner

outputs, solvers = {}, set()

def trace_solver(predict):
    def traced(self, candidates):
        predictions = predict(self, candidates)
        solvers.update(type(self).__name__ for each in predictions if each is not None)
        return predictions
    return traced

for paper in list(map(papers.load, papers.names())):
    for solver in Solver.__subclasses__() if not outputs else ():
        solver.predict = trace_solver(solver.predict)
    runner = Runner(paper.name, recorded_only=True)
    paper.collect_results(runner, paper.options.of(), paper.pipeline)
    outputs[paper.name] = {
        name: run_check(*check)
        for name, check in runner.recorded.checks.items()
        if check[0] == "case" and can_run_check(*check)
    }
print(json.dumps([outputs, sorted(solvers)]))
"""


def test_lock_is_current():
    lock = Lock.read(RECORDED)
    assert lock.is_current, f"Run `make lock`. Changed files: {lock.format_changed_files()}"


@pytest.mark.parametrize("name", papers.names())
def test_lock_has_working_check_for_every_record(name):
    records, outputs = Store(RECORDED, name).read_records(), Lock.read(RECORDED).outputs[name]
    assert {check for record in records for check in record["checks"].values()} == outputs.keys()
    assert not [check for check, output in outputs.items() if output.startswith("raises")]
    assert all(record["provenance"]["commit"] for record in records)


@pytest.mark.parametrize("vector_routines", ["on", "off"])
def test_cases_match_lock_and_reach_every_solver(vector_routines, without_vector_routines):
    is_off = vector_routines == "off"
    environment = os.environ | (without_vector_routines if is_off else {})
    printed = subprocess.check_output([sys.executable, "-c", RUN_CHECKS], env=environment)
    outputs, solvers = json.loads(printed.splitlines()[-1])

    for name, expected in Lock.read(RECORDED).outputs.items():
        assert outputs[name]
        assert [check for check, output in outputs[name].items() if output != expected[check]] == []
    solver_lists = [*scorer._EXACT_SOLVERS.values(), *scorer._APPROXIMATE_SOLVERS.values()]
    assert set(solvers) == {solver.__name__ for each in solver_lists for solver in each}
