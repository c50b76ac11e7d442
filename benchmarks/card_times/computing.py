"""Probes of the compute kernel, on tiles that are already in L1. Each gives cycles."""

import warnings
from collections.abc import Callable
from typing import Any

import komorebi_lite as km
from benchmarks.card_times.harness import fetch, pack_result, run_once

LEFT, RIGHT, RING, OUT = 0, 1, 2, 16
_TILES = 8
Step = Callable[[km.Compute], None]


def _per_round(set_up: Step, one_round: Step, fidelity: str = "HiFi4", ring: int = 0) -> float:
    """What each further round costs, once the pipeline is full. RING keeps `ring` pages."""

    def reader(core: km.Reader, tensor: Any) -> None:
        fetch(core, {buffer: [(tensor, 0)] * _TILES for buffer in (LEFT, RIGHT)})

    def cycles(rounds: int) -> int:
        def compute(core: km.Compute) -> None:
            core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
            core.cb_wait_front(LEFT, _TILES)
            core.cb_wait_front(RIGHT, _TILES)
            core.cb_reserve_back(OUT, _TILES)
            # Scalar work holds all three of compute's CPUs, so none starts before the data is in.
            core.spin(1)
            set_up(core)
            for _ in range(rounds):
                one_round(core)
            core.cb_pop_front(LEFT, _TILES)
            core.cb_pop_front(RIGHT, _TILES)
            core.cb_wait_front(RING, ring)
            core.cb_pop_front(RING, ring)

        buffers = [km.Buffer(index, "bfloat16", pages=_TILES) for index in (LEFT, RIGHT, OUT)]
        buffers.append(km.Buffer(RING, "bfloat16", pages=ring or 1))
        bodies: dict[str, Any] = {"reader": reader, "compute": compute}
        return run_once(bodies, 1, buffers, [1], compute={"math_fidelity": fidelity}).cycles

    with warnings.catch_warnings():
        # Every round packs into the same pages, since only its time matters.
        warnings.filterwarnings("ignore", "Compute packs over", km.KernelWarning)
        return (cycles(12) - cycles(4)) / 8


def _round(core: km.Compute, arithmetic: Callable[[], None], packed: int) -> None:
    core.tile_regs_acquire()
    arithmetic()
    core.tile_regs_commit()
    core.tile_regs_wait()
    for register in range(packed):
        core.pack_tile(register, OUT, register, out_of_order_output=True)
    core.tile_regs_release()


def tile_product(fidelity: str, side: int, depth: int) -> float:
    def one_round(core: km.Compute) -> None:
        def arithmetic() -> None:
            for k in range(depth):
                core.matmul_block(LEFT, RIGHT, k, k * side, 0, 0, side, side, depth)

        _round(core, arithmetic, side * side)

    def set_up(core: km.Compute) -> None:
        core.matmul_block_init(LEFT, RIGHT, 0, side, side, depth)

    return _per_round(set_up, one_round, fidelity) / (side * side * depth)


def through_registers(copied: int, packed: int) -> float:
    """For each tile, or for the round if it has none."""

    def one_round(core: km.Compute) -> None:
        def arithmetic() -> None:
            for tile in range(copied):
                core.copy_tile(LEFT, tile, tile)

        _round(core, arithmetic, packed)

    return _per_round(lambda core: core.copy_init(LEFT), one_round) / max(copied, packed, 1)


def buffer_turn(pages: int) -> float:
    """Compute takes a tile from a buffer and packs it back, with that many in the buffer."""

    def set_up(core: km.Compute) -> None:
        core.copy_init(RING)
        core.tile_regs_acquire()
        pack_result(core, RING, pages)

    def one_round(core: km.Compute) -> None:
        core.cb_wait_front(RING, 1)
        core.tile_regs_acquire()
        core.copy_tile(RING, 0, 0)
        core.cb_pop_front(RING, 1)
        pack_result(core, RING)

    return _per_round(set_up, one_round, ring=pages)


def vector_call(call: str, *registers: int) -> float:
    def one_round(core: km.Compute) -> None:
        def arithmetic() -> None:
            for _ in range(_TILES):
                getattr(core, call)(*registers)

        _round(core, arithmetic, 1)

    return _per_round(lambda core: getattr(core, f"{call}_init")(), one_round) / _TILES
