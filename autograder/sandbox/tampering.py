"""Notices, and undoes, changes that a student's code makes to the code that judges it.

It shares a process with that code, so it stops the casual and reports the rest at best.
"""

import sys
from collections.abc import Collection
from types import FunctionType
from typing import Any

_NUMPY = ("numpy", "numpy.testing")


class Guard:
    def __init__(self, packages: Collection[str]) -> None:
        self._kept: list[tuple[str, Any, str, Any]] = []
        self._owners: list[tuple[str, Any, set[str]]] = []
        for name, module in list(sys.modules.items()):
            is_ours = name.partition(".")[0] in packages
            if is_ours or name in _NUMPY:
                self._remember(name, module, name if is_ours else None)

    def _remember(self, label: str, owner: Any, module: str | None) -> None:
        """Keep the code and constants in `owner`, and the insides of what `module` defined."""
        self._owners.append((label, owner, set(vars(owner))))
        for name, value in vars(owner).items():
            if not (callable(value) or isinstance(value, property) or name.isupper()):
                continue
            self._kept.append((f"{label}.{name}", owner, name, value))
            if isinstance(value, FunctionType) and value.__module__ == module:
                self._kept.append((f"{label}.{name}", value, "__code__", value.__code__))
            elif isinstance(value, type) and f"{label}.{name}" == _full_name(value) and module:
                self._remember(f"{label}.{name}", value, module)

    def restore(self) -> list[str]:
        """Put back whatever was replaced, and name it."""
        replaced = []
        for label, owner, name, value in self._kept:
            if (owner.__code__ if name == "__code__" else vars(owner).get(name)) is not value:
                setattr(owner, name, value)
                replaced.append(label)
        for label, owner, names in self._owners:
            for name in vars(owner).keys() - names:
                if is_students(vars(owner)[name]):
                    delattr(owner, name)
                    replaced.append(f"{label}.{name}")
        return replaced


def is_students(value: object) -> bool:
    """Whether it is a function that a cell defined."""
    return isinstance(value, FunctionType) and value.__module__ == "__main__"


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
