"""The gradebook's marks, read in a few queries however large the class is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nbgrader.api import BaseCell, Comment, Grade, Gradebook, SubmittedAssignment, SubmittedNotebook

from autograder.classroom.allowances import excused_from, late_penalty
from autograder.classroom.folder import CourseFolder, digest_of, record_of
from autograder.classroom.masters import Master
from autograder.matching.saved import read_saved


@dataclass
class Script:
    """One student's marks for one assignment. A manual mark stands in place of an automatic one."""

    points: dict[str, float] = field(default_factory=dict)
    """What each exercise of this student's notebook is worth."""
    scores: dict[str, float] = field(default_factory=dict)
    by_hand: set[str] = field(default_factory=set)
    unmarked: set[str] = field(default_factory=set)
    to_review: set[str] = field(default_factory=set)
    comments: dict[str, str] = field(default_factory=dict)
    marked_with: dict[str, str] = field(default_factory=dict)
    """For a manual mark that was given to another member of the group, that member."""
    penalty: float = 0
    seconds_late: float = 0

    @property
    def total(self) -> float:
        return max(0, sum(self.scores[name] for name in self.points) - self.penalty)

    @property
    def possible(self) -> float:
        return sum(self.points.values())


@dataclass(frozen=True)
class Sheet:
    """One assignment's marks."""

    name: str
    title: str
    points: dict[str, float]
    """Of the present master."""
    scripts: dict[str, Script]
    out_of_date: list[str]
    """The students whose present hand-in has yet to be autograded."""
    excused: set[str]

    @property
    def possible(self) -> float:
        """The maximum that all who are graded share, or else the present master's."""
        maxima = {script.possible for script in self.scripts.values()}
        return maxima.pop() if len(maxima) == 1 else sum(self.points.values())

    @property
    def exercises(self) -> list[str]:
        """Those of the present master, and then those that only older notebooks have."""
        older = (name for script in self.scripts.values() for name in script.points)
        return list(dict.fromkeys([*self.points, *older]))

    def possible_for(self, student: str) -> float:
        return self.scripts[student].possible if student in self.scripts else self.possible


def sheets_of(folder: CourseFolder, gradebook: Gradebook, wanted: Sequence[str]) -> list[Sheet]:
    """The assignments named, or else all that anyone has handed in."""
    names = folder.assignments(wanted)
    if not wanted:
        graded = {it.name for it in gradebook.assignments if it.num_submissions}
        names = [name for name in names if name in graded or folder.submitters(name)]
    return [_sheet(folder, gradebook, name) for name in names]


def _sheet(folder: CourseFolder, gradebook: Gradebook, name: str) -> Sheet:
    master, assignment = Master(folder, name), gradebook.find_assignment(name)
    notebook = assignment.notebooks[0]
    worth = {cell.name: cell.max_score for cell in [*notebook.grade_cells, *notebook.task_cells]}
    points = {cell.name: worth[cell.name] for cell in master.cells if cell.name in worth}
    scripts: dict[str, Script] = defaultdict(Script)

    def rows(kind: type[Grade | Comment], *columns: object) -> list[tuple]:
        query = gradebook.db.query(SubmittedAssignment.student_id, BaseCell.name, *columns)
        query = query.select_from(kind).join(BaseCell, kind.cell_id == BaseCell.id)
        query = query.join(SubmittedNotebook, kind.notebook_id == SubmittedNotebook.id)
        query = query.join(SubmittedAssignment)
        return query.filter(SubmittedNotebook.notebook_id == notebook.id).all()

    columns = (Grade.score, Grade.auto_score, Grade.manual_score, Grade.needs_manual_grade)
    for student, cell, score, automatic, manual, needs_look in rows(Grade, *columns):
        script = scripts[student]
        script.scores[cell] = score
        if manual is not None:
            script.by_hand.add(cell)
            script.to_review |= {cell} if needs_look else set()
        elif automatic is None:
            script.unmarked.add(cell)
    for student, cell, comment in rows(Comment, Comment.manual_comment):
        if comment:
            scripts[student].comments[cell] = comment
    _share_in_groups(folder, name, scripts)
    lost = folder.lost(name)
    for student, script in scripts.items():
        asked = _asked(folder, name, student) or [*points, *filter(script.scores.get, lost)]
        # What the instructor has taken out counts only where they had marked it by hand.
        asked += sorted(script.by_hand - {*points, *lost})
        script.points = {cell: worth[cell] for cell in asked if cell in script.scores}
        script.unmarked &= script.points.keys()
        script.to_review &= script.points.keys()
    for entry in assignment.submissions:
        script = scripts[entry.student_id]
        script.seconds_late = entry.total_seconds_late
        if entry.notebooks[0].late_submission_penalty is not None:
            # Marks by hand come after `autograde` has worked out the penalty.
            late = script.seconds_late
            now = late_penalty(folder, entry.student_id, script.total, late) if late else None
            script.penalty = entry.late_submission_penalty if now is None else now
    out_of_date = [
        it for it in folder.submitters(name) if _is_stale(folder, name, it, it in scripts)
    ]
    in_order = dict(sorted(scripts.items()))
    return Sheet(name, master.title, points, in_order, out_of_date, excused_from(folder, name))


def _share_in_groups(folder: CourseFolder, name: str, scripts: dict[str, Script]) -> None:
    """A group's work is marked by hand once. Members whose marks differ each need their own."""
    groups = defaultdict(list)
    for student in scripts:
        if group := folder.group_of(name, student):
            groups[group, hash(folder.handed_in(name, student))].append(student)
    for members in groups.values():
        given: dict[str, dict[float, str]] = defaultdict(dict)
        comments: dict[str, set[str]] = defaultdict(set)
        for student in members:
            for cell in scripts[student].by_hand:
                given[cell][scripts[student].scores[cell]] = student
            for cell, comment in scripts[student].comments.items():
                comments[cell].add(comment)
        for script in (scripts[student] for student in members):
            for cell in given.keys() - script.by_hand:
                if len(given[cell]) == 1:
                    ((script.scores[cell], script.marked_with[cell]),) = given[cell].items()
                    script.by_hand.add(cell)
                    script.unmarked.discard(cell)
            shared = {cell: min(texts) for cell, texts in comments.items() if len(texts) == 1}
            script.comments = shared | script.comments


def _asked(folder: CourseFolder, name: str, student: str) -> list[str]:
    """The labels in the notebook that was marked. Version 0.1.0 left them out of its record."""
    record, graded = record_of(folder, name, student), folder.notebook("autograded", name, student)
    if record and "asked" not in record and graded.exists():
        return [cell.grade_id for cell in read_saved(graded.read_bytes()).cells]
    return list(record.get("asked", []))


def _is_stale(folder: CourseFolder, name: str, student: str, has_marks: bool) -> bool:
    """Marks with no record of ours are stock nbgrader's, and are taken as they are."""
    graded = record_of(folder, name, student).get("submitted")
    handed_in = digest_of(folder.place("submitted", name, student))
    return not has_marks or graded not in (None, handed_in)


def cautions(sheets: Sequence[Sheet]) -> list[str]:
    """Why these marks may not be final."""
    said = []
    for sheet in sheets:
        if sheet.out_of_date:
            whose = ", ".join(sheet.out_of_date)
            said.append(f"{sheet.name}: not autograded as handed in: {whose}. Run `autograde`.")
        counted = (script for it, script in sheet.scripts.items() if it not in sheet.excused)
        if unmarked := sum(len(script.unmarked) for script in counted):
            said.append(f"{sheet.name}: answers still to mark in Formgrader count 0: {unmarked}.")
    return said
