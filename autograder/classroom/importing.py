"""`import`: from a download to nbgrader's `submitted` folder."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.classroom.archives import Member, members_of
from autograder.classroom.folder import TIMESTAMP, CourseFolder, read_json, write_json
from autograder.classroom.masters import Master, lesson_of
from autograder.classroom.people import People, Person
from autograder.classroom.rebuild import answers_given, rebuild
from autograder.classroom.senders import Origin, Sender, Senders, Trail, own_name
from autograder.files import write_whole
from autograder.matching.saved import read_saved

LOG = "imports.json"
_MANIFEST = "manifest.json"
_ASK = "if it is meant as the work, ask for the .ipynb file"
_OTHER_LESSON = "it is none of this folder's lessons; `init . --lessons N` adds one"


@dataclass
class Imported:
    placed: int = 0
    unchanged: int = 0
    students: set[str] = field(default_factory=set)
    newcomers: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Found:
    trail: Trail
    file: Path
    modified: tuple[int, ...]
    lesson: str = ""
    answers: int = 0


def import_work(
    folder: CourseFolder,
    people: People,
    source: Path,
    lessons: Sequence[str],
    student: str,
    received: datetime | None,
) -> Imported:
    """The whole download is read before anything in the course folder changes."""
    masters = {name: Master(folder, name) for name in folder.assignments()}
    result = Imported()
    with tempfile.TemporaryDirectory() as staging:
        found, typed = _stage(source, Path(staging), masters, result)
        notebooks = {it.trail: it.lesson for it in found if it.lesson}
        senders = Senders(masters, typed, notebooks)
        given = Origin(Sender(student)) if student else None
        origins = {trail: given or senders.origin_of(trail) for trail in notebooks}
        owners = _owners(people, [it.sender for it in origins.values() if it], result)
        copies = defaultdict(list)
        for it in (it for it in found if it.lesson):
            if not (origin := origins[it.trail]):
                result.unplaced.append(f"{_shown(it.trail)}: it names no student; use --student")
            elif it.lesson not in lessons:
                result.unplaced.append(f"{_shown(it.trail)}: {it.lesson} was not asked for")
            else:
                copies[owners[origin.sender], it.lesson].append((it, origin))
        people.save()
        companions = [it for it in found if not it.lesson]
        unused = set(companions)
        for (owner, lesson), rivals in sorted(copies.items()):
            best, origin = max(rivals, key=lambda it: (it[0].answers, it[1].upload, it[0].modified))
            result.students.add(owner)
            result.unplaced += [
                f"{_shown(it.trail)}: {best.trail[-1]} has more answers or is newer, and was taken"
                for it, _ in rivals
                if it.file.read_bytes() != best.file.read_bytes()
            ]
            if origin.is_late:
                result.remarks.append(f"{owner}, {lesson}: Canvas marks it late.")
            beside = [it for it in companions if _goes_with(it, best, origin, senders)]
            unused -= set(beside)
            _place(folder, masters[lesson], owner, best, beside, received, result)
        result.unplaced += [
            f"{_shown(it.trail)}: no lesson's notebook is beside it; {_ASK}"
            for it in companions
            if it in unused
        ]
    log = read_json(folder.root / LOG)
    log[str(source.resolve())] = result.remarks + result.unplaced
    write_json(folder.root / LOG, log)
    return result


def _stage(
    source: Path, staging: Path, masters: Mapping[str, Master], result: Imported
) -> tuple[list[_Found], dict[Trail, str]]:
    found: list[_Found] = []
    typed = {}
    for member in members_of(source):
        trail, name = (source.resolve().name, *member.path), member.path[-1]
        file = staging / str(len(found))
        if member.refusal:
            result.unplaced.append(f"{_shown(trail)}: {member.refusal}")
        elif name == _MANIFEST:
            typed[trail[:-1]] = _typed_name(member)
        elif name == TIMESTAMP or name.endswith(".py"):
            file.write_bytes(member.content)
            found.append(_Found(trail, file, member.modified))
        elif master := lesson_of(handed := read_saved(member.content), masters.values()):
            file.write_bytes(member.content)
            answers = answers_given(master, handed)
            found.append(_Found(trail, file, member.modified, master.name, answers))
        elif not handed.lesson.startswith("00_"):
            why = _OTHER_LESSON if handed.cells else f"it is no notebook; {_ASK}"
            result.unplaced.append(f"{_shown(trail)}: {why}")
    return found, typed


def _typed_name(manifest: Member) -> str:
    with suppress(ValueError, RecursionError):
        match json.loads(manifest.content):
            case {"name": str(name)}:
                return " ".join(name.encode(errors="replace").decode().split())
    return ""


def _owners(people: People, senders: Iterable[Sender], result: Imported) -> dict[Sender, str]:
    distinct = list(dict.fromkeys(senders))
    in_moodle = Counter(sender.name for sender in distinct if sender.participant)
    has_roster = any(person.on_roster for person in people.by_id.values())
    owners, known = {}, set(people.by_id)
    for sender in distinct:
        seen = Person(canvas_id=sender.canvas_id, participants=sender.participant.split())
        seen.set_name(sender.name)
        namesakes = in_moodle[sender.name] > 1
        person = people.identify(seen, namesakes)
        owners[sender] = person.id
        if namesakes and not person.on_roster:
            result.remarks.append(
                f"{person.id}: several students are called {sender.name}. "
                "To tell them apart, import this again with its grading worksheet as --roster."
            )
        elif has_roster and not person.on_roster:
            result.remarks.append(
                f"{person.id}: {sender.name} matches no one student on the roster. "
                "Add them to it, or import their file alone with --student and their email address."
            )
    result.newcomers = sorted(set(people.by_id) - known)
    return owners


def _goes_with(companion: _Found, notebook: _Found, origin: Origin, senders: Senders) -> bool:
    """Files in one folder go together, unless it is the top of a download that many share."""
    if companion.trail[:-1] != notebook.trail[:-1]:
        return False
    other = senders.origin_of(companion.trail)
    return other is not None and other.sender == origin.sender


def _place(
    folder: CourseFolder,
    master: Master,
    student: str,
    found: _Found,
    companions: Sequence[_Found],
    received: datetime | None,
    result: Imported,
) -> None:
    file, content = folder.notebook("submitted", master.name, student), found.file.read_bytes()
    whose, stamp = f"{student}, {master.name}", file.with_name(TIMESTAMP)
    before = file.read_bytes() if file.exists() else None
    if before and not found.answers and answers_given(master, read_saved(before)):
        result.unplaced.append(f"{_shown(found.trail)}: it is blank, and {student} has work here")
        return
    # A hand-in zip brings earlier lessons again, which keep their date unless they were changed.
    if before and _work_in(master, before) == _work_in(master, content):
        result.unchanged += 1
    else:
        if before:
            kept = folder.keep(before, student, master.name)
            result.remarks.append(f"{whose}: it replaces an earlier hand-in, now {kept}.")
        stamp.unlink(missing_ok=True)
        write_whole(file, content)
        result.placed += 1
    if received and not stamp.exists():
        write_whole(stamp, received.isoformat())
    for companion in companions:
        name = own_name(companion.trail[-1])
        # A student could put a date of their own into a zip, but not into the exchange's folders.
        is_zipped = any(part.lower().endswith(".zip") for part in companion.trail)
        if name != TIMESTAMP or not (stamp.exists() or is_zipped):
            write_whole(file.with_name(name), companion.file.read_bytes())


def _work_in(master: Master, content: bytes) -> list[tuple[str, str]]:
    cells, _ = rebuild(master, read_saved(content))
    return [(cell.role, cell.text) for cell in cells if cell.is_own_work]


def _shown(trail: Trail) -> str:
    return "/".join(trail[1:])
