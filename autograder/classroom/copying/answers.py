"""Each student's code for each exercise of a lesson, and the code that the lesson gave them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from autograder.classroom.copying.traits import Traits, traits_of
from autograder.classroom.editions import Editions
from autograder.classroom.folder import CourseFolder, files_in
from autograder.classroom.helpers import LARGEST_HELPER_BYTES, SOURCE_SUFFIXES, used_by
from autograder.lessons.catalog import installed_course
from autograder.lessons.rehearsal import answer_cells
from autograder.lessons.stubs import solution_of
from autograder.matching.reference import Reference
from autograder.matching.saved import read_saved

_DEFINES = re.compile(r"(?m)^(def |class |%%kernel)")
_FENCED = re.compile(r"(?s)```\w*\n(.*?)```")
_QUOTED_ID = re.compile(r'\("([a-z0-9]+(?:-[a-z0-9]+)+)"')


@dataclass
class Answer:
    students: list[str]
    """One, or a group's members, or none for the published solution."""
    cells: Sequence[str]
    brought: frozenset[int] = frozenset()
    """The traits of the student's own earlier answer, where the exercise starts from that."""

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.cells)

    @property
    def lines(self) -> list[str]:
        return "\n".join(self.cells).split("\n")


@dataclass
class Question:
    lesson: str
    exercise: str
    solution: Answer
    given: set[int]
    """The traits of its stub, of the lesson's examples, and of the step that it starts from."""
    steps: list[str]
    """The earlier exercises that its stub names."""
    answers: list[Answer] = field(default_factory=list)


class Answers:
    """From the graded notebooks, in which every cell is in its place."""

    def __init__(self, folder: CourseFolder) -> None:
        self._folder = folder
        self._read: dict[str, dict[str, Question]] = {}

    def to(self, lesson: str) -> list[Question]:
        questions = list(self._questions(lesson).values())
        for question in questions:
            for step in question.steps:
                earlier = self._earlier(step)
                for answer in question.answers:
                    answer.brought |= {it for who in answer.students for it in earlier.get(who, ())}
        return questions

    def _earlier(self, exercise: str) -> dict[str, Traits]:
        lesson = installed_course().lesson_of(exercise).name
        held = self._questions(lesson) if lesson in self._folder.assignments() else {}
        answers = held[exercise].answers if exercise in held else []
        return {student: it.traits for it in answers for student in it.students}

    def _questions(self, lesson: str) -> dict[str, Question]:
        if lesson not in self._read:
            editions = Editions.of(self._folder, lesson)
            questions = self._read[lesson] = {it.exercise: it for it in _asked(editions)}
            hand_ins: dict[tuple, list[str]] = defaultdict(list)
            for student in self._folder.submitters(lesson):
                group = self._folder.group_of(lesson, student)
                for exercise, cells in self._work(editions.master, student):
                    hand_ins[exercise, tuple(cells), group, "" if group else student] += [student]
            for (exercise, texts, _, _), students in hand_ins.items():
                if exercise in questions:
                    questions[exercise].answers.append(Answer(students, texts))
        return self._read[lesson]

    def _work(self, master: Reference, student: str) -> Iterator[tuple[str, list[str]]]:
        """With an answer come the functions in cells above it, and the files that it uses."""
        graded = self._folder.notebook("autograded", master.name, student)
        if not graded.exists():
            return
        place = self._folder.place("submitted", master.name, student)
        helpers = {
            it.relative_to(place).as_posix(): it.read_bytes()
            for it in files_in(place)
            if it.suffix in SOURCE_SUFFIXES and it.stat().st_size <= LARGEST_HELPER_BYTES
        }
        cells: list[str] = []
        for cell in read_saved(graded.read_bytes()).cells:
            if cell.grade_id in master.points or cell.role == "check":
                if cells:
                    used = sorted(used_by(cells, helpers)) if helpers else []
                    files = [helpers[it].decode("utf-8-sig", errors="replace") for it in used]
                    yield cell.grade_id, [*cells, *(it.replace("\r\n", "\n") for it in files)]
                cells = []
            elif cell.is_code and cell.text not in master.released:
                is_answer = cell.grade_id and cell.role != "setup"
                cells += [cell.text] if is_answer or _DEFINES.search(cell.text) else []


def _asked(editions: Editions) -> Iterator[Question]:
    master = editions.master
    shown = {text for edition in (master, *editions.earlier) for text in _shown(edition)}
    given = _traits(shown)
    cells = []
    for cell in master.cells:
        if cell.role == "answer":
            cells.append(cell)
        elif cell.role == "check" and cells:
            named = (it for stub in cells for it in _QUOTED_ID.findall(stub.released))
            steps = {it: texts for it in named if (texts := _published(it))}
            start = _traits(text for texts in steps.values() for text in texts)
            solution = Answer([], [solution_of(it.node.source) for it in cells])
            yield Question(master.name, cell.name, solution, given | start, list(steps))
            cells = []


def _shown(edition: Reference) -> Iterator[str]:
    for cell in edition.cells:
        if cell.node.cell_type == "code":
            yield cell.released
        else:
            yield from _FENCED.findall(cell.released)


def _published(exercise: str) -> list[str]:
    """The course's answer to an exercise, and to each that it starts from in turn."""
    try:
        lesson = installed_course().lesson_of(exercise)
    except LookupError:
        return []
    check = next(it for it in lesson.cells if it.role == "check" and it.id == exercise)
    sources = [cell.text for cell in answer_cells(lesson, check)]
    before = {it for text in sources for it in _QUOTED_ID.findall(text)} - {exercise}
    return [*map(solution_of, sources), *(text for it in before for text in _published(it))]


def _traits(texts: Iterable[str]) -> set[int]:
    return {trait for text in texts for trait in traits_of([text])}
