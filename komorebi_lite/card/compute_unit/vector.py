"""The vector unit's calls. They work on tiles that are already in registers."""

import struct
from collections.abc import Callable

import numpy as np

from komorebi_lite.card import costs
from komorebi_lite.card.compute_unit.registers import Tile
from komorebi_lite.card.compute_unit.unit import ComputeBase
from komorebi_lite.card.program import WORDS
from komorebi_lite.card.trace import TileStep
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.tiles import TILE
from komorebi_lite.numerics.vector_unit import binary, to_destination, unary

Calls = tuple[Callable[..., None], Callable[..., None]]


def float_bits(value: float) -> int:
    """The 32 bits of a float32, which is how a word or a `_unary_tile` call carries a number."""
    return int.from_bytes(struct.pack("<f", value), "little")


def _init_call(name: str) -> Callable[..., None]:
    def init(self: "VectorCalls", *, approx: bool = False) -> None:
        self._init("vector", f"{name}_init")

    init.__doc__ = f"Set the vector unit up for `{name}`."
    return init


def _unary_calls(op: str, formula: str) -> Calls:
    def call(self: "VectorCalls", register: int, *, approx: bool = False) -> None:
        self._begin_operation("vector", f"{op}_tile", f"{op}_tile_init")
        self._apply(
            f"{op}_tile", op, lambda x: unary(op, x, self._registers.wide), [register], register
        )

    call.__doc__ = f"Replace each number x in the register by {formula}."
    return _init_call(f"{op}_tile"), call


def _binary_calls(op: str, name: str, formula: str) -> Calls:
    def call(self: "VectorCalls", first: int, second: int, out: int) -> None:
        self._begin_operation("vector", name, f"{name}_init")
        self._apply(
            name, op, lambda x, y: binary(op, x, y, self._registers.wide), [first, second], out
        )

    call.__doc__ = f"out = {formula}, number by number. All three are registers, and may coincide."
    return _init_call(name), call


def _scalar_call(op: str, sign: str) -> Callable[..., None]:
    name = f"{op}_unary_tile"

    def call(self: "VectorCalls", register: int, bits: int) -> None:
        self._begin_operation("vector", name, "binop_with_scalar_tile_init")
        if not hasattr(bits, "__index__") or int(bits) not in WORDS or 0 < bits < 2**23:
            raise self._cpu.fault(
                "argument",
                f"{name} takes the bits of a float32, not the number {bits!r}.",
                "a small whole number, read as bits, is as good as zero.",
                f"Pass km.float_bits({bits!r}).",
            )
        (scalar,) = struct.unpack("<f", int(bits).to_bytes(4, "little"))
        self._apply(
            name, op, lambda x: binary(op, x, scalar, self._registers.wide), [register], register
        )

    call.__doc__ = f"register = register {sign} a number, given as `km.float_bits(number)`."
    return call


class VectorCalls(ComputeBase):
    exp_tile_init, exp_tile = _unary_calls("exp", "e to the x")
    recip_tile_init, recip_tile = _unary_calls("recip", "1 / x")
    relu_tile_init, relu_tile = _unary_calls("relu", "max(x, 0)")
    gelu_tile_init, gelu_tile = _unary_calls("gelu", "GELU(x)")
    sqrt_tile_init, sqrt_tile = _unary_calls("sqrt", "its square root")
    rsqrt_tile_init, rsqrt_tile = _unary_calls("rsqrt", "1 / its square root")
    negative_tile_init, negative_tile = _unary_calls("negative", "-x")
    sigmoid_tile_init, sigmoid_tile = _unary_calls("sigmoid", "1 / (1 + exp(-x))")
    silu_tile_init, silu_tile = _unary_calls("silu", "x / (1 + exp(-x))")
    tanh_tile_init, tanh_tile = _unary_calls("tanh", "tanh(x)")
    log_tile_init, log_tile = _unary_calls("log", "its natural logarithm")
    square_tile_init, square_tile = _unary_calls("square", "x * x")
    abs_tile_init, abs_tile = _unary_calls("abs", "its magnitude")

    add_binary_tile_init, add_binary_tile = _binary_calls(
        "add", "add_binary_tile", "first + second"
    )
    sub_binary_tile_init, sub_binary_tile = _binary_calls(
        "sub", "sub_binary_tile", "first - second"
    )
    mul_binary_tile_init, mul_binary_tile = _binary_calls(
        "mul", "mul_binary_tile", "first * second"
    )
    div_binary_tile_init, div_binary_tile = _binary_calls(
        "div", "div_binary_tile", "first / second"
    )
    binary_max_tile_init, binary_max_tile = _binary_calls("max", "binary_max_tile", "the larger")

    add_unary_tile = _scalar_call("add", "+")
    sub_unary_tile = _scalar_call("sub", "-")
    mul_unary_tile = _scalar_call("mul", "*")
    div_unary_tile = _scalar_call("div", "/")

    def binop_with_scalar_tile_init(self) -> None:
        """Set the vector unit up for the four `_unary_tile` calls."""
        self._init("vector", "binop_with_scalar_tile_init")

    def fill_tile_init(self) -> None:
        """Set the vector unit up for `fill_tile`."""
        self._init("vector", "fill_tile_init")

    def fill_tile(self, register: int, value: float) -> None:
        """Set every number in the register to the value."""
        self._begin_operation("vector", "fill_tile", "fill_tile_init")
        if not hasattr(value, "__float__") or np.ndim(value):
            raise self._cpu.fault("argument", f"fill_tile takes a number, not {value!r}.")
        tile = to_destination(np.full((TILE, TILE), value, np.float32), self._registers.wide)
        self._apply("fill_tile", "fill", lambda: tile, [], register)

    def _apply(
        self, call: str, op: str, function: Callable[..., Tile], inputs: list[int], out: int
    ) -> None:
        sources = [self._registers.source(index) for index in inputs]
        tiles, origins = [each.tile for each in sources], [each.origin for each in sources]
        if any(tile.dtype.kind != "f" for tile in tiles):
            raise Unsupported("the emulator's vector unit has no arithmetic on integer tiles")
        target = self._registers.target(out)
        target.hold(function(*tiles))
        target.origin = frozenset({"vector", f"vector_{op}"}).union(*origins)
        target.used = False
        self._pipeline.operate(call, "vector", 0, costs.VECTOR[op], TileStep((), (*inputs, out)))
