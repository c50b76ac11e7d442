import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import moving, naive
from course.given.moving import IN, OUT
from course.kit import expect_tiles, expect_value, whole_numbers
from course.kit.judges.causes import explained
from course.kit.judges.moving import expect_moved, some_tiles
from course.kit.judges.paging import pages_moved
from course.kit.judges.probes import Probes
from course.kit.provenance import expect_own_host

PROBES = {
    "One tile through one stage takes just that stage's time. That is 30 for the "
    "first tile, and 0 more tiles come after it.": ([30], 1),
    "The first tile passes through every stage in turn, so their times add up.": ([30, 50, 20], 1),
    "Each tile after the first adds one stage's time. That is 30 + 3 × 30.": ([30], 4),
    "Later tiles come out at the pace of the slowest stage, wherever it is.": ([30, 50, 20], 2),
    "Every tile after the first adds the slowest stage's time.": ([30, 50, 20], 5),
    "There may be any number of stages.": ([30, 50, 20, 70, 10], 5),
}


def finish(stages, tiles):
    """Each stage starts a tile when it has finished the last, and the stage before has too."""
    done = [0] * (len(stages) + 1)
    for _ in range(tiles):
        for stage, needs in enumerate(stages, 1):
            done[stage] = max(done[stage], done[stage - 1]) + needs
    return done[-1]


@exercise(
    "pipeline-cycles",
    {
        "three stages": {"count": 3},
        "five stages": {"count": 5},
        "one stage": {"count": 1},
        "more stages than a core has kernels": {"count": 12},
    },
)
@Probes.of("pipeline_cycles", finish, PROBES)
def cycles(trial, pipeline_cycles, count):
    for tiles in (int(trial.rng.integers(5, 40)), int(trial.rng.integers(2, 5)), 1):
        stages = (trial.rng.permutation(range(1, 30))[:count] * 50).tolist()
        suspects = {
            "That is one tile at a time, with no overlap.": tiles * sum(stages),
            "The first tile must pass through every stage.": tiles * max(stages),
            "The first tile is counted twice.": sum(stages) + tiles * max(stages),
            "`*` is worked out before `-`. Put `tiles - 1` in brackets.": sum(stages)
            + tiles
            - max(stages),
            "That gives every stage the slowest one's time. The first tile needs only each "
            "stage's own.": (count + tiles - 1) * max(stages),
        }
        question = f"pipeline_cycles({stages}, {tiles})"
        expect_value(
            pipeline_cycles(list(stages), tiles), finish(stages, tiles), question, suspects
        )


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


def on_own_host(host, *arguments):
    """Call a host, and name the mistakes that any host can make."""
    loads = []
    try:
        with km.recording() as loads:
            return host(*arguments)
    finally:
        # These explain a result or an error better than it explains itself.
        for load in loads:
            expect_own_host(load.site)
            for tensor in load.trace.tensors.values():
                if tensor.layout != "tile":
                    raise Failure(
                        f"The pages of {tensor.label} are rows, and these kernels need tiles.",
                        cause='Make each tensor with session.tensor(array, format, "tile").',
                    )


def expect_trimmed(result, shape):
    if result.shape != shape:
        is_padded = result.shape == tuple(-(-side // 32) * 32 for side in shape)
        raise Failure(
            f"The result has shape {result.shape}, and should have {shape}.",
            cause="Trim the padding off." if is_padded else "",
        )


@exercise(
    "pipeline-host",
    {
        "64 × 96 in bfloat16": {"shape": (64, 96), "format": "bfloat16", "power": 2},
        "70 × 40 in bfloat16": {"shape": (70, 40), "format": "bfloat16", "power": 1},
        "33 × 90 in float32": {"shape": (33, 90), "format": "float32", "power": 2},
        "any shape": {"shape": None, "format": "bfloat16", "power": 2},
    },
)
def host(trial, through_card, shape, format, power):
    shape = shape or tuple(trial.rng.integers(33, 160, 2).tolist())
    matrix = whole_numbers(trial.rng, shape, 15)
    fetched = []

    def reader(core):
        for command in core.commands():
            for page in range(command.a2):
                core.cb_reserve_back(IN, 1)
                core.noc_async_read_page(page, core.accessor(command.a0), core.get_write_ptr(IN))
                core.noc_async_read_barrier()
                fetched.extend(core.l1(core.get_write_ptr(IN), "uint32", 8))
                core.cb_push_back(IN, 1)

    kernels = {
        "reader": reader,
        "compute": square if power == 2 else moving.pass_on,
        "writer": moving.store_in_order(OUT),
    }
    match on_own_host(through_card, kernels, matrix.copy(), format):
        case (np.ndarray() as result, km.Event() as event):
            trial.show(lambda: km.views.timeline(event))
        case (np.ndarray(), int()):
            raise Failure("That is a handle, not an event.", cause="`run.wait(handle)` gives one.")
        case (km.Tensor(), _):
            raise Failure("That is a tensor, not an array.", cause="`tensor.read()` gives one.")
        case other:
            cause = "Return two things: the result as an array, and the command's event."
            raise Failure(f"through_card gave {other!r:.80}.", cause=cause)
    if fetched and not any(fetched):
        raise Failure(
            "The tensor whose address is the command's first word held only zeros.",
            cause="The first word must be the address of the tensor that holds `matrix`, and the "
            "second that of the output.",
        )
    if any(it.args[0] == it.args[1] for it in event.trace.commands if len(it.args) > 1):
        raise Failure(
            "The command's first two words are the same address, so the result replaces the input.",
            cause="Make a second tensor for the output. Send its address second, and read it.",
        )
    expect_trimmed(result, shape)
    if others := {tensor.dtype for tensor in event.trace.tensors.values()} - {format}:
        raise Failure(f"A tensor holds {others.pop()}, and the format asked for is {format}.")
    tiles = -(-shape[0] // 32) * -(-shape[1] // 32)
    if (moved := event.trace.calls("pack_tile")) != tiles:
        last = event.trace.commands[-1]
        raise Failure(
            f"The command had group=({last.first}, {last.count}) and the words {last.args}. "
            f"{moved} tiles passed through compute, and this matrix has {tiles}.",
            cause="Send one command, with group=(0, 1), whose third word is the tensor's number "
            "of pages, ragged edges included.",
        )
    unchanged = {"That is the matrix that went in. Read the output tensor.": matrix}
    expect_tiles(result, matrix**power, unchanged)


def past_the_grid(error, height, width):
    if getattr(error, "rule", "") != "past-the-end":
        return ""
    is_read = "reader:" in str(error).partition("\n")[0]
    role, buffer = ("reader", IN) if is_read else ("writer", OUT)
    moved, count = pages_moved(error.trace, role, buffer), height * width
    if sorted(moved) == list(range(count)):
        return f"The {role} had already moved all {count} tiles, so its loops have too many turns."
    shape = f"The source has {height} rows of {width} tiles"
    if not is_read:
        shape += f", so the output has {width} rows of {height}: its width is the source's height"
    return (
        f"Before this, the {role} moved the pages {moved[:16]}. {shape}. A tile's page is its row "
        "times the width of its own tensor, plus its column. Compare that with this line's "
        "stride, and with the counts of the loops around it."
    )


@exercise(
    "pipeline-turn-grid",
    {
        "2 × 3 tiles": {"height": 2, "width": 3},
        "5 × 3 tiles": {"height": 5, "width": 3},
        "one row of tiles": {"height": 1, "width": 4},
        "any grid": {"height": None, "width": None},
    },
)
def turn(trial, reader, writer, height, width):
    if not height:
        height, width = trial.rng.choice(range(2, 8), 2, replace=False).tolist()
    count = height * width
    source, pages = some_tiles(trial, count), np.arange(count)
    kernels = {"reader": reader, "compute": moving.pass_on, "writer": writer}
    with explained(trial, lambda error: past_the_grid(error, height, width)):
        outcome = moving.run(source, [(count, width)], **kernels)
    suspects = {
        "Nothing moved. If both kernels follow the same order, it is a plain copy.": pages,
        "Width and height are swapped: `width` is the source's.": (
            pages.reshape(width, height).T.ravel()
        ),
    }
    turned = pages.reshape(height, width).T.ravel()
    expect_moved(trial, outcome, source, turned, suspects, own=["reader", "writer"])


def wrong_words(words, counts):
    if len(words) != 6:
        return (
            f"You sent {len(words)}. The three counts come first, the 1 too, and then the three "
            "addresses."
        )
    if sorted(words[:3]) == sorted(counts) or words[3:] == counts:
        return "Your counts are right, but they are in other places."
    return (
        "Those are the tiles down `tall`, across `tall` and across `wide`. Count tiles, not "
        "numbers, and round up."
    )


@exercise(
    "pipeline-two-inputs",
    {"whole tiles": {"ragged": False}, "ragged edges": {"ragged": True}},
)
def two_inputs(trial, table, ragged):
    down, across = trial.rng.choice(range(2, 7), 2, replace=False).tolist()
    short = trial.rng.integers(1, 32, 2).tolist() if ragged else (0, 0)
    tall = whole_numbers(trial.rng, (32 * down - short[0], 32), 2)
    wide = whole_numbers(trial.rng, (32, 32 * across - short[1]), 2)
    sent = []

    def reader(core):
        for command in core.commands():
            sent.append(command.args)
            if len(command.args) != 6 or command.args[:3] != (down, 1, across):
                raise Failure(
                    f"For shapes {tall.shape} and {wide.shape}, the words were {command.args}.",
                    cause=f"There must be six, beginning {down}, 1, {across}. "
                    + wrong_words(command.args, (down, 1, across)),
                )
            for m, n in np.ndindex(down, across):
                for buffer, address, page in ((0, command.a3, m), (1, command.a4, n)):
                    core.cb_reserve_back(buffer, 1)
                    place = core.get_write_ptr(buffer)
                    core.noc_async_read_page(page, core.accessor(address), place)
                    core.noc_async_read_barrier()
                    core.cb_push_back(buffer, 1)

    kernels = {"reader": reader, "compute": naive.compute, "writer": naive.writer}
    try:
        result = on_own_host(table, kernels, tall.copy(), wide.copy())
    except km.KernelFault as fault:
        if fault.rule != "past-the-end":
            raise
        cause = (
            "That tensor is too small for its place. The addresses are those of `tall`, `wide` "
            f"and the output, in that order, and the output is {len(tall)} × {wide.shape[1]}."
        )
        raise Failure.of(fault, cause=cause) from None
    if not isinstance(result, np.ndarray):
        raise Failure(f"The result is {result!r:.60}.", cause="Return the array from `out.read()`.")
    if not sent:
        raise Failure("No command reached the kernels.", cause="Load them, submit, and wait.")
    expect_trimmed(result, (len(tall), wide.shape[1]))
    expect_tiles(result, tall @ wide)
