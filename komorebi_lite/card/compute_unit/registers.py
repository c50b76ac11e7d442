"""The destination registers: whose turn it is to use them, and what each holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.races import NO_ORIGIN
from komorebi_lite.engine.faults import KernelFault, Unsupported
from komorebi_lite.engine.sites import Site, quote
from komorebi_lite.numerics.matrix_unit import matmul
from komorebi_lite.numerics.packing import unpack
from komorebi_lite.numerics.tiles import TILE

Tile = NDArray[Any]

ACQUIRE, COMMIT = "tile_regs_acquire", "tile_regs_commit"
WAIT, RELEASE = "tile_regs_wait", "tile_regs_release"
_NEXT = {ACQUIRE: COMMIT, COMMIT: WAIT, WAIT: RELEASE, RELEASE: ACQUIRE}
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
        self.page: bytes | None = None
        """The tile as a bfloat16 page, if it came that way and nothing has needed its values."""
        self._phases = phases
        self._wide = wide
        self._tile: Tile | None = None
        self._lefts: list[bytes] = []
        self._rights: list[bytes] = []
        self._batch_kind = ("", "", 0)

    def add_product(self, left: bytes, right: bytes, kind: tuple[str, str, int]) -> None:
        """Add left @ right. `kind` is their two formats, and whether right is transposed."""
        if kind != self._batch_kind or len(self._lefts) == _BATCH or self.page:
            self._bring_up_to_date()
            self._batch_kind = kind
        self._lefts.append(left)
        self._rights.append(right)

    def hold(self, result: Tile | bytes) -> None:
        """Replace the contents with a tile of values, or with a bfloat16 page."""
        self._tile, self.page = (None, result) if isinstance(result, bytes) else (result, None)
        self._lefts, self._rights = [], []

    @property
    def tile(self) -> Tile:
        self._bring_up_to_date()
        return np.zeros((TILE, TILE), np.float32) if self._tile is None else self._tile

    @property
    def addend(self) -> Tile | None:
        """The values for an operation that adds to them, or None while they are as cleared."""
        self._bring_up_to_date()
        return _floats(self._tile)

    def _bring_up_to_date(self) -> None:
        if self.page:
            self.hold(unpack(self.page, "bfloat16", self._wide)[0])
        elif self._lefts:
            left_format, right_format, transposed = self._batch_kind
            lefts = unpack(b"".join(self._lefts), left_format, self._wide)
            rights = unpack(b"".join(self._rights), right_format, self._wide)
            if transposed:
                rights = np.ascontiguousarray(rights.swapaxes(1, 2))
            self.hold(matmul(lefts, rights, _floats(self._tile), self._phases, self._wide))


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
        if _NEXT[self._last] != call:
            raise self._out_of_turn(call)
        if call == RELEASE:
            if self._taken_blank:
                self._require_no_result_unused(*self._taken_blank)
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
            raise self._out_of_turn(call)

    def target(self, index: int) -> Register:
        """A register that the present call writes."""
        if type(index) is not int or index not in self._held:
            index = self._checked(index)
            self._held.setdefault(index, Register(self._phases, self.wide, self.cpu.site))
        return self._held[index]

    def source(self, index: int) -> Register:
        """A register that the present call reads."""
        register = self._held.get(self._checked(index))
        if register is None:
            self._taken_blank = (index, self.cpu.site)
            register = Register(self._phases, self.wide, None)
        register.used = True
        return register

    def _checked(self, index: int) -> int:
        if (index := self.cpu.whole(index, "a register's number")) >= self.count:
            raise self.cpu.fault(
                "no-register",
                f"register {index} does not exist: there are {self.count}{self._why_so_few}, "
                "from 0 up.",
                "this spills into the tiles being packed, and some result is silently wrong.",
                "A round has 8 registers, or 4 when they hold float32. "
                + (
                    "Pack and release to use them again."
                    if self._held
                    else "Check which argument is the register: it is not a buffer or a page."
                ),
            )
        return index

    def _out_of_turn(self, call: str) -> KernelFault:
        return self.cpu.fault(
            "register-order",
            f"{call} is out of turn: the registers expect {_NEXT[self._last]} next.",
            "the arithmetic and the packer then wait for each other, or use the registers at "
            "once: a hang, or wrong numbers.",
            _ORDER,
            also=[("last register call", self._last_site)],
        )

    def _require_no_result_unused(self, blank: int, taken_at: Site | None) -> None:
        # Either alone is legal: a cleared register is a tile of zeros, and a result may be unused.
        if unused := [index for index, register in self._held.items() if not register.used]:
            self.cpu.site = taken_at
            raise self.cpu.fault(
                "wrong-register",
                f"takes register {blank}, which holds nothing yet, and never uses the result in "
                f"register {unused[0]}.",
                "you silently get zeros in its place.",
                "The last argument of an operation is the register that it writes; the first "
                "argument of pack_tile is the register that it reads.",
                also=[(f"register {unused[0]} written", self._held[unused[0]].site)],
            )
