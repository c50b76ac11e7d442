"""Progress counts a pass for as long as the notebook holds the answer that earned it."""

from copy import deepcopy

import pytest
from nbformat import v4

from autograder.judging.dependence import cells_behind
from autograder.judging.verdict import VERDICT_TYPE
from autograder.lessons import notebooks
from course import COURSE
from course.progress import standings
from course.work import work_in
from tests.course.editions import FILE, LESSON, as_bytes, cell, fresh, run

FIRST, SECOND, THIRD = "partition-extras-last", "partition-sevens", "partition-party"


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """Solved and run. The first answer leans on a cell of the student's own."""
    notebook = notebooks.solved(COURSE, COURSE.lessons[LESSON])
    notebook.cells = [it for it in notebook.cells if notebooks.role_of(it) != "demo"]
    answer = cell(notebook, f"{FIRST}-answer")
    answer.source = answer.source.replace("divmod", "split")
    own = {"helper": "split = divmod", "scratch": "items = share = 3"}
    notebook.cells[2:2] = [v4.new_code_cell(text, id=id) for id, text in own.items()]
    return run(notebook, tmp_path_factory.mktemp("run"))


@pytest.fixture
def solved(executed):
    return deepcopy(executed)


def standing(folder, notebook, name=FILE):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(as_bytes(notebook))
    return next(it for it in standings(folder) if it.name == LESSON)


def as_first_released(notebook):
    for output in (output for it in notebook["cells"] for output in it.get("outputs", [])):
        output.get("data", {}).get(VERDICT_TYPE, {}).pop("cells", None)
    return notebook


@pytest.mark.parametrize("name", [f"Copy_of_{FILE}", "week 3/mine.ipynb", "14_tiles.ipynb"])
def test_a_lesson_is_known_by_its_cells(tmp_path, solved, name):
    del solved["metadata"]["komorebi"]
    assert standing(tmp_path, solved, name).unsolved == []


@pytest.mark.parametrize("place", [".ipynb_checkpoints", "before-update"])
def test_a_copy_that_was_put_by_does_not_count(tmp_path, solved, place):
    assert not standing(tmp_path, solved, f"{place}/{FILE}").solved


@pytest.mark.parametrize(
    ("id", "undone"),
    [(f"{SECOND}-answer", [SECOND]), ("helper", [FIRST]), ("scratch", []), ("setup-1", [])],
)
def test_a_change_or_a_deletion_undoes_the_passes_that_needed_the_cell(
    tmp_path, solved, id, undone
):
    cell(solved, id)["source"].append(" + 1")
    found = standing(tmp_path, solved)
    assert found.unsolved == undone
    assert ("Changed since it passed" in found.trouble) == bool(undone)
    solved["cells"].remove(cell(solved, id))
    assert standing(tmp_path, solved).unsolved == undone


def test_a_verdict_with_no_cells_falls_with_its_answer(tmp_path, solved):
    old = as_first_released(solved)
    assert standing(tmp_path, old).unsolved == []
    cell(old, f"{THIRD}-answer")["source"] = cell(fresh(), f"{THIRD}-answer")["source"]
    cell(old, f"{SECOND}-answer")["execution_count"] = 99
    assert standing(tmp_path, old).unsolved == [SECOND, THIRD]
    old["cells"].append(v4.new_code_cell("from helpers import party_slice"))
    assert standing(tmp_path, old).unsolved == [SECOND]


@pytest.mark.parametrize(
    ("ran", "needed"),
    [
        (["f = 1", "f = 2", "g = 3"], [1]),
        (["k = 1", "x = 1", "def f(x): return k * x\nprint(x)", "k = 2"], [2, 3]),
        (["f = 1", "f = (", "%%time\nf = 3"], [2]),
        (["%load_ext tools\nf = 1", "%%kernel f\nvoid kernel_main() {}"], [1]),
        (["f = 1", "from helpers import *"], [0, 1]),
    ],
)
def test_a_check_needs_the_cells_that_last_defined_its_names(ran, needed):
    check = 'check("id", f)'
    assert cells_behind([*ran, check]) == [*(ran[at] for at in needed), check]


def test_an_answer_outweighs_a_stray_keystroke_in_any_cell():
    answered, strayed = fresh(), fresh()
    cell(answered, f"{THIRD}-answer")["source"] = "party_slice = my_slice"
    for it in strayed["cells"]:
        it["source"].append(" teh")
    worths = [work_in(as_bytes(it)).worth for it in (fresh(), strayed, answered)]
    assert worths[0] < worths[1] < worths[2]
