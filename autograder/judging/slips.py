"""Slips of Python that raise no error. An answer's text is read only after it has failed."""

import ast
import dis
import inspect
import linecache
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any


def slip_in(answers: Sequence[Any]) -> str:
    """The first line that cannot do what it seems to, and why."""
    for function in own_functions(answers):
        lines = linecache.getlines(function.__code__.co_filename)
        for node in _nodes_of(function):
            if found := _slip(node, lines):
                line, why = found
                return f"Line {line} of your cell, `{lines[line - 1].strip()}`: {why}"
    return _words_out_of_order([node for it in own_functions(answers) for node in _nodes_of(it)])


def _words_out_of_order(nodes: list[ast.AST]) -> str:
    """The host's `args=[...]` and a kernel's `... = command.args` exchange two names."""
    given = [it.value for it in nodes if isinstance(it, ast.keyword) and it.arg == "args"]
    names = {it.id for it in given if isinstance(it, ast.Name)}
    given += [
        it.value
        for it in nodes
        if isinstance(it, ast.Assign) and ast.unparse(it.targets[0]) in names
    ]
    lists = [it for it in given if isinstance(it, ast.List | ast.Tuple)]
    if len(lists) != 1:
        return ""
    sent = [ast.unparse(it).removesuffix(".address") for it in lists[0].elts]
    for node in nodes:
        match node:
            case ast.Assign(
                [ast.Tuple(targets)],
                ast.Attribute(attr="args")
                | ast.Subscript(ast.Attribute(attr="args"), ast.Slice(None)),
            ):
                taken = list(map(ast.unparse, targets))
                is_whole = len(sent) == len(taken) or isinstance(node.value, ast.Subscript)
                for ours, theirs in zip(sent, taken, strict=False):
                    if is_whole and ours != theirs and ours in taken and theirs in sent:
                        return (
                            f"Line {lists[0].lineno} of your cell sends `{ours}` as the word that "
                            f"line {node.lineno} takes as `{theirs}`. The host and the kernels "
                            "must list the words in the same order."
                        )
    return ""


def leftover_in(answers: Sequence[Any]) -> str:
    """A variable that an answer reads, but that only some other cell has set."""
    for function in own_functions(answers):
        own = {name for it in cell_of(function).body for name in _names_set(it)}
        for name in _globals_read(function.__code__):
            value = function.__globals__.get(name, function)
            is_constant = name[0].isupper() or callable(value) or inspect.ismodule(value)
            if not is_constant and name not in own:
                return (
                    f"`{function.__name__}` reads `{name}`, but never sets it. So it gets the "
                    f"`{name}` that another cell left behind."
                )
    return ""


def _slip(node: ast.AST, lines: list[str]) -> tuple[int, str] | None:
    match node:
        case ast.Expr(ast.Attribute(attr=name)):
            return node.lineno, f"this names `{name}` but does not call it. Add the parentheses."
        case ast.Expr(ast.Compare(ops=[ast.Eq()])):
            return node.lineno, "`==` compares, and changes nothing. To set a value, use `=`."
        case ast.Expr(ast.BinOp()):
            return node.lineno, "this value is worked out and then lost. Assign it or `return` it."
        case ast.BinOp(ast.Constant(2 | 10), ast.BitXor()) | ast.BinOp(
            _, ast.BitXor(), ast.Constant(2)
        ):
            return node.lineno, "`^` is not a power in Python. Write `**`."
        case ast.BinOp(_, ast.LShift(), ast.BinOp(ast.Constant(), ast.Add()) as places):
            if not lines[places.lineno - 1][: places.col_offset].rstrip().endswith("("):
                return node.lineno, "Python does `+` before `<<`. Put the shift in parentheses."
        case ast.BinOp(
            _, ast.Add(), ast.BinOp(ast.Constant(int(x)), ast.FloorDiv(), ast.Constant(int(y)))
        ) if 0 < x < y:
            return (
                node.lineno,
                f"Python does `{x} // {y}` first, and gets 0. Put the sum in parentheses.",
            )
        case ast.Compare(ast.Name(name), [ast.Is()], [ast.Constant(True)]) if any(
            name in line.partition("=")[0] and ".args" in line for line in lines
        ):
            return (
                node.lineno,
                f"a word is a number, and `1 is True` is false. Test `{name}` itself.",
            )
        case ast.BoolOp(values=[_, ast.Constant(int(number))]) if number > 1:
            return node.lineno, "`and` and `or` choose one side. For bits, write `&` and `|`."
        case ast.Subscript(ast.Subscript(_, ast.Slice(None, _, None)), ast.Slice(None, _, None)):
            return node.lineno, "`[:a][:b]` cuts the rows twice. Rows and columns are `[:a, :b]`."
        case ast.Compare(ast.Attribute(attr="handler"), _, [ast.Constant(str())]):
            return node.lineno, "`command.handler` is a number, and never equals a name."
        case ast.For(body=[*before, ast.Return() as last]) if not any(
            isinstance(it, ast.Continue) for statement in before for it in ast.walk(statement)
        ):
            return last.lineno, "this `return` is inside the loop, so only the first turn runs."
    return None


def own_functions(answers: Sequence[Any]) -> list[FunctionType]:
    """The answers that the notebook defines, and the functions of their cells that they name."""
    found = [it for it in answers if inspect.isfunction(it) and it.__module__ == "__main__"]
    for function in found:
        for name in _globals_read(function.__code__):
            helper = function.__globals__.get(name)
            if (
                inspect.isfunction(helper)
                and helper not in found
                and helper.__code__.co_filename == function.__code__.co_filename
            ):
                found.append(helper)
    return found


def cell_of(function: FunctionType) -> ast.Module:
    with suppress(SyntaxError):
        return ast.parse("".join(linecache.getlines(function.__code__.co_filename)))
    return ast.Module([], [])


def _nodes_of(function: FunctionType) -> Iterator[ast.AST]:
    first = function.__code__.co_firstlineno
    for node in ast.walk(cell_of(function)):
        if isinstance(node, ast.FunctionDef | ast.Lambda) and node.lineno == first:
            yield from ast.walk(node)


def _names_set(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Global):
            yield from node.names
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(node, ast.Name) and not isinstance(statement, ast.FunctionDef):
            yield node.id


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (it.argval for it in dis.get_instructions(code) if it.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)
