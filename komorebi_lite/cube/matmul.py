"""Ascend C's Matmul object, through which a vector core asks the cube for products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.cube.hardware import CAPACITY
from komorebi_lite.cube.l1 import Operand, Slots, nth
from komorebi_lite.cube.memory import ATOMICS, Tensor, expect_in, fault, read, write
from komorebi_lite.cube.parts import Parts
from komorebi_lite.cube.tiling import SUM_BYTES, Tiling
from komorebi_lite.engine.faults import ProgramError, Unsupported
from komorebi_lite.engine.sites import caller


class Product(NamedTuple):
    """What a vector core asked for: the subject of the trace's counter `products`."""

    matmul: "Matmul"
    a: Operand
    b: Operand
    target: Tensor | None
    """None if the blocks were taken one by one."""
    atomic: str | None


class _Block(NamedTuple):
    where: tuple[slice, slice]
    sums: NDArray[np.float32]
    ready: int


class Matmul:
    """Made by `VectorCore.matmul`. Each call returns once the cube has done what it asks."""

    def __init__(self, parts: Parts, tiling: Tiling, share: str, template: str) -> None:
        if not isinstance(tiling, Tiling):
            raise ProgramError(f"matmul takes a Tiling, not {tiling!r}.")
        if share not in ("", "a", "b", "ab") or template not in ("norm", "mdl"):
            raise ProgramError(
                f'share is "a", "b" or "ab", and template "norm" or "mdl": not {share!r} and '
                f"{template!r}."
            )
        mdl = template == "mdl"
        if mdl and len(share) == 1:
            raise ProgramError("Sharing one operand has a template of its own, a kind of Norm.")
        if mdl:
            tiling.check_mdl()
        for name in share:
            tiling.check_shared(name)
        self.tiling, self.share, self.site, self.ended = tiling, share, caller(), False
        self._parts, self._cube, self._task = parts, parts.cube, parts.task
        self._actor = parts.actors["S"]
        self._operands: dict[str, Operand] = {}
        self._bias: Tensor | None = None
        self._blocks: Iterator[_Block] | None = None
        self._in_l0c: _Block | None = None
        self._slots = {
            name: self._cube.hold(Slots(name, tiling, mdl, name in share, self._cube.mte2))
            for name in "ab"
        }

    def set_tensor_a(self, tensor: Tensor, transpose: bool = False) -> None:
        """Bind A, which lies in GM as M x K, or as K x M if `transpose`."""
        self._bind("a", Operand(tensor, k_first=transpose))

    def set_tensor_b(self, tensor: Tensor, transpose: bool = False) -> None:
        """Bind B, which lies in GM as K x N, or as N x K if `transpose`."""
        self._bind("b", Operand(tensor, k_first=not transpose))

    def set_bias(self, tensor: Tensor) -> None:
        """Bind one row of N numbers, to be added to every row of the product."""
        self._enter()
        expect_in("GM", tensor, "The bias")
        if (size := self.tiling.base_n * SUM_BYTES) > (room := CAPACITY["bias table"]):
            raise ProgramError(f"The bias table holds {room:,} bytes, but base_n needs {size:,}.")
        self._cube.claim_l1(self, size)
        self._bias, self._blocks = tensor, None

    def iterate(self) -> bool:
        """Sum the next block of the product into L0C. False once there is none left."""
        self._enter()
        if self.share == "ab":
            raise fault("With A and B both shared, results leave only by iterate_all.", "share")
        if self._blocks is None:
            self._meet(self._terms())
            self._blocks = self._product()
        self._cube.acquire(self._task)
        self._in_l0c = next(self._blocks, None)
        if self._in_l0c is None:
            self._blocks = None
            self._cube.release(self._task)
            return False
        self._task.wait_until(self._in_l0c.ready, "iterate")
        return True

    def get_tensor_c(self, target: Tensor, atomic: str | None = None) -> None:
        """Move the block in L0C to its place in the whole result in GM, or to a tensor in UB."""
        self._enter()
        block, self._in_l0c = self._in_l0c, None
        if block is None:
            raise fault("L0C holds no block: call iterate before each get_tensor_c.", "order")
        if isinstance(target, Tensor) and target.space == "UB":
            end = self._store_in_ub(block, target, atomic)
        else:
            self._check_target(target, atomic)
            end = self._store(block, target, atomic)
        self._cube.release(self._task)
        self._task.wait_until(end, "get_tensor_c")

    def iterate_all(
        self, target: Tensor | None = None, atomic: str | None = None, fake: bool = False
    ) -> None:
        """Compute the whole product into GM, or with `fake` only keep a sharing partner company.

        `atomic` is "add", "max" or "min" to combine the product with what the target holds.
        """
        self._enter()
        if fake:
            if len(self.share) != 1:
                advice = "" if self.share else 'This one was made without share="a" or share="b".'
                what = "A fake call is for a Matmul that shares one operand."
                raise fault(what, "share", advice=advice)
            self._task.engine.trace.counters["dummy calls", self._actor.core, None] += 1
            self._meet({})
            return
        target = self._check_target(target, atomic)
        both = self.share == "ab"
        self._meet(self._terms() | ({"target": f"{target}, atomic={atomic}"} if both else {}))
        # With both operands shared there is one product, and vector core 0 asks for it.
        if not both or self._actor.core == 0:
            self._cube.acquire(self._task)
            ends = [self._store(block, target, atomic) for block in self._product(target, atomic)]
            self._cube.release(self._task)
            self._task.wait_until(ends[-1], "iterate_all")
        if both:
            self._parts.meeting.join(self._task, self._actor.knowledge)
        self._blocks = self._in_l0c = None

    def end(self) -> None:
        """Give back the cube and this object's room in L1."""
        self._enter()
        self._task.sync()
        self._cube.release(self._task)
        self._cube.free_l1(self)
        for slots in self._slots.values():
            self._cube.drop(slots)
        self.ended = True

    def _enter(self) -> None:
        self._task.site = caller()
        if self.ended:
            raise fault("This Matmul has ended. Make another with core.matmul.", "order")

    def _bind(self, name: str, operand: Operand) -> None:
        self._enter()
        expect_in("GM", operand.tensor, name.upper())
        if operand.tensor.dtype != np.float16:
            raise Unsupported(
                f"The emulated cube multiplies float16, and {operand.tensor} is "
                f"{operand.tensor.dtype}. Convert it with astype before the launch."
            )
        side = self.tiling.side(name)
        outer, k = operand.shape
        if outer > side.single or k != self.tiling.single_core_k:
            raise fault(
                f"As {name.upper()}, {operand.tensor} has {side.axis.upper()} = {outer} and K = "
                f"{k}, but the tiling has single_core_{side.axis} = {side.single} and "
                f"single_core_k = {self.tiling.single_core_k}.",
                "operand",
                advice=operand.misfit(name, self.tiling),
            )
        self._operands[name], self._blocks = operand, None

    def _result_shape(self) -> tuple[int, int]:
        for name in "ab":
            if name not in self._operands:
                raise fault(f"There is no {name.upper()}: call set_tensor_{name} first.", "order")
        return self._operands["a"].shape[0], self._operands["b"].shape[0]

    def _terms(self) -> dict[str, str]:
        self._result_shape()
        terms = {"share flag": repr(self.share)}
        for name in self.share:
            (tensor, k_first), slots = self._operands[name], self._slots[name]
            terms[name.upper()] = f"{tensor}{' transposed' if k_first == (name == 'a') else ''}"
            terms[f"slots for {name.upper()}"] = f"{slots.count} of {slots.block}"
        return terms

    def _meet(self, terms: dict[str, str]) -> None:
        if self.share:
            self._parts.meeting.meet(self._task, terms)

    def _product(self, target: Tensor | None = None, atomic: str | None = None) -> Iterator[_Block]:
        tiling, core = self.tiling, self._actor.core
        m, n = self._result_shape()
        if self._bias is not None and self._bias.shape != (1, n):
            advice = "The bias is one row, with a number for each column of this product."
            what = f"The bias has shape {self._bias.shape}, and N is {n}."
            raise fault(what, "operand", advice=advice)
        product = Product(self, self._operands["a"], self._operands["b"], target, atomic)
        self._task.engine.trace.counters["products", core, product] += 1
        for name, slots in self._slots.items():
            slots.begin(self._operands[name])
        places = list(np.ndindex(-(-m // tiling.base_m), -(-n // tiling.base_n)))
        if tiling.iterate_order == 0:
            places.sort(key=lambda place: place[1])
        bias, bias_column = np.zeros((1, n)), -1
        for row, column in places:
            where = nth(row, tiling.base_m), nth(column, tiling.base_n)
            sums = np.zeros((len(range(m)[where[0]]), len(range(n)[where[1]])), np.float32)
            ready = now = self._task.now
            if self._bias is not None:
                if column != bias_column:
                    bias, bias_column = read(self._bias[:, where[1]], self._actor), column
                    ready = self._cube.mte2.move("GM to L1", bias.nbytes, now, "bias", core)
                sums += bias
            for k in range(-(-tiling.single_core_k // tiling.base_k)):
                blocks = [
                    self._slots[name].take(self._operands[name], outer, k, self._actor, now)
                    for name, outer in (("a", row), ("b", column))
                ]
                ready = self._cube.multiply(sums, blocks, tiling, ready, core)
            yield _Block(where, sums, ready)

    def _check_target(self, target: Tensor | None, atomic: str | None) -> Tensor:
        expect_in("GM", target, "The target")
        assert target is not None
        if atomic is not None and atomic not in ATOMICS:
            raise fault(f'atomic is "add", "max", "min" or None, not {atomic!r}.', "operand")
        if target.shape != (shape := self._result_shape()):
            a, b = (self._operands[name].tensor for name in "ab")
            raise fault(
                f"The product is {shape}, but {target} is {target.shape}.",
                "operand",
                advice=f"A is {a} and B is {b}. Cut the target to the rows that A has, and to the "
                "columns that B has.",
            )
        return target

    def _store(self, block: _Block, target: Tensor, atomic: str | None) -> int:
        part = target[block.where]
        write(part, block.sums, self._actor, atomic)
        return self._cube.drain(part.nbytes, block.ready, target.name, self._actor.core)

    def _store_in_ub(self, block: _Block, target: Tensor, atomic: str | None) -> int:
        rows, columns = block.sums.shape
        part = target[:rows, :columns]
        if atomic is not None:
            raise fault("Only a write to GM can be atomic.", "operand")
        if part.shape != block.sums.shape:
            raise fault(f"The block is {rows, columns}, but {target} is {target.shape}.", "operand")
        write(part, block.sums, self._actor)
        # No wire joins the cube to a vector core, so the block goes by way of GM.
        core = self._actor.core
        landed = self._cube.drain(part.nbytes, block.ready, "workspace", core)
        return self._parts.pipes["MTE2"].move("GM to UB", part.nbytes, landed, "workspace", core)
