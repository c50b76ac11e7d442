"""Running one program in Python and in C++."""

from pathlib import Path

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import each_command

KERNELS = Path(__file__).with_name("kernels")
LANGUAGES = ("Python", "C++")


def tiles(count):
    return np.random.default_rng(count).integers(-2, 3, (count, 32, 32)).astype(np.float32)


def run(language, name, bodies, source, outputs, commands, **settings):
    """Each command is (group, words), and gets the two addresses first. None waits for another."""
    python = {role: each_command(body) for role, body in bodies.items()}
    with km.Session() as session:
        made = [session.tensor(it, "bfloat16", "tile") for it in (source, 0 * tiles(outputs))]
        program = km.Program(
            name,
            python if language == "Python" else KERNELS / name,
            compile_args={"movement": made[0].accessor_args()},
            **settings,
        )
        loaded, addresses = session.load(program), [it.address for it in made]
        handles = [
            loaded.submit(1, group, [*addresses, *words], exclusive=True)
            for group, words in commands
        ]
        cycles = [event.cycles for event in loaded.wait(handles)]
        assert loaded.stop().notes == []
        return made[1].read(), cycles


def in_both(*arguments, **settings):
    (values, cycles), twin = (run(it, *arguments, **settings) for it in LANGUAGES)
    assert np.array_equal(values, twin[0])
    assert cycles == twin[1]
    return values


def timeout_of(action):
    with pytest.raises(km.CommandTimeout) as caught:
        action()
    return str(caught.value), "\n".join(caught.value.__notes__)


def pack(core, out, count):
    core.tile_regs_commit()
    core.reserve_back(out, count)
    core.tile_regs_wait()
    for register in range(count):
        core.pack_tile(register, out)
    core.tile_regs_release()
    core.cb_push_back(out, count)
