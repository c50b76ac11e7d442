"""How near each line of an answer is to the lines that its failure quotes."""

import ast
import linecache
import re
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import NamedTuple

Place = tuple[str, int]
"""A cell's file name, and a line."""


class _Step(NamedTuple):
    """A simple statement, or the head of a compound one."""

    places: frozenset[Place]
    sets: frozenset[str]
    reads: frozenset[str]
    heads: frozenset[Place]
    """The loops and conditions that it is inside."""


def distances(trees: Mapping[FunctionType, ast.FunctionDef], message: str) -> dict[Place, int]:
    """0 for a quoted line, 1 for what sets its names or repeats it, and so on. Others are left out.

    A name counts as one throughout the answer, since a host and its kernels tend to share names.
    """
    steps = [
        step
        for function, tree in trees.items()
        for step in _steps(tree.body, function, frozenset())
    ]
    found: dict[Place, int] = {}
    ring = [it for it in steps if any(_is_quoted(place, message) for place in it.places)]
    distance = 0
    while ring:
        found |= {place: distance for it in ring for place in it.places}
        names = frozenset().union(*(it.reads for it in ring))
        heads = frozenset().union(*(it.heads for it in ring))
        ring = [it for it in steps if it.sets & names or it.places & heads]
        ring = [it for it in ring if not it.places <= found.keys()]
        distance += 1
    return found


def _is_quoted(place: Place, message: str) -> bool:
    text = re.escape(linecache.getline(*place).strip())
    return bool(re.search(rf"[Ll]ine {place[1]}\b[^\n]*{text}", message))


def _steps(
    block: list[ast.stmt], function: FunctionType, heads: frozenset[Place]
) -> Iterator[_Step]:
    file = function.__code__.co_filename
    for statement in block:
        inner = [it for it in ast.iter_child_nodes(statement) if isinstance(it, ast.stmt)]
        own = [it for it in ast.iter_child_nodes(statement) if it not in inner]
        nodes = [node for it in own for node in ast.walk(it)]
        last = inner[0].lineno - 1 if inner else statement.end_lineno or 0
        places = frozenset(
            (file, it) for it in range(statement.lineno, max(last, statement.lineno) + 1)
        )
        names = [it for it in nodes if isinstance(it, ast.Name)]
        sets = {it.id for it in names if isinstance(it.ctx, ast.Store)}
        reads = {it.id for it in names if isinstance(it.ctx, ast.Load)}
        if isinstance(statement, ast.Return):
            sets.add(function.__name__)
        # The words that a host submits come out of `command`.
        if any(isinstance(it, ast.keyword) and it.arg == "args" for it in nodes):
            sets.add("command")
        yield _Step(places, frozenset(sets), frozenset(reads), heads)
        yield from _steps(inner, function, heads | places)
