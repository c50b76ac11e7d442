"""The destination registers: whose turn it is to use them, and what each holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card.cpu import Cpu
from komorebi_lite.card.history import NO_ORIGIN
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.engine.sites import Site, quote
from komorebi_lite.numerics.matrix_unit import matmul
from komorebi_lite.numerics.packing import unpack
from komorebi_lite.numerics.tiles import TILE

Tile = NDArray[Any]

_ROUND = ("tile_regs_acquire", "tile_regs_commit", "tile_regs_wait", "tile_regs_release")
ACQUIRE, COMMIT, WAIT, RELEASE = _ROUND
_ORDER = (
    "Each round goes: tile_regs_acquire, the arithmetic, tile_regs_commit, tile_regs_wait, "
    "pack_tile, tile_regs_release."
)
# Enough products to make a batch efficient, and few enough to keep its arrays small.
_BATCH = 32


def _floats(tile: Tile | None) -> Tile | None:
    if tile is not None and tile.dtype.kind != "f":
        raise Unsupported("the emulator cannot add to a register that holds integers")
    return tile


class Register:
    """One tile. Products wait here until the tile is needed, since a batch is much faster."""

    def __init__(self, phases: int, wide: bool, site: Site | None) -> None:
        self.origin = NO_ORIGIN
        self.site = site
        self.used = False
        self._phases = phases
        self._wide = wide
        self._tile: Tile | None = None
        self._lefts: list[bytes] = []
        self._rights: list[bytes] = []
        self._batch_kind = ("", "", False)

    def add_product(self, left: bytes, right: bytes, kind: tuple[str, str, bool]) -> None:
        """Add left @ right. `kind` is their two formats, and whether right is transposed."""
        if kind != self._batch_kind or len(self._lefts) == _BATCH:
            self._multiply()
            self._batch_kind = kind
        self._lefts.append(left)
        self._rights.append(right)

    @property
    def tile(self) -> Tile | None:
        """The values, or None while the register is still as it was cleared."""
        self._multiply()
        return self._tile

    @tile.setter
    def tile(self, values: Tile) -> None:
        self._tile, self._lefts, self._rights = values, [], []

    @property
    def addend(self) -> Tile | None:
        """The values, for an operation that adds to them."""
        return _floats(self.tile)

    def _multiply(self) -> None:
        if self._lefts:
            left_format, right_format, transposed = self._batch_kind
            lefts = unpack(b"".join(self._lefts), left_format, self._wide)
            rights = unpack(b"".join(self._rights), right_format, self._wide)
            if transposed:
                rights = np.ascontiguousarray(rights.swapaxes(1, 2))
            self.tile = matmul(lefts, rights, _floats(self._tile), self._phases, self._wide)


class Registers:
    def __init__(self, cpu: Cpu, phases: int, wide: bool, full_sync: bool) -> None:
        self.cpu = cpu
        self.count = (4 if wide else 8) * (2 if full_sync else 1)
        self.wide = wide
        """Whether arithmetic keeps more bits than bfloat16 has."""
        self._why_so_few = " with fp32_dest_acc_en" if wide else ""
        self._phases = phases
        self._held: dict[int, Register] = {}
        self._last, self._last_site = RELEASE, cpu.site
        self._taken_blank: tuple[int, Site | None] | None = None

    def step(self, call: str) -> None:
        """Make one of the four calls of a round."""
        self.require_after(_ROUND[_ROUND.index(call) - 1], call)
        if call == RELEASE:
            self._require_right_register_taken()
            self._held, self._taken_blank = {}, None
        self._last, self._last_site = call, self.cpu.site

    def unfinished_round(self) -> str:
        """What to tell a kernel that ends now, if it still has the registers."""
        if self._last == RELEASE:
            return ""
        return (
            f"Compute ended without {RELEASE}. On a card the next {ACQUIRE} would hang. The last "
            f"register call was at {quote(self._last_site)}"
        )

    def require_after(self, needed: str, call: str) -> None:
        if self._last != needed:
            expected = _ROUND[(_ROUND.index(self._last) + 1) % len(_ROUND)]
            raise self.cpu.fault(
                "register-order",
                f"{call} is out of turn: the registers expect {expected} next.",
                "the arithmetic and the packer then wait for each other, or use the registers at "
                "once: a hang, or wrong numbers.",
                _ORDER,
                also=[("last register call", self._last_site)],
            )

    def target(self, index: int) -> Register:
        """A register that the present call writes."""
        if type(index) is not int or index not in self._held:
            index = self._checked(index)
            self._held.setdefault(index, Register(self._phases, self.wide, self.cpu.site))
        return self._held[index]

    def take(self, index: int) -> tuple[Tile, frozenset[str]]:
        """The values of a register that the present call reads, and what they came through."""
        register = self._held.get(self._checked(index))
        tile = register.tile if register else None
        if register is None or tile is None:
            self._taken_blank = (index, self.cpu.site)
            return np.zeros((TILE, TILE), np.float32), NO_ORIGIN
        register.used = True
        return tile, register.origin

    def _checked(self, index: int) -> int:
        if (index := self.cpu.whole(index, "a register's number")) >= self.count:
            raise self.cpu.fault(
                "no-register",
                f"register {index} does not exist: there are {self.count}{self._why_so_few}, "
                "from 0 up.",
                "this spills into the tiles being packed, and some result is silently wrong.",
                "A round has 8 registers, or 4 when they hold float32. Pack and release to use "
                "them again.",
            )
        return index

    def _require_right_register_taken(self) -> None:
        # Either alone is legal: a cleared register is a tile of zeros, and a result may be unused.
        unused = [index for index, register in self._held.items() if not register.used]
        if unused and self._taken_blank:
            blank, self.cpu.site = self._taken_blank
            raise self.cpu.fault(
                "wrong-register",
                f"takes register {blank}, which holds nothing yet, and never uses the result in "
                f"register {unused[0]}.",
                "you silently get zeros in its place.",
                "The last argument of an operation is the register that it writes; the first "
                "argument of pack_tile is the register that it reads.",
                also=[(f"register {unused[0]} written", self._held[unused[0]].site)],
            )
