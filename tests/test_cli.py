import io
import subprocess
import sys

import pytest

from sentilab.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["sentilab", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return call


def test_lists_and_fetches_corpora(run):
    assert "sentiment140" in run("corpora")[1]
    assert "rotten-tomatoes: verified" in run("corpora", "fetch", "rotten-tomatoes")[1]


def test_recorded_runs_load_without_any_corpus(run, monkeypatch, tmp_path):
    monkeypatch.setenv("SENTILAB_CORPORA", str(tmp_path))
    monkeypatch.setenv("SENTILAB_RECORDED_ONLY", "1")
    status, printed = run("reproduce", "senti")
    assert status == 0
    assert "SentiTPR is more accurate than no selection" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reproduce", "sentti"], "Did you mean 'senti'"),
        (["reproduce", "senti", "--profile", "quik"], "Did you mean 'quick'"),
        (["reproduce", "senti", "--corpora", "yelp-sentence"], "Did you mean 'yelp-sentences'"),
        (["reproduce", "senti", "--corpora", "wap"], "no negative and positive texts"),
        (["reproduce", "termite", "--set", "populaton=9"], "Did you mean 'population'"),
        (["reproduce", "termite", "--set", "population=few"], "population='few'"),
        (["reproduce", "termite", "--verify", "--record"], "make lock"),
        (["study", "absent.csv"], "no file absent.csv"),
        (["study", "rotten-tomatoes", "--metric", "f1"], "Did you mean 'macro_f1'"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, run):
    status, _ = run(*arguments)
    assert message in status
    assert "\n" not in status


def test_a_study_of_two_columns_on_a_console_that_lacks_their_script(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    moods = [("güzel", "hoş"), ("kötü", "sığ")] * 12
    rows = "".join(f"{word}@{n}@{label}\n" for n, (word, label) in enumerate(moods))
    (tmp_path / "a.txt").write_text(f"title@body@mood\n{rows}", encoding="cp1254")
    (tmp_path / "b.txt").write_text("body@title\n1@kötü\ngüzel@2\n", encoding="cp1254")
    console = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", console)
    columns = "--text title --text body --label mood --encoding cp1254 --separator @"
    status, _ = run(*f"study a.txt --predict b.txt {columns} --methods none --n-jobs 1".split())
    assert status == 0
    assert rb"ho\u015f (12)" in console.buffer.getvalue()
    lines = (tmp_path / "sentilab-study" / "predictions.csv").read_text("utf-8-sig").splitlines()
    assert [line.rpartition(",")[0] for line in lines] == [
        "body,title,predicted",
        "1,kötü,sığ",
        "güzel,2,hoş",
    ]


def test_starting_up_loads_no_heavy_library():
    code = "import sys, sentilab.cli; print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
