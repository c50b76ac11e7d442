"""Makers of the compute calls that come in families, which differ only in their operation."""

from collections.abc import Callable
from typing import Protocol

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.compute_unit.configuration import (
    BroadcastType,
)
from komorebi_lite.card.compute_unit.matrix import BROADCASTS, MatrixUnit, elementwise_names
from komorebi_lite.card.compute_unit.unit import ComputeUnit
from komorebi_lite.card.compute_unit.vector import VectorUnit

Calls = tuple[Callable[..., None], Callable[..., None]]
"""An init, and the call that it sets up."""


class _Role(Protocol):
    _unit: ComputeUnit
    _matrix: MatrixUnit
    _vector: VectorUnit
    _enter: Callable[[], Cpu]


def broadcast_calls(op: str, kind: BroadcastType) -> tuple[Callable[..., None], ...]:
    (name, init_name, _), part = elementwise_names(op, kind), BROADCASTS[kind][2]

    def init(self: _Role, first: int, second: int) -> None:
        self._enter()
        self._unit.set_up("matrix", init_name, (first, second), False)

    def call(self: _Role, first: int, second: int, i: int, j: int, register: int) -> None:
        self._enter()
        self._matrix.elementwise(op, first, second, i, j, register, kind)

    init.__doc__ = f"Set the matrix unit up for `{name}`."
    call.__doc__ = f"`{op}_tiles`, with the second tile's {part} repeated to fill a tile."
    return init, call


def any_broadcast_call(op: str) -> Callable[..., None]:
    def call(
        self: _Role,
        first: int,
        second: int,
        i: int,
        j: int,
        register: int,
        *,
        broadcast: BroadcastType,
    ) -> None:
        self._enter()
        self._matrix.elementwise(op, first, second, i, j, register, BroadcastType(broadcast))

    call.__doc__ = f"`{op}_tiles`, with a part of the second tile repeated to fill a tile."
    return call


def _init_call(name: str) -> Callable[..., None]:
    def init(self: _Role, *, approx: bool = False) -> None:
        self._enter()
        self._unit.set_up("vector", f"{name}_init")

    init.__doc__ = f"Set the vector unit up for `{name}`."
    return init


def unary_calls(op: str, formula: str) -> Calls:
    def call(self: _Role, register: int, *, approx: bool = False) -> None:
        self._enter()
        self._vector.unary(op, register)

    call.__doc__ = f"Replace each number x in the register by {formula}."
    return _init_call(f"{op}_tile"), call


def binary_calls(op: str, name: str, formula: str) -> Calls:
    def call(self: _Role, first: int, second: int, out: int) -> None:
        self._enter()
        self._vector.binary(name, op, first, second, out)

    call.__doc__ = f"out = {formula}, number by number. All three are registers, and may coincide."
    return _init_call(name), call


def scalar_call(op: str, sign: str) -> Callable[..., None]:
    def call(self: _Role, register: int, bits: int) -> None:
        self._enter()
        self._vector.with_scalar(op, register, bits)

    call.__doc__ = f"register = register {sign} a number, given as `km.float_bits(number)`."
    return call
