"""`import`: from a download to nbgrader's `submitted` folder."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.classroom.folder import LOG, CourseFolder, read_json, write_json
from autograder.classroom.intake.archives import identity_of, is_zip
from autograder.classroom.intake.companions import Companions
from autograder.classroom.intake.lms_forms import Origin, Sender
from autograder.classroom.intake.lms_names import Senders
from autograder.classroom.intake.moving import move_work
from autograder.classroom.intake.owners import Finder, Owners
from autograder.classroom.intake.placing import Download, HandIn, Place
from autograder.classroom.intake.staging import Found, Staged, shown
from autograder.classroom.masters import Master
from autograder.classroom.people import People, words
from autograder.classroom.rebuild import answers_given
from autograder.matching.saved import read_saved

Copies = dict[tuple[str, str], list[tuple[Found, Origin]]]
"""The notebooks in a download, by their owner and lesson."""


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
        others = [it.trail for it in staged.others]
        senders = Senders(
            people, masters, staged.typed, staged.receipts, notebooks, others, bool(student)
        )
        origins = {trail: senders.origin_of(trail) for trail in notebooks}
        wanted = [(it, origins[it.trail]) for it in staged.notebooks if it.lesson in lessons]
        result.unplaced += [
            f"{shown(it.trail)}: {it.lesson} was not asked for"
            for it in staged.notebooks
            if it.lesson not in lessons
        ]
        known = set(people.by_id)
        seen = {*filter(None, map(senders.named_by_lms, notebooks))}
        finder = Finder(people, senders.namesakes, _groups_before(folder, download))
        owners = {
            sender: finder.named_by_instructor(student, seen)
            if student
            else finder.owners_of(sender)
            for sender in dict.fromkeys(origin.sender for _, origin in wanted if origin)
        }
        people.save()
        result.newcomers = sorted(set(people.by_id) - known)
        result.remarks += [f"{it.said}." for it in owners.values() if it.ids and it.said]
        copies: Copies = defaultdict(list)
        for it, origin in wanted:
            if not origin:
                result.unplaced.append(f"{shown(it.trail)}: it names no student; use --student")
            elif not (whose := owners[origin.sender]).ids:
                result.unplaced.append(f"{shown(it.trail)}: {whose.said}")
            else:
                for owner in whose.ids:
                    copies[owner, it.lesson].append((it, origin))
        result.remarks += _taken_back(folder, people, copies, owners, download, bool(student))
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
            if not place.has_moved_on_from(download):
                place.share_with(owners[origin.sender].group)
        result.unplaced = list(dict.fromkeys(result.unplaced + companions.left_over()))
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


def _groups_before(folder: CourseFolder, download: Download) -> dict[str, list[str]]:
    """Groups change during a term, and an old download must not go to the new members."""
    groups = defaultdict(set)
    for lesson in folder.assignments():
        for student in folder.submitters(lesson):
            record = folder.import_record(lesson, student)
            if record.get("brought") == download.identity and record.get("group"):
                groups[record["group"]].add(student)
    return {group: sorted(members) for group, members in groups.items()}


def _taken_back(
    folder: CourseFolder,
    people: People,
    copies: Copies,
    owners: Mapping[Sender, Owners],
    download: Download,
    is_named: bool,
) -> Iterator[str]:
    """Correct an earlier import of these files, made before the roster said whose they are.

    Equal content alone is no reason, since two students can hand in one notebook.
    """
    here = defaultdict(list)
    for (_, lesson), rivals in copies.items():
        for found, origin in rivals:
            here[lesson, hashlib.sha256(found.file.read_bytes()).digest()].append((found, origin))
    for lesson in sorted({lesson for _, lesson in copies}):
        for holder in folder.submitters(lesson):
            if (holder, lesson) in copies or not (person := people.by_id.get(holder)):
                continue
            is_from_here = folder.import_record(lesson, holder).get("brought") == download.identity
            is_anonymous = person.name.startswith("anon_")
            digest = hashlib.sha256(folder.handed_in(lesson, holder)).digest()
            for found, origin in here[lesson, digest]:
                ids = owners[origin.sender].ids
                is_enrolled = all(people.by_id[id].on_roster for id in ids)
                is_made_up = words(person.name) <= words("/".join(found.trail)) or is_from_here
                is_stand_in = is_anonymous or (is_enrolled and is_made_up)
                is_misplaced = is_from_here or origin.sender.number in person.participants
                # With --student, one file may be given to each member of a group in turn.
                if (is_stand_in and not person.on_roster) or (is_misplaced and not is_named):
                    yield move_work(folder, people, lesson, holder, ids)
                    break
