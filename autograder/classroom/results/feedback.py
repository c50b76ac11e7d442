"""`feedback`: a page for each student, and one for each of their lessons for the exchange."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from autograder.classroom.folder import FOR_THE_EXCHANGE, CourseFolder, record_of
from autograder.classroom.people import Person
from autograder.classroom.results.pages import page, table
from autograder.classroom.results.score_sheets import Script, Sheet
from autograder.files import write_whole
from autograder.judging.verdict import FAILED, NOT_ATTEMPTED, PASSED

_STATUS = {
    PASSED: '<p class="good">✓ Passed</p>',
    FAILED: '<p class="bad">✗ Not passed</p>',
    NOT_ATTEMPTED: '<p class="quiet">○ Not attempted</p>',
}


def write_feedback(folder: CourseFolder, sheets: Sequence[Sheet], people: Sequence[Person]) -> int:
    """Give the number of students who have a page."""
    # In the records of version 0.1.0, an answer's own message may hold its seed.
    seeds = {str(folder.seed_of(name)) for sheet in sheets for name in sheet.exercises}
    written = 0
    for person in people:
        own, sections = [sheet for sheet in sheets if person.id in sheet.scripts], []
        title = f"Feedback for {person.name}"
        for sheet in own:
            accounts = record_of(folder, sheet.name, person.id).get("exercises", {})
            section = _section(sheet, sheet.scripts[person.id], accounts)
            if person.id in sheet.excused:
                section += "<p>You are excused from this lesson, so it does not count.</p>"
            sections.append(re.sub(r"\d{15}", lambda n: "…" if n[0] in seeds else n[0], section))
            place = folder.place("feedback", sheet.name, person.id)
            write_whole(place / f"{sheet.name}.html", page(title, sections[-1:]))
            for name in FOR_THE_EXCHANGE:
                if (file := folder.place("submitted", sheet.name, person.id) / name).exists():
                    write_whole(place / name, file.read_bytes())
        if own:
            counted = [sheet for sheet in own if person.id not in sheet.excused]
            total = sum(sheet.scripts[person.id].total for sheet in counted)
            possible = sum(sheet.possible_for(person.id) for sheet in counted)
            summary = f"<p>{total:g} of {possible:g} points in all.</p>"
            whole = folder.root / folder.layout.feedback_directory / f"{person.id}.html"
            write_whole(whole, page(title, [summary, *sections]))
            written += 1
    return written


def _section(sheet: Sheet, script: Script, accounts: Mapping[str, Any]) -> str:
    rows = [
        (escape(name), f"{script.scores[name]:g} / {points:g}", _result(name, script, accounts))
        for name, points in script.points.items()
    ]
    head = f"<h2>{escape(sheet.title)}: {script.total:g} / {script.possible:g}</h2>\n"
    late = f"<p>Late: {script.penalty:g} points were taken off.</p>" if script.penalty else ""
    return head + late + table(["Exercise", "Points", "Result"], rows)


def _result(name: str, script: Script, accounts: Mapping[str, Any]) -> str:
    parts = []
    if account := accounts.get(name):
        parts.append(_STATUS[account["status"]])
        parts += _failures(account["failures"])
    if name in script.by_hand:
        parts.append("<p>Marked by your instructor.</p>")
    elif name in script.unmarked:
        parts.append('<p class="quiet">Your instructor has yet to mark this.</p>')
    for cell in (name, f"{name}-answer"):
        if comment := script.comments.get(cell):
            parts.append(f"<b>Comment:</b><pre>{escape(comment)}</pre>")
    return "".join(parts) or ("" if script.scores[name] else '<p class="quiet">No points</p>')


def _failures(cases: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Cases that fail in the same words are told once."""
    names = defaultdict(list)
    for case in cases:
        names[case["message"], case["cause"], case["hidden"]].append(escape(case["name"]))
    for (message, cause, is_hidden), alike in names.items():
        values = ", with values that you had not seen" if is_hidden else ""
        yield f"<b>{'; '.join(alike)}</b>{values}<pre>{escape(message)}</pre>"
        if cause:
            yield f"<p><b>Likely cause:</b> {escape(cause)}</p>"
