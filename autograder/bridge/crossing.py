"""What a course lets cross between its judges and a student's code."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple


class Record(NamedTuple):
    """How a class crosses by value. `build` must check its arguments as a constructor does."""

    parts: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]


@dataclass(frozen=True)
class Crossing:
    packages: tuple[str, ...] = ()
    """Their enums, named tuples and errors cross by value."""
    library: str = "\0"
    """The folder whose lines are never the place of a student's call."""
    records: Mapping[type, Record] = field(default_factory=dict)
    open_classes: tuple[type, ...] = ()
    """An answer may use the public attributes of these. Other handles it can only hand back."""
    closed_names: Collection[str] = ()
    """Public attributes that it may not use even so."""
    settable: Collection[tuple[type, str]] = ()
    stand_ins: Mapping[type, type] = field(default_factory=dict)
    """For an open class, methods of the answers' process that spare a trip to the judge's."""
    judges_own: tuple[type, ...] = ()
    """During a check, each of these that an answer makes is made in the judge's process."""
    following: Mapping[ModuleType, Collection[str]] = field(default_factory=dict)
    """Functions and classes that run in the judge's process when they are given a handle."""
    idle: Mapping[ModuleType, Collection[str]] = field(default_factory=dict)
    """Functions that do nothing when they are given a handle."""

    def served(self) -> dict[str, Callable[..., Any]]:
        """All that an answer may call by name."""
        named = (getattr(module, it) for module, names in self.following.items() for it in names)
        return {name_of(it): it for it in (*self.judges_own, *named)}

    def shares(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for package in self.packages)


def name_of(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"
