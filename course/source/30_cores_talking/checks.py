import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import relay
from course.kit import (
    expect_clean,
    expect_own,
    expect_through,
    expect_tiles,
    expect_value,
    whole_numbers,
)


@exercise(
    "talking-rectangle",
    {
        "the sender outside": {"inside": False, "crosses": False},
        "the sender inside": {"inside": True, "crosses": False},
        "across the panels": {"inside": True, "crosses": True},
    },
)
def rectangle(trial, multicast_to, inside, crosses):
    for panel in (0, 6, 0, 6):
        down, across = trial.rng.choice(np.arange(2, 6), 2, replace=False).tolist()
        left = 5 if crosses else panel + int(trial.rng.integers(7 - across))
        corner = 12 * int(trial.rng.integers(11 - down)) + left
        cores = [corner + 12 * y + x for y, x in np.ndindex(down, across)]
        between = [core for core in range(corner, cores[-1]) if core not in cores]
        sender = int(trial.rng.choice(cores if inside else between))
        corners = (*km.noc_xy(corner), *km.noc_xy(cores[-1]))
        expected = None if crosses else (*corners, len(set(cores) - {sender}))
        suspects = {
            "A sender inside the rectangle is not a receiver.": (*corners, len(cores)),
            "This sender is beside the rectangle, not in it.": (*corners, len(cores) - 1),
        }
        if crosses:
            suspects = {"Columns 5 and 6 are in different panels.": (*corners, len(cores) - 1)}
        question = f"multicast_to{sender, corner, down, across}"
        expect_value(multicast_to(sender, corner, down, across), expected, question, suspects)


def judge_relay(trial, reader, group, commands, suppliers):
    """`suppliers` gives the core from which each core must get its tiles, or None for DRAM."""
    source = whole_numbers(trial.rng, (32, 32 * int(trial.rng.integers(5, 9))), 100)
    try:
        outcome = relay.run(reader, source, group, commands)
    except km.KernelFault as fault:
        if fault.rule != "lost-signal" or "past the value" not in str(fault):
            raise
        cause = "Set each semaphore back to 0 straight after waiting for it."
        raise Failure(str(fault), cause=cause) from None
    trial.show(lambda: km.views.timeline(outcome.event))
    expect_tiles(outcome.values, np.vstack([source] * group[1]))
    expect_clean(outcome.trace)
    expect_own(outcome.trace, ["reader"])
    expect_through(outcome.trace, outcome.tensors["out"], "dram")
    for span in outcome.trace.spans:
        if span.state != "transfer":
            continue
        start, ends = span.subject
        came_from = None if start.memory == "dram" else start.where
        for end in ends:
            if end.memory == "buffer" and came_from != (wanted := suppliers[end.where]):
                got, due = ("DRAM" if c is None else f"core {c}" for c in (came_from, wanted))
                raise Failure(f"Core {end.where} got a tile from {got}, but should from {due}.")


@exercise(
    "talking-early-signal",
    {
        "cores 0 and 1": {"first": 0, "commands": 1},
        "cores 29 and 30, twice": {"first": 29, "commands": 2},
    },
)
def early_signal(trial, reader, first, commands):
    judge_relay(trial, reader, (first, 2), commands, {first: first + 1, first + 1: None})


@exercise(
    "talking-chain",
    {
        "one core alone": {"group": (9, 1), "commands": 1},
        "cores 4 to 7": {"group": (4, 4), "commands": 1},
        "cores 22 to 24, twice": {"group": (22, 3), "commands": 2},
        "another group": {"group": None, "commands": 1},
    },
)
def chain(trial, reader, group, commands):
    first, count = group = group or tuple(trial.rng.integers((0, 2), (110, 8)).tolist())
    suppliers = {first: None} | {me: me - 1 for me in range(first + 1, first + count)}
    judge_relay(trial, reader, group, commands, suppliers)
