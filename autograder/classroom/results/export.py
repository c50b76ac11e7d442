"""`export`: the marks as CSV, for a spreadsheet and for each LMS."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.classroom.csv_files import write_table
from autograder.classroom.folder import CourseFolder
from autograder.classroom.lms_columns import remembered_columns
from autograder.classroom.people import People, Person
from autograder.classroom.results.gradebooks import Wish, export_sum
from autograder.classroom.results.score_sheets import Sheet
from autograder.classroom.results.uploads import EXCUSED, LAYOUTS, Row, Target, write_upload
from autograder.classroom.roster import MOODLE, read_listing


def export(
    out: Path,
    folder: CourseFolder,
    sheets: Sequence[Sheet],
    people: People,
    chosen: Sequence[Person],
    wish: Wish,
) -> Iterator[str]:
    counted = people.counted(chosen)
    listing = read_listing(wish.file) if wish.file else None
    if wish.is_a_sum:
        yield from export_sum(out, wish, listing, sheets, people, chosen)
    if not wish.is_a_sum or (listing and listing.lms == MOODLE):
        yield from _by_lesson(out, folder, sheets, counted)
    if not wish.is_a_sum:
        yield (
            "No LMS rescales an upload: these files suit a column for each lesson, with its own "
            "maximum. For any other column, give --gradebook and --column."
        )
    yield from _tables(out, sheets, chosen, counted)


def _tables(
    out: Path, sheets: Sequence[Sheet], everyone: Sequence[Person], counted: Sequence[Person]
) -> Iterator[str]:
    """A lesson that was not handed in is blank, not 0."""
    tables = {
        "exercises.csv": _by_exercise(sheets, everyone),
        "totals.csv": _totals(sheets, counted),
    }
    for name, rows in tables.items():
        write_table(out / name, rows)
        yield f"{out / name}"
    left_out = {it.id for it in everyone} - {it.id for it in counted}
    if with_work := sorted(left_out & {it for sheet in sheets for it in sheet.scripts}):
        yield (
            f"In no total, since they are not on the roster: {', '.join(with_work)}. Add them to "
            "it, or import their download again with a --roster that says whose the work is."
        )


def _by_lesson(
    out: Path, folder: CourseFolder, sheets: Sequence[Sheet], people: Sequence[Person]
) -> Iterator[str]:
    """A file for each LMS, with a column for each lesson."""
    for lms, layout in LAYOUTS.items():
        known = remembered_columns(folder, lms)
        targets = []
        for sheet in sheets:
            column = known.get(sheet.name)
            maximum = (column and column.maximum) or sheet.possible
            name = column.heading if column else layout.heading(sheet.name, maximum)
            targets.append(Target(name, maximum, [sheet]))
        yield from write_upload(out, lms, targets, [(it, it) for it in people])
    for sheet in sheets:
        if others := [it for it in sheet.scripts if sheet.possible_for(it) != sheet.possible]:
            yield (
                f"{sheet.name} is out of {sheet.possible:g} in the files for an LMS. "
                f"Scaled to it from another edition: {', '.join(others)}."
            )


def _by_exercise(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["student", "name", "assignment", "exercise", "score", "max_score", "marked"]
    for person in people:
        for sheet in sheets:
            if script := sheet.scripts.get(person.id):
                for name, points in script.points.items():
                    how = "by hand" if name in script.by_hand else "automatically"
                    how = "not yet" if name in script.unmarked else how
                    how = "excused" if person.id in sheet.excused else how
                    score = script.scores[name]
                    yield [person.id, person.name, sheet.name, name, score, points, how]


def _totals(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["student", "name", "email", *(sheet.name for sheet in sheets), "total", "max_total"]
    for person in people:
        counted = [sheet for sheet in sheets if person.id not in sheet.excused]
        marks = {it.name: it.scripts[person.id].total for it in counted if person.id in it.scripts}
        cells = (EXCUSED if person.id in it.excused else marks.get(it.name) for it in sheets)
        possible = sum(sheet.possible_for(person.id) for sheet in counted)
        yield [person.id, person.name, person.email, *cells, sum(marks.values()), possible]
