"""Small edits of one expression, each with words for the slip that it undoes."""

import ast
import copy
from collections.abc import Collection, Container, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from autograder.judging.sorts import ADDRESS, NUMBER


class Kind(IntEnum):
    """The earlier the kind, the fewer its edits, and the less likely one is to fit by chance."""

    FORM = 0
    """Another operator, call, order or place."""
    VALUE = 1
    """Another name or number, or a part left out. It can make up for a mistake elsewhere."""
    ADDITION = 2
    """A new term or factor."""
    LIMIT = 3
    """A new divisor or bound."""


class Terms(NamedTuple):
    """What a function could have written in the place of a value."""

    sorts: Mapping[str, str]
    """The sort of each, by its text."""
    first_lines: Mapping[str, int]
    """Where each variable gets its first value."""
    counters: Collection[str]
    """The variables of loops."""
    numbers: Collection[int]
    open_lines: Container[int]
    """The lines that may gain a part. There is no time to try that on all of a long answer."""

    def of_sort(self, sort: str, node: ast.expr) -> Iterator[ast.expr]:
        """Those that have a value by this node's line."""
        for text, its_sort in self.sorts.items():
            if its_sort == sort and self.first_lines.get(text, 0) <= node.lineno:
                yield _parsed(text)


Found = Iterator[tuple[Kind, ast.expr, str]]

# Each operator's sign, and the operators that it is written in place of.
_OPERATORS: dict[type, tuple[str, tuple[type, ...]]] = {
    ast.Add: ("+", (ast.Sub, ast.Mult)),
    ast.Sub: ("-", (ast.Add,)),
    ast.Mult: ("*", (ast.Add, ast.FloorDiv, ast.Div)),
    ast.Div: ("/", (ast.FloorDiv, ast.Mult)),
    ast.FloorDiv: ("//", (ast.Div, ast.Mod, ast.Mult)),
    ast.Mod: ("%", (ast.FloorDiv,)),
    ast.LShift: ("<<", (ast.RShift,)),
    ast.RShift: (">>", (ast.LShift,)),
    ast.BitAnd: ("&", (ast.BitOr,)),
    ast.BitOr: ("|", (ast.BitAnd,)),
    ast.And: ("and", (ast.Or,)),
    ast.Or: ("or", (ast.And,)),
    ast.Lt: ("<", (ast.LtE, ast.Gt)),
    ast.LtE: ("<=", (ast.Lt, ast.GtE)),
    ast.Gt: (">", (ast.GtE, ast.Lt)),
    ast.GtE: (">=", (ast.Gt, ast.LtE)),
    ast.Eq: ("==", (ast.GtE, ast.LtE)),
}
# Words that are taken for one another in the name of a call or an attribute.
_CONFUSED = (
    ("read", "write"),
    ("min", "max", "sum"),
    ("minimum", "maximum"),
    ("any", "all"),
    ("append", "extend"),
    ("add", "sub", "mul"),
    ("local", "global", "group"),
    ("first", "count"),
    ("start", "len"),
    ("rows", "cols"),
    ("a0", "a1", "a2", "a3"),
)
_LONGEST_PART = 40


@lru_cache(maxsize=256)
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


_text = lru_cache(maxsize=1024)(ast.unparse)


def changed(node: Any, **fields: Any) -> Any:
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def other_operators(op: ast.AST) -> Iterator[tuple[Any, str]]:
    sign, others = _OPERATORS.get(type(op), ("", ()))
    return ((it(), f"`{sign}`") for it in others)


def edits_in(node: ast.expr, parent: ast.AST, terms: Terms) -> Found:
    """Each thing that could stand in this expression's place."""
    yield from _of_forms(node)
    yield from _of_rounding(node)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return
    # `!=` in the place of `==` can make up for a wrong constant.
    if getattr(parent, "test", None) is node and not isinstance(node, ast.Compare):
        words = f"the test {_named(node)} is the wrong way round."
        yield Kind.VALUE, ast.UnaryOp(ast.Not(), node), words
    yield from _of_values(node, parent, terms)
    if node.lineno in terms.open_lines and not isinstance(parent, ast.Attribute | ast.Expr):
        yield from _of_missing_parts(node, _within(parent), terms)


def wrong_value(node: ast.expr, parent: ast.AST) -> str:
    """For when several things would do in this expression's place."""
    return f"{_named(node)}{_within(parent)} is the wrong value here."


def _within(parent: ast.AST) -> str:
    return f" in `{text}`" if isinstance(parent, ast.expr) and (text := _short(parent)) else ""


def _short(node: ast.AST) -> str:
    text = _text(node)
    return text if len(text) <= _LONGEST_PART else ""


def _named(node: ast.AST) -> str:
    text = _text(node)
    return f"`{text}`" if _short(node) else f"`{text[:15]} ... {text[-15:]}`"


def _of_forms(node: ast.expr) -> Found:
    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op):
            yield from _of_operands(node)
            # `+ 1` in the place of `- 1` can pass where the 1 should go, so that is tried first.
            is_step = isinstance(op, ast.Add | ast.Sub) and _text(node).endswith(" 1")
            for other, sign in other_operators(op):
                yield Kind(is_step), changed(node, op=other), _wrong_operator(sign, node)
        case ast.Compare(comparators=[ast.Constant(str())]):
            return
        case ast.Compare(ops=[test]):
            for other, sign in other_operators(test):
                is_edge = _OPERATORS[type(other)][0][0] == sign[1]
                why = " Think of the case in which the two sides are equal." * is_edge
                words = f"{sign} is the wrong comparison in {_named(node)}.{why}"
                yield Kind.FORM, changed(node, ops=[other]), words
        case ast.Constant(bool(value)):
            yield Kind.FORM, ast.Constant(not value), f"`{value}` is the wrong choice here."
        case ast.UnaryOp(ast.Not() | ast.USub() as op, operand):
            sign = "`not`" if isinstance(op, ast.Not) else "minus sign"
            yield Kind.VALUE, operand, f"the {sign} in {_named(node)} does not belong there."
        case ast.IfExp(_, body, orelse):
            words = "the values before `if` and after `else` are in each other's place."
            yield Kind.FORM, changed(node, body=orelse, orelse=body), words
            # These come before edits of the test, which would pass by making it never change.
            for kept in (body, orelse):
                words = f"the choice does not belong there: {_named(kept)} is right every time."
                yield Kind.VALUE, kept, words
        case ast.Attribute(value, "T"):
            yield Kind.FORM, value, f"{_named(value)} should not be transposed."
        case ast.Attribute(attr=name):
            for other in _confused_with(name):
                yield Kind.VALUE, changed(node, attr=other), f"`.{name}` is the wrong attribute."
        case ast.Call():
            yield from _of_calls(node)
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()):
            for others, words in _exchanged(items):
                yield Kind.FORM, changed(node, elts=others), words


def _wrong_operator(sign: str, node: ast.expr) -> str:
    if isinstance(node, ast.BinOp) and _text(node).count(f" {sign.strip('`')} ") > 1:
        sign = f"the {sign} before {_named(node.right)}"
    return f"{sign} is the wrong operator in {_named(node)}."


def _of_operands(node: ast.BinOp | ast.BoolOp) -> Found:
    if isinstance(node, ast.BoolOp):
        for at, dropped in enumerate(node.values):
            rest = [*node.values[:at], *node.values[at + 1 :]]
            new = changed(node, values=rest) if len(rest) > 1 else rest[0]
            yield Kind.VALUE, new, f"the test {_named(dropped)} does not belong there."
        return
    if isinstance(node.op, ast.Pow | ast.LShift):
        return
    left, right = node.left, node.right
    order = f"the operations of {_named(node)} are done in the wrong order. Check its parentheses."
    if isinstance(left, ast.BinOp) and not isinstance(left.op, ast.Pow):
        yield Kind.FORM, changed(left, right=changed(node, left=left.right)), order
        if _text(left.right) != _text(right):
            yield Kind.FORM, changed(left, left=changed(node, left=left.left)), _outside(left, node)
    if isinstance(right, ast.BinOp) and not isinstance(right.op, ast.Pow):
        yield Kind.FORM, changed(right, left=changed(node, right=right.left)), order
    if not isinstance(node.op, ast.Add | ast.Mult):
        yield Kind.FORM, changed(node, left=right, right=left), _swapped(left, right)
    for kept, dropped in ((left, right), (right, left)):
        yield Kind.VALUE, kept, f"the {_named(dropped)} in {_named(node)} does not belong there."


def _outside(inner: ast.BinOp, outer: ast.BinOp) -> str:
    whole, first, second = map(_named, (outer, outer.right, inner.right))
    step = f"the step with {first} must be done to {_named(inner.left)} first"
    return f"in {whole}, {step}, and the step with {second} after it. Check its parentheses."


def _swapped(one: ast.expr, other: ast.expr) -> str:
    return f"{_named(one)} and {_named(other)} are in each other's place."


def _exchanged(items: list[ast.expr]) -> Iterator[tuple[list[ast.expr], str]]:
    for at, (one, other) in enumerate(zip(items, items[1:], strict=False)):
        if ast.dump(one) != ast.dump(other):
            yield [*items[:at], other, one, *items[at + 2 :]], _swapped(one, other)


def _confused_with(name: str) -> Iterator[str]:
    words = name.split("_")
    for at, word in enumerate(words):
        for other in (it for family in _CONFUSED if word in family for it in family if it != word):
            yield "_".join([*words[:at], other, *words[at + 1 :]])


def _of_calls(node: ast.Call) -> Found:
    field = "attr" if isinstance(node.func, ast.Attribute) else "id"
    name = getattr(node.func, field, "")
    for other in _confused_with(name):
        new = changed(node, func=changed(node.func, **{field: other}))
        yield Kind.FORM, new, f"`{name}` is the wrong call here."
    for others, words in _exchanged(node.args):
        yield Kind.VALUE, changed(node, args=others), words
    if len(node.args) == 1 and name in ("abs", "reversed", "sorted", "set", "round", "int"):
        yield Kind.VALUE, node.args[0], f"the call of `{name}` does not belong there."
    if len(node.args) == 2 and name in ("min", "max"):
        for kept, dropped in (node.args, node.args[::-1]):
            yield Kind.VALUE, kept, f"{_named(kept)} must not be limited by {_named(dropped)}."


def _of_rounding(node: ast.expr) -> Found:
    match node:
        case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), x), ast.FloorDiv(), y)):
            yield Kind.FORM, _down(x, y), f"{_named(node)} rounds up, and must round down."
        case ast.BinOp(ast.BinOp(x, ast.FloorDiv(), y), ast.Add(), ast.Constant(1)):
            words = f"{_named(node)} is 1 too large when nothing is left over. Round up instead."
            yield Kind.FORM, _up(x, y), words
        case ast.BinOp(x, ast.FloorDiv(), y):
            yield Kind.FORM, _up(x, y), f"{_named(node)} rounds down, and must round up."
        case ast.BinOp(x, ast.Div(), y):
            yield Kind.FORM, _up(x, y), f"{_named(node)} must be rounded up to a whole number."
        case ast.Call(
            ast.Name("int" | "round" | "ceil" | "floor") | ast.Attribute(_, "ceil" | "floor"), [x]
        ):
            one = ast.Constant(1)
            for way, rounded in (("down", _down(x, one)), ("up", _up(x, one))):
                new = _call("int", rounded)
                yield Kind.FORM, new, f"{_named(node)} rounds the wrong way. It must round {way}."


def _down(x: ast.expr, y: ast.expr) -> ast.expr:
    return ast.BinOp(x, ast.FloorDiv(), y)


def _up(x: ast.expr, y: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.USub(), _down(ast.UnaryOp(ast.USub(), x), y))


def _of_values(node: ast.expr, parent: ast.AST, terms: Terms) -> Found:
    text, where = _text(node), _within(parent)
    if isinstance(node, ast.Constant) and type(node.value) is int:
        yield from _of_a_number(node, node.value, f"the `{text}`{where}", terms)
    if not (sort := terms.sorts.get(text)):
        return
    # These come first, since a name whose value is always 0 or 1 would pass in their place.
    # Inside a sum they would only cancel a term, which another edit does and says better.
    for number in (0, 1) if sort == NUMBER and not isinstance(parent, ast.BinOp) else ():
        yield Kind.VALUE, ast.Constant(number), f"`{text}`{where} stands where {number} belongs."
    for it in (it for it in terms.of_sort(sort, node) if _text(it) != text):
        is_alike = (text in terms.counters) == (_text(it) in terms.counters)
        kind = Kind.VALUE if is_alike else Kind.ADDITION
        yield kind, it, f"`{text}`{where} stands where {_named(it)} belongs."
        for near in _next_to(it) if sort == NUMBER and node.lineno in terms.open_lines else ():
            yield Kind.ADDITION, near, f"`{text}`{where} stands where {_named(near)} belongs."


def _of_a_number(node: ast.expr, value: int, this: str, terms: Terms) -> Found:
    for number in dict.fromkeys([value + 1, value - 1, value * 2, value // 2, *terms.numbers]):
        if number != value:
            words = f"{this} is too {'small' if number > value else 'large'}."
            yield Kind.VALUE, ast.Constant(number), words
    for it in terms.of_sort(NUMBER, node) if node.lineno in terms.open_lines else ():
        square = [ast.BinOp(it, ast.Mult(), it)] * (value > 1)
        for new in [it, *_next_to(it), *square]:
            yield Kind.ADDITION, new, f"{this} is a fixed number, where {_named(new)} belongs."


def _next_to(node: ast.expr) -> list[ast.expr]:
    return [ast.BinOp(node, step, ast.Constant(1)) for step in (ast.Add(), ast.Sub())]


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _of_missing_parts(node: ast.expr, where: str, terms: Terms) -> Found:
    is_whole = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Subscript | ast.Attribute | ast.Call)
    sort = terms.sorts.get(_text(node), "any" if is_whole else "")
    this = _named(node) + (where if isinstance(node, ast.Name) else "")
    if sort in ("any", "list", "tuple"):
        item = ast.Subscript(node, ast.Constant(0), ast.Load())
        yield Kind.LIMIT, item, f"{this} is a sequence, and only its first item is wanted."
    if sort in ("any", "ndarray"):
        yield Kind.LIMIT, ast.Attribute(node, "T", ast.Load()), f"{this} must be transposed."
    if sort in ("any", "ndarray", NUMBER):
        yield (
            Kind.ADDITION,
            _call("abs", node),
            f"{this} can be negative, and only its size counts.",
        )
    if sort in ("any", NUMBER, ADDRESS):
        # The sign refuses a list, which could be repeated until it filled the memory.
        yield from _of_arithmetic(
            ast.copy_location(ast.UnaryOp(ast.UAdd(), node), node), this, sort, terms
        )


def _of_arithmetic(node: ast.expr, this: str, sort: str, terms: Terms) -> Found:
    for it in terms.of_sort(NUMBER, node):
        yield (
            Kind.ADDITION,
            ast.BinOp(node, ast.Add(), it),
            f"{_named(it)} must be added to {this}.",
        )
    if sort == ADDRESS:
        return
    for near, size in zip(_next_to(node), ("small", "large"), strict=True):
        yield Kind.VALUE, near, f"{this} is too {size} by 1."
    two = ast.Constant(2)
    yield Kind.ADDITION, ast.BinOp(node, ast.Mult(), two), f"{this} is half of what it must be."
    yield Kind.ADDITION, _down(node, two), f"{this} is twice what it must be."
    floor = _call("max", node, ast.Constant(0))
    yield Kind.ADDITION, floor, f"{this} can be negative, and must stop at 0."
    for it in terms.of_sort(NUMBER, node):
        other = _named(it)
        yield Kind.ADDITION, ast.BinOp(node, ast.Sub(), it), f"{other} must be taken from {this}."
        words = f"{this} must be multiplied by {other}."
        yield Kind.ADDITION, ast.BinOp(node, ast.Mult(), it), words
        yield Kind.LIMIT, _down(node, it), f"{this} must be divided by {other}."
        yield Kind.LIMIT, ast.BinOp(node, ast.Mod(), it), f"{this} must wrap round at {other}."
        yield Kind.LIMIT, _call("min", node, it), f"{this} must never be more than {other}."
