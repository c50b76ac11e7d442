"""The sum of some lessons, scaled into one column of a file that the LMS gave."""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.csv_files import heading, write_table
from autograder.classroom.lms_columns import Column, columns_of, number_in
from autograder.classroom.people import People, Person, plain
from autograder.classroom.results.score_sheets import Sheet
from autograder.classroom.results.uploads import (
    EXCUSED,
    LAYOUTS,
    Row,
    Target,
    excuse_by_hand,
    write_upload,
)
from autograder.classroom.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, Listing
from autograder.errors import ClassroomError

Matched = list[tuple[Person, Person, list[str]]]
"""Each student, as we have them and as the file has them, and their row."""


@dataclass(frozen=True)
class Wish:
    file: Path | None
    column: str
    out_of: float | None

    @property
    def is_a_sum(self) -> bool:
        return bool(self.file or self.column or self.out_of)


def export_sum(
    out: Path,
    wish: Wish,
    listing: Listing | None,
    sheets: Sequence[Sheet],
    people: People,
    chosen: Sequence[Person],
) -> Iterator[str]:
    """Without the LMS's file, the column and its maximum are as the instructor gives them."""
    names = " + ".join(sheet.name for sheet in sheets)
    if listing:
        matched = _matched(listing, people, chosen)
        fill = _gradebook if listing.lms in (CANVAS, BRIGHTSPACE, BLACKBOARD) else _worksheet
        maximum = yield from fill(out, wish, sheets, listing, matched)
        graded = {it.id for it in chosen if any(it.id in sheet.scripts for sheet in sheets)}
        if unmatched := sorted(graded - {person.id for person, _, _ in matched}):
            yield f"The file has no row for {', '.join(unmatched)}."
    else:
        maximum = wish.out_of or sum(sheet.possible for sheet in sheets)
        counted = [(it, it) for it in people.counted(chosen)]
        for lms, layout in LAYOUTS.items():
            target = Target(layout.heading(wish.column or "Total", maximum), maximum, sheets)
            yield from write_upload(out, lms, [target], counted)
    yield f"The marks are {names}, scaled to a maximum of {maximum:g}."


def _matched(listing: Listing, people: People, chosen: Sequence[Person]) -> Matched:
    names, ids = Counter(plain(it.name) for it, _ in listing.students), {it.id for it in chosen}
    found = [
        (person, listed, row)
        for listed, row in listing.students
        for person in people.candidates(listed, names[plain(listed.name)] == 1)[:1]
    ]
    rows = Counter(person.id for person, _, _ in found)
    # A stand-in made of two namesakes' work has no one row.
    return [it for it in found if it[0].id in ids and rows[it[0].id] == 1]


def _gradebook(
    out: Path, wish: Wish, sheets: Sequence[Sheet], listing: Listing, matched: Matched
) -> Generator[str, None, float]:
    """A student with no mark gets no row, so that nothing which the LMS holds is erased."""
    column = _column(list(columns_of(listing)), wish.column)
    if not (maximum := wish.out_of or column.maximum):
        raise ClassroomError(f"The file gives no maximum for {column.title}. Give it as --out-of.")
    target = Target(column.heading, maximum, sheets)
    marked = [it for it in matched if target.mark(it[0].id) is not None]
    if kept := [person.id for person, _, row in marked if row[column.at].strip() == EXCUSED]:
        yield f"Left as they are, since the LMS has excused them: {', '.join(kept)}."
    pairs = [(person, listed) for person, listed, _ in marked if person.id not in kept]
    yield from write_upload(out, listing.lms, [target], pairs)
    return maximum


def _column(columns: Sequence[Column], name: str) -> Column:
    exact = [it for it in columns if name in (it.heading, it.title) or not name]
    found = exact or [it for it in columns if heading(it.title) == heading(name)]
    if len(found) == 1:
        return found[0]
    if not columns:
        raise ClassroomError(
            "The file has no column for points. Make one in the LMS, and export it again."
        )
    choices = "; ".join(it.heading for it in found or columns)
    raise ClassroomError(f"Say which column takes the marks, with --column: {choices}")


def _worksheet(
    out: Path, wish: Wish, sheets: Sequence[Sheet], listing: Listing, matched: Matched
) -> Generator[str, None, float]:
    """Moodle's grading worksheet goes back whole. The maximum grade follows the grade."""
    names = list(map(heading, listing.header))
    at = (
        names.index(heading(wish.column))
        if heading(wish.column) in filter(None, names)
        else listing.grade_at
    )
    if at is None or not any(listed.participants for listed, _ in listing.students):
        raise ClassroomError(
            "The file is no gradebook of Canvas's, Brightspace's or Blackboard's, and no Moodle "
            "worksheet with a grade. Name the grade's column with --column, or else leave the "
            "file out and give --column and --out-of."
        )
    text = "".join(listing.students[0][1][at + 1 : at + 2]).strip()
    if "\n" in text:
        raise ClassroomError("The Moodle assignment is graded on a scale. Set it to points.")
    is_number = re.fullmatch(r"[\d.,\s]+", text)
    stated = number_in(text) if is_number else sum(sheet.possible for sheet in sheets)
    if not (maximum := wish.out_of or stated):
        raise ClassroomError(f"The worksheet's maximum grade is {text!r}. Give it as --out-of.")
    target = Target(listing.header[at], maximum, sheets)
    marks = {tuple(row): target.mark(person.id) for person, _, row in matched}
    rows: list[Row] = [list(listing.header)]
    for _, row in listing.students:
        rows.append(list(row))
        if (mark := marks.get(tuple(row))) not in (None, EXCUSED):
            rows[-1][at] = mark
    write_table(file := out / "moodle-worksheet.csv", rows)
    excused = [person.id for person, _, row in matched if marks[tuple(row)] == EXCUSED]
    yield f"{file} {excuse_by_hand(excused)}".strip()
    return maximum
