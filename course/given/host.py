"""The host's steps for a program that turns arrays into one array, as lesson 19 spells them out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import komorebi_lite as km


class Outcome(NamedTuple):
    """What a run left behind."""

    values: NDArray[Any]
    """The output tensor, padding included. A tile that was never written is all NaN."""
    events: list[km.Event]
    tensors: dict[str, km.Tensor]
    """The inputs by their names, and `out`."""

    def __repr__(self) -> str:
        return f"<{' x '.join(map(str, self.values.shape))} numbers in {self.cycles:,} cycles>"

    @property
    def event(self) -> km.Event:
        """The last command's event."""
        return self.events[-1]

    @property
    def trace(self) -> km.CardTrace:
        return self.event.trace

    @property
    def cycles(self) -> int:
        """The last command's card time."""
        return self.event.cycles


def run_on_tiles(
    program: km.Program,
    inputs: Mapping[str, ArrayLike],
    out_shape: tuple[int, ...],
    commands: Callable[..., Sequence[Sequence[int]]],
    group: tuple[int, int] = (0, 1),
    formats: Mapping[str, str] | None = None,
    handler: str | int = 1,
) -> Outcome:
    """Put the inputs on the card in tiles, run the commands one after another, and read `out`.

    `commands` gets each tensor's address under its name, and gives each command's words.
    A tensor is bfloat16 unless `formats` names it.
    """
    __tracebackhide__ = True
    formats = formats or {}
    blank = np.full(out_shape, np.nan if "float" in formats.get("out", "float") else 0)
    with km.Session() as session:
        tensors = {
            name: session.tensor(values, formats.get(name, "bfloat16"), "tile", name=name)
            for name, values in {**inputs, "out": blank}.items()
        }
        run = session.load(program)
        words = commands(**{name: tensor.address for name, tensor in tensors.items()})
        events = []
        for args in words:
            events.append(run.wait(run.submit(handler, group, args)))
        run.stop()
        return Outcome(tensors["out"].read(), events, tensors)
