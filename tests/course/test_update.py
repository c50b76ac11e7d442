"""`update` brings a notebook to the installed lesson, and loses nothing of the student's."""

import codecs
import json
import random
import zipfile
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

import nbformat
import pytest

from autograder.lessons.catalog import Lesson
from autograder.lessons.handed_out import HandedOut
from course import COURSE, NOTEBOOKS
from course.progress import standings
from course.updating import outdated, update
from course.work import work_in
from tests.course.editions import (
    FILE,
    LESSON,
    as_bytes,
    cell,
    fresh,
    installed,
    next_edition,
    run,
    texts,
)
from tests.places import DATA

RECORDED = DATA / "0.1.0/student-folder.zip"
ANSWER = "partition-extras-last-answer"


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Makes the next edition of lesson 9 the installed one."""
    folder = tmp_path_factory.mktemp("edition")
    reference = next_edition(folder)
    return lambda: installed(reference, folder)


def after_update(folder, notebook, name=FILE):
    content = notebook if isinstance(notebook, bytes) else as_bytes(notebook)
    (folder / name).write_bytes(content)
    said = "\n".join(update(folder))
    assert outdated(folder) == []
    result = nbformat.read(folder / name, 4)
    nbformat.validate(result)
    return result, said


def solved_in(folder):
    return {exercise for lesson in standings(folder) for exercise in lesson.solved}


def test_fresh_notebooks_are_untouched_and_need_nothing_even_once_an_editor_saved_them(tmp_path):
    for file in NOTEBOOKS.glob("*.ipynb"):
        notebook = json.loads(file.read_bytes())
        notebook["cells"].append(nbformat.v4.new_code_cell())
        notebook["metadata"]["language_info"]["version"] = "3.11"
        (tmp_path / file.name).write_text(json.dumps(notebook))
        assert work_in(as_bytes(notebook)).is_untouched, file.name
    assert update(tmp_path) == ["Nothing needed an update."]


def test_an_unanswered_old_lesson_becomes_the_new_one(tmp_path, later):
    with later():
        result, said = after_update(tmp_path, fresh())
        assert work_in(as_bytes(result)).is_untouched
    assert "no work of yours" in said
    assert " fair " not in "".join(texts(result))
    assert (tmp_path / "before-update" / FILE).read_bytes() == as_bytes(fresh())


def test_the_text_of_an_unknown_version_is_replaced(tmp_path):
    notebook = fresh()
    notebook["cells"][0]["source"].append(" OLD MISTAKE")
    notebook["metadata"]["komorebi"]["version"] = "0.0.1"
    assert texts(after_update(tmp_path, notebook)[0]) == texts(fresh())


def test_a_notebook_of_a_later_version_is_left_alone(tmp_path):
    notebook = fresh()
    notebook["metadata"]["komorebi"]["version"] = "10.0.0"
    del notebook["cells"][3]
    result, said = after_update(tmp_path, notebook)
    assert texts(result) == texts(notebook)
    assert "version 10.0.0" in said


def test_a_gained_exercise_takes_no_scratch_cell_and_a_lost_one_leaves_its_answer(tmp_path, later):
    notebook = fresh()
    notebook["cells"].insert(2, nbformat.v4.new_code_cell("scratch = 1"))
    cell(notebook, "partition-party-answer")["source"] = "party = 2"
    with later():
        result, said = after_update(tmp_path, notebook, "my copy.ipynb")
    assert "NotImplementedError" in cell(result, "partition-smallest-answer").source
    assert [it.source for it in result.cells if not it.metadata] == ["scratch = 1", "party = 2"]
    assert "New: partition-smallest. No longer in the lesson: partition-party." in said


def test_an_edited_demonstration_stays_until_the_lesson_changes(tmp_path, later):
    notebook = fresh()
    cell(notebook, "demo-2")["source"].append("  # mine")
    mine, given = ("".join(cell(it, "demo-2")["source"]) for it in (notebook, fresh()))
    assert after_update(tmp_path, notebook)[1] == "Nothing needed an update."
    with later():
        result = texts(after_update(tmp_path, notebook)[0])
    assert result[result.index(mine) - 1] == given


def test_deleted_and_edited_cells_are_mended_and_what_was_typed_stays(tmp_path):
    notebook = fresh()
    cell(notebook, "setup-1")["source"].append("\nimport math")
    cell(notebook, "text-2")["source"].append("\n\nMy note.")
    notebook["cells"].remove(cell(notebook, "partition-party"))
    result, _ = after_update(tmp_path, notebook)
    assert [it.source for it in result.cells if it.metadata] == texts(fresh())
    setup, note = (it.source for it in result.cells if not it.metadata)
    assert setup.endswith("import math")
    assert note == "My note."


def test_a_file_that_jupyter_refuses_is_mended_from_its_whole_cells(tmp_path):
    notebook = fresh()
    cell(notebook, ANSWER)["source"] = "mine = 1"
    whole = as_bytes(notebook)
    for broken in (whole[: whole.index(b"partition-party-answer")], codecs.BOM_UTF8 + whole):
        assert texts(after_update(tmp_path, broken)[0]) == texts(notebook)
    assert texts(after_update(tmp_path, b"")[0]) == texts(fresh())
    assert len(list((tmp_path / "before-update").iterdir())) == 3


def test_a_students_own_notebook_is_no_lesson_even_if_it_calls_a_check(tmp_path):
    own = nbformat.v4.new_notebook(cells=[cell(nbformat.from_dict(fresh()), "partition-party")])
    assert len(after_update(tmp_path, own, "scratch.ipynb")[0].cells) == 1


def test_a_cell_that_an_instructor_added_keeps_its_label(tmp_path, later):
    marks = {"nbgrader": {"grade_id": "extra", "grade": True, "points": 1}}
    notebook = fresh()
    notebook["cells"].append(nbformat.v4.new_code_cell("assert True", metadata=marks))
    with later():
        assert after_update(tmp_path, notebook)[0].cells[-1].metadata == marks


def test_the_check_of_an_exercise_that_is_gone_says_to_update(monkeypatch):
    monkeypatch.setattr(Lesson, "handed_out", HandedOut(exercises=frozenset(["gone"])))
    with pytest.raises(LookupError, match="komorebi-course update"):
        replace(COURSE).lesson_of("gone")


def test_a_released_folder_keeps_its_passes_and_its_answers_still_pass(tmp_path, later):
    with zipfile.ZipFile(RECORDED) as archive:
        archive.extractall(tmp_path)
    file = next(tmp_path.rglob(FILE))
    before = solved_in(tmp_path)
    assert {"partition-extras-last", "partition-sevens"} <= before
    with later():
        update(tmp_path)
        assert solved_in(tmp_path) == before - {"partition-party"}
        notebook = json.loads(file.read_bytes())
        notebook["cells"].remove(cell(notebook, "partition-smallest"))
        assert work_in(as_bytes(run(notebook, file.parent))).passed == {
            "partition-extras-last",
            "partition-sevens",
        }
        cell(notebook, ANSWER)["source"].append(" + 1")
        assert work_in(as_bytes(notebook)).passed == {"partition-sevens"}


def edit_and_damage(notebook, rng):
    """Gives the notebook's bytes, and what was typed into the cells that are still there."""
    cells, typed = notebook["cells"], []
    for number in range(rng.randrange(1, 12)):
        words = f"typed {number} " + "".join(rng.choices("ab (\"'\\é漢🙂#\t\ud800", k=6)) + "."
        at = rng.randrange(len(cells))
        target, text = cells[at], "".join(cells[at]["source"])
        match rng.choice(["type", "type", "replace", "add", "copy", "move", "retype", "harm"]):
            case "type":
                cut = rng.choice([0, len(text), text.find("\n") + 1])
                target["source"] = text[:cut] + words + text[cut:]
            case "replace" if "typed" not in text:
                target["source"] = words
            case "add":
                kind = rng.choice(["code", "markdown", "raw"])
                cells.insert(at, getattr(nbformat.v4, f"new_{kind}_cell")(words))
            case "copy":
                cells.insert(rng.randrange(len(cells)), deepcopy(target) | {"source": text + words})
            case "move":
                cells.insert(rng.randrange(len(cells)), cells.pop(at))
                continue
            case "retype":
                target["cell_type"] = rng.choice(["code", "markdown", "raw"])
                continue
            case _:
                harm = rng.choice(["id", "metadata", "outputs", "cell"])
                if harm == "cell" and "typed" not in text:
                    del cells[at]
                elif harm != "cell":
                    target[harm] = rng.choice([None, {}, [7], "?"])
                continue
        typed.append(words)
    if rng.random() < 0.15:
        notebook = {"cells": [{key: it[key] for key in ("cell_type", "source")} for it in cells]}
    content = as_bytes(notebook)
    return content[:-40] if rng.random() < 0.1 and "metadata" in notebook else content, typed


@pytest.mark.parametrize("seed", range(60))
def test_nothing_typed_is_lost_and_a_second_update_changes_nothing(tmp_path, later, seed):
    rng = random.Random(seed)
    content, typed = edit_and_damage(fresh(), rng)
    with later() if seed % 2 else nullcontext():
        result, _ = after_update(tmp_path, content)
        lesson = work_in(as_bytes(result)).match.reference
    assert [words for words in typed if words not in "\n".join(texts(result))] == []
    mended = [it for it in result.cells if "komorebi" in it.metadata]
    assert [it.id for it in mended] == [it.node.id for it in lesson.cells]
    for mine, origin in zip(mended, lesson.cells, strict=True):
        assert mine.cell_type == origin.node.cell_type
        assert mine.source == origin.released or (
            origin.role in ("answer", "demo") and "typed" in mine.source
        )
    assert lesson.name == LESSON
