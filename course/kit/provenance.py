"""Judging how a result was made, from the trace."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import komorebi_lite as km
from autograder import Failure
from komorebi_lite.card.grid import ROLES
from komorebi_lite.card.trace import Place, TileStep
from komorebi_lite.engine.sites import Site, quote

_COURSE = Path(__file__).parents[1]

_STEPS = {
    "dram": "a read from DRAM",
    "noc": "a transfer from another core",
    "matmul": "a tile product on the matrix unit",
    "add": "add_tiles",
    "sub": "sub_tiles",
    "mul": "mul_tiles",
    "copy": "copy_tile",
    "transpose": "transpose_tile",
    "reduce": "reduce_tile",
    "broadcast": "a broadcasting operation",
    "vector": "the vector unit",
}


def is_the_courses(site: Site) -> bool:
    return Path(site[0]).is_relative_to(_COURSE)


def expect_clean(trace: km.CardTrace) -> None:
    """Fail on what the emulator only warns of, such as pages left in a buffer."""
    if trace.notes:
        raise Failure(trace.notes[0])


def expect_own(
    trace: km.CardTrace, roles: Collection[str] = ROLES, allowed: Collection[str] = ()
) -> None:
    """Fail if a function of the course's made a call for one of these kernels.

    `allowed` names the calls that the exercise lets a given helper make.
    """
    calls = {(it.site, it.call) for it in trace.spans if it.actor in roles and it.state == "work"}
    for site in sorted({site for site, call in calls if site and call not in allowed}):
        if is_the_courses(site):
            raise Failure(
                f"One of the course's functions did part of your kernel's work, at {quote(site)}",
                cause="This exercise asks you to write these calls yourself.",
            )


def expect_own_host(loaded_at: Site | None) -> None:
    """Fail if a function of the course's loaded the program."""
    if loaded_at and is_the_courses(loaded_at):
        raise Failure(
            f"One of the course's functions was the host, at {quote(loaded_at)}",
            cause="This exercise asks for a host of your own: session, tensors, load and command.",
        )


def lost_result(trace: km.CardTrace) -> str:
    """Says so if an operation wrote a register that no other call ever used."""
    written: dict[int, Site | None] = {}
    used: set[int] = set()
    for span in trace.spans:
        if isinstance(span.subject, TileStep):
            if span.call in ("add_tiles", "sub_tiles", "mul_tiles", "matmul_tiles"):
                written.update(dict.fromkeys(span.subject.registers, span.site))
            else:
                used.update(span.subject.registers)
    for register in sorted(written.keys() - used):
        return (
            f"Register {register} is never packed: compare the last argument of each operation "
            f"with the first of each pack_tile. It was written at {quote(written[register])}"
        )
    return ""


def shared_source(trace: km.CardTrace) -> str:
    """Says so if one tensor was read into two buffers."""
    fed: dict[int, set[int]] = defaultdict(set)
    for span in trace.spans:
        match span.subject:
            case (Place("dram", _, address, _), [Place("buffer", _, buffer, _)]):
                fed[address].add(buffer)
    for address, buffers in fed.items():
        if len(buffers) > 1:
            return (
                f"Buffers {' and '.join(map(str, sorted(buffers)))} were both filled from "
                f"{trace.tensors[address].label}. Check the address that each accessor is given."
            )
    return ""


def expect_through(trace: km.CardTrace, tensor: km.Tensor, *steps: str) -> None:
    """Fail unless every written page of the tensor came through all these steps, and none by hand.

    The steps are those of `CardTrace.origins`. Python's own arithmetic costs a kernel no cycles,
    so numbers stored one by one are refused, unless `scalar` is among the steps.
    """
    for (address, page), origin in trace.origins.items():
        if address != tensor.address:
            continue
        if "scalar" in origin and "scalar" not in steps:
            raise Failure(
                f"Page {page} of {tensor.label} was made from numbers stored one by one.",
                cause="This exercise is about the card's own units: leave core.l1 out of it.",
            )
        for step in steps:
            if step not in origin:
                words = _STEPS.get(step, f"{step.removeprefix('vector_')} on the vector unit")
                raise Failure(
                    f"Page {page} of {tensor.label} did not come through {words}.",
                    cause="The numbers are right, but this exercise asks for them made that way.",
                )


def own_lines(*sites: Site | None) -> str:
    """The learner's lines among these, each on a line of its own."""
    own = dict.fromkeys(it for it in sites if it and not is_the_courses(it))
    return "".join(f"\n  {quote(it)}" for it in own)
