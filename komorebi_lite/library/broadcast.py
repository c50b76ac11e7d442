"""`Broadcast`: one core streams blocks to a line of others, a window of them ahead.

The sender counts the blocks that it has sent in a word on every receiver. Each receiver counts the
blocks that it has popped in a word of its own on the sender. `finish` zeroes them all.
"""

from typing import NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.card.commands import Command
from komorebi_lite.card.roles.compute import Compute
from komorebi_lite.card.roles.movers import Mover
from komorebi_lite.card.roles.runtime import Runtime

OUTSIDE = 0xFF
WINDOWS = range(1, 9)


class BroadcastArgs(NamedTuple):
    """One core's words, as `layout.broadcast_args` makes them."""

    broadcast: int
    group: int
    """first + (count << 16)"""
    rank: int
    """0 sends. `OUTSIDE` takes no part."""
    receivers: int
    sender: int
    mc_start: int
    """The first receiver's NoC coordinates, as x + (y << 16)."""
    mc_end: int
    noc: int
    cb: int
    window: int
    pages: int
    """In a block."""


class Broadcast:
    """Make one in each command, from the kernel's words `arg(arg0)` onwards."""

    def __init__(self, core: Mover, command: Command, arg0: int = 0) -> None:
        self._core, self._runtime = core, Runtime(core, "Broadcast")
        words = range(arg0, arg0 + len(BroadcastArgs._fields))
        self._args = args = BroadcastArgs(*map(core.arg, words))
        self._blocks = self._freed = 0
        self._mismatch = self._find_mismatch(command)
        if self._mismatch:
            self._runtime.give_up("bad_broadcast", "broadcastvalid", self._mismatch)
        else:
            self._sent_word = grid.broadcast_word(args.broadcast, 0)

    def ok(self) -> bool:
        """Whether the words were made for this command's group, this NoC and this buffer."""
        return not self._mismatch

    def included(self) -> bool:
        return self._args.rank != OUTSIDE

    def sender(self) -> bool:
        return self._args.rank == 0

    def reserve(self, block: int) -> int:
        """The sender waits for the block's pages, and gets their address; 0 if it gave up."""
        args = self._args
        ahead = range(self._blocks, self._blocks + args.window)
        if not self._may("reserve", block, ahead, sends=True):
            return 0
        if not self._runtime.reserve(args.cb, (block - self._blocks + 1) * args.pages):
            return 0
        return self._address(block)

    def cast(self, block: int) -> bool:
        """The sender finishes its reads, sends the block once all have room, and pushes it."""
        args, core = self._args, self._core
        if not (self._may_go_on("cast", block, sends=True) and self.reserve(block)):
            return False
        core.noc_async_read_barrier()
        if block >= args.window and not self._all_freed(block - args.window + 1, "broadcastfree"):
            return False
        self._blocks += 1
        if args.receivers:
            start, sent = self._address(block), grid.RUNTIME_WORDS[self._sent_word]
            size = args.pages * self._runtime.buffer(args.cb).page_bytes
            core.noc_async_write_multicast(start, self._on_all(start), size, args.receivers)
            core.noc_semaphore_set(sent, self._blocks)
            core.noc_semaphore_set_multicast(sent, self._on_all(sent), args.receivers)
            core.noc_async_write_barrier()
        core.cb_push_back(args.cb, args.pages)
        return True

    def arrive(self, block: int) -> bool:
        """A receiver waits for the block, and pushes it."""
        args, core = self._args, self._core
        if not self._may_go_on("arrive", block, sends=False):
            return False
        if not self._runtime.reserve(args.cb, args.pages):
            return False
        room = 1
        while room < args.window and core.cb_pages_reservable_at_back(
            args.cb, (room + 1) * args.pages
        ):
            room += 1
        core.cb_reserve_back(args.cb, room * args.pages)

        self._free(block + room - args.window)
        if not self._runtime.wait_for_word(self._sent_word, block + 1, "broadcastvalid"):
            return False
        self._blocks += 1
        core.cb_push_back(args.cb, args.pages)
        return True

    def finish(self) -> bool:
        """Every core waits until all is popped, and pads its buffer to whole windows."""
        args, core = self._args, self._core
        if self._mismatch or not self.included():
            return self.ok()
        if not self._runtime.reserve(args.cb, args.window * args.pages, "broadcastdone"):
            return False
        core.noc_semaphore_set(grid.RUNTIME_WORDS[self._sent_word], 0)
        if not self.sender():
            self._free(self._blocks)
            core.noc_async_atomic_barrier()
        elif self._all_freed(self._blocks, "broadcastdone"):
            for word in self._freed_words():
                core.noc_semaphore_set(grid.RUNTIME_WORDS[word], 0)
        else:
            return False
        core.cb_push_back(args.cb, _padding(args.pages, args.window, self._blocks))
        return True

    def _find_mismatch(self, command: Command) -> str:
        args, runtime = self._args, self._runtime
        count, first = divmod(args.group, 2**16)
        if (first, count) != (command.first, command.count):
            return (
                f"the broadcast's words were made for the group {first, count}, and this command's "
                f"is {command.first, command.count}"
            )
        if args.noc != runtime.noc:
            return f"the broadcast's words are for NoC {args.noc}, and it uses NoC {runtime.noc}"
        is_in_line = args.rank == OUTSIDE or args.rank <= args.receivers < grid.ROWS
        if args.broadcast not in range(grid.BROADCASTS) or not is_in_line:
            return f"these are not a broadcast's words: {args}"
        if (ring := runtime.buffer(args.cb)).pages != args.window * args.pages:
            return (
                f"{ring.label} has {ring.pages} pages, and the broadcast needs exactly its window "
                f"times a block's pages, {args.window} x {args.pages}"
            )
        return ""

    def _may_go_on(self, call: str, block: int, sends: bool) -> bool:
        return self._may(call, block, range(self._blocks, self._blocks + 1), sends)

    def _may(self, call: str, block: int, expected: range, sends: bool) -> bool:
        runtime = Runtime(self._core, call)
        if self._mismatch:
            return False
        if not self.included() or sends != self.sender():
            part = "the sender" if self.sender() else "a receiver" if self.included() else "outside"
            raise runtime.fault(
                "broadcast",
                f"calls {call}, but in this broadcast it is {part}.",
                "the line of cores hangs.",
                "Ask included() and sender(). The sender reserves and casts; receivers arrive.",
            )
        if block not in expected:
            raise runtime.fault(
                "broadcast",
                f"calls {call} for block {block}, but the next block is {self._blocks}.",
                "a block is silently overwritten, or the line of cores hangs.",
                "Blocks go in order from 0, and the sender may reserve only a window of them.",
            )
        return True

    def _address(self, block: int) -> int:
        args, ring = self._args, self._runtime.buffer(self._args.cb)
        return ring.base + block % args.window * args.pages * ring.page_bytes

    def _on_all(self, address: int) -> int:
        (y0, x0), (y1, x1) = divmod(self._args.mc_start, 2**16), divmod(self._args.mc_end, 2**16)
        return self._core.get_noc_multicast_addr(x0, y0, x1, y1, address)

    def _freed_words(self) -> list[str]:
        ranks = range(1, self._args.receivers + 1)
        return [grid.broadcast_word(self._args.broadcast, rank) for rank in ranks]

    def _all_freed(self, blocks: int, where: str) -> bool:
        return all(self._runtime.wait_for_word(it, blocks, where) for it in self._freed_words())

    def _free(self, blocks: int) -> None:
        """Tell the sender that so many blocks have been popped here."""
        args, core = self._args, self._core
        if blocks > self._freed:
            word = grid.RUNTIME_WORDS[grid.broadcast_word(args.broadcast, args.rank)]
            core.noc_semaphore_inc(core.core_noc(args.sender, word), blocks - self._freed)
            self._freed = blocks


def broadcast_receive(core: Compute, cb: int, pages: int) -> bool:
    """Compute waits for the next block."""
    return Runtime(core, "broadcast_receive", Compute).wait_front(cb, pages)


def broadcast_done(core: Compute, cb: int, pages: int) -> None:
    """Compute has finished with the block."""
    Runtime(core, "broadcast_done", Compute)
    core.cb_pop_front(cb, pages)


def broadcast_end(core: Compute, cb: int, pages: int, window: int, blocks: int) -> bool:
    """After its last block, compute pops the padding."""
    padding = _padding(pages, window, blocks)
    if not Runtime(core, "broadcast_end", Compute).wait_front(cb, padding):
        return False
    core.cb_pop_front(cb, padding)
    return True


def _padding(pages: int, window: int, blocks: int) -> int:
    return -blocks % window * pages
