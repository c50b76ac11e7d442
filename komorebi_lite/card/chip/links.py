"""A linked multicast keeps its path through the NoC until an unlinked one follows it.

tt-metal's watcher stops at any other transfer from that NoC interface meanwhile. Its matmul flushes
in between, so that is allowed; its other kernels warn that a barrier there is a deadlock.
"""

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.sites import Site


class Link:
    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self.is_open = False
        self._rectangle: list[int] = []
        self._site: Site | None = None

    def follow(self, rectangle: list[int], linked: bool) -> None:
        """A multicast has been sent."""
        self.is_open, self._rectangle, self._site = linked, rectangle, self._cpu.site

    def require_path_to(self, rectangle: list[int]) -> None:
        if self.is_open and rectangle != self._rectangle:
            self.require_closed(f"multicasts to {folded('core', rectangle)}")

    def require_closed(self, does: str) -> None:
        if self.is_open:
            raise self._cpu.fault(
                "linked",
                f"{does} while its linked multicast still holds the path to "
                f"{folded('core', self._rectangle)}.",
                "the path stays reserved, and the NoC can hang.",
                "After a multicast with linked=True, the next transfer must be a multicast to the "
                "same rectangle. The last one, usually the semaphore's, has linked=False.",
                also=[("the linked multicast", self._site)],
            )
