"""Lesson 42's host, which owns the session and the clock, and runs a learner's `Design`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.given import layers
from course.given.digits import CLASSES, HIDDEN, Array, Weights

MEDALS = {"bronze": 30_000, "silver": 17_000, "gold": 9_500}
"""The most cycles for each, on the held-back digits."""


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
