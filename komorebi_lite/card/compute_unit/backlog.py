"""Calls that are written before what they wait for.

Unpack, math and pack each run the whole source and obey only their own calls. So the packer may
stand at `tile_regs_wait` while math goes on to a later line's `tile_regs_commit`. The emulator runs
the source once, and keeps such a call here, with those behind it on its CPU, until it can be made.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.engine.sites import Site

Call = Callable[..., object]
Ready = Callable[[], bool] | None


class Backlog:
    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self.packs: deque[tuple[Site | None, Ready, Call, tuple[Any, ...]]] = deque()
        self.waits: list[tuple[Site | None, Callable[[], bool], Call]] = []
        """The unpacker's waits for pages that this kernel has yet to push."""

    def pack(self, call: Call, *args: Any, ready: Ready = None) -> None:
        """Make one of the packer's calls, as soon as it is the next and is ready."""
        if self.packs or (ready and not ready()):
            self.packs.append((self._cpu.site, ready, call, args))
        else:
            call(*args)

    def resume_packer(self, ready_or_not: bool = False) -> None:
        cpu, here = self._cpu, self._cpu.site
        while self.packs:
            site, ready, call, args = self.packs[0]
            if ready and not (ready_or_not or ready()):
                break
            self.packs.popleft()
            cpu.site = site
            call(*args)
        cpu.site = here

    def resume_unpacker(self) -> None:
        """The unpacker is needed again, so what it waits for must have come by now."""
        cpu, here = self._cpu, self._cpu.site
        waits, self.waits = self.waits, []
        for site, ready, call in waits:
            # If the push is held up behind another call, that call is the cause.
            self.resume_packer(ready_or_not=not ready())
            cpu.site = site
            call()
        cpu.site = here

    def finish(self) -> None:
        """No later line can help now. A call that is still not ready hangs, or is out of turn."""
        self.resume_packer(ready_or_not=True)
        self.resume_unpacker()
