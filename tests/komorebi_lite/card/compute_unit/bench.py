"""Runs a few compute calls on tiles that are already waiting in their buffers."""

import numpy as np

import komorebi_lite as km

A, B, OUT = 0, 1, 16


def play(body, a, b=None, results=1, formats=("bfloat16",) * 3, layout="tile", **settings):
    """Call `body(core)` with stacks of tiles waited for in A and B. Gives the stack pushed to OUT.

    An input of uint8 for a block float is taken for its pages' bytes.
    """
    stacks = [np.asarray(a), np.asarray(a if b is None else b)]
    counts = [len(stack) for stack in stacks]

    def reader(core):
        for command in core.commands():
            for buffer in (A, B):
                for page in range(counts[buffer]):
                    core.cb_reserve_back(buffer, 1)
                    tensor = core.accessor(command.args[buffer])
                    core.noc_async_read_page(page, tensor, core.get_write_ptr(buffer))
                    core.noc_async_read_barrier()
                    core.cb_push_back(buffer, 1)

    def compute(core):
        for _ in core.commands():
            for buffer in (A, B):
                core.cb_wait_front(buffer, counts[buffer])
            body(core)
            for buffer in (A, B):
                core.cb_pop_front(buffer, counts[buffer])

    def writer(core):
        for command in core.commands():
            for page in range(results):
                core.cb_wait_front(OUT, 1)
                core.noc_async_write_page(page, core.accessor(command.a2), core.get_read_ptr(OUT))
                core.noc_async_write_barrier()
                core.cb_pop_front(OUT, 1)

    buffers = [
        km.Buffer(index, format, pages=pages, name=name)
        for index, format, pages, name in zip(
            (A, B, OUT), formats, [*counts, results], ("a", "b", "out"), strict=True
        )
    ]
    kernels = {"reader": reader, "compute": compute, "writer": writer}
    with km.Session() as session:
        tensors = [_tensor(session, *each, layout) for each in zip(stacks, formats, strict=False)]
        tensors.append(session.tensor(np.zeros((results, 32, 32)), formats[2], "tile"))
        run = session.load(km.Program("test", kernels, buffers, compute=settings))
        run.wait(run.submit(1, (0, 1), [tensor.address for tensor in tensors]))
        run.stop()
        return tensors[2].read()


def _tensor(session, stack, format, layout):
    if format.startswith("bfp") and stack.dtype == np.uint8:
        return session.tensor(stack, "uint8", "row")
    return session.tensor(
        stack.reshape(len(stack), -1) if layout == "row" else stack, format, layout
    )


def start(core, order=km.SrcOrder.Regular):
    core.compute_kernel_hw_startup(A, B, OUT, order=order)


def send(core, *registers):
    """End a round by pushing these registers."""
    core.tile_regs_commit()
    core.cb_reserve_back(OUT, len(registers))
    core.tile_regs_wait()
    for register in registers:
        core.pack_tile(register, OUT)
    core.tile_regs_release()
    core.cb_push_back(OUT, len(registers))


def calculate(calls, a, b=None, results=1, order=km.SrcOrder.Regular, **options):
    """One round of the registers, given as (name, arguments...) with any keywords last."""

    def body(core):
        start(core, order)
        core.tile_regs_acquire()
        for name, *args in calls:
            keywords = args.pop() if args and isinstance(args[-1], dict) else {}
            getattr(core, name)(*args, **keywords)
        send(core, *range(results))

    return play(body, a, b, results, **options)


def whole_tiles(count, seed=0, largest=2):
    return np.random.default_rng(seed).integers(-largest, largest + 1, (count, 32, 32))
