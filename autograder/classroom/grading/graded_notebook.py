"""The autograded notebook, as Formgrader shows it."""

import re
from copy import deepcopy
from typing import Any

from nbformat import NotebookNode, v4

from autograder.classroom.grading.run_checks import Marked
from autograder.classroom.rebuild import Cell
from autograder.judging.verdict import VERDICT_TYPE
from autograder.matching.reference import Reference
from autograder.sandbox.client import Outcome

_TAG_OPENING = re.compile(r"<(?=[A-Za-z/!?])")


def graded_notebook(master: Reference, cells: list[Cell], marked: Marked) -> NotebookNode:
    nodes = []
    for at, cell in enumerate(cells):
        make = v4.new_markdown_cell if cell.role == "remark" else v4.new_code_cell
        node = deepcopy(cell.origin.node) if cell.origin else make(id=f"added-{at}")
        node.source = cell.text
        if node.cell_type == "code":
            has_failed = cell.role == "check" and cell.name not in marked.passed
            node.outputs = _outputs(marked.outcomes.get(at, Outcome()), has_failed)
        elif cell.is_own_work:
            # Formgrader would run a student's HTML as the instructor. A joiner of no width
            # keeps a tag as text, both inside and outside a code span.
            node.source = _TAG_OPENING.sub("<\N{WORD JOINER}", cell.text)
        nodes.append(node)
    return NotebookNode({**master.notebook, "cells": nodes})


def _outputs(outcome: Outcome, has_failed: bool) -> list[NotebookNode]:
    text = outcome.text + ("\n[The rest was cut.]" if outcome.was_cut else "")
    outputs: list[dict[str, Any]] = []
    if text:
        outputs.append({"output_type": "stream", "name": "stdout", "text": text})
    bundles: list[dict[str, Any]] = [{"image/png": png} for png in outcome.pictures]
    bundles += [{"text/plain": str(v), VERDICT_TYPE: v.as_json()} for v in outcome.verdicts]
    outputs += [{"output_type": "display_data", "data": it, "metadata": {}} for it in bundles]
    if outcome.fatal or outcome.error or has_failed:
        said = f"This cell {outcome.fatal}." if outcome.fatal else outcome.error or "No points."
        outputs.append(
            {"output_type": "error", "ename": "Error", "evalue": said, "traceback": [said]}
        )
    return [NotebookNode(output) for output in outputs]
