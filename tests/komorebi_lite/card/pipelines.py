"""A correct block matmul whose every dimension, depth and route can be varied."""

from dataclasses import dataclass

import numpy as np

import komorebi_lite as km

LEFT, RIGHT, OUT = 0, 1, 16


@dataclass(frozen=True)
class Plan:
    """A rectangle of cores, each making `rounds` blocks of rt x ct tiles from `steps` of K."""

    x: int = 0
    y: int = 0
    columns: int = 3
    rows: int = 2
    rt: int = 2
    ct: int = 1
    steps: int = 5
    rounds: int = 1
    depth: int = 2
    multicast: bool = True
    reset_semaphores: bool = True
    """Clear the count of ready receivers each time, instead of letting it grow."""
    right_on_writer: bool = False
    fidelity: str = "HiFi4"
    delay: int = 0
    """Cycles of uneven scalar work, to shake the schedule."""

    def place(self, core):
        """The core's row and column in the rectangle, or None."""
        row, column = core // 12 - self.y, core % 12 - self.x
        return (row, column) if row in range(self.rows) and column in range(self.columns) else None

    def core(self, row, column):
        return (self.y + row) * 12 + self.x + column


class Feed:
    """One mover's share in bringing blocks to a line of cores, the first of which sends."""

    def __init__(self, core, plan, buffer, line):
        self.core, self.plan, self.buffer = core, plan, buffer
        self.line = line if plan.multicast else [core.me()]
        self.ready, self.valid = (core.get_semaphore(2 * buffer + n) for n in (0, 1))
        self.sent = 0

    def bring(self, source, pages):
        core = self.core
        core.spin(self.plan.delay * ((core.me() + pages[0]) % 3))
        core.cb_reserve_back(self.buffer, len(pages))
        address = core.get_write_ptr(self.buffer)
        if core.me() == self.line[0]:
            for index, page in enumerate(pages):
                core.noc_async_read_page(page, source, address + index * source.page_bytes)
            core.noc_async_read_barrier()
            if self.line[1:]:
                self.send(address, len(pages) * source.page_bytes)
        else:
            core.noc_semaphore_set(self.valid, 0)
            core.noc_semaphore_inc(core.core_noc(self.line[0], self.ready), 1)
            core.noc_semaphore_wait(self.valid, 1)
        core.cb_push_back(self.buffer, len(pages))

    def send(self, address, size):
        core, receivers = self.core, len(self.line) - 1
        ends = [self.line[1], self.line[-1]][:: 1 if isinstance(core, km.Reader) else -1]
        corners = [value for end in ends for value in km.noc_xy(end)]
        self.sent += 1
        if self.plan.reset_semaphores:
            core.noc_semaphore_wait(self.ready, receivers)
            core.noc_semaphore_set(self.ready, 0)
        else:
            core.noc_semaphore_wait_min(self.ready, receivers * self.sent)
        there = core.get_noc_multicast_addr(*corners, address)
        core.noc_async_write_multicast(address, there, size, receivers)
        core.noc_semaphore_set(self.valid, 1)
        there = core.get_noc_multicast_addr(*corners, self.valid)
        core.noc_semaphore_set_multicast(self.valid, there, receivers)
        if self.plan.depth == 1:
            core.noc_async_writes_flushed()


def mover(plan, buffers, stores):
    width = plan.columns * plan.ct

    def kernel(core):
        if place := plan.place(core.me()):
            row, column = place
            lines = {
                LEFT: [plan.core(row, n) for n in range(plan.columns)],
                RIGHT: [plan.core(n, column) for n in range(plan.rows)],
            }
            feeds = {buffer: Feed(core, plan, buffer, lines[buffer]) for buffer in buffers}
        for command in core.commands():
            if not place:
                continue
            left, right, out = map(core.accessor, command.args[:3])
            top = (command.a3 * plan.rows + row) * plan.rt
            rows, columns = range(top, top + plan.rt), range(column * plan.ct, width)[: plan.ct]
            for k in range(plan.steps):
                if LEFT in feeds:
                    feeds[LEFT].bring(left, [r * plan.steps + k for r in rows])
                if RIGHT in feeds:
                    feeds[RIGHT].bring(right, [k * width + c for c in columns])
            for page in [r * width + c for r in rows for c in columns if stores]:
                core.cb_wait_front(OUT, 1)
                core.noc_async_write_page(page, out, core.get_read_ptr(OUT))
                core.noc_async_writes_flushed()
                core.cb_pop_front(OUT, 1)

    return kernel


def multiplier(plan):
    def kernel(core):
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
        core.matmul_block_init(LEFT, RIGHT, 0, plan.ct, plan.rt, 1)
        for _ in core.commands():
            if not plan.place(core.me()):
                continue
            core.tile_regs_acquire()
            for _ in range(plan.steps):
                core.cb_wait_front(LEFT, plan.rt)
                core.cb_wait_front(RIGHT, plan.ct)
                core.matmul_block(LEFT, RIGHT, 0, 0, 0, 0, plan.ct, plan.rt, 1)
                core.cb_pop_front(LEFT, plan.rt)
                core.cb_pop_front(RIGHT, plan.ct)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register in range(plan.rt * plan.ct):
                core.cb_reserve_back(OUT, 1)
                core.pack_tile(register, OUT)
                core.cb_push_back(OUT, 1)
            core.tile_regs_release()

    return kernel


def operands(plan, draw):
    m, k, n = plan.rounds * plan.rows * plan.rt, plan.steps, plan.columns * plan.ct
    return draw((32 * m, 32 * k)), draw((32 * k, 32 * n))


def multiply(plan, left, right):
    """The product, and the run's trace. Each round is a command, and all are submitted at once."""
    on_writer = [RIGHT] if plan.right_on_writer else []
    program = km.Program(
        "blocks",
        {
            "reader": mover(plan, {LEFT, RIGHT} - set(on_writer), stores=False),
            "compute": multiplier(plan),
            "writer": mover(plan, on_writer, stores=True),
        },
        [
            km.Buffer(LEFT, "bfloat16", pages=plan.depth * plan.rt),
            km.Buffer(RIGHT, "bfloat16", pages=plan.depth * plan.ct),
            km.Buffer(OUT, "bfloat16", pages=plan.depth),
        ],
        compute={"math_fidelity": plan.fidelity},
        semaphores=[0] * 4,
    )
    first, last = plan.core(0, 0), plan.core(plan.rows - 1, plan.columns - 1)
    with km.Session() as session:
        blank = np.full((len(left), right.shape[1]), np.nan)
        tensors = [session.tensor(values, "bfloat16", "tile") for values in (left, right, blank)]
        run = session.load(program)
        for round_ in range(plan.rounds):
            run.submit(1, (first, last - first + 1), [*(t.address for t in tensors), round_])
        run.stop()
        return tensors[2].read(), run.trace
