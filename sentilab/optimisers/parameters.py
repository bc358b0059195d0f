"""An optimiser is a frozen set of validated parameters with a ``search`` method."""

from typing import Annotated, TypeVar, cast, dataclass_transform

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

T = TypeVar("T")
Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass_transform(frozen_default=True)
def validated_dataclass(cls: type[T]) -> type[T]:
    return cast(type[T], dataclass(cls, frozen=True, config=ConfigDict(extra="forbid")))
