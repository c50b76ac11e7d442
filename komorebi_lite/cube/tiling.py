"""The numbers that say how a product is cut up, and the rules that they must keep."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from komorebi_lite.cube.hardware import CAPACITY, FRACTAL
from komorebi_lite.engine.faults import L1BudgetError, ProgramError

OPERAND_BYTES, SUM_BYTES = 2, 4


class Side(NamedTuple):
    """A tiling's numbers for one operand. Its outer axis is M for A, and N for B."""

    axis: str
    single: int
    base: int
    step: int
    step_k: int
    depth: int


@dataclass(frozen=True, kw_only=True)
class Tiling:
    """Ascend C's `TCubeTiling`, for one vector core's share. An invalid one cannot be made."""

    single_core_m: int
    single_core_k: int
    single_core_n: int
    base_m: int
    base_k: int
    base_n: int
    step_m: int = 1
    step_ka: int = 1
    step_kb: int = 1
    step_n: int = 1
    depth_a1: int | None = None
    """L1 slots for blocks of A: `step_m * step_ka` unless given, or twice that."""
    depth_b1: int | None = None
    db_l0a: int = 1
    db_l0b: int = 1
    db_l0c: int = 1
    iterate_order: int = 0
    """0 goes down a column of output blocks first, and 1 along a row."""

    def __post_init__(self) -> None:
        for field in fields(self):
            self._check_number(field.name, getattr(self, field.name))
        for operand in "ab":
            side = self.side(operand)
            if side.depth not in (group := side.step * side.step_k, 2 * group):
                raise ProgramError(
                    f"depth_{operand}1 must be step_{side.axis} x step_k{operand} = {group}, or "
                    f"twice that for double buffering, not {side.depth}."
                )
        for memory, rows, columns, size, copies in (
            ("L0A", "base_m", "base_k", OPERAND_BYTES, self.db_l0a),
            ("L0B", "base_k", "base_n", OPERAND_BYTES, self.db_l0b),
            ("L0C", "base_m", "base_n", SUM_BYTES, self.db_l0c),
        ):
            shape = getattr(self, rows), getattr(self, columns)
            if (need := shape[0] * shape[1] * size * copies) > CAPACITY[memory]:
                raise ProgramError(
                    f"{memory} holds {CAPACITY[memory]:,} bytes, but this tiling needs {need:,}: "
                    f"{rows} x {columns} = {shape[0]} x {shape[1]} numbers of {size} bytes"
                    f"{', double-buffered' if copies == 2 else ''}."
                )
        if (need := self.l1_bytes("a") + self.l1_bytes("b")) > CAPACITY["L1"]:
            raise L1BudgetError(
                f"L1 holds {CAPACITY['L1']:,} bytes, but this tiling needs {need:,}: "
                f"{self.l1_bytes('a'):,} for A's slots and {self.l1_bytes('b'):,} for B's."
            )

    @staticmethod
    def _check_number(name: str, value: object) -> None:
        if value is None and name.startswith("depth"):
            return
        if not isinstance(value, int | np.integer):
            raise ProgramError(f"{name} must be a whole number, not {value!r}.")
        if name == "iterate_order":
            valid, rule = value in (0, 1), "0 or 1"
        elif name.startswith("db"):
            valid, rule = value in (1, 2), "1 or 2"
        elif name.startswith("base"):
            valid, rule = bool(value > 0 and value % FRACTAL == 0), f"a multiple of {FRACTAL}"
        else:
            valid, rule = bool(value > 0), "at least 1"
        if not valid:
            raise ProgramError(f"{name} must be {rule}, not {value}.")

    def side(self, operand: str) -> Side:
        if operand == "a":
            depth = self.depth_a1 or self.step_m * self.step_ka
            return Side("m", self.single_core_m, self.base_m, self.step_m, self.step_ka, depth)
        depth = self.depth_b1 or self.step_n * self.step_kb
        return Side("n", self.single_core_n, self.base_n, self.step_n, self.step_kb, depth)

    def l1_bytes(self, operand: str) -> int:
        """The room that the slots of operand "a" or "b" take."""
        side = self.side(operand)
        return side.depth * side.base * self.base_k * OPERAND_BYTES

    def check_mdl(self) -> None:
        """Refuse what the MDL template cannot fetch in whole step groups."""
        groups = []
        for operand in "ab":
            side = self.side(operand)
            groups.append(-(-self.single_core_k // (self.base_k * side.step_k)))
            if groups[-1] > 1 and side.step > 1:
                raise ProgramError(
                    f"The MDL template needs step_{side.axis} = 1 unless step_k{operand} blocks "
                    "cover all of K."
                )
        if max(groups) % min(groups):
            raise ProgramError(
                f"The MDL template cuts K into {groups[0]} step groups for A and {groups[1]} for "
                "B, but one of those counts must divide the other."
            )

    def check_shared(self, operand: str) -> None:
        """Refuse to share an operand that would not lie whole in L1."""
        side = self.side(operand)
        for axis, step_name, single, base, step in (
            (side.axis, side.axis, side.single, side.base, side.step),
            ("k", f"k{operand}", self.single_core_k, self.base_k, side.step_k),
        ):
            if base * step != single:
                raise ProgramError(
                    f"A shared {operand.upper()} must lie whole in L1, so base_{axis} x "
                    f"step_{step_name} must equal single_core_{axis}. But {base} x {step} is "
                    f"{base * step}, not {single}."
                )
