"""`import`: from a download to nbgrader's `submitted` folder."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.classroom.folder import LOG, CourseFolder, read_json, write_json
from autograder.classroom.intake.archives import identity_of, is_zip
from autograder.classroom.intake.companions import Companions
from autograder.classroom.intake.lms_names import Sender, Senders
from autograder.classroom.intake.placing import Download, HandIn, Place
from autograder.classroom.intake.staging import Staged, shown
from autograder.classroom.masters import Master
from autograder.classroom.people import People, Person
from autograder.classroom.rebuild import answers_given
from autograder.matching.saved import read_saved


@dataclass
class Imported:
    placed: int = 0
    unchanged: int = 0
    redated: int = 0
    dates_kept: int = 0
    """Unchanged work that did not take the date which was given."""
    students: set[str] = field(default_factory=set)
    newcomers: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)


def import_work(
    folder: CourseFolder,
    people: People,
    source: Path,
    lessons: Sequence[str],
    student: str,
    received: datetime | None,
    force: bool = False,
) -> Imported:
    """The whole download is read before anything in the course folder changes."""
    masters = {name: Master(folder, name) for name in folder.assignments()}
    download = Download(identity_of(source), received, force)
    with tempfile.TemporaryDirectory() as staging:
        staged = Staged(source, Path(staging), masters)
        result = Imported(unplaced=staged.refused)
        notebooks = {it.trail: it.lesson for it in staged.notebooks}
        senders = Senders(masters, staged.typed, notebooks, student)
        origins = {trail: senders.origin_of(trail) for trail in notebooks}
        owners = _owners(people, [it.sender for it in origins.values() if it], result)
        copies = defaultdict(list)
        for it in staged.notebooks:
            if not (origin := origins[it.trail]):
                result.unplaced.append(f"{shown(it.trail)}: it names no student; use --student")
            elif it.lesson not in lessons:
                result.unplaced.append(f"{shown(it.trail)}: {it.lesson} was not asked for")
            else:
                copies[owners[origin.sender], it.lesson].append((it, origin))
        people.save()
        companions = Companions(staged, senders, origins)
        for (owner, lesson), rivals in sorted(copies.items()):
            best, origin = max(rivals, key=lambda it: (it[0].answers, it[1].upload, it[0].modified))
            master, notebook = masters[lesson], best.file.read_bytes()
            result.students.add(owner)
            result.unplaced += [
                f"{shown(it.trail)}: {best.trail[-1]} has more answers or is newer, and was taken"
                for it, _ in rivals
                if it.file.read_bytes() != notebook
            ]
            if origin.is_late:
                result.remarks.append(f"{owner}, {lesson}: Canvas marks it late.")
            place = Place(folder, master, owner)
            helpers = companions.helpers_of(best, origin, HandIn(notebook).code(master))
            if place.held and source.is_file() and not is_zip(source.name):
                # A notebook that comes alone says nothing of the folder that it lay in.
                helpers = dict(place.held.helpers)
            if place.held and not best.answers and _has_answers(master, place.held):
                result.unplaced.append(
                    f"{shown(best.trail)}: it is blank, and {owner} has work here"
                )
                continue
            new, stamp = HandIn(notebook, helpers), companions.stamp_of(best)
            if said := _settle(place, master, new, download, stamp, result):
                result.remarks.append(f"{owner}, {lesson}: {said}")
        result.unplaced += companions.left_over()
    log = read_json(folder.root / LOG)
    log[str(source.resolve())] = result.remarks + result.unplaced
    write_json(folder.root / LOG, log)
    return result


def _has_answers(master: Master, hand_in: HandIn) -> bool:
    return answers_given(master, read_saved(hand_in.notebook)) > 0


def _settle(
    place: Place,
    master: Master,
    new: HandIn,
    download: Download,
    stamp: bytes | None,
    result: Imported,
) -> str:
    """Place the work or leave it, and give what the instructor should know of that."""
    if place.held and place.held.work(master) == new.work(master):
        said = place.redate(download)
        result.unchanged += 1
        result.redated += bool(said)
        result.dates_kept += bool(download.received and not place.is_dated(download.received))
        return said
    if place.has_moved_on_from(download):
        return "a later download replaced this work, and stays; --force brings this one back."
    kept = place.put(new, download, stamp)
    result.placed += 1
    return f"it replaces an earlier hand-in, now {kept}." if kept else ""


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
