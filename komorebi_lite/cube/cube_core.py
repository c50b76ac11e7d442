"""The cube core: its four pipes, its L1, and the turns that two vector cores take on it."""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.cube.hardware import CAPACITY, FRACTAL, Pipe
from komorebi_lite.cube.l1 import Slot, Slots
from komorebi_lite.cube.tiling import Tiling
from komorebi_lite.engine.faults import L1BudgetError
from komorebi_lite.engine.scheduler import Engine, Task


class CubeCore:
    def __init__(self, engine: Engine) -> None:
        self.mte2, self.mte1, self.cube, self.fixpipe = (
            Pipe(engine, name) for name in ("MTE2", "MTE1", "Cube", "FixPipe")
        )
        self._holders: list[Slots] = []
        self._counters = engine.trace.counters
        self._l1: dict[object, int] = {}
        # For each L0 memory, the times at which its last two blocks were done with.
        self._freed = {name: deque([0, 0], maxlen=2) for name in ("L0A", "L0B", "L0C")}
        self._user: Task | None = None
        self._next_user: Task | None = None

    def claim_l1(self, owner: object, size_bytes: int) -> None:
        self._l1[owner] = size_bytes
        if (total := sum(self._l1.values())) > CAPACITY["L1"]:
            raise L1BudgetError(
                f"L1 holds {CAPACITY['L1']:,} bytes, but the Matmul objects now open need "
                f"{total:,} between them. Both vector cores' slots lie in the cube's one L1."
            )
        peak = ("l1_bytes", 0, None)
        self._counters[peak] = max(self._counters[peak], total)

    def free_l1(self, owner: object) -> None:
        self._l1.pop(owner, None)

    def hold(self, slots: Slots) -> Slots:
        """Find room for an operand's slots, or give the shared ones that are there already."""
        slots = next((held for held in self._holders if held.can_serve(slots)), slots)
        self._holders.append(slots)
        self.claim_l1(slots, slots.size_bytes)
        return slots

    def drop(self, slots: Slots) -> None:
        self._holders.remove(slots)
        if slots not in self._holders:
            self.free_l1(slots)

    def acquire(self, task: Task) -> None:
        """Wait for the cube, which is taken until its user's block has left L0C."""
        task.sync()
        if self._user not in (None, task):
            self._next_user = task
            task.block("the cube")
            task.wait_until(task.engine.now, "the cube")
        self._user = task

    def release(self, task: Task) -> None:
        if self._user is task:
            self._user, self._next_user = self._next_user, None
            if self._user:
                self._user.wake(task.engine.now)

    def multiply(
        self,
        sums: NDArray[np.float32],
        blocks: list[tuple[NDArray[Any], Slot]],
        tiling: Tiling,
        ready: int,
        asker: int,
    ) -> int:
        """Take a block each of A and B from L1 to L0, and add their product to L0C."""
        ready = max(ready, self._freed["L0C"][-tiling.db_l0c])
        for (values, slot), memory, copies in zip(
            blocks, ("L0A", "L0B"), (tiling.db_l0a, tiling.db_l0b), strict=True
        ):
            start = max(slot.filled_at, self._freed[memory][-copies])
            name = memory[-1].lower()
            slot.free_at = self.mte1.move(f"L1 to {memory}", values.nbytes, start, name, asker)
            ready = max(ready, slot.free_at)
        (left, _), (right, _) = blocks
        # How the chip rounds inside a block is not published. Here it rounds once for each.
        sums += (left.astype(np.float64) @ right.astype(np.float64).T).astype(np.float32)
        fractals = math.prod(-(-side // FRACTAL) for side in (*left.shape, len(right)))
        end = self.cube.work(fractals, "multiply", ready)
        self._freed["L0A"].append(end)
        self._freed["L0B"].append(end)
        return end

    def drain(self, size_bytes: int, ready: int, name: str, asker: int) -> int:
        """Send the block in L0C to GM."""
        end = self.fixpipe.move("L0C to GM", size_bytes, ready, name, asker)
        self._freed["L0C"].append(end)
        return end
