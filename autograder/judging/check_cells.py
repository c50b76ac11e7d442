"""What a check cell asks for, read from its text without running it."""

import ast
from dataclasses import dataclass
from functools import cache

from autograder.judging.exercises import VISIBLE_SEED


@dataclass(frozen=True)
class Check:
    """One call, `check("exercise", *arguments, seed=seed)`."""

    exercise: str
    arguments: tuple[str, ...]
    """The expressions whose values are the answers."""
    seed: int = VISIBLE_SEED


@dataclass(frozen=True)
class CheckCell:
    checks: tuple[Check, ...] = ()
    """The calls that are statements of the cell itself, with id and seed spelt out."""
    names: frozenset[str] = frozenset()
    """The names in those calls' arguments."""
    is_free_form: bool = True
    """Whether it is anything but such calls, as an instructor's own test is."""


@cache
def read_check_cell(text: str) -> CheckCell:
    try:
        statements = ast.parse(text).body
    except SyntaxError:
        return CheckCell()  # Running it reports the error.
    checks, names = [], set[str]()
    for statement in statements:
        match statement:
            case ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(str(id)), *answers], options)):
                if (seed := _seed_in(options)) is not None:
                    checks.append(Check(id, tuple(map(ast.unparse, answers)), seed))
                    nodes = (node for answer in answers for node in ast.walk(answer))
                    names |= {node.id for node in nodes if isinstance(node, ast.Name)}
    return CheckCell(tuple(checks), frozenset(names), not checks or len(checks) < len(statements))


def _seed_in(options: list[ast.keyword]) -> int | None:
    match options:
        case []:
            return VISIBLE_SEED
        case [ast.keyword("seed", ast.Constant(int(seed)))]:
            return seed
    return None
