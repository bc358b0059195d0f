from pathlib import Path

import pandas as pd
import pytest

from sentilab import run_study
from sentilab.corpora.files import RUNS_DIRECTORY
from sentilab.errors import InputError
from sentilab.harness.evaluation import Evaluation
from sentilab.study.output_directory import FILES, OutputDirectory

SAVED = Path(__file__).parents[1] / "saved"
FIRST = dict.fromkeys(FILES, b"first")
SECOND = {name: b"second" for name in FILES if name != "predictions.csv"}


def files_in(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.is_file()}


def study(out, **options):
    return run_study(SAVED / "meals.csv", out=out, methods="none", n_jobs=1, **options)


@pytest.fixture
def folder(tmp_path):
    folder = OutputDirectory(tmp_path / "out")
    folder.claim()
    folder.write(FIRST)
    return folder


def test_only_the_new_study_and_the_users_other_files_remain(folder):
    (folder.path / "notes.txt").write_bytes(b"mine")
    folder.write(SECOND)
    assert files_in(folder.path) == SECOND | {"notes.txt": b"mine"}


@pytest.mark.parametrize("name", FILES)
def test_an_edit_is_refused_before_computing(name, folder, monkeypatch):
    (folder.path / name).write_bytes(b"mine")
    monkeypatch.setattr(Evaluation, "__call__", lambda *_: pytest.fail("computed"))
    with pytest.raises(InputError, match=f"{name}, which has been edited.*--out"):
        study(folder.path)
    assert files_in(folder.path) == FIRST | {name: b"mine"}


def test_a_file_that_appears_while_computing_is_kept(tmp_path):
    folder = OutputDirectory(tmp_path)
    folder.claim()
    (tmp_path / RUNS_DIRECTORY / "own.jsonl").touch()
    (tmp_path / "results.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="results.csv"):
        folder.write(FIRST)
    assert files_in(tmp_path) == {"results.csv": b"mine"}


def test_the_studys_own_input_is_kept(tmp_path):
    study(tmp_path, predict=pd.DataFrame({"text": ["tasty tea"]}))
    with pytest.raises(InputError, match="which this study reads"):
        study(tmp_path, predict=tmp_path / "predictions.csv")


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="is a file"):
        OutputDirectory(tmp_path / "out").claim()


@pytest.mark.parametrize("failing", range(len(FIRST) + len(SECOND)))
def test_a_failure_at_any_move_leaves_the_last_study_whole(failing, folder, monkeypatch):
    rename, seen = Path.rename, []

    def flaky(source, target):
        seen.append(files_in(folder.path))  # what a kill at this moment would leave
        if len(seen) == failing + 1:
            raise PermissionError(source)
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(PermissionError):
        folder.write(SECOND)
    assert files_in(folder.path) == FIRST
    for files in seen:
        assert len(set(files.values())) <= 1
        assert "report.html" not in files or files in (FIRST, SECOND)
    folder.write(SECOND)
    assert files_in(folder.path) == SECOND
