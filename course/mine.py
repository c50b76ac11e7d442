"""The student's own matmul: carrying it into the next lesson, and charting its runs."""

import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NamedTuple

from IPython.core.getipython import get_ipython

import komorebi_lite as km
from autograder import checking
from autograder.checking import checked
from autograder.judging.verdict import PASSED, Verdict
from autograder.lessons.handed_out import digest
from autograder.lessons.rehearsal import solution_texts
from course import COURSE
from course.given import bridge, ladder
from course.given.measuring import measure
from course.kit.judges.builds import DRAM_BYTES, RUNNING_PROBLEM

if TYPE_CHECKING:
    from course.work import Work

__all__ = ["beside_production", "chart", "measure", "roofline", "start_from"]


class Step(NamedTuple):
    lesson: int
    name: str


STEPS = {
    "build-first": Step(25, "tile by tile"),
    "build-any-shape": Step(26, "any shape"),
    "build-blocks": Step(28, "blocks"),
    "build-slices": Step(28, "K slices"),
    "build-grid": Step(29, "the grid"),
    "build-multicast": Step(31, "multicast"),
    "build-planned": Step(32, "planned"),
    "build-metal": Step(41, "in C++"),
}
"""By exercise. Each has the case `RUNNING_PROBLEM`."""


class OwnRun(NamedTuple):
    """The running problem, as a step's latest pass measured it."""

    step: Step
    cycles: int
    dram_bytes: int

    @property
    def label(self) -> str:
        return f"{self.step.lesson}: yours, {self.step.name}"


def start_from(exercise: str, ours: bool = False) -> EllipsisType:
    """Put your answer to an earlier exercise in place of this line, for you to edit.

    If you have none, or with `ours=True`, you get a working answer of the course's.
    """
    if checking.is_apart_from_judge:
        return ...
    shell, frame = get_ipython(), sys._getframe(1)
    if shell is None:
        raise RuntimeError("start_from edits the cell that calls it, so it needs a notebook")
    texts, whose = ([], "") if ours else _own_answer(exercise)
    if not texts:
        texts, whose = [course_answer(exercise)], f"the course's answer to {exercise}"
        whose += "" if ours else ", since no saved notebook here has one of yours"
    lines = linecache.getlines(frame.f_code.co_filename)
    above, below = lines[: frame.f_lineno - 1], lines[frame.f_lineno :]
    if any(digest("".join(lines)) in it.handed_out.cells for it in COURSE.lessons.values()):
        above = []
    filled = "".join([*above, "\n\n\n".join(texts), "\n", *below]).rstrip()
    shell.set_next_input(filled, replace=True)
    print(f"This cell now holds {whose}. Edit it, then run it again.")
    return ...


def course_answer(exercise: str) -> str:
    lesson = COURSE.lesson_of(exercise)
    check = next(it for it in lesson.cells if it.role == "check" and it.id == exercise)
    return "\n\n\n".join(solution_texts(lesson, check))


def runs(folder: str | Path = ".") -> list[OwnRun]:
    """From the passes that stand in the folder's saved notebooks, and from this notebook's."""
    verdicts = {
        verdict.exercise: verdict
        for work in _saved(Path(folder), RUNNING_PROBLEM)
        for cell in work.saved.cells
        for verdict in cell.passes
        if work.stands(verdict, cell)
    }
    verdicts |= {it: last.verdict for it, last in checked.items() if last.verdict.status == PASSED}
    found = (_own_run(step, verdicts[it]) for it, step in STEPS.items() if it in verdicts)
    return [run for run in found if run]


def chart(lesson: int) -> Any:
    """The running problem's cycles up to a lesson: the course's runs, yours, and the floor."""
    return ladder.chart(lesson, {it.label: it.cycles for it in runs() if it.step.lesson <= lesson})


def roofline(lesson: int, cores: int = 1, fidelity: str = "HiFi4") -> Any:
    """The same runs, under the roof of so many cores."""
    products = ladder.Mt * ladder.Kt * ladder.Nt
    yours = {
        it.label: km.views.Workload(products, it.dram_bytes, it.cycles)
        for it in runs()
        if it.step.lesson <= lesson
    }
    return km.views.roofline({**ladder.results(lesson), **yours}, cores, fidelity)


def beside_production() -> Any:
    """Your C++ port and your fastest Python matmul, beside the recorded runs of ttnn's own."""
    ported = [it for it in runs() if it.step == STEPS["build-metal"]]
    in_python = sorted((it for it in runs() if it not in ported), key=lambda it: it.cycles)
    yours = {it.label: it.cycles for it in [*ported, *in_python[:1]]}
    theirs = {f"ttnn: {name}": cycles for name, cycles in bridge.production_cycles().items()}
    cycles = dict(sorted((yours | theirs).items(), key=lambda bar: -bar[1]))
    return km.views.bars(cycles, log=True, title="Cycles for the running problem", marked=yours)


def _own_run(step: Step, verdict: Verdict) -> OwnRun | None:
    spent = {it.unit: it.spent for it in verdict.costs if it.case == RUNNING_PROBLEM}
    if spent.keys() >= {"cycles", DRAM_BYTES}:
        return OwnRun(step, int(spent["cycles"]), int(spent[DRAM_BYTES]))
    return None


def _own_answer(exercise: str) -> tuple[list[str], str]:
    """Its cells, and words for it. This notebook's own check is newer than any saved file."""
    if (last := checked.get(exercise)) and last.verdict.status == PASSED and last.cells[:-1]:
        given = COURSE.lesson_of(exercise).handed_out.cells
        own = [text for text in last.cells[:-1] if given.get(digest(text)) != "setup"]
        return own, f"your answer to {exercise}"
    copies = sorted(_saved(Path(), exercise), key=lambda it: (exercise in it.passed, it.worth))
    for work in reversed(copies):
        if texts := work.answer_to(exercise):
            passed = exercise in work.passed
            ours = f'mine.start_from("{exercise}", ours=True)'
            warning = f". It had not passed when saved ({ours} gives a working one)"
            return texts, f"your answer to {exercise}{'' if passed else warning}"
    return [], ""


def _saved(folder: Path, words: str) -> "Iterator[Work]":
    # Reading notebooks needs nbformat, which a lesson's setup cell should not wait for.
    from course.work import Work, notebooks_in

    # On a hub, nbgrader fetches each lesson into a folder of its own.
    fetched = folder.resolve().name in COURSE.lessons
    places = [folder / ".." / name for name in COURSE.lessons] if fetched else [folder]
    contents = (file.read_bytes() for place in places for file in notebooks_in(place))
    return (Work(content) for content in contents if words.encode() in content)
