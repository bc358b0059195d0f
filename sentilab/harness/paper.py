"""What the harness needs to know of a paper."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from sentilab._utils.types import Params
from sentilab.harness.arms import Arm
from sentilab.harness.lock import Lock
from sentilab.harness.options import Options
from sentilab.harness.protocols import LEAK_FREE, PUBLISHED
from sentilab.harness.readings import MAIN, Readings
from sentilab.harness.runner import Runner
from sentilab.harness.statistics import (
    CELL,
    Interval,
    add_points,
    estimate_paired_difference,
    exclude_controls,
    pair_runs,
)
from sentilab.harness.store import RECORDED, Store, select_environment, tabulate_records
from sentilab.harness.verdicts import Claim
from sentilab.harness.verification import Agreement
from sentilab.paths import DATA, get_result_directory

HEADLINE = "headline"  # a part with more runs of the first cell than the main tables have
SHUFFLED = "shuffled"  # the default part of an arm with shuffled labels
_EXECUTION_OPTIONS = {"recompute", "n_jobs", "scheduler"}


@dataclass(frozen=True)
class Paper:
    """A paper: a function from its options to its arms, and a list of claims.

    Parameters
    ----------
    name, title : str
    options : subclass of Options
    pipeline : callable
        Builds the paper's pipeline. Its chapter shows the same function, and may replace it.
    arms : callable
        Takes the options and that function.
    claims : callable
        Takes the results. The first claim is the paper's main one.
    method : str
        The name of the arm that has the paper's main method.
    baseline : str, default="None"
        The name of the arm that it must beat in order to help.
    later_arms : callable, optional
        Arms that depend on the results of the others. It takes those results too.
    subject : str, optional
        What to call the method in a sentence, if not by its name.
    words : dict, optional
        What to call each open choice, and any other name that a newcomer would not know.
    """

    name: str
    title: str
    options: type[Options]
    pipeline: Callable[..., Any]
    arms: Callable[[Any, Callable[..., Any]], Iterable[Arm]]
    claims: Callable[[pd.DataFrame], list[Claim]]
    method: str
    baseline: str = "None"
    later_arms: Callable[[Any, Callable[..., Any], pd.DataFrame], Iterable[Arm]] | None = None
    subject: str = ""
    words: Mapping[str, str] = field(default_factory=dict)

    def in_words(self, text: str) -> str:
        """With each name that ``words`` has spelt out."""
        return re.sub(r"[\w-]+", lambda name: self.words.get(name[0], name[0]), text)

    def deciding_choices(self, claim: Claim) -> str:
        """In words, the open choices on which a claim's verdict turns."""
        return self.in_words(", and ".join(claim.deciding_choices))

    @cached_property
    def figures(self) -> Params:
        """What the paper prints, from ``data/reported``."""
        return tomllib.loads((DATA / "reported" / f"{self.name}.toml").read_text(encoding="utf-8"))

    def reported(self, table: str) -> pd.DataFrame:
        """One of the paper's tables."""
        return pd.DataFrame(self.figures[table]["rows"], columns=self.figures[table]["columns"])

    def stored(self) -> pd.DataFrame:
        """Every run in your result directory, one per row, whatever code or format wrote it."""
        latest = {
            (record["key"], *map(repr, select_environment(record).values())): record
            for record in Store(get_result_directory(), self.name).read_records()
        }
        return tabulate_records(latest.values())

    def is_as_recorded(self, results: pd.DataFrame) -> bool:
        """Whether these are the runs behind the book, by code that still gives them."""
        has_same_keys = set(results["key"]) == set(Store(RECORDED, self.name).load())
        return has_same_keys and bool(results["is_recorded"].all())

    def results(
        self,
        options: Options | None = None,
        pipeline: Callable[..., Any] | None = None,
        *,
        record: bool = False,
    ) -> pd.DataFrame:
        """One row per run. Stored runs are loaded, and the rest computed.

        Recording the paper's own options leaves only these runs in the project's store.
        """
        options = options or self.options.of()
        runner = Runner(
            self.name, options.workers, options.recompute, options.code_version, record=record
        )
        results = self.collect_results(runner, options, pipeline or self.pipeline)
        defaults = self.options.of().model_dump(exclude=_EXECUTION_OPTIONS)
        if record and options.model_dump(exclude=_EXECUTION_OPTIONS) == defaults:
            runner.recorded.keep_records(results["key"])
        return results

    def collect_results(
        self, get_results: Callable[[list[Arm]], pd.DataFrame], options: Options, pipeline: Any
    ) -> pd.DataFrame:
        """Pass the arms to ``get_results``, and then the arms that depend on their results."""
        results = get_results(_complete_arms(self.arms(options, pipeline), options))
        if self.later_arms is None or results.empty:
            return results
        later_arms = _complete_arms(self.later_arms(options, pipeline, results), options)
        return pd.concat([results, get_results(later_arms)], ignore_index=True)

    def verify(self, options: Options, max_seconds: float | None = None) -> Agreement:
        """Recompute one stored run of each arm under each protocol, and store nothing."""
        runner = Runner(self.name, options.workers, code_version=options.code_version)
        all_arms: list[Arm] = []

        def read_results(arms: list[Arm]) -> pd.DataFrame:
            all_arms.extend(arms)
            return runner.read_results(arms)

        self.collect_results(read_results, options, self.pipeline)
        return runner.verify(all_arms, max_seconds)

    def gain(self, results: pd.DataFrame, protocol: str = LEAK_FREE) -> Interval:
        """What the method adds to the baseline's accuracy, in points, over all the main cells."""
        return estimate_paired_difference(
            main_runs(results, protocol), self.method, self.baseline
        ).confidence_interval

    def share_removed(self, results: pd.DataFrame) -> float:
        """Of the baseline's features, leak-free, on average over the main cells."""
        runs = pair_runs(main_runs(results, LEAK_FREE), self.method, self.baseline, "n_features")
        removed = runs["gain"] / (runs["gain"] - runs["n_features"])
        cells = [runs[name] for name in CELL if name in runs]
        return float(removed.groupby(cells).mean().mean())

    def readings(self, results: pd.DataFrame, protocol: str, *, gain: bool = False) -> Readings:
        """On the first corpus and classifier: the method's accuracy, or its gain, in points."""
        runs = pd.concat(in_every_reading(results, protocol, part) for part in (MAIN, HEADLINE))
        for name in runs.columns.intersection(["corpus", "classifier"]):
            runs = runs[runs[name] == runs[name].iloc[0]]
        pairs = pair_runs(runs, self.method, self.baseline)
        return Readings.of(pairs if gain else add_points(pairs))


def update_lock(papers: Iterable[Paper]) -> None:
    """Lock the imported source. Raises unless it still gives every run that the papers ask for."""
    lock, outputs = Lock.read(RECORDED), {}
    for paper in papers:
        runner = Runner(paper.name, recorded_only=True)
        if not lock.is_current:
            runner.recorded.fetch_sources()
        paper.collect_results(runner, paper.options.of(), paper.pipeline)
        outputs[paper.name] = runner.recorded.get_check_outputs()
    lock.accept_source(outputs)


def _complete_arms(arms: Iterable[Arm], options: Options) -> list[Arm]:
    """Give each arm the options' seed, and default tags."""
    completed = []
    for arm in arms:
        default_tags = {"part": SHUFFLED if arm.shuffled else MAIN, "reading": MAIN}
        completed.append(replace(arm, seed=options.seed, tags=default_tags | dict(arm.tags)))
    return completed


def in_every_reading(
    results: pd.DataFrame, protocol: str = PUBLISHED, part: str = MAIN
) -> pd.DataFrame:
    """The runs on which a claim is judged."""
    runs = results[(results["part"] == part) & (results["protocol"] == protocol)]
    return exclude_controls(runs)


def main_runs(results: pd.DataFrame, protocol: str | None = None, part: str = MAIN) -> pd.DataFrame:
    """The runs of one part under the main reading. Only a part of nothing else has controls."""
    runs = results[(results["part"] == part) & (results["reading"] == MAIN)]
    if part == MAIN or not runs["shuffled"].all():
        runs = exclude_controls(runs)
    return runs if protocol is None else runs[runs["protocol"] == protocol]
