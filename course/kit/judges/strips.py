"""Causes that the run of a step for one strip shows. Each is "" if the run shows none."""

from collections import Counter
from collections.abc import Iterator

import komorebi_lite as km
from course.given.host import Outcome
from course.given.layers import OUT, X
from course.kit.judges.recipes import Made, Recipes
from course.kit.provenance import is_the_courses, own_lines
from komorebi_lite.engine.faults import counted
from komorebi_lite.engine.sites import source
from komorebi_lite.engine.trace import Span
from komorebi_lite.numerics.tiles import TILE

REDUCE = "reduce_tile"


def unbalanced_step(error: Exception, sent: int, given: tuple[int, ...]) -> str:
    """What the first step left wrong. It sends so many tiles, and its caller pops `given`."""
    if not isinstance(trace := getattr(error, "trace", None), km.CardTrace):
        return ""
    names = {it.index: str(it.name).upper() for it in trace.program.buffers}
    pages: Counter[tuple[str, int]] = Counter()
    latest: dict[int, Span] = {}
    for span in (it for it in trace.spans if (it.actor, it.state) == ("compute", "work")):
        if span.call == "cb_pop_front" and span.subject in given:
            if span.site and not is_the_courses(span.site):
                found = f"The caller pops {names[span.subject]}, so your step must not."
                return found + own_lines(span.site)
            if span.subject == X:
                break
        if span.call in ("cb_push_back", "cb_pop_front"):
            pages[span.call, span.subject] += span.amount
            latest[span.subject] = span
    else:
        own = {names[index]: it for index, it in latest.items() if index not in (*given, OUT)}
        return _popped_early(error, own) or _never_filled(trace, pages, names, given)
    if (made := pages["cb_push_back", OUT]) != sent:
        return f"For one strip, your step sent {counted(made, 'tile')} to OUT. It must send {sent}."
    for index, name in names.items():
        pushed, popped = pages["cb_push_back", index], pages["cb_pop_front", index]
        if index != OUT and pushed != popped:
            return (
                f"For one strip, your step pushed {counted(pushed, 'page')} to {name} and popped "
                f"{popped}. Pop each page as soon as you have finished with it. If you do not, "
                "the next call that reads that buffer finds the old page."
            )
    return ""


def _popped_early(error: Exception, latest: dict[str, Span]) -> str:
    """A call read past what a pop had left. `latest` is each buffer's last push or pop."""
    said = str(error).partition("\n")[0].upper()
    for name, span in latest.items():
        is_read = getattr(error, "rule", "") == "not-waited" and "READS TILE" in said
        if is_read and f'"{name}"' in said and span.call == "cb_pop_front":
            return (
                f"Your step popped {name} before this call. A popped page is gone, and the pages "
                "behind it move to the front. If later calls still need those tiles, pop them all "
                f"once, after the loop that reads them.{own_lines(span.site)}"
            )
    return ""


def _never_filled(
    trace: km.CardTrace,
    pages: Counter[tuple[str, int]],
    names: dict[int, str],
    given: tuple[int, ...],
) -> str:
    for span in (it for it in trace.spans if (it.actor, it.state) == ("compute", "stuck")):
        is_empty = span.call == "cb_wait_front" and not pages["cb_push_back", span.subject]
        filled = [
            names[it] for (call, it), count in pages.items() if call == "cb_push_back" and count
        ]
        if is_empty and filled and span.site and not is_the_courses(span.site):
            return (
                f"Your step waits for {names[span.subject]}, but so far it has sent tiles only to "
                f"{' and '.join(filled)}. Only the step itself can fill {names[span.subject]}."
            )
        pushed, popped = (pages[call, span.subject] for call in ("cb_push_back", "cb_pop_front"))
        if span.call == "cb_wait_front" and pushed and span.subject not in given:
            return (
                f"At this wait your step has sent {counted(pushed, 'tile')} to "
                f"{names[span.subject]}{f', and popped {popped}' * bool(popped)}. No other kernel "
                "fills that buffer. So first finish the loop that sends its tiles. Then wait for "
                "as many as were sent, use them in a second loop, and pop them after it."
            )
    return ""


def tiles_made(outcome: Outcome) -> list[Made]:
    """The recipe of each page of the output. There are none if the run cannot be followed."""
    written = Recipes([outcome.trace]).written
    return [made for _, made in sorted((page, made) for (_, page), made in written.items())]


def reductions_in(made: Made) -> list[Made]:
    """The last reduce_tile of each reduction that went straight into this."""
    return [it for it in made.parts(until=REDUCE) if it.call == REDUCE]


def pool_of(reduction: Made) -> str:
    """The trace does not record it, but the call's line usually names it."""
    line = source(reduction.site) if reduction.site else ""
    return next((it for it in ("MAX", "SUM", "AVG") if it in line), "")


def slip_along_rows(outcome: Outcome) -> str:
    """The rules that every step keeps, if it reduces rows and uses the results."""
    x, tiles = outcome.tensors["x"], tiles_made(outcome)
    Wt = x.shape[1] // TILE

    def columns(made: Made) -> set[int]:
        return {it.page % Wt for it in made.parts(until=REDUCE) if it.tensor is x}

    def slips(made: Made) -> Iterator[str]:
        if made.call == REDUCE and not any(it.tensor is x for it in made.inputs[0].parts()):
            yield "reduce_tile takes the buffer of numbers first, and then the tile of ones."
        if made.call == REDUCE and made.earlier and made.earlier.call != REDUCE:
            yield (
                f"The register held the result of {made.earlier.call} when this call added to it. "
                "Reduce all of a row's tiles first, and change the result once, after that loop."
            )
        if made.call == REDUCE or len(made.inputs) != 2:
            return
        first, second = (bool(reductions_in(it)) and not columns(it) for it in made.inputs)
        if second and columns(made.inputs[0]) and not made.call.endswith("bcast_cols"):
            yield (
                "A row's reduction lies in column 0 of its tile, and must be repeated across the "
                f"row. {made.call} does not do that: use the `_bcast_cols` call and its init."
            )
        if first and columns(made.inputs[1]):
            yield (
                "The operands are in the wrong order. Only the second is broadcast, so the buffer "
                "that holds the column comes second."
            )

    def looked_at(result: Made) -> str:
        steps = [it for last in reductions_in(result) for it in _chain(last)]
        seen = sorted({column for it in steps for column in columns(it.inputs[0])})
        if not steps or columns(result) or len(seen) == Wt:
            return ""
        return (
            f"A row has {Wt} tiles, and this reduction looked only at {seen}. It must take in all "
            "of its tiles, each by its own index, into one register in one round."
            f"{own_lines(steps[0].site)}"
        )

    for page, tile in enumerate(tiles[:Wt]):
        steps = list(tile.parts())[::-1]
        for step in steps:
            for slip in slips(step):
                return slip + own_lines(step.site)
        for result in [*(it.inputs[1] for it in steps if "bcast" in it.call), tile]:
            if slip := looked_at(result):
                return slip
        if (used := columns(tile)) and used != {page}:
            chose = (it.site for it in tile.parts(until=REDUCE) if "bcast" in it.call)
            return (
                f"Tile {page} of a strip's output was made from tile {min(used)} of its input. "
                "Each turn of a loop needs its own tile, so look at the indices."
                f"{own_lines(*chose)}"
            )
    return ""


def _chain(reduction: Made | None) -> Iterator[Made]:
    while reduction and reduction.call == REDUCE:
        yield reduction
        reduction = reduction.earlier
