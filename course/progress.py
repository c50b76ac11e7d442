"""What is solved and what is next, read from the check outputs saved in a folder's notebooks."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from autograder.matching.reference import Reference
from course import START_PAGE, mine
from course.work import Work, notebooks_in, references, work_in

_MEDALS = ("bronze", "silver", "gold")
_WORTH_SAYING = 1.1


@dataclass(frozen=True)
class Standing:
    """How far one lesson has got."""

    name: str
    title: str
    points: dict[str, float]
    solved: frozenset[str]
    trouble: str = ""

    @property
    def earned(self) -> float:
        return sum(self.points[exercise] for exercise in self.solved)

    @property
    def unsolved(self) -> list[str]:
        return [exercise for exercise in self.points if exercise not in self.solved]


def standings(folder: Path) -> list[Standing]:
    """Every copy of a lesson counts, whatever it is called."""
    copies: dict[str, dict[str, Work]] = defaultdict(dict)
    for file in notebooks_in(folder):
        work = work_in(file.read_bytes())
        if lesson := work.lesson or (work.is_damaged and file.stem):
            copies[lesson][str(file.relative_to(folder))] = work
    lessons = [it for it in references().values() if it.name != START_PAGE]
    return [_standing(lesson, copies[lesson.name]) for lesson in lessons]


def next_up(lessons: list[Standing]) -> Standing | None:
    """The first unfinished lesson from the furthest one begun, since a route may skip some."""
    furthest = max((at for at, lesson in enumerate(lessons) if lesson.solved), default=0)
    return next((lesson for lesson in lessons[furthest:] + lessons if lesson.unsolved), None)


def summary(lessons: list[Standing]) -> str:
    solved, exercises = sum(len(it.solved) for it in lessons), sum(len(it.points) for it in lessons)
    earned, points = (
        sum(it.earned for it in lessons),
        sum(sum(it.points.values()) for it in lessons),
    )
    return f"{solved} of {exercises} exercises solved, for {earned:g} of {points:g} points."


def best_matmul(folder: Path, lessons: list[Standing]) -> str:
    """The student's fastest run of Part 4's running problem, and their best medal."""
    runs = mine.runs(folder)
    if not runs:
        return ""
    first, best = runs[0], min(runs, key=lambda run: run.cycles)
    said = f"Your best matmul: {best.cycles:,} cycles for the running problem"
    said += f" (lesson {best.step.lesson}, {best.step.name})."
    if best.cycles * _WORTH_SAYING <= first.cycles:
        said += f" That is {first.cycles / best.cycles:,.1f} times as fast as in lesson"
        said += f" {first.step.lesson}."
    solved = {exercise for lesson in lessons for exercise in lesson.solved}
    medals = [medal for medal in _MEDALS if f"build-{medal}" in solved]
    return said + "".join(f" Medal: {medal}." for medal in medals[-1:])


def _standing(lesson: Reference, copies: dict[str, Work]) -> Standing:
    points = {it.name: lesson.points[it.name] for it in lesson.cells if it.role == "check"}
    solved = frozenset(it for work in copies.values() for it in work.passed if it in points)
    trouble = [f"{name} is damaged." for name, work in copies.items() if work.saved.damaged]
    once_passed = {it for work in copies.values() for it in work.saved.passed}
    if changed := [it for it in points if it in once_passed - solved]:
        trouble.append(
            f"Changed since it passed: {', '.join(changed)}. Restart, run the lesson and save."
        )
    return Standing(lesson.name, lesson.title, points, solved, " ".join(trouble))
