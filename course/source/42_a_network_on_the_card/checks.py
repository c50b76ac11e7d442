from functools import cache

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import digits, network
from course.given.measuring import measure
from course.given.network import Ht, Kt, Mt
from course.kit import expect_value
from course.kit.judges.builds import judge_program
from komorebi_lite.card.trace import TileStep

ALL_DIGITS = {f"{digits.HELD_BACK} held-back digits": {}}
OFF_BY_AT_MOST = 0.1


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
        }
        suspects = {cause: count * tile_bytes for cause, count in miscounts.items()}
        given = (cores, tile_bytes, fused)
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


def off_by(scores, expected):
    return np.linalg.norm(scores - expected) / np.linalg.norm(expected)


def slips(weights, images):
    """By its cause, the scores that each classic mistake makes."""
    w1, b1, w2, b2 = weights
    hidden, right = np.maximum(images @ w1 + b1, 0), digits.scores(weights, images)
    steps, top_rows = np.arange(len(w2)) % 32, np.arange(len(images))[:, None] % 32 == 0
    return {
        "The first layer's bias is missing.": digits.scores(weights._replace(b1=0), images),
        "The second layer's bias is missing.": right - b2,
        "Both biases are missing.": digits.scores(weights._replace(b1=0, b2=0), images),
        "Only the first row of each tile has the biases. Store each as 32 equal rows.": (
            digits.scores(weights._replace(b1=b1 * top_rows, b2=b2 * top_rows), images)
        ),
        "The first layer's ReLU is missing.": (images @ w1 + b1) @ w2 + b2,
        "The second layer should have no ReLU.": np.maximum(right, 0),
        "Every K step of the second layer used tile 0 of w2. Step k needs tile k.": (
            hidden @ w2[steps] + b2
        ),
        "Every K step of the second layer used hidden tile 0. Step k needs tile k.": (
            hidden[:, steps] @ w2 + b2
        ),
        "Every strip has the scores of strip 0. Check which pages of the images are read.": (
            right[np.arange(len(right)) % 32]
        ),
    }


def written_by(trace):
    return [trace.tensors[address] for address in sorted({it for it, _ in trace.origins})]


def likely_cause(run, weights, images):
    scores, expected = run.values, digits.scores(weights, images)
    if not scores.any():
        written = " and ".join(it.label for it in written_by(run.trace))
        return (
            f"You returned only zeros, and the card wrote to {written}. The writer must store the "
            "scores in the tensor that the host reads: check the address that its accessor gets."
        )
    if blank := [m // 32 for m in range(0, len(scores), 32) if not scores[m : m + 32].any()]:
        return f"{len(blank)} strips of the scores are still zero. The first is strip {blank[0]}."
    errors = {cause: off_by(scores, made) for cause, made in slips(weights, images).items()}
    nearest = min(errors, key=errors.get)
    if errors[nearest] < min(OFF_BY_AT_MOST, off_by(scores, expected) / 2):
        return nearest
    formats = {it.dtype for trace in run.traces for it in trace.tensors.values()}
    if coarse := sorted(formats & {"bfp4_b", "bfp2_b"}):
        return f"{coarse[0]} is too coarse: its rounding alone can put the scores a tenth off."
    return ""


def expect_right_digits(run, weights, test):
    expected = digits.scores(weights, test.images)
    card, numpy = (digits.accuracy(made, test.labels) for made in (run.values, expected))
    # Among a few digits, one that is nearly a tie is more than a point.
    is_worse = len(expected) == digits.HELD_BACK and card < numpy - 1
    if is_worse or not off_by(run.values, expected) <= OFF_BY_AT_MOST:
        raise Failure(
            f"Your scores are off by {off_by(run.values, expected):.1%}, and the limit is 10%. The "
            f"card reads {card:.1f}% of the digits correctly, and NumPy {numpy:.1f}%.",
            cause=likely_cause(run, weights, test.images),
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
                is_stuck = isinstance(error, km.CommandTimeout) and len(loads) == 1
                cause = own_buffer_too_small(loads[0].trace) if is_stuck else ""
                # A later program need not read the inputs, which `judge_program` would blame.
                if cause or len(loads) > 1:
                    raise Failure.of(error, cause) from None
                raise
        # Anything else is left to `judge_program`, which names the piece that is missing.
        is_whole = isinstance(run.values, np.ndarray) and run.values.shape == expected.shape
        if is_whole and run.count("tile_products") and run.count("dram_write_bytes"):
            expect_right_digits(run, weights, test)
        return run.values

    strips, hidden_tiles = (-(-len(it) // 32) for it in (test.images, weights.b1))
    inputs = {"images": test.images, **weights._asdict()}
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


def next_step(built):
    """The first question that this design leaves open, from the coarse to the fine."""
    run, out = built.run, built.tensors["out"]
    if len(run.cores) < Mt:
        return (
            f"There are {Mt} strips, and products are made on {len(run.cores)} of the card's cores."
        )
    if any(it is not out for trace in run.traces for it in written_by(trace)):
        return "More than the scores is written to DRAM. Can the hidden numbers stay in L1?"
    if built.tensors["w1"].page_bytes >= 2048:
        return "Compute cannot start without the weights. Could they be fewer bytes?"
    if (fidelity := run.trace.program.compute["math_fidelity"]) != "LoFi":
        return f"The products are made at {fidelity}. Do the digits need that many passes?"
    return "Does compute wait for anything before it needs it? And how many inits does it make?"


def medal(exercise_id):
    limit = network.MEDALS[exercise_id.removeprefix("build-network-")]

    @exercise(exercise_id, ALL_DIGITS)
    def judge(trial, classify):
        built = judge_network(trial, classify, *fresh_network(trial.rng, 32 * Mt, 32 * Ht))
        events, cores = built.run.trace.events, built.run.cores
        trial.show(lambda: km.views.timeline(events, cores=[cores[0], cores[-1]]))
        trial.budget(card_time(built.run), limit=limit, advice=next_step(built))

    return judge


bronze, silver, gold = map(
    medal, ("build-network-bronze", "build-network-silver", "build-network-gold")
)
