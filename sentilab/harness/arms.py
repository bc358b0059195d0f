"""An experiment as data: pipelines, and the rows and protocols under which each is scored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sentilab._utils.types import Estimator, Params
from sentilab.harness.datasets import Dataset
from sentilab.harness.protocols import EVERY_LEAK, NO_LEAK, Protocol
from sentilab.harness.splitters import HoldOut, Splitter


@dataclass(frozen=True, eq=False)
class Arm:
    """A named pipeline from texts to labels, and how it is to be scored.

    Parameters
    ----------
    method : str
        Its name in tables. A name has no bearing on whether a stored run is reused.
    pipeline : estimator
        Any ``random_state`` that it leaves unset is set anew for each split.
    data : Dataset
    splits : sequence of int, default=range(5)
        The numbers of the splits to run. With ``AllFolds``, each is a whole cross-validation.
    splitter : HoldOut, Folds or AllFolds, default=HoldOut(0.2)
    protocols : sequence of Protocol
        By default, as published with every leak, and leak-free.
    shuffled : bool, default=False
        Whether to shuffle the labels first, which leaves nothing to learn. Such an arm is a
        control: its ``part`` is ``"shuffled"`` by default, and it enters no claim or gain.
    seed : int, default=0
    tags : dict, optional
        More columns for the table of results, such as the classifier's name.
    measure : callable, optional
        Takes a run's ``Outcome``, and returns a dict of more figures to store.
    may_fail : bool, default=False
        Whether a ``ValueError`` is a result, in the column ``error``, or stops the experiment.
    """

    method: str
    pipeline: Estimator
    data: Dataset
    splits: Sequence[int] = range(5)
    splitter: Splitter = field(default_factory=HoldOut)
    protocols: Sequence[Protocol] = (EVERY_LEAK, NO_LEAK)
    shuffled: bool = False
    seed: int = 0
    tags: Mapping[str, Any] = field(default_factory=dict)
    measure: Callable[[Any], Params] | None = None
    may_fail: bool = False

    def runs(self) -> Iterator["Run"]:
        for protocol in self.protocols:
            for split in self.splits:
                yield Run(self, protocol, split)


class Run(NamedTuple):
    """One arm on one split, under one protocol."""

    arm: Arm
    protocol: Protocol
    split: int

    def columns(self) -> Params:
        """What says, in a table, which run this is."""
        return {
            "corpus": self.arm.data.name,
            "method": self.arm.method,
            **self.arm.tags,
            "protocol": self.protocol.name,
            "shuffled": self.arm.shuffled,
            "split": self.split,
            "seed": self.arm.seed,
            "overlap": self.arm.splitter.overlap,
        }
