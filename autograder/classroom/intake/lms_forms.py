"""What Canvas, Moodle, Brightspace and Blackboard put before the name of a student's file."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from nbgrader.utils import parse_utc

from autograder.classroom.people import People
from autograder.classroom.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE

_CANVAS_IDS = re.compile(r"(?=(?P<late>_LATE|_late)?_(?P<id>[1-9]\d*)_(?P<file>\d+)_.)")
_CANVAS_QUIZ = re.compile(r"(?P<name>.*?)_?(?P<id>\d+)_question_\d+_(?P<file>\d+)_(?=.)")
_CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon_[A-Za-z0-9]+)_(?P<file>\d+)_(?=.)")
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d*))?_assignsubmission_(file_?)?")
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ ?- (?P<name>.+?) ?- (?P<time>((?! - ).)*\b20\d\d\b((?! - ).)*)( - |$)"
)
_BLACKBOARD = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(-\d\d){5})(_|\.txt$)")
SHORT = 2
"""A number of no more digits is likelier a group's or a lesson's than one of Canvas's IDs."""


@dataclass(frozen=True)
class Sender:
    name: str
    lms: str = ""
    number: str = ""
    """Canvas's user ID, or the number that Moodle or Brightspace gives a student or a group."""
    doubt: str = ""
    """Why the name cannot be read with certainty."""


@dataclass(frozen=True)
class Origin:
    sender: Sender
    is_late: bool = False
    upload: int = 0
    """Grows with the time of the upload."""
    prefix: int = 0
    """How many of the name's characters are the LMS's."""


class Forms:
    """Reads the names in one folder. `receipts` holds the first line of each of Blackboard's."""

    def __init__(
        self,
        people: People,
        lessons: Collection[str],
        names: Collection[str],
        receipts: Mapping[str, str],
    ) -> None:
        self._people, self._lessons, self._receipts = people, tuple(lessons), receipts
        self._holders = {it.canvas_id or it.number: it for it in people.by_id.values()}
        self._holders |= {it.canvas_id: it for it in people.by_id.values()}
        heads = {found["head"] for found in map(_BLACKBOARD.match, names) if found}
        self._shared_head = len(os.path.commonprefix(list(heads)))
        self._readings = {name: self._canvas_readings(name) for name in names}

    def read(self, name: str) -> Origin | None:
        """A student chooses the end of the name, so the form that ends first is the LMS's."""
        canvas = self._quiz(name) or self._canvas(name)
        found = [self._moodle(name), self._brightspace(name), self._blackboard(name)]
        if canvas and (self.is_vouched_for(canvas.sender) or not any(found)):
            return canvas
        return min(filter(None, found), key=lambda it: it.prefix, default=None)

    def is_vouched_for(self, sender: Sender) -> bool:
        """Whether a known student has both this Canvas ID and this name or group."""
        holder = self._holders.get(sender.number) if sender.number else None
        groups = self._people.groups_called(sender.name).values() if holder else ()
        return bool(
            holder and (holder.may_be_called(sender.name) or any(holder in it for it in groups))
        )

    def _canvas_readings(self, name: str) -> list[Origin]:
        """Both a group's name and the file's own may have numbers that look like the two IDs."""
        found: list[Origin] = []
        for ids in _CANVAS_IDS.finditer(name, 1):
            if found and ids.start() >= found[-1].prefix:
                break
            is_file_name = len(ids["file"]) <= SHORT or name.startswith(
                self._lessons, ids.start("file")
            )
            if not found or not (is_file_name or ids["id"] == found[-1].sender.number):
                sender = Sender(name[: ids.start()], CANVAS, ids["id"])
                found.append(
                    Origin(sender, bool(ids["late"]), int(ids["file"]), ids.end("file") + 1)
                )
        return found

    def _canvas(self, name: str) -> Origin | None:
        if found := _CANVAS_ANONYMOUS.match(name):
            sender = Sender(found["name"], CANVAS)
            return Origin(sender, bool(found["late"]), int(found["file"]), found.end())
        readings = self._readings[name]
        if len(readings) < 2 or readings[0].is_late:
            return next(iter(readings), None)
        vouched = [it for it in readings if self.is_vouched_for(it.sender)]
        named = [it for it in readings if self._is_known_name(it.sender.name)]
        long = [it for it in readings if len(it.sender.number) > SHORT]
        known = [it for it in long if it.sender.number in self._holders]
        for likely in (vouched, named, long, known):
            if len(likely) == 1:
                return likely[0]
        # No two uploads have one ID, so a number that ends several names is the students' own.
        alike = [it for it in self._readings.values() if len(it) > 1]
        rivals = {it[1].upload for it in alike if it[0].sender == readings[0].sender}
        if not known and len(rivals) == 1:
            return readings[0]
        return _doubted(readings, "Canvas's gradebook export, and then its list of groups,")

    def _quiz(self, name: str) -> Origin | None:
        """The user ID is joined to the name, which may itself end in digits."""
        found = _CANVAS_QUIZ.match(name)
        if not found or _CANVAS_IDS.search(name[: found.end("id") + 2]):
            return None
        start, digits = found["name"], found["id"]
        senders = [Sender(start + digits[:at], CANVAS, digits[at:]) for at in range(len(digits))]
        exact = [it for it in senders if self._is_known_name(it.name)]
        vouched = [it for it in exact if self.is_vouched_for(it)]
        sender = [*vouched, *(exact if senders[0].number not in self._holders else []), *senders][0]
        return Origin(sender, False, int(found["file"]), found.end())

    def _is_known_name(self, name: str) -> bool:
        return bool(self._people.called(name) or self._people.groups_called(name))

    def _moodle(self, name: str) -> Origin | None:
        if not (found := _MOODLE.match(name)):
            return None
        return Origin(Sender(found["name"], MOODLE, found["id"] or ""), prefix=found.end())

    def _brightspace(self, name: str) -> Origin | None:
        if not (found := _BRIGHTSPACE.match(name)):
            return None
        upload = 0
        # A date in another language leaves the order to the files' own times.
        with suppress(ValueError, OverflowError):
            time = re.sub(r"\b(\d\d?)(\d\d)( ?[AP]M)?$", r"\1:\2\3", found["time"])
            upload = int(f"{parse_utc(time):%Y%m%d%H%M}")
        sender = Sender(found["name"], BRIGHTSPACE, f"d2l-{found['id']}")
        return Origin(sender, False, upload, found.end())

    def _blackboard(self, name: str) -> Origin | None:
        """Both the assignment's name and the username may hold underscores."""
        if not (found := _BLACKBOARD.match(name)):
            return None
        upload, receipt = int(found["time"].replace("-", "")), name[: found.end("time")] + ".txt"
        readings = [
            Origin(Sender(login, BLACKBOARD), False, upload, found.end())
            for login in self._logins(found["head"])
        ]
        signed = [it for it in readings if f"({it.sender.name})" in self._receipts.get(receipt, "")]
        likely = signed or [it for it in readings if self._is_known_name(it.sender.name)]
        if len(likely) > 1:
            return _doubted(likely, "the whole download, with its receipts, and the gradebook")
        return (likely or readings)[-1]

    def _logins(self, head: str) -> Iterator[str]:
        """The assignment's name is the same in all the folder's files, if it holds only one."""
        ends = [it.end() for it in re.finditer(r"(?<=.)_(?=.)", head)]
        return (head[at:] for at in [at for at in ends if at <= self._shared_head] or ends)


def is_receipt(name: str) -> bool:
    found = _BLACKBOARD.match(name)
    return bool(found and found.end() == len(name))


def _doubted(readings: list[Origin], remedy: str) -> Origin:
    whose = " or ".join(f"{it.sender.name} {it.sender.number}".strip() for it in readings)
    doubt = f"its name can be read as {whose}; import it with {remedy} as --roster"
    return replace(readings[0], sender=replace(readings[0].sender, doubt=doubt))
