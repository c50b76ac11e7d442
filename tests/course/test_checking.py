"""A check cell, as a student runs it."""

from IPython.utils.capture import capture_output

from autograder.lessons.catalog import installed_course
from autograder.lessons.rehearsal import answer_cells, fresh_shell, run_cell
from autograder.lessons.stubs import stub_of

EXERCISE = "write-repair-spare"


def told(change):
    lesson = installed_course().lesson_of(EXERCISE)
    check = next(it for it in lesson.cells if it.role == "check" and it.id == EXERCISE)
    shell = fresh_shell()
    setups = [it.text for it in lesson.cells if it.role == "setup"]
    for text in [*setups, change(stub_of(answer_cells(lesson, check)[0].text))]:
        assert run_cell(shell, text) is None
    with capture_output() as shown:
        shell.run_cell(check.text, store_history=True)
    return shown.outputs[0].data["text/plain"]


def test_the_faulty_line_of_a_starter_is_left_to_be_found_until_the_student_has_tried():
    assert "failed" in told(str) and "probably on line" not in told(str)
    assert "probably on line" in told(lambda starter: f"# I have looked.\n{starter}")
