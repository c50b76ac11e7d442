"""Whose a sender's work is: one student's, each of a group's, or nobody's, and then why."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.classroom.intake.lms_forms import Sender
from autograder.classroom.people import People, Person, enrolled_first, plain, words
from autograder.classroom.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE

_LISTS = {
    CANVAS: "Canvas's present gradebook export",
    MOODLE: "this assignment's grading worksheet",
    BRIGHTSPACE: "Brightspace's present grades export",
    BLACKBOARD: "Blackboard's present gradebook",
    "": "a list that has them",
}
_ALONE = "import the file alone with --student"


@dataclass(frozen=True)
class Owners:
    ids: list[str] = field(default_factory=list)
    group: str = ""
    said: str = ""
    """Why it is nobody's, or else what the instructor should check."""


class Finder:
    """Before there is a roster, a stand-in is made for each sender. After that, nobody is made up.

    `groups_before` has the members to whom this same download went the last time.
    """

    def __init__(
        self, people: People, namesakes: Collection[Sender], groups_before: Mapping[str, list[str]]
    ) -> None:
        self._people, self._has_roster = people, people.has_roster
        self._groups_before = {} if people.has_new_groups else groups_before
        self._namesakes = namesakes
        aliases = (it.alias for it in people.by_id.values())
        self._blind = {*map(plain, ["Participant", *aliases])} - {""}

    def owners_of(self, sender: Sender) -> Owners:
        if sender.doubt:
            return Owners(said=sender.doubt)
        holder, groups = self._holder(sender), self._groups(sender)
        is_own = holder and holder.on_roster and holder.is_named(sender.name)
        if groups and not is_own:
            return self._members(sender, groups, holder)
        if holder:
            return self._by_number(sender, holder)
        if sender.lms == MOODLE and not sender.number:
            return self._nobody(sender, "is a group")
        alike = self._alike(sender)
        has_namesake = sender.lms != CANVAS and sender in self._namesakes
        if len(alike) == 1 and not has_namesake:
            return self._taken_by(sender, alike[0])
        if self._has_roster:
            why = "is the name of several students" if alike else "is no student on the roster"
            return self._nobody(sender, why)
        stand_in = self._taken_by(sender, self._stand_in(sender))
        if (has_namesake or alike) and plain(sender.name) not in self._blind:
            said = f"{stand_in.ids[0]} stands in for one of several students called {sender.name}"
            return Owners(stand_in.ids, said=f"{said}. To tell them apart, {self._remedy(sender)}")
        return stand_in

    def named_by_instructor(self, name: str, senders: Collection[Sender]) -> Owners:
        """A number under the student's own name is kept, so a namesake is sorted out only once."""
        if not self._people.called(name):
            if groups := self._groups(Sender(name)):
                return self._members(Sender(name), groups, None)
            person = self._stand_in(Sender(name))
            said = f"{name} is not on the roster, and has no total until a --roster adds them"
            return Owners([person.id], said=said if self._has_roster else "")
        person = self._people.one_called(name)
        if len(senders) == 1 and person.is_named((sender := next(iter(senders))).name):
            self._taken_by(sender, person)
        return Owners([person.id])

    def _holder(self, sender: Sender) -> Person | None:
        """Only Canvas's number is sure to be a person's, so any other needs their name as well."""
        everyone, name = list(self._people.by_id.values()), sender.name
        if not sender.number:
            return None
        if sender.lms != CANVAS:
            found = [it for it in everyone if sender.number in it.participants]
        elif sure := [it for it in everyone if it.canvas_id == sender.number]:
            return enrolled_first(sure)[0]
        else:
            found = [it for it in everyone if it.number == sender.number and not it.canvas_id]
        is_blind = plain(name) in self._blind
        fitting = [it for it in found if is_blind or not it.has_name or it.may_be_called(name)]
        return enrolled_first(fitting)[0] if fitting else None

    def _groups(self, sender: Sender) -> dict[str, Sequence[Person]]:
        name = sender.name.split(" - ")[0] if sender.lms == BRIGHTSPACE else sender.name
        for candidate in (sender.name, name):
            before = {
                group: [self._people.by_id[id] for id in ids]
                for group, ids in self._groups_before.items()
                if plain(group) == plain(candidate)
            }
            if groups := before or self._people.groups_called(candidate):
                return {candidate: groups[candidate]} if candidate in groups else dict(groups)
        return {}

    def _members(
        self, sender: Sender, groups: Mapping[str, Sequence[Person]], holder: Person | None
    ) -> Owners:
        if holder and sender.lms == CANVAS and holder.on_roster:
            groups = {name: members for name, members in groups.items() if holder in members}
            if not groups:
                said = f"Canvas has {holder.id} in {sender.name}, and the roster does not"
                return Owners(said=f"{said}; import it with the present groups as --roster")
        (group, members), *others = groups.items()
        if others or any(it.on_roster and it not in members for it in self._alike(sender)):
            return Owners(said=f"several groups or students are called {sender.name}; {_ALONE}")
        ids = sorted(it.id for it in members)
        return Owners(ids, group, f"{group}'s work goes to {', '.join(ids)}")

    def _by_number(self, sender: Sender, holder: Person) -> Owners:
        if holder.is_stand_in and self._has_roster and plain(sender.name) not in self._blind:
            return self._nobody(sender, "matches no one student on the roster")
        if sender.lms != CANVAS or not holder.has_name or holder.may_be_called(sender.name):
            return self._taken_by(sender, holder)
        if any(it.on_roster and it.is_named(sender.name) for it in self._people.by_id.values()):
            return Owners(said=f"it has one student's name and {holder.id}'s ID; {_ALONE}")
        said = (
            f"{sender.name}'s work goes to {holder.id} alone. "
            "If that is a group, import this again with a list of the groups as --roster"
        )
        return Owners([holder.id], said=said)

    def _alike(self, sender: Sender) -> list[Person]:
        name, everyone = sender.name, self._people.by_id.values()
        if sender.lms == MOODLE:
            found = [it for it in everyone if it.is_named(name) or _group_in(name, it)]
            found = [] if plain(name) in self._blind else found
        else:
            found = self._people.called(name)
        if sender.lms == CANVAS and sender.number:
            found = [it for it in found if not it.canvas_id]
        if sender.lms == BRIGHTSPACE and not found:
            # Sites add the username or the student number to the name.
            found = [
                it
                for it in everyone
                if words(it.name) <= words(name) <= words(" ".join([it.name, *it.handles]))
            ]
        return enrolled_first([it for it in found if not (it.is_stand_in and self._has_roster)])

    def _taken_by(self, sender: Sender, person: Person) -> Owners:
        if sender.lms == CANVAS:
            person.canvas_id = person.canvas_id or sender.number
        elif sender.number:
            for other in self._people.by_id.values():
                other.participants = [it for it in other.participants if it != sender.number]
            person.participants = sorted([*person.participants, sender.number])
        return Owners([person.id], _group_in(sender.name, person))

    def _stand_in(self, sender: Sender) -> Person:
        person = Person(is_stand_in=True, login=sender.name if sender.lms == BLACKBOARD else "")
        person.set_name(sender.name)
        if sender.lms == CANVAS:
            person.canvas_id = sender.number
        else:
            person.participants = sender.number.split()
        return self._people.add(person)

    def _nobody(self, sender: Sender, why: str) -> Owners:
        if sender.lms == CANVAS and not sender.number:
            return Owners(said="it is anonymous; turn that off in Canvas, and download it again")
        return Owners(said=f"{sender.name} {why}; {self._remedy(sender)}")

    def _remedy(self, sender: Sender) -> str:
        groups = "" if sender.lms == MOODLE else " (for a group, a list with a Group column)"
        return f"import this again with {_LISTS[sender.lms]} as --roster{groups}, or {_ALONE}"


def _group_in(name: str, person: Person) -> str:
    """Before Moodle 4.1 each member has a copy, under the group's name and their own."""
    return next((it for it in person.groups if plain(it + person.name) == plain(name)), "")
