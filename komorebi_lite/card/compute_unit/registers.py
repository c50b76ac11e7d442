"""The destination registers: whose turn it is to use them, and what each holds."""

from collections import deque
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.card.chip.races import NO_ORIGIN
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.engine.faults import KernelFault, Unsupported
from komorebi_lite.engine.sites import Site, quote
from komorebi_lite.numerics.matrix_unit import matmul
from komorebi_lite.numerics.packing import unpack
from komorebi_lite.numerics.tiles import TILE

Tile: TypeAlias = NDArray[Any]

ACQUIRE, COMMIT = "tile_regs_acquire", "tile_regs_commit"
WAIT, RELEASE = "tile_regs_wait", "tile_regs_release"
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
        self.unwritten: Unwritten | None = None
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


class Round:
    """The registers from one acquire to its release."""

    def __init__(self) -> None:
        self.held: dict[int, Register] = {}
        self.taken_blank: tuple[Given, Site | None] | None = None


class Registers:
    """Math acquires and commits, and the packer waits and releases. Each has its own order."""

    def __init__(self, cpu: Cpu, phases: int, wide: bool, full_sync: bool) -> None:
        self.cpu = cpu
        self.count = (4 if wide else 8) * (2 if full_sync else 1)
        self.wide = wide
        """Whether arithmetic keeps more bits than bfloat16 has."""
        self._why_so_few = " with fp32_dest_acc_en" if wide else ""
        self._phases = phases
        self._filling: Round | None = None
        self._committed: deque[Round] = deque()
        self._packing: Round | None = None
        self._math_site = self._pack_site = cpu.site

    def acquire(self) -> None:
        if self._filling:
            raise self._out_of_turn(ACQUIRE, COMMIT, self._math_site)
        self._filling, self._math_site = Round(), self.cpu.site

    def commit(self) -> None:
        self._committed.append(self.filling(COMMIT))
        self._filling, self._math_site = None, self.cpu.site

    def wait_can_end(self) -> bool:
        return bool(self._committed or self._packing)

    def wait(self) -> None:
        if self._packing:
            raise self._out_of_turn(WAIT, RELEASE, self._pack_site)
        if not self._committed:
            raise self._out_of_turn(WAIT, COMMIT if self._filling else ACQUIRE, self._math_site)
        self._packing, self._pack_site = self._committed.popleft(), self.cpu.site

    def release(self) -> None:
        round = self.packing(RELEASE)
        if round.taken_blank:
            self._require_no_result_unused(round.held, *round.taken_blank)
        self._packing, self._pack_site = None, self.cpu.site

    def unfinished_round(self) -> str:
        """What to tell a kernel that ends now, if it still has the registers."""
        if not (self._filling or self._committed or self._packing):
            return ""
        site = self._pack_site if self._packing else self._math_site
        return (
            f"Compute ended without {RELEASE}. On a card a later {ACQUIRE} can hang. The last "
            f"register call was at {quote(site)}"
        )

    def require_free(self, call: str) -> None:
        """For a call that makes its own rounds."""
        if self._filling or self._packing:
            raise self.cpu.fault(
                "register-order",
                f"{call} is called inside a round of the registers, but makes its own rounds.",
                "it overwrites this round's results, or hangs.",
                f"Call it before {ACQUIRE}, or after {RELEASE}.",
                also=[("last register call", self._math_site)],
            )

    def filling(self, call: str) -> Round:
        """The round that math has, which this call needs."""
        if self._filling is None:
            if self._packing and not self._committed:
                raise self._out_of_turn(call, f"{RELEASE}, and then {ACQUIRE},", self._pack_site)
            if self._committed:
                raise self._out_of_turn(call, f"{WAIT}, or a new {ACQUIRE},", self._math_site)
            raise self._out_of_turn(call, ACQUIRE, self._pack_site)
        return self._filling

    def packing(self, call: str) -> Round:
        """The round that the packer has, which this call needs."""
        if self._packing is None:
            if self._committed or self._filling:
                raise self._out_of_turn(call, WAIT if self._committed else COMMIT, self._math_site)
            raise self._out_of_turn(call, ACQUIRE, self._pack_site)
        return self._packing

    def target(self, index: Given) -> Register:
        """A register that the present call writes."""
        assert self._filling
        held = self._filling.held
        if type(index) is not int or index not in held:
            index = self._checked(index, self._filling)
            held.setdefault(index, Register(self._phases, self.wide, self.cpu.site))
        return held[index]

    def source(self, index: Given, round: Round) -> Register:
        """A register that the present call reads."""
        register = round.held.get(self._checked(index, round))
        if register is None:
            round.taken_blank = (index, self.cpu.site)
            register = Register(self._phases, self.wide, None)
        register.used = True
        return register

    def _checked(self, index: Given, round: Round) -> int:
        if (index := self.cpu.whole(index, "a register's number")) >= self.count:
            raise self.cpu.fault(
                "no-register",
                f"register {index} does not exist: there are {self.count}{self._why_so_few}, "
                "from 0 up.",
                "this spills into the tiles being packed, and some result is silently wrong.",
                "A round has 8 registers, or 4 when they hold float32. "
                + (
                    "Pack and release to use them again. A sub-block takes rt x ct of them."
                    if round.held
                    else "Check which argument is the register: it is not a buffer or a page."
                ),
            )
        return index

    def _out_of_turn(self, call: str, expected: str, last: Site | None) -> KernelFault:
        return self.cpu.fault(
            "register-order",
            f"{call} is out of turn: the registers expect {expected} next.",
            "the arithmetic and the packer then wait for each other, or use the registers at "
            "once: a hang, or wrong numbers.",
            _ORDER,
            also=[("last register call", last)],
        )

    def _require_no_result_unused(
        self, held: dict[int, Register], blank: Given, taken_at: Site | None
    ) -> None:
        # Either alone is legal: a cleared register is a tile of zeros, and a result may be unused.
        if unused := [index for index, register in held.items() if not register.used]:
            self.cpu.site = taken_at
            raise self.cpu.fault(
                "wrong-register",
                f"takes register {blank}, which holds nothing yet, and never uses the result in "
                f"register {unused[0]}.",
                "you silently get zeros in its place.",
                "The last argument of an operation is the register that it writes; the first "
                "argument of pack_tile is the register that it reads.",
                also=[(f"register {unused[0]} written", held[unused[0]].site)],
            )
