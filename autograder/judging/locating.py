"""Finding a failed answer's faulty line, by trying small edits until every case passes.

The learner is told the line, the kind of slip and the part at fault, never the mended line. How far
the search gets depends on the computer, so it only adds words to a failure, and no mark rests on
it.
"""

import ast
import linecache
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType
from typing import Any

from autograder.judging.edits import KINDS, NAME, ONE, TERM, Edit, edits_of
from autograder.judging.slips import cell_of, own_functions

SECONDS = 0.8
_TICK = "_komorebi_tick"
_CALL = ast.Call(ast.Name(_TICK, ast.Load()), [], [])
_LEAVES = (ast.Name, ast.Constant)
_MOST_LINES = 2
# An edit that makes a run this many times longer than the answer's own has made an endless loop.
_SLOWER = 5
_LEAST_SECONDS = 0.01


class _Clock:
    """Edited code calls it at every turn of a loop, so that it can be stopped."""

    limit = 0.0

    def __call__(self) -> bool:
        if time.thread_time() > self.limit:
            raise TimeoutError
        return True


def faulty_line(
    answers: Sequence[Any],
    passes_failed_case: Callable[[], bool],
    passes_all: Callable[[], bool],
    is_explained: bool,
    message: str,
) -> str:
    """Words that quote the line, or "" if no edit is found, or edits of many lines would do.

    Another name or number can make up for a mistake elsewhere, so those edits are not set against
    a cause that the judge has named. Nor is a number in another call set against a call that the
    failure's `message` quotes: reserving a second page can hide a wrong pointer.
    """
    start, clock = time.thread_time(), _Clock()
    trees = {it: tree for it in own_functions(answers) if (tree := _tree_of(it))}
    # An answer that passes when it is merely run again would pass with any harmless edit.
    if not trees or passes_failed_case():
        return ""
    end, each = start + SECONDS, _LEAST_SECONDS + _SLOWER * (time.thread_time() - start)
    edits = [(function, edit) for function, tree in trees.items() for edit in edits_of(tree)]
    edits = [it for it in edits if not (is_explained and it[1].kind in (ONE, NAME, TERM))]
    spared = {it: _other_calls(it, tree, message) for it, tree in trees.items()}
    edits = [(it, edit) for it, edit in edits if edit.kind != ONE or edit.line not in spared[it]]
    edits.sort(key=lambda it: KINDS.index(it[1].kind) if it[1].kind in KINDS else 0)
    found: dict[tuple[str, int], dict[str, str]] = {}
    for function, edit in edits:
        if (now := time.thread_time()) > end:
            break
        if edit.kind in found.get(place := (function.__code__.co_filename, edit.line), ()):
            continue
        # A name whose value happens to be 1 can stand in for a simpler edit of the same line.
        if place in found and edit.kind in (NAME, TERM):
            continue
        clock.limit = min(end, now + each)
        # Some edits do not compile, such as one that moves `continue` out of its loop.
        with suppress(SyntaxError, ValueError), _edited(function, trees[function], edit, clock):
            if passes_failed_case():
                clock.limit = end
                if passes_all():
                    words = f"{edit.kind}: {edit.part}" if edit.part else edit.kind
                    found.setdefault(place, {})[edit.kind] = words
    return _words(found) if 0 < len(found) <= _MOST_LINES else ""


def _other_calls(function: FunctionType, tree: ast.FunctionDef, message: str) -> set[int]:
    """If the message quotes a line that is a call and nothing more, the other such lines."""
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.Expr))
    calls = {node.lineno for node in statements if isinstance(node.value, ast.Call)}
    file = function.__code__.co_filename
    quoted = {line for line in calls if linecache.getline(file, line).strip() in message}
    return calls - quoted if quoted else set()


def _words(found: dict[tuple[str, int], dict[str, str]]) -> str:
    places = [
        f"line {line} of your cell, `{linecache.getline(file, line).strip()}` "
        f"(look at {'; or at '.join([*kinds.values()][:2])})"
        for (file, line), kinds in found.items()
    ]
    return (
        f"The mistake is probably on {', or on '.join(places)}. One small change there makes "
        "every case pass."
    )


def _tree_of(function: FunctionType) -> ast.FunctionDef | None:
    for node in cell_of(function).body:
        if isinstance(node, ast.FunctionDef) and node.lineno == function.__code__.co_firstlineno:
            return node if node.name == function.__code__.co_name else None
    return None


@contextmanager
def _edited(
    function: FunctionType, tree: ast.FunctionDef, edit: Edit, clock: _Clock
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
    elif kind is ast.comprehension:
        fields["ifs"] = [_CALL, *node.ifs]
    for name in kind._fields:
        if name in fields:
            fields[name] = _ticking(fields[name], line)
    copy = ast.AST.__new__(kind)
    vars(copy).update(fields, lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return copy
