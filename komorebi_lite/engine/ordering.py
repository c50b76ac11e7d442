"""Which steps of one task are certain to come before another's: vector clocks.

A race is judged from these and never from the times, so a lucky schedule cannot hide one.
"""

import numpy as np
from numpy.typing import NDArray

Stamp = NDArray[np.int32]
"""For each actor, the last of its epochs that is known to be over."""


class Knowledge:
    """What one actor knows to have happened. Its epoch ends each time it tells another."""

    __slots__ = ("epoch", "index", "known")

    def __init__(self, index: int, actors: int) -> None:
        self.index = index
        self.epoch = 1
        self.known: Stamp = np.zeros(actors, np.int32)

    def publish(self) -> Stamp:
        """A stamp for another actor, covering everything done or learned so far."""
        self.known[self.index] = self.epoch
        self.epoch += 1
        return self.known.copy()

    def learn(self, stamp: Stamp) -> None:
        np.maximum(self.known, stamp, out=self.known)

    def follows(self, index: int, epoch: int) -> bool:
        """Whether that epoch of that actor is certainly before now."""
        return epoch <= (self.epoch if index == self.index else self.known.item(index))
