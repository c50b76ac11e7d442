"""When the compute kernel's work happens.

One source runs on three CPUs at once, each obeying its own calls: unpack, math and pack. So the
next tile is unpacked while this one is multiplied and the last one packed. The kernel's own clock,
which the trace shows, is that of whichever is furthest on.
"""

from typing import Any

from komorebi_lite.card import costs
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.engine.tally import Tally


class Pipeline:
    def __init__(self, cpu: Cpu, full_sync: bool) -> None:
        self.cpu = cpu
        self.unpack_at = self.math_at = self.pack_at = 0
        self._busy: dict[str, Tally] = {
            unit: cpu.engine.trace.tally("unit_cycles", cpu.core, unit)
            for unit in ("unpack", "matrix", "vector", "pack")
        }
        self._sources_free_at = 0
        self._committed_at: list[int] = []
        self._rounds_ahead = 0
        # Math fills one half of the registers while the other is packed, unless it has them all.
        self._released_at = [0] if full_sync else [0, 0]
        self._kernel_at = 0

    def buffer_call(self, call: str, index: int, pages: int, ready_at: int) -> int:
        """Pay for a call on a buffer, and give the time at which it takes effect."""
        cpu = self.cpu
        self._catch_up()
        cpu.wait_until(ready_at, call, index)
        at_front = call in ("cb_wait_front", "cb_pop_front")
        free_at = self.unpack_at if at_front else self.pack_at
        end = max(free_at, ready_at) + costs.COMPUTE_BUFFER_CALL
        if at_front:
            self.unpack_at = end
        else:
            self.pack_at = end
        self._kernel_at = cpu.work_until(end, call, index, pages)
        return end

    def configure(self, call: str) -> None:
        self._catch_up()
        self.unpack_at += costs.INIT
        self.math_at += costs.INIT
        self._kernel_at = self.cpu.work_until(self.math_at, call)

    def operate(
        self, call: str, unit: str, unpack_bytes: int, cycles: int, step: Any, by_faces: bool = True
    ) -> None:
        """Unpack that many bytes on the busier of the two unpackers, then use a unit."""
        self._catch_up()
        if unpack_bytes:
            unpacking = -(-unpack_bytes // costs.UNPACK_BYTES_PER_CYCLE)
            unpacking += costs.UNPACK_BY_FACES * by_faces
            # The source registers hold two sets of operands, so unpack runs one call ahead.
            self.unpack_at = max(self.unpack_at, self._sources_free_at) + unpacking
            self._sources_free_at = self.math_at
            self.math_at = max(self.math_at, self.unpack_at)
            self._busy["unpack"].amount += unpacking
        self.math_at += cycles + costs.MATH_CALL
        self._busy[unit].amount += cycles
        self._kernel_at = self.cpu.work_until(self.math_at, call, step)

    def pack(self, size: int, step: Any) -> None:
        self._catch_up()
        cycles = -(-size // costs.PACK_BYTES_PER_CYCLE) + costs.PACK_CALL
        self.pack_at += cycles
        self._busy["pack"].amount += cycles
        self._kernel_at = self.cpu.work_until(self.pack_at, "pack_tile", step)

    def acquire(self) -> None:
        self._catch_up()
        if self._released_at:
            self.math_at = max(self.math_at, self._released_at.pop(0))
        else:
            # The release that it waits for is on a later line. The time is made up there.
            self._rounds_ahead += 1
        self._kernel_at = self.cpu.work_until(self.math_at, "tile_regs_acquire")

    def commit(self) -> None:
        self._catch_up()
        self.math_at += costs.REGISTER_HANDOVER
        self._committed_at.append(self.math_at)
        self._kernel_at = self.cpu.work_until(self.math_at, "tile_regs_commit")

    def wait(self) -> None:
        self._catch_up()
        self.pack_at = max(self.pack_at, self._committed_at.pop(0))
        self._kernel_at = self.cpu.work_until(self.pack_at, "tile_regs_wait")

    def release(self) -> None:
        self._catch_up()
        self.pack_at += costs.REGISTER_HANDOVER
        if self._rounds_ahead:
            self._rounds_ahead -= 1
            self.math_at = max(self.math_at, self.pack_at)
        else:
            self._released_at.append(self.pack_at)
        self._kernel_at = self.cpu.work_until(self.pack_at, "tile_regs_release")

    def _catch_up(self) -> None:
        """Time that passed outside the pipeline, as in scalar code, passed on all three CPUs."""
        if self.cpu.now > self._kernel_at:
            self.unpack_at = self.math_at = self.pack_at = self._kernel_at = self.cpu.now
