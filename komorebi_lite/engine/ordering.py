"""Which steps of one task are certain to come before another's: vector clocks.

A race is judged from these and never from the times, so a lucky schedule cannot hide one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Stamp = NDArray[np.int32]
"""For each actor, the last of its epochs that is known to be over."""

Whisper = tuple[bytes, dict[int, int]]
"""A stamp in two parts: the bulk, which seldom changes, and the epochs of a few neighbours."""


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

    __slots__ = ("_bulk", "_heard", "doubts", "epoch", "index", "known")

    def __init__(self, index: int, actors: int) -> None:
        self.index = index
        self.epoch = 1
        self.known: Stamp = np.zeros(actors, np.int32)
        """All that has come through `learn`."""
        self._heard: dict[int, int] = {}
        self._bulk = b""
        self.doubts: dict[object, Doubt] = {}
        """By its source, the latest lesson that is in doubt."""

    def publish(self) -> Stamp:
        """A stamp for another actor, covering everything done or learned so far."""
        stamp = self.known.copy()
        for index, epoch in self._heard.items():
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
        self._heard[self.index] = self.epoch
        self.epoch += 1
        self._bulk = self._bulk or self.known.tobytes()
        return self._bulk, self._heard.copy()

    def hear(self, whisper: Whisper) -> None:
        bulk, epochs = whisper
        if bulk == self._bulk:
            # The next comparison is then of an object with itself.
            self._bulk = bulk
        else:
            self.learn(np.frombuffer(bulk, np.int32))
        heard = self._heard
        for index in epochs:
            if index not in heard or epochs[index] > heard[index]:
                heard[index] = epochs[index]

    def rely_on(self, index: int, epoch: int, subject: object) -> None:
        """Act on `follows`, and tell any lesson in doubt that is the only ground for it."""
        if epoch > self._heard.get(index, 0):
            for sure, on_reliance in self.doubts.values():
                if epoch > sure.item(index):
                    on_reliance(subject)

    def follows(self, index: int, epoch: int) -> bool:
        """Whether that epoch of that actor is certainly before now."""
        if index == self.index:
            return epoch <= self.epoch
        return epoch <= self._heard.get(index, 0) or epoch <= self.known.item(index)
