"""The vector unit. It works on tiles that are already in registers."""

import struct
from collections.abc import Callable

import numpy as np

from komorebi_lite.card import costs
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.card.compute_unit.registers import (
    Tile,
)
from komorebi_lite.card.compute_unit.unit import Part
from komorebi_lite.card.program import WORDS
from komorebi_lite.card.trace import TileStep
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.tiles import TILE
from komorebi_lite.numerics.vector_unit import binary, to_destination, unary


def float_bits(value: float) -> int:
    """The 32 bits of a float32, which is how a word or a `_unary_tile` call carries a number."""
    return int.from_bytes(struct.pack("<f", value), "little")


class VectorUnit(Part):
    def unary(self, op: str, register: Given) -> None:
        call, wide = f"{op}_tile", self._registers.wide
        self._unit.begin("vector", call, [f"{call}_init"])
        self._apply(call, op, lambda x: unary(op, x, wide), [register], register)

    def binary(self, call: str, op: str, first: Given, second: Given, out: Given) -> None:
        wide = self._registers.wide
        self._unit.begin("vector", call, [f"{call}_init"])
        self._apply(call, op, lambda x, y: binary(op, x, y, wide), [first, second], out)

    def with_scalar(self, op: str, register: Given, bits: Given) -> None:
        name = f"{op}_unary_tile"
        self._unit.begin("vector", name, ["binop_with_scalar_tile_init"])
        if not hasattr(bits, "__index__") or int(bits) not in WORDS or 0 < bits < 2**23:
            raise self._cpu.fault(
                "argument",
                f"{name} takes the bits of a float32, not the number {bits!r}.",
                "a small whole number, read as bits, is as good as zero.",
                f"Pass km.float_bits({bits!r}).",
            )
        (scalar,) = struct.unpack("<f", int(bits).to_bytes(4, "little"))
        self._apply(
            name, op, lambda x: binary(op, x, scalar, self._registers.wide), [register], register
        )

    def fill(self, register: Given, value: Given) -> None:
        self._unit.begin("vector", "fill_tile", ["fill_tile_init"])
        if not hasattr(value, "__float__") or np.ndim(value):
            raise self._cpu.fault("argument", f"fill_tile takes a number, not {value!r}.")
        tile = to_destination(np.full((TILE, TILE), value, np.float32), self._registers.wide)
        self._apply("fill_tile", "fill", lambda: tile, [], register)

    def _empty(self, call: str, register: Given) -> Unwritten:
        return Unwritten(
            self._cpu,
            self._cpu.site,
            f"{call} takes register {register}, which holds nothing yet.",
            "A register keeps no tile from one round to the next, and the vector unit may not see "
            "it as zeros. Start it with fill_tile or copy_tile, in this round.",
        )

    def _apply(
        self, call: str, op: str, function: Callable[..., Tile], inputs: list[Given], out: Given
    ) -> None:
        round = self._registers.filling(call)
        sources = [self._registers.source(index, round) for index in inputs]
        causes = [it.unwritten for it in sources]
        causes += [self._empty(call, index) for index in inputs if index not in round.held]
        tiles, origins = [each.tile for each in sources], [each.origin for each in sources]
        if any(tile.dtype.kind != "f" for tile in tiles):
            raise Unsupported("the emulator's vector unit has no arithmetic on integer tiles")
        target = self._registers.target(out)
        target.hold(function(*tiles))
        target.origin = frozenset({"vector", f"vector_{op}"}).union(*origins)
        target.used, target.unwritten = False, next(filter(None, causes), None)
        self._pipeline.operate(call, "vector", 0, costs.VECTOR[op], TileStep((), (*inputs, out)))
