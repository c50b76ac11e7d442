"""What C++ kernels cost: an edit against the bare compile, and the memory of 360 CPUs.

python -m benchmarks.cpp
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import komorebi_lite as km
from course.given import pairs
from course.given.host import run_on_tiles
from komorebi_lite.cpp import compiler, sources

GIVEN = Path(pairs.__file__).with_name("cpp")
ROUNDS = 9
HOST = """
import sys
import numpy as np
import komorebi as km

with km.Session() as session:
    a, b, out = (session.tensor(np.ones((32, 32)), "bfloat16", "tile") for _ in range(3))
    buffers = [km.Buffer(index, "bfloat16", pages=2) for index in (2, 3, 17)]
    words = {"reader": a.accessor_args() * 2, "writer": out.accessor_args()}
    run = session.load(km.Program("product", sys.argv[1], buffers, compile_args=words))
    run.wait(run.submit(1, (0, 1), (1, a.address, b.address, out.address)))
    run.stop()
    assert (out.read() == 32).all()
"""


def cpu_seconds(action: Callable[[], object]) -> float:
    """CPU time, the compiler's included."""

    def so_far() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = so_far()
    action()
    return so_far() - start


def run_map(kernels: Path, tiles: int, cores: int, multiply: bool = False) -> None:
    """Run a folder of three C++ kernels on that many pairs of tiles, and check the result."""
    left, right = np.random.default_rng(0).integers(0, 3, (2, 32 * tiles, 32))
    words = km.Session().tensor(left, "bfloat16", "tile").accessor_args()
    program = km.Program(
        "map",
        kernels,
        [km.Buffer(index, "bfloat16", pages=2) for index in (2, 3, 17)],
        compile_args={"reader": words * 2, "writer": words},
    )
    outcome = run_on_tiles(
        program,
        {"left": left, "right": right},
        left.shape,
        lambda left, right, out: [(tiles, left, right, out)],
        group=(0, cores),
    )
    np.testing.assert_array_equal(outcome.values, left @ right if multiply else left + right)


def bare_compile(kernel: Path) -> float:
    """The compiler and the linker alone."""
    files = sources.gather(kernel, kernel.read_bytes(), str(kernel))
    steps = [[*compiler.COMPILE, files.main, "-DKM_ROLE_COMPUTE"]]
    with tempfile.TemporaryDirectory() as name:
        compiler.lay_out(Path(name), files)
        tool = partial(compiler.run_tool, Path(name))
        return sum(cpu_seconds(partial(tool, step)) for step in [*steps, compiler.LINK])


def edit_and_run(scratch: Path) -> None:
    """Lesson 21's program is the map's, on one pair, with three lines of compute changed."""
    kernels = Path(shutil.copytree(GIVEN / "map", scratch / "product"))
    compute = kernels / "compute.cpp"
    text = compute.read_text("utf-8").replace("eltwise_binary", "matmul").replace("add_", "matmul_")
    text = text.replace("startup(", "startup<SrcOrder::Reverse>(")
    (scratch / "host.py").write_text(HOST, "utf-8")
    command = [sys.executable, "-m", "komorebi_lite.cli", "run", scratch / "host.py", kernels]
    ways = {
        "in a live Python": partial(run_map, kernels, 1, 1, multiply=True),
        "by komorebi-lite run": partial(subprocess.run, command, check=True),
    }
    for way, run in ways.items():
        bare, whole = [], []
        for edit in range(ROUNDS + 1):
            compute.write_text(f"{text}// Edit {edit}, {way}\n", "utf-8")
            whole.append(cpu_seconds(run))
            bare.append(bare_compile(compute))
        again, alone = statistics.median(whole[1:]), statistics.median(bare[1:])
        print(f"edit and run {way}: {again:.2f} s, {again / alone:.1f} times the bare compile")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KOMOREBI_CACHE"] = scratch
        edit_and_run(Path(scratch))
        seconds = cpu_seconds(partial(run_map, GIVEN / "map", 1200, 120))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    print(f"a map of 1,200 tiles on 120 cores: {seconds:.1f} s, peak {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
