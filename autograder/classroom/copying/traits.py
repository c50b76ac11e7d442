"""What is left of an answer without its names, constants, comments, layout and order.

A name stands for the expression that it was given, so naming a value or inlining it changes
nothing. Each operation is then a trait, known by what it does and by what its operands are.
"""

import ast
import builtins
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b

from autograder.classroom.copying.cpp import as_python

Traits = dict[int, set[int]]
"""The lines, from 1, on which each trait stands."""
Value = tuple[int, ...]
"""An expression's hashes, each of which looks one level deeper into its operands."""
Names = dict[str, Value]

_DEPTH = 5
"""With no such limit, one change at the top of an answer would change every trait below it."""
_LONGEST_CELL = 100_000
_MAGIC = re.compile(r"(?m)^[ \t]*[%!][%\w].*")
_IN_ANY_ORDER = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr, ast.BitXor)
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
_BUILT_IN = frozenset(vars(builtins))


def traits_of(cells: Sequence[str]) -> Traits:
    """Lines are counted through all the cells. One that will not parse has no traits."""
    found: Traits = defaultdict(set)
    above = 0
    for text in cells:
        for trait, lines in _cells_traits(text).items():
            found[trait].update(above + line for line in lines)
        above += text.count("\n") + 1
    return dict(found)


@lru_cache(4096)
def _cells_traits(text: str) -> Traits:
    if len(text) <= _LONGEST_CELL:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            if "kernel_main" in text and re.match(r"\s*(%%|#include|/[/*]|void)", text):
                return _Reading(as_python(text)).traits
            with warnings.catch_warnings(action="ignore"):
                return _Reading(ast.parse(_MAGIC.sub("", text)).body).traits
    return {}


@lru_cache(4096)
def _number(label: str) -> int:
    """Python's own hash of a string differs from run to run."""
    return int.from_bytes(blake2b(label.encode(), digest_size=7).digest())


def _value(label: str, operands: Sequence[Value] = (), in_any_order: bool = False) -> Value:
    own = _number(label)
    if not operands:
        return (own,) * _DEPTH
    levels = zip(*operands, strict=True)
    deeper = [hash((own, *(sorted(it) if in_any_order else it))) for it in levels]
    return (own, *deeper[:-1])


_FIXED = _value("a constant, or a name from outside")


class _Reading:
    def __init__(self, body: list[ast.stmt]) -> None:
        self.traits: Traits = defaultdict(set)
        self._own: set[str] = set()
        """The attributes and methods that the student named."""
        self._read: set[str] = set()
        for node in ast.walk(ast.Module(body, [])):
            if isinstance(node, ast.Name):
                self._read.update([node.id] if isinstance(node.ctx, ast.Load) else [])
            elif isinstance(node, ast.FunctionDef):
                self._own.add(node.name)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._own.add(node.attr)
        self._block(body, {}, _FIXED)

    def _note(self, value: Value, node: ast.AST) -> Value:
        self.traits[value[-1]].add(getattr(node, "lineno", 1))
        return value

    def _block(self, body: Iterable[ast.stmt], names: Names, within: Value) -> None:
        """`within` stands for the loops and conditions around it."""
        functions = []
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                names[node.name] = _FIXED
                functions.append(node)
            else:
                self._statement(node, names, within)
        # Last, since a function sees the names that are given below it too.
        for function in functions:
            self._block(function.body, names | _parameters(function.args), _FIXED)

    def _statement(self, node: ast.stmt, names: Names, within: Value) -> None:
        def step(label: str, *operands: Value) -> Value:
            return self._note(_value(label, [*operands, within]), node)

        match node:
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print" | "DPRINT"))) | ast.Assert():
                pass
            case ast.Expr(value) | ast.Return(value) if value:
                step(type(node).__name__, self._of(value, names, is_noted=False))
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, value) if value:
                self._assign(target, value, names, within)
            case ast.AugAssign(target, op, value):
                whole = ast.copy_location(ast.BinOp(target, op, value), node)
                self._assign(target, whole, names, within)
            case ast.While() if counting := _as_for(node):
                self._statement(counting, names, within)
            case ast.For(target, values, body):
                each = step("each", self._of(values, names))
                self._bind(target, each, names)
                self._block(body, names, each)
            case ast.If(ast.Constant(truth), body, otherwise):
                self._block(body if truth else otherwise, names, within)
            case ast.If(test, body, otherwise) | ast.While(test, body, otherwise):
                holds = step(type(node).__name__, self._of(test, names))
                self._block(body, names, holds)
                self._block(otherwise, names, _value("else", [holds]))
            case ast.With(items, body):
                for item in items:
                    opened = self._of(item.context_expr, names)
                    self._bind(item.optional_vars, opened, names)
                self._block(body, names, within)
            case ast.Match(subject, cases):
                for case in cases:
                    self._block(case.body, names, step("case", self._of(subject, names)))
            case ast.Try(body=body) | ast.ClassDef(body=body):
                self._block(body, names, within)

    def _assign(self, target: ast.expr, source: ast.expr, names: Names, within: Value) -> None:
        match target, source:
            case ast.Name(name), _ if name not in self._read and not _has_call(source):
                return
            case ast.Tuple(targets), ast.Tuple(sources) if len(targets) == len(sources):
                pairs = list(zip(targets, sources, strict=True))
            case _:
                pairs = [(target, source)]
        for place, value in [(place, self._of(it, names)) for place, it in pairs]:
            if isinstance(place, ast.Subscript | ast.Attribute):
                self._note(_value("store", [self._of(place, names), value, within]), place)
            self._bind(place, value, names)

    def _bind(self, target: ast.expr | None, value: Value, names: Names) -> None:
        if isinstance(target, ast.Name):
            names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for at, part in enumerate(target.elts):
                self._bind(part, _item(value, at), names)

    def _of(self, node: ast.AST, names: Names, is_noted: bool = True) -> Value:
        def made(label: str, parts: Iterable[ast.AST], in_any_order: bool = False) -> Value:
            operands = [self._of(part, names) for part in parts]
            if label != "call" and all(it == _FIXED for it in operands):
                return _FIXED
            value = _value(label, operands, in_any_order)
            return self._note(value, node) if is_noted else value

        match node:
            case ast.Name(name):
                return names.get(name) or (_value(name) if name in _BUILT_IN else _FIXED)
            case ast.Constant(text):
                if isinstance(text, str) and "kernel_main" in text:
                    for trait, lines in _cells_traits(text).items():
                        self.traits[trait].update(node.lineno - 1 + line for line in lines)
                return _FIXED
            case ast.Attribute(owner, name):
                return _value("." if name in self._own else name, [self._of(owner, names)])
            case ast.Subscript(owner, ast.Constant(int(at))):
                return _item(self._of(owner, names), at)
            case ast.Call(ast.Name("range") as function, [ast.Constant(0), stop]):
                return made("call", [function, stop], True)
            case ast.Call(function, arguments, keywords):
                # In any order, so that it does not matter which are given by keyword.
                return made("call", [function, *arguments, *(it.value for it in keywords)], True)
            case ast.BinOp(left, op, right):
                return made(type(op).__name__, [left, right], isinstance(op, _IN_ANY_ORDER))
            case ast.UnaryOp(op, operand):
                return made(type(op).__name__, [operand])
            case ast.BoolOp(op, values):
                return made(type(op).__name__, values, True)
            case ast.Compare(left, [op, *_], others):
                label, sides = type(op).__name__, [left, *others]
                sides = sides[::-1] if label in _MIRRORED else sides
                return made(_MIRRORED.get(label, label), sides, label in ("Eq", "NotEq"))
            case ast.Tuple(parts) | ast.List(parts):
                return made("sequence", parts)
            case ast.Dict(_, values):
                return made("dict", values, True)
            case ast.Lambda(parameters, body):
                return _value("lambda", [self._of(body, names | _parameters(parameters))])
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                names = dict(names)
                for loop in node.generators:
                    self._bind(loop.target, _value("each", [self._of(loop.iter, names)]), names)
                tests = [test for loop in node.generators for test in loop.ifs]
                element = node.value if isinstance(node, ast.DictComp) else node.elt
                return _value("all", [self._of(it, names) for it in (element, *tests)])
        inner = (it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr))
        return made(type(node).__name__, inner)


def _as_for(loop: ast.While) -> ast.For | None:
    """A `while` that only counts."""
    match loop:
        case ast.While(
            ast.Compare(ast.Name(name) as counter, [ast.Lt()], [stop]),
            [*body, ast.AugAssign(ast.Name(stepped), ast.Add(), ast.Constant(1))],
        ) if name == stepped:
            values = ast.copy_location(ast.Call(ast.Name("range"), [stop], []), loop)
            return ast.copy_location(ast.For(counter, values, body, []), loop)
    return None


def _item(whole: Value, at: int) -> Value:
    return whole if whole == _FIXED else _value(f"item {at}", [whole])


def _parameters(of: ast.arguments) -> Names:
    listed = [*of.posonlyargs, *of.args, *of.kwonlyargs]
    return {it.arg: _value(f"parameter {at}") for at, it in enumerate(listed)}


def _has_call(node: ast.expr) -> bool:
    return any(isinstance(it, ast.Call) for it in ast.walk(node))
