"""Running a rebuilt notebook, and deciding from the evidence which checks it passed."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from autograder.classroom.notes import LIMIT, LOOK, REPAIRED, Note
from autograder.classroom.rebuild import Cell
from autograder.judging.check_cells import read_check_cell
from autograder.judging.verdict import PASSED, proof_of
from autograder.matching.names import defined_names
from autograder.matching.saved import Saved
from autograder.sandbox.client import Files, Outcome, Sandbox

_MOST_FATAL_EXTRAS = 5
"""After so many added cells or demonstrations have ended a session, no more of them are run."""
_WORK = ("setup", "answer", "added")
_ALL_CODE = (*_WORK, "demo")


@dataclass(frozen=True)
class Marked:
    outcomes: dict[int, Outcome]
    """By the cell's place in the rebuilt notebook. A cell that was not run has none."""
    passed: set[str]
    reordered: set[str]
    """The checks that were judged after cells which stand elsewhere in the notebook."""
    notes: list[Note]


def mark(sandbox: Sandbox, lesson: str, cells: list[Cell], handed: Saved, files: Files) -> Marked:
    checks = {at: cell for at, cell in enumerate(cells) if cell.role == "check"}
    outcomes = _run(sandbox, lesson, cells, files, _top_to_bottom(cells, checks, _WORK))
    failed = {at for at, cell in checks.items() if not _has_passed(cell, outcomes[at])}
    notes = []
    doubtful = {at for at in failed if not outcomes[at].fatal}
    if doubtful and _may_need_demonstrations(cells, outcomes, doubtful, handed):
        again = _run(sandbox, lesson, cells, files, _top_to_bottom(cells, doubtful, _ALL_CODE))
        if gained := {at for at in doubtful if _has_passed(cells[at], again[at])}:
            names = ", ".join(cells[at].name for at in sorted(gained))
            notes.append(
                Note(REPAIRED, f"The demonstrations were run, because {names} needs them.")
            )
        outcomes |= again
        failed -= gained
    reordered = set()
    for at in sorted(failed & doubtful):
        if strays := _strays(cells, at, outcomes[at]):
            again = _run(sandbox, lesson, cells, files, _check_last(cells, at, strays))
            outcomes = again | outcomes | {at: again[at]}
            reordered.add(cells[at].name)
            names = ", ".join(cells[stray].name for stray in strays)
            notes.append(Note(REPAIRED, f"{cells[at].name} was checked again, after {names}."))
            if _has_passed(cells[at], again[at]):
                failed.remove(at)
                continue
        if cells[at].name in handed.passed:
            said = f"{cells[at].name} passed in the student's saved notebook, but not here."
            notes.append(Note(LOOK, said))
    passed = {cell.name for at, cell in checks.items() if at not in failed}
    notes += _mishaps(cells, outcomes)
    return Marked(outcomes, passed, reordered, notes)


def _top_to_bottom(cells: list[Cell], checks: Collection[int], roles: Collection[str]) -> list[int]:
    needed = cells[: max(checks, default=-1) + 1]
    return [at for at, cell in enumerate(needed) if at in checks or cell.role in roles]


def _strays(cells: list[Cell], check: int, outcome: Outcome) -> list[int]:
    """The student's cells that define what a check wants, but too late, or only to be overwritten.

    In a live notebook such an answer passes, since its cells can be run in any order.
    """
    arguments, unknown = set(read_check_cell(cells[check].text).names), _unknown_names([outcome])
    answer = max((at for at in range(check) if cells[at].role == "answer"), default=0)
    strays = []
    for at, cell in enumerate(cells):
        if cell.role == "added" and not answer < at < check:
            wanted = arguments | unknown
        elif cell.role == "answer" and at > check:
            wanted = unknown - arguments
        else:
            continue
        if wanted & defined_names(cell.text):
            strays.append(at)
    return strays


def _check_last(cells: list[Cell], check: int, strays: list[int]) -> list[int]:
    """No demonstration from below the check runs, since it may give the answer away."""
    above = _top_to_bottom(cells, [check], _ALL_CODE)[:-1]
    below = [at for at in range(check, len(cells)) if cells[at].role in _WORK]
    # Another exercise's answer, under the same name, must not stand in for this one.
    arguments = read_check_cell(cells[check].text).names
    rivals = [
        at
        for at in below
        if cells[at].role != "added" and arguments & defined_names(cells[at].text)
    ]
    return [*(at for at in above + below if at not in strays + rivals), *strays, check]


def _unknown_names(outcomes: Iterable[Outcome]) -> set[str]:
    complaints = "\n".join(text for outcome in outcomes for text in outcome.complaints)
    return set(re.findall(r"name '(\w+)' is not defined", complaints))


def _run(
    sandbox: Sandbox,
    lesson: str,
    cells: list[Cell],
    files: Files,
    order: list[int],
) -> dict[int, Outcome]:
    """After a fatal cell, start again with the statements that ran before the fatal one."""
    extras = {"added", "demo"}
    outcomes: dict[int, Outcome] = {}
    replay: dict[int, int | None] = {}
    is_alive, fatal_extras = False, 0
    for at in order:
        cell = cells[at]
        if cell.role in extras and fatal_extras >= _MOST_FATAL_EXTRAS:
            continue
        while not is_alive:
            sandbox.begin_session(lesson, files)
            is_alive = _replayed(sandbox, cells, replay)
        if cell.role == "check":
            setup = [it.text for it in cells[:at] if it.role == "setup"]
            outcome = outcomes[at] = sandbox.run_check(cell.text, setup)
        else:
            outcome = outcomes[at] = sandbox.run_cell(cell.text)
        is_alive = not outcome.fatal
        fatal_extras += not is_alive and cell.role in extras
        if cell.role != "check":
            replay[at] = None if is_alive else outcome.statements_done
    return outcomes


def _replayed(sandbox: Sandbox, cells: list[Cell], replay: dict[int, int | None]) -> bool:
    """A cell that proves fatal only this time is dropped from the replay."""
    for at, statements in replay.items():
        if sandbox.run_cell(cells[at].text, statements).fatal:
            del replay[at]
            return False
    return True


def _has_passed(cell: Cell, outcome: Outcome) -> bool:
    """The cell must have run to its end, with a pass for each call and each call's own seed."""
    proofs = [proof_of(it.exercise, it.seed) for it in read_check_cell(cell.text).checks]
    shown = [verdict.proof for verdict in outcome.verdicts if verdict.status == PASSED]
    all_passed = len(shown) == len(outcome.verdicts) and set(proofs) <= set(shown)
    return all_passed and not (outcome.error or outcome.fatal)


def _may_need_demonstrations(
    cells: list[Cell], outcomes: Mapping[int, Outcome], failed: set[int], handed: Saved
) -> bool:
    if any(cells[at].name in handed.passed for at in failed):
        return True
    demonstrations = [cell for cell in cells[: max(failed)] if cell.role == "demo"]
    words = {word for cell in demonstrations for word in re.findall(r"\w+", cell.text)}
    unknown = _unknown_names(outcomes.values())
    return bool(words & unknown) or any(cell.is_own_work for cell in demonstrations)


def _mishaps(cells: list[Cell], outcomes: Mapping[int, Outcome]) -> list[Note]:
    notes = []
    for at, outcome in sorted(outcomes.items()):
        if outcome.fatal:
            notes.append(Note(LIMIT, f"{cells[at].name} {outcome.fatal}; the rest was graded."))
        elif outcome.error and cells[at].role == "setup":
            notes.append(Note(LOOK, f"The master's {cells[at].name} failed: {outcome.error}"))
        elif outcome.was_cut:
            notes.append(Note(REPAIRED, f"{cells[at].name} printed too much; its output was cut."))
    return notes
