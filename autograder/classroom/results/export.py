"""`export`: the marks as CSV, for a spreadsheet, for Canvas and for Moodle."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.classroom.csv_files import heading, read_table, write_table
from autograder.classroom.people import Person
from autograder.classroom.results.score_sheets import Sheet
from autograder.errors import ClassroomError

Row = list[str | float | None]


def export_all(out: Path, sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[str]:
    """Write each file, and say so. A lesson that was not handed in is blank, not 0."""
    in_canvas = [it for it in people if it.canvas_id or it.number or it.login]
    in_moodle = [it for it in people if it.email or it.number]
    tables = {
        "exercises.csv": (_by_exercise(sheets, people), people),
        "totals.csv": (_totals(sheets, people), people),
        "canvas.csv": (_canvas(sheets, in_canvas), in_canvas),
        "moodle.csv": (_moodle(sheets, in_moodle), in_moodle),
    }
    for name, (rows, listed) in tables.items():
        write_table(out / name, rows)
        left_out = sorted({it.id for it in people} - {it.id for it in listed})
        if left_out:
            whom = ", ".join(left_out) if listed else "every student"
            yield f"{out / name} leaves out {whom}: `import --roster` supplies the IDs it needs."
        else:
            yield f"{out / name}"
    for sheet in sheets:
        if others := [it for it in sheet.scripts if sheet.possible_for(it) != sheet.possible]:
            yield (
                f"{sheet.name} is out of {sheet.possible:g} in canvas.csv and moodle.csv: set that "
                f"maximum in the LMS. Scaled to it from another edition: {', '.join(others)}."
            )


def fill_worksheet(
    out: Path, worksheet: Path, column: str, sheets: Sequence[Sheet], people: Sequence[Person]
) -> Iterator[str]:
    """Put the sum of these assignments into the grading worksheet of one Moodle assignment."""
    needs = f"a column {column!r}; if it has another name, give that with --grade-column"
    header, *rows = read_table(worksheet, lambda row: heading(column) in map(heading, row), needs)
    grade_at = [heading(text) for text in header].index(heading(column))
    possible = sum(sheet.possible for sheet in sheets)
    unmatched = {it.id for it in people if any(it.id in sheet.scripts for sheet in sheets)}
    filled: list[Row] = [list(header)]
    for row in rows:
        filled.append(list(row))
        person = _participant(row, people)
        if person and person.id in unmatched:
            unmatched.remove(person.id)
            total = sum(mark or 0 for mark in _marks(sheets, person))
            share = total / (sum(sheet.possible_for(person.id) for sheet in sheets) or 1)
            filled[-1][grade_at] = round(share * _maximum(row, grade_at, possible), 2)
    write_table(out / "moodle-worksheet.csv", filled)
    names = ", ".join(sheet.name for sheet in sheets)
    yield f"{out / 'moodle-worksheet.csv'}: {names}, scaled to the worksheet's maximum grade."
    if unmatched:
        yield f"The worksheet has no row for {', '.join(sorted(unmatched))}."


def _participant(row: list[str], people: Sequence[Person]) -> Person | None:
    """Headings follow the user's language, but the identifier always comes first."""
    numbers, cells = set(re.findall(r"\d+", row[0])), {cell.strip().casefold() for cell in row}
    by_number = [it for it in people if numbers & set(it.participants)]
    by_email = [it for it in people if it.email and it.email.casefold() in cells]
    return next(iter(by_number + by_email), None)


def _maximum(row: list[str], grade_at: int, possible: float) -> float:
    """The maximum grade follows the grade. Moodle writes it with its language's decimal mark."""
    text = "".join(row[grade_at + 1 : grade_at + 2]).strip()
    if "\n" in text:
        raise ClassroomError("The Moodle assignment is graded on a scale. Set it to points.")
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else possible


def _marks(sheets: Sequence[Sheet], person: Person) -> list[float | None]:
    return [it.scripts[person.id].total if person.id in it.scripts else None for it in sheets]


def _scaled(sheets: Sequence[Sheet], person: Person) -> Iterator[float | None]:
    """An LMS column has one maximum, so a mark out of another is given as the same share of it."""
    for sheet, mark in zip(sheets, _marks(sheets, person), strict=True):
        own = sheet.possible_for(person.id)
        yield (
            round(mark * sheet.possible / own, 2)
            if mark and own not in (0, sheet.possible)
            else mark
        )


def _by_exercise(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["student", "name", "assignment", "exercise", "score", "max_score", "marked"]
    for person in people:
        for sheet in sheets:
            if script := sheet.scripts.get(person.id):
                for name, points in script.points.items():
                    how = "by hand" if name in script.by_hand else "automatically"
                    how = "not yet" if name in script.unmarked else how
                    yield [
                        person.id,
                        person.name,
                        sheet.name,
                        name,
                        script.scores[name],
                        points,
                        how,
                    ]


def _totals(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["student", "name", "email", *(sheet.name for sheet in sheets), "total", "max_total"]
    for person in people:
        possible = sum(sheet.possible_for(person.id) for sheet in sheets)
        marks = _marks(sheets, person)
        yield [person.id, person.name, person.email, *marks, sum(filter(None, marks)), possible]


def _canvas(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *(it.name for it in sheets)]
    yield ["Points Possible", "", "", "", "", *(sheet.possible for sheet in sheets)]
    for it in people:
        name = ", ".join(filter(None, [it.last_name, it.first_name])) or it.id
        yield [name, it.canvas_id, it.number, it.login, it.section, *_scaled(sheets, it)]


def _moodle(sheets: Sequence[Sheet], people: Sequence[Person]) -> Iterator[Row]:
    yield ["First name", "Last name", "ID number", "Email address", *(it.name for it in sheets)]
    for it in people:
        yield [it.first_name, it.last_name, it.number, it.email, *_scaled(sheets, it)]
