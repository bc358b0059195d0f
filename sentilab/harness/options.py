"""The parameters that every paper's notebook, and ``sentilab reproduce``, accept."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)

from sentilab._utils.types import Params
from sentilab.errors import InputError, require_choice
from sentilab.harness.datasets import Dataset, find_dataset
from sentilab.harness.workers import Workers
from sentilab.text.recipes import RECIPES


def parse_list(value: Any) -> Any:
    """Read ``a,b`` and ``["a", "b"]``, which papermill passes as strings, as lists."""
    if isinstance(value, str):
        return [item for part in value.split(",") if (item := part.strip("[]()'\" "))]
    return value


def _parse_names(value: Any) -> list[str]:
    is_one = isinstance(value, int | Path) or (isinstance(value, str) and Path(value).is_file())
    return list(dict.fromkeys(map(str, [value] if is_one else parse_list(value) or [])))


Names = Annotated[list[str], BeforeValidator(_parse_names)]
Range = Annotated[tuple[float, float], BeforeValidator(parse_list)]
# papermill passes a version such as 3 as a number.
CodeVersion = Annotated[str | None, BeforeValidator(lambda v: None if v is None else str(v))]
Share = Annotated[float, Field(gt=0, lt=1)]


def check_injected(namespace: Mapping[str, Any], known: Collection[str]) -> None:
    """Refuse a notebook parameter that no earlier cell assigns, of which papermill only warns."""
    declared = list(known)
    for cell in namespace.get("In", []):
        names = _list_assigned_names(cell)
        if cell.startswith("# Parameters\n"):  # the cell that papermill injects
            for name in names:
                require_choice("parameter", name, dict.fromkeys(declared))
        declared += names


def _list_assigned_names(source: str) -> list[str]:
    return re.findall(r"^(\w+)\s*(?::[^=\n]+)?=(?!=)", source, re.MULTILINE)


class Options(BaseModel, frozen=True, extra="forbid"):
    """A paper's subclass gives these its own defaults, and adds its settings and readings."""

    QUICK: ClassVar[Params] = {"sample": 400, "repeats": 2}  # the quick profile's defaults
    POLAR: ClassVar[bool] = True  # whether to use only a named corpus's negative and positive texts

    profile: Literal["paper", "quick"] = "paper"
    corpora: Names = []
    text: str | int | None = None  # the columns of a user's file
    label: str | int | None = None
    classifiers: Names = []
    recipe: str | None = None
    sample: PositiveInt | None = None
    repeats: PositiveInt | None = None
    seed: NonNegativeInt = 0
    recompute: bool = False
    code_version: CodeVersion = None
    n_jobs: int = -1
    scheduler: str | None = None

    @classmethod
    def of(cls, **values: Any) -> Self:
        """None, or an empty string or list, stands for the profile's default."""
        values = {name: value for name, value in values.items() if value not in (None, "", [])}
        for name, value in values.items():
            kind = cls.model_fields[require_choice("parameter", name, cls.model_fields)].annotation
            if get_origin(kind) is Literal:
                require_choice(name, value, get_args(kind))
        try:
            options = cls(**(cls.QUICK if values.get("profile") == "quick" else {}) | values)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}={first['input']!r}: {first['msg']}.") from None
        if options.recipe:
            require_choice("recipe", options.recipe, RECIPES)
        if known := cls.model_fields["classifiers"].default:
            for name in options.classifiers:
                require_choice("classifier", name, known)
        return options

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """Read a notebook's parameters from its variables."""
        check_injected(namespace, cls.model_fields)
        return cls.of(**{name: namespace[name] for name in cls.model_fields if name in namespace})

    @property
    def workers(self) -> Workers:
        return Workers(self.n_jobs, self.scheduler)

    def splits(self, default: int) -> range:
        return range(self.repeats or default)

    def datasets(
        self, sizes: Mapping[str, int] | None = None, otherwise: int | None = None
    ) -> list[Dataset]:
        """Each corpus, or all of a user's file.

        Unless ``sample`` is given, a corpus is cut to its size in ``sizes``, or to ``otherwise``.
        """
        if "corpora" in self.model_fields_set:
            datasets = [find_dataset(source, self.text, self.label) for source in self.corpora]
        else:  # a local file never replaces one of the paper's corpora unasked
            datasets = [Dataset(name) for name in self.corpora]
        require_distinct_names(datasets)
        sample_sizes = [self.sample or (sizes or {}).get(data.name, otherwise) for data in datasets]
        return [
            replace(data, polar=self.POLAR, size=size)
            for data, size in zip(datasets, sample_sizes, strict=True)
        ]

    def choices(self, names: Collection[str]) -> Params:
        """The reading that these options make, of the named open choices."""
        return {name: getattr(self, name) for name in names}

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def require_distinct_names(datasets: Collection[Dataset]) -> None:
    names = [data.name for data in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two corpora are called {name}. Rename one.")
