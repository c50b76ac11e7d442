"""The course's best matmul: any shape, on the whole card.

A core's block of the output stays in L1 as float32 sums, while A and B stream past it a slice of K
at a time. The readers multicast B's slices down the columns of cores, on NoC 0. The writers
multicast A's leftwards along the rows, on NoC 1, and then write the block out.

A slice or a block always takes the pages of a full one, so none crosses the end of its buffer.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import blocked, matmul, planning
from course.given.handshake import Mover, Team, hand_round, teams
from course.given.host import Outcome, run_on_tiles
from course.given.matmul import LEFT, OUT, RIGHT, Job, Precision
from course.given.planning import SUMS, Plan
from komorebi_lite.card.grid import COLUMNS, ROLES, ROWS, panel_of

FLOAT32_SUMS = Precision(wide=True, out="float32")
FLOAT32_TILE_BYTES = 4096
SEMAPHORES = {LEFT: [(0, 1), (2, 3)], RIGHT: [(4, 5), (6, 7)]}
"""A handshake's pair, for each input and each panel."""


def turns(tiles: int, size: int, rank: int = 0, count: int = 1) -> list[range]:
    """Deal out `size` tiles at a time to `count` takers, and give one taker's pieces.

    All get as many pieces, since a team must shake hands together. The last may be short or empty.
    """
    starts = range(0, tiles, size * count)
    return [range(tiles)[start + rank * size :][:size] for start in starts]


def blocks(core: Mover | km.Compute) -> Iterator[tuple[Job, range, range]]:
    """For each command, the rows and columns of each of this core's blocks."""
    y, x = divmod(core.me(), COLUMNS)
    for command in core.commands():
        job = Job(*command.args)
        if x < job.across:
            for rows in turns(job.Mt, job.height, y, job.down):
                for columns in turns(job.Nt, job.width, x, job.across):
                    yield job, rows, columns


def share_slice(
    core: Mover, team: Team, buffer: int, pages: int, address: int, stride: int, area: blocked.Area
) -> None:
    """Bring a rectangle of a matrix to a whole team. Only its first core reads DRAM."""
    core.cb_reserve_back(buffer, pages)
    if core.me() == team[0]:
        blocked.fetch(core, buffer, address, stride, area)
        core.noc_async_read_barrier()
    tiles = len(area[0]) * len(area[1])
    # A multicast must stay inside a panel, so the sender serves one panel and then the other.
    for panel, semaphores in enumerate(SEMAPHORES[buffer]):
        line = [team[0], *(other for other in team[1:] if panel_of(other) == panel)]
        if tiles and core.me() in line:
            hand_round(core, line, buffer, tiles, semaphores)
    core.cb_push_back(buffer, pages)


def reader(core: km.Reader) -> None:
    depth = core.get_compile_time_arg_val(0)
    for job, _, columns in blocks(core):
        team = teams(core.me(), job)[1]
        for ks in turns(job.Kt, depth):
            share_slice(core, team, RIGHT, depth * job.width, job.b, job.Nt, (ks, columns))


def writer(core: km.Writer) -> None:
    depth = core.get_compile_time_arg_val(0)
    for job, rows, columns in blocks(core):
        team = teams(core.me(), job)[0][::-1]
        for ks in turns(job.Kt, depth):
            share_slice(core, team, LEFT, job.height * depth, job.a, job.Kt, (rows, ks))
        write_block(core, job, rows, columns)


def write_block(core: km.Writer, job: Job, rows: range, columns: range) -> None:
    out = core.accessor(job.out)
    for row in range(job.height):
        core.cb_wait_front(OUT, job.width)
        if row < len(rows):
            for slot, column in enumerate(columns):
                page = core.get_read_ptr(OUT) + slot * out.page_bytes
                core.noc_async_write_page(rows[row] * job.Nt + column, out, page)
        core.noc_async_write_barrier()
        core.cb_pop_front(OUT, job.width)


def compute(core: km.Compute) -> None:
    depth = core.get_compile_time_arg_val(0)
    # A float32 output is summed where it lies: a trip through the unpacker would keep only 11 bits.
    sums = OUT if core.get_tile_size(OUT) == FLOAT32_TILE_BYTES else SUMS
    core.compute_kernel_hw_startup(LEFT, RIGHT, sums, order=km.SrcOrder.Reverse)
    for job, rows, columns in blocks(core):
        core.cb_reserve_back(sums, job.height * job.width)
        for ks in turns(job.Kt, depth):
            core.cb_wait_front(LEFT, job.height * depth)
            core.cb_wait_front(RIGHT, depth * job.width)
            # The first slice overwrites what the last block left, and the others add to it.
            core.pack_reconfig_l1_acc(ks[0] > 0)
            multiply_slice(core, job, sums, (len(rows), len(columns)), ks)
            core.cb_pop_front(LEFT, job.height * depth)
            core.cb_pop_front(RIGHT, depth * job.width)
        if sums != OUT:
            round_block(core, job, len(rows), len(columns))


def multiply_slice(core: km.Compute, job: Job, sums: int, size: tuple[int, int], ks: range) -> None:
    """Pack each sub-block's product onto its own pages of the sums.

    The last slice pushes rows as they finish, so that they are written while the rest are made.
    """
    height, width = size
    pushed = 0
    for band in turns(job.height, blocked.SUB_BLOCK[0]):
        rows = range(height)[band.start : band.stop]
        for down, across in blocked.pieces(rows, range(width), *blocked.SUB_BLOCK):
            core.tile_regs_acquire()
            blocked.multiply_sub_block(core, len(ks), width, down, across)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register, (row, column) in enumerate(product(down, across)):
                page = (row - pushed) * job.width + column
                core.pack_tile(register, sums, page, out_of_order_output=True)
            core.tile_regs_release()
        if ks.stop == job.Kt:
            core.cb_push_back(sums, len(band) * job.width)
            pushed = band.stop


def round_block(core: km.Compute, job: Job, height: int, width: int) -> None:
    """Copy the finished sums to OUT, a row at a time, which rounds them to its format."""
    core.pack_reconfig_l1_acc(False)
    core.reconfig_data_format_srca(SUMS)
    core.pack_reconfig_data_format(OUT)
    core.copy_init(SUMS)
    for row in range(job.height):
        core.cb_wait_front(SUMS, job.width)
        core.cb_reserve_back(OUT, job.width)
        for column in range(width if row < height else 0):
            core.tile_regs_acquire()
            core.copy_tile(SUMS, column, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
        core.cb_push_back(OUT, job.width)
        core.cb_pop_front(SUMS, job.width)
    core.reconfig_data_format_srca(RIGHT)
    core.pack_reconfig_data_format(SUMS)


def run(
    a: ArrayLike,
    b: ArrayLike,
    plan: Plan | None = None,
    precision: Precision = FLOAT32_SUMS,
    commands: int = 1,
) -> Outcome:
    """`a @ b`, by a plan chosen from the shape unless one is given. `commands` repeats it."""
    Mt, Kt, Nt = matmul.tile_counts(a, b)
    if not Mt * Kt * Nt:
        raise ValueError(f"A is {np.shape(a)} and B is {np.shape(b)}: neither may be empty")
    plan = plan or planning.choose(Mt, Kt, Nt, precision)
    if min(plan) < 1 or plan.down > ROWS or plan.across > COLUMNS:
        raise ValueError(f"{plan}: each must be at least 1, on at most {ROWS} x {COLUMNS} cores")
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=planning.buffers(plan, precision),
        # The command's ten words are all taken.
        compile_args={role: [plan.depth] for role in ROLES},
        compute={"math_fidelity": precision.fidelity, "fp32_dest_acc_en": precision.wide},
        semaphores=[0] * 8,
    )
    words = (plan.height, plan.width, plan.down, plan.across)
    outcome = run_on_tiles(
        program,
        {"A": a, "B": b},
        (32 * Mt, 32 * Nt),
        lambda A, B, out: [Job(Mt, Kt, Nt, A, B, out, *words)] * commands,
        group=(0, (plan.down - 1) * COLUMNS + plan.across),
        formats={"A": precision.inputs, "B": precision.inputs, "out": precision.out},
    )
    return outcome._replace(values=outcome.values[: np.shape(a)[0], : np.shape(b)[1]])
