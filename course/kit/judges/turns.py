"""A call that is in the wrong loop, found by counting a failed run's calls against its command."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import komorebi_lite as km
from autograder import Failure
from komorebi_lite.engine.faults import counted


@contextmanager
def counting(find: Callable[[km.KernelFailed], str]) -> Iterator[None]:
    """Add the cause that `find` gives to the emulator's own message."""
    try:
        yield
    except km.KernelFailed as error:
        if not (cause := find(error)):
            raise
        raise Failure.of(error, cause) from None


def wrong_rounds(error: km.KernelFailed, pairs: int, results: int) -> str:
    """Of a first command with so many pairs, each of which makes so many tiles."""
    if pairs == 1 or error.trace is None:
        return ""
    calls = error.trace.calls
    if calls("tile_regs_acquire") != 1 or calls("pack_tile") != results:
        return ""
    if isinstance(error, km.CommandTimeout) and "compute has finished" in error.explanation:
        return (
            f"The command asked for {pairs} pairs, and the kernel made the result of only one. "
            "Inside the loop over commands, the whole round needs a loop of `command.a0` turns."
        )
    is_pushed = calls("cb_push_back", actor="compute")
    if "_tiles is out of turn" in str(error) and is_pushed and not calls("tile_regs_release"):
        return (
            "The kernel began the second pair after 1 tile_regs_acquire and no tile_regs_release. "
            "Each pair needs a whole round, so both calls belong inside the loop over pairs."
        )
    return ""


def wrong_pop(error: km.KernelFailed, uses: Mapping[tuple[str, int], int], rule: str) -> str:
    """`uses` says, by a buffer's name and index, how many products each of its tiles is in."""
    if not isinstance(error, km.CommandTimeout) or error.trace is None:
        return ""
    spans = [it for it in error.trace.spans if (it.actor, it.state) == ("compute", "work")]
    for (name, buffer), wanted in uses.items():
        products = 0
        for span in spans:
            products += span.call == "matmul_tiles"
            if (span.call, span.subject) == ("cb_pop_front", buffer):
                if products and products != wanted:
                    return (
                        f"The first pop of {name} came after {counted(products, 'product')}, and "
                        f"a tile of {name} is for {counted(wanted, 'product')}. {rule}"
                    )
                break
    return ""
