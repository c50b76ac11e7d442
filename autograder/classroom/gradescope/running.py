"""What `run_autograder` does: `import` and `autograde`, for one submission in a new folder."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from autograder.classroom.cells import record_cells
from autograder.classroom.folder import CourseFolder, record_of, write_json
from autograder.classroom.gradescope.accounts import separate_accounts
from autograder.classroom.gradescope.packing import COURSE, points_of
from autograder.classroom.grading import batch
from autograder.classroom.intake.importing import import_work
from autograder.classroom.masters import Master, earlier_masters
from autograder.classroom.people import People
from autograder.classroom.results.score_sheets import Script, sheets_of
from autograder.errors import ClassroomError
from autograder.lessons.catalog import installed_course
from autograder.sandbox.bubblewrap import Confinement
from autograder.sandbox.limits import Limits

_STUDENT = "student"
_MOST_REMARKS = 30


def results_for(root: Path, confinement: Confinement) -> dict[str, Any]:
    """The content of results.json. A failure of the grader's is raised, so that it is no 0."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = _course_folder(root / "source" / COURSE, Path(scratch, COURSE))
        names, limits = folder.assignments(), Limits(**folder.settings["limits"])
        remarks = _import(folder, root / "submission")
        jobs, _ = batch.plan(folder, installed_course(), names, [], limits, True)
        for _, error in batch.grade_all(folder, jobs, confinement, limits, 1):
            if error:
                raise error
        with folder.gradebook() as gradebook:
            sheets = sheets_of(folder, gradebook, names)
        found, tests, total = [], [], 0.0
        for sheet in sheets:
            master, script = Master(folder, sheet.name), sheet.scripts.get(_STUDENT)
            record = record_of(folder, sheet.name, _STUDENT)
            for _, note in record.get("notes", []):
                print(f"{sheet.name}: {note}")
            own = _tests(master, script, record) if script else _not_handed_in(master)
            found.append(f"{sheet.title}: {'received' if script else 'NO NOTEBOOK WAS FOUND'}.")
            tests += own
            total += _scaled(own, sum(points_of(master, "check").values()))
    receipt = "\n".join([*found, *remarks[:_MOST_REMARKS]])
    return {
        "score": total,
        # Whoever could see the hidden cases fail, and hand in again, could fit an answer to them.
        "visibility": "after_published",
        "tests": [{"name": "Your hand-in", "output": receipt, "visibility": "visible"}, *tests],
    }


def _course_folder(packed: Path, place: Path) -> CourseFolder:
    folder = CourseFolder(Path(shutil.copytree(packed, place)))
    # Editions are ordered by their files' dates, which a zip does not keep well enough.
    for age, name in enumerate(folder.settings["oldest_first"]):
        os.utime(place / name, (age, age))
    with folder.gradebook() as gradebook:
        for name in folder.assignments():
            master = Master(folder, name)
            for edition in [*reversed(earlier_masters(folder, name)), master]:
                record_cells(gradebook, name, name, edition.notebook, folder.lost(name))
    return folder


def _import(folder: CourseFolder, submission: Path) -> list[str]:
    """Gives what the student should know of files that were not used."""
    with folder.gradebook() as gradebook:
        people, names = People(folder, gradebook), folder.assignments()
        try:
            done = import_work(folder, people, submission, names, _STUDENT, None)
        except ClassroomError as error:
            return [str(error)]
    # After a semicolon comes advice for an instructor.
    return [f"Not used: {line.rpartition('; ')[0] or line}." for line in done.unplaced]


def _tests(master: Master, script: Script, record: dict[str, Any]) -> list[dict[str, Any]]:
    tests, written = [], points_of(master, "written")
    for name, points in script.points.items():
        test: dict[str, Any] = {"name": f"{master.title}: {name}"}
        if name in written or name in script.unmarked:
            test["output"] = "Your instructor marks this by hand."
        else:
            told = _told(record["exercises"].get(name, {}))
            test |= {"score": script.scores[name], "max_score": points, "output": told}
        tests.append(test)
    return tests


def _not_handed_in(master: Master) -> list[dict[str, Any]]:
    return [
        {"name": f"{master.title}: {name}", "score": 0, "max_score": it, "output": "No notebook."}
        for name, it in points_of(master, "check").items()
    ]


def _told(account: dict[str, Any]) -> str:
    parts = [f"{account.get('status', 'not run').capitalize()}."]
    for case in account.get("failures", []):
        values = ", with values that you had not seen" if case["hidden"] else ""
        cause = f"\nLikely cause: {case['cause']}" if case["cause"] else ""
        parts.append(f"{case['name']}{values}:\n{case['message']}{cause}")
    return "\n\n".join(parts)


def _scaled(tests: list[dict[str, Any]], possible: float) -> float:
    """Gradescope has one maximum, so an older notebook's mark is given as the same share of it."""
    score, own = (sum(it.get(key, 0) for it in tests) for key in ("score", "max_score"))
    return score if own in (0, possible) else round(score * possible / own, 2)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    results = results_for(root, separate_accounts(installed_course(), root))
    write_json(root / "results" / "results.json", results)
