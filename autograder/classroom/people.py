"""Who is who. One student has several names: Canvas's, Moodle's, the roster's and their own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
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
    """Their numbers in Moodle's and Brightspace's downloads. A group can have the same number."""
    on_roster: bool = False
    alias: str = ""
    """Moodle's word for a participant, which is everyone's name in blind marking."""
    groups: list[str] = field(default_factory=list)
    is_stand_in: bool = False
    """Made up from a download, and found on no roster so far."""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.id

    @property
    def has_name(self) -> bool:
        return bool(self.first_name or self.last_name)

    @property
    def handles(self) -> list[str]:
        return [it for it in (self.login, self.number, self.email, self.email.split("@")[0]) if it]

    def set_name(self, name: str) -> None:
        if "," in name and not _SUFFIX.fullmatch(name.split(",", 1)[1].strip()):
            self.last_name, self.first_name = map(str.strip, name.split(",", 1))
        else:
            name, comma, suffix = name.strip().partition(",")
            self.first_name, _, last = name.rpartition(" ")
            self.last_name = last + comma + suffix

    def is_named(self, name: str) -> bool:
        return plain(name) in {plain(self.name), plain(self.last_name + self.first_name)} - {""}

    def is_called(self, name: str) -> bool:
        return self.is_named(name) or plain(name) in {*map(plain, [self.id, *self.handles])} - {""}

    def may_be_called(self, name: str) -> bool:
        """Looser, for a name beside a number of theirs: it may have more or fewer parts."""
        fewer, more = sorted([words(self.name), words(name)], key=len)
        as_in_canvas = plain(self.last_name + self.first_name[:1])
        return (
            self.is_called(name)
            or (len(fewer) > 1 and fewer <= more)
            or (bool(self.first_name) and " " not in name and plain(name).startswith(as_in_canvas))
        )


class People:
    def __init__(self, folder: CourseFolder, gradebook: Gradebook) -> None:
        self._file, self.gradebook = folder.root / STUDENTS, gradebook
        self.by_id = {id: Person(**fields) for id, fields in read_json(self._file).items()}
        self.has_new_groups = False
        # nbgrader's own commands, and Formgrader, add and rename students too.
        for student in gradebook.students:
            person = self.by_id.setdefault(student.id, Person(student.id))
            for name in ("first_name", "last_name", "email"):
                setattr(person, name, getattr(student, name) or getattr(person, name))

    @property
    def has_roster(self) -> bool:
        return any(person.on_roster for person in self.by_id.values())

    def counted(self, among: Iterable[Person]) -> list[Person]:
        """Once there is a roster, a stand-in is in no total."""
        has_roster = self.has_roster
        return [it for it in among if not (it.is_stand_in and has_roster)]

    def save(self) -> None:
        write_json(self._file, {id: asdict(person) for id, person in sorted(self.by_id.items())})
        entered = {s.id: (s.first_name, s.last_name, s.email) for s in self.gradebook.students}
        for person in self.by_id.values():
            if entered.get(person.id) != (person.first_name, person.last_name, person.email):
                self.gradebook.update_or_create_student(
                    person.id,
                    first_name=person.first_name,
                    last_name=person.last_name,
                    email=person.email,
                )

    def enrol(self, roster: list[Person]) -> dict[str, str]:
        """Add the roster's students, or what it knows of them. Gives whom each stand-in was for."""
        listed: set[str] = set()
        stood_for: dict[str, str] = {}
        names = Counter(plain(row.name) for row in roster)
        groups = {group for row in roster for group in row.groups}
        self.has_new_groups |= bool(groups)
        for other in self.by_id.values():
            other.groups = [group for group in other.groups if group not in groups]
        for row in roster:
            found = self.candidates(row, names[plain(row.name)] == 1, {*listed, *stood_for})
            # An id such as `participant-7` is not worth keeping once the name is known.
            lasting = (it for it in found if not (row.on_roster and _is_blind(it, row)))
            person = next((it for it in lasting if it.id not in stood_for), None)
            if person and _differ(person, row) and person.id in listed:
                raise ClassroomError(
                    f"In the roster, {person.name} and {row.name} share an ID or an email address."
                )
            for other in self.by_id.values() if row.participants else ():
                other.participants = sorted(set(other.participants) - set(row.participants))
            if person is None:
                person = self._add_row(row, listed)
            else:
                if groups and person.id not in listed:
                    person.groups = []
                _merge(person, row)
            listed.add(person.id)
            stood_for |= {it.id: person.id for it in found if not it.on_roster and it is not person}
        return stood_for

    def candidates(self, row: Person, by_name: bool, taken: Collection[str] = ()) -> list[Person]:
        """Those who are this row of a roster: the surest first, and then any stand-ins."""
        found = [it for it in self.by_id.values() if _share_key(it, row)]
        found += [it for it in self.by_id.values() if _share_number(it, row)]
        free = [it for it in self.by_id.values() if it.id not in taken and not _differ(it, row)]
        signs = [*row.handles, *([row.name, row.last_name + row.first_name] if by_name else [])]
        alike = [it for it in free if any(map(it.is_called, signs))]
        known = [it for it in alike if it.on_roster]
        if len(known) > 1:
            known = [it for it in known if any(map(it.is_called, row.handles))]
        found += known if len(known) == 1 else []
        others = Counter(plain(it.name) for it in alike if not it.on_roster)
        found += [
            it
            for it in alike
            if others[plain(it.name)] == 1 and (it.is_stand_in or len(alike) == 1)
        ]
        return sorted({it.id: it for it in found}.values(), key=lambda it: not it.on_roster)

    def called(self, name: str) -> list[Person]:
        """By an id, an email address, a username, a student number or a name."""
        everyone = self.by_id.values()
        exact = [it for it in everyone if name.casefold() in map(str.casefold, it.handles)]
        exact = [self.by_id[name]] if name in self.by_id else exact
        return enrolled_first(exact or [it for it in everyone if it.is_called(name)])

    def one_called(self, name: str) -> Person:
        """For a student whom the instructor names."""
        found = self.called(name)
        if len(found) == 1:
            return found[0]
        if found:
            ids = " or ".join(sorted(it.id for it in found))
            raise ClassroomError(f"Several students are called {name}. Give {ids}.")
        raise ClassroomError(f"No student is called {name!r}. {STUDENTS} lists them.")

    def groups_called(self, name: str) -> dict[str, list[Person]]:
        """An LMS drops some of a name's characters, so `Team 1.1` and `Team 11` may both fit."""
        groups: dict[str, list[Person]] = {}
        for person in self.by_id.values():
            for group in person.groups:
                if plain(group) == plain(name):
                    groups.setdefault(group, []).append(person)
        return groups

    def add(self, person: Person) -> Person:
        wishes = (person.login, person.email.partition("@")[0], person.name, person.number)
        wish = next(filter(None, map(_slug, wishes)), "student")
        marks = [*filter(None, [person.canvas_id, *person.participants])]
        ids: Iterable[str] = (
            f"{wish}-{_slug(marks[0]) if marks and n == 2 else n}" if n > 1 else wish
            for n in count(1)
        )
        taken = {id.casefold() for id in self.by_id}
        person.id = next(id for id in ids if id not in taken)
        self.by_id[person.id] = person
        return person

    def remove(self, id: str) -> None:
        self.gradebook.remove_student(id)
        del self.by_id[id]
        self.save()

    def _add_row(self, row: Person, listed: Collection[str]) -> Person:
        """A row that may be any of several students must not become one more."""
        earlier = (it for it in self.by_id.values() if it.on_roster and it.id not in listed)
        if not row.on_roster or any(
            it.is_named(row.name) and not _differ(it, row) for it in earlier
        ):
            row.on_roster, row.is_stand_in = False, True
        if row.participants and not (row.has_name or row.handles):
            row.set_name(f"{row.alias} {row.participants[0]}")
        return self.add(row)


def enrolled_first(people: list[Person]) -> list[Person]:
    return [it for it in people if it.on_roster] or people


def plain(name: str) -> str:
    """Letters and digits alone, without accents, as Canvas writes a name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()


def words(name: str) -> set[str]:
    return set(map(plain, re.split(r"[\s_,./()-]+", name))) - {""}


def _share_key(one: Person, other: Person) -> bool:
    pairs = [(getattr(one, key).casefold(), getattr(other, key).casefold()) for key in _KEYS]
    return any(ours and ours == theirs for ours, theirs in pairs)


def _share_number(person: Person, row: Person) -> bool:
    """Such a number may be a group's, or of another kind, so the names must agree as well."""
    # A plain roster's `ID` column may hold Canvas's.
    crossed = {(person.number, row.canvas_id), (person.canvas_id, row.number)}
    is_crossed = not (person.canvas_id and row.canvas_id) and any(a == b != "" for a, b in crossed)
    if not is_crossed and not set(person.participants) & set(row.participants):
        return False
    is_nameless = not row.has_name and (is_crossed or person.on_roster)
    is_alike = person.may_be_called(row.name) or row.may_be_called(person.name)
    return is_alike or is_nameless or _is_blind(person, row)


def _is_blind(person: Person, row: Person) -> bool:
    word = plain(row.alias)
    return bool(word) and not person.on_roster and plain(person.name).startswith(word)


def _differ(one: Person, other: Person) -> bool:
    pairs = [(getattr(one, key).casefold(), getattr(other, key).casefold()) for key in _KEYS]
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _merge(person: Person, row: Person) -> None:
    participants = sorted({*person.participants, *row.participants})
    groups = sorted({*person.groups, *row.groups})
    if row.has_name:
        person.first_name = person.last_name = ""
    vars(person).update({name: value for name, value in vars(row).items() if value})
    person.participants, person.groups = participants, groups
    person.is_stand_in &= not person.on_roster


def _slug(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[^\w.]+", "-", "".join(letters).casefold())[:_LONGEST_ID].strip("-._")
