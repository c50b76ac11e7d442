"""The answers' end: it runs what the judge calls, and sends it the calls made on its handles.

The emulator switches between kernels in the middle of their calls. So each call from the judge runs
in a greenlet of its own, and a reply goes to the greenlet that asked for it.
"""

import linecache
import socket
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from autograder.bridge.crossing import Crossing
from autograder.bridge.failures import decode_error, encode_error
from autograder.bridge.handles import Handle, handle_class
from autograder.bridge.proxies import ON_THEIR_OWN, WITH_ANOTHER
from autograder.bridge.purity import shares_nothing
from autograder.bridge.values import Wire

_BRIDGE = str(Path(__file__).parent)
_MOST_UNSENT = 2000


class AnswersEnd(Wire):
    def __init__(
        self,
        line: socket.socket,
        crossing: Crossing,
        names: dict[str, Any],
        cell_name: Callable[[str], str],
    ) -> None:
        super().__init__(line, crossing)
        self._names, self._cell_name = names, cell_name
        self._places: dict[tuple[CodeType, int], int | None] = {}
        self._new_places: list[tuple[str, int, str | None]] = []
        self._place_count = 0
        self._files: set[str] = set()
        self.check: object | None = None
        """Stands for the check in progress. A handle is good only during its own."""
        self.may_run_ahead = False
        """Whether all that the judge has been given in this check `shares_nothing`."""
        self.trips = 0
        """Calls that have waited for their result, other than a stand-in's own."""

    def serve(self) -> None:
        """Until the judge has finished the check."""
        self.check, self._hub = object(), getcurrent()
        self._mine: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._theirs: dict[int, Any] = {}
        self._classes: dict[str, type[Handle]] = {}
        self._lent: dict[int, tuple[int, NDArray[Any], bytes]] = {}
        self._raised: dict[int, tuple[int, BaseException]] = {}
        self._unsent: list[Any] = []
        self._waiting: dict[int, greenlet] = {}
        self._asked, self.may_run_ahead = 0, True
        try:
            while (message := self.receive())[0] != "end":
                verb, number, *rest = message
                if verb == "call":
                    greenlet(self._run).switch(number, *rest)
                else:
                    self._waiting.pop(number).switch(verb, rest)
        finally:
            self.check = None
            self._waiting.clear()

    def evaluate(self, expression: str) -> Any:
        return eval(expression, self._names)

    def look_up(self, names: list[str]) -> Mapping[str, Any]:
        return {name: self._names[name] for name in names if name in self._names}

    def tell(self, target: int | None, name: str, arguments: Any, named: Any) -> None:
        """Queue a call whose result is not needed. It goes with the next one whose result is."""
        frame, places = sys._getframe(2), self._places
        place = places.get((frame.f_code, frame.f_lasti))
        sent = self.encode_all(arguments), self.encode(named) if named else None
        self._unsent.append(
            (self._place_of(frame) if place is None else place, target, name, *sent)
        )
        if len(self._unsent) >= _MOST_UNSENT:
            self._wait_for_reply()

    def ask(self, target: int | None, name: str, arguments: Any, named: Any) -> Any:
        sent = self.encode_all(arguments), self.encode(named) if named else None
        self._unsent.append((self._place_of(sys._getframe(1)), target, name, *sent))
        return self._wait_for_reply()

    def _wait_for_reply(self) -> Any:
        if getcurrent() is self._hub:
            self._unsent.pop()
            raise RuntimeError("the judge has not called this code, as when it is being collected")
        self._asked += 1
        self._waiting[self._asked] = getcurrent()
        self._send("ask", self._asked, None)
        verb, content = self._hub.switch()
        if verb == "return":
            return self.decode(content[0])
        error = decode_error(self, *content[1])
        self._raised[id(error)] = content[0], error
        raise error

    def _run(
        self, call: int, target: int | None, name: str, sent: Any, named: Any, writes_back: bool
    ) -> None:
        check = self.check
        try:
            arguments = self.decode_all(sent)
            thing: Any = self if target is None else self._mine[target]
            if name == "get.":
                result = getattr(thing, arguments[0])
            else:
                function = thing if name == "__call__" else getattr(thing, name)
                result = function(*arguments, **self.decode(named))
            changed = self.encode_all(arguments) if writes_back else []
            verb, content = "return", [self.encode(result), changed]
        except BaseException as error:
            if check is not self.check:
                return
            frames = [it for it in traceback.walk_tb(error.__traceback__) if self._is_own(it[0])]
            cells = [it for it in frames if it[0].f_globals is self._names]
            frame, line = [(sys._getframe(), 1), *frames, *cells][-1]
            place = self._new_place(frame.f_code.co_filename, line)
            verb, content = "raise", [place, self.encode(error)]
        self._send(verb, call, content)

    def _send(self, verb: str, number: int, content: Any) -> None:
        message = [verb, number, self._new_places, self._unsent, content]
        self._new_places, self._unsent = [], []
        self.send(message)

    def _is_own(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        is_stand_in = any(file == _file_of(it) for it in self.crossing.stand_ins.values())
        return not (is_stand_in or file.startswith((_BRIDGE, self.crossing.library)))

    def _place_of(self, frame: FrameType) -> int:
        """The number of the innermost line that is the student's, or a given helper's."""
        while True:
            key = frame.f_code, frame.f_lasti
            if key not in self._places:
                is_own = self._is_own(frame) or not frame.f_back
                file = frame.f_code.co_filename
                self._places[key] = self._new_place(file, frame.f_lineno) if is_own else None
            if (place := self._places[key]) is not None or not frame.f_back:
                return place or 0
            frame = frame.f_back

    def _new_place(self, file: str, line: int) -> int:
        text = None if file in self._files else "".join(linecache.getlines(file))
        self._files.add(file)
        self._new_places.append((self._cell_name(file), line, text))
        self._place_count += 1
        return self._place_count - 1

    def encode_handle(self, value: Any) -> list[Any] | None:
        if issubclass(type(value), Handle):
            return ["own", value._number_now()]
        if isinstance(value, BaseException):
            known = self._raised.get(id(value))
            return ["own", known[0]] if known else ["error", *encode_error(self, value)]
        if type(value) is np.ndarray:
            return self._as_lent(value)
        return self.encode_handle(value._twin()) if hasattr(type(value), "_twin") else None

    def encode_other(self, value: Any) -> list[Any]:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._mine)
            self._mine.append(value)
            self.may_run_ahead &= shares_nothing(value, self.crossing.shares)
        if isinstance(value, FunctionType):
            return ["handle", self._numbers[id(value)], value.__name__, None]
        kind = type(value)
        own = {name for base in kind.__mro__[:-1] for name in vars(base)} | {"__repr__"}
        methods = [name for name in ON_THEIR_OWN + WITH_ANOTHER if name in own]
        return ["handle", self._numbers[id(value)], kind.__name__, methods]

    def _as_lent(self, array: NDArray[Any]) -> list[Any] | None:
        lent = self._lent.get(id(array if array.base is None else array.base))
        if lent is None or lent[1].tobytes() != lent[2] or not array.size:
            return None
        number, whole, _ = lent
        if array is whole:
            return ["own", number]
        offset = array.ctypes.data - whole.ctypes.data
        return ["view", number, array.dtype.name, array.shape, offset, array.strides]

    def _decode_lent(self, number: int, encoded: Any) -> NDArray[Any]:
        array: NDArray[Any] = self.decode(encoded)
        self._lent[id(array)] = number, array, array.tobytes()
        return array

    def _decode_own(self, number: int) -> Any:
        return self._mine[number]

    def _decode_handle(self, number: int, name: str, methods: list[str] | None) -> Any:
        if methods is not None:
            real = self.shared_class(name, object)
            self._classes[name] = handle_class(self.crossing, name, real, methods)
        if number not in self._theirs:
            self._theirs[number] = self._classes[name](self, number)
        return self._theirs[number]


def _file_of(kind: type) -> str | None:
    return sys.modules[kind.__module__].__file__
