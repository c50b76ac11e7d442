"""What the unpacker, the two units and the packer are set up for, and the checks on that."""

from enum import Enum
from typing import NamedTuple

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.engine.sites import Site

_OPERATIONS = {f"{name}_init": f"{name}_tiles" for name in ("add", "sub", "mul", "matmul")}


class SrcOrder(Enum):
    """Which input goes to which of the matrix unit's two sources. A matmul needs `Reverse`."""

    Regular = 0
    Reverse = 1


class PoolType(Enum):
    SUM = 0
    AVG = 1
    MAX = 2


class ReduceDim(Enum):
    """Each row to one number (in column 0), each column to one (in row 0), or the whole tile."""

    REDUCE_ROW = 0
    REDUCE_COL = 1
    REDUCE_SCALAR = 2


class BroadcastType(Enum):
    """What of the second tile is repeated: its row 0, its column 0, or its first number."""

    ROW = 0
    COL = 1
    SCALAR = 2


class Setup(NamedTuple):
    init: str
    """The call that made it, with any template arguments."""
    site: Site | None
    options: tuple[Given, ...] = ()


class Configuration:
    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu
        self.order: SrcOrder | None = None
        self.setups: dict[str, Setup] = {}
        """The last init of the `matrix` unit and of the `vector` unit."""
        self.formats: dict[str, tuple[str, Site | None]] = {}
        """What `srca`, `srcb` and `pack` are set for, and by which line."""
        self.reducing: ReduceDim | None = None
        self.pack_mask: ReduceDim | None = None
        """`reducing`, as far as the packer has got."""
        self.pack_adds = self.pack_relu = False
        self.packs_rows: tuple[tuple[int, int], Site | None] | None = None
        """While the packer untilizes: its block_ct and full_ct, and the line that gave them."""
        self.sources_changed = False
        self._startup_site: Site | None = None

    def start(self, order: SrcOrder) -> None:
        if self.order is not None:
            raise self.cpu.fault(
                "startup",
                "compute_kernel_hw_startup is called a second time.",
                "this rewrites the settings of units that may be busy, and results can be wrong.",
                "Call it once, before the loop over commands. To change operation later, call "
                "the new operation's init.",
            )
        self.order, self._startup_site = order, self.cpu.site

    def require_started(self, call: str) -> None:
        if self.order is None:
            raise self.cpu.fault(
                "startup",
                f"{call} comes before compute_kernel_hw_startup.",
                "the units keep the settings of whatever ran last.",
                "Begin the kernel with compute_kernel_hw_startup(first, second, out).",
            )

    def require_reverse(self) -> None:
        """Before a matmul's init. A kernel that does other work too sets its sources as it goes."""
        as_started = not (self.sources_changed or "matrix" in self.setups)
        if self.order is SrcOrder.Regular and as_started:
            raise self.cpu.fault(
                "startup",
                "sets up a matmul, but the start-up call did not ask for SrcOrder.Reverse.",
                "each input is then unpacked with the other's settings, which is wrong if they "
                "differ.",
                "The matrix unit takes the right tile as its first source. Start with "
                + (
                    "compute_kernel_hw_startup<SrcOrder::Reverse>(left, right, out)."
                    if self.cpu.line_in_cpp
                    else "compute_kernel_hw_startup(left, right, out, order=km.SrcOrder.Reverse)."
                ),
                also=[("start-up", self._startup_site)],
            )

    def set_up(self, unit: str, init: str, *options: Given) -> None:
        self.require_started(init)
        if unit == "matrix" and self.reducing and not init.startswith("reduce_init"):
            raise self.cpu.fault(
                "no-uninit",
                f"{init} follows a reduction that was not ended with reduce_uninit.",
                "the packer goes on zeroing all but one row or column of every tile, silently.",
                "Call reduce_uninit() after packing the reduction's result.",
                also=[("reduction set up", self.setups["matrix"].site)],
            )
        last = self.setups.get(unit)
        if last and last.init == "tilize_init" and init != "tilize_init":
            raise self.cpu.fault(
                "no-uninit",
                f"{init} follows a tilize that was not ended with tilize_uninit.",
                "the unpacker goes on taking tiles for rows, and silently scrambles them.",
                "Call tilize_uninit(rows, out) after the last tilize_block.",
                also=[("tilize set up", last.site)],
            )
        self.setups[unit] = Setup(init, self.cpu.site, options)

    def require(self, unit: str, call: str, inits: list[str]) -> Setup:
        """The unit's setup, which must have come from one of these inits."""
        setup = self.setups.get(unit)
        if setup is None or setup.init not in inits:
            self.require_started(call)
            state = f"was last set up by {setup.init}" if setup else "is not set up for anything"
            advice = f"Call {inits[0]} first, and again after every change of operation."
            if setup:
                meant = _OPERATIONS.get(setup.init, "the operation that it sets up")
                advice = (
                    f"The init and the operation must match. Is {call} what you mean? {advice} "
                    f"Is {setup.init} what you mean? Then call {meant} here."
                )
            raise self.cpu.fault(
                "no-init",
                f"{call} is called, but the {unit} unit {state}.",
                "the unit runs the steps that it was last given: expect wrong numbers.",
                advice,
                also=[("last init", setup.site if setup else None)],
            )
        return setup

    def set_format(self, port: str, buffer: CircularBuffer) -> None:
        self.formats[port] = (buffer.format, self.cpu.site)

    def require_format(self, port: str, buffer: CircularBuffer) -> None:
        expected, site = self.formats[port]
        if expected != buffer.format:
            if port == "pack":
                who, advice = "the packer", f"Call pack_reconfig_data_format({buffer.index}) first."
            else:
                who = f"the unpacker for source {port[-1].upper()}"
                advice = (
                    f"Call reconfig_data_format_{port}({buffer.index}) first. Source A is an "
                    "operation's first input, except in a matmul, where it is the right tile, "
                    "and in a row's sum or average, where it is the scaler."
                )
            raise self.cpu.fault(
                "format",
                f"{buffer.label} holds {buffer.format}, but {who} is still set for {expected}.",
                "the bits are silently taken for the wrong format.",
                advice,
                also=[("format set", site)],
            )
