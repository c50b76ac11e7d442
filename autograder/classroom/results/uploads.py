"""The file that each LMS takes, and the mark in each of its cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.csv_files import write_table
from autograder.classroom.people import Person
from autograder.classroom.results.score_sheets import Sheet
from autograder.classroom.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE

Row = list[str | float | None]
EXCUSED = "EX"
"""Canvas's word, and ours. The others take no such mark in a file."""


@dataclass(frozen=True)
class Target:
    """A column in the LMS, and the lessons whose sum goes into it."""

    heading: str
    maximum: float
    sheets: Sequence[Sheet]

    def mark(self, student: str) -> str | float | None:
        """The same share of the maximum that the student has of what they were asked."""
        counted = [sheet for sheet in self.sheets if student not in sheet.excused]
        totals = [sheet.scripts[student].total for sheet in counted if student in sheet.scripts]
        if not totals:
            return None if counted else EXCUSED
        possible = sum(sheet.possible_for(student) for sheet in counted)
        if possible in (0, self.maximum):
            return sum(totals)
        return round(sum(totals) * self.maximum / possible, 2)


@dataclass(frozen=True)
class Layout:
    identity: Callable[[Person], dict[str, str]]
    keys: tuple[str, ...]
    """The headings by any of which the LMS finds a student."""
    heading: Callable[[str, float], str] = lambda title, maximum: title


LAYOUTS = {
    CANVAS: Layout(
        lambda it: {
            "Student": ", ".join(filter(None, [it.last_name, it.first_name])) or it.id,
            "ID": it.canvas_id,
            "SIS User ID": it.number,
            "SIS Login ID": it.login,
            "Section": it.section,
        },
        ("ID", "SIS User ID", "SIS Login ID"),
    ),
    MOODLE: Layout(
        lambda it: {
            "First name": it.first_name,
            "Last name": it.last_name,
            "ID number": it.number,
            "Email address": it.email,
        },
        ("ID number", "Email address"),
    ),
    BRIGHTSPACE: Layout(
        lambda it: {"OrgDefinedId": it.number, "Username": it.login},
        ("OrgDefinedId", "Username"),
        lambda title, maximum: f"{title} Points Grade",
    ),
    BLACKBOARD: Layout(
        lambda it: {"Last Name": it.last_name, "First Name": it.first_name, "Username": it.login},
        ("Username",),
        lambda title, maximum: f"{title} [Total Pts: {maximum:g} Score]",
    ),
}


def write_upload(
    out: Path, lms: str, targets: Sequence[Target], people: Sequence[tuple[Person, Person]]
) -> Iterator[str]:
    """`people` pairs each student with the names that the LMS has for them."""
    layout, file = LAYOUTS[lms], out / f"{lms}.csv"
    names = list(layout.identity(Person()))
    rows: list[Row] = [[*names, *(it.heading for it in targets)]]
    if lms == CANVAS:
        rows.append(["Points Possible", *[""] * (len(names) - 1), *(it.maximum for it in targets)])
    left_out, excused = [], []
    for person, listed in people:
        identity, marks = layout.identity(listed), [it.mark(person.id) for it in targets]
        if not any(identity[key] for key in layout.keys):
            left_out.append(person.id)
            continue
        if lms != CANVAS and EXCUSED in marks:
            excused.append(person.id)
            marks = [None if mark == EXCUSED else mark for mark in marks]
        rows.append([*identity.values(), *marks])
    if lms == BRIGHTSPACE:
        rows = [[*rows[0], "End-of-Line Indicator"], *([*row, "#"] for row in rows[1:])]
    write_table(file, rows, "utf-8" if lms == BRIGHTSPACE else "utf-8-sig", lms == BLACKBOARD)
    said = str(file)
    if left_out:
        whom = ", ".join(left_out) if len(left_out) < len(people) else "every student"
        said += f" leaves out {whom}: `import --roster` supplies the IDs it needs."
    yield f"{said} {excuse_by_hand(excused)}".strip()


def excuse_by_hand(students: Sequence[str]) -> str:
    return (
        f"(Blank where excused; exempt them in the LMS: {', '.join(students)}.)" if students else ""
    )
