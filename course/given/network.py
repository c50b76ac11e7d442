"""Lesson 42's experiments: the network's first layer, and a host that runs such a `Design`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.given import grid, layers
from course.given.digits import CLASSES, HELD_BACK, HIDDEN, PIXELS, Array, Weights

MEDALS = {"bronze": 30_000, "silver": 17_000, "gold": 9_500}
"""The most cycles for each, on the held-back digits."""

X, W1, B1, OUT = 0, 1, 2, 16
Mt, Kt, Ht = HELD_BACK // 32, PIXELS // 32, HIDDEN // 32


class Job(NamedTuple):
    """Every command's words, which are the tensors' addresses: `Job(*command.args)`."""

    images: int
    w1: int
    b1: int
    w2: int
    b2: int
    hidden: int
    scores: int


class Design(NamedTuple):
    program: km.Program
    commands: Sequence[tuple[int, int]]
    """(handler, cores) for each command, on cores 0 and up. Each is awaited before the next."""
    formats: Mapping[str, str] = {}
    """By a tensor's name in `Job`. One that is left out is bfloat16."""


class Result(NamedTuple):
    events: list[km.Event]
    tensors: dict[str, km.Tensor]

    def __repr__(self) -> str:
        return f"<{self.cycles:,} cycles, {self.trace.dram_bytes:,} bytes of DRAM traffic>"

    @property
    def scores(self) -> Array:
        return self.tensors["scores"].read()[:, :CLASSES]

    @property
    def trace(self) -> km.CardTrace:
        return self.events[-1].trace

    @property
    def cycles(self) -> int:
        """The card time of all the commands."""
        return sum(event.cycles for event in self.events)


def run(design: Design, weights: Weights, images: Array) -> Result:
    """Put the network and the images in DRAM, in tiles, and send the design's commands."""
    if not isinstance(design, Design):
        raise TypeError(f"a network.Design is needed, not {design!r}. Is a `return` missing?")
    if unknown := sorted(set(design.formats) - set(Job._fields)):
        raise ValueError(f"formats names {unknown}, but the tensors are {', '.join(Job._fields)}")
    if not design.commands or any(np.shape(command) != (2,) for command in design.commands):
        raise ValueError(f"commands is a list of (handler, cores), not {design.commands!r}")
    arrays = {
        "images": images,
        "w1": weights.w1,
        "b1": layers.bias_tiles(weights.b1),
        "w2": weights.w2,
        "b2": layers.bias_tiles(weights.b2),
        "hidden": np.zeros((len(images), HIDDEN)),
        "scores": np.zeros((len(images), CLASSES)),
    }
    with km.Session() as session:
        tensors = {
            name: session.tensor(values, design.formats.get(name, "bfloat16"), "tile", name=name)
            for name, values in arrays.items()
        }
        job = Job(**{name: tensor.address for name, tensor in tensors.items()})
        loaded = session.load(design.program)
        events = [
            loaded.wait(loaded.submit(handler, (0, cores), job))
            for handler, cores in design.commands
        ]
        loaded.stop()
    return Result(events, tensors)


def first_layer(cores: int, formats: Mapping[str, str] = {}) -> Design:
    """Fills `hidden` for the held-back digits. The cores share out the strips of 32."""

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            job = Job(*command.args)
            layers.fetch(core, W1, job.w1, 0, Kt * Ht)
            layers.fetch(core, B1, job.b1, 0, Ht)
            for m in grid.part(Mt, core.me(), command.count):
                layers.fetch(core, X, job.images, m * Kt, Kt)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
        core.relu_tile_init()
        for command in core.commands():
            core.cb_wait_front(W1, Kt * Ht)
            core.cb_wait_front(B1, Ht)
            for _ in grid.part(Mt, core.me(), command.count):
                core.cb_wait_front(X, Kt)
                for n in range(Ht):
                    core.tile_regs_acquire()
                    core.copy_init(B1)
                    core.copy_tile(B1, n, 0)
                    core.matmul_init(X, W1)
                    for k in range(Kt):
                        core.matmul_tiles(X, W1, k, k * Ht + n, 0)
                    core.relu_tile(0)
                    layers.send(core, OUT)
                core.cb_pop_front(X, Kt)
            core.cb_pop_front(W1, Kt * Ht)
            core.cb_pop_front(B1, Ht)

    def writer(core: km.Writer) -> None:
        for command in core.commands():
            for m in grid.part(Mt, core.me(), command.count):
                layers.store(core, OUT, Job(*command.args).hidden, m * Ht, Ht)

    program = km.Program(
        "first layer",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(X, "bfloat16", pages=2 * Kt, name="images"),
            km.Buffer(W1, "bfloat16", pages=Kt * Ht, name="w1"),
            km.Buffer(B1, "bfloat16", pages=Ht, name="b1"),
            km.Buffer(OUT, "bfloat16", pages=2 * Ht, name="out"),
        ],
        compute={"math_fidelity": "HiFi4"},
    )
    return Design(program, commands=[(1, cores)], formats=formats)
