"""A circular buffer on one core: its ring of pages, and who owns each of them.

Pages are counted from the start of the run, so that page n lies in slot n % pages. Those from
`popped` to `pushed` are full. The consumer owns them up to `waited`, and the producer owns the
free ones from `pushed` to `reserved`.
"""

from collections.abc import Sequence

from komorebi_lite.card.chip import buffer_faults as faults
from komorebi_lite.card.chip.buffer_faults import Shortfall
from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.races import IN_FLIGHT, WHOLE_PAGE, Access, Pieces, Region
from komorebi_lite.card.chip.unwritten import Gaps, Unwritten
from komorebi_lite.card.program import Buffer
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Whisper
from komorebi_lite.engine.sites import Site

_FRONT_PAGE = (
    "That page has been pushed, and is at the front. So this address is from get_read_ptr, or from "
    "a get_write_ptr before the last push. "
)


class _Handover:
    """The time of a push or pop, and what that kernel knew."""

    def __init__(self, time: int, whisper: Whisper) -> None:
        self.time, self.whisper = time, whisper


class CircularBuffer(Region):
    def __init__(self, declared: Buffer, core: int, base: int) -> None:
        super().__init__(
            declared.label,
            "buffer",
            declared.index,
            base,
            declared.page_bytes,
            declared.pages,
            core,
        )
        self.index = declared.index
        self.format = declared.format
        self.producer: Cpu | None = None
        self.consumer: Cpu | None = None
        self._onlookers: dict[Cpu, tuple[int, int, Site | None]] = {}
        """Until the first pop, several kernels may wait. These are all but the latest to use the
        buffer, each with the pages that it waited for, and the epoch and line of that wait."""
        self._wait_epoch = 0
        self.scratch_users: set[Cpu] = set()
        """Kernels that took the address without reserving: a buffer may be plain storage."""
        self.lands_by_slot = False
        """Whether ports fill it. Its pages have no owner then, and only the bytes can race."""
        self.pushed = self.popped = self.reserved = self.waited = 0
        self.reserves = self.waits = 0
        """Calls since the last push, and since the last pop."""
        self.reserve_site: Site | None = None
        self.wait_site: Site | None = None
        self._pop_site: Site | None = None
        self._short_push: Shortfall | None = None
        self._short_pop: Shortfall | None = None
        self._push_sites: dict[int, Site | None] = {}
        self.packed = 0
        """Tiles packed since the last push; the next one goes after them."""
        self.packed_slots: set[int] = set()
        """Those that have been packed into and not pushed since."""
        self.reserved_from = 0
        """The first page of the latest reserve."""
        self.spoiled: dict[int, Unwritten] = {}
        """By slot, pages that were copied or computed from one that nothing wrote."""
        self._handed_over: dict[int, _Handover] = {}

    @property
    def full_pages(self) -> int:
        return self.pushed - self.popped

    @property
    def front_address(self) -> int:
        return self.base + self.popped % self.pages * self.page_bytes

    @property
    def back_address(self) -> int:
        return self.base + self.pushed % self.pages * self.page_bytes

    # Each CPU keeps its own copy of the two pointers, which only its own pushes and pops move.
    def read_pointer(self, cpu: Cpu) -> int:
        if self.consumer is cpu or self.consumer is None:
            return self.front_address
        if self.producer is cpu and self.back_address != self.base:
            cpu.wrong_pointer = cpu.site
        return self.base

    def write_pointer(self, cpu: Cpu) -> int:
        return self.back_address if self.producer is cpu or self.producer is None else self.base

    def has_room(self, count: int) -> bool:
        return count <= self.pages - self.full_pages

    def has_full(self, count: int) -> bool:
        return count <= self.full_pages

    def is_full(self, slot: int) -> bool:
        return (slot - self.popped) % self.pages < self.full_pages

    def is_waited(self, slot: int) -> bool:
        return (slot - self.popped) % self.pages < self.waited - self.popped

    def is_reserved(self, slot: int) -> bool:
        return (slot - self.pushed) % self.pages < self.reserved - self.pushed

    def write(self, access: Access, pieces: Pieces, unchanged: bool = False) -> None:
        Region.write(self, access, pieces, unchanged)
        if self.spoiled:
            for slot, _ in pieces:
                self.spoiled.pop(slot, None)

    def spoil(self, slot: int, cause: Unwritten) -> None:
        self.spoiled[slot] = cause

    def unwritten(self, cpu: Cpu, slot: int, verb: str) -> Unwritten | None:
        """Why the page that the present call uses holds nothing of worth, if that is so."""
        if slot in self.writes or self.producer is None:
            return self.spoiled.get(slot)
        what = f"{verb} page {slot} of {self.label}, but nothing has been written there."
        if self.producer.actor == "compute":
            what += " Compute pushed it without packing a tile into it."
            advice = "Compute must call pack_tile once for each page of the result."
            if self.writes:
                advice = (
                    "Other pages were packed. So either a pack is missing or goes to another page, "
                    "or this line takes a spare page: both must count the pages in the same way."
                )
        elif verb == "loads from":
            advice = (
                f"The {self.producer.actor} pushed this page without filling it. To store a "
                "number, assign to an element of a view: core.l1(address)[0] = number."
            )
        else:
            advice = (
                f"The {self.producer.actor} kernel must fill every page that is used, each at its "
                "own address. If another core fills it, wait for its signal before the push."
            )
        return Unwritten(cpu, cpu.site, what, advice, self.pushed_by(cpu, slot))

    def pushed_by(self, cpu: Cpu, page: int) -> tuple[tuple[str, Site | None], ...]:
        if self.producer in (None, cpu) or page not in self._push_sites:
            return ()
        assert self.producer
        return ((f"pushed by {self.producer.name_for(cpu)}", self._push_sites[page]),)

    def gaps_in(self, cpu: Cpu, address: int, pieces: Pieces) -> Gaps:
        """The stretches of a transfer from this address that hold nothing of worth."""
        gaps: list[tuple[int, int, Unwritten]] = []
        for slot, _ in pieces:
            if cause := self.unwritten(cpu, slot, "sends"):
                start = self.base + slot * self.page_bytes - address
                end = start + self.page_bytes
                if gaps and gaps[-1][1] == start:
                    start, _, cause = gaps.pop()
                gaps.append((start, end, cause))
        return gaps

    def take_gaps(self, address: int, size: int, gaps: Gaps) -> None:
        """Spoil each page to which a transfer has brought nothing else."""
        for slot, mask in self.pieces(address, size):
            first = self.base + slot * self.page_bytes - address
            for start, end, cause in gaps:
                inside = start <= max(first, 0) and min(first + self.page_bytes, size) <= end
                if inside and (mask == WHOLE_PAGE or len(self.writes[slot]) == 1):
                    self.spoil(slot, cause)

    def reserve(self, cpu: Cpu, count: int) -> int:
        """Block until `count` pages are free, and give the time from which they were."""
        if self.producer is not cpu:
            self._claim_back(cpu)
        if count > self.pages:
            raise faults.too_many_pages(cpu, self.label, count, self.pages)
        self.reserve_site = cpu.site
        while self.pages - self.pushed + self.popped < count:
            cpu.block(Wait("cb_reserve_back", self, count))
        self.reserves += 1
        self.reserved_from = self.pushed
        if self.pushed + count > self.reserved:
            self.reserved = self.pushed + count
        last = self.pushed + count - 1
        return self._take_over(cpu, last) if count and last >= self.pages else 0

    def wait(self, cpu: Cpu, count: int) -> int:
        """Block until `count` pages are full, and give the time from which they were."""
        if self.consumer is not cpu:
            self._claim_front(cpu)
        if count > self.pages:
            raise faults.too_many_pages(cpu, self.label, count, self.pages)
        self.wait_site, self._wait_epoch = cpu.site, cpu.knowledge.epoch
        while self.pushed - self.popped < count:
            cpu.block(Wait("cb_wait_front", self, count))
            if self.consumer is not cpu:
                self._claim_front(cpu)
        self.waits += 1
        if self.popped + count > self.waited:
            self.waited = self.popped + count
        return self._take_over(cpu, self.popped + count - 1) if count else 0

    def ready_at(self, cpu: Cpu, call: str, count: int) -> int | None:
        """The time from which that call would not wait, if the other end has yet got so far."""
        at_back = call == "cb_reserve_back"
        if (self.producer if at_back else self.consumer) is not cpu:
            self._claim_back(cpu) if at_back else self._claim_front(cpu)
        if count > (self.pages - self.full_pages if at_back else self.full_pages):
            return None
        last = (self.pushed if at_back else self.popped) + count - 1
        handover = self._handed_over.get(last % self.pages)
        return handover.time if handover and count else 0

    @staticmethod
    def await_any(cpu: Cpu, ends: Sequence[tuple["CircularBuffer", str, int]]) -> None:
        """Block until one of these calls, each with its buffer and count, would not wait."""
        cpu.also_awaits = [ring for ring, _, _ in ends]
        ring, call, count = ends[0]
        while True:
            times = [it[0].ready_at(cpu, *it[1:]) for it in ends]
            if known := [time for time in times if time is not None]:
                cpu.also_awaits = []
                return cpu.wait_until(min(known), call, ring.index)
            cpu.block(Wait(call, ring, count))

    def push(self, cpu: Cpu, count: int, time: int) -> None:
        if self.producer is not cpu:
            self._claim_back(cpu)
        if self.pushed + count > self.reserved:
            raise faults.pushed_too_many(cpu, self.label, count, self.reserved - self.pushed)
        if self.pushed + count < self.reserved:
            self._short_push = Shortfall("push", count, self.reserved - self.pushed, cpu.site)
        first = self._first_slot(cpu, self.pushed, count)
        for slot in range(first, first + count):
            if not self.lands_by_slot:
                self._require_landed(cpu, slot)
            if cpu.actor != "compute":
                self._push_sites[slot] = cpu.site
            self.packed_slots.discard(slot)
        self.pushed += count
        self.packed = self.reserves = 0
        self._hand_over(cpu, first, count, time, self.consumer)
        for onlooker in self._onlookers:
            self._hand_over(cpu, first, count, time, onlooker)

    def pop(self, cpu: Cpu, count: int, time: int) -> None:
        if self.consumer is not cpu:
            self._claim_front(cpu)
        while self._onlookers:
            onlooker, (_, epoch, site) = self._onlookers.popitem()
            if not cpu.knowledge.follows(onlooker.knowledge.index, epoch):
                cpu.site = self.wait_site or cpu.site
                raise faults.shared_end(cpu, self.label, onlooker, "consume", site)
        if self.popped + count > self.waited:
            held = self.waited - self.popped
            raise faults.popped_too_many(cpu, self.label, count, held, self.waits)
        if self.popped + count < self.waited:
            self._short_pop = Shortfall("pop", count, self.waited - self.popped, cpu.site)
        self._pop_site = cpu.site
        first = self._first_slot(cpu, self.popped, count)
        if cpu.in_flight:
            self._require_sent(cpu, range(first, first + count))
        self.popped += count
        self.waits = 0
        self._hand_over(cpu, first, count, time, self.producer)

    def front_slot(self, cpu: Cpu, tile: int, hint: str = "") -> int:
        """The slot of the tile that many from the front, which must have been waited for."""
        if self._onlookers and cpu in self._onlookers:
            self._claim_front(cpu)
        if self.consumer is not cpu or self.popped + tile >= self.waited:
            if tile and not hint:
                hint = faults.hint_on_position(tile, self.waited - self.popped)
            raise self._not_waited(cpu, f"tile {tile}", hint, is_popped=False)
        return self._first_slot(cpu, self.popped, tile + 1) + tile

    def back_slot(self, cpu: Cpu, tile: int, hint: str = "") -> int:
        """The slot of the tile that many from the back, which must be the packer's to write."""
        if self.producer is cpu:
            # With both ends, a kernel may update in place the pages that it has waited for.
            slot = (self.pushed + tile) % self.pages
            in_place = self.consumer is cpu and (self.is_waited(slot) or not self.is_full(slot))
            if self.pushed + tile < self.reserved or (in_place and tile < self.pages):
                return self._first_slot(cpu, self.pushed, tile + 1) + tile
        if self.packed and self.reserves > 1:
            hint += "Is a cb_push_back missing? Until then, a reserve gives the same page. "
        raise self._not_reserved(cpu, f"packs tile {tile} into", hint)

    def admit(self, cpu: Cpu, pieces: Pieces, writing: bool, size: int) -> None:
        if writing and self.lands_by_slot:
            return
        if self._onlookers and cpu in self._onlookers:
            self._claim_front(cpu)
        for slot, _ in pieces:
            from_front = (slot - self.popped) % self.pages
            if cpu.core != self.core:
                if writing and from_front < self.full_pages:
                    raise faults.overwrites_full_page(cpu, self.label, slot, self.core)
            elif cpu is self.consumer and from_front < self.waited - self.popped:
                pass
            elif cpu is self.producer:
                # A producer may read what it has pushed, since only it can change those pages.
                if writing and not self.is_reserved(slot):
                    hint = self._hint_on_size(size, pieces[0][0] != slot)
                    if self.full_pages and not from_front:
                        hint += _FRONT_PAGE
                    raise self._not_reserved(cpu, f"writes to page {slot} of", hint)
            elif self.producer is None and self.consumer is None and cpu in self.scratch_users:
                pass
            elif writing:
                raise self._not_reserved(cpu, f"writes to page {slot} of", "")
            elif self.producer or self.consumer or slot not in self.writes:
                hint = self._hint_on_size(size, pieces[0][0] != slot)
                if cpu is self.consumer and cpu in self.scratch_users:
                    hint += "A consumer's page is at get_read_ptr, not get_write_ptr. "
                is_popped = not hint and slot == (self.popped - 1) % self.pages
                raise self._not_waited(cpu, f"page {slot}", hint, is_popped)

    def straddled_by(self, cpu: Cpu, address: int) -> KernelFault | None:
        """The error if the address is past the end, in a block that this CPU takes to be there."""
        for owner, first, last in (
            (self.producer, self.pushed, self.reserved),
            (self.consumer, self.popped, self.waited),
        ):
            slot, count = first % self.pages, last - first
            if owner is cpu and self.end <= address < self.base + (slot + count) * self.page_bytes:
                return self._straddle(cpu, slot, count)
        return None

    def _require_landed(self, cpu: Cpu, slot: int) -> None:
        for _, write in self.writes_to(slot):
            if not write.precedes(cpu.knowledge):
                raise self.race(cpu, "pushes", slot, write, wrote=True)

    def _require_sent(self, cpu: Cpu, slots: range) -> None:
        for slot in slots:
            for read in self.reads_by(cpu, slot):
                if read.epoch == IN_FLIGHT and not read.precedes(cpu.knowledge):
                    raise self.race(cpu, "pops", slot, read, wrote=False)

    def _hint_on_size(self, size: int, spills: bool) -> str:
        if not spills:
            return ""
        return (
            f"The transfer is {size:,} bytes and a page of this buffer is {self.page_bytes:,} "
            f"({self.format}): are the buffer's format and page_bytes right? "
        )

    def _claim_back(self, cpu: Cpu) -> None:
        if self.producer:
            raise faults.shared_end(
                cpu, self.label, self.producer, "produce into", self.reserve_site
            )
        self.producer = cpu

    def _claim_front(self, cpu: Cpu) -> None:
        if self.consumer:
            if self.popped:
                raise faults.shared_end(cpu, self.label, self.consumer, "consume", self.wait_site)
            self._onlookers[self.consumer] = self.waited, self._wait_epoch, self.wait_site
            self.waited, self._wait_epoch, self.wait_site = self._onlookers.pop(cpu, (0, 0, None))
        self.consumer = cpu

    def _first_slot(self, cpu: Cpu, first: int, count: int) -> int:
        """The slot of the first of so many pages, which are taken together."""
        slot = first % self.pages
        if slot + count > self.pages:
            raise self._straddle(cpu, slot, count)
        return slot

    def _straddle(self, cpu: Cpu, slot: int, count: int) -> KernelFault:
        short = self._short_push if cpu is self.producer else self._short_pop
        return faults.straddle(cpu, self.label, slot, count, self.pages, short)

    def _hand_over(self, cpu: Cpu, first: int, count: int, time: int, other: Cpu | None) -> None:
        handover = _Handover(time, cpu.knowledge.whisper())
        for slot in range(first, first + count):
            self._handed_over[slot] = handover
        if other is None or other.waiting_for is None:
            return
        if other.waiting_for.subject is self or self in other.also_awaits:
            # Compute touches nothing shared, so it may run ahead at once, while this core's state
            # is still in the host CPU's cache. Its own clock waits until `time` all the same.
            other.wake(cpu.engine.now if other.actor == "compute" else time)

    def _take_over(self, cpu: Cpu, page: int) -> int:
        handover = self._handed_over[page % self.pages]
        cpu.knowledge.hear(handover.whisper)
        return handover.time

    def _not_waited(self, cpu: Cpu, page: str, hint: str, is_popped: bool) -> KernelFault:
        held = self.waited - self.popped if cpu is self.consumer else 0
        if cpu is not self.consumer and cpu is not self.producer:
            hint += (
                f"This kernel has never waited on {self.label}: either its wait is missing, or "
                "this line names the wrong buffer. "
            )
        elif not (held or self.waits or is_popped) and self.popped and cpu is self.consumer:
            hint += "It has not waited since its last pop, which used up any earlier wait. "
            return faults.not_waited(cpu, self.label, page, held, hint, self._pop_site)
        elif is_popped and self.popped:
            hint += "It has already popped that page. "
            if cpu.actor != "compute":
                hint += "An address from get_read_ptr is good only until the next pop. "
            return faults.not_waited(cpu, self.label, page, held, hint, self._pop_site)
        return faults.not_waited(cpu, self.label, page, held, hint)

    def _not_reserved(self, cpu: Cpu, does: str, hint: str) -> KernelFault:
        held = self.reserved - self.pushed if cpu is self.producer else 0
        return faults.not_reserved(cpu, self.label, does, held, hint)
