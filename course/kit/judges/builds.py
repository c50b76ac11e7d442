"""Judging a whole program, host included, by its result and by what the card did.

Nothing here knows the answer's buffers, words or loops, so any sound design passes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from autograder import Failure, Trial
from course.given import ladder
from course.given.measuring import Measured
from course.kit.compare import expect_tiles
from course.kit.judges.causes import explained, with_cause
from course.kit.judges.inputs import (
    as_stored,
    holders_of,
    packed_over,
    slip_with_inputs,
    tensor_for,
    tile_count,
    written_by,
)
from course.kit.judges.lineage import how_it_was_made
from course.kit.judges.matmul import classic_mistakes, operands
from course.kit.judges.replay import Stored
from course.kit.judges.sizing import (
    slip_with_a_page,
    slip_with_padding,
    slip_with_shape,
    slip_with_words,
    swapped_addresses,
)
from course.kit.judges.slips import (
    slip_behind,
    slip_with_loops,
    slip_with_pops,
    slip_with_sums,
    swapped_arguments,
    uncovered,
    unequal_counts,
)
from course.kit.judges.tensors import Matrix, holds_upright, values_of
from course.kit.judges.waiting import what_it_waited_for
from course.kit.provenance import (
    expect_clean,
    expect_own,
    expect_own_host,
    expect_through,
    own_lines,
)
from komorebi_lite.card.host.recording import Loaded
from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.tiles import TILE

RUNNING_PROBLEM = "the running problem"
"""The case from whose saved costs the student's chart is drawn."""
DRAM_BYTES = "bytes of DRAM traffic"
_NOT_RUN = (
    "If you wrote that call, it never ran: either a loop round it made no turns, or the program "
    "does not name that kernel."
)


@dataclass(frozen=True)
class Built:
    """A run of a whole program. Those that a judge returns gave the right result."""

    run: Measured
    inputs: Mapping[str, Matrix]
    tensors: Mapping[str, km.Tensor]
    """The tensor that held each input, by the input's name, and `out`."""

    def times_read(self, name: str) -> float:
        """How often the average tile of an input left DRAM."""
        tensor = self.tensors[name]
        read = self.run.count("dram_read_bytes", subject=tensor.address)
        return read / tensor.page_bytes / tile_count(self.inputs[name])

    def within(self, trial: Trial, slack: float = 0.1, limit: float | None = None) -> None:
        """A budget of cycles. A miss says what the run waited for, and what to try."""
        try:
            trial.budget(self.run.cycles, slack=slack, limit=limit)
        except Failure as miss:
            rereads = max(map(self.times_read, self.inputs))
            output = [-(-size // TILE) for size in self.run.values.shape]
            raise Failure(str(miss), cause=what_it_waited_for(self.run, rereads, output)) from None


def judge_matmul(trial: Trial, matmul: Callable[..., Any], shape: Sequence[int]) -> Built:
    """`matmul(a, b)` gives the exact product of fresh whole numbers of (M, K, N)."""
    rows, inner, columns = shape
    return judge_operands(trial, matmul, *operands(trial.rng, (rows, inner, columns)))


def judge_running_problem(trial: Trial, matmul: Callable[..., Any]) -> Built:
    """The case named `RUNNING_PROBLEM`. Its bytes are reported; report or budget its cycles."""
    built = judge_matmul(trial, matmul, (*ladder.A.shape, ladder.B.shape[1]))
    trial.report(built.run.dram_bytes, DRAM_BYTES)
    return built


def judge_operands(
    trial: Trial, matmul: Callable[..., Any], a: Matrix, b: Matrix, tolerance: ArrayLike = 0.0
) -> Built:
    def suspects() -> dict[str, Matrix]:
        made = classic_mistakes(a, b, stride_advice="")
        return {why.strip(): values[: len(a), : b.shape[1]] for why, values in made.items()}

    products = tile_count(a) * -(-b.shape[1] // TILE)
    expected = a.astype(np.float64) @ b
    return judge_program(trial, matmul, {"A": a, "B": b}, expected, products, tolerance, suspects)


def judge_program(
    trial: Trial,
    program: Callable[..., Any],
    inputs: Mapping[str, Matrix],
    expected: Matrix,
    products: int,
    tolerance: ArrayLike = 0.0,
    suspects: Callable[[], Mapping[str, Matrix]] = dict,
) -> Built:
    """`program(*inputs)` has the card make `expected`, with at least so many tile products.

    The pieces are tried in the order in which data flows, so the first to be missing is named.
    """
    sizes = ", ".join(f"{name} is {_shape(values)}" for name, values in inputs.items())
    try:
        with km.recording() as loads:
            result = program(*(values.copy() for values in inputs.values()))
    except (km.KomorebiError, ValueError, IndexError) as error:
        error.add_note(f"In this case {sizes}.")
        for load in loads[-1:] if trial.explains else ():
            expect_own_host(load.site)
            holders = {name: holders_of(values, loads) for name, values in inputs.items()}
            if slip := (
                slip_with_inputs(load.trace, holders)
                or slip_with_a_page(error, load, inputs, holders, expected)
                or slip_behind(error, load.trace)
                or packed_over(load.trace, inputs, holders)
                or (
                    isinstance(error, km.CommandTimeout)
                    and slip_with_loops(load.trace, expected, products)
                )
            ):
                raise with_cause(error, slip) from None
        raise
    if not (trial.explains or _is_near(result, expected, tolerance)):
        raise Failure("The result is wrong.")
    run = Measured(result, [load.trace for load in loads])
    _expect_a_run(loads, run)
    trial.show(lambda: km.views.timeline(run.event))
    holders = {name: holders_of(values, loads) for name, values in inputs.items()}
    tensors = {name: tensor_for(name, holders, loads) for name in inputs}
    _expect_each_stage(run, tensors, slip_with_inputs(loads[-1].trace, holders))
    _expect_an_array(run, inputs, expected)
    _expect_no_twins(run)
    if trial.explains and (slip := packed_over(loads[-1].trace, inputs, holders)):
        raise Failure(
            f"Compute packed over a tile that nothing had read. In this case {sizes}.", slip
        )
    if not _is_near(result, expected, tolerance):
        _explain(Built(run, inputs, tensors), expected, products, tolerance, suspects(), sizes)
    out = _output(run, result)
    for trace in run.traces:
        with explained(trial, partial(_left_in_a_buffer, trace)):
            expect_clean(trace)
    expect_through(next(it for it in run.traces[::-1] if out in written_by(it)), out, "matmul")
    if (made := run.count("tile_products")) < products:
        raise Failure(f"The card made {made:,} tile products, and this needs {products:,}.")
    return Built(run, inputs, {**tensors, "out": out})


def _left_in_a_buffer(trace: km.CardTrace, error: Exception) -> str:
    return unequal_counts(trace) if "pushed and never popped" in str(error) else ""


def _is_near(got: Any, expected: Matrix, tolerance: ArrayLike) -> bool:
    return np.shape(got) == expected.shape and bool(np.all(np.abs(got - expected) <= tolerance))


def _expect_a_run(loads: Sequence[Loaded], run: Measured) -> None:
    if not loads:
        raise Failure(
            "Your function loaded no program, so the card did nothing.",
            cause="The first missing piece is the host: open a session, make the tensors, load a "
            "program, submit a command and wait for it.",
        )
    for load in loads:
        expect_own_host(load.site)
        expect_own(load.trace)
    if not run.trace.events:
        raise Failure(
            "Your program was loaded, but it finished no command.",
            cause="The first missing piece is the command: submit one, and wait for it.",
        )


def _expect_each_stage(run: Measured, tensors: Mapping[str, km.Tensor], slip: str) -> None:
    for name, tensor in tensors.items():
        if not run.count("dram_read_bytes", subject=tensor.address):
            piece = f"The first missing piece is in the reader: the read of that input. {_NOT_RUN}"
            if run.trace.calls("cb_reserve_back", actor="reader"):
                piece = (
                    "The reader reserved pages, but no read of that input ran. If the call is "
                    "there, a loop round it made no turns: is a block's size 0?"
                )
            raise Failure(f"No kernel read {name} from DRAM.", cause=slip or piece)
    if not run.count("tile_products"):
        piece = f"The first missing piece is in compute: matmul_tiles or matmul_block. {_NOT_RUN}"
        raise Failure("The inputs were read, but the matrix unit multiplied no tiles.", piece)
    if not run.count("dram_write_bytes"):
        piece = f"The first missing piece is the writer's write of each finished tile. {_NOT_RUN}"
        raise Failure("Tiles were multiplied, but nothing was written to DRAM.", piece)


def _expect_an_array(run: Measured, inputs: Mapping[str, Matrix], expected: Matrix) -> None:
    result = run.values
    if not isinstance(result, np.ndarray):
        raise Failure(
            f"The card did its part, but your function returned {result!r:.80}, not an array.",
            cause="The last piece is missing: stop the run, and return the output's read().",
        )
    if result.shape != expected.shape:
        cause = slip_with_words(run.trace, inputs) or slip_with_shape(
            result.shape, expected.shape, inputs
        )
        raise Failure(f"The result is {_shape(result)}, and should be {_shape(expected)}.", cause)


def _expect_no_twins(run: Measured) -> None:
    cores = len(run.cores)
    pages = sum(len(trace.origins) for trace in run.traces)
    if cores > 1 and run.count("dram_writes") >= cores * pages and _start_alike(run.trace):
        raise Failure(
            f"Each of {cores} cores made the whole product.",
            cause="A command with no group goes to every core. Either send it to one core, with "
            "group=(0, 1), or let each kernel choose its own part of the output from core.me().",
        )


def _start_alike(trace: km.CardTrace) -> bool:
    """Whether the first page that each core wrote to DRAM is the same one."""
    moves = ((it.core, it.subject[1][0]) for it in trace.spans[::-1] if it.state == "transfer")
    return len({*{core: end.page for core, end in moves if end.memory == "dram"}.values()}) <= 1


def _explain(
    built: Built,
    expected: Matrix,
    products: int,
    tolerance: ArrayLike,
    suspects: Mapping[str, Matrix],
    sizes: str,
) -> None:
    try:
        expect_tiles(built.run.values, expected, suspects, tolerance)
    except Failure as wrong:
        oddities = (it + own_lines(site) for site, it in built.run.trace.oddities.items())
        if swapped := swapped_arguments(built.run.trace) or next(oddities, ""):
            raise Failure(f"{wrong} In this case {sizes}.", swapped, wrong.tile_map) from None
        slip = slip_with_words(built.run.trace, built.inputs) or _slip_with_width(built, expected)
        slip = (
            slip
            or swapped_addresses(built.run.trace, {n: [it] for n, it in built.tensors.items()})
            or slip_with_padding(built.tensors, built.inputs)
            or slip_with_pops(built.run.trace)
        )
        is_short = built.run.count("tile_products") < products
        made = "" if slip or is_short else _followed_back(built, wrong.tile_map)
        slip = slip or _slip_with_output(built.run, expected, products, tolerance)
        # What the trace shows replaces a guess from one tile, but not a match of the whole result.
        suspect = suspects.get(wrong.cause, np.nan)
        is_whole = np.all(np.abs(built.run.values - suspect) <= tolerance)
        guess = wrong.cause if (is_whole and wrong.cause not in made) or not made else ""
        cause = f"{slip or guess} {made}".strip() or next(iter(built.run.trace.notes), "")
        raise Failure(f"{wrong} In this case {sizes}.", cause, wrong.tile_map) from None


def _slip_with_width(built: Built, expected: Matrix) -> str:
    """The pages that were written are as many as the result has, but the tensor's rows are not."""
    written, right = written_by(built.run.trace), built.tensors.get("B")
    if len(written) != 1 or not right or len(built.run.trace.origins) != tile_count(expected):
        return ""
    held, due, of_b = (-(-it.shape[-1] // TILE) for it in (written[0], expected, right))
    return (held != due == of_b) * (
        f"The output's tensor is {held} tiles wide, and the result is {due}. The host must make it "
        "with the result's shape, M x N."
    )


def _followed_back(built: Built, tile_map: Any) -> str:
    run, result = built.run, built.run.values
    outputs = [it for it in written_by(run.trace) if holds_upright(it, result)]
    if len(run.traces) > 1 or not outputs or not {"A", "B"} <= set(built.inputs):
        return ""
    a, b = (as_stored(built.tensors[name], built.inputs[name]) for name in "AB")
    row, column = map(int, np.argwhere(tile_map)[0])
    return how_it_was_made(run.trace, a, b, Stored(outputs[0], result.shape), (row, column))


def _slip_with_output(run: Measured, expected: Matrix, products: int, tolerance: ArrayLike) -> str:
    written = written_by(run.trace)
    for tensor in written:
        if tensor.layout != "tile":
            return 'The output is stored in rows. Ask session.tensor for the layout "tile".'
        held = values_of(tensor)[: expected.shape[0], : expected.shape[1]]
        if _is_near(held, expected, tolerance):
            return f"The right result is in {tensor.label}, but you returned something else."
    if (made := run.count("tile_products")) < products:
        found = f"The card made {counted(made, 'tile product')}, and this needs {products:,}."
        if len(run.trace.origins) < tile_count(expected) and (why := uncovered(run, expected)):
            return f"{found} {why}"
        steps, rest = divmod(made, tile_count(expected))
        if not rest and len(run.trace.origins) == tile_count(expected):
            return (
                f"{found} Every output tile was written, after {steps} steps of K in place of "
                f"{products // tile_count(expected)}. A last tile or slice that is only "
                "partly filled counts too."
            )
        return (
            f"{found} Check the loops' counts: a tile or a block that is only partly filled "
            "counts too."
        )
    pages, needed = len(run.trace.origins), tile_count(expected)
    if len(written) == 1 and pages < needed:
        writes = run.count("dram_writes")
        again = f", in {writes:,} writes: some page numbers repeat" if writes > pages else ""
        return f"Only {pages:,} of the output's {needed:,} pages were written{again}."
    return slip_with_sums(run, expected)


def _output(run: Measured, result: Matrix) -> km.Tensor:
    for tensor in (it for trace in run.traces[::-1] for it in written_by(trace)):
        held = values_of(tensor)
        corners = (it[: result.shape[0], : result.shape[1]] for it in (held, held.T))
        # A tile of the result that is all padding need not be written.
        is_the_cards = tensor.from_host.count(False) >= tile_count(result)
        if is_the_cards and any(np.array_equal(it, result) for it in corners):
            return tensor
    raise Failure(
        "The result is right, but no tensor that the card wrote holds it.",
        cause="Let the writer store the whole result in one tensor, and return that tensor's "
        "values. The host may only cut off the padding.",
    )


def _shape(values: Matrix) -> str:
    return " x ".join(map(str, values.shape))
