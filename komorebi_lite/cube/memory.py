"""Tensors in GM and UB, and who has touched which part of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.sites import Site, caller


def fault(what: str, rule: str, hardware: str = "", advice: str = "") -> KernelFault:
    """A fault at the learner's present line."""
    lines = [("called at", caller())]
    return KernelFault(what, rule=rule, lines=lines, hardware=hardware, advice=advice)


class Actor(NamedTuple):
    """A vector core's own program (pipe `S`), or one of its pipes."""

    core: int
    pipe: str
    knowledge: Knowledge

    def __str__(self) -> str:
        return f"vector core {self.core}" + ("" if self.pipe == "S" else f"'s {self.pipe} pipe")


class _Access(NamedTuple):
    part: "Tensor"
    verb: str
    actor: Actor
    epoch: int
    site: Site | None


@dataclass(eq=False)
class Storage:
    name: str
    space: str
    values: NDArray[Any]
    written: NDArray[np.bool_] | None = None
    """Which elements hold a value, in UB. GM is filled by the host."""
    history: dict[str, dict[object, _Access]] = field(default_factory=dict)
    """By kind of access, each actor's latest to each rectangle."""


class Tensor:
    """A rectangle of a matrix in GM or UB. Slice it as in NumPy; only pipes reach its numbers."""

    def __init__(self, storage: Storage, window: tuple[range, range] | None = None) -> None:
        self._storage = storage
        rows, columns = storage.values.shape
        self.window = window or (range(rows), range(columns))
        self.shape = (len(self.window[0]), len(self.window[1]))
        self.name, self.space, self.dtype = storage.name, storage.space, storage.values.dtype
        self.nbytes = self.shape[0] * self.shape[1] * self.dtype.itemsize
        self.address = (storage, self.window)
        self._slices = tuple(slice(axis.start, axis.stop) for axis in self.window)

    def __getitem__(self, key: Any) -> "Tensor":
        cuts = key if isinstance(key, tuple) else (key, slice(None))
        if len(cuts) != 2 or not all(isinstance(c, slice) and c.step in (None, 1) for c in cuts):
            raise TypeError(f"Cut a tensor with ranges, as in {self.name}[0:32, :], not {key!r}.")
        rows, columns = (axis[cut] for axis, cut in zip(self.window, cuts, strict=True))
        if not rows or not columns:
            axis = 1 if rows else 0
            start, size, noun = cuts[axis].start or 0, self.shape[axis], ("row", "column")[axis]
            advice = "A range is start:end, and its end must be larger than its start."
            if start >= size:
                advice = (
                    f"It starts at {noun} {start}, but there are only {size} {noun}s. Each share "
                    "is too large, there are too many, or the other axis should be cut."
                )
            what = f"That cut of {self}, of shape {self.shape}, is empty."
            raise fault(what, "bounds", advice=advice)
        return Tensor(self._storage, (rows, columns))

    def __repr__(self) -> str:
        if self.shape == self._storage.values.shape:
            return self.name
        return f"{self.name}[{', '.join(f'{axis.start}:{axis.stop}' for axis in self.window)}]"

    @property
    def whole_shape(self) -> tuple[int, ...]:
        """The shape of the matrix that this is a part of."""
        return self._storage.values.shape

    def _overlaps(self, other: "Tensor") -> bool:
        pairs = zip(self.window, other.window, strict=True)
        return all(one.start < two.stop and two.start < one.stop for one, two in pairs)


def expect_in(space: str, tensor: object, role: str) -> None:
    if not isinstance(tensor, Tensor) or tensor.space != space:
        found = f"in {tensor.space}" if isinstance(tensor, Tensor) else type(tensor).__name__
        raise fault(f"{role} must be a tensor in {space}, not {found}.", "operand")


def read(tensor: Tensor, actor: Actor) -> NDArray[Any]:
    _touch(tensor, "reads", actor)
    storage = tensor._storage
    if storage.written is not None and not storage.written[tensor._slices].all():
        raise fault(f"Part of {tensor} is read before anything was put there.", "unwritten")
    return storage.values[tensor._slices].copy()


ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}


def write(tensor: Tensor, values: NDArray[Any], actor: Actor, atomic: str | None = None) -> None:
    _touch(tensor, f"does an atomic {atomic} on" if atomic else "writes", actor)
    storage = tensor._storage
    target = storage.values[tensor._slices]
    values = values.astype(tensor.dtype)
    target[...] = ATOMICS[atomic](target, values) if atomic else values
    if storage.written is not None:
        storage.written[tensor._slices] = True


def _touch(tensor: Tensor, verb: str, actor: Actor) -> None:
    now = _Access(tensor, verb, actor, actor.knowledge.epoch, caller())
    history = tensor._storage.history
    # Reads commute with reads, and an atomic operation with others of its kind.
    clashing = (each for kind, each in history.items() if verb == "writes" or verb != kind)
    for accesses in clashing:
        for earlier in reversed(accesses.values()):
            ordered = actor.knowledge.follows(earlier.actor.knowledge.index, earlier.epoch)
            if not ordered and tensor._overlaps(earlier.part):
                raise _race(earlier, now)
    # Newest last, so that a race is blamed on the nearest access.
    own, key = history.setdefault(verb, {}), (tensor.window, actor.knowledge.index)
    own.pop(key, None)
    own[key] = now


def _race(earlier: _Access, now: _Access) -> KernelFault:
    if earlier.actor.core == now.actor.core:
        event = f'"{earlier.actor.pipe}_{now.actor.pipe}"'
        advice = f"Call set_flag({event}) and wait_flag({event}) between the two."
    else:
        advice = "Give each vector core its own part, or have both use the same atomic operation."
    return KernelFault(
        f"Race: {now.actor} {now.verb} {now.part} while {earlier.actor} {earlier.verb} "
        f"{earlier.part}.",
        rule="race",
        lines=[(str(access.actor), access.site) for access in (earlier, now)],
        hardware="Nothing orders the two, so on a chip either may come first.",
        advice=advice,
    )
