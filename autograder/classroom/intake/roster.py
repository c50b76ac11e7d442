"""Reading a roster: your own list, Canvas's gradebook, or Moodle's participants or worksheet."""

import re
import unicodedata
from pathlib import Path

from autograder.classroom.csv_files import heading, read_table
from autograder.classroom.people import Person
from autograder.errors import ClassroomError

_HEADINGS = {
    "login": ("sisloginid", "username", "login", "loginid", "netid", "user"),
    "number": ("sisuserid", "idnumber", "studentid", "studentnumber", "id", "userid"),
    "canvas_id": ("canvasid", "canvasuserid", "lmsuserid"),
    "email": ("email", "emailaddress", "mail"),
    "name": ("student", "name", "fullname", "studentname"),
    "first_name": ("firstname", "givenname", "first", "forename"),
    "last_name": ("lastname", "surname", "familyname", "last"),
    "section": ("section",),
    "participant": ("identifier",),
}
_NOT_STUDENTS = ("points possible", "student, test", "test student", "total")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def read_roster(file: Path) -> list[Person]:
    needs = "a column for the name, the email address, the username or the ID"
    header, *rows = read_table(file, lambda row: len(_columns(row)), needs)
    columns, people = _columns(header), []
    for row in rows:
        values = {field: _value(row[at]) for field, at in columns.items()}
        words = {value.casefold() for value in values.values() if re.search(r"\w", value)}
        if row == header or not words or words & set(_NOT_STUDENTS) or row[0].startswith("#"):
            continue
        if rounded := next(filter(_ROUNDED.fullmatch, values.values()), None):
            raise ClassroomError(
                f"{file.name}: a spreadsheet has rounded an ID to {rounded}. "
                "Format that column as text, and enter or download it again."
            )
        people.append(_person(values))
    if not people:
        raise ClassroomError(f"{file.name} lists no student.")
    return people


def _columns(header: list[str]) -> dict[str, int]:
    names = [heading(text) for text in header]
    wanted = dict(_HEADINGS)
    if {"student", "id"} <= set(names) and {"sisuserid", "sisloginid", "section"} & set(names):
        wanted |= {"canvas_id": ("id",), "number": ("sisuserid",)}
    # Reversed, so that of two headings for one field the earlier in our list wins.
    return {
        field: names.index(name)
        for field, known in wanted.items()
        for name in reversed(known)
        if name in names
    }


def _value(text: str) -> str:
    """A spreadsheet that takes an ID for a number may write 1001 as 1001.0."""
    tidy = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"^(\d+)[.,]00?$", r"\1", tidy)


def _person(values: dict[str, str]) -> Person:
    name, participant = values.pop("name", ""), re.findall(r"\d+", values.pop("participant", ""))
    person = Person(participants=participant[:1], on_roster=True, **values)
    if name and not (person.first_name or person.last_name):
        person.set_name(name)
    return person
