"""Ports: sending pages to a slot on another core, and reducing over a group with them."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.card.commands import Command
from komorebi_lite.card.roles.compute import Compute
from komorebi_lite.card.roles.movers import Mover
from komorebi_lite.card.roles.runtime import Runtime
from komorebi_lite.engine.faults import counted

REDUCE_OWNER, REDUCE_TREE = 0, 1
BEHIND_PORT = 2
"""How many of the run's time limits to allow a wait that has a wait for a port before it."""


class Arrival(NamedTuple):
    """Where pages land: a buffer, all its pages, and how many of them make a slot."""

    cb: int
    pages: int
    per: int = 1


class Group(NamedTuple):
    """`size` cores, `stride` apart from core `base`, and this core's place among them."""

    base: int
    stride: int
    size: int
    rank: int


class Round(NamedTuple):
    """What a rank receives on one port."""

    port: int
    slots: range


def slot_page(arrival: Arrival, slot: int) -> int:
    """The page at which a slot starts."""
    return slot * arrival.per


def group_of(command: Command, me: int) -> Group:
    return Group(command.first, 1, command.count, me - command.first)


def emit(
    core: Mover, arrival: Arrival, cb: int, pages: int, target: int, port: int, slot: int
) -> bool:
    """Move pages from the front of `cb` to a slot on core `target`, and add 1 to its port.

    Nothing says whether the slot is free: use each slot once in a command.
    """
    runtime = Runtime(core, "emit")
    word = core.core_noc(target, grid.RUNTIME_WORDS[_port_word(runtime, port)])
    source, landing = runtime.buffer(cb), runtime.land_by_slot(target, arrival.cb)
    first, size = slot_page(arrival, slot), pages * source.page_bytes
    room = min(arrival.pages, landing.pages)
    if first < 0 or first * landing.page_bytes + size > room * landing.page_bytes:
        why = f"slot {slot} starts at page {first}, so {counted(pages, 'page')} from there would "
        why += f"not fit in the {counted(room, 'page')} of {landing.label}"
        return runtime.give_up("bad_item", "emit", why)
    if source.front_address + size > source.end:
        why = f"{counted(pages, 'page')} from the front of {source.label} would cross its end"
        return runtime.give_up("bad_item", "emit", why)
    if not runtime.wait_front(cb, pages):
        return False
    there = core.core_noc(target, landing.base + first * landing.page_bytes)
    core.noc_async_write(core.get_read_ptr(cb), there, size)
    core.noc_async_write_barrier()
    core.noc_semaphore_inc(word, 1)
    core.noc_async_atomic_barrier()
    core.cb_pop_front(cb, pages)
    return True


def arrive(core: Mover, arrival: Arrival, port: int, wanted: int) -> bool:
    """Wait for `wanted` emits on a port, zero it, and push all of the arrival's pages."""
    runtime = Runtime(core, "arrive")
    word, landing = _port_word(runtime, port), runtime.land_by_slot(core.me(), arrival.cb)
    if landing.back_address != landing.base:
        raise runtime.fault(
            "straddle",
            f"the arrival has {counted(arrival.pages, 'page')} and {landing.label} has "
            f"{landing.pages}, so its slots are no longer at the front of the buffer.",
            "compute silently reads pages that this command's senders did not write.",
            "Give the buffer exactly the arrival's pages, and use it for nothing else.",
        )
    if not runtime.wait_for_word(word, wanted, "port"):
        return False
    core.noc_semaphore_set(grid.RUNTIME_WORDS[word], 0)
    if not runtime.reserve(arrival.cb, arrival.pages):
        return False
    core.cb_push_back(arrival.cb, arrival.pages)
    return True


def reduce_arrive(core: Mover, arrival: Arrival, group: Group, form: int) -> bool:
    """The reader's part of a reduction: `arrive` on each port that this rank receives on."""
    return all(arrive(core, arrival, it.port, len(it.slots)) for it in _rounds(group, form))


def reduce(
    core: Compute, arrival: Arrival, group: Group, form: int, combine: Callable[[int], object]
) -> bool:
    """Compute's part: call `combine(slot)` for each slot that is sent to this rank."""
    slots = slots_to_combine(core, arrival, group, form)
    while True:
        try:
            slot = next(slots)
        except StopIteration as end:
            return bool(end.value)
        combine(slot)


def slots_to_combine(
    core: Compute, arrival: Arrival, group: Group, form: int
) -> Generator[int, None, bool]:
    """`reduce`, for a caller that keeps its own loop. It returns False if it gave up."""
    runtime = Runtime(core, "reduce", Compute)
    for _, slots in _rounds(group, form):
        if not runtime.wait_front(arrival.cb, arrival.pages, BEHIND_PORT):
            return False
        yield from slots
        core.cb_pop_front(arrival.cb, arrival.pages)
    return True


def reduce_emit(
    core: Mover, arrival: Arrival, group: Group, form: int, cb: int, pages: int
) -> bool:
    """The writer's part: `emit` this rank's total to its parent. Rank 0 has none."""
    _require_sound(group, form)
    if not group.rank:
        return True
    if form == REDUCE_OWNER:
        return emit(core, arrival, cb, pages, group.base, 0, group.rank - 1)
    level = (group.rank & -group.rank).bit_length() - 1
    parent = group.base + (group.rank - 2**level) * group.stride
    return emit(core, arrival, cb, pages, parent, level, level)


def reduce_result(core: Mover, cb: int, pages: int) -> bool:
    """On rank 0, wait for the whole group's total."""
    return Runtime(core, "reduce_result").wait_front(cb, pages, BEHIND_PORT)


def _require_sound(group: Group, form: int) -> None:
    if form not in (REDUCE_OWNER, REDUCE_TREE):
        raise ValueError(f"a reduction's form is REDUCE_OWNER (0) or REDUCE_TREE (1), not {form!r}")
    if group.rank not in range(group.size):
        raise ValueError(f"rank {group.rank} is not in a group of {group.size}")


def _rounds(group: Group, form: int) -> list[Round]:
    """All send to the owner at once. In a tree's round k, the rank 2^k above this one sends."""
    _require_sound(group, form)
    if form == REDUCE_OWNER:
        return [Round(0, range(group.size - 1))] if group.rank == 0 and group.size > 1 else []
    return [
        Round(k, range(k, k + 1))
        for k in range(grid.PORTS)
        if group.rank % 2 ** (k + 1) == 0 and group.rank + 2**k < group.size
    ]


def _port_word(runtime: Runtime, port: int) -> str:
    if port not in range(grid.PORTS):
        raise runtime.fault("argument", f"there is no port {port}: a core has ports 0 to 7.")
    return grid.port_word(port)
