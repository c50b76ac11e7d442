"""Whether a function could share Python state with another.

Kernels that cannot may run ahead of their waits, which nothing can then tell from waiting.
"""

import dis
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import Path
from tempfile import gettempdir
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from autograder.bridge.handles import Handle

_UNCHANGING = (Number, str, bytes, range, Enum, type(None), BuiltinFunctionType, Handle)
_STORES = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR"}


def shares_nothing(value: Any, is_trusted: Callable[[str], bool]) -> bool:
    """No when in doubt. `is_trusted` says which modules' globals need not be looked at."""
    seen, waiting = set(), [value]
    while waiting:
        if id(it := waiting.pop()) in seen:
            continue
        seen.add(id(it))
        if isinstance(it, tuple | frozenset):
            waiting += it
        elif isinstance(it, partial):
            waiting += [it.func, *it.args, *it.keywords.values()]
        elif isinstance(it, FunctionType):
            if not is_trusted(it.__module__ or ""):
                if any(map(_stores, _codes(it.__code__))):
                    return False
                names = {name for code in _codes(it.__code__) for name in code.co_names}
                waiting += [it.__globals__[name] for name in names & it.__globals__.keys()]
            waiting += [*_closed_over(it), *(it.__defaults__ or ())]
            waiting += (it.__kwdefaults__ or {}).values()
        elif not _is_unchanging(it):
            return False
    return True


def _is_unchanging(value: Any) -> bool:
    if isinstance(value, ModuleType):
        # A student's own modules lie in their session's scratch folder.
        return not Path(getattr(value, "__file__", None) or "/").is_relative_to(gettempdir())
    if isinstance(value, type):
        return value.__module__ != "__main__"
    # A method of a list is a builtin function too.
    owner = getattr(value, "__self__", None) if isinstance(value, BuiltinFunctionType) else None
    return isinstance(value, _UNCHANGING) and isinstance(owner, ModuleType | None)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _stores(code: CodeType) -> bool:
    return any(
        it.opname in _STORES or (it.opname == "STORE_DEREF" and it.argval in code.co_freevars)
        for it in dis.get_instructions(code)
    )


def _closed_over(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is still empty.
            yield cell.cell_contents
