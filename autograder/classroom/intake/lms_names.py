"""Whose a file is, from its path in the download."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from autograder.classroom.intake.lms_forms import SHORT, Forms, Origin, Sender
from autograder.classroom.people import People, plain
from autograder.classroom.roster import CANVAS

Trail = tuple[str, ...]

_ANYONE = Sender("")
_NO_NAME = re.compile(
    r"((my|komorebi)[-_ ]?(lessons|lite)|submissions?|submitted|notebooks?|lessons?|untitled"
    r"|copy( of)?|archive|final|older|newer)?[-_ ]*\d{0,2}",
    re.IGNORECASE,
)


class Senders:
    """`typed` holds the names in hand-in zips' manifests, by the zip's trail.

    `is_one_students` if the instructor has said whose it all is.
    """

    def __init__(
        self,
        people: People,
        lessons: Collection[str],
        typed: Mapping[Trail, str],
        receipts: Mapping[Trail, str],
        notebooks: Mapping[Trail, str],
        others: Iterable[Trail],
        is_one_students: bool,
    ) -> None:
        self._lesson_names = re.compile("|".join(map(re.escape, lessons)))
        self._people, self._typed, self._is_one_students = people, typed, is_one_students
        entries: dict[Trail, set[str]] = defaultdict(set)
        for trail in (*notebooks, *others):
            for at in range(len(trail)):
                entries[trail[:at]].add(trail[at])
        signed: dict[Trail, dict[str, str]] = defaultdict(dict)
        for trail, line in receipts.items():
            signed[trail[:-1]][trail[-1]] = line
        self._by_lms: dict[Trail, Origin] = {}
        vouched = set()
        for folder, names in entries.items():
            forms = Forms(people, lessons, names, signed[folder])
            for name in names:
                if origin := forms.read(name):
                    self._by_lms[*folder, name] = origin
                    vouched |= {(*folder, name)} if forms.is_vouched_for(origin.sender) else set()
        for trail in self._lookalikes() - vouched:
            del self._by_lms[trail]
        numbers = defaultdict(set)
        for trail, origin in self._by_lms.items():
            numbers[trail[:-1], plain(origin.sender.name)].add(origin.sender)
        self.namesakes = {it for alike in numbers.values() if len(alike) > 1 for it in alike}
        """Two assignments number one student differently, so only one folder's names count."""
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
        from_lms = next((origin for _, origin in self._lms_names(trail)), None)
        if self._is_one_students:
            return replace(from_lms or Origin(_ANYONE), sender=_ANYONE)
        if origin := from_lms or self._by_lms.get(trail[:1]):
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

    def named_by_lms(self, trail: Trail) -> Sender | None:
        """The sender as an LMS has them, whatever the instructor has said."""
        found = (self._by_lms.get(trail[: at + 1]) for at in range(len(trail)))
        return next((origin.sender for origin in found if origin), None)

    def _lms_names(self, trail: Trail) -> list[tuple[int, Origin]]:
        outside = self.hand_in_of(trail) or trail
        found = ((at, self._by_lms.get(outside[: at + 1])) for at in range(1, len(outside)))
        return [(at, origin) for at, origin in found if origin]

    def _lookalikes(self) -> set[Trail]:
        """A student's own name for a file, such as `hw_1_2027_a.ipynb`, can look like Canvas's."""
        canvas = {it: origin for it, origin in self._by_lms.items() if origin.sender.lms == CANVAS}
        names, ids, places = defaultdict(set), defaultdict(set), defaultdict(set)
        for trail, origin in canvas.items():
            names[trail[:-1], origin.sender.number].add(origin.sender.name)
            ids[trail[:-1]].add(origin.sender.number)
            places[origin.sender.number, origin.upload].add(trail[:-1])

        def is_lookalike(trail: Trail, origin: Origin) -> bool:
            folder, id = trail[:-1], origin.sender.number
            is_top = len(folder) == 1 and not self._is_one_students
            return (
                (len(str(origin.upload)) <= SHORT and not is_top)
                or (bool(id) and len(names[folder, id]) > 1)
                or (len(places[id, origin.upload]) > 1 and len(ids[folder]) == 1)
                or (len(ids[folder]) == 1 and any(map(self._is_enrolled, folder)))
            )

        return {trail for trail, origin in canvas.items() if is_lookalike(trail, origin)}

    def _is_enrolled(self, part: str) -> bool:
        return any(it.on_roster for it in self._people.called(self._name_in(part)))

    def _plain(self, trail: Trail, start: int) -> str:
        """The first name on the trail. A hand-in zip ends the trail, and may hold a typed name."""
        for at, part in enumerate(trail):
            if trail[: at + 1] in self._typed:
                return self._typed[trail[: at + 1]] or self._name_in(part)
            if at >= start and (name := self._name_in(part)):
                # A folder for each tutorial group, with its students' own work inside.
                inner = self._people.groups_called(name) and self._plain(trail, at + 1)
                return inner if inner and self._is_enrolled(inner) else name
        return ""

    def _name_in(self, part: str) -> str:
        stem = re.sub(r"(?i)(\.(ipynb|zip|json|txt|py))+$|\s*\([\w ]+\)", "", part)
        name = self._lesson_names.sub("", stem).strip(" -_")
        return "" if _NO_NAME.fullmatch(name) else name
