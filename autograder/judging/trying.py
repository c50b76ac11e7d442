"""Running a function with an edit in place, so that a bad edit costs little time or memory."""

import ast
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from autograder.judging.edits import Edit
from autograder.judging.stopwatch import seconds_used

_TICK = "_komorebi_tick"
_CLOCK = ast.Name(_TICK, ast.Load())
_CALL = ast.Call(_CLOCK, [], [])
_LEAVES = (ast.Name, ast.Constant)
_MOST_ITEMS = 2**22
# NumPy's calls that make an array, and which of their arguments gives its size.
_SIZED = {"zeros": 0, "ones": 0, "empty": 0, "full": 0, "pad": 1, "tile": 1}


class Clock:
    """Edited code calls it at every turn of a loop, so that it can be stopped."""

    limit = 0.0

    def __call__(self) -> bool:
        if seconds_used() > self.limit:
            raise TimeoutError
        return True

    def range(self, *bounds: int) -> range:
        """`sum` and `list` cannot be stopped, so they are given nothing huge."""
        if len(numbers := range(*bounds)) > _MOST_ITEMS:
            raise TimeoutError
        return numbers

    def size(self, sides: Any) -> Any:
        """Nor can NumPy, and a wrong side can fill the computer's memory."""
        if math.prod(max(1, it) for it in np.ravel(sides).tolist()) > _MOST_ITEMS:
            raise TimeoutError
        return sides


@contextmanager
def edited(
    function: FunctionType, tree: ast.FunctionDef, edit: Edit, clock: Clock
) -> Iterator[None]:
    """The function itself changes, so that whatever already refers to it runs the edit."""
    before = [(node, field, getattr(node, field)) for node, field, _ in edit.changes]
    for change in edit.changes:
        setattr(*change)
    try:
        code = _compiled(tree, function.__code__.co_filename)
    finally:
        for change in before:
            setattr(*change)
    original, function.__code__ = function.__code__, code
    function.__globals__[_TICK] = clock
    try:
        yield
    finally:
        function.__code__ = original
        del function.__globals__[_TICK]


def _compiled(tree: ast.FunctionDef, filename: str) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        module = compile(ast.Module([_ticking(tree, tree.lineno)], []), filename, "exec")
    return next(it for it in module.co_consts if getattr(it, "co_name", "") == tree.name)


def _ticking(node: Any, line: int) -> Any:
    """A copy in which every loop and function calls the clock, and every new node has a line."""
    kind = type(node)
    if kind is list:
        return [_ticking(it, line) for it in node]
    if not getattr(kind, "_fields", None) or (kind in _LEAVES and hasattr(node, "lineno")):
        return node
    fields = vars(node).copy()
    line = fields.get("lineno", line)
    if kind in (ast.For, ast.While, ast.FunctionDef):
        fields["body"] = [ast.Expr(_CALL), *node.body]
    elif kind is ast.Call and getattr(node.func, "id", "") == "range":
        fields["func"] = ast.Attribute(_CLOCK, "range", ast.Load())
    elif kind is ast.Call and (at := _SIZED.get(getattr(node.func, "attr", ""))) is not None:
        checked = ast.Attribute(_CLOCK, "size", ast.Load())
        fields["args"] = [
            ast.Call(checked, [it], []) if n == at else it for n, it in enumerate(node.args)
        ]
    elif kind is ast.comprehension:
        fields["ifs"] = [_CALL, *node.ifs]
    for name in kind._fields:
        if name in fields:
            fields[name] = _ticking(fields[name], line)
    copy = ast.AST.__new__(kind)
    vars(copy).update(fields, lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return copy
