"""What stands, in the judge's process, for an object that an answer gave it."""

from collections.abc import Callable
from functools import cache
from typing import Any

ON_THEIR_OWN = tuple(
    f"__{name}__"
    for name in [
        *("call", "iter", "next", "len", "getitem", "setitem", "contains"),
        *("index", "int", "float", "bool", "array", "repr", "str", "neg", "abs"),
    ]
)
WITH_ANOTHER = tuple(
    f"__{name}__"
    for name in [
        *("eq", "ne", "lt", "le", "gt", "ge"),
        *(side + it for it in ("add", "sub", "mul", "truediv", "matmul") for side in ("", "r")),
    ]
)


class AnswerObject:
    """It compares and computes only with its like, or it could claim to equal what is expected."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._ask("get.", name)


@cache
def answer_object(name: str, methods: frozenset[str]) -> type[AnswerObject]:
    def alone(method: str) -> Callable[..., Any]:
        return lambda self, *arguments, **named: self._ask(method, *arguments, **named)

    def paired(method: str) -> Callable[..., Any]:
        return lambda self, other: (
            self._ask(method, other) if isinstance(other, AnswerObject) else NotImplemented
        )

    made: dict[str, Any] = {it: alone(it) for it in ON_THEIR_OWN if it in methods}
    made |= {it: paired(it) for it in WITH_ANOTHER if it in methods}
    return type(name, (AnswerObject,), {**made, "__hash__": object.__hash__})
