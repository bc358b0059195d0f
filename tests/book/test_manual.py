"""The examples in the README and the manual run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from sentilab.harness.paper import main_runs


def read_code_blocks(path, language):
    return re.findall(f"```{language}\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"book/manual/{name}.md" for name in ("own-method", "pipelines", "rerun", "study")),
    ],
)
def test_manual_page_examples_run(page, root, reviews, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"review": reviews.texts[:200], "stars": reviews.labels[:200]})
    table.to_csv("reviews.csv", index=False)
    shutil.copytree(root / "notebooks", "notebooks")
    exec("\n".join(read_code_blocks(root / page, "python")), {})
    assert capsys.readouterr().out
    for line in "".join(read_code_blocks(root / page, "bash")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program in ("sentilab", "papermill") and "--scheduler" not in arguments:
            subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)


def test_head_to_head_example_matches_chapter_scores(root, capsys):
    cells = nbformat.read(root / "notebooks/head_to_head.ipynb", 4).cells
    (example,) = re.findall("```python\n(.*?)```", "".join(c.source for c in cells), re.DOTALL)
    exec(example, names := {})
    assert "combined" in capsys.readouterr().out

    options = names["options"].changed(corpora=["rotten-tomatoes"], repeats=None)
    actual = names["compare"](names["methods"], options.corpora, sample=options.sample).runs
    chapter = main_runs(names["PAPER"].results(options))
    assert actual["accuracy"].tolist() == chapter["accuracy"].tolist()


def test_add_a_paper_example_records_runs_without_other_edits(root, tmp_path):
    for directory in ("sentilab", "data"):
        shutil.copytree(root / directory, tmp_path / directory)
    page = root / "book" / "manual" / "add-a-paper.md"
    (tmp_path / "data/reported/example.toml").write_text(*read_code_blocks(page, "toml"))
    (tmp_path / "sentilab/papers/example.py").write_text(*read_code_blocks(page, "python"))
    command = [sys.executable, "-c", "from sentilab.cli import main; main()", "reproduce"]
    printed = subprocess.check_output([*command, "example", "--record", "--n-jobs=1"], cwd=tmp_path)
    assert b"example: 20 runs" in printed
    assert (tmp_path / "data/results/example/rotten-tomatoes.jsonl").exists()
