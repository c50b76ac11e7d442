"""Reading a class list: your own, or a gradebook, group list or worksheet from an LMS."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom.csv_files import Table, heading, read_table
from autograder.classroom.people import Person
from autograder.errors import ClassroomError

CANVAS, MOODLE, BRIGHTSPACE, BLACKBOARD = "canvas", "moodle", "brightspace", "blackboard"
_HEADINGS = {
    "login": ("sisloginid", "username", "login", "loginid", "netid", "user"),
    "number": (
        *("sisuserid", "orgdefinedid", "idnumber", "studentid", "studentnumber"),
        *("id", "userid"),
    ),
    "canvas_id": ("canvasid", "canvasuserid", "lmsuserid"),
    "email": ("email", "emailaddress", "mail"),
    "name": ("student", "name", "fullname", "studentname"),
    "first_name": ("firstname", "givenname", "first", "forename"),
    "last_name": ("lastname", "surname", "familyname", "last"),
    "section": ("section",),
    "participant": ("identifier",),
    "group": ("group", "groupname", "team", "teamname"),
    "groups": ("groups",),
}
_NOT_STUDENTS = ("points possible", "student, test", "test student", "total")
_TEST_LOGIN = re.compile(r"[0-9a-f]{40}|.*_previewuser")
"""Of the student whom Canvas or Blackboard makes for an instructor's preview."""
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_IDENTIFIER = re.compile(r"(?P<word>\D*?)\s*(?P<number>\d+)\D*")
_PARTICIPANT = re.compile(r"[^\W\d]{8,}[/ ]\D*\d+")
_MAXIMUM = re.compile(r"\d[\d.,]*[.,]\d+|.+(\n.+)+")
"""In Moodle's worksheet: a number with decimals, or a scale with a line for each step."""


@dataclass(frozen=True)
class Listing:
    lms: str
    """Empty for a list of the instructor's own."""
    header: list[str]
    students: list[tuple[Person, list[str]]]
    others: Table
    """The rows that are no student's, such as Canvas's `Points Possible`."""
    grade_at: int | None
    """In Moodle's worksheet."""


def read_listing(file: Path) -> Listing:
    needs = "a column for the name, the email address, the username or the ID"
    header, *rows = table = read_table(file, lambda it: len(_columns(it)), needs)
    columns, lms = _columns(table), _lms(table)
    listing = Listing(lms, header, [], [], columns.pop("grade", None))
    for row in rows:
        values = {field: _value(row[at]) for field, at in columns.items()}
        if lms == BRIGHTSPACE:
            values = {field: value.removeprefix("#") for field, value in values.items()}
        is_comment = lms != BRIGHTSPACE and row[0].startswith("#")
        if row == header or is_comment or not _is_student(values, lms):
            listing.others.append(row)
        elif _PARTICIPANT.fullmatch(values.get("number", "")):
            raise ClassroomError(
                f"{file.name} looks like Moodle's worksheet, with rows or columns changed. "
                "Download it again, and give it as it is."
            )
        elif rounded := next(filter(_ROUNDED.fullmatch, values.values()), None):
            raise ClassroomError(
                f"{file.name}: a spreadsheet has rounded an ID to {rounded}. "
                "Format that column as text, and enter or download it again."
            )
        else:
            listing.students.append((_person(values), row))
    if not listing.students:
        raise ClassroomError(f"{file.name} lists no student.")
    return listing


def _lms(table: Table) -> str:
    names = set(map(heading, table[0]))
    has_canvas_ids = "id" in names and names & {"sisuserid", "sisloginid", "section"}
    if has_canvas_ids and ("student" in names or table[0][:3] == ["LastName", "FirstName", "ID"]):
        return CANVAS
    if names & {"orgdefinedid", "endoflineindicator"}:
        return BRIGHTSPACE
    if any("[Total Pts:" in text for text in table[0]):
        return BLACKBOARD
    return MOODLE if "identifier" in names or _worksheet(table) else ""


def _columns(table: Table) -> dict[str, int]:
    header, *rows = table
    if any(_EMAIL.fullmatch(text.strip()) for text in header):
        return {}
    names, wanted = [heading(text) for text in header], dict(_HEADINGS)
    if _lms(table) == CANVAS:
        wanted |= {"canvas_id": ("id",), "number": ("sisuserid",)}
    # Reversed, so that of two headings for one field the earlier in our list wins.
    found = {
        field: names.index(name)
        for field, known in wanted.items()
        for name in reversed(known)
        if name in names
    }
    if not rows or {"login", "canvas_id"} & found.keys() or {"identifier", "grade"} <= {*names}:
        return found | ({"grade": names.index("grade")} if "grade" in names else {})
    # Moodle translates its headings, so its columns are known by their places and contents.
    emails = (at for at in range(len(header)) if _holds(rows, at, _EMAIL))
    if "email" not in found and (at := next(emails, None)) is not None:
        found["email"] = at
    if worksheet := _worksheet(table):
        return _worksheet_columns(rows, worksheet, found.get("email"))
    has_names = all(_holds(rows, at, re.compile(r"\D+")) for at in range(2))
    if found.keys() == {"email"} and found["email"] > 1 and has_names:
        found |= {"first_name": 0, "last_name": 1}
    return found if found.keys() - {"group", "groups", "section"} else {}


def _worksheet(table: Table) -> int:
    """Where the grade is, if this is Moodle's worksheet. The maximum follows it, alike for all."""
    header, *rows = table
    if not rows or re.search(r"\d", header[0]) or not _holds(rows, 0, _IDENTIFIER):
        return 0
    found = (_IDENTIFIER.fullmatch(row[0].strip()) for row in rows)
    word, *others = {it["word"] if it else "" for it in found}
    if others or (word.isascii() and not (word[:1].isupper() and len(word) > 4)):
        return 0
    alike = [
        at for at in range(3, len(header)) if len({tuple(it[at : at + 1]) for it in rows}) == 1
    ]
    maxima = [at for at in alike if _holds(rows, at, _MAXIMUM)]
    # A site may show no decimals. The two `Last modified (…)` headings then bear a number out.
    if (
        not maxima
        and sum(text.endswith((")", "\N{FULLWIDTH RIGHT PARENTHESIS}")) for text in header) > 1
    ):
        maxima = [at for at in alike if _holds(rows, at, re.compile(r"\d+"))][-1:]
    return next((at - 1 for at in maxima if at + 1 not in maxima), 0)


def _worksheet_columns(rows: Table, grade_at: int, email_at: int | None) -> dict[str, int]:
    """The status, a group and a marker may precede the grade. Only a group's will name a folder."""
    found = {"participant": 0, "grade": grade_at} | ({"email": email_at} if email_at else {})
    if email_at or (grade_at > 2 and 2 * len({tuple(row[1:2]) for row in rows}) > len(rows)):
        found["name"] = 1
    first = max(email_at or 0, found.get("name", 0)) + 2
    places = range(max(first, grade_at - 2), grade_at)
    return found | dict(zip(("group", "other_group"), places, strict=False))


def _holds(rows: Table, at: int, kind: re.Pattern[str]) -> bool:
    texts = [text for row in rows for text in map(str.strip, row[at : at + 1]) if text]
    return 2 * len(texts) > len(rows) and all(map(kind.fullmatch, texts))


def _is_student(values: dict[str, str], lms: str) -> bool:
    name = values.get("name") or f"{values.get('last_name', '')}, {values.get('first_name', '')}"
    if _TEST_LOGIN.fullmatch(values.get("login", "")):
        return False
    if lms == CANVAS and not any(values.get(it) for it in ("canvas_id", "number", "login")):
        return False
    own = (value for field, value in values.items() if "group" not in field)
    texts = {text.casefold() for text in own if re.search(r"\w", text)}
    return bool(texts - set(_NOT_STUDENTS)) and name.casefold() not in _NOT_STUDENTS


def _value(text: str) -> str:
    """A spreadsheet that takes an ID for a number may write 1001 as 1001.0."""
    tidy = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"^(\d+)[.,]00?$", r"\1", tidy)


def _person(values: dict[str, str]) -> Person:
    name, identifier = values.pop("name", ""), _IDENTIFIER.match(values.pop("participant", ""))
    groups = [values.pop("group", ""), values.pop("other_group", "")]
    groups += map(str.strip, values.pop("groups", "").split(","))
    person = Person(groups=[it for it in groups if it])
    vars(person).update(values)
    if identifier:
        person.participants, person.alias = [identifier["number"]], identifier["word"]
    if name and not person.has_name:
        person.set_name(name)
    person.on_roster = bool(person.has_name or person.handles or person.canvas_id)
    return person
