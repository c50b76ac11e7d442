"""Short ways to run a few kernels, for the tests of the card."""

import numpy as np
import pytest

import komorebi_lite as km

IN, OUT = 0, 16
TILE_BYTES = 2048


def each_command(body):
    """A kernel that calls `body(core, command)` for every command, after any `body.before`."""

    def kernel(core):
        if hasattr(body, "before"):
            body.before(core)
        for command in core.commands():
            body(core, command)

    return kernel


def idle(core, command):
    """A body with nothing to do."""


def fetch(core, command):
    """Bring `a2` tiles of the tensor at `a0` into IN."""
    for page in range(command.a2):
        core.cb_reserve_back(IN, 1)
        core.noc_async_read_page(page, core.accessor(command.a0), core.get_write_ptr(IN))
        core.noc_async_read_barrier()
        core.cb_push_back(IN, 1)


def store(core, command, buffer=IN):
    """Send `a2` tiles of a buffer to the tensor at `a1`."""
    for page in range(command.a2):
        core.cb_wait_front(buffer, 1)
        core.noc_async_write_page(page, core.accessor(command.a1), core.get_read_ptr(buffer))
        core.noc_async_write_barrier()
        core.cb_pop_front(buffer, 1)


def numbered_tiles(count):
    """A stack of tiles that all differ, of numbers that bfloat16 holds."""
    return np.random.default_rng(count).integers(-99, 100, (32 * count, 32)).astype(np.float32)


def program(buffers=None, semaphores=(), **bodies):
    if buffers is None:
        buffers = [
            km.Buffer(IN, "bfloat16", pages=2, name="in"),
            km.Buffer(OUT, "bfloat16", pages=2, name="out"),
        ]
    kernels = {role: each_command(body) for role, body in bodies.items()}
    return km.Program("test", kernels, buffers, handlers={"go": 1}, semaphores=semaphores)


def play(tiles=4, cores=1, commands=1, **parts):
    """Run bodies on a source and a target tensor. Gives the target's values and the last event."""
    with km.Session() as session:
        source = session.tensor(numbered_tiles(tiles), "bfloat16", "tile", name="source")
        target = session.tensor(np.zeros(source.shape), "bfloat16", "tile", name="target")
        run = session.load(program(**parts))
        words = (source.address, target.address, tiles)
        events = [run.wait(run.submit("go", (0, cores), words)) for _ in range(commands)]
        run.stop()
        return target.read(), events[-1]


def whole_text(error):
    return "\n".join([str(error), *getattr(error, "__notes__", [])])


def complaint(kind=km.KernelFault, **parts):
    """All that the learner reads when these bodies are played."""
    with pytest.raises(kind) as caught:
        play(**parts)
    return whole_text(caught.value)


def assert_says(text, *phrases):
    assert [phrase for phrase in phrases if phrase not in text] == [], text
