"""Which steps of one task are certain to come before another's: vector clocks.

A race is judged from these and never from the times, so a lucky schedule cannot hide one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Stamp: TypeAlias = NDArray[np.int32]
"""For each actor, the last of its epochs that is known to be over."""


class Whisper:
    """A stamp in two parts: the bulk, which seldom changes, and the epochs of a few neighbours."""

    def __init__(self, bulk: bytes, epochs: list[int]) -> None:
        self.bulk, self.epochs = bulk, epochs


class Doubt(NamedTuple):
    """A lesson that may turn out to have been luck."""

    sure: Stamp
    """What is known without it."""
    on_reliance: Callable[[Any], None]


class Knowledge:
    """What one actor knows to have happened. Its epoch ends each time it tells another.

    Neighbours that talk all the time use `whisper` and `hear`, which mean the same as `publish`
    and `learn` but copy no array.
    """

    def __init__(self, index: int, actors: int, neighbours: int = 1) -> None:
        """The actors are numbered in runs of so many neighbours."""
        self.index = index
        self.epoch = 1
        self.known: Stamp = np.zeros(actors, np.int32)
        """All that has come through `learn`."""
        self._first = index - index % neighbours
        self._heard = [0] * neighbours
        self._bulk = b""
        self.doubts: dict[object, Doubt] = {}
        """By its source, the latest lesson that is in doubt."""

    def publish(self) -> Stamp:
        """A stamp for another actor, covering everything done or learned so far."""
        stamp = self.known.copy()
        for index, epoch in enumerate(self._heard, self._first):
            stamp[index] = max(epoch, stamp.item(index))
        stamp[self.index] = self.epoch
        self.epoch += 1
        return stamp

    def learn(self, stamp: Stamp) -> None:
        np.maximum(self.known, stamp, out=self.known)
        for sure, _ in self.doubts.values():
            np.maximum(sure, stamp, out=sure)
        self._bulk = b""

    def whisper(self) -> Whisper:
        self._heard[self.index - self._first] = self.epoch
        self.epoch += 1
        self._bulk = self._bulk or self.known.tobytes()
        return Whisper(self._bulk, self._heard.copy())

    def hear(self, whisper: Whisper) -> None:
        bulk = whisper.bulk
        if bulk is self._bulk or bulk == self._bulk:
            # The next comparison is then of an object with itself.
            self._bulk = bulk
        else:
            self.learn(np.frombuffer(bulk, np.int32))
        for place, epoch in enumerate(whisper.epochs):
            if epoch > self._heard[place]:
                self._heard[place] = epoch

    def rely_on(self, index: int, epoch: int, subject: object) -> None:
        """Act on `follows`, and tell any lesson in doubt that is the only ground for it."""
        if epoch > self._heard_of(index):
            for sure, on_reliance in self.doubts.values():
                if epoch > sure.item(index):
                    on_reliance(subject)

    def follows(self, index: int, epoch: int) -> bool:
        """Whether that epoch of that actor is certainly before now."""
        if index == self.index:
            return epoch <= self.epoch
        return epoch <= self._heard_of(index) or epoch <= self.known.item(index)

    def _heard_of(self, index: int) -> int:
        place = index - self._first
        return self._heard[place] if 0 <= place < len(self._heard) else 0
