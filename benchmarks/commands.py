"""Whole commands as a user runs them, start-up included, on two cores unless a row says one."""

import io
import os
import shutil
import sys
import tarfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from subprocess import DEVNULL, check_output
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

from benchmarks.timing import Row
from sentilab import load_corpus, papers
from sentilab.paths import SOURCES

RELEASE = "8932961"  # the commit of version 0.1.0
TEXTS = {"tweets": "sentiment140-timing", "reviews": "imdb"}
SIZES = {"tweets": (1000, 10_000, 100_000), "reviews": (1000, 10_000)}
SLICE = "sentilab reproduce termite --corpora semeval-2017 --repeats 1 --recompute"


def time_command(command, directory, note="", **environment):
    """Return the command's wall time, and the peak memory of it and its child processes."""
    program, *arguments = command.split()
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=directory,
        env=os.environ | {"SENTILAB_RESULTS": str(directory / "results")} | environment,
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(child.memory_info().rss for child in processes))
        with suppress(psutil.TimeoutExpired):
            process.returncode = process.wait(0.5)
    if process.returncode:
        raise RuntimeError(f"{command} failed.")
    notes = [note, f"peak {peak / 1e9:.1f} GB" if peak > 1e8 else ""]
    return Row(command, time.perf_counter() - start, check="; ".join(filter(None, notes)))


def time_studies(directory):
    for kind, name in TEXTS.items():
        corpus = load_corpus(name)
        table = pd.DataFrame({"text": corpus.texts, "label": corpus.labels})
        for size in SIZES[kind]:
            table.sample(size, random_state=0).to_csv(directory / f"{size}-{kind}.csv", index=False)
    archive = check_output(["git", "archive", RELEASE, "sentilab", "data"], cwd=SOURCES)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(directory / "release", filter="data")
    release = {"PYTHONPATH": str(directory / "release")}
    time_command("sentilab study 1000-tweets.csv --out warm", directory)  # compiles, if need be
    time_command("sentilab study 1000-tweets.csv --out warm-release", directory, **release)

    for file in ("10000-tweets", "1000-reviews", "10000-reviews"):
        yield time_command(f"sentilab study {file}.csv --out {file}", directory)
    current = time_command("sentilab study 100000-tweets.csv --out ours", directory)
    released = time_command("sentilab study 100000-tweets.csv --out theirs", directory, **release)
    yield current._replace(peers={"version 0.1.0": released.ours}, target=2)


def time_notebooks(directory):
    """One split of the quick profile, and at ten times its size too."""
    shutil.copytree(SOURCES / "notebooks", directory / "notebooks")
    yield time_command("papermill notebooks/study.ipynb out.ipynb", directory, "rotten-tomatoes")
    for name in papers.names():
        for corpus, sample in product(("sentence-polarity", "imdb"), ("", " -p sample 4000")):
            command = f"papermill notebooks/{name}.ipynb out.ipynb -p profile quick -p repeats 1"
            row = time_command(f"{command} -p corpora {corpus}{sample}", directory)
            yield row._replace(job=f"{name}.ipynb, quick, on {corpus}{sample}")


def run_benchmark():
    with TemporaryDirectory() as name:
        directory = Path(name)
        yield time_command("sentilab --help", directory, "goal 0.5 s")
        yield from time_studies(directory)
        yield from time_notebooks(directory)
        yield time_command("sentilab book my-book", directory, "goal 120 s")
        one, two = time_command(f"{SLICE} --n-jobs 1", directory), time_command(SLICE, directory)
        yield two._replace(peers={"one core": one.ours}, target=1.8)
