"""Which rule a reader breaks, when it should fetch a pair of tiles for each tile product.

The reader is run again on tensors with room to spare, so that no wrong page stops it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.given import matmul, naive
from course.given.host import run_on_tiles

SIZES = Mt, Kt, Nt = 2, 3, 5
_STEPS = (
    "From one row of the output to the next",
    "From one column of the output to the next",
    "From one K step to the next",
)


class Walk(NamedTuple):
    """How an input's page number follows m, n and k, and the rule that says so."""

    steps: tuple[int, int, int]
    rule: str
    start: int = 0


ALONG_A = Walk((Kt, 0, 1), "The K steps go along row m of A, and a row of A is Kt tiles wide.")
DOWN_B = Walk((0, 1, Nt), "The K steps go down column n of B, and a row of B is Nt tiles wide.")


def slip_in_reader(
    reader: Callable[..., None], a: Walk, b: Walk, more_words: Mapping[str, int] | None = None
) -> str:
    """Nothing, if it fetches the right pages or breaks one of the card's own rules."""
    words = {"Mt": Mt, "Kt": Kt, "Nt": Nt, **(more_words or {})}
    if not (pages := _pages_read(reader, list(words.values())[3:])):
        return ""
    given = ", ".join(f"{name} = {word}" for name, word in words.items())
    opening = f"To find out why, the check ran your reader again with other sizes: {given}."
    turns = np.array(list(np.ndindex(Mt, Nt, Kt)))
    wanted = [(turns @ walk.steps + walk.start).tolist() for walk in (a, b)]
    for name, got in zip("AB", pages, strict=True):
        if len(got) != len(turns):
            count = "more than" if len(got) > len(turns) else f"{len(got)} tiles of {name}, and not"
            return (
                f"{opening} It fetched {count} the {len(turns)} tiles that compute takes from each "
                "input: one for each of the Kt steps of each of the Mt * Nt output tiles. Look at "
                "the counts of your loops, and at the address that each read is given."
            )
    if pages != wanted and sorted(zip(*pages, strict=True)) == sorted(zip(*wanted, strict=True)):
        return (
            f"{opening} It fetches the right pairs, in the wrong order. The output is made row by "
            "row, so the loop over m is outermost, then n, and K is the innermost."
        )
    if pages == wanted[::-1]:
        return f"{opening} It reads A's page numbers from B, and B's from A. Exchange the two."
    for name, walk, got, right in zip("AB", (a, b), pages, wanted, strict=True):
        if got != right:
            return f"{opening} {_first_wrong_step(name, walk, got, right)} {walk.rule}"
    return ""


def _first_wrong_step(name: str, walk: Walk, got: list[int], right: list[int]) -> str:
    if got[0] != walk.start:
        return f"It starts at page {got[0]} of {name}, and should start at page {walk.start}."
    turn = next(at for at in range(len(got)) if got[at] != right[at])
    for when, step, after in zip(_STEPS, walk.steps, (Nt * Kt, Kt, 1), strict=True):
        if turn == after:
            should = f"move by {step}" if step else "stay the same"
            return (
                f"{when}, {name}'s page number moves by {got[turn] - got[0]}. It should {should}."
            )
    m, n, k = np.unravel_index(turn, (Mt, Nt, Kt))
    return f"At m = {m}, n = {n}, k = {k} it reads page {got[turn]} of {name}, not {right[turn]}."


def _pages_read(reader: Callable[..., None], more_words: Sequence[int]) -> list[list[int]]:
    buffers = (matmul.LEFT, matmul.RIGHT, matmul.OUT)
    program = km.Program(
        "probe",
        kernels=matmul.Kernels(reader, naive.compute, naive.writer)._asdict(),
        buffers=[km.Buffer(index, "bfloat16", pages=2 * Kt) for index in buffers],
    )
    roomy = np.zeros((32 * 16, 32 * 16), np.float32)
    with km.recording() as loads:
        try:
            with suppress(km.CommandTimeout):
                run_on_tiles(
                    program,
                    {"A": roomy, "B": roomy},
                    (32 * Mt, 32 * Nt),
                    lambda A, B, out: [(*SIZES, A, B, out, *more_words)],
                )
        except Exception:
            return []
    trace, tensors, _ = loads[0]
    reads = [it.subject[0] for it in trace.spans if it.state == "transfer" and it.actor == "reader"]
    pages = [[it.page for it in reads if it.holder == tensor.address] for tensor in tensors[:2]]
    is_stuck = any(
        (it.state, it.actor, it.call) == ("stuck", "reader", "cb_reserve_back")
        for it in trace.spans
    )
    # A reader that is stuck before its last page has a slip with its buffers, and not its loops.
    return [] if is_stuck and max(map(len, pages)) < Mt * Kt * Nt else pages
