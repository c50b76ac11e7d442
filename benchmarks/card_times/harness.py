"""Runs the body of a kernel for each role, and gives the time that the card reports."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import komorebi_lite as km
from komorebi_lite.card.grid import CYCLES_PER_MICROSECOND, ROLES

Body = Callable[..., None]
"""Takes the kernel's calls, then an accessor for each tensor if it is a mover's."""

TILE_BYTES = 2048


def run_once(
    bodies: dict[str, Body],
    cores: int = 1,
    buffers: Sequence[km.Buffer] = (),
    tensors: Sequence[int] = (),
    format: str = "bfloat16",
    **settings: Any,
) -> km.Event:
    """One command on the first so many cores. `tensors` gives each tensor's number of tiles."""
    kernels = {role: _kernel(role, bodies.get(role)) for role in ROLES}
    with km.Session() as session:
        made = [session.tensor(np.zeros((32, 32 * tiles)), format, "tile") for tiles in tensors]
        run = session.load(km.Program("timed", kernels, buffers, **settings))
        return run.wait(run.submit(1, (0, cores), [tensor.address for tensor in made]), 600)


def _kernel(role: str, body: Body | None) -> Callable[[Any], None]:
    def kernel(core: Any) -> None:
        for command in core.commands():
            if body:
                body(core, *(map(core.accessor, command.args) if role != "compute" else ()))

    return kernel


def working_cycles(event: km.Event) -> int:
    """A command's time without its delivery and its report."""
    return event.cycles - run_once({}, event.group[1]).cycles


def gigabytes_per_second(size: int, event: km.Event) -> float:
    return size / working_cycles(event) * CYCLES_PER_MICROSECOND / 1000


def fetch(core: Any, pages: dict[int, Sequence[tuple[Any, int]]]) -> None:
    """Fill each buffer with its (tensor, page) pairs, behind one barrier."""
    for buffer, wanted in pages.items():
        core.cb_reserve_back(buffer, len(wanted))
        for place, (tensor, page) in enumerate(wanted):
            address = core.get_write_ptr(buffer) + place * tensor.page_bytes
            core.noc_async_read_page(page, tensor, address)
    core.noc_async_read_barrier()
    for buffer, wanted in pages.items():
        core.cb_push_back(buffer, len(wanted))


def store(core: Any, buffer: int, tensor: Any, page: int) -> None:
    """Write the front page of a buffer, and wait until it has arrived."""
    core.cb_wait_front(buffer, 1)
    core.noc_async_write_page(page, tensor, core.get_read_ptr(buffer))
    core.noc_async_write_barrier()
    core.cb_pop_front(buffer, 1)


def pack_result(core: km.Compute, out: int, tiles: int = 1) -> None:
    """End a round of the registers by pushing the first of them."""
    core.tile_regs_commit()
    core.cb_reserve_back(out, tiles)
    core.tile_regs_wait()
    for register in range(tiles):
        core.pack_tile(register, out)
    core.tile_regs_release()
    core.cb_push_back(out, tiles)
