"""The errors for breaking a circular buffer's rules. Each is given the buffer's label."""

from typing import NamedTuple

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.engine.faults import KernelFault, counted
from komorebi_lite.engine.sites import Site


class Shortfall(NamedTuple):
    """A push or a pop of fewer pages than the kernel held."""

    verb: str
    pages: int
    held: int
    site: Site | None


def shared_end(cpu: Cpu, label: str, owner: Cpu, verb: str, site: Site | None) -> KernelFault:
    return cpu.fault(
        "shared-end",
        f"{owner.actor} and {cpu.actor} both {verb} {label}.",
        "each keeps its own count of the pages, so this hangs or gives wrong data.",
        "A buffer has one producer, which reserves and pushes, and one consumer, which waits "
        "and pops. Check the buffer's number, or give each kernel its own buffer.",
        also=[(owner.actor, site)],
    )


def too_many_pages(cpu: Cpu, label: str, count: int, pages: int) -> KernelFault:
    return cpu.fault(
        "too-many-pages",
        f"asks for {count:,} pages of {label}, which has {pages:,}: this can never succeed.",
        "it hangs.",
        "Check the count in this call. If it is right, give the buffer more pages, or work in "
        "smaller blocks.",
    )


def straddle(
    cpu: Cpu, label: str, slot: int, count: int, pages: int, short: Shortfall | None
) -> KernelFault:
    advice = (
        "Reserve and push, or wait for and pop, the same number of pages each time, and one "
        f"that divides {pages}. "
        "Or, if you declare the buffer, make its pages a multiple of the block taken."
    )
    if short and pages % short.held == 0:
        advice = (
            f"This kernel took {counted(short.held, 'page')}, and then did a {short.verb} of only "
            f"{short.pages}. So its next block starts in the middle of one. Give the {short.verb} "
            "all the pages of the block."
        )
    return cpu.fault(
        "straddle",
        f"{count} pages from page {slot} of {pages} cross the end of {label}; "
        "pages that are taken together cannot wrap round.",
        "it runs on into whatever lies after the buffer, with no warning.",
        advice,
        also=[(f"the short {short.verb}", short.site)] if short else (),
    )


def pushed_too_many(cpu: Cpu, label: str, count: int, held: int) -> KernelFault:
    return cpu.fault(
        "not-reserved",
        f"pushes {counted(count, 'page')} to {label} but has reserved {held}.",
        "nothing checks this, and a page that is still in use gets overwritten.",
        "Call cb_reserve_back for as many pages as you will push. Reserving 1 twice "
        "reserves the same page twice.",
    )


def popped_too_many(cpu: Cpu, label: str, count: int, held: int, waits: int) -> KernelFault:
    advice = "Pop each page once, after a cb_wait_front that covers it."
    if waits > 1:
        advice = (
            f"The {waits} waits since the last pop were all for the same front page: a wait does "
            "not move on, and nor does get_read_ptr. Only a pop does. So pop each page before you "
            "wait for the next."
        )
    return cpu.fault(
        "not-waited",
        f"pops {counted(count, 'page')} of {label} but has waited for {held}.",
        "nothing checks this, and the buffer's counts go wrong from here on.",
        advice,
    )


def not_waited(
    cpu: Cpu, label: str, page: str, held: int, hint: str, popped_at: Site | None = None
) -> KernelFault:
    return cpu.fault(
        "not-waited",
        f"reads {page} of {label}, which it has not waited for (it holds {counted(held, 'page')}).",
        "it reads whatever is there at that moment: often the right data, sometimes stale.",
        hint + "A page is yours from cb_wait_front until cb_pop_front, and tiles are counted "
        "from the front of the buffer, starting at 0.",
        also=[("the last pop", popped_at)],
    )


def hint_on_position(tile: int, held: int) -> str:
    if 1 < held <= tile:
        return (
            f"It holds tiles 0 to {held - 1}. Either the position is too large, or the wait must "
            f"be for {tile + 1} pages at once. "
        )
    return (
        f"The call took {tile} as a position in the buffer. With one page at a time, the position "
        f"is always 0; tile {tile} needs a wait for {tile + 1} pages. (If you meant register "
        f"{tile}, that comes after the positions.) "
    )


def not_reserved(cpu: Cpu, label: str, does: str, held: int, hint: str) -> KernelFault:
    return cpu.fault(
        "not-reserved",
        f"{does} {label}, outside what it has reserved ({counted(held, 'page')}).",
        "this silently overwrites data that another kernel may still need.",
        hint + "A page is yours from cb_reserve_back until cb_push_back, at the address that "
        "get_write_ptr gives in between.",
    )


def overwrites_full_page(cpu: Cpu, label: str, slot: int, core: int | None) -> KernelFault:
    return cpu.fault(
        "race",
        f"writes to page {slot} of {label} on core {core}, which that core has pushed and not yet "
        "popped.",
        "the receiver silently computes with the wrong data.",
        "The receiver must reserve the page and say that it is ready before the sender "
        "writes, and must wait for the sender's signal before it pushes.",
    )
