"""One lesson's new master: worked out and told first, and written in steps that can be repeated."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat

from autograder.classroom.editions import Editions
from autograder.classroom.folder import CourseFolder, write_changed
from autograder.classroom.grading.submissions import Submission
from autograder.classroom.masters import Master, earlier_masters, read_master
from autograder.classroom.release import (
    Release,
    draft_release,
    keep_released_edition,
    released_edition,
)
from autograder.classroom.results.score_sheets import sheets_of
from autograder.classroom.setup.merging import Merge
from autograder.lessons.catalog import Lesson
from autograder.lessons.handed_out import HandedOut
from autograder.lessons.headings import HEADING_WITH_POINTS, with_points_changed
from autograder.matching.reference import Reference


@dataclass
class Change:
    folder: CourseFolder
    name: str
    master: Any = None
    remarks: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    beside: dict[Path, bytes] = field(default_factory=dict)
    """The files that go with the master."""

    def __post_init__(self) -> None:
        self._file = self.folder.notebook("source", self.name)
        self._is_held = self.name in self.folder.assignments() and self._file.exists()
        self._before = read_master(self._file) if self._is_held else None
        self.master = deepcopy(self._before)

    @property
    def is_new_master(self) -> bool:
        return bool(self.master != self._before)

    def take(self, lesson: Lesson, fresh: Any) -> None:
        """Move on to this lesson, and keep what the instructor made of the last one."""
        new = Reference(self.name, fresh)
        original = self.folder.root / "originals" / f"{self.name}.json"
        self.beside[original] = new.handed_out.as_text().encode()
        if self._before is None:
            self.master = fresh
            self.set_points(self.folder.settings["points"])
            return
        ours = Reference(self.name, self._before)
        base = HandedOut.read(original) if original.exists() else _first_edition(lesson, ours)
        if base == new.handed_out and ours.version == new.version:
            return
        merge = Merge(base, ours, new, self.folder.seed_of)
        self.master, self.lost, self.remarks = merge.notebook, merge.lost, merge.remarks
        self._retitle()
        now = Reference(self.name, self.master).points
        for verb, names in (
            ("Gains", now.keys() - ours.points),
            ("Loses", ours.points - now.keys()),
        ):
            self.remarks += [f"{verb} {', '.join(sorted(names))}."] if names else []
        self.remarks += [
            f"{name} keeps its {now[name]:g} points; the lesson gives it {points:g}."
            for name, points in new.points.items()
            if now.get(name, points) != points and name not in self.folder.settings["points"]
        ]

    def set_points(self, points: Mapping[str, float]) -> set[str]:
        """Give the exercises that this lesson has."""
        found = set()
        for cell in self.master.cells:
            marks = cell.metadata.get("nbgrader", {})
            if marks.get("grade") and marks.get("grade_id") in points:
                marks["points"] = points[marks["grade_id"]]
                found.add(marks["grade_id"])
        if found:
            self._retitle()
        return found

    def _retitle(self) -> None:
        under_heading = 0.0
        for cell in reversed(self.master.cells):
            under_heading += cell.metadata.get("nbgrader", {}).get("points", 0)
            if HEADING_WITH_POINTS.search(cell.source):
                cell.source, under_heading = with_points_changed(cell.source, under_heading), 0

    @cached_property
    def release(self) -> Release:
        return draft_release(self.folder, self.name, self.master)

    def forecast(self) -> Iterator[str]:
        """Whose totals can change at the next `autograde`."""
        folder, name = self.folder, self.name
        if self._before is None or not folder.submitters(name):
            return
        with folder.gradebook() as gradebook:
            (sheet,) = sheets_of(folder, gradebook, [name])
        old = [self._before, *filter(None, [released_edition(folder, name)])]
        editions = Editions(
            Reference(name, self.master, Master(folder, name).handed_out),
            [*(Reference(name, it) for it in old), *earlier_masters(folder, name)],
            {*folder.lost(name), *self.lost},
        )
        same = []
        for student, script in sheet.scripts.items():
            asked = Submission(folder, editions, student, script.by_hand).asked().points
            names = asked.keys() | script.points.keys()
            if differ := sorted(it for it in names if asked.get(it) != script.points.get(it)):
                yield (
                    f"The total of {student} can change, through {', '.join(differ)}: "
                    f"it will be out of {sum(asked.values()):g}."
                )
            else:
                same.append(student)
        if same:
            yield (
                f"Marked on the same exercises as before: {', '.join(same)}. Their totals can "
                "change only where a changed check judges an answer differently."
            )

    def write(self) -> None:
        """Each step leaves what the next run needs in order to work out the same change."""
        folder, name = self.folder, self.name
        keep_released_edition(folder, name)
        if self.lost:
            folder.settings.setdefault("lost", {})[name] = sorted({*folder.lost(name), *self.lost})
            folder.save()
        if self.is_new_master:
            text = nbformat.writes(self.master).encode()
            if self._file.exists() and self._file.read_bytes() != text:
                folder.keep(self._file.read_bytes(), "source", name)
            write_changed(self._file, text)
        for file, content in self.beside.items():
            write_changed(file, content)
        self.release.write()
        folder.settings["lessons"] = sorted({*folder.settings["lessons"], name})
        folder.save()


def _first_edition(lesson: Lesson, ours: Reference) -> HandedOut:
    """Version 0.1.0 kept no record in the folder of what the lesson was before any edits."""
    known = lesson.handed_out
    if not known.versions:
        # The instructor's own lesson: its source, not the master, is where they edit it.
        cells = [it.node for it in ours.cells if "komorebi" in it.node.metadata]
        return Reference(
            ours.name, nbformat.from_dict({**ours.notebook, "cells": cells})
        ).handed_out
    is_later = known.later - {*ours.handed_out.cells, *ours.handed_out.solutions, *ours.points}
    return replace(
        known,
        exercises=known.exercises - is_later,
        cells={text: role for text, role in known.cells.items() if text not in is_later},
        solutions=known.solutions - is_later,
    )
