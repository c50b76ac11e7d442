"""The columns of an LMS's gradebook that take marks. No LMS rescales a mark that is uploaded."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass

from autograder.classroom.csv_files import heading
from autograder.classroom.folder import CourseFolder
from autograder.classroom.masters import Master
from autograder.classroom.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, Listing

_REMEMBERED = "lms_columns"
_FORMS = {
    CANVAS: re.compile(r"(?P<heading>(?P<title>.+) \(\d+\))"),
    BRIGHTSPACE: re.compile(
        r"(?P<heading>(?P<title>.+) Points Grade)( <.*?(MaxPoints:(?P<maximum>[\d.,]+).*)?>)?"
    ),
    BLACKBOARD: re.compile(
        r"(?P<heading>(?P<title>.+) \[Total Pts: (?P<maximum>[\d.,]+)[^\]]*\] ?\|\d+)"
    ),
}


@dataclass(frozen=True)
class Column:
    title: str
    heading: str
    """As an upload must have it."""
    maximum: float | None
    at: int


def columns_of(listing: Listing) -> Iterator[Column]:
    for at, text in enumerate(listing.header):
        if listing.lms in _FORMS and (found := _FORMS[listing.lms].fullmatch(text.strip())):
            # Canvas has the maxima in a row with no ID, whose name it translates.
            rows = (it for it in listing.others if not "".join(it[1:3]).strip())
            texts = [found.groupdict().get("maximum") or "", *(it[at] for it in rows)]
            maximum = next((it for it in map(number_in, texts) if it is not None), None)
            yield Column(found["title"], found["heading"], maximum, at)


def number_in(text: str) -> float | None:
    """With either decimal mark. `1.000` could be either of two numbers, so it is none."""
    found = re.fullmatch(r"(\d+)|([\d.,\s']+?)[.,](\d\d?|\d{4,})", text.strip())
    if not found:
        return None
    return float(found[1] or re.sub(r"\D", "", found[2]) + "." + found[3])


def remember_columns(folder: CourseFolder, listing: Listing) -> Iterator[str]:
    """A column that is named after a lesson is the one that `export` will fill."""
    columns, found = list(columns_of(listing)), {}
    for name in folder.assignments() if columns else ():
        title = Master(folder, name).title
        titles = set(
            map(
                heading, [name, title, title.partition(" ")[2], f"lesson {int(name.split('_')[0])}"]
            )
        )
        if (
            len(own := [it for it in columns if heading(it.title) in titles]) == 1
            and own[0].maximum
        ):
            found[name] = astuple(own[0])
            yield f"{name} will be exported as {own[0].heading}."
    if columns:
        folder.settings.setdefault(_REMEMBERED, {})[listing.lms] = found
        folder.save()


def remembered_columns(folder: CourseFolder, lms: str) -> dict[str, Column]:
    stored = folder.settings.get(_REMEMBERED, {}).get(lms, {})
    return {lesson: Column(*values) for lesson, values in stored.items()}
