import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import naive
from course.given.host import run_on_tiles
from course.given.matmul import LEFT, OUT, RIGHT, tile_counts
from course.kit import expect_clean, expect_tiles, expect_value, whole_numbers
from course.kit.judges.matmul import judge_product
from course.kit.judges.sizes import different_sizes
from komorebi_lite.cpp import CppKernel
from komorebi_lite.scripts import run_script

MAP = Path(naive.__file__).with_name("cpp") / "map"
SHAPES = {
    "3 x 4 x 5 tiles": {"shape": (96, 128, 160), "commands": 1},
    "4 x 3 x 2 tiles, two commands": {"shape": (128, 96, 64), "commands": 2},
    "another shape": {"shape": None, "commands": 1},
}
MIXED = {"B in bfp8_b": {"shape": (96, 64, 32), "commands": 1, "right": "bfp8_b"}}


def require_cpp(kernel):
    if not isinstance(kernel, CppKernel):
        raise Failure("This is not a C++ kernel.", cause="Write it in a `%%kernel` cell.")


def judge_port(role, trial, kernel, shape, commands, right="bfloat16"):
    """Lesson 25's check, from a host that also gives the compile-time arguments."""
    require_cpp(kernel)
    shape = shape or different_sizes(trial.rng, 1, 5, unit=32)
    formats = {LEFT: "bfloat16", RIGHT: right, OUT: "bfloat16"}
    with km.Session() as session:
        words = {
            index: session.tensor([[0]], format, "tile").accessor_args()
            for index, format in formats.items()
        }
    in_python = {"reader": naive.reader, "compute": naive.compute, "writer": naive.writer}
    program = km.Program(
        "matmul",
        kernels={**in_python, role: kernel},
        buffers=[km.Buffer(index, format, pages=2) for index, format in formats.items()],
        compile_args={"reader": words[LEFT] + words[RIGHT], "writer": words[OUT]},
    )

    def run(a, b):
        return run_on_tiles(
            program,
            {"A": a, "B": b},
            (shape[0], shape[2]),
            lambda A, B, out: [(*tile_counts(a, b), A, B, out)] * commands,
            formats={"B": right},
        )

    judge_product(trial, run, shape)


port_compute = exercise("cpp-port-compute", SHAPES)(partial(judge_port, "compute"))
port_writer = exercise("cpp-port-writer", SHAPES)(partial(judge_port, "writer"))
port_reader = exercise("cpp-port-reader", SHAPES | MIXED)(partial(judge_port, "reader"))


def send_rows(core):
    for command in core.commands():
        for page in range(command.a0):
            core.cb_reserve_back(0, 1)
            core.noc_async_read_page(page, core.accessor(command.a2), core.get_write_ptr(0))
            core.noc_async_read_barrier()
            core.cb_push_back(0, 1)


@exercise(
    "cpp-repair-pointer",
    {"one page": {"counts": [1], "words": 16}, "two commands": {"counts": None, "words": None}},
)
def repair_pointer(trial, writer, counts, words):
    require_cpp(writer)
    counts = counts or trial.rng.integers((3, 1), (9, 5)).tolist()
    words = words or 16 * int(trial.rng.integers(2, 6))
    rows = trial.rng.integers(0, 2**32, (max(counts), words))
    with km.Session() as session:
        tensor = session.tensor(rows, "uint32")
        buffer = km.Buffer(0, "uint32", tensor.page_bytes, pages=2)
        run = session.load(km.Program("sum", {"reader": send_rows, "writer": writer}, [buffer]))
        for count in counts:
            event = run.wait(run.submit(1, (0, 1), (count, words, tensor.address), result=True))
            sent = rows[:count].astype("<u4")
            suspects = {
                "That is the sum of single bytes. Keep the pointer's type, and mend the address.": (
                    sent.view(np.uint8)[:, :words].sum()
                ),
                "Only every fourth word was added.": sent[:, ::4].sum() % 2**32,
            }
            expect_value(event.result, int(sent.sum() % 2**32), "The kernel", suspects)
    expect_clean(run.trace)


@exercise(
    "cpp-export-host",
    {
        "one tile": {"shape": (32, 32), "operation": "sub"},
        "more tiles, and other kernels": {"shape": None, "operation": "mul"},
    },
)
def export_host(trial, script, shape, operation):
    if not isinstance(script, str):
        raise Failure("The answer should be the script's text, as a string.")
    shape = shape or different_sizes(trial.rng, 2, 6, unit=32)[:2]
    a, b = whole_numbers(trial.rng, (2, *shape), 9)
    rule, handler = {"sub": (np.subtract, 7), "mul": (np.multiply, 12)}[operation]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(MAP, folder / "kernels", copy_function=shutil.copyfile)
        replace_in(folder / "kernels/compute.cpp", "add_", f"{operation}_")
        replace_in(folder / "kernels/handlers.h", "Tiles = 1;", f"Tiles = {handler};")
        (folder / "host.py").write_text(script, encoding="utf-8")
        files = [folder / f"{stem}.npy" for stem in ("a", "b", "result")]
        np.save(files[0], a)
        np.save(files[1], b)
        run_script(folder / "host.py", files)
        if not files[2].exists():
            raise Failure("The script saved no result.", cause="Keep its last line.")
        result = np.load(files[2])
    suspects = {
        "No kernel wrote to the output. Did you submit the handler by its name?": 0 * a,
        "The two inputs are swapped: `a` is the left one.": rule(b, a),
        "That is a + b, which is not what these kernels do. Let the card work it out.": a + b,
    }
    expect_tiles(result, rule(a, b), suspects)


def replace_in(file, old, new):
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
