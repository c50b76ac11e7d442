"""What every check explains by itself, with no help from its judge."""

import pytest

import komorebi_lite as km
from autograder import Failure, exercise
from autograder.judging.panel import panel
from autograder.lessons.rehearsal import fresh_shell, run_cell
from course.given import naive


@exercise("count", {"only": {}})
def counting(trial, answer):
    if len(range(answer(6))) != 3:
        raise Failure("Not half.")


@exercise("feed", {"only": {}})
def feeding(trial, compute):
    buffers = [km.Buffer(number, "bfloat16") for number in (0, 1, 16)]
    with km.Session() as session:
        run = session.load(km.Program("starved", {"compute": compute}, buffers=buffers))
        run.wait(run.submit(1, (0, 1)))


def attempt(judge, *cells):
    shell = fresh_shell()
    shell.user_ns.update(km=km, naive=naive)
    for cell in cells:
        assert run_cell(shell, cell) is None
    return judge.attempt([shell.user_ns["f"]], {})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return n / 2", "f(6) gave 3.0, which the check cannot use"),
        ("return n / 2", "use `//`"),
        ("return n // (n - 6)", "On line 2, at that moment: n = 6."),
        ("return n and 255", "For bits, write `&`"),
        ("return n + 1 // 2", "Put the sum in parentheses"),
        ("half = n // 2", "`return` missing"),
        ("n // 2", "worked out and then lost"),
        ("return n ^ 2", "not a power"),
        ("return n << 1 + 0", "`+` before `<<`"),
        ("for k in range(n):\n        return k", "only the first turn"),
        ("return len(range(n / 2))", "`/` gives a float"),
        ("halves = 3\n    return halvs", "Did you mean `halves`?"),
        ("return rows // 2", "the `rows` that another cell left behind"),
    ],
)
def test_a_slip_is_named(body, words):
    assert words in str(attempt(counting, "rows = 10", f"def f(n):\n    {body}").verdict)


@pytest.mark.parametrize(
    "cell",
    [
        "def f(n):\n    return n << (1 + 0)",
        "rows = 10\ndef f(n):\n    return rows",
        "def f(n):\n    for k in range(n):\n        if k < 5: continue\n        return k",
    ],
)
def test_sound_python_is_not_blamed(cell):
    (case,) = attempt(counting, cell).verdict.cases
    assert (case.passed, case.cause) == (False, "")


def test_a_right_answer_passes_whatever_its_text():
    assert attempt(counting, "def f(n):\n    n.real\n    return 1 ^ 2").verdict.status == "passed"


def test_a_raise_left_above_an_answer_is_named():
    tried = attempt(counting, "def f(n):\n    raise NotImplementedError\n    return n // 2")
    assert tried.verdict.status == "not attempted"
    assert "Line 2 of your cell" in panel(tried)


def test_a_deadlock_opens_with_the_diagnosis_and_quotes_the_call_of_a_helper():
    cell = """def f(core):
    core.compute_kernel_hw_startup(0, 1, 16)
    for _ in core.commands():
        naive.accumulate(core, 7)"""
    lines = attempt(feeding, cell).verdict.cases[0].message.splitlines()
    assert lines[0].startswith("Deadlock on core 0")
    assert "naive.py" in lines[1]
    assert "line 4:  naive.accumulate(core, 7)" in lines[2]
    assert lines[-1].startswith("CommandTimeout: command 1 timed out")
