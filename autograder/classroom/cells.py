"""A master's cells in the gradebook. nbgrader cannot add or remove one once a lesson is graded."""

import json
from collections.abc import Collection
from typing import Any

from nbgrader import api, utils

from autograder.matching.reference import Reference

_KINDS = {
    api.GradeCell: utils.is_grade,
    api.SolutionCell: utils.is_solution,
    api.TaskCell: utils.is_task,
}


def record_cells(
    gradebook: api.Gradebook, assignment: str, name: str, master: Any, lost: Collection[str]
) -> None:
    """One transaction. A cell that is gone stays if it is `lost`, or if a person has marked it."""
    db = gradebook.db
    entry = gradebook.update_or_create_assignment(assignment)
    with db.no_autoflush:
        notebook = next((it for it in entry.notebooks if it.name == name), None)
        if notebook is None:
            kernelspec = json.dumps(master.metadata.get("kernelspec", {}))
            db.add(notebook := api.Notebook(name=name, assignment=entry, kernelspec=kernelspec))
        cells = {it.metadata.nbgrader.grade_id: it for it in master.cells if _is_recorded(it)}
        held = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells]
        for kind, is_kind in _KINDS.items():
            rows = {row.name: row for row in held if isinstance(row, kind)}
            for id, cell in cells.items():
                if is_kind(cell):
                    row = rows.pop(id, None) or _added(db, kind, id, notebook)
                    if kind is not api.SolutionCell:
                        row.max_score = float(cell.metadata.nbgrader.points)
                        row.cell_type = cell.cell_type
            for id, row in rows.items():
                if id not in lost:
                    _remove_unless_marked(db, row)
        sources = {row.name: row for row in notebook.source_cells}
        for id, cell in cells.items():
            db.add(row := sources.pop(id, None) or api.SourceCell(name=id, notebook=notebook))
            row.cell_type, row.locked = cell.cell_type, utils.is_locked(cell)
            row.source, row.checksum = cell.source, cell.metadata.nbgrader.get("checksum")
        for id in sources.keys() - set(lost):
            db.delete(sources[id])
    db.commit()


def recorded_sources(gradebook: api.Gradebook, name: str) -> dict[str, str]:
    """The text of each labelled cell as it was last released, with its hidden tests."""
    try:
        return {it.name: it.source for it in gradebook.find_notebook(name, name).source_cells}
    except api.MissingEntry:
        return {}


def is_recorded(gradebook: api.Gradebook, master: Reference, lost: Collection[str]) -> bool:
    """Whether the gradebook has the master's cells and points."""
    names = {cell.grade_id for cell in master.cells if _is_recorded(cell.node)}
    try:
        notebook = gradebook.find_notebook(master.name, master.name)
    except api.MissingEntry:
        return False
    points = {cell.name: cell.max_score for cell in notebook.grade_cells}
    recorded = {cell.name for cell in notebook.source_cells}
    return master.points.items() <= points.items() and names <= recorded <= {*names, *lost}


def _is_recorded(cell: Any) -> bool:
    return any(test(cell) for test in (*_KINDS.values(), utils.is_locked))


def _added(db: Any, kind: type, name: str, notebook: api.Notebook) -> Any:
    db.add(row := kind(id=api.new_uuid(), name=name, notebook=notebook))
    for handed_in in notebook.submissions:
        if kind is not api.SolutionCell:
            is_task = kind is api.TaskCell
            db.add(api.Grade(cell_id=row.id, notebook=handed_in, needs_manual_grade=is_task))
        if kind is not api.GradeCell:
            db.add(api.Comment(cell_id=row.id, notebook=handed_in))
    return row


def _remove_unless_marked(db: Any, row: Any) -> None:
    grades = db.query(api.Grade).filter_by(cell_id=row.id).all()
    comments = db.query(api.Comment).filter_by(cell_id=row.id).all()
    is_marked = any(it.manual_score is not None or it.extra_credit for it in grades)
    if not is_marked and not any(it.manual_comment for it in comments):
        for entry in [*grades, *comments, row]:
            db.delete(entry)
