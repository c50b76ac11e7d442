"""The course's best matmul: any shape, on the whole card.

A core's block of the output stays in L1 as float32 sums, while A and B stream past it a slice of K
at a time. The readers multicast B's slices down the columns of cores, on NoC 0. The writers
multicast A's leftwards along the rows, on NoC 1. Then both write the block out.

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
from course.given.planning import SUMS, TOP, Plan, parts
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
    # Komorebi keeps a multicast inside a panel, so the sender serves one and then the other.
    for panel, semaphores in enumerate(SEMAPHORES[buffer]):
        line = [team[0], *(other for other in team[1:] if panel_of(other) == panel)]
        if tiles and core.me() in line:
            hand_round(core, line, buffer, tiles, semaphores)
    core.cb_push_back(buffer, pages)


def reader(core: km.Reader) -> None:
    length = core.get_compile_time_arg_val(0)
    for job, rows, columns in blocks(core):
        team = teams(core.me(), job)[1]
        for ks in turns(job.Kt, length):
            share_slice(core, team, RIGHT, length * job.width, job.b, job.Nt, (ks, columns))
        write_part(core, job, TOP, rows, columns)


def writer(core: km.Writer) -> None:
    length = core.get_compile_time_arg_val(0)
    for job, rows, columns in blocks(core):
        team = teams(core.me(), job)[0][::-1]
        for ks in turns(job.Kt, length):
            share_slice(core, team, LEFT, job.height * length, job.a, job.Kt, (rows, ks))
        write_part(core, job, OUT, rows, columns)


def write_part(core: Mover, job: Job, buffer: int, rows: range, columns: range) -> None:
    out = core.accessor(job.out)
    for row in parts(job.height)[buffer]:
        core.cb_wait_front(buffer, job.width)
        if row < len(rows):
            for slot, column in enumerate(columns):
                page = core.get_read_ptr(buffer) + slot * out.page_bytes
                core.noc_async_write_page(rows[row] * job.Nt + column, out, page)
        core.noc_async_write_barrier()
        core.cb_pop_front(buffer, job.width)


def compute(core: km.Compute) -> None:
    length = core.get_compile_time_arg_val(0)
    # A float32 output is summed where it lies: a trip through the unpacker would keep only 11 bits.
    in_place = core.get_tile_size(OUT) == FLOAT32_TILE_BYTES
    core.compute_kernel_hw_startup(
        LEFT, RIGHT, OUT if in_place else SUMS, order=km.SrcOrder.Reverse
    )
    for job, rows, columns in blocks(core):
        sums = parts(job.height) if in_place else {SUMS: range(job.height)}
        sums = {buffer: part for buffer, part in sums.items() if part}
        for buffer, part in sums.items():
            core.cb_reserve_back(buffer, len(part) * job.width)
        for ks in turns(job.Kt, length):
            core.cb_wait_front(LEFT, job.height * length)
            core.cb_wait_front(RIGHT, length * job.width)
            # The first slice overwrites what the last block left, and the others add to it.
            core.pack_reconfig_l1_acc(ks[0] > 0)
            for buffer, part in sums.items():
                multiply_slice(core, job, buffer, part, (len(rows), len(columns)), ks)
            core.cb_pop_front(LEFT, job.height * length)
            core.cb_pop_front(RIGHT, length * job.width)
        if not in_place:
            round_block(core, job, len(rows), len(columns))


def multiply_slice(
    core: km.Compute, job: Job, sums: int, part: range, size: tuple[int, int], ks: range
) -> None:
    """Pack each sub-block's product, for some rows of the block, onto its own pages of the sums.

    The last slice pushes rows as they finish, so that they are written while the rest are made.
    """
    height, width = size
    pushed = part.start
    for top in part[:: blocked.SUB_BLOCK[0]]:
        band = range(top, min(top + blocked.SUB_BLOCK[0], part.stop))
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
    """Copy the finished sums out, a row at a time, which rounds them to the output's format."""
    core.pack_reconfig_l1_acc(False)
    core.reconfig_data_format_srca(SUMS)
    core.pack_reconfig_data_format(OUT)
    core.copy_init(SUMS)
    for row in range(job.height):
        core.cb_wait_front(SUMS, job.width)
        out = TOP if row in parts(job.height)[TOP] else OUT
        core.cb_reserve_back(out, job.width)
        for column in range(width if row < height else 0):
            core.tile_regs_acquire()
            core.copy_tile(SUMS, column, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_tile(0, out)
            core.tile_regs_release()
        core.cb_push_back(out, job.width)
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
        compile_args={role: [plan.length] for role in ROLES},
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
