"""A call skips a fixed number of frames to find its line, so each must make its way there."""

import inspect
from contextlib import suppress

import pytest

import komorebi_lite as km

ROLES = {"reader": km.Reader, "compute": km.Compute, "writer": km.Writer}
ARGUMENTS = {"pool": km.PoolType.SUM, "dim": km.ReduceDim.REDUCE_ROW}


def make_call(core, name):
    call = getattr(core, name)
    needed = [
        it
        for it in inspect.signature(call).parameters.values()
        if it.default is it.empty and it.kind != it.VAR_POSITIONAL
    ]
    with suppress(km.KernelFault):
        line = inspect.currentframe().f_lineno + 1
        call(**{it.name: ARGUMENTS.get(it.name, 0) for it in needed})
    return __file__, line


@pytest.mark.parametrize("role", ROLES)
def test_every_call_is_put_down_to_the_line_that_made_it(role):
    names = [name for name in dir(ROLES[role]) if name[0] != "_" and name not in ("me", "commands")]
    blamed = {}

    def kernel(core):
        for _ in core.commands():
            for name in names:
                core._cpu.site = None
                blamed[name] = make_call(core, name) == core._cpu.site

    buffers = [km.Buffer(0, "bfloat16")]
    with km.Session() as session:
        run = session.load(km.Program("lines", kernels={role: kernel}, buffers=buffers))
        run.wait(run.submit(1, (0, 1)))
        run.abandon()
    assert blamed == dict.fromkeys(names, True)
