import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import moving
from course.given.moving import IN, OUT
from course.kit import expect_tiles, expect_value, whole_numbers
from course.kit.judges.moving import expect_moved, some_tiles


@exercise(
    "pipeline-cycles",
    {"three stages": {"count": 3}, "five stages": {"count": 5}, "one stage": {"count": 1}},
)
def cycles(trial, pipeline_cycles, count):
    for tiles in (int(trial.rng.integers(5, 40)), int(trial.rng.integers(2, 5)), 1):
        stages = (trial.rng.permutation(range(1, 30))[:count] * 50).tolist()
        # Each stage starts a tile when it has finished the last, and the stage before has too.
        done = [0] * (count + 1)
        for _ in range(tiles):
            for stage, needs in enumerate(stages, 1):
                done[stage] = max(done[stage], done[stage - 1]) + needs
        suspects = {
            "That is one tile at a time, with no overlap.": tiles * sum(stages),
            "The first tile must pass through every stage.": tiles * max(stages),
            "The first tile is counted twice.": sum(stages) + tiles * max(stages),
        }
        question = f"pipeline_cycles({stages}, {tiles})"
        expect_value(pipeline_cycles(list(stages), tiles), done[-1], question, suspects)


def square(core):
    core.compute_kernel_hw_startup(IN, IN, OUT)
    core.mul_init(IN, IN)
    for command in core.commands():
        for _ in range(command.a2):
            core.cb_wait_front(IN, 1)
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_acquire()
            core.mul_tiles(IN, IN, 0, 0, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)
            core.cb_pop_front(IN, 1)


@exercise(
    "pipeline-host",
    {
        "64 × 96 in bfloat16": {"shape": (64, 96), "format": "bfloat16", "power": 2},
        "70 × 40 in bfloat16": {"shape": (70, 40), "format": "bfloat16", "power": 1},
        "33 × 90 in float32": {"shape": (33, 90), "format": "float32", "power": 2},
    },
)
def host(trial, through_card, shape, format, power):
    matrix = whole_numbers(trial.rng, shape, 15)
    kernels = {
        "reader": moving.fetch_in_order,
        "compute": square if power == 2 else moving.pass_on,
        "writer": moving.store_in_order(OUT),
    }
    match through_card(kernels, matrix.copy(), format):
        case (np.ndarray() as result, km.Event() as event):
            trial.show(lambda: km.views.timeline(event))
        case _:
            raise Failure("Return two things: the result as an array, and the command's event.")
    if result.shape != shape:
        raise Failure(f"The result has shape {result.shape}.", cause="Trim the padding off.")
    if others := {tensor.dtype for tensor in event.trace.tensors.values()} - {format}:
        raise Failure(f"A tensor holds {others.pop()}, and the format asked for is {format}.")
    tiles = -(-shape[0] // 32) * -(-shape[1] // 32)
    if (moved := event.trace.calls("pack_tile")) != tiles:
        raise Failure(
            f"{moved} tiles passed through compute, and this matrix has {tiles}.",
            cause="Send one command, with group=(0, 1), whose third word is the tensor's number "
            "of pages, ragged edges included.",
        )
    unchanged = {"That is the matrix that went in. Read the output tensor.": matrix}
    expect_tiles(result, matrix**power, unchanged)


@exercise(
    "pipeline-turn-grid",
    {
        "2 × 3 tiles": {"height": 2, "width": 3},
        "5 × 3 tiles": {"height": 5, "width": 3},
        "one row of tiles": {"height": 1, "width": 4},
    },
)
def turn(trial, reader, writer, height, width):
    count = height * width
    source, pages = some_tiles(trial, count), np.arange(count)
    kernels = {"reader": reader, "compute": moving.pass_on, "writer": writer}
    outcome = moving.run(source, [(count, width)], **kernels)
    suspects = {
        "Nothing moved. If both kernels follow the same order, it is a plain copy.": pages,
        "Width and height are swapped: `width` is the source's.": (
            pages.reshape(width, height).T.ravel()
        ),
    }
    expect_moved(trial, outcome, source, pages.reshape(height, width).T.ravel(), suspects)
