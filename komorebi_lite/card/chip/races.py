"""Who last touched each byte of L1 and DRAM, and the races that follow from that.

Two accesses race if they overlap, one writes, and nothing orders them. A transfer counts as in
flight until its issuer passes a barrier, however much time has gone by. The emulator moves the
bytes when a transfer is issued, which a program without races cannot tell from the real thing.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.unwritten import Gaps
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.sites import Site

IN_FLIGHT: Final = 2**60
WHOLE_PAGE: Final = -1
"""A mask has one bit for each byte of a page that is touched; this one has them all."""
NO_ORIGIN: Final[frozenset[str]] = frozenset()

Pieces = list[tuple[int, int]]
"""(page, mask) for each page that an access touches."""


class Access:
    """One side of a transfer, or a load, store, unpack or pack."""

    def __init__(self, cpu: Cpu, kind: str, in_flight: bool = False) -> None:
        self.cpu = cpu
        self.actor = cpu.knowledge.index
        self.kind = kind
        """`read`, `write` or `multicast` over the NoC; `load`, `store`, `unpack` or `pack`."""
        self.site = cpu.site
        self.started = cpu.knowledge.epoch
        self.epoch = IN_FLIGHT if in_flight else self.started
        self.origin = NO_ORIGIN
        """What the written bytes came through."""
        self.content: tuple[str, str] | None = None
        """The format and layout of the written bytes, if they are a whole page of something."""
        self.gaps: Gaps = ()
        """The stretches of a transfer that carry unwritten bytes."""
        self.seen: tuple[int, int] | None = None
        """For data sent to a core, the actor and epoch that saw a semaphore sent behind it."""
        self.landings: Sequence[Access] = ()
        """For the source of such data: once any of these has landed, it has been read."""

    def precedes(self, knowledge: Knowledge) -> bool:
        """Whether someone who knows this much can be sure that the access is over."""
        if self.actor == knowledge.index:
            if self.epoch != IN_FLIGHT:
                return True
        elif knowledge.follows(self.actor, self.epoch):
            if knowledge.doubts and not self.seen:
                knowledge.rely_on(self.actor, self.epoch, self)
            return True
        if self.seen:
            return knowledge.follows(*self.seen)
        return any(end.precedes(knowledge) for end in self.landings)


_NO_WRITES: Final[list[tuple[int, Access]]] = []


class Region:
    """A stretch of memory cut into pages: a buffer, a tensor, or the semaphores."""

    def __init__(
        self,
        label: str,
        memory: str,
        holder: int,
        base: int,
        page_bytes: int,
        pages: int,
        core: int | None = None,
    ) -> None:
        self.core = core
        """Whose L1 it is in; None for DRAM."""
        self.label = label
        self.memory = memory
        self.holder = holder
        self.base = base
        self.page_bytes = page_bytes
        self.pages = pages
        self.end = base + pages * page_bytes
        self.writes: dict[int, list[tuple[int, Access]]] = {}
        # By page, the reads since it was last written. Most are of all of it, and for those each
        # actor's latest is enough.
        self.whole_reads: dict[int, dict[int, Access]] = defaultdict(dict)
        self.partial_reads: dict[int, dict[tuple[int, int], tuple[int, Access]]] = {}

    def pieces(self, address: int, size: int) -> Pieces:
        page, offset = divmod(address - self.base, self.page_bytes)
        if size == self.page_bytes and not offset:
            return [(page, WHOLE_PAGE)]
        pieces = []
        while size:
            length = min(size, self.page_bytes - offset)
            whole = length == self.page_bytes
            pieces.append((page, WHOLE_PAGE if whole else ((1 << length) - 1) << offset))
            page, offset, size = page + 1, 0, size - length
        return pieces

    def writes_to(self, page: int) -> list[tuple[int, Access]]:
        """The writes whose bytes the page holds, each with their mask."""
        writes = self.writes.get(page)
        return _NO_WRITES if writes is None else writes

    def admit(self, cpu: Cpu, pieces: Pieces, writing: bool, size: int) -> None:
        """Refuse an access to pages that are not this CPU's. Only buffers have owners."""

    def read(self, access: Access, pieces: Pieces) -> list[Access]:
        """Record a read, and give the writes whose bytes it gets."""
        cpu, sources = access.cpu, []
        for page, mask in pieces:
            for written, write in self.writes_to(page):
                if written & mask:
                    if not write.precedes(cpu.knowledge):
                        raise self.race(cpu, "reads", page, write, wrote=True)
                    sources.append(write)
            if access.kind == "load":
                # One record for all the loads of an epoch, or a scalar loop would leave thousands.
                reads, key = self.partial_reads.setdefault(page, {}), (access.actor, -access.epoch)
                reads[key] = (mask | reads.get(key, (0,))[0], access)
            elif mask == WHOLE_PAGE:
                self.whole_reads[page][access.actor] = access
            else:
                self.partial_reads.setdefault(page, {})[access.actor, mask] = (mask, access)
        return sources

    def write(self, access: Access, pieces: Pieces, unchanged: bool = False) -> None:
        """Record a write. Two writes of the same bytes (`unchanged`) may come in either order."""
        knowledge = access.cpu.knowledge
        for page, mask in pieces:
            readers = self.whole_reads.get(page)
            if readers is not None:
                for read in readers.values():
                    if not read.precedes(knowledge):
                        raise self.race(access.cpu, "overwrites", page, read, wrote=False)
                if mask == WHOLE_PAGE:
                    readers.clear()
            reads = self.partial_reads.get(page)
            if reads is not None:
                for covered, read in reads.values():
                    if covered & mask and not read.precedes(knowledge):
                        raise self.race(access.cpu, "overwrites", page, read, wrote=False)
                self.partial_reads[page] = {
                    key: read for key, read in reads.items() if read[0] & ~mask
                }
            kept = []
            for written, write in self.writes_to(page):
                if written & mask and not (
                    write.precedes(knowledge) or unchanged or _in_one_queue(write, access)
                ):
                    raise self.race(access.cpu, "overwrites", page, write, True, access.kind)
                if access.kind == "store" and _same_scalar_loop(write, access):
                    mask |= written
                elif mask != WHOLE_PAGE and written & ~mask:
                    kept.append((written & ~mask, write))
            kept.append((mask, access))
            self.writes[page] = kept

    def reads_by(self, cpu: Cpu, page: int) -> list[Access]:
        """One CPU's reads of a page since it was written."""
        actor, partial = cpu.knowledge.index, self.partial_reads.get(page, {})
        reads = [self.whole_reads[page].get(actor), *(read for _, read in partial.values())]
        return [read for read in reads if read and read.actor == actor]

    def race(
        self, cpu: Cpu, verb: str, page: int, earlier: Access, wrote: bool, kind: str = ""
    ) -> KernelFault:
        """The error for touching a page when an earlier access may not be over."""
        other = earlier.cpu.name_for(cpu)
        what = f"{verb} page {page} of {self.label}"
        if self.core not in (None, cpu.core):
            what += f" on core {self.core}"
        if earlier.epoch == IN_FLIGHT and earlier.cpu.core == cpu.core:
            state = "is still in flight" if wrote else "is still reading it"
            what += " while its own" if earlier.cpu is cpu else f" while the {other}'s"
            what += f" {earlier.kind} {state}."
            barrier = "read" if earlier.kind == "read" else "write"
            advice = (
                f"A transfer is only started by its call. Put noc_async_{barrier}_barrier() "
                "between these two lines."
            )
            if earlier.kind == kind == "read":
                advice = (
                    "Two reads are landing in the same place: give each its own page. If they are "
                    "for two buffers, take each address from its own buffer. If they are for one: "
                    "get_write_ptr does not move until the push, so add a page's bytes to it for "
                    "each further page."
                )
                if earlier.cpu is not cpu:
                    advice = (
                        "Two kernels read into the same page: a read call copies into L1. If the "
                        "writer should send this page out, it needs a write call."
                    )
        else:
            doing = "writing" if wrote else "reading"
            what += f", which {other} may still be {doing}: nothing orders the two."
            advice = self._advice_on_order(cpu, earlier, wrote, verb)
        # When another core fills a page, the mistake may be that of the mover which pushed it.
        writer, reader = (earlier.cpu, cpu) if wrote else (cpu, earlier.cpu)
        remote = writer.core != self.core and reader.actor == "compute"
        pushes = self.pushed_by(cpu, page) if remote else ()
        return cpu.fault(
            "race",
            what,
            "this is a race: it often gives the right answer, and sometimes wrong data, silently.",
            advice,
            also=[(f"the {earlier.kind} by {other}", earlier.site), *pushes],
        )

    def pushed_by(self, cpu: Cpu, page: int) -> tuple[tuple[str, Site | None], ...]:
        """For a buffer, the line at which another mover last pushed the page."""
        return ()

    def _advice_on_order(self, cpu: Cpu, earlier: Access, wrote: bool, verb: str) -> str:
        if cpu.knowledge.follows(earlier.actor, earlier.started):
            return _advice_on_haste(earlier, earlier.cpu.name_for(cpu), wrote)
        if self.memory == "dram" and wrote and earlier.site == cpu.site and earlier.cpu is not cpu:
            return (
                "Two cores wrote the same page from the same line. A page's number counts from the "
                "start of the whole tensor, so it must include where this core's share starts, and "
                "no two shares may overlap. If the two belong to different commands, wait for the "
                "first, or submit the second with exclusive=True."
            )
        if self.memory == "dram":
            return (
                "If these belong to one command, two kernels share a page: check how the work is "
                "divided, and each tensor's address; to hand the page over, finish the transfer "
                "and then signal. If to two commands, wait for the first, or submit the second "
                "with exclusive=True."
            )
        if earlier.cpu.core == cpu.core:
            return "Hand the data over through a buffer: push after writing, wait before reading."
        if not wrote:
            return "Wait for a semaphore by which the other core says that it has finished with it."
        if verb == "overwrites":
            return "Give each sender a place of its own, or order them with a semaphore."
        return (
            "The sender must finish the write (noc_async_write_barrier) and only then signal; "
            "the receiver must wait for that signal."
        )


def _advice_on_haste(transfer: Access, owner: str, wrote: bool) -> str:
    """For a kernel that has heard from the other since its transfer began, but too soon."""
    way = "read" if transfer.kind == "read" else "write"
    advice = (
        f"The {transfer.kind} was only started when {owner} signalled, pushed, popped or ended its "
        f"command. It must finish the {way} (noc_async_{way}_barrier) and only then signal."
    )
    if wrote and way == "write":
        advice += " noc_async_writes_flushed says only that the data has left."
    if wrote and transfer.kind == "multicast":
        advice += " Or signal with noc_semaphore_set_multicast, which stays behind the data."
    return advice


def _in_one_queue(earlier: Access, later: Access) -> bool:
    # One CPU's writes to one place follow the same route, and so land in order.
    return earlier.cpu is later.cpu and earlier.kind == later.kind and later.kind in _SENDS


_SENDS = ("write", "multicast")


def _same_scalar_loop(earlier: Access, later: Access) -> bool:
    return earlier.kind == "store" and earlier.cpu is later.cpu and earlier.epoch == later.epoch


def origin_of(sources: list[Access]) -> frozenset[str]:
    """All that some bytes came through, given the writes that made them."""
    if len(sources) == 1:
        return sources[0].origin
    return NO_ORIGIN.union(*(write.origin for write in sources))
