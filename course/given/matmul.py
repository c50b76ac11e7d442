"""The host that every matmul of Part 4 shares.

A command's first six words are Mt, Kt and Nt, which count tiles, and the addresses of A, B and the
output. `Job` names those and the four that later kernels add.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given.host import Outcome, run_on_tiles

LEFT, RIGHT, OUT = 0, 1, 16


class Job(NamedTuple):
    """A command's words by name: `Job(*command.args)`."""

    Mt: int
    Kt: int
    Nt: int
    a: int
    b: int
    out: int
    height: int = 1
    """A block of the output is at most `height` x `width` tiles."""
    width: int = 1
    down: int = 1
    """The cores at work form a rectangle, `down` x `across`."""
    across: int = 1


class Kernels(NamedTuple):
    reader: Callable[[km.Reader], None]
    compute: Callable[[km.Compute], None]
    writer: Callable[[km.Writer], None]


class Precision(NamedTuple):
    """How exactly a product is stored and computed."""

    fidelity: str = "HiFi4"
    wide: bool = False
    """Whether the registers hold float32."""
    inputs: str = "bfloat16"
    out: str = "bfloat16"


USUAL = Precision()


def tile_counts(a: ArrayLike, b: ArrayLike) -> tuple[int, int, int]:
    """Mt, Kt and Nt for `a @ b`, with a part-filled tile counted as one."""
    (rows, inner), (depth, columns) = np.shape(a), np.shape(b)
    if inner != depth:
        raise ValueError(f"A has {inner} columns and B has {depth} rows, but the two must agree")
    return -(-rows // 32), -(-inner // 32), -(-columns // 32)


def run(
    kernels: Kernels,
    a: ArrayLike,
    b: ArrayLike,
    *,
    pages: tuple[int, int, int] = (2, 2, 2),
    more_words: Sequence[int] = (),
    cores: int = 1,
    semaphores: int = 0,
    precision: Precision = USUAL,
    transposed: bool = False,
    commands: int = 1,
) -> Outcome:
    """Multiply on the card, and give the product without its padding.

    `pages` sizes LEFT, RIGHT and OUT. With `transposed`, `b` is stored N x K and stands for its
    transpose. `commands` repeats the command, which shows up whatever a kernel leaves behind.
    """
    right: Any = np.transpose(b) if transposed else b
    counts = tile_counts(a, right)
    rows, columns = np.shape(a)[0], np.shape(right)[1]
    program = km.Program(
        "matmul",
        kernels=kernels._asdict(),
        buffers=[
            km.Buffer(LEFT, precision.inputs, pages=pages[0], name="left"),
            km.Buffer(RIGHT, precision.inputs, pages=pages[1], name="right"),
            km.Buffer(OUT, precision.out, pages=pages[2], name="out"),
        ],
        compute={"math_fidelity": precision.fidelity, "fp32_dest_acc_en": precision.wide},
        semaphores=[0] * semaphores,
    )
    outcome = run_on_tiles(
        program,
        {"A": a, "B": b},
        (32 * counts[0], 32 * counts[2]),
        lambda A, B, out: [(*counts, A, B, out, *more_words)] * commands,
        group=(0, cores),
        formats={"A": precision.inputs, "B": precision.inputs, "out": precision.out},
    )
    return outcome._replace(values=outcome.values[:rows, :columns])
