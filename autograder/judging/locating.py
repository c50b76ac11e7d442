"""Finding a failed answer's faulty line, by trying small edits until one makes it pass.

The learner is told the line and what is wrong with it. How far the search gets depends on the
computer, so it only adds words to a failure, and no mark rests on it.
"""

import ast
import linecache
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from autograder.judging.edits import Edit, edits_of
from autograder.judging.expression_edits import Kind
from autograder.judging.slips import cell_of, own_functions
from autograder.judging.sorts import noting_sorts
from autograder.judging.stopwatch import seconds_used
from autograder.judging.suspicion import Place, distances
from autograder.judging.trying import Clock, edited

_MOST_LINES = 2
# An edit that makes a run this many times longer than the answer's own has made an endless loop.
_SLOWER = 5
_LEAST_SECONDS, _MOST_SECONDS = 0.05, 0.5
_FAR = 2
_LONG_ANSWER = 40


def faulty_line(
    answers: Sequence[Any],
    passes_failed_case: Callable[[], bool],
    confirmations: Sequence[Callable[[], bool]],
    message: str,
    is_explained: bool,
    seconds: float,
) -> str:
    """Words that quote the line, or "" if no edit is found, or edits of many lines would do.

    An edit that passes the failed case must pass the first of the `confirmations` too, and as
    many of the others as there is time for.
    """
    start, clock = seconds_used(), Clock()
    trees = {it: tree for it in own_functions(answers) if (tree := _tree_of(it))}
    with noting_sorts({it.__code__.co_filename for it in trees}) as sorts:
        # An answer that passes when it is merely run again would pass with any harmless edit.
        if not trees or passes_failed_case():
            return ""
    each = min(_LEAST_SECONDS + _SLOWER * (seconds_used() - start), _MOST_SECONDS)
    end = start + seconds

    def is_confirmed() -> bool:
        clock.limit = max(end, seconds_used()) + each
        for at, passes in enumerate(confirmations):
            if at and seconds_used() > end:
                break
            if not passes():
                return at > 0 and seconds_used() > clock.limit
        return True

    found: dict[Place, Edit] = {}
    best = math.inf
    for rank, place, function, edit in _candidates(trees, sorts, message, is_explained):
        # Several names can have the right value by chance, and then none of them is given.
        is_rival = place in found and _are_rivals(found[place], edit)
        if rank > best or (place in found and not is_rival):
            continue
        if (now := seconds_used()) > end and not is_rival:
            break
        clock.limit = now + each
        # Some edits do not compile, such as one that moves `continue` out of its loop.
        with suppress(SyntaxError, ValueError), edited(function, trees[function], edit, clock):
            if passes_failed_case() and is_confirmed():
                found[place] = edit._replace(words=edit.shared_words) if is_rival else edit
                best = rank
    if is_explained:
        found = {place: it for place, it in found.items() if it.words != it.shared_words}
    return _words(found) if 0 < len(found) <= _MOST_LINES else ""


def _are_rivals(found: Edit, other: Edit) -> bool:
    is_new = other.words != found.words != found.shared_words
    return is_new and found.shared_words == other.shared_words != ""


def _candidates(
    trees: dict[FunctionType, ast.FunctionDef],
    sorts: dict[str, str],
    message: str,
    is_explained: bool,
) -> list[tuple[int, Place, FunctionType, Edit]]:
    """The likeliest first.

    Another value can make up for a mistake elsewhere: reserving a second page can hide a wrong
    pointer. So if the failure quotes lines, values change only in those lines and in what leads
    to them. A cause that the judge has named is surer than an edit, so beside one only telling
    edits are tried, unless the cause itself points at the line.
    """
    near = distances(trees, message)
    is_long = sum((it.end_lineno or 0) - it.lineno for it in trees.values()) > _LONG_ANSWER
    found = []
    for function, tree in trees.items():
        file, lines = function.__code__.co_filename, range(tree.lineno, (tree.end_lineno or 0) + 1)
        open_lines = {it for it in lines if not is_long or near.get((file, it)) == 0}
        for edit in edits_of(tree, sorts, open_lines):
            place = file, edit.line
            is_offered = edit.kind == Kind.FORM or place in near or not near
            distance = min(near.get(place, _FAR), _FAR)
            if is_explained:
                is_offered &= edit.is_telling or (distance < _FAR and edit.kind <= Kind.VALUE)
                # A long program has many other designs that pass, one edit away.
                is_offered &= distance < _FAR or not (is_long and near)
            if is_offered:
                found.append((edit.kind + distance, place, function, edit))
    return sorted(found, key=lambda it: (it[0], near.get(it[1], len(near))))


def _words(found: dict[Place, Edit]) -> str:
    places = [
        f"line {line} of your cell, `{linecache.getline(file, line).strip()}`: {edit.words}"
        for (file, line), edit in found.items()
    ]
    either = " Or it is on ".join(places)
    return f"The mistake is probably on {either} With that mended, the case passes."


def _tree_of(function: FunctionType) -> ast.FunctionDef | None:
    for node in cell_of(function).body:
        if isinstance(node, ast.FunctionDef) and node.lineno == function.__code__.co_firstlineno:
            return node if node.name == function.__code__.co_name else None
    return None
