import os
import subprocess
import sys

import pytest

from sentilab._utils import journal


def python(code, *args):
    command = [
        sys.executable,
        "-c",
        "import sys, pathlib; from sentilab._utils import journal\n" + code,
    ]
    return subprocess.Popen([*command, *map(str, args)], stderr=subprocess.PIPE)


def test_a_torn_record_costs_only_itself(tmp_path):
    path = tmp_path / "log"
    journal.append(path, [{"n": 1}, {"n": 2}])
    path.write_bytes(path.read_bytes()[:-3])
    journal.append(path, [{"n": 3}])
    assert list(journal.read(path)) == [{"n": 1}, {"n": 3}]


def test_two_processes_lose_nothing(tmp_path):
    code = (
        "for n in range(150): journal.append(pathlib.Path(sys.argv[1]), [[sys.argv[2] * 9000, n]])"
    )
    for writer in [python(code, tmp_path / "log", name) for name in "ab"]:
        writer.communicate()
    found = sorted((name[0], n) for name, n in journal.read(tmp_path / "log"))
    assert found == [(name, n) for name in "ab" for n in range(150)]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_keeps_what_was_finished(tmp_path):
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (250, 250))\n"
        "for n in range(9): journal.append(pathlib.Path(sys.argv[1]), [['x' * 90, n]])"
    )
    assert b"OSError" in python(code, tmp_path / "log").communicate()[1]
    journal.append(tmp_path / "log", [["later", 9]])
    assert [n for _, n in journal.read(tmp_path / "log")] == [0, 1, 9]
