"""Which of a whole program's tensors hold its inputs, and the slips that it made with them."""

from collections.abc import Mapping, Sequence

import numpy as np

import komorebi_lite as km
from autograder import Failure
from course.kit.judges.placing import why_it_was_packed_over
from course.kit.judges.replay import Replay, Stored
from course.kit.judges.tensors import Matrix, holds_upright, values_of
from komorebi_lite.card.host.recording import Loaded
from komorebi_lite.numerics.tiles import TILE

Holders = Mapping[str, Sequence[km.Tensor]]
"""The tensors that hold each input, by the input's name."""


def tensor_for(name: str, holders: Holders, loads: Sequence[Loaded]) -> km.Tensor:
    if holders[name]:
        return holders[name][0]
    raise Failure(
        f"No tensor in DRAM holds {name}.",
        cause=_overwritten(name, loads[-1])
        or f"Give {name} to session.tensor, whole. The host may pad or transpose it; all "
        "arithmetic belongs to the card.",
    )


def _overwritten(name: str, load: Loaded) -> str:
    """The card wrote a tensor, and read one that holds nothing but zeros, as an output does."""
    trace = load.trace
    read = [it for at, it in trace.tensors.items() if trace.count("dram_reads", subject=at)]
    if written_by(trace) and any(not np.any(values_of(it)) for it in read):
        return (
            f"A kernel read a tensor of zeros, and wrote to another. If you made one for {name}, "
            "its address and the output's are exchanged: compare the order of the command's words."
        )
    return ""


def holders_of(values: Matrix, loads: Sequence[Loaded]) -> list[km.Tensor]:
    tensors = [it for load in loads for it in [*load.tensors, *load.trace.tensors.values()]]
    found = [it for it in dict.fromkeys(tensors) if not it.cores and _holds(it, values)]
    # An output can be close to an input, as when B is nearly the identity.
    traces = [load.trace for load in loads]
    read = [it for it in found if any(t.count("dram_reads", subject=it.address) for t in traces)]
    return read or found


def _holds(tensor: km.Tensor, values: Matrix) -> bool:
    return holds_upright(tensor, values) or holds_upright(tensor, np.atleast_2d(values).T)


def as_stored(tensor: km.Tensor, values: Matrix) -> Stored:
    return Stored(tensor, values.shape, not holds_upright(tensor, values))


def packed_over(trace: km.CardTrace, inputs: Mapping[str, Matrix], holders: Holders) -> str:
    if (
        set(inputs) != {"A", "B"}
        or trace.dropped
        or not any("packs over" in it for it in trace.notes)
    ):
        return ""
    found = [as_stored(it, values) for name, values in inputs.items() for it in holders[name][:1]]
    return why_it_was_packed_over(Replay(trace, found[0], found[1])) if len(found) == 2 else ""


def slip_with_inputs(trace: km.CardTrace, holders: Holders) -> str:
    """A mistake with the inputs' tensors that the run shows, whatever else it led to."""
    for name, tensors in holders.items():
        if tensors and all(it.layout != "tile" for it in tensors):
            return f'{name} is stored in rows. Ask session.tensor for the layout "tile".'
    for name, tensors in holders.items():
        if any(it in written_by(trace) for it in tensors):
            return f"A kernel wrote into {name}'s tensor. Compare the order of the command's words."
    filled: dict[int, set[int]] = {}
    for span in trace.spans:
        if span.state == "transfer" and span.call == "read" and span.subject[0].memory == "dram":
            filled.setdefault(span.subject[0].holder, set()).add(span.subject[1][0].holder)
    unread = [n for n, found in holders.items() if found and found[0].address not in filled]
    for address, buffers in filled.items():
        source = next((n for n, it in holders.items() if it and it[0].address == address), "")
        if unread and (len(buffers) > 1 or not source):
            found = f"{source} was read into two buffers" if source else "another tensor was"
            return (
                f"{unread[0]} was never read, and {found}. Check which address each accessor is "
                "made from, and the order of the command's words."
            )
    return ""


def written_by(trace: km.CardTrace) -> list[km.Tensor]:
    addresses = {address for address, _ in trace.origins}
    return [tensor for address, tensor in trace.tensors.items() if address in addresses]


def tile_count(values: Matrix) -> int:
    return int(np.prod([-(-size // TILE) for size in values.shape]))
