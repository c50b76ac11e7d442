"""An operand's slots in L1, which decide what has to come from GM again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.cube.hardware import Pipe
from komorebi_lite.cube.memory import Actor, Tensor, fault, read
from komorebi_lite.cube.tiling import Tiling


class Operand(NamedTuple):
    """A bound A or B, seen as (outer, K) whichever way round it lies in GM."""

    tensor: Tensor
    k_first: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape[::-1] if self.k_first else self.tensor.shape

    @property
    def ranges(self) -> tuple[range, ...]:
        return self.tensor.window[::-1] if self.k_first else self.tensor.window

    def misfit(self, name: str, tiling: Tiling) -> str:
        """Why it does not suit the tiling as operand "a" or "b"."""
        side, (outer, k) = tiling.side(name), self.shape
        whole_outer, whole_k = self.tensor.whole_shape[:: -1 if self.k_first else 1]
        outers, ks = ("columns", "rows") if self.k_first else ("rows", "columns")
        along = f"In {self.tensor.name}, {side.axis.upper()} counts the {outers} and K the {ks}."
        if k == whole_k > tiling.single_core_k and outer < whole_outer:
            return f"It is cut on the wrong axis: the tiling has only a part of K. {along}"
        if k <= side.single and outer == tiling.single_core_k:
            return "The two sizes fit if they are exchanged. Look at the call's `transpose`."
        if k < whole_k == tiling.single_core_k:
            return f"It is cut along K, and the tiling needs all of K. {along} Keep all the {ks}."
        if k != tiling.single_core_k:
            return f"{along} Bind exactly single_core_k {ks}: one vector core's share."
        return (
            f"A tiling describes one vector core's share. Bind only that share of the {outers}, "
            f"or make single_core_{side.axis} as large as the share."
        )

    def fetch(self, outer: slice, k: slice, actor: Actor) -> NDArray[Any]:
        if self.k_first:
            return read(self.tensor[k, outer], actor).T
        return read(self.tensor[outer, k], actor)


@dataclass
class Slot:
    values: NDArray[Any]
    filled_at: int
    free_at: int


class Slots:
    """Each holds a base block, or with MDL a step group. The least recently used gives way."""

    def __init__(self, name: str, tiling: Tiling, mdl: bool, shared: bool, pipe: Pipe) -> None:
        side = tiling.side(name)
        self.name = name
        self.shared = shared
        self.size_bytes = tiling.l1_bytes(name)
        self.block = (side.base, tiling.base_k)
        self.blocks_in_a_slot = (side.step, side.step_k) if mdl else (1, 1)
        self.count = side.depth // (side.step * side.step_k) if mdl else side.depth
        self._pipe = pipe
        self._held: dict[tuple[int, int], Slot] = {}
        self._address: object = None

    def can_serve(self, other: "Slots") -> bool:
        """Whether both are the same shared operand, cut up in the same way."""
        alike = (self.name, self.block, self.count) == (other.name, other.block, other.count)
        return self.shared and other.shared and alike

    def begin(self, operand: Operand) -> None:
        """Start a product. Only a shared operand at an unchanged address outlives the last one."""
        address = (operand.tensor.address, operand.k_first)
        if not self.shared or address != self._address:
            self._held.clear()
        self._address = address
        short = [key for key, slot in self._held.items() if slot.values.shape != self.block]
        for key in short:
            del self._held[key]

    def take(
        self, operand: Operand, outer: int, k: int, actor: Actor, now: int
    ) -> tuple[NDArray[Any], Slot]:
        """A base block and its slot, fetched from GM unless it is here already."""
        (down, row), (across, column) = map(divmod, (outer, k), self.blocks_in_a_slot)
        height, width = self.block
        where = (
            nth(down, height * self.blocks_in_a_slot[0]),
            nth(across, width * self.blocks_in_a_slot[1]),
        )
        slot = self._held.pop((down, across), None)
        if slot is None:
            if len(self._held) == self.count:
                now = max(now, self._held.pop(next(iter(self._held))).free_at)
            values = operand.fetch(*where, actor)
            filled = self._pipe.move("GM to L1", values.nbytes, now, self.name, actor.core)
            slot = Slot(values, filled, filled)
        elif self.shared and not np.array_equal(
            slot.values, operand.fetch(*where, actor), equal_nan=True
        ):
            raise fault(
                f"{operand.tensor} has changed in GM since it was shared.",
                "stale-share",
                hardware="A chip knows the shared copy by its address, and would use the old one.",
                advice="Put the new values at another address.",
            )
        self._held[down, across] = slot
        return slot.values[nth(row, height), nth(column, width)], slot


def nth(index: int, size: int) -> slice:
    """The stretch of that index, among stretches of that size."""
    return slice(index * size, (index + 1) * size)
