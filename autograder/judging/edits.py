"""Small edits of a function's syntax tree, each of which undoes one kind of slip."""

import ast
import copy
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

_OTHERS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add, ast.FloorDiv, ast.Div),
    ast.Div: (ast.FloorDiv, ast.Mult),
    ast.FloorDiv: (ast.Div, ast.Mod, ast.Mult),
    ast.Mod: (ast.FloorDiv,),
    ast.LShift: (ast.RShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
}
OPERATOR, BRACKETS, PLACE, ORDER, ONE, NAME, EXTRA, TERM = KINDS = (
    "an operator",
    "which operation is done first",
    "where the line stands: its order, or its indentation",
    "the order of two values",
    "a value that is off by one",
    "which name is used",
    "a term too many",
    "a missing term",
)
"""What to look at, in the order in which edits are tried."""
_LONGEST_PART = 40


class Edit(NamedTuple):
    """Fields of nodes, and the value that each is given."""

    line: int
    kind: str
    changes: list[tuple[ast.AST, str, Any]]
    part: str = ""
    """Words that narrow the kind to one part of the line."""


def edits_of(function: ast.FunctionDef) -> Iterator[Edit]:
    nodes = [node for statement in function.body for node in _walk(statement)]
    used = [it for it in nodes if isinstance(it, ast.Name)]
    names = {it.id for it in used if isinstance(it.ctx, ast.Store)}
    names |= {it.arg for it in function.args.args}
    constants = {it.id for it in used if it.id.isupper()}
    for parent in [function, *nodes]:
        for field, value in ast.iter_fields(parent):
            if field in ("body", "orelse") and isinstance(value, list):
                for line, kind, block in _blocks(value):
                    yield Edit(line, kind, [(parent, field, block)])
            elif parent is not function and not _is_fixed(parent, field):
                children = value if isinstance(value, list) else [value]
                for at, child in enumerate(children):
                    for kind, new in _expressions(child, names, constants):
                        others = [*children[:at], new, *children[at + 1 :]]
                        change = (parent, field, others if children is value else new)
                        yield Edit(child.lineno, kind, [change], _part(kind, child, new))
    read = [it for it in used if isinstance(it.ctx, ast.Load) and it.id in names | constants]
    for one, other in combinations(read, 2):
        if one.lineno == other.lineno and one.id != other.id:
            changes = [(one, "id", other.id), (other, "id", one.id)]
            yield Edit(one.lineno, ORDER, [*changes], f"`{one.id}` and `{other.id}`")


def _part(kind: str, old: ast.expr, new: ast.expr) -> str:
    if kind == TERM and isinstance(new, ast.BinOp):
        return f"`{ast.unparse(new.right)}` is left out"
    if kind == NAME and isinstance(old, ast.Name):
        return f"one `{old.id}` stands where another name belongs"
    text = ast.unparse(old)
    return f"see `{text}`" if len(text) <= _LONGEST_PART else ""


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


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _blocks(block: list[ast.stmt]) -> Iterator[tuple[int, str, list[ast.stmt]]]:
    for at, this in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        match this:
            case ast.Assign([ast.Name() | ast.Subscript() as target], value):
                added = ast.AugAssign(target, ast.Add(), value)
                yield this.lineno, OPERATOR, [*before, added, *after]
            case ast.AugAssign(total, op, value):
                yield this.lineno, OPERATOR, [*before, ast.Assign([total], value), *after]
                for other in _OTHERS.get(type(op), ()):
                    yield this.lineno, OPERATOR, [*before, _with(this, op=other()), *after]
        if isinstance(this, ast.For | ast.While | ast.If):
            if len(body := this.body) > 1:
                shorter, longer = _with(this, body=body[:-1]), _with(this, body=body[1:])
                yield body[-1].lineno, PLACE, [*before, shorter, body[-1], *after]
                yield body[0].lineno, PLACE, [*before, body[0], longer, *after]
            if after:
                longer = _with(this, body=[*body, after[0]])
                yield after[0].lineno, PLACE, [*before, longer, *after[1:]]
            if before:
                longer = _with(this, body=[before[-1], *body])
                yield before[-1].lineno, PLACE, [*before[:-1], longer, *after]
        elif after:
            yield this.lineno, PLACE, [*before, after[0], this, *after[1:]]
            match this, after[0]:
                case ast.Assign([first], x), ast.Assign([second], y):
                    targets = ast.Tuple([first, second], ast.Store())
                    both = ast.Assign([targets], ast.Tuple([x, y], ast.Load()))
                    kind = "the next line, which reads a value that this one has just replaced"
                    yield this.lineno, kind, [*before, both, *after[1:]]


def _expressions(node: Any, names: set[str], constants: set[str]) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.BinOp(left, op, right):
            yield from ((OPERATOR, _with(node, op=it())) for it in _OTHERS.get(type(op), ()))
            if isinstance(op, ast.Pow | ast.LShift):
                return
            if isinstance(left, ast.BinOp) and not isinstance(left.op, ast.Pow):
                yield BRACKETS, _with(left, right=_with(node, left=left.right))
            if isinstance(right, ast.BinOp) and not isinstance(right.op, ast.Pow):
                yield BRACKETS, _with(right, left=_with(node, right=right.left))
            if not isinstance(op, ast.Add | ast.Mult):
                yield ORDER, _with(node, left=right, right=left)
            for kept, dropped in ((left, right), (right, left)):
                yield ONE if getattr(dropped, "value", 0) == 1 else EXTRA, kept
        case ast.BoolOp(op):
            yield from ((OPERATOR, _with(node, op=it())) for it in _OTHERS[type(op)])
        case ast.Compare(ops=[test]):
            yield from ((OPERATOR, _with(node, ops=[it()])) for it in _OTHERS.get(type(test), ()))
        case ast.Constant(bool(value)):
            yield "True and False", ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from ((ONE, ast.Constant(value + step)) for step in (1, -1))
        case ast.Call(ast.Name("min" | "max" as name)):
            other = ast.Name("max" if name == "min" else "min", ast.Load())
            yield NAME, _with(node, func=other)
        case ast.Name(name, ast.Load()) if name in names | constants:
            for it in sorted((names if name in names else constants) - {name}):
                yield NAME, _with(node, id=it)
                yield TERM, ast.BinOp(node, ast.Add(), _with(node, id=it))
            yield from (
                (ONE, ast.BinOp(node, it, ast.Constant(1))) for it in (ast.Add(), ast.Sub())
            )
