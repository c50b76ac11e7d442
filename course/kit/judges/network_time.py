"""Why the last lesson's network missed a medal. All advice rests on a count in the trace."""

from collections.abc import Iterator
from itertools import islice

import komorebi_lite as km
from course.kit.judges.builds import Built
from course.kit.judges.recipes import PRODUCTS
from komorebi_lite.card.trace import TileStep

_STEPS_SHOWN = 2
_LITTLE_WAITING = 0.2
_WEIGHTS = ("w1", "b1", "w2", "b2")


def next_steps(built: Built, strips: int) -> str:
    """The first things that the run leaves to gain, from the coarse to the fine."""
    run = built.run
    trace = max(run.traces, key=lambda it: it.count("tile_products"))
    last = {it.core: it.end for it in trace.spans if it.call == "pack_tile"}
    core = max(last, key=last.__getitem__)
    cycles = sum(it.cycles for it in trace.events)
    fed = trace.cycles("wait", "cb_wait_front", core, "compute") / cycles
    found = (
        f"On core {core}, which finished last, compute waited for tiles for {fed:.0%} of the time."
    )
    # With several strips to a core and little waiting, faster fetching would gain almost nothing.
    is_busy = len(run.cores) < strips and fed < _LITTLE_WAITING
    steps = (
        *_in_the_design(built, strips),
        *(() if is_busy else _in_fetching(built, trace, core)),
        *_in_compute(built, trace, core),
    )
    return "\n".join([found, *islice(steps, _STEPS_SHOWN)])


def _in_the_design(built: Built, strips: int) -> Iterator[str]:
    run, working = built.run, len(built.run.cores)
    if working < strips:
        yield (
            f"There are {strips} strips, and products are made on {working} of the card's cores. "
            "Give each strip a core of its own."
        )
    if run.count("dram_write_bytes") > run.count(
        "dram_write_bytes", subject=built.tensors["out"].address
    ):
        yield "More than the scores is written to DRAM. Keep the hidden numbers in L1."
    if (commands := sum(len(it.events) for it in run.traces)) > 1:
        yield f"There are {commands} commands, and each has a fixed cost. One can do all the work."
    fetchers = {it for trace in run.traces for it in trace.cores if trace.count("dram_reads", it)}
    if idle := fetchers - set(run.cores):
        yield f"{len(idle)} cores fetch tiles and multiply none. They only take the banks' time."
    for name in _WEIGHTS:
        if (times := built.times_read(name) / len(fetchers)) > 1.5:
            yield f"Each core fetches {name} {times:.0f} times. Fetch it once, and keep it in L1."
            break


def _in_fetching(built: Built, trace: km.CardTrace, core: int) -> Iterator[str]:
    reads, barriers = trace.count("dram_reads", core), trace.calls("noc_async_read_barrier", core)
    if 0 < reads < 3 * barriers:
        yield (
            f"That core fetched {reads} pages and waited at {barriers} barriers, each a round trip "
            "to DRAM. Ask for all of a tensor's pages, and then wait once, after that loop."
        )
    large = [name for name in _WEIGHTS if not built.tensors[name].dtype.startswith("bfp")]
    if large:
        yield (
            f"The format of {large[0]} is {built.tensors[large[0]].dtype}. Compute cannot start "
            "without the weights, and a block format makes them fewer bytes."
        )
    fetched = [
        it for it in trace.spans if (it.core, it.state, it.call) == (core, "transfer", "read")
    ]
    by_writer = sum(it.actor == "writer" for it in fetched)
    if (fidelity := trace.program.compute["math_fidelity"]) != "LoFi":
        yield f"The products are made at {fidelity}. The digits may not need that many passes."
    if fetched and not by_writer:
        yield (
            f"The reader fetched all {len(fetched)} of that core's pages, and the writer fetched "
            "nothing. It is idle until the scores are ready, so let it fetch the biases meanwhile."
        )
    elif 2 * by_writer > len(fetched):
        yield (
            f"The writer fetched {by_writer} of that core's {len(fetched)} pages, and its reads "
            "are the slower ones. Give it the smaller part, such as the biases."
        )


def _in_compute(built: Built, trace: km.CardTrace, core: int) -> Iterator[str]:
    spans = [it for it in trace.spans if it.core == core]
    w1, w2 = (built.tensors[name].address for name in ("w1", "w2"))
    reads = [it for it in spans if (it.state, it.call) == ("transfer", "read")]
    order = [it.subject[0].holder for it in reads if it.actor == "reader"]
    if w1 in order and w2 in order and order.index(w2) < order.index(w1):
        yield "The reader fetches w2 before w1. Fetch in the order of use, to start sooner."
    late = {it.subject[1][0].holder for it in reads if it.subject[0].holder == w2}
    for span in (it for it in spans if it.actor == "compute"):
        if span.call in PRODUCTS:
            break
        if span.call == "cb_wait_front" and span.subject in late:
            yield (
                "Compute waits for w2 before its first product, but only the second layer needs "
                "w2. Wait for each buffer where it is first used."
            )
            break
    inits = sum(it.call.endswith("_init") and it.state == "work" for it in spans)
    tiles = sum(it.call == "pack_tile" and isinstance(it.subject, TileStep) for it in spans)
    if inits > tiles:
        yield (
            f"That core made {inits} inits for {tiles} tiles. A round has eight registers: copy "
            "several biases, and then make all their products, with one pair of inits."
        )
