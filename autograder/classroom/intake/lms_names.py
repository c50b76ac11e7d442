"""Whose a file is, from its path in the download."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

Trail = tuple[str, ...]

_CANVAS = re.compile(r"(?P<name>.+?)(?P<late>_LATE|_late)?_(?P<id>\d+)_(?P<file>\d+)_(?=.)")
_CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon_[A-Za-z0-9]+)_(?P<file>\d+)_(?=.)")
_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_(file_?)?")
_NO_NAME = re.compile(
    r"((my|komorebi)[-_ ]?(lessons|lite)|submissions?|submitted|notebooks?|lessons?|untitled"
    r"|copy( of)?|archive|final|older|newer)?[-_ ]*\d{0,2}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sender:
    name: str
    canvas_id: str = ""
    participant: str = ""


@dataclass(frozen=True)
class Origin:
    sender: Sender
    is_late: bool = False
    upload: int = 0
    """Canvas numbers uploads in the order that they arrive."""


class Senders:
    """`typed` holds the names in hand-in zips' manifests, by the zip's trail.

    `student` is whose it all is, if the instructor has said.
    """

    def __init__(
        self,
        lessons: Collection[str],
        typed: Mapping[Trail, str],
        notebooks: Mapping[Trail, str],
        student: str,
    ) -> None:
        self._lesson_names = re.compile("|".join(map(re.escape, lessons)))
        self._typed, self._student = typed, student
        self._lms_folders = {
            trail[:at] for trail in notebooks for at, _ in self._lms_names(trail)[:1]
        }
        # A folder around everything names nobody, if one lesson comes from several places in it.
        self._wrappers = 0
        for depth in range(1, min(map(len, notebooks), default=0)):
            tops = {trail[:depth] for trail in notebooks}
            if len(tops) > 1 or tops <= set(typed):
                break
            inside = {(self._plain(trail, depth), lesson) for trail, lesson in notebooks.items()}
            if len(inside) > len(set(notebooks.values())):
                self._wrappers = depth

    def origin_of(self, trail: Trail) -> Origin | None:
        """`trail` begins with the download's own name, which is the last resort."""
        from_lms = [origin for _, origin in self._lms_names(trail)]
        if self._student:
            return Origin(Sender(self._student), upload=from_lms[0].upload if from_lms else 0)
        if origin := next(iter(from_lms), None) or _from_lms(trail[0], is_sure=False):
            return origin
        name = self._plain(trail, max(self._wrappers, 1))
        if not name and not self._wrappers:
            name = self._plain(trail, 0)
        return Origin(Sender(name)) if name else None

    def hand_in_of(self, trail: Trail) -> Trail:
        """The outermost hand-in zip on the trail, if any. No name inside it is a student's."""
        return next((trail[:at] for at in range(1, len(trail)) if trail[:at] in self._typed), ())

    def is_named_by_lms_below(self, folder: Trail) -> bool:
        """Whether an LMS has put its students' names before those of the folder's entries."""
        return folder in self._lms_folders

    def _lms_names(self, trail: Trail) -> list[tuple[int, Origin]]:
        outside = self.hand_in_of(trail) or trail
        is_whole_class = not self._student
        found = (
            (at, _from_lms(outside[at], is_sure=at == 1 and is_whole_class))
            for at in range(1, len(outside))
        )
        return [(at, origin) for at, origin in found if origin]

    def _plain(self, trail: Trail, start: int) -> str:
        """The first name on the trail. A hand-in zip ends the trail, and may hold a typed name."""
        for at, part in enumerate(trail):
            if trail[: at + 1] in self._typed:
                return self._typed[trail[: at + 1]] or self._name_in(part)
            if at >= start and (name := self._name_in(part)):
                return name
        return ""

    def _name_in(self, part: str) -> str:
        stem = re.sub(r"(?i)(\.(ipynb|zip|json|txt|py))+$|\s*\([\w ]+\)", "", part)
        name = self._lesson_names.sub("", stem).strip(" -_")
        return "" if _NO_NAME.fullmatch(name) else name


def own_name(file: str) -> str:
    """A file's name without what an LMS put before it."""
    found = _MOODLE.match(file) or _CANVAS_ANONYMOUS.match(file) or _CANVAS.match(file)
    return file[found.end() :] if found else file


def _from_lms(part: str, is_sure: bool) -> Origin | None:
    """Deeper in a download, `lesson_21_2_final.ipynb` is likelier a student's name for a file."""
    if found := _MOODLE.match(part):
        return Origin(Sender(found["name"], participant=found["id"]))
    found = _CANVAS_ANONYMOUS.match(part) or _CANVAS.match(part)
    if found and (is_sure or len(found["file"]) > 2):
        sender = Sender(found["name"], canvas_id=found.groupdict().get("id", ""))
        return Origin(sender, bool(found["late"]), int(found["file"]))
    return None
