"""The report's section on answers that are alike."""

from collections.abc import Iterator, Sequence
from html import escape

from autograder.classroom.copying.answers import Answer, Answers
from autograder.classroom.copying.likeness import Group, Pair, groups_in
from autograder.classroom.folder import CourseFolder

_HEADING = "Answers that are alike"
_CAUTION = (
    "These agree beyond names, comments and layout. That is a reason to read them, and no proof of "
    "copying: it does not show who wrote what, or what help was allowed. No mark was changed."
)
_MOST_LINES, _LONGEST_LINE = 500, 300


class Alike:
    def __init__(self, folder: CourseFolder, lessons: Sequence[str]) -> None:
        answers = Answers(folder)
        questions = (question for lesson in lessons for question in answers.to(lesson))
        self.groups = [group for question in questions for group in groups_in(question)]

    def lines(self) -> Iterator[str]:
        if self.groups:
            yield from (f"\n{_HEADING}", f"  {_CAUTION}")
            yield from (f"  {_told(group)}" for group in self.groups)

    def html(self) -> Iterator[str]:
        if self.groups:
            yield f"<h2>{_HEADING}</h2><p>{_CAUTION} Lines in common are shaded.</p>"
        for group in self.groups:
            yield f"<p>{escape(_told(group))}</p>"
            yield from map(_side_by_side, [] if group.is_usual else group.pairs)


def _told(group: Group) -> str:
    question, students = group.question, group.students
    how = "like the published solution" if group.is_like_solution else "like each other"
    if group.is_usual:
        counts = f"the answers of {len(students)} students are {how}"
        return f"{question.lesson}, {question.exercise}: {counts}, too many to single any out."
    return f"{question.lesson}, {question.exercise}, {how}: {', '.join(students)}."


def _side_by_side(pair: Pair) -> str:
    summary = f"{_whose(pair.answer)} beside {_whose(pair.other)}: {pair.length} lines in common"
    sides = "".join(_side(it, pair.lines_of(it)) for it in (pair.answer, pair.other))
    return f'<details><summary>{summary}</summary><div class="sides">{sides}</div></details>\n'


def _side(answer: Answer, shaded: set[int]) -> str:
    lines = [escape(it[:_LONGEST_LINE]) for it in answer.lines[:_MOST_LINES]]
    shown = [f"<mark>{it}</mark>" if at in shaded else it for at, it in enumerate(lines, 1)]
    shown += ["[The rest was cut.]"] if len(answer.lines) > _MOST_LINES else []
    code = "\n".join(shown)
    return f"<div><b>{_whose(answer)}</b><pre>{code}</pre></div>"


def _whose(answer: Answer) -> str:
    return escape(" and ".join(answer.students) or "the published solution")
