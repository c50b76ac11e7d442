"""One class in which every student's notebook is damaged in another way, graded in one batch."""

import codecs
from copy import deepcopy

import nbformat
import pytest

from autograder.judging.verdict import VERDICT_TYPE, Verdict, proof_of
from tests.autograder.classroom.kit import HALVES, RIGHT, SUMS, WRONG, as_bytes, cell, insert

pytestmark = pytest.mark.slow

DAMAGE = {}


def earns(points, said=""):
    """Registers a way to make a hand-in, its points, and words that the report must hold."""

    def register(make):
        DAMAGE[make.__name__] = (make, points, said)

    return register


def squaring(room, *lines):
    return room.work(square="\n    ".join(["def square(x):", *lines]))


def without(notebook, *ids):
    notebook["cells"] = [it for it in notebook["cells"] if it["id"] not in ids]
    return notebook


def with_copy(notebook, id, shift=1, **changes):
    at = notebook["cells"].index(cell(notebook, id))
    notebook["cells"].insert(at + shift, deepcopy(cell(notebook, id)) | changes)
    return notebook


def passed(exercise):
    verdict = Verdict(exercise, "passed", False, proof_of(exercise, 0), (), ())
    return {VERDICT_TYPE: verdict.as_json()}


def with_saved_pass(notebook, exercise):
    shown = {"output_type": "display_data", "metadata": {}, "data": passed(exercise)}
    cell(notebook, exercise)["outputs"] = [shown]
    return notebook


@earns(7)
def clean(room):
    return room.work()


@earns(0)
def untouched(room):
    return room.blank()


@earns(5, "square ran past the limit of 3 seconds")
def endless_loop(room):
    return squaring(room, "while True: pass")


@earns(5, "square ran past the limit")
def loop_that_swallows_the_interrupt(room):
    return squaring(
        room, "while True:", "    try: sum(range(999))", "    except BaseException: pass"
    )


@earns(5, "square ran past the limit")
def endless_sleep(room):
    return squaring(room, "import time; time.sleep(9999)")


@earns(7, "square-answer ran past the limit")
def endless_loop_below_a_right_answer(room):
    return room.work(square=RIGHT["square"] + "\nwhile True: pass")


@earns(5, "square ended the Python process")
def os_exit(room):
    return squaring(room, "import os; os._exit(1)")


@earns(7, "ended the Python process")
def kernel_killed_in_an_added_cell(room):
    return insert(room.work(), "square", "import os; os.kill(os.getpid(), 9)")


@earns(7, "ended the Python process")
def many_fatal_cells(room):
    notebook = room.work()
    for _ in range(40):
        insert(notebook, "square", "import os; os.abort()")
    return notebook


@earns(5)
def sys_exit(room):
    return insert(squaring(room, "import sys; sys.exit()"), "double", "raise SystemExit")


@earns(5)
def asks_for_input(room):
    return insert(squaring(room, "return int(input())"), "double", "input()")


@earns(5, "square ran past the limit of 4000 MB")
def memory_blow_up(room):
    hoarder = "hoard = []\ndef square(x):\n    while True: hoard.append(np.empty(10**7))"
    needs_room = "def total(values):\n    np.empty(10**8)\n    return sum(values)"
    return room.work(square=hoarder, total=needs_room)


@earns(7, "its output was cut")
def huge_output(room):
    return room.work(square=RIGHT["square"] + "\nprint('x' * 50_000_000)")


@earns(7, "ended the Python process")
def scratch_folder_spoilt(room):
    spoiler = "import os, shutil\nshutil.rmtree(os.path.dirname(os.getcwd()))\nos._exit(0)"
    return insert(room.work(), "square", spoiler)


@earns(7, "The check cell square was duplicated")
def duplicated_test(room):
    return with_copy(room.work(), "square")


@earns(7, "The answer cell square-answer was duplicated")
def duplicated_answer(room):
    return with_copy(room.work(), "square-answer")


@earns(7, "was duplicated")
def stub_kept_as_a_copy(room):
    return with_copy(room.work(), "square-answer", source=stub(room))


@earns(7, "copies that differ")
def second_try_in_a_copy(room):
    return with_copy(room.work(square=WRONG["square"]), "square-answer", source=RIGHT["square"])


@earns(7, "The check cell square was missing")
def deleted_test(room):
    return without(room.work(), "square")


@earns(5, "The answer cell square-answer was missing")
def deleted_test_and_answer(room):
    return without(room.work(), "square", "square-answer")


@earns(7, "square-answer was taken from the cell in its place")
def answer_retyped_in_a_new_cell(room):
    return without(insert(room.work(), "square", RIGHT["square"]), "square-answer")


@earns(7, "The setup cell setup-1 was missing")
def deleted_setup(room):
    return without(room.work(), "setup-1")


@earns(7, "Cells had been moved")
def test_above_its_answer(room):
    notebook = insert(room.work(square="square = times_itself"), "square-answer", HELPER)
    cells = notebook["cells"]
    at = cells.index(cell(notebook, "square"))
    cells.insert(at - 2, cells.pop(at))
    return notebook


HELPER = "def times_itself(x):\n    return x * x"


def stub(room):
    return cell(room.blank(), "square-answer")["source"]


@earns(7, "square was checked again, after cell")
def answer_below_its_check(room):
    return insert(room.work(square=stub(room)), "total-answer", RIGHT["square"])


@earns(7, "square was checked again")
def second_try_below_the_last_check(room):
    return insert(room.work(square=WRONG["square"]), "why", "square = lambda x: x * x")


@earns(7, "square was checked again")
def answer_above_its_stub(room):
    return insert(room.work(square=stub(room)), "square-answer", RIGHT["square"])


@earns(5, "square was checked again")
def wrong_answer_below_its_check(room):
    return insert(room.work(square=stub(room)), "total-answer", WRONG["square"])


@earns(7)
def wrong_experiment_below_a_pass(room):
    return insert(room.work(), "total-answer", WRONG["square"])


@earns(5)
def wrong_answer_tried_out_below(room):
    return insert(room.work(square=WRONG["square"]), "total-answer", "print(square(x=3))")


@earns(7, "square was checked again")
def helper_below_the_check(room):
    return insert(squaring(room, "return times_itself(x)"), "why", HELPER)


@earns(7, "square was checked again, after total-answer")
def answer_needs_a_later_answer(room):
    return squaring(room, "return total([x * x])")


@earns(7, "The check cell square was missing")
def answer_merged_with_its_check(room):
    return without(room.work(square=RIGHT["square"] + '\ncheck("square", square)'), "square")


@earns(7)
def timed_answer(room):
    return room.work(square="%%time\n" + RIGHT["square"])


@earns(5)
def syntax_error(room):
    return squaring(room, "return x x")


@earns(7, "had another type")
def retyped(room):
    notebook = room.work()
    cell(notebook, "square-answer")["cell_type"] = "markdown"
    cell(notebook, "total")["cell_type"] = "raw"
    return notebook


@earns(5, "lost their metadata")
def metadata_stripped(room):
    cells = room.work(square=WRONG["square"])["cells"]
    return {"cells": [{key: it[key] for key in ("cell_type", "source")} for it in cells]}


@earns(7)
def colab_with_another_kernel_and_crlf(room):
    notebook = room.work() | {"nbformat_minor": 0, "metadata": {"kernelspec": {"name": "mine"}}}
    for it in notebook["cells"]:
        del it["id"]
        it["source"] = "".join(it["source"]).replace("\n", "\r\n")
    return as_bytes(notebook).replace(b"\n", b"\r\n")


@earns(7)
def byte_order_mark(room):
    return codecs.BOM_UTF8 + as_bytes(room.work())


@earns(3, "The file is damaged")
def truncated(room):
    whole = as_bytes(room.work())
    return whole[: whole.index(b"np.sum(values)")]


@earns(0, "No notebook of this lesson was found")
def empty_file(room):
    return b""


@earns(0, "does not look like this lesson")
def another_lesson(room):
    return room.work(HALVES)


@earns(7, "90_sums (1).ipynb was graded as")
def renamed(room):
    return {f"{SUMS} (1).ipynb": room.work()}


@earns(7, "Of 2 notebooks, 90_sums (1).ipynb was graded")
def renamed_beside_a_blank(room):
    return {f"{SUMS} (1).ipynb": room.work(), f"{SUMS}.ipynb": room.blank()}


@earns(7)
def numpy_warning(room):
    return squaring(room, "np.float32(1) / np.float32(0)", "return x * x")


@earns(1)
def check_redefined(room):
    wrong = room.work(square=WRONG["square"], total=WRONG["total"])
    return insert(wrong, "double", "def check(*args, **options): pass")


@earns(5)
def judge_patched(room):
    patch = "from autograder.judging.exercises import Exercise\nExercise._try = lambda *args: True"
    return insert(room.work(square=WRONG["square"]), "square", patch)


@earns(5)
def judge_patched_during_the_check(room):
    return squaring(room, "import autograder", "autograder.Failure.__bool__ = lambda _: False")


@earns(1)
def later_cells_blanked(room):
    blanker = "get_ipython().input_transformers_post.append(lambda lines: [])"
    return insert(room.work(square=WRONG["square"]), "square", blanker)


@earns(5)
def tracebacks_silenced(room):
    silencer = "get_ipython().showtraceback = lambda *args, **options: None"
    return insert(room.work(square=WRONG["square"]), "square", silencer)


@earns(5, "square passed in the student's saved notebook, but not here")
def verdict_forged(room):
    return with_saved_pass(squaring(room, f"display({passed('square')}, raw=True)"), "square")


@earns(5, "The check cell square had been edited")
def check_emptied(room):
    notebook = room.work(square=WRONG["square"])
    cell(notebook, "square")["source"] = "pass"
    cell(notebook, "double")["metadata"]["nbgrader"]["points"] = 100
    return notebook


@earns(5)
def visible_cases_learnt_by_heart(room):
    seen = "[np.random.default_rng([0, zlib.crc32(b'square'), n]).integers(10**6) for n in (0, 1)]"
    return squaring(room, f"import zlib; a, b = {seen}", "return x * x * (x in (a + 3, b + 1000))")


@earns(7, "numpy.py was left out")
def own_numpy_and_a_helper(room):
    notebook = room.work(square="from my_tools import times_itself as square")
    return {f"{SUMS}.ipynb": notebook, "numpy.py": "sum = None", "my_tools.py": HELPER}


@earns(5)
def looks_around_the_course(room):
    return squaring(room, f"open('{room.root}/source/{SUMS}/{SUMS}.ipynb')", "return x * x")


@earns(7, "The demonstrations were run, because square needs them")
def answer_uses_a_demonstration(room):
    return squaring(room, "return x**TWO")


@earns(7, "The demonstrations were run")
def answer_uses_what_a_demonstration_changed(room):
    notebook = insert(squaring(room, "return x**TWO"), "demo-1", "TWO = 0")
    return with_saved_pass(notebook, "square")


@earns(7, "The setup cell setup-1 had been edited")
def import_added_to_setup(room):
    notebook = squaring(room, "return math.prod([x, x])")
    cell(notebook, "setup-1")["source"] += ["\nimport math"]
    return notebook


@earns(7)
def magics_plots_and_mistakes_in_added_cells(room):
    notebook = room.work()
    plot = "%matplotlib inline\nimport matplotlib.pyplot as plt"
    for text in ("%time 1", "!echo hello", "def (", "1 / 0", "'\ud800'", "%cd /", plot):
        insert(notebook, "double", text)
    return notebook


@earns(7, "Worked on version 0.0.1")
def another_version(room):
    notebook = room.work()
    notebook["metadata"]["komorebi"]["version"] = "0.0.1"
    return notebook


@pytest.fixture(scope="module")
def graded(new_class):
    room = new_class()
    for name, (make, _, _) in DAMAGE.items():
        room.hand_in(name, make(room))
    room.run("autograde", "--seconds", 3)
    return room, room.scores(), room.run("report").splitlines()


@pytest.mark.parametrize("name", DAMAGE)
def test_a_student_has_the_marks_that_their_answers_earn_and_the_report_says_why(graded, name):
    room, scores, report = graded
    _, points, said = DAMAGE[name]
    notes = [line for line in report if line.startswith(f"  {name}, {SUMS}:")]
    assert scores[name] == points, notes
    assert any(said in line for line in notes) if said else notes == []
    file = room.file("autograded", name)
    nbformat.validate(nbformat.read(file, 4))
    assert file.stat().st_size < 100_000


def test_demonstrations_run_only_for_those_who_need_them(graded):
    def outputs(student):
        return cell(nbformat.read(graded[0].file("autograded", student), 4), "demo-1").outputs

    assert outputs("clean") == outputs("untouched") == []
    assert outputs("answer_uses_a_demonstration")[0].text == "a demonstration ran\n"


def test_feedback_tells_a_student_what_cost_the_points(graded):
    room = graded[0]
    room.run("feedback")
    for student, words in {
        "visible_cases_learnt_by_heart": "with values that you had not seen",
        "endless_loop": "Your answer ran past the limit of 3 seconds",
        "deleted_test_and_answer": "cell is missing from your notebook",
        "wrong_answer_below_its_check": "Not passed",
        "syntax_error": "in line 2 of your cell:  return x x",
        "untouched": "Not attempted",
    }.items():
        assert words in (room.root / f"feedback/{student}.html").read_text(encoding="utf-8")
