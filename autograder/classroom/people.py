"""Who is who. One student has several names: Canvas's, Moodle's, the roster's and their own."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import count

from nbgrader.api import Gradebook

from autograder.classroom.folder import CourseFolder, read_json, write_json
from autograder.errors import ClassroomError

STUDENTS = "students.json"
_KEYS = ("canvas_id", "number", "login", "email")
_LONGEST_ID = 60
_SUFFIX = re.compile(r"[JS]r\.?|III?|IV")


@dataclass
class Person:
    id: str = ""
    """nbgrader's student id, which names their folders and never changes."""
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    login: str = ""
    number: str = ""
    canvas_id: str = ""
    section: str = ""
    participants: list[str] = field(default_factory=list)
    """Moodle gives a student a new number for each assignment."""
    on_roster: bool = False

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.id

    def set_name(self, name: str) -> None:
        if "," in name and not _SUFFIX.fullmatch(name.split(",", 1)[1].strip()):
            self.last_name, self.first_name = map(str.strip, name.split(",", 1))
        else:
            name, comma, suffix = name.strip().partition(",")
            self.first_name, _, last = name.rpartition(" ")
            self.last_name = last + comma + suffix

    def is_called(self, name: str) -> bool:
        forms = [self.first_name + self.last_name, self.last_name + self.first_name, self.id]
        forms += [self.login, self.number, self.email, self.email.partition("@")[0]]
        return _plain(name) in set(map(_plain, forms)) - {""}


class People:
    def __init__(self, folder: CourseFolder, gradebook: Gradebook) -> None:
        self._file, self._gradebook = folder.root / STUDENTS, gradebook
        self.by_id = {id: Person(**fields) for id, fields in read_json(self._file).items()}
        # nbgrader's own commands, and Formgrader, add and rename students too.
        for student in gradebook.students:
            person = self.by_id.setdefault(student.id, Person(student.id))
            for name in ("first_name", "last_name", "email"):
                setattr(person, name, getattr(student, name) or getattr(person, name))

    def save(self) -> None:
        write_json(self._file, {id: asdict(person) for id, person in sorted(self.by_id.items())})
        entered = {s.id: (s.first_name, s.last_name, s.email) for s in self._gradebook.students}
        for person in self.by_id.values():
            if entered.get(person.id) != (person.first_name, person.last_name, person.email):
                self._gradebook.update_or_create_student(
                    person.id,
                    first_name=person.first_name,
                    last_name=person.last_name,
                    email=person.email,
                )

    def enrol(self, roster: list[Person]) -> None:
        """Add the roster's students, or what it knows about those who are here already."""
        listed: set[str] = set()
        for row in roster:
            person = self._by_key(row)
            if person and _differ(person, row) and person.id in listed:
                raise ClassroomError(
                    f"In the roster, {person.name} and {row.name} share an ID or an email address."
                )
            if person is None and sum(other.name == row.name for other in roster) == 1:
                words = [row.name, row.last_name + row.first_name, row.login, row.number]
                words.append(row.email.partition("@")[0])
                alike = [it for word in words for it in self._called(word, row)]
                free = {it.id: it for it in alike if it.id not in listed}
                person = next(iter(free.values())) if len(free) == 1 else None
            if person:
                # An earlier import may have given this number to a namesake that it had to invent.
                for other in self.by_id.values():
                    other.participants = sorted(set(other.participants) - set(row.participants))
                _merge(person, row)
            listed.add((person or self._add(row)).id)

    def identify(self, seen: Person, namesakes: bool = False) -> Person:
        """Find the sender of a file, or add them. Two who may differ are never made one."""
        person = self._by_key(seen)
        if person is None and not namesakes:
            alike = self._called(seen.name, seen)
            person = alike[0] if len(alike) == 1 else None
        if person is None:
            return self._add(seen)
        person.canvas_id = person.canvas_id or seen.canvas_id
        person.participants = sorted({*person.participants, *seen.participants})
        return person

    def _by_key(self, seen: Person) -> Person | None:
        for person in sorted(self.by_id.values(), key=lambda it: not it.on_roster):
            keys = [(getattr(person, key), getattr(seen, key)) for key in _KEYS]
            # A plain roster's `ID` column may hold Canvas's.
            keys += [] if person.canvas_id else [(person.number, seen.canvas_id)]
            keys += [] if seen.canvas_id else [(person.canvas_id, seen.number)]
            if any(ours and ours.casefold() == theirs.casefold() for ours, theirs in keys):
                return person
            if set(person.participants) & set(seen.participants):
                return person
        return None

    def _called(self, name: str, seen: Person) -> list[Person]:
        possible = [it for it in self.by_id.values() if not _differ(it, seen)]
        exact = [it for it in possible if it.id == name]
        return exact or [it for it in possible if it.is_called(name)]

    def _add(self, person: Person) -> Person:
        words = (person.login, person.email.partition("@")[0], person.name, person.number)
        wish = next(filter(None, map(_slug, words)), "student")
        marks = [*filter(None, [person.canvas_id, *person.participants])]
        ids: Iterable[str] = (
            f"{wish}-{_slug(marks[0]) if marks and n == 2 else n}" if n > 1 else wish
            for n in count(1)
        )
        taken = {id.casefold() for id in self.by_id}
        person.id = next(id for id in ids if id not in taken)
        self.by_id[person.id] = person
        return person


def _differ(one: Person, other: Person) -> bool:
    pairs = [(getattr(one, key).casefold(), getattr(other, key).casefold()) for key in _KEYS]
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _merge(person: Person, row: Person) -> None:
    participants = sorted({*person.participants, *row.participants})
    if row.first_name or row.last_name:
        person.first_name = person.last_name = ""
    vars(person).update({name: value for name, value in vars(row).items() if value})
    person.participants = participants


def _plain(name: str) -> str:
    """Letters and digits alone, without accents, as Canvas writes a name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()


def _slug(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[^\w.]+", "-", "".join(letters).casefold())[:_LONGEST_ID].strip("-._")
