"""What stands, in the answers' process, for an object of the judge's."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from autograder.bridge.crossing import Crossing, name_of


class Handle:
    """A course's stand-in may use `_ask`, and `_end` and `_number` to queue a call."""

    def __init__(self, end: Any, number: int) -> None:
        vars(self).update(_end=end, _number=number, _check=end.check)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._ask("get.", name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._ask("set.", name, value)

    def _ask(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        return self._end.ask(self._number_now(), method, arguments, named)

    def _number_now(self) -> int:
        if self._check is not self._end.check:
            raise RuntimeError("this object was made during another check, which has ended")
        number: int = self._number
        return number


def handle_class(
    crossing: Crossing, name: str, real: type | None, methods: Iterable[str]
) -> type[Handle]:
    """`real` is the class itself, if this process has it, so that `isinstance` can say yes."""

    def forward(method: str) -> Callable[..., Any]:
        def call(self: Handle, *arguments: Any, **named: Any) -> Any:
            self._end.trips += 1
            # An error's class and traceback cannot cross.
            arguments = (None, arguments[1], None) if method == "__exit__" else arguments
            return self._ask(method, *arguments, **named)

        return call

    made: dict[str, Any] = {method: forward(method) for method in methods}
    made["__hash__"] = object.__hash__
    if real:
        made["__class__"] = property(lambda _: real)
    kind = type(name.partition(":")[2], (Handle,), made)
    stand_ins = [it for base, it in crossing.stand_ins.items() if real and issubclass(real, base)]
    return type(kind.__name__, (*stand_ins, kind), {})


def redirect(crossing: Crossing, end: Callable[[], Any]) -> None:
    """Change the library in this process, so that during a check it works in the judge's."""

    def is_for_the_judge(arguments: Any) -> bool:
        return bool(end() and end().check and _holds_handle(arguments))

    def following(real: Any, does_nothing: bool) -> Any:
        @functools.wraps(real, updated=())
        def call(*arguments: Any, **named: Any) -> Any:
            if not is_for_the_judge([arguments, named]):
                return real(*arguments, **named)
            end().trips += 1
            return None if does_nothing else end().ask(None, name_of(real), arguments, named)

        return call

    for listed, does_nothing in ((crossing.following, False), (crossing.idle, True)):
        for module, names in listed.items():
            for name in names:
                setattr(module, name, following(getattr(module, name), does_nothing))
    for kind in crossing.judges_own:
        _make_with_the_judge(kind, end)


def _make_with_the_judge(kind: Any, end: Callable[[], Any]) -> None:
    """One that a cell made earlier has a twin with the judge, which stands for it in a check."""

    def new(cls: type, *arguments: Any, **named: Any) -> Any:
        if cls is kind and end() and end().check:
            return end().ask(None, name_of(kind), arguments, named)
        return object.__new__(cls)

    def twin(self: Any) -> Any:
        if vars(self).get("_twin_check") is not end().check:
            vars(self).update(_twin_check=end().check, _twin_handle=kind())
        return self._twin_handle

    def attribute(self: Any, name: str) -> Any:
        if name[0] != "_" and end() and end().check:
            return getattr(self._twin(), name)
        return object.__getattribute__(self, name)

    kind.__new__, kind._twin, kind.__getattribute__ = staticmethod(new), twin, attribute


def _holds_handle(value: Any) -> bool:
    if issubclass(type(value), Handle) or hasattr(type(value), "_twin"):
        return True
    items = value.values() if isinstance(value, Mapping) else value
    return isinstance(value, list | tuple | Mapping) and any(map(_holds_handle, items))
