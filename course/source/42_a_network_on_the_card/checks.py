import re
from functools import cache

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import digits, network
from course.given.measuring import measure
from course.given.network import Ht, Kt, Mt
from course.kit import expect_value
from course.kit.judges.builds import judge_program
from course.kit.judges.causes import explained, followed_up
from course.kit.judges.layers import Layer, names_of, rescaled, slip_in_layers, swapped_operands
from course.kit.judges.network_time import next_steps
from course.kit.judges.tensors import off_by, values_of
from komorebi_lite.card.trace import TileStep

ALL_DIGITS = {f"{digits.HELD_BACK} held-back digits": {}}
OFF_BY_AT_MOST = 0.1
FIRST_LAYER = Layer("the first layer", "images", "w1", "b1", relu=True, result="hidden")
SECOND_LAYER = Layer("the second layer", FIRST_LAYER, "w2", "b2", relu=False, result="scores")


def miscounted_part(answer):
    """The differences between a few answers give each term of the sum by itself."""
    one, two, apart = (
        answer(cores, 1, fused) for cores, fused in ((1, True), (2, True), (1, False))
    )
    if answer(1, 1000, True) != 1000 * one or answer(1, 1000, False) != 1000 * apart:
        return "Count every tensor in tiles, and multiply the whole count by `tile_bytes`."
    for what, got, right, rule in (
        ("Each further core adds", two - one, Kt * Ht + 2 * Ht + 1,
         "A core fetches w1 (Kt x Ht tiles), b1 (Ht), w2 (Ht x 1) and b2 (1). The images and the "
         "scores are shared out, so they do not grow with the cores."),
        ("Besides the weights and biases, there are", 2 * one - two, Mt * Kt + Mt,
         "The images (Mt x Kt tiles) are read once, and the scores (Mt x 1) are written once. A "
         "fused design moves nothing else."),
        ("Not fusing adds", apart - one, 2 * Mt * Ht,
         "`hidden` is Mt x Ht tiles. It is written once and read back once."),
    ):  # fmt: skip
        if got != right:
            return f"{what} {got:,} tiles in your answer, and that should be {right}. {rule}"
    if answer(2, 1, False) - two != apart - one:
        return "`hidden` is shared out by strips too, so its trip does not grow with the cores."
    return "It is right for 1 and 2 cores. Each further core adds the same, whatever its share."


@exercise("network-traffic", {"fused": {"fused": True}, "through DRAM": {"fused": False}})
def traffic(trial, answer, fused):
    for tile_bytes in (2048, 1088, 576):
        cores = int(trial.rng.integers(2, Mt + 1))
        kept = Kt * Ht + 2 * Ht + 1
        tiles = cores * kept + Mt * Kt + Mt + (0 if fused else 2 * Mt * Ht)
        miscounts = {
            "Every core fetches its own copy of the weights.": tiles - (cores - 1) * kept,
            "The biases are fetched too.": tiles - cores * (Ht + 1),
            "Writing the scores is traffic too.": tiles - Mt,
            "`hidden` crosses twice: out, and back in.": tiles - Mt * Ht,
            "`hidden` goes to DRAM and back only if the design is not `fused`.": (
                tiles + 2 * Mt * Ht * (1 if fused else -1)
            ),
            "The images are fetched too.": tiles - Mt * Kt,
        }
        suspects = {cause: count * tile_bytes for cause, count in miscounts.items()}
        given = (cores, tile_bytes, fused)
        with followed_up(trial, lambda: miscounted_part(answer)):
            expect_value(answer(*given), tiles * tile_bytes, f"design_bytes{given}", suspects)


@cache
def trained():
    return digits.train(digits.load()[0], seed=1)


def fresh_network(rng, count, width):
    """So many of the held-back digits and of the hidden numbers, both shuffled."""
    (w1, b1, w2, b2), held_back = trained(), digits.load()[1]
    units, order = rng.permutation(digits.HIDDEN)[:width], rng.permutation(digits.HELD_BACK)[:count]
    test = digits.Digits(held_back.images[order], held_back.labels[order])
    return digits.Weights(w1[:, units], b1[units], w2[units], b2), test


def slips(weights, images):
    """By its cause, the scores that each classic mistake makes."""
    w1, b1, w2, b2 = weights
    right, top_rows = digits.scores(weights, images), np.arange(len(images))[:, None] % 32 == 0
    return {
        "The first layer's bias is missing.": digits.scores(weights._replace(b1=0), images),
        "The second layer's bias is missing.": right - b2,
        "Both biases are missing.": digits.scores(weights._replace(b1=0, b2=0), images),
        "Only the first row of each tile has the biases. Store each as 32 equal rows.": (
            digits.scores(weights._replace(b1=b1 * top_rows, b2=b2 * top_rows), images)
        ),
        "The first layer's ReLU is missing.": (images @ w1 + b1) @ w2 + b2,
        "The second layer should have no ReLU.": np.maximum(right, 0),
    }


def written_by(trace):
    return [trace.tensors[address] for address in sorted({it for it, _ in trace.origins})]


def named(weights, images):
    return {"images": images, **weights._asdict()}


def spoilt_by_the_host(run, expected):
    """The card wrote the right scores, and the function returned other numbers."""
    rows, columns = expected.shape
    held = (values_of(it)[:rows, :columns] for it in written_by(run.trace) if len(it.shape) == 2)
    if not any(it.shape == expected.shape and off_by(it, expected) < OFF_BY_AT_MOST for it in held):
        return ""
    got, found = np.asarray(run.values), "The card wrote the right scores, but you returned"
    if got.shape == (rows,):
        return f"{found} one number for each image. Return all ten scores, and not the digit."
    if got.shape != expected.shape or not got.any():
        return ""
    if got.min() >= 0 and np.allclose(got.sum(axis=1), 1, 0.05):
        return f"{found} probabilities. Return the scores themselves, with no softmax."
    return f"{found} other numbers. Return the scores' tensor as it is, less its padding."


def likely_cause(run, weights, images):
    scores, expected = run.values, digits.scores(weights, images)
    if spoilt := spoilt_by_the_host(run, expected):
        return spoilt
    if not scores.any():
        written = " and ".join(it.label for it in written_by(run.trace))
        return (
            f"You returned only zeros, and the card wrote to {written}. The writer must store the "
            "scores in the tensor that the host reads. Compare its accessor with your read()."
        )
    if blank := [m // 32 for m in range(0, len(scores), 32) if not scores[m : m + 32].any()]:
        return (
            f"{len(blank)} strips of the scores are still zero. The first is strip {blank[0]}. The "
            f"cores' shares must cover every strip, and strip m is page m of the scores. "
            f"{len(run.cores)} of the cores made products, and {run.trace.count('dram_writes')} "
            "pages were written."
        )
    inputs = named(weights, images)
    if slip := rescaled(run.traces, inputs) or slip_in_layers(run.traces, inputs, SECOND_LAYER):
        return slip
    errors = {cause: off_by(scores, made) for cause, made in slips(weights, images).items()}
    nearest = min(errors, key=errors.get)
    if errors[nearest] < min(OFF_BY_AT_MOST, off_by(scores, expected) / 2):
        return nearest
    formats = {it.dtype for trace in run.traces for it in trace.tensors.values()}
    if coarse := sorted(formats & {"bfp4_b", "bfp2_b"}):
        return f"{coarse[0]} is too coarse: its rounding alone can put the scores a tenth off."
    return ""


def expect_right_digits(trial, run, weights, test):
    expected = digits.scores(weights, test.images)
    card, numpy = (digits.accuracy(made, test.labels) for made in (run.values, expected))
    # Among a few digits, one that is nearly a tie is more than a point.
    is_worse = len(expected) == digits.HELD_BACK and card < numpy - 1
    if is_worse or not off_by(run.values, expected) <= OFF_BY_AT_MOST:
        raise Failure(
            f"Your scores are off by {off_by(run.values, expected):.1%}, and the limit is 10%. The "
            f"card reads {card:.1f}% of the digits correctly, and NumPy {numpy:.1f}%.",
            cause=likely_cause(run, weights, test.images) if trial.explains else "",
        )


def own_buffer_too_small(trace):
    """Compute packed into a buffer that no other kernel uses, and that cannot hold a strip."""
    users = {}
    for span in trace.spans:
        if span.call.startswith("cb_"):
            users.setdefault(span.subject, set()).add((span.actor, span.call))
    for buffer in trace.program.buffers:
        used = users.get(buffer.index, set())
        is_own = {actor for actor, _ in used} == {"compute"} and ("compute", "cb_push_back") in used
        if is_own and buffer.pages < Ht and ("compute", "cb_pop_front") not in used:
            return (
                f"Compute fills buffer {buffer.index} for its own use, and it has {buffer.pages} "
                f"pages. A strip of hidden numbers is {Ht} tiles, and must fit there whole."
            )
    return ""


def slip_before(error, traces, inputs):
    """For a run that ended with an error."""
    said, rule, trace = str(error).partition("\n")[0], getattr(error, "rule", ""), traces[-1]
    if swapped := swapped_operands(traces, inputs, SECOND_LAYER):
        return swapped
    if isinstance(error, km.CommandTimeout) and len(traces) == 1:
        return own_buffer_too_small(trace)
    core = re.match(r"Core (\d+)", said)
    is_beyond = core and int(core[1]) >= Mt and rule in ("not-waited", "past-the-end")
    if core and is_beyond and not trace.count("tile_products", int(core[1])):
        return (
            f"There are only {Mt} strips, and core {core[1]} multiplied nothing. A core with no "
            f"strip must not fetch or pop anything. Or send the command to at most {Mt} cores."
        )
    if rule == "race" and re.search(r"writer: overwrites page \d+ of .*tensor.*which core", said):
        return (
            "Two cores write the same page. A strip's page is its number among all the strips, "
            "and not its place in this core's share. No strip may be in two shares."
        )
    sizes = {it.page_bytes for it in trace.tensors.values()}
    if (
        isinstance(error, km.KernelFault)
        and 2048 not in sizes
        and re.search(r"\* 2048|2048 \*", str(error))
    ):
        return "That line steps by 2,048 bytes, a bfloat16 tile. Use the accessor's `page_bytes`."
    for tensor, name in names_of(traces[-1:], inputs).items():
        if rule == "past-the-end" and tensor.label in said:
            down, across = (size // 32 for size in tensor.shape)
            return (
                f"That tensor holds {name}, which is {down} x {across} tiles. Look at the sizes "
                "in that page number, and at the order in which the arrays were given."
            )
    return ""


def expect_made_on_the_clock(built):
    run = built.run
    if not any("vector" in it for trace in run.traces for it in trace.origins.values()):
        raise Failure("Nothing came through the vector unit.", cause="Let the card apply ReLU.")
    for name in built.inputs:
        if built.times_read(name) < 1:
            raise Failure(f"The kernels read only a part of {name} from DRAM.")
    for trace in run.traces:
        for span in trace.spans:
            handles_tiles = span.state == "transfer" or isinstance(span.subject, TileStep)
            if handles_tiles and not any(e.start <= span.start <= e.end for e in trace.events):
                raise Failure(
                    f"Core {span.core}'s {span.actor} calls {span.call} outside any command.",
                    cause="The clock runs only during commands, so keep the work in their loop.",
                )


def card_time(run):
    """The waits for the host between commands are not counted."""
    return sum(event.cycles for trace in run.traces for event in trace.events)


def judge_network(trial, classify, weights, test):
    expected = digits.scores(weights, test.images)

    def checked(*inputs):
        with km.recording() as loads:
            try:
                run = measure(classify, *inputs)
            except km.KomorebiError as error:
                traces = [it.trace for it in loads] if trial.explains else []
                cause = slip_before(error, traces, named(weights, test.images)) if traces else ""
                # A later program need not read the inputs, which `judge_program` would blame.
                if cause or len(loads) > 1:
                    raise Failure.of(error, cause) from None
                raise
        # Anything else is left to `judge_program`, which names the piece that is missing.
        is_whole = isinstance(run.values, np.ndarray) and run.values.shape == expected.shape
        if is_whole and run.count("tile_products") and run.count("dram_write_bytes"):
            expect_right_digits(trial, run, weights, test)
        elif run.traces and np.ndim(run.values) == 1 and (why := spoilt_by_the_host(run, expected)):
            raise Failure(f"The result has the shape {np.shape(run.values)}.", why)
        return run.values

    strips, hidden_tiles = (-(-len(it) // 32) for it in (test.images, weights.b1))
    inputs = named(weights, test.images)
    products = strips * (Kt + 1) * hidden_tiles
    built = judge_program(trial, checked, inputs, expected, products, tolerance=np.inf)
    expect_made_on_the_clock(built)
    return built


@exercise(
    "build-network",
    {"a few digits, a smaller network": {"is_small": True}, **ALL_DIGITS},
)
def whole_network(trial, classify, is_small=False):
    sizes = trial.rng.integers((40, 160), (120, 225)) if is_small else (32 * Mt, 32 * Ht)
    weights, test = fresh_network(trial.rng, *sizes)
    run = judge_network(trial, classify, weights, test).run
    trial.show(None if is_small else lambda: digits.mistakes(run.values, test))
    trial.report(card_time(run))


def medal(exercise_id):
    limit = network.MEDALS[exercise_id.removeprefix("build-network-")]

    @exercise(exercise_id, ALL_DIGITS)
    def judge(trial, classify):
        built = judge_network(trial, classify, *fresh_network(trial.rng, 32 * Mt, 32 * Ht))
        events, cores = built.run.trace.events, built.run.cores
        trial.show(lambda: km.views.timeline(events, cores=[cores[0], cores[-1]]))
        with explained(trial, lambda _: next_steps(built, Mt)):
            trial.budget(card_time(built.run), limit=limit)

    return judge


bronze, silver, gold = map(
    medal, ("build-network-bronze", "build-network-silver", "build-network-gold")
)
