from functools import partial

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
from course.kit.judges.causes import explained
from course.kit.judges.teams import never_cleared
from komorebi_lite.engine.sites import quote

PANELS = (
    "Columns 0 to 5 and columns 6 to 11 are in different panels. Compare the rectangle's first "
    "column, corner % 12, with its last, which is across − 1 further on."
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
        left = (
            6 - int(trial.rng.integers(1, across))
            if crosses
            else panel + int(trial.rng.integers(7 - across))
        )
        corner = 12 * int(trial.rng.integers(11 - down)) + left
        cores = [corner + 12 * y + x for y, x in np.ndindex(down, across)]
        corners = (*km.noc_xy(corner), *km.noc_xy(cores[-1]))
        # Just past each of the four sides, where a test that is off by one shows.
        near = {core + step for core in cores for step in (-12, -1, 1, 12)} & set(range(120))
        for sender in trial.rng.permutation(
            cores if inside else sorted(near - set(cores))
        ).tolist():
            arguments = sender, corner, down, across
            expected = None if crosses else (*corners, len(set(cores) - {sender}))
            got, question = multicast_to(*arguments), f"multicast_to{arguments}"
            if got is None and expected and trial.explains and multicast_to(0, 13, 1, 1):
                columns = f"{left} to {left + across - 1}"
                raise Failure(
                    f"{question} gave None, but columns {columns} are in one panel.",
                    PANELS,
                )
            with explained(trial, partial(wrong_number, got, expected, arguments, cores)):
                expect_value(got, expected, question)


def wrong_number(got, expected, arguments, cores, _):
    sender, corner, down, across = arguments
    if expected is None:
        return PANELS
    if not isinstance(got, tuple | list) or len(got) != 5:
        return "Return five numbers in one flat tuple. `km.noc_xy` gives two of them at a time."
    if tuple(got[:2]) == expected[1::-1] != expected[:2]:
        return "x comes before y, as `km.noc_xy` gives them."
    if tuple(got[:2]) in (divmod(corner, 12), divmod(corner, 12)[::-1]):
        return "A multicast needs NoC coordinates, not columns and rows. Use `km.noc_xy(core)`."
    if tuple(got[:4]) == (*expected[2:4], *expected[:2]):
        return "The two corners are exchanged. The top left one comes first."
    if tuple(got[:4]) == (*expected[:4:2], *expected[1:4:2]) != expected[:4]:
        return "The order is x0, y0, x1, y1: both numbers of one corner, and then the other's."
    if tuple(got[:2]) != expected[:2]:
        is_senders = tuple(got[:2]) == km.noc_xy(sender)
        return (
            "Those are the sender's coordinates. " * is_senders
            + f"(x0, y0) is `km.noc_xy` of the top left core, which is `corner`: here {corner}."
        )
    if tuple(got[2:4]) != expected[2:4]:
        return (
            f"(x1, y1) is `km.noc_xy` of the bottom right core, here {cores[-1]}. That is down − 1 "
            f"rows of 12 cores below core {corner}, and across − 1 columns to the right."
        )
    if got[4] not in (len(cores), len(cores) - 1):
        return "The receivers are all down × across cores, less the sender if it is one of them."
    (row, column), (top, left) = divmod(sender, 12), divmod(corner, 12)
    told = (
        f"The sender is in row {row}, column {column}. The rectangle has rows {top} to "
        f"{top + down - 1} and columns {left} to {left + across - 1}."
    )
    if sender in cores:
        return f"{told} A sender inside the rectangle is not a receiver."
    return (
        f"{told} So it is outside, and every core of the rectangle is a receiver. Take 1 away "
        "only for a sender inside: both row and column must fit."
    )


def broken_handshakes(trace, suppliers):
    """Follows each reader's calls, turn by turn, and tells each that is out of place."""
    signals = {}
    for me, supplier in suppliers.items():
        taker = next((core for core, its in suppliers.items() if its == me), None)
        done = []
        for span in (it for it in trace.spans if (it.core, it.actor) == (me, "reader")):
            step = span.call
            if span.state == "transfer" and span.subject[0].memory == "dram":
                step = "fetch"
            elif span.state == "transfer":
                target = span.subject[1][0].where
                step = "send" if step != "signal" else "ready" if target == supplier else "arrived"
                if target != taker and step != "ready":
                    ends = f"gets its tiles from {named(supplier)}, and gives them to "
                    yield (
                        f"Core {me} {'sends a tile to' if step == 'send' else 'signals'} core "
                        f"{target} ({quote(span.site)}). But core {me} {ends}"
                        f"{'no core' if taker is None else named(taker)}. READY goes to the core "
                        "that gives, if there is one. A tile and ARRIVED go to the core that takes."
                    )
                if step != "send" and signals.setdefault(span.subject[1][0].holder, step) != step:
                    yield (
                        "READY and ARRIVED are both signalled on the same semaphore. `ready` goes "
                        "to the core that gives a tile, and `arrived` to the core that takes it."
                    )
            elif span.state != "work":
                continue
            if "cb_push_back" in done and step in ("cb_reserve_back", "ready", "fetch"):
                if taker is not None and "arrived" not in done:
                    lacks = "signalled ARRIVED" if "send" in done else "sent the tile"
                    yield (
                        f"Core {me} starts its next turn, and has not {lacks} to core {taker}. "
                        "After it gets a tile, it waits for READY, sends, and signals ARRIVED."
                    )
                done = []
            if cause := out_of_place(step, done, supplier, taker):
                yield f"Core {me} {cause} ({quote(span.site)})."
            done.append(step)


def out_of_place(step, done, supplier, taker):
    waits = sum(it.startswith("noc_semaphore_wait") for it in done)
    has_tile = "fetch" in done or (supplier is not None and waits > 0)
    if step == "ready" and "cb_reserve_back" not in done:
        return "signals READY before it has room. Reserve the page first, and then signal"
    if step == "arrived" and "send" not in done:
        return (
            "signals the core that takes its tiles, before it has sent one. ARRIVED comes after "
            "the write and its barrier, and READY goes the other way, to the core that gives"
        )
    is_asking = supplier is not None and not {"fetch", "ready"} & set(done)
    if step.startswith("noc_semaphore_wait") and is_asking:
        return f"waits, but has not yet signalled READY to core {supplier}, which waits for that"
    if step.startswith("noc_semaphore_wait") and has_tile and taker is None:
        return "waits for READY, but no core takes its tiles. The last core passes nothing on"
    if step == "noc_semaphore_set" and done.count(step) >= waits:
        return "clears a semaphore that it has not waited for. Wait first, and then clear it"
    if step == "send" and not has_tile:
        return "sends a tile that it does not have yet. Get the tile first, and then pass it on"
    if step == "send" and waits < 1 + (supplier is not None and "fetch" not in done):
        return "sends too soon. It needs the tile, and also READY from the core that takes it"
    if step == "cb_push_back" and not has_tile and "send" not in done:
        return "pushes a page before the tile is in it. Fetch it, or wait for ARRIVED, first"
    return ""


def named(core):
    return "DRAM" if core is None else f"core {core}"


def judge_relay(trial, reader, group, commands, suppliers):
    """`suppliers` gives the core from which each core must get its tiles, or None for DRAM."""
    source = whole_numbers(trial.rng, (32, 32 * int(trial.rng.integers(5, 9))), 100)
    outcome = None

    def slip(error):
        if not (trace := outcome.trace if outcome else getattr(error, "trace", None)):
            return ""
        cause = next(broken_handshakes(trace, suppliers), "")
        (head,) = (core for core, supplier in suppliers.items() if supplier is None)
        if cause.startswith(f"Core {head} signals core") and not trace.count("dram_reads", head):
            return (
                f"Core {head} must fetch from DRAM, but it acts as a receiver. The test for the "
                "core that fetches is wrong: a group need not start at core 0."
            )
        is_lost = getattr(error, "rule", "") == "lost-signal" and "past the value" in str(error)
        if getattr(error, "rule", "") in ("race", "unwritten"):
            cause = cause or never_cleared(trace)
        return cause or "Set each semaphore back to 0 straight after waiting for it." * is_lost

    with explained(trial, slip):
        outcome = relay.run(reader, source, group, commands)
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
                got, due = named(came_from), named(wanted)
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
