"""Why a matmul took as long as it did, read from its trace, and what to try next."""

from collections import Counter
from collections.abc import Sequence

import komorebi_lite as km
from course.given.measuring import Measured
from komorebi_lite.card import costs, grid
from komorebi_lite.engine.faults import counted

_MOVERS = ("reader", "writer")
_NEARLY_ALL = 0.7
_UNEVEN = 1.25
_SHORT_SLICE = 2


def what_it_waited_for(run: Measured, times_read: float, output: Sequence[int] = (1, 1)) -> str:
    """`times_read` is how often the average tile left DRAM, for the input that is read most.

    `output` is the result's size in tiles.
    """
    trace = max(run.traces, key=lambda it: it.count("tile_products"))
    busiest = max(run.cores, key=lambda core: trace.count("tile_products", core))
    busy = trace.count("unit_cycles", busiest, "matrix") / run.cycles
    fed = trace.cycles("wait", "cb_wait_front", busiest, "compute") / run.cycles
    drained = trace.cycles("wait", "cb_reserve_back", busiest, "compute") / run.cycles
    found = (
        f"{counted(len(run.cores), 'core')} multiplied. On core {busiest}, which had the most to "
        f"do, the matrix unit worked for {busy:.0%} of the time; compute waited for input tiles "
        f"for {fed:.0%}, and for room for its output for {drained:.0%}."
    )
    if len(trace.events) > 1 and sum(it.cycles for it in trace.events) < _NEARLY_ALL * run.cycles:
        advice = "The card was idle between commands. Do the whole product in one command."
    elif len(run.cores) > 1 and (idle := _cores_left_idle(run, output)):
        advice = idle
    elif busy > _NEARLY_ALL:
        advice = _more_arithmetic(run, trace, busiest)
    elif fed >= max(drained, min(1 - _NEARLY_ALL, 1 - busy - fed - drained)):
        advice = _faster_input(run, trace, busiest, times_read)
    elif drained > 1 - busy - fed - drained:
        advice = "The writer is the slow part. Give it more pages, and more writes to a barrier."
    else:
        advice = _less_overhead(run, trace, busiest)
    return f"{found} {advice}"


def _cores_left_idle(run: Measured, output: Sequence[int]) -> str:
    """Fewer than half of the cores that one panel could give to this output."""
    down, across = min(output[0], grid.ROWS), min(output[1], grid.COLUMNS // 2)
    if 2 * len(run.cores) >= down * across:
        return ""
    return (
        f"Most of the card is idle. The output is {output[0]} x {output[1]} tiles, which gives "
        f"work to {down} x {across} cores or more. Use a larger rectangle."
    )


def _more_arithmetic(run: Measured, trace: km.CardTrace, busiest: int) -> str:
    most, mean = trace.count("tile_products", busiest), run.count("tile_products") / len(run.cores)
    if most > _UNEVEN * mean:
        return (
            f"That core made {most:,} products, and the average core {mean:,.0f}. Try a split "
            "whose largest share is smaller."
        )
    fidelity = trace.program.compute["math_fidelity"]
    cheaper = "" if fidelity == "LoFi" else f", or a fidelity below {fidelity} if the error allows"
    return f"The matrix unit is the limit. Try a split that gives each core fewer tiles{cheaper}."


def _faster_input(run: Measured, trace: km.CardTrace, busiest: int, times_read: float) -> str:
    banks = run.count("dram_read_bytes") / (grid.BANKS * costs.BANK_BYTES_PER_CYCLE) / run.cycles
    fetchers = [core for core in trace.cores if trace.count("dram_reads", core)]
    reads = trace.count("dram_reads")
    barriers = sum(trace.calls("noc_async_read_barrier", core) for core in fetchers)
    if reads < 4 * barriers:
        return (
            f"The movers asked for {reads / barriers:.1f} tiles before each barrier, and each "
            "barrier is a round trip to DRAM. Ask for more tiles at a time."
        )
    if cramped := _room_for_one(trace, busiest):
        return (
            f"Buffer {cramped[0]} holds only one push, so the next cannot be fetched while compute "
            "works. Give it room for two slices."
        )
    if times_read > 1.5 and (len(run.cores) == 1 or banks > 1 - _NEARLY_ALL):
        cure = "larger blocks" if len(run.cores) == 1 else "larger or squarer blocks, or multicast"
        return f"One input left DRAM {times_read:.1f} times over. Read it less often: {cure}."
    if banks > _NEARLY_ALL:
        return (
            f"The DRAM banks were sending for {banks:.0%} of the time, so they are the limit. "
            "Only fewer bytes can help: a smaller format, if the error allows."
        )
    steps = ["The input comes more slowly than it is used.", _about_slices(run, trace, busiest)]
    read = [it for at, it in trace.tensors.items() if trace.count("dram_reads", subject=at)]
    if wide := sorted({it.dtype for it in read if not it.dtype.startswith("bfp")}):
        steps.append(f"An input is {wide[0]}. Try a smaller format, if the error allows.")
    readers = [it for it in _MOVERS if trace.calls("noc_async_read_barrier", actor=it)]
    if len(readers) == 1:
        steps.append(
            f"The {readers[0]} fetches both inputs. Let the reader fetch one "
            "and the writer the other, each on its own NoC."
        )
    return " ".join(filter(None, steps))


def _about_slices(run: Measured, trace: km.CardTrace, busiest: int) -> str:
    slices = trace.calls("cb_wait_front", busiest, "compute") // 2
    length = trace.count("tile_products", busiest) / trace.calls("pack_tile", busiest)
    products = (it for it in trace.spans if it.call in ("matmul_tiles", "matmul_block"))
    first = next((it.end for it in products if it.core == busiest), trace.events[0].start)
    before = (first - trace.events[0].start) / run.cycles
    if slices > 2 and length <= _SHORT_SLICE:
        return (
            f"A slice of K is only {length:.3g} long, and each slice pays for its own barrier, "
            "handshake and packs. Make the slices longer."
        )
    if before > 1 - _NEARLY_ALL and length > _SHORT_SLICE:
        cure = "Cut K into slices, with room for two in each buffer"
        return (
            f"{before:.0%} of the time passed before that core's first product, which needs a "
            f"whole slice. {cure if slices <= 1 else 'Shorter slices start sooner'}."
        )
    if slices > 3:
        return (
            f"That core took {slices} slices, and each pays for a barrier and a handshake. Longer "
            "slices need fewer."
        )
    return ""


def _room_for_one(trace: km.CardTrace, core: int) -> list[int]:
    """The input buffers that were filled more than once, and cannot hold two of their pushes."""
    pushes = Counter(
        (it.subject, it.amount)
        for it in trace.spans
        if it.call == "cb_push_back" and it.core == core and it.actor in _MOVERS
    )
    pages = {buffer.index: buffer.pages for buffer in trace.program.buffers}
    return [it for (it, size), times in pushes.items() if times > 1 and pages[it] < 2 * size]


def _less_overhead(run: Measured, trace: km.CardTrace, busiest: int) -> str:
    products, packs = trace.count("tile_products", busiest), trace.calls("pack_tile", busiest)
    if trace.calls("matmul_tiles", busiest) > products / 2:
        return "Each product unpacks two tiles. matmul_block uses each unpacked tile several times."
    packing = trace.count("unit_cycles", busiest, "pack") / run.cycles
    if products < 4 * packs and packing > 1 - _NEARLY_ALL:
        return (
            f"That core packed a tile after every {products / packs:.1f} products. Longer slices "
            "of K need fewer packs."
        )
    ends = [span.end for span in trace.spans if span.actor == "compute" and span.state == "work"]
    if (tail := (trace.events[-1].end - max(ends)) / run.cycles) > 1 - _NEARLY_ALL:
        return (
            f"After the last tile was packed, {tail:.0%} of the time was still to come: writing "
            "it, and ending the command. Send tiles as they finish, with more writes to a barrier."
        )
    return "The rest went between products. Try larger sub-blocks, and fewer calls to an init."
