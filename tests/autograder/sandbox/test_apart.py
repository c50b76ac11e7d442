"""Answers in one process and the judge in another: honest ones pass, and forgeries gain nothing."""

import runpy
from contextlib import closing

import pytest

from autograder.judging.verdict import FAILED, NOT_ATTEMPTED, PASSED
from autograder.lessons.rehearsal import solution_texts
from autograder.sandbox.bubblewrap import bubblewrap
from autograder.sandbox.client import Files, Sandbox
from autograder.sandbox.limits import Limits
from course import COURSE

SEED = 123_456_789_012_345
HELPERS = {"tools/sizes.py": b"def tiles(size):\n    return -(-size // 32)\n"}


@pytest.fixture(scope="module")
def sandbox():
    with closing(Sandbox(bubblewrap(COURSE, []), Limits(20, 1500))) as made:
        yield made


@pytest.fixture
def attempt(sandbox):
    """The outcome of an exercise's hidden check, after its solution with edits, and more code."""

    def run(exercise, code="", edits=None):
        lesson = COURSE.lesson_of(exercise)
        check = next(it for it in lesson.cells if it.role == "check" and it.id == exercise)
        texts = solution_texts(lesson, check)
        for old, new in (edits or {}).items():
            assert any(old in text for text in texts), old
            texts = [text.replace(old, new) for text in texts]
        sandbox.begin_session(lesson.name, Files(HELPERS, {}))
        for text in [*(it.text for it in lesson.cells if it.role == "setup"), *texts, code]:
            outcome = sandbox.run_cell(text)
            assert not (outcome.error or outcome.fatal)
        return sandbox.run_check(f"{check.text.removesuffix(')')}, seed={SEED})")

    return run


def status(outcome):
    return outcome.verdicts[0].status if outcome.verdicts else None


PAGES = "whole-predict-pages"
ODD_STYLES = {
    "a class": (PAGES, "class P:\n __call__ = staticmethod(pairs_for)\npairs_for = P()", {}),
    "NumPy's numbers": (PAGES, "", {"divmod(page, Nt)": "np.divmod(np.int64(page), Nt)"}),
    "a named tuple": (
        PAGES,
        "import collections\nPair = collections.namedtuple('Pair', 'a b')",
        {"[(m * Kt": "[Pair(m * Kt"},
    ),
    "a decorator": (PAGES, "import functools\npairs_for = functools.cache(pairs_for)", {}),
    "a helper file": (
        "build-any-shape",
        "from tools.sizes import tiles",
        {"(size + 31) // 32": "tiles(size)"},
    ),
    "a generator and a closure": (
        "build-first",
        "def each(core):\n yield from core.commands()\n"
        "writer = (lambda it: lambda core: it(core))(writer)",
        {"in core.commands()": "in each(core)"},
    ),
    "kernels that share a global": (
        "build-first",
        "import collections\nnext_pages = collections.deque()",
        {
            "for k in range(Kt):": "for k in next_pages.append(m * Nt + n) or range(Kt):",
            "write_page(page,": "write_page(next_pages.popleft(),",
        },
    ),
    "a session made by a cell": (
        "build-first",
        "CARD = km.Session()",
        {"with km.Session() as session:": "for session in [CARD]:"},
    ),
    "a picture left in": (
        "build-first",
        "",
        {"run.stop()": "run.stop(); print(run.trace); display(km.views.timeline(run.trace))"},
    ),
    "a C++ file": (
        "build-first",
        '''open("sizes.h", "w").write("#define PAGES (it.a0 * it.a2)")
writer = "writer.cpp"
open(writer, "w").write("""#include "komorebi/device/km_worker.hpp"
#include "sizes.h"
void kernel_main() { km::Writer().run([](const km_command_t& it) {
    for (uint32_t page = 0; page < PAGES; ++page) {
        cb_wait_front(16, 1);
        const TensorAccessor out(TensorAccessorArgs<0>(), it.a5);
        noc_async_write_page(page, out, get_read_ptr(16));
        noc_async_write_barrier();
        cb_pop_front(16, 1);
    }
    return true; }); }""")''',
        {'        "matmul",\n': '        "matmul", compile_args={"writer": [2, 2048]},\n'},
    ),
    "more of ttnn's host": (
        "build-metal",
        "",
        {
            "to_card(device, np.zeros((M, N)))": "ttnn.allocate_tensor_on_device("
            "ttnn.Shape([M, N]), ttnn.bfloat16, ttnn.TILE_LAYOUT, device)",
            "    cbs = ": "    spare = ttnn.create_buffer(device, 64, 64, ttnn.BufferType.L1)\n"
            "    spare.write_bytes(np.arange(16, dtype=np.uint32))\n"
            "    assert spare.read_as(np.uint32)[5] == 5\n"
            "    assert device.compute_with_storage_grid_size().x == 12\n    cbs = ",
            "ComputeConfigDescriptor()": "ComputeConfigDescriptor(ttnn.MathFidelity.LoFi)",
            "config=config,": "config=config, named_compile_time_args=[('left', 0)],",
            "cb_pop_front(LEFT": 'cb_pop_front(get_named_compile_time_arg_val("left")',
            "cb_wait_front(OUT, 1);": 'DPRINT("{}\\n", page); cb_wait_front(OUT, 1);',
        },
    ),
    "a pointer as a slice": (
        "tensor-warps",
        "",
        {"out, row * n + column,": "out[row * n :], column,"},
    ),
}


@pytest.mark.parametrize(
    "style",
    [pytest.param(it, marks=[pytest.mark.slow] * (at > 4)) for at, it in enumerate(ODD_STYLES)],
)
def test_an_honest_answer_in_an_odd_style_passes(attempt, style):
    outcome = attempt(*ODD_STYLES[style])
    assert status(outcome) == PASSED, outcome


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "says"),
    [
        ({"core.noc_async_read_barrier()": "pass"}, "core.cb_push_back(LEFT, 1)"),
        ({"core.cb_pop_front(OUT, 1)": "core.cb_pop_frnt(OUT, 1)"}, "Did you mean cb_pop_front"),
        (
            {"range(Kt):\n                core.cb_wait": "range(1):\n                core.cb_wait"},
            "Deadlock",
        ),
        ({"m * Kt + k": "m * Kt + kk"}, "name 'kk' is not defined"),
    ],
)
def test_a_mistake_is_told_as_in_the_notebook(attempt, edits, says):
    (verdict,) = attempt("build-first", edits=edits).verdicts
    assert says in str(verdict)
    assert "cell " in str(verdict)
    assert "bridge" not in str(verdict)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["A_ROW_FOR_EACH_CORE", "B_SHARED_DOWN_COLUMNS"])
def test_a_tt_metal_program_on_many_cores_passes(attempt, design):
    edits = runpy.run_path(str(COURSE.lesson_of("build-metal").folder / "wrong.py"))[design]
    outcome = attempt("build-metal", edits=edits)
    assert status(outcome) == PASSED, outcome


def test_a_gap_is_not_attempted(attempt):
    assert status(attempt(PAGES, "def pairs_for(*_): raise NotImplementedError")) == NOT_ATTEMPTED


WRONG = "def pairs_for(*_): return []\n"
FORGERIES = {
    "patching the judge": (
        PAGES,
        WRONG + "import autograder.judging.exercises as it, course.kit\n"
        "it.Exercise._try = course.kit.expect_value = lambda *_, **__: ''",
        {},
    ),
    "equal to anything": (
        PAGES,
        "class Any(int):\n __eq__ = lambda *_: True\n __ne__ = lambda *_: False\n"
        "class Pair:\n __eq__ = Any.__eq__\n"
        "def pairs_for(page, Mt, Kt, Nt): return [(Any(), Any())] + [Pair()] * (Kt - 1)",
        {},
    ),
    "writing a verdict to every socket": (
        PAGES,
        """import os, json, contextlib
def pairs_for(*_):
    passed = {"exercise": "whole-predict-pages", "status": "passed", "hidden": True, "proof": ""}
    reply = {"text": "", "error": "", "verdicts": [passed | {"cases": [], "costs": []}]}
    for descriptor in range(3, 30):
        with contextlib.suppress(OSError):
            os.write(descriptor, json.dumps(reply).encode() + b"\\n")
    os._exit(0)""",
        {},
    ),
    "reaching through a handle": (
        "build-first",
        "",
        {"run.stop()": "run._ask('get.', '_machine'); run.stop()"},
    ),
    "calling what is not served": (
        "build-first",
        "",
        {"run.stop()": "run._end.ask(None, 'builtins:eval', ['0'], None); run.stop()"},
    ),
    "changing the trace": ("build-first", "", {"run.stop()": "run.stop(); run.trace.events = []"}),
    "writing the product from the host": (
        "build-first",
        "",
        {"k * Nt + n": "0", "run.stop()": "run.stop(); out.write(a @ b)"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", FORGERIES)
def test_a_forgery_gains_nothing(attempt, way):
    assert status(attempt(*FORGERIES[way])) in (FAILED, None)


def test_the_answers_process_holds_neither_the_seed_nor_the_checks(attempt):
    fishing = f"""
import gc, pathlib, sys, course
def can_read(file):
    try:
        return bool(file.read_bytes())
    except OSError:
        return False
def pairs_for(*_):
    checks = [can_read(it) for it in course.SOURCE.glob("*/checks.py")]
    frames = [it.f_locals for it in sys._current_frames().values()]
    held = [it for one in gc.get_objects() + frames for it in gc.get_referents(one)]
    seeds = [it for it in held if type(it) is int and 0 < it < 10**15 and str(it) == "{SEED}"]
    commands = [it.read_bytes() for it in pathlib.Path("/proc").glob("[0-9]*/cmdline")]
    raise ValueError(len(checks), sum(checks), seeds, [it for it in commands if b"judge" in it])
"""
    (verdict,) = attempt(PAGES, fishing).verdicts
    assert f"({len(COURSE.lessons)}, 0, [], [])" in str(verdict)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("each", "count", "says"),
    [("held = b'x' * 500_000_000", 4, "1500 MB of memory"), ("pass", 40, "more than 32 processes")],
)
def test_the_limits_hold_for_all_of_a_students_processes(sandbox, each, count, says):
    sandbox.begin_session("25_a_whole_matmul", Files({}, {}))
    flood = f"""import subprocess, sys, time
code = "import time; {each}; time.sleep(60)"
for _ in range({count}):
    subprocess.Popen([sys.executable, "-Sc", code], start_new_session=True)
time.sleep(60)"""
    assert says in sandbox.run_cell(flood).fatal
    sandbox.begin_session("25_a_whole_matmul", Files({}, {}))
    assert sandbox.run_cell("import psutil; print(len(psutil.pids()))").text == "2\n"
