"""A written answer waits for a person, wherever it was typed."""

import json

import pytest
from nbformat import v4

from tests.autograder.classroom.kit import SUMS, cell

WORDS = "Each step rounds, so order matters."
TEXT, CODE = v4.new_markdown_cell, v4.new_code_cell
ADDED = {
    "below": (1, TEXT(WORDS)),
    "above": (0, TEXT(WORDS)),
    "raw": (1, v4.new_raw_cell(WORDS)),
    "bare": (1, CODE(WORDS)),
    "comment": (1, CODE(f"# {WORDS}")),
    "printed": (1, CODE(f"print({WORDS!r})")),
    "scratch": (1, CODE("total([1, 2])")),
    "far": (-9, TEXT("Ann's notebook")),
}


@pytest.fixture(scope="module")
def graded(new_class):
    room = new_class()
    for student in (*ADDED, "question", "blank"):
        notebook = room.work()
        cells = notebook["cells"]
        at = cells.index(cell(notebook, "why"))
        if student in ADDED:
            cells.insert(at + ADDED[student][0], ADDED[student][1])
        elif student == "question":
            cells[at - 1]["source"] = "".join(cells[at - 1]["source"]) + f"\n\n{WORDS}"
        room.hand_in(student, notebook)
    room.run("autograde")
    room.run("export")
    marked = {row[0]: row[-1] for row in room.exported("exercises.csv") if row[3] == "why"}
    return room, marked, room.run("report")


@pytest.mark.parametrize("who", ["below", "above", "raw", "bare", "comment", "printed", "question"])
def test_an_answer_outside_its_cell_is_shown_in_it_and_queued(graded, who):
    room, marked, report = graded
    assert marked[who] == "not yet"
    assert WORDS in "".join(
        cell(json.loads(room.file("autograded", who).read_bytes()), "why")["source"]
    )
    assert f"{who}, {SUMS}: The written cell why is blank" in report
    assert room.scores()[who] == 7


@pytest.mark.parametrize("who", ["blank", "scratch", "far"])
def test_code_or_a_distant_note_is_no_written_answer(graded, who):
    assert graded[1][who] == "automatically"
