"""Testing a lesson's checks: right answers pass, and stubs, mistakes and shortcuts do not."""

import ast
import inspect
import itertools
import runpy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from autograder.judging.variants import Right, Variant, Wrong
from autograder.judging.verdict import FAILED, PASSED, Verdict
from autograder.lessons.catalog import Lesson
from autograder.lessons.rehearsal import (
    answer_cells,
    answers_from,
    fresh_shell,
    run_cell,
    solution_texts,
)
from autograder.lessons.shortcuts import Function, shortcuts
from autograder.lessons.source import SourceCell
from autograder.lessons.stubs import solution_of, stub_of

SEEDS = (0, 1, 2)


def problems(lesson: Lesson, supplied: Sequence[Function] = ()) -> Iterator[str]:
    """All that is wrong with a lesson. `supplied` is what is shipped, or was printed earlier."""
    cells = lesson.cells
    # A demonstration may write files.
    with TemporaryDirectory() as folder, chdir(folder):
        in_demonstrations = list(_demonstration_problems(cells))
    yield from in_demonstrations
    variants = runpy.run_path(str(lesson.folder / "wrong.py"))["ANSWERS"]
    for unknown in {variant.exercise for variant in variants} - set(lesson.points):
        yield f"wrong.py names {unknown}, which is no exercise of this lesson"
    for check in (cell for cell in lesson.cells if cell.role == "check"):
        own = [variant for variant in variants if variant.exercise == check.id]
        copies = [*functions_shown(lesson.cells[: lesson.cells.index(check)]), *supplied]
        found = itertools.chain(
            _solution_problems(lesson, check, copies), _variant_problems(lesson, check, own)
        )
        yield from (f"{check.id}: {problem}" for problem in found)


def functions_shown(cells: Iterable[SourceCell]) -> list[Function]:
    """The functions that setup cells and demonstrations print or import, found without a run."""
    functions: list[Function] = []
    names: dict[str, Any] = {}
    for cell in cells:
        if cell.role not in ("setup", "demo") or cell.text.startswith("%%"):
            continue
        code = "\n".join(line for line in cell.text.splitlines() if not line.startswith("%"))
        for statement in filter(_is_a_definition, ast.parse(code).body):
            # It may lean on the result of a run, which is skipped here.
            with suppress(NameError):
                exec(compile(ast.Module([statement], []), "<shown>", "exec"), names)
        given = [m for m in names.values() if inspect.ismodule(m) and ".given." in m.__name__]
        for value in [*names.values(), *(v for module in given for v in vars(module).values())]:
            if inspect.isfunction(value) and value not in functions:
                functions.append(value)
    return functions


def _is_a_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return not any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)


def _demonstration_problems(cells: Iterable[SourceCell]) -> Iterator[str]:
    """The solved lesson runs in order, its deliberate errors happen, and its claims hold."""
    shell = fresh_shell()
    for cell in cells:
        if cell.role not in ("setup", "demo", "answer", "claims"):
            continue
        names = dict(shell.user_ns)
        error = run_cell(shell, solution_of(cell.text))
        if cell.role == "claims":
            # No notebook has this cell, so no later cell may use what it defines.
            shell.user_ns.clear()
            shell.user_ns.update(names)
        raised = type(error).__name__ if error else ""
        message = "\n".join([str(error or ""), *getattr(error, "__notes__", [])])
        if raised != cell.raises or cell.says not in message:
            wanted = f"{cell.raises} saying {cell.says!r}" if cell.raises else "nothing"
            yield (
                f"the cell that begins {cell.text.splitlines()[0]!r} should raise {wanted}, "
                f"but raises {raised or 'nothing'} {message}"
            )


def _verdict(lesson: Lesson, check: SourceCell, answers: Sequence[Any], seed: int) -> Verdict:
    limits = lesson.budgets.get(check.id, {})
    return lesson.exercises[check.id].attempt(answers, limits, seed, to_first_failure=True).verdict


def _fails_again(lesson: Lesson, check: SourceCell, answers: Sequence[Any], case: str) -> bool:
    """With another seed. The case that caught it comes first, and usually spares the rest."""
    exercise = lesson.exercises[check.id]
    reordered = replace(exercise, cases={case: exercise.cases[case], **exercise.cases})
    limits = lesson.budgets.get(check.id, {})
    attempt = reordered.attempt(answers, limits, SEEDS[1], to_first_failure=True)
    return attempt.verdict.status == FAILED


def _solution_problems(
    lesson: Lesson, check: SourceCell, copies: Sequence[Function]
) -> Iterator[str]:
    def passes(answers: Sequence[Any], seed: int) -> bool:
        return _verdict(lesson, check, answers, seed).status == PASSED

    stubs = answers_from(lesson, check, [stub_of(it.text) for it in answer_cells(lesson, check)])
    if passes(stubs, SEEDS[0]):
        yield "the untouched stub passes"
    answers = answers_from(lesson, check, solution_texts(lesson, check))
    for seed in SEEDS:
        if (verdict := _verdict(lesson, check, answers, seed)).status != PASSED:
            yield f"the solution fails with seed {seed}.\n{verdict}"
    yield from shortcuts(passes, answers, stubs, copies, SEEDS[1:])


def _variant_problems(
    lesson: Lesson, check: SourceCell, variants: Sequence[Variant]
) -> Iterator[str]:
    if sum(isinstance(variant, Wrong) for variant in variants) < 2:
        yield "needs at least two wrong answers in wrong.py"
    for variant in variants:
        texts = variant.applied_to(solution_texts(lesson, check))
        answers = answers_from(lesson, check, texts)
        verdict = _verdict(lesson, check, answers, SEEDS[0])
        change = dict(variant.edits) or variant.code
        if isinstance(variant, Right) and verdict.status != PASSED:
            yield f"the right answer {change!r} fails.\n{verdict}"
        elif isinstance(variant, Wrong):
            if verdict.status != FAILED or variant.says not in str(verdict):
                yield f"the wrong answer {change!r} should be told {variant.says!r}.\n{verdict}"
            elif not _fails_again(lesson, check, answers, verdict.cases[-1].name):
                yield f"the wrong answer {change!r} passes with seed {SEEDS[1]}"
