"""Komorebi's library as its C++ headers call it: with plain words, and no objects."""

from collections.abc import Generator
from typing import Any

from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.library import broadcast, movement, ports
from komorebi_lite.library.ports import Arrival, Group

NO_SLOT, GAVE_UP = 2**32 - 1, 2**32 - 2
"""What `port_reduce_next` gives once there is no slot to combine."""


class LibraryCalls:
    def __init__(self, role: Any) -> None:
        self._role = role
        self._broadcasts: dict[int, broadcast.Broadcast] = {}
        """By the place of their first word."""
        self._streams: list[movement.Stream] = []
        self._slots: Generator[int, None, bool]

    def port_emit(self, cb: int, pages: int, per: int, *rest: int) -> bool:
        return ports.emit(self._role, Arrival(cb, pages, per), *rest)

    def port_arrive(self, cb: int, pages: int, per: int, port: int, wanted: int) -> bool:
        return ports.arrive(self._role, Arrival(cb, pages, per), port, wanted)

    def port_reduce_arrive(self, *words: int) -> bool:
        return ports.reduce_arrive(self._role, *_reduction(words))

    def port_reduce_begin(self, *words: int) -> None:
        self._slots = ports.slots_to_combine(self._role, *_reduction(words))

    def port_reduce_next(self) -> int:
        try:
            return next(self._slots)
        except StopIteration as end:
            return NO_SLOT if end.value else GAVE_UP

    def port_reduce_emit(self, *words: int) -> bool:
        return ports.reduce_emit(self._role, *_reduction(words), words[-2], words[-1])

    def port_reduce_result(self, cb: int, pages: int) -> bool:
        return ports.reduce_result(self._role, cb, pages)

    def broadcast_begin(self, arg0: int) -> bool:
        self._broadcasts[arg0] = broadcast.Broadcast(self._role, self._role._cpu.command, arg0)
        return self._broadcasts[arg0].ok()

    def broadcast_included(self, arg0: int) -> bool:
        return self._broadcasts[arg0].included()

    def broadcast_sender(self, arg0: int) -> bool:
        return self._broadcasts[arg0].sender()

    def broadcast_reserve(self, arg0: int, block: int) -> int:
        return self._broadcasts[arg0].reserve(block)

    def broadcast_cast(self, arg0: int, block: int) -> bool:
        return self._broadcasts[arg0].cast(block)

    def broadcast_arrive(self, arg0: int, block: int) -> bool:
        return self._broadcasts[arg0].arrive(block)

    def broadcast_finish(self, arg0: int) -> bool:
        return self._broadcasts[arg0].finish()

    def broadcast_receive(self, cb: int, pages: int) -> bool:
        return broadcast.broadcast_receive(self._role, cb, pages)

    def broadcast_done(self, cb: int, pages: int) -> None:
        broadcast.broadcast_done(self._role, cb, pages)

    def broadcast_end(self, cb: int, pages: int, window: int, blocks: int) -> bool:
        return broadcast.broadcast_end(self._role, cb, pages, window, blocks)

    def movement_add(self, direction: int, accessor: Accessor, *words: int) -> None:
        first, tiles, per_block, repetitions, *pair, word = words
        pattern = movement.Pattern.of(word)
        stream = (direction, accessor, first, tiles, per_block, repetitions, pair, pattern)
        self._streams.append(movement.Stream(*stream))

    def movement_move(self) -> bool:
        streams, self._streams = self._streams, []
        return movement.Movement(self._role).move(*streams)


def _reduction(words: tuple[int, ...]) -> tuple[Arrival, Group, int]:
    return Arrival(*words[:3]), Group(*words[3:7]), words[7]
