"""The judge's end: it calls the answers, and serves the calls that they make meanwhile."""

import linecache
import socket
from collections import defaultdict
from collections.abc import Callable, Generator
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.bridge.crossing import Crossing, name_of
from autograder.bridge.failures import decode_error, encode_error
from autograder.bridge.proxies import ON_THEIR_OWN, WITH_ANOTHER, AnswerObject, answer_object
from autograder.bridge.values import Broken, Wire

_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_CALLABLES = (FunctionType, MethodType, partial)
_SPECIAL = {*ON_THEIR_OWN, *WITH_ANOTHER, "__enter__", "__exit__"}
_CHECKS_MODULE = "<run_path>"


class JudgesEnd(Wire):
    def __init__(self, line: socket.socket, crossing: Crossing) -> None:
        super().__init__(line, crossing)
        self._served = crossing.served()
        self._places: list[Callable[..., Any]] = []
        self._calls = 0
        self.begin(False)

    def begin(self, writes_back: bool) -> None:
        """Forget the last check's handles.

        With `writes_back`, what an answer does to a list, dict or array that it was given is done
        to the judge's too. Without it, an answer cannot change the question.
        """
        self._writes_back = writes_back
        self._mine: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._theirs: dict[int, Any] = {}
        self._their_numbers: dict[int, int] = {}
        self._methods: dict[type, frozenset[str]] = defaultdict(frozenset)

    def end(self) -> None:
        self.send(["end"])

    def ask(self, target: int | None, name: str, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of one of their objects or, with no target, of their end itself."""
        self._calls = call = self._calls + 1
        named = ["dict", list(keywords), [self._lend(it) for it in keywords.values()]]
        sent = [self._lend(it) for it in arguments], named
        self.send(["call", call, target, name, *sent, self._writes_back])
        while True:
            try:
                verb, made, pending, content = self._read()
            except _NONSENSE as error:
                raise Broken from error
            try:
                for step in made:
                    result = self._make(*step)
            except Exception as error:
                if verb != "ask":
                    raise
                self.send(["raise", pending, self._number(error), encode_error(self, error)])
                continue
            if verb == "ask":
                self.send(["return", pending, self.encode(result if made else None)])
            elif verb == "raise":
                place, theirs = content
                place(_throw, (theirs,), {})
            else:
                result, changed = content
                for original, now in zip(arguments, changed * self._writes_back, strict=False):
                    _write_back(original, now)
                return result

    def _read(self) -> tuple[str, list[Any], int, Any]:
        """The next message, all decoded, since another may come while its calls are made."""
        verb, pending, new_places, steps, content = self.receive()
        self._places += [_place(*it) for it in new_places]
        places, decode_all = self._places, self.decode_all
        try:
            made = [
                (places[at], target, name, decode_all(arguments), named and self.decode(named))
                for at, target, name, arguments, named in steps
            ]
            if verb == "return":
                return verb, made, pending, (self.decode(content[0]), decode_all(content[1]))
        except Exception as error:
            # A record's constructor has refused it, as it would have in the student's notebook.
            return verb, [(_place("", 1, None), None, "", [error], None)], pending, None
        if verb == "raise":
            theirs = self.decode(content[1])
            if not isinstance(theirs, Exception | SystemExit):
                raise Broken
            return verb, made, pending, (places[content[0]], theirs)
        if verb != "ask":
            raise Broken
        return verb, made, pending, None

    def _make(
        self, place: Callable[..., Any], target: int | None, name: str, arguments: Any, named: Any
    ) -> Any:
        if target is None:
            return place(self._served[name] if name else _throw, arguments, named or {})
        thing = self._mine[target]
        if name in self._methods[type(thing)]:
            return place(getattr(thing, name), arguments, named or {})
        if name == "get." and self._is_open(type(thing), arguments[0]):
            return place(getattr, (thing, arguments[0]), {})
        if name == "set." and (type(thing), arguments[0]) in self.crossing.settable:
            return place(setattr, (thing, arguments[0], arguments[1]), {})
        wanted = arguments[0] if name in ("get.", "set.") else name
        raise AttributeError(f"an answer cannot use {wanted!r:.80} of a {type(thing).__name__}")

    def _methods_of(self, kind: type) -> frozenset[str]:
        if issubclass(kind, _CALLABLES):
            return frozenset({"__call__"})
        if issubclass(kind, Generator):
            return frozenset({"__iter__", "__next__"})
        if not self._is_open(kind, "any"):
            return frozenset({"__repr__"})
        names = (it for it in dir(kind) if it in _SPECIAL or self._is_open(kind, it))
        inherited = {it for it in _SPECIAL if getattr(kind, it, None) is getattr(object, it, None)}
        methods = {it for it in names if callable(getattr(kind, it))} - inherited - {"__call__"}
        return frozenset({*methods, "__repr__"})

    def _is_open(self, kind: type, name: str) -> bool:
        is_listed = issubclass(kind, self.crossing.open_classes)
        is_public = type(name) is str and name[:1] != "_" and name not in self.crossing.closed_names
        return is_public and (is_listed or kind.__module__ == _CHECKS_MODULE)

    def encode_handle(self, value: Any) -> list[Any] | None:
        if (theirs := self._their_numbers.get(id(value))) is not None:
            return ["own", theirs]
        return self.encode_other(value) if isinstance(value, self.crossing.open_classes) else None

    def encode_other(self, value: Any) -> list[Any]:
        kind, methods = type(value), None
        if kind not in self._methods:
            self._methods[kind] = self._methods_of(kind)
            methods = sorted(self._methods[kind])
        return ["handle", self._number(value), name_of(kind), methods]

    def _number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._mine)
            self._mine.append(value)
        return self._numbers[id(value)]

    def _lend(self, value: Any) -> Any:
        """An array that comes back unchanged is the judge's own, so a call can store into it."""
        if type(value) is np.ndarray and value.flags.c_contiguous and not value.dtype.hasobject:
            return ["lent", self._number(value), self.encode(value)]
        return self.encode(value)

    def _decode_own(self, number: int) -> Any:
        return self._mine[number]

    def _decode_view(
        self, number: int, dtype: str, shape: list[int], offset: int, strides: list[int]
    ) -> NDArray[Any]:
        whole = self._mine[number]
        if type(whole) is not np.ndarray or whole.dtype.hasobject or np.dtype(dtype).hasobject:
            raise Broken
        return np.ndarray(shape, dtype, whole.reshape(-1).view(np.uint8), offset, strides)

    def _decode_error(self, *parts: Any) -> BaseException:
        return decode_error(self, *parts)

    def _decode_handle(self, number: int, name: str, methods: list[str] | None) -> Any:
        """A function's stand-in is a function, so that it can be told from other objects."""
        if number not in self._theirs:
            ask = partial(self.ask, int(number))
            if methods is None:

                def made(*arguments: Any, **keywords: Any) -> Any:
                    return ask("__call__", *arguments, **keywords)

                made.__name__ = made.__qualname__ = name
                self._theirs[number] = made
            else:
                self._theirs[number] = answer_object(name, frozenset(methods))(ask)
            self._their_numbers[id(self._theirs[number])] = number
        found: AnswerObject = self._theirs[number]
        return found


def _place(file: str, line: int, text: str | None) -> Callable[..., Any]:
    """A function that makes a call from that line, so that the emulator's messages quote it.

    The text is always theirs, so that naming a file cannot make this process read it.
    """
    file = str(file)
    if text is not None or file not in linecache.cache:
        linecache.cache[file] = (0, None, str(text or "").splitlines(keepends=True), file)
    code = _calling.__code__.replace(co_filename=file, co_firstlineno=int(line))
    return FunctionType(code, {"__name__": "given" if file.endswith(".py") else "__main__"})


_calling = lambda function, arguments, named: function(*arguments, **named)  # noqa: E731


_finished = (it for it in range(0))
_finished.close()
_throw = _finished.throw
"""Raises an error, and adds no frame of its own to hide the answer's line."""


def _write_back(original: Any, now: Any) -> None:
    if type(original) is not type(now):
        return
    if isinstance(original, dict | set):
        original.clear()
        original.update(now)
    elif isinstance(original, list) or (isinstance(original, np.ndarray) and original.ndim):
        original[:] = now
