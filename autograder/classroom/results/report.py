"""`report`: how the class did, and what a person should look at."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from html import escape
from typing import Any

from autograder.classroom.folder import LOG, CourseFolder, read_json, record_of
from autograder.classroom.notes import LIMIT, LOOK, REPAIRED, TAMPERING, Note
from autograder.classroom.people import Person
from autograder.classroom.results.alike import Alike
from autograder.classroom.results.pages import page, table
from autograder.classroom.results.score_sheets import Script, Sheet, cautions
from autograder.judging.panel import BLUE, meter
from autograder.judging.verdict import NOT_ATTEMPTED

_COMMONEST = 3
_HEADINGS = {
    TAMPERING: "Possible tampering",
    LOOK: "Needs a look",
    LIMIT: "Stopped at a limit",
    REPAIRED: "Repaired",
}


@dataclass(frozen=True)
class Standing:
    """How the class did on one exercise."""

    exercise: str
    passed: int
    of: int
    mistakes: list[str]

    @property
    def share(self) -> str:
        if not self.of:
            return "none marked yet"
        return f"{self.passed} of {self.of} ({self.passed / self.of:.0%})"


class Report:
    def __init__(
        self, folder: CourseFolder, sheets: Sequence[Sheet], people: Sequence[Person]
    ) -> None:
        self._standings: dict[str, list[Standing]] = {}
        self._notes: dict[str, list[str]] = defaultdict(list)
        self._notes[LOOK] += cautions(sheets)
        self._alike = Alike(folder, [sheet.name for sheet in sheets])
        for whole in sheets:
            counted = {it.id: whole.scripts[it.id] for it in people if it.id in whole.scripts}
            sheet = replace(whole, scripts=counted)
            if left := ", ".join(sorted(whole.scripts.keys() - counted)):
                self._notes[LOOK].append(f"{sheet.name}: stand-ins, in no total: {left}.")
            records = {it: record_of(folder, sheet.name, it) for it in whole.scripts}
            scripts = sheet.scripts.values()
            mean = sum(it.total / (it.possible or 1) for it in scripts) / max(len(scripts), 1)
            mean *= sheet.possible
            title = f"{sheet.title}: {len(scripts)} graded, mean {mean:.3g} of {sheet.possible:g}"
            self._standings[title] = [_standing(it, sheet, records) for it in sheet.exercises]
            for student, script in whole.scripts.items():
                for kind, text in [*records[student].get("notes", []), *_notes_on(script)]:
                    self._notes[kind].append(f"{student}, {sheet.name}: {text}")
            handed_in = {*folder.submitters(sheet.name), *sheet.excused}
            if absent := [it.id for it in people if it.id not in handed_in]:
                self._notes[LOOK].append(f"{sheet.name}: nothing from {', '.join(absent)}.")
        for source, remarks in read_json(folder.root / LOG).items():
            name = source.rpartition("/")[2]
            self._notes[LOOK] += [f"Import of {name}: {remark}" for remark in remarks]

    def lines(self) -> Iterator[str]:
        for title, standings in self._standings.items():
            yield title
            for it in standings:
                yield f"  {it.exercise}: {it.share}"
                yield from (f"      {mistake}" for mistake in it.mistakes)
        yield from self._alike.lines()
        for heading, notes in self._sections():
            yield f"\n{heading}"
            yield from (f"  {note}" for note in notes)

    def html(self) -> str:
        body = []
        for title, standings in self._standings.items():
            rows = [_row(standing) for standing in standings]
            body += [f"<h2>{escape(title)}</h2>", table(["Exercise", "Passed", "Mistakes"], rows)]
        body += self._alike.html()
        for heading, notes in self._sections():
            body += [
                f"<h2>{heading}</h2><ul>",
                *(f"<li>{escape(it)}</li>" for it in notes),
                "</ul>",
            ]
        return page("Class report", body)

    def _sections(self) -> list[tuple[str, list[str]]]:
        return [
            (title, self._notes[kind]) for kind, title in _HEADINGS.items() if self._notes[kind]
        ]


def _standing(exercise: str, sheet: Sheet, records: dict[str, Any]) -> Standing:
    marked = {it: s for it, s in sheet.scripts.items() if exercise in s.points.keys() - s.unmarked}
    passed = sum(script.scores[exercise] >= script.points[exercise] for script in marked.values())
    alike = defaultdict(list)
    for student in sheet.scripts:
        if mistake := _mistake(records[student].get("exercises", {}).get(exercise, {})):
            alike[re.sub(r"-?\d[\d.,]*", "", mistake)].append(mistake)
    counts = Counter({texts[0]: len(texts) for texts in alike.values()})
    mistakes = [f"{count} × {text}" for text, count in counts.most_common(_COMMONEST)]
    return Standing(exercise, passed, len(marked), mistakes)


def _mistake(account: dict[str, Any]) -> str:
    """The first failing case's cause, or else its message's first line."""
    if account.get("status") == NOT_ATTEMPTED:
        return NOT_ATTEMPTED
    texts = (it["cause"] or it["message"] for it in account.get("failures", []))
    return next(texts, "").partition("\n")[0][:300]


def _notes_on(script: Script) -> Iterator[Note]:
    if script.seconds_late:
        late = timedelta(seconds=round(script.seconds_late))
        yield Note(LOOK, f"Late by {late}; {script.penalty:g} points were taken off.")
    for name, member in sorted(script.marked_with.items()):
        yield Note(LOOK, f"{name} has the mark that you gave to {member}, of the same group.")
    for name in sorted(script.to_review):
        yield Note(LOOK, f"{name} was regraded after it was marked by hand; that mark stands.")
    for name in sorted(script.by_hand - script.points.keys()):
        yield Note(LOOK, f"Your mark for {name} is kept but not counted: this notebook lacks it.")


def _row(it: Standing) -> tuple[str, str, str]:
    bar = meter(it.passed / max(it.of, 1), BLUE, it.share)
    mistakes = "".join(f"<p>{escape(mistake)}</p>" for mistake in it.mistakes)
    return escape(it.exercise), f"{bar} {it.share}", mistakes
