"""The student's own matmul, carried from one saved notebook into the next."""

import json

import pytest

from autograder.lessons import notebooks
from autograder.lessons.rehearsal import fresh_shell
from course import COURSE, mine
from course.progress import best_matmul, standings
from tests.course.editions import as_bytes, cell, fresh, run, texts

FIRST, NEXT = "25_a_whole_matmul", "26_ragged_edges_and_transposes"
MARK = "# all my own work\n"


def only(notebook, *ids):
    cells = [
        it
        for it in notebook["cells"]
        if it["id"] in ids or it["metadata"]["komorebi"]["role"] == "setup"
    ]
    return {**notebook, "cells": cells}


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    notebook = only(fresh(FIRST), "build-first-answer", "build-first")
    solution = cell(notebooks.solved(COURSE, COURSE.lessons[FIRST]), "build-first-answer").source
    cell(notebook, "build-first-answer")["source"] = MARK + solution
    return run(notebook, tmp_path_factory.mktemp("solved"))


@pytest.fixture
def place(tmp_path, solved, monkeypatch):
    (tmp_path / "renamed.ipynb").write_bytes(as_bytes(solved))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mine, "checked", {})
    return tmp_path


def fetched(text):
    """What a cell holds after it has run."""
    shell = fresh_shell()
    shell.run_cell("from course import mine")
    shell.run_cell(text).raise_error()
    return shell.rl_next_input


def stub():
    return "".join(cell(fresh(NEXT), "build-any-shape-answer")["source"])


def test_the_stub_becomes_the_students_last_answer(place, solved):
    assert fetched(stub()) == texts(only(solved, "build-first-answer"))[-1].rstrip()


def test_lines_that_the_student_typed_round_the_call_stay(place):
    filled = fetched('TILE = 32\nmatmul = mine.start_from("build-first")\nDEPTH = 4')
    assert filled.startswith(f"TILE = 32\n{MARK}")
    assert filled.endswith("DEPTH = 4")


def test_the_courses_answer_is_given_on_request_or_for_want_of_one(place, capsys):
    ours = fetched('mine.start_from("build-first", ours=True)')
    assert "def matmul" in ours
    assert MARK not in ours
    (place / "renamed.ipynb").write_bytes(as_bytes(fresh(FIRST)))
    assert fetched(stub()) == ours
    assert "no saved notebook here has one of yours" in capsys.readouterr().out


def test_a_saved_pass_is_charted_until_its_answer_changes(place):
    (own,) = mine.runs()
    assert own.dram_bytes == 2048 * (2 * 20 * 12 * 18 + 20 * 18)
    assert f"{own.cycles:,} cycles" in best_matmul(place, standings(place))
    notebook = json.loads((place / "renamed.ipynb").read_bytes())
    cell(notebook, "build-first-answer")["source"] = "def matmul(a, b): return a"
    (place / "renamed.ipynb").write_bytes(as_bytes(notebook))
    assert mine.runs() == []
    assert best_matmul(place, standings(place)) == ""
