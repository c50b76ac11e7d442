"""Saying which DRAM pages a reader or a writer asked for, when they are not the right ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import komorebi_lite as km
from autograder import Failure
from komorebi_lite.card.trace import Place

_SHOWN = 16
_OTHER_TENSOR = (
    "The next tile does have that page number, but not in that tensor. An accessor reaches the "
    "tensor whose address it was made from."
)
_HANDED_ON = {"reader": "cb_push_back", "writer": "cb_pop_front"}


def pages_moved(trace: km.CardTrace, role: str, buffer: int = 0) -> list[int]:
    """The DRAM pages that the reader fetched into a buffer, or the writer stored from it."""
    pages = []
    for span in trace.spans:
        match span.actor == role, role, span.subject:
            case True, "reader", (Place("dram", _, _, page), [Place("buffer", _, held, _)]):
                pages += [page] * (held == buffer)
            case True, "writer", (Place("buffer", _, held, _), [Place("dram", _, _, page)]):
                pages += [page] * (held == buffer)
    return pages


@contextmanager
def following_pages(
    role: str, wanted: Sequence[int], rule: str, if_only_one: str = ""
) -> Iterator[None]:
    """Give the rule if the run fails on a page number, or because the kernel ended too soon."""
    try:
        yield
    except (km.KernelFault, km.CommandTimeout) as error:
        if not isinstance(error.trace, km.CardTrace):
            raise
        moved, due = pages_moved(error.trace, role), list(map(int, wanted))
        if isinstance(error, km.KernelFault):
            is_shown = error.rule == "past-the-end" or "a page number is" in str(error)
        else:
            has_ended = f"{role} has finished its part" in error.explanation
            is_shown = has_ended and len(moved) < len(due)
            is_shown &= error.trace.calls(_HANDED_ON[role]) == len(moved)
        if not (is_shown or moved != due[: len(moved)]):
            raise
        is_on_course = moved == due[: len(moved)] and len(moved) < len(due)
        if is_on_course and f"page {due[len(moved)]:,} is past the end" in str(error):
            rule = _OTHER_TENSOR
        if moved == due[:1] and isinstance(error, km.CommandTimeout):
            rule = if_only_one or rule
        told = f"The {role} moved the pages {moved[:_SHOWN]}, and should move {due[:_SHOWN]}. "
        raise Failure.of(error, told * bool(moved) + rule) from None
