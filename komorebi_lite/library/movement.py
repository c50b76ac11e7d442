"""`Movement`: the reader and the writer share a stream's blocks, each on its own NoC."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.card.program import BufferPair
from komorebi_lite.card.roles.movers import Mover
from komorebi_lite.card.roles.runtime import Runtime

MOVE_READ, MOVE_WRITE = 0, 1
_LONGEST_PATTERN = 24


class Pattern:
    """Which mover takes each block: block k goes to letter `k % length`. A is the reader."""

    def __init__(self, letters: str) -> None:
        if not 1 <= len(letters) <= _LONGEST_PATTERN or set(letters) - {"A", "B"}:
            raise ValueError(f"pattern {letters!r}: a pattern is 1 to 24 letters, each A or B")
        self.letters = "".join(letters)

    def __repr__(self) -> str:
        return f"Pattern({self.letters!r})"

    @classmethod
    def of(cls, word: int) -> Self:
        """The pattern whose `word` this is."""
        mask, length = divmod(word, 256)
        if not 1 <= length <= _LONGEST_PATTERN or mask >> length:
            raise ValueError(f"{word:#x} is not a pattern's word: make one with Pattern(...).word")
        return cls("".join("AB"[mask >> at & 1] for at in range(length)))

    @property
    def word(self) -> int:
        """The pattern as one of a command's words."""
        mask = sum(1 << at for at, letter in enumerate(self.letters) if letter == "B")
        return len(self.letters) + (mask << 8)

    def mover(self, block: int) -> int:
        """0 for A, 1 for B."""
        return "AB".index(self.letters[block % len(self.letters)])


class Stream(NamedTuple):
    """Pages of a tensor, read into a pair of buffers or written from it, a block at a time."""

    direction: int
    accessor: Accessor
    first_page: int
    tiles: int
    tiles_per_block: int
    repetitions: int
    pair: BufferPair | Sequence[int]
    pattern: Pattern

    def blocks(self, mover: int) -> Iterator[range]:
        """The pages of each block of that mover's. Blocks are counted on through repetitions."""
        pages, size = range(self.first_page, self.first_page + self.tiles), self.tiles_per_block
        starts = (at for _ in range(self.repetitions) for at in range(0, self.tiles, size))
        for block, start in enumerate(starts):
            if self.pattern.mover(block) == mover:
                yield pages[start : start + size]


class _Lane:
    """One mover's share of a stream."""

    def __init__(self, stream: Stream, mover: int) -> None:
        pair = stream.pair
        self.cb = (pair.indices if isinstance(pair, BufferPair) else pair)[mover]
        self.accessor, self.size = stream.accessor, stream.tiles_per_block
        self.reads = stream.direction == MOVE_READ
        self.call = "cb_reserve_back" if self.reads else "cb_wait_front"
        self._blocks = stream.blocks(mover) if self.size else iter(())
        self.pages = next(self._blocks, range(0))

    def is_ready(self, core: Mover) -> bool:
        ask = core.cb_pages_reservable_at_back if self.reads else core.cb_pages_available_at_front
        return ask(self.cb, self.size)

    def issue(self, core: Mover, page_bytes: int) -> None:
        getattr(core, self.call)(self.cb, self.size)
        start = core.get_write_ptr(self.cb) if self.reads else core.get_read_ptr(self.cb)
        copy = core.noc_async_read_page if self.reads else core.noc_async_write_page
        for place, page in enumerate(self.pages):
            copy(page, self.accessor, start + place * page_bytes)

    def hand_over(self, core: Mover) -> None:
        """A short last block still takes a whole block of the buffer."""
        (core.cb_push_back if self.reads else core.cb_pop_front)(self.cb, self.size)
        self.pages = next(self._blocks, range(0))


class Movement:
    """In a program's `movement` kernel, which both the reader and the writer run."""

    def __init__(self, core: Mover) -> None:
        self._core, self._runtime = core, Runtime(core, "Movement")

    def move(self, *streams: Stream) -> bool:
        """Move this mover's blocks. Each pass starts a block of every stream that is ready."""
        core, runtime = self._core, self._runtime
        lanes = [_Lane(stream, runtime.noc) for stream in streams]
        for lane in lanes:
            ring = runtime.buffer(lane.cb)
            if not lane.size or (lane.pages and ring.pages % lane.size):
                why = f"{ring.label} has {ring.pages} pages: not whole blocks of {lane.size}"
                return runtime.give_up("bad_item", "data", why)
        while lanes := [lane for lane in lanes if lane.pages]:
            # Streams that share an end of a buffer take it one after the other.
            ends = {(lane.call, lane.cb): lane for lane in reversed(lanes)}
            ready = [it for it in lanes if ends[it.call, it.cb] is it and it.is_ready(core)]
            if not ready and not runtime.wait_for_any({end: it.size for end, it in ends.items()}):
                return False
            for lane in ready:
                lane.issue(core, runtime.buffer(lane.cb).page_bytes)
            if any(lane.reads for lane in ready):
                core.noc_async_read_barrier()
            if not all(lane.reads for lane in ready):
                core.noc_async_writes_flushed()
            for lane in ready:
                lane.hand_over(core)
        core.noc_async_write_barrier()
        return True
