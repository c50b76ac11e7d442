import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import moving
from course.kit import expect_tiles, expect_value
from course.kit.moves import expect_moved, some_tiles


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


@exercise("pipeline-host", {"64 × 96": {"shape": (64, 96)}, "70 × 40": {"shape": (70, 40)}})
def host(trial, copy_on_card, shape):
    matrix = trial.rng.integers(1000, 2**31, shape).astype(np.uint32)
    match copy_on_card(matrix.copy()):
        case (np.ndarray() as copy, km.Event() as event):
            trial.show(lambda: km.views.timeline(event))
        case _:
            raise Failure("Return two things: the copy as an array, and the command's event.")
    if copy.shape != shape:
        raise Failure(f"The copy has shape {copy.shape}.", cause="Trim the padding off.")
    if formats := {tensor.dtype for tensor in event.trace.tensors.values()} - {"uint32"}:
        raise Failure(f"A tensor holds {formats.pop()}, which cannot keep these numbers.")
    tiles = -(-shape[0] // 32) * -(-shape[1] // 32)
    if (moved := event.trace.calls("pack_tile")) != tiles:
        raise Failure(
            f"{moved} tiles passed through compute, and this matrix has {tiles}.",
            cause="The third word is the tensor's number of pages, ragged edges included.",
        )
    expect_tiles(copy, matrix)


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
