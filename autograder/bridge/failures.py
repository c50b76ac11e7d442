"""An error on its way from one process to the other."""

import builtins
from typing import Any

from autograder.bridge.values import AS_THEY_ARE, Wire

_LONGEST = 20_000


def encode_error(wire: Wire, error: BaseException) -> list[Any]:
    kind = type(error)
    base = next(it.__name__ for it in kind.__mro__ if it.__module__ == "builtins")
    is_plain = all(type(it) in AS_THEY_ARE for it in error.args) and kind.__name__ == base
    is_plain &= not isinstance(error, OSError)
    notes = [str(note)[:_LONGEST] for note in getattr(error, "__notes__", [])]
    held = {"name": error.name} if isinstance(error, NameError) else vars(error)
    plain = {name: it for name, it in held.items() if name[0] != "_" and _is_plain(it)}
    arguments = list(error.args) if is_plain else [str(error)[:_LONGEST]]
    return [f"{kind.__module__}:{kind.__name__}", base, arguments, notes, wire.encode(plain)]


def decode_error(
    wire: Wire, name: str, base: str, arguments: list[Any], notes: list[str], held: Any
) -> BaseException:
    """An error like it. Of those that are not `Exception`s, only an exit stays so."""
    kind: Any = getattr(builtins, base, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception | SystemExit)):
        kind = RuntimeError
    if issubclass(kind, ExceptionGroup | UnicodeError):
        kind = Exception
    short = name.rpartition(".")[2].rpartition(":")[2]
    plain = tuple(it for it in arguments if type(it) in AS_THEY_ARE)
    error: BaseException
    if shared := wire.shared_class(name, Exception):
        # Its constructor would compose the message again.
        error = shared.__new__(shared)
        error.args = plain
    else:
        error = (kind if short == kind.__name__ else type(short, (kind,), {}))(*plain)
    for note in notes:
        error.add_note(note)
    for attribute, value in wire.decode(held).items():
        if attribute[0] != "_" and _is_plain(value):
            setattr(error, attribute, value)
    return error


def _is_plain(value: Any) -> bool:
    items = value if type(value) in (list, tuple) else [value]
    return all(type(it) in AS_THEY_ARE for it in items)
