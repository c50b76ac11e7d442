from functools import cache

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import digits, network
from course.kit import expect_clean, expect_through, expect_value
from komorebi_lite.card.trace import TileStep

Mt, Kt, Ht = digits.HELD_BACK // 32, digits.PIXELS // 32, digits.HIDDEN // 32
ALL_DIGITS = {f"{digits.HELD_BACK} held-back digits": {}}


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


def run_on_a_fresh_network(trial, design):
    """The design is never shown the weights, whose hidden numbers are shuffled like the digits."""
    (w1, b1, w2, b2), held_back = trained(), digits.load()[1]
    units, order = map(trial.rng.permutation, (digits.HIDDEN, digits.HELD_BACK))
    weights = digits.Weights(w1[:, units], b1[units], w2[units], b2)
    test = digits.Digits(held_back.images[order], held_back.labels[order])
    return network.run(design, weights, test.images), weights, test


def off_by(scores, expected):
    return np.linalg.norm(scores - expected) / np.linalg.norm(expected)


def likely_cause(scores, weights, images):
    if blank := [m for m, strip in enumerate(np.split(scores, Mt)) if not strip.any()]:
        return f"{len(blank)} of the {Mt} pages of `scores` are still zero, from page {blank[0]}."
    w1, b1, w2, b2 = weights
    suspects = {
        "The first layer's bias is missing.": digits.scores(weights._replace(b1=0), images),
        "The second layer's bias is missing.": digits.scores(weights._replace(b2=0), images),
        "The first layer's ReLU is missing.": (images @ w1 + b1) @ w2 + b2,
        "The second layer should have no ReLU.": np.maximum(digits.scores(weights, images), 0),
    }
    for cause, made in suspects.items():
        if off_by(scores, made) < 0.1:
            return cause
    if off_by(scores, digits.scores(weights, images)) < 0.5:
        return "They are roughly right, so a format may be too coarse."
    return "Check which tiles meet in each product, and which page each strip is written to."


def expect_right_digits(result, weights, test):
    scores, expected = result.scores, digits.scores(weights, test.images)
    card, numpy = (digits.accuracy(made, test.labels) for made in (scores, expected))
    if card < numpy - 1 or not off_by(scores, expected) <= 0.1:
        raise Failure(
            f"The card reads {card:.1f}% of the digits rightly, and NumPy {numpy:.1f}%. Its scores "
            f"are off by {off_by(scores, expected):.1%}. The limits are one point and 10%.",
            cause=likely_cause(scores, weights, test.images),
        )


def expect_made_on_the_clock(result):
    trace = result.trace
    expect_clean(trace)
    expect_through(trace, result.tensors["scores"], "matmul", "vector")
    made, needed = trace.count("tile_products"), Mt * (Kt * Ht + Ht)
    if made < needed:
        raise Failure(f"The matrix unit made {made} tile products, but the layers need {needed}.")
    for span in trace.spans:
        handles_tiles = span.state == "transfer" or isinstance(span.subject, TileStep)
        if handles_tiles and not any(e.start <= span.start <= e.end for e in result.events):
            raise Failure(
                f"Core {span.core}'s {span.actor} calls {span.call} outside any command.",
                cause="The clock runs only during commands, so keep the work inside their loop.",
            )


@exercise("network-accuracy", ALL_DIGITS)
def accuracy(trial, make_design):
    result, weights, test = run_on_a_fresh_network(trial, make_design())
    trial.show(lambda: digits.mistakes(result.scores, test))
    expect_right_digits(result, weights, test)
    expect_made_on_the_clock(result)
    trial.report(result.cycles)


def next_step(design, result):
    """The first question that this design leaves open, from the coarse to the fine."""
    trace, tensors = result.trace, result.tensors
    cores = range(max(count for _, count in design.commands))
    at_work = sum(trace.count("tile_products", core) > 0 for core in cores)
    if at_work < Mt:
        return f"There are {Mt} strips, and products are made on {at_work} of the card's cores."
    if any(address == tensors["hidden"].address for address, _ in trace.origins):
        return "`hidden` is written to DRAM. Does it have to leave the core that made it?"
    if tensors["w1"].page_bytes >= 2048:
        return "Compute cannot start without the weights. Could they be fewer bytes?"
    if (fidelity := design.program.compute["math_fidelity"]) != "LoFi":
        return f"The products are made at {fidelity}. Do the digits need that many passes?"
    return "Does compute wait for anything before it needs it? And how many inits does it make?"


def medal(exercise_id):
    name = exercise_id.removeprefix("network-")

    @exercise(exercise_id, ALL_DIGITS)
    def judge(trial, make_design):
        design = make_design()
        result, weights, test = run_on_a_fresh_network(trial, design)
        last_core = min(event.group[1] for event in result.events) - 1
        trial.show(lambda: km.views.timeline(result.events, cores=[0, last_core]))
        expect_right_digits(result, weights, test)
        expect_made_on_the_clock(result)
        trial.budget(result.cycles, limit=network.MEDALS[name], advice=next_step(design, result))

    return judge


bronze, silver, gold = map(medal, ("network-bronze", "network-silver", "network-gold"))
