"""What an answer returned, for when a judge breaks on a value of the wrong type."""

import functools
import inspect
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np


class Returns:
    """Watches functions, and keeps the last call that returned."""

    def __init__(self) -> None:
        self.call = ""
        self.value: Any = None

    def watching(self, answer: Any) -> Any:
        if not inspect.isfunction(answer):
            return answer

        @functools.wraps(answer)
        def watched(*args: Any, **keywords: Any) -> Any:
            value = answer(*args, **keywords)
            if not any(hasattr(type(it), "commands") for it in args):  # A kernel returns nothing.
                self.call = f"{answer.__name__}({', '.join(map(reprlib.repr, args))})"
                self.value = value
            return value

        return watched

    def cause(self, error: BaseException) -> str:
        parts = list(_parts(self.value))
        if self.value is None:
            return "Is a `return` missing? A function that ends without one gives None."
        if any(part is None for part in parts):
            return "One part of it is None."
        if "float" in str(error) and any(isinstance(part, float | np.floating) for part in parts):
            return "Whole numbers are needed. `/` and `** 0.5` give floats: use `//` or `int`."
        return "Compare its type and its number of parts with what the exercise asks for."


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for part in value:
            yield from _parts(part)
    else:
        yield value
