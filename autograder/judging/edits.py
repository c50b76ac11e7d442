"""Small edits of a function's syntax tree, each of which undoes one slip."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

from autograder.judging.expression_edits import (
    Kind,
    Terms,
    changed,
    edits_in,
    other_operators,
    wrong_value,
)
from autograder.judging.sorts import NUMBER

# What a kernel can always reach, and a learner may not have thought of.
_AT_HAND = {"command": ("command.first", "command.count"), "core": ("core.me()",)}
_LEAVES = (ast.Name, ast.Constant)
_NEIGHBOURS = 4
_WORD = re.compile(r"[A-Za-z]+|[-+*/%<>=&|]+")
_ORDINALS = ("first", "second", "third", "fourth")

Blocks = Iterator[tuple[int, Kind, list[ast.stmt], str]]


class Edit(NamedTuple):
    """Fields of nodes, and the value that each is given."""

    line: int
    kind: Kind
    changes: list[tuple[ast.AST, str, Any]]
    words: str
    """What is wrong with the line, if this edit mends it."""
    shared_words: str = ""
    """What is wrong, if other edits of the same part mend it too."""
    is_telling: bool = True
    """False for another number, term, operator or order, which can pass by cancelling the slip."""


def edits_of(
    function: ast.FunctionDef, sorts: Mapping[str, str], open_lines: Container[int]
) -> Iterator[Edit]:
    nodes = [node for statement in function.body for node in _walk(statement)]
    terms = _terms(function, nodes, sorts, open_lines)
    alike: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for parent in [function, *nodes]:
        for field, value in ast.iter_fields(parent):
            if field in ("body", "orelse") and isinstance(value, list):
                for line, kind, block, words in _blocks(value):
                    yield Edit(line, kind, [(parent, field, block)], words)
            elif parent is not function and not _is_fixed(parent, field):
                for slip, edit in _of_children(parent, field, terms):
                    alike[slip].append(edit)
                    yield edit
    for edits in alike.values():
        yield from _repeated(edits)
    names = [it for it in nodes if isinstance(it, ast.Name) and it.id in terms.sorts]
    for one, other in combinations(names, 2):
        is_alike = terms.sorts[one.id] == terms.sorts[other.id] and type(one.ctx) is type(other.ctx)
        if one.lineno == other.lineno and is_alike and one.id != other.id:
            words = f"`{one.id}` and `{other.id}` are in each other's place."
            changes = [(one, "id", other.id), (other, "id", one.id)]
            yield Edit(one.lineno, Kind.VALUE, [*changes], words, is_telling=False)


def _of_children(
    parent: ast.AST, field: str, terms: Terms
) -> Iterator[tuple[tuple[str, str], Edit]]:
    """Each edit comes with what it has in common with the same slip elsewhere."""
    value = getattr(parent, field)
    children = value if isinstance(value, list) else [value]
    for at, child in enumerate(children):
        if not isinstance(child, ast.expr):
            continue
        place = f"{type(parent).__name__} {field} {at - len(children)}"
        shared = wrong_value(child, parent) * isinstance(child, _LEAVES)
        quoted, which = (
            f"`{ast.unparse(child)}`" * isinstance(child, _LEAVES),
            _which(child, children),
        )
        for kind, new, words in edits_in(child, parent, terms):
            others = [*children[:at], new, *children[at + 1 :]]
            change = parent, field, others if children is value else new
            slip = re.sub(r" in `.*?`" if isinstance(child, _LEAVES) else "`.*?`", "", words)
            if kind == Kind.FORM or not isinstance(child, _LEAVES):
                slip += _words_changed(child, new)
            own, common = (
                it.replace(quoted, which + quoted, 1).replace("the the ", "the ")
                for it in (words, shared)
            )
            yield (
                (place, slip),
                Edit(
                    child.lineno, kind, [change], own, common, _is_telling(kind, child, new, parent)
                ),
            )


def _words_changed(old: ast.expr, new: ast.expr) -> str:
    """`sub` for `mul` is not the same slip as `mul` for `sub`: together they hide a wrong order."""
    before, after = (Counter(_WORD.findall(ast.unparse(it))) for it in (old, new))
    return f"{sorted(before - after)} {sorted(after - before)}"


def _is_telling(kind: Kind, old: ast.expr, new: ast.expr, parent: ast.AST) -> bool:
    if isinstance(old, ast.Name) and isinstance(new, ast.Name):
        # `r * r` has the right parity, and `n - n` the right value, only by chance.
        others = [getattr(it, "id", "") for it in ast.iter_child_nodes(parent)]
        return isinstance(parent, ast.Call) or not (
            new.id in others or isinstance(parent, ast.Compare)
        )
    operands = [
        [it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr)] for node in (old, new)
    ]
    has_the_same_parts = type(old) is type(new) and set(operands[0]) == set(operands[1])
    return kind == Kind.FORM and not has_the_same_parts


def _which(node: ast.expr, siblings: list[Any]) -> str:
    """Words that tell a call's argument from others that look the same."""
    same: list[ast.AST] = [
        it for it in siblings if isinstance(it, _LEAVES) and ast.dump(it) == ast.dump(node)
    ]
    return f"the {_ORDINALS[same.index(node)]} " if 1 < len(same) <= len(_ORDINALS) else ""


def _repeated(edits: list[Edit]) -> Iterator[Edit]:
    """One slip made all along a line, or on neighbouring lines."""
    for first in edits:
        same = [it for it in edits if 0 <= it.line - first.line <= _NEIGHBOURS]
        if len(same) > 1 and same[0] is first and first.kind < Kind.LIMIT:
            lines = sorted({it.line for it in same[1:]})
            where = "in this line" if lines == [first.line] else f"in line {lines[-1]}"
            again = f" The same mistake comes again {where}."
            shared = first.shared_words and first.shared_words + again
            changes = [change for it in same for change in it.changes]
            yield first._replace(changes=changes, words=first.words + again, shared_words=shared)


def _terms(
    function: ast.FunctionDef,
    nodes: list[ast.AST],
    sorts: Mapping[str, str],
    open_lines: Container[int],
) -> Terms:
    used = [it for it in nodes if isinstance(it, ast.Name)]
    names = {it.id for it in used if isinstance(it.ctx, ast.Store)} - {"_"}
    names |= {it.arg for it in function.args.args}
    # A constant that takes part in no arithmetic is a label, such as a buffer's number.
    sums = [it for it in nodes if isinstance(it, ast.BinOp)]
    sizes = {getattr(side, "id", "") for it in sums for side in (it.left, it.right)}
    found = {it.id: NUMBER if it.id in sizes else "label" for it in used if it.id.isupper()}
    found |= {name: sorts.get(name, NUMBER) for name in sorted(names)}
    found |= {text: NUMBER for name in sorted(names) for text in _AT_HAND.get(name, ())}
    numbers = {it.value for it in nodes if isinstance(it, ast.Constant) and type(it.value) is int}
    loops = [it for it in nodes if isinstance(it, ast.For | ast.comprehension)]
    counters = {getattr(node, "id", "") for it in loops for node in ast.walk(it.target)}
    stored = sorted((it for it in used if isinstance(it.ctx, ast.Store)), key=lambda it: -it.lineno)
    first_lines = {it.id: it.lineno for it in stored} | {it.arg: 0 for it in function.args.args}
    return Terms(found, first_lines, counters, sorted(numbers | {0}), open_lines)


def _is_fixed(parent: ast.AST, field: str) -> bool:
    """What is called stays. So does an exponent, since nothing can interrupt a huge power."""
    grows = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow)
    return field in ("func", "annotation") or (grows and field == "right")


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not _is_fixed(node, field):
                yield from _walk(child)


def _blocks(block: list[ast.stmt]) -> Blocks:
    for at, this in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        # This comes before edits of the test, which would pass by making it always true.
        if isinstance(this, ast.If):
            words = "this test does not belong there: the lines under it must run every time."
            yield this.lineno, Kind.VALUE, [*before, *this.body, *after], words
        if isinstance(this, ast.For | ast.While | ast.If):
            yield from _across(before, this, after)
            continue
        yield (
            this.lineno,
            Kind.VALUE,
            [*before, ast.copy_location(ast.Pass(), this), *after],
            "this line must go.",
        )
        for new, words in _assignments(this):
            yield this.lineno, Kind.VALUE, [*before, new, *after], words
        for step, passed in enumerate(after, 1):
            words = f"this must come after {_lines(passed)}."
            kind = _of_moving(this, is_short=step == 1)
            yield this.lineno, kind, [*before, *after[:step], this, *after[step:]], words
        for step in range(len(before) - 2, -1, -1):
            words = f"this must come before line {before[step].lineno}."
            kind = _of_moving(this, is_short=False)
            yield this.lineno, kind, [*before[:step], this, *before[step:], *after], words
        match this, *after[:1]:
            case ast.Assign([first], x), ast.Assign([second], y):
                targets = ast.Tuple([first, second], ast.Store())
                both = ast.Assign([targets], ast.Tuple([x, y], ast.Load()))
                words = "this replaces a value, and the next line needs the old one."
                yield this.lineno, Kind.FORM, [*before, both, *after[1:]], words


def _of_moving(statement: ast.stmt, is_short: bool) -> Kind:
    """A kernel is mostly calls, and the card itself names one that is out of order."""
    return Kind(isinstance(statement, ast.Expr) + (not is_short))


def _lines(statement: ast.stmt) -> str:
    first, last = statement.lineno, statement.end_lineno
    return f"line {first}" if first == last else f"lines {first} to {last}"


def _assignments(statement: ast.stmt) -> Iterator[tuple[ast.stmt, str]]:
    match statement:
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            words = "`=` replaces the old value, and this line must add to it."
            yield ast.AugAssign(target, ast.Add(), value), words
            for name, which in (("max", "larger"), ("min", "smaller")):
                both = [changed(target, ctx=ast.Load()), value]
                best = ast.Call(ast.Name(name, ast.Load()), both, [])
                words = f"this always replaces the old value, and must keep the {which} of the two."
                yield changed(statement, value=best), words
        case ast.AugAssign(target, op, value):
            yield ast.Assign([target], value), "this keeps the old value, and must replace it."
            for other, sign in other_operators(op):
                yield changed(statement, op=other), f"{sign} is the wrong operator here."


def _across(
    before: list[ast.stmt], this: ast.For | ast.While | ast.If, after: list[ast.stmt]
) -> Blocks:
    """A line moves into a loop or an `if`, or out of it."""
    body, it = (
        this.body,
        f"the {'`if`' if isinstance(this, ast.If) else 'loop'} of line {this.lineno}",
    )
    for at, moved in enumerate(body) if len(body) > 1 else ():
        rest = changed(this, body=[*body[:at], *body[at + 1 :]])
        for side, end, block in (("before", 0, [moved, rest]), ("after", -1, [rest, moved])):
            kind = _of_moving(moved, is_short=moved is body[end])
            words = f"this is inside {it}, and belongs {side} it."
            yield moved.lineno, kind, [*before, *block, *after], words
    words = f"this is outside {it}, and belongs inside it."
    if after:
        longer = changed(this, body=[*body, after[0]])
        yield after[0].lineno, Kind.FORM, [*before, longer, *after[1:]], words
    if before:
        longer = changed(this, body=[before[-1], *body])
        yield before[-1].lineno, Kind.FORM, [*before[:-1], longer, *after], words
    match this, body:
        case ast.For(), [ast.For() as inner]:
            outer = changed(inner, body=[changed(this, body=inner.body)])
            words = f"this loop and that of line {inner.lineno} are nested the wrong way round."
            yield this.lineno, Kind.FORM, [*before, outer, *after], words
