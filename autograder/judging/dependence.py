"""Which cells a check's answers came from, so that a later change to one undoes the pass."""

import ast
import symtable
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager

ANY_NAME = "*"
"""What `from helpers import *` defines."""


@dataclass(frozen=True)
class Statement:
    defines: frozenset[str]
    uses: frozenset[str] = frozenset()


@lru_cache(maxsize=1024)
def statements_in(text: str) -> tuple[Statement, ...] | None:
    """The global names of each top-level statement. None for a cell that is not Python."""
    magic, _, body = text.lstrip().partition("\n")
    if magic.startswith("%%kernel"):
        return (Statement(frozenset(magic.split()[1:2])),)
    try:
        code = TransformerManager().transform_cell(body if magic.startswith("%%") else text)
        return tuple(map(_statement, ast.parse(code).body))
    except (SyntaxError, ValueError, RecursionError):
        return None


def cells_behind(cells: Sequence[str]) -> list[str]:
    """Of cells in the order that they ran: the last, and those that last defined what it needs."""
    latest = {
        name: (at, statement)
        for at, text in enumerate(cells)
        for statement in statements_in(text) or ()
        for name in statement.defines
    }
    wanted = [name for it in statements_in(cells[-1]) or () for name in it.uses - {"check"}]
    if ANY_NAME in latest and any(
        name not in latest or latest[name][0] < latest[ANY_NAME][0] for name in wanted
    ):
        wanted.append(ANY_NAME)
    places = {len(cells) - 1}
    while wanted:
        if found := latest.pop(wanted.pop(), None):
            places.add(found[0])
            wanted += found[1].uses
    return [cells[at] for at in sorted(places)]


def _statement(node: ast.stmt) -> Statement:
    if isinstance(node, ast.ImportFrom) and node.names[0].name == ANY_NAME:
        return Statement(frozenset([ANY_NAME]))
    table = symtable.symtable(ast.unparse(node), "<cell>", "exec")
    defines = (it.get_name() for it in table.get_symbols() if it.is_assigned() or it.is_imported())
    return Statement(frozenset(defines), frozenset(_globals_used(table)))


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (
        it.get_name() for it in table.get_symbols() if it.is_global() and it.is_referenced()
    )
    for child in table.get_children():
        yield from _globals_used(child)
