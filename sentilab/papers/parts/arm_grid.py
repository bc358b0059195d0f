"""The arm builder of all papers: a grid of readings, classifiers and methods on one dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from sentilab._utils.types import Params
from sentilab.harness.arms import Arm
from sentilab.harness.datasets import Dataset
from sentilab.harness.options import Options
from sentilab.harness.readings import build_reading_tags

OptionsT = TypeVar("OptionsT", bound=Options)
PipelineFactory = Callable[..., Pipeline]
Choices = dict[str, tuple[object, ...]]  # the values of each option that a paper leaves open


class GridPoint(NamedTuple, Generic[OptionsT]):
    """The inputs of one arm. ``options`` includes the choices of its reading."""

    options: OptionsT
    pipeline: PipelineFactory
    data: Dataset
    classifier: str
    method: str
    splits: range


@dataclass(frozen=True)
class ArmGrid(Generic[OptionsT]):
    """Calls a paper's ``build_arm`` for each reading, classifier in ``options``, and method.

    ``axis_order`` lists the axes from outermost to innermost, and so sets the row order of tables.
    ``arm_fields`` overrides fields of each ``Arm`` that ``build_arm`` returns.
    """

    build_arm: Callable[[GridPoint[OptionsT]], Arm]
    options: OptionsT
    pipeline: PipelineFactory
    data: Dataset
    axis_order: Sequence[str] = ("reading", "classifier", "method")
    arm_fields: Mapping[str, Any] = field(default_factory=dict)

    def with_options(self, **changes: Any) -> Self:
        """Return a copy with these options changed."""
        return replace(self, options=self.options.changed(**changes))

    def with_arm_fields(self, **arm_fields: Any) -> Self:
        """Return a copy whose arms have these fields, such as ``protocols`` or ``measure``."""
        return replace(self, arm_fields={**self.arm_fields, **arm_fields})

    def build_arms(
        self,
        methods: Sequence[str],
        split_count: int = 1,
        readings: Sequence[Params] = ({},),
        **tags: Any,
    ) -> Iterator[Arm]:
        """Yield one arm per grid point, with ``tags`` added.

        ``options.repeats``, if set, overrides ``split_count``. A reading is a dict of option
        values, which also tag its arms. The empty dict is the main reading.
        """
        axes = {"reading": readings, "classifier": self.options.classifiers, "method": methods}
        splits = self.options.splits(split_count)
        for values in _iterate_grid({name: axes[name] for name in self.axis_order}):
            reading = values.pop("reading")
            options = self.options.changed(**reading)
            point = GridPoint(options, self.pipeline, self.data, splits=splits, **values)
            arm = self.build_arm(point)
            arm_tags = {**arm.tags, **tags, **(build_reading_tags(reading) if reading else {})}
            yield replace(arm, tags=arm_tags, **self.arm_fields)


def list_readings(choices: Choices, main_reading: Params | None = None) -> list[Params]:
    """List every combination of ``choices``, with any other choices as in ``main_reading``."""
    return [(main_reading or {}) | values for values in _iterate_grid(choices)]


def _iterate_grid(axes: Mapping[str, Sequence[Any]]) -> Iterator[Params]:
    """Iterate in the order of ``axes``. ``ParameterGrid`` sorts its keys, so pass indices."""
    for values in ParameterGrid(dict(enumerate(axes.values()))):
        yield {name: values[index] for index, name in enumerate(axes)}
