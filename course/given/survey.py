"""Three small programs that time the card's memories and its NoC, for lesson 2."""

from collections.abc import Callable

import numpy as np

import komorebi_lite as km

_SCRATCH = 0


def l1_cycles() -> int:
    """How long a core takes to read one number from its own L1."""

    def load(core: km.Reader, here: int, stored: int) -> None:
        core.l1(stored)[0]

    return _timed(load, in_l1=True)


def dram_cycles(numbers: int) -> int:
    """How long a core takes to fetch that many 32-bit numbers from DRAM in one go."""

    def fetch(core: km.Reader, here: int, stored: int) -> None:
        core.noc_async_read_page(0, core.accessor(stored), here)
        core.noc_async_read_barrier()

    return _timed(fetch, numbers=numbers)


def round_trip_cycles(sender: int, receiver: int) -> int:
    """How long a core takes to write 64 bytes to another over NoC 0, and hear that they came."""

    def send(core: km.Reader, here: int, stored: int) -> None:
        core.noc_async_write(stored, core.core_noc(receiver, here), 64)
        core.noc_async_write_barrier()

    return _timed(send, core_number=sender, in_l1=True)


def _timed(
    step: Callable[[km.Reader, int, int], None],
    core_number: int = 0,
    numbers: int = 16,
    in_l1: bool = False,
) -> int:
    """The cycles that a step adds to a command. It gets a scratch address and a tensor's."""

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            if command.args:
                step(core, core.get_write_ptr(_SCRATCH), command.a0)

    program = km.Program("survey", {"reader": reader}, [km.Buffer(_SCRATCH, "uint32")])
    with km.Session() as session:
        if in_l1:
            stored = session.tensor(np.ones((120, numbers)), "uint32", shard_grid=session.grid)
        else:
            stored = session.tensor(np.ones((1, numbers)), "uint32")
        run = session.load(program)
        empty = run.wait(run.submit(1, (core_number, 1)))
        return run.wait(run.submit(1, (core_number, 1), [stored.address])).cycles - empty.cycles
