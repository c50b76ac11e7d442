"""Slips with a whole matmul's sizes: in the command's words, the tensors and the result."""

import linecache
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import komorebi_lite as km
from autograder import Guess
from course.given.matmul import tile_counts
from course.kit.judges.tensors import Matrix, holds_upright, values_of
from komorebi_lite.card.host.recording import Loaded
from komorebi_lite.numerics.tiles import TILE

_SIDES = {"A": ("Mt", "Kt"), "B": ("Kt", "Nt")}
_MISCOUNTS: dict[str, Callable[[int], int]] = {
    "That is rounded down. A tile that is only partly filled counts too: round up.": (
        lambda size: size // TILE
    ),
    "That is one too many: when 32 divides a size, there is no part-filled tile to add.": (
        lambda size: size // TILE + 1
    ),
    "That is a size in numbers. A page is a tile, so page numbers come from sizes in tiles.": (
        lambda size: size
    ),
    "That is the padded size in numbers. Divide it by 32: page numbers come from sizes in tiles.": (
        lambda size: -(-size // TILE) * TILE
    ),
}


def slip_with_words(trace: km.CardTrace, inputs: Mapping[str, Matrix]) -> str:
    """The command holds some of Mt, Kt and Nt as they should be, and the rest wrong in one way."""
    if not ({"A", "B"} <= set(inputs) and trace.commands):
        return ""
    a, b = inputs["A"], inputs["B"]
    sizes = dict(zip("MKN", (*a.shape, b.shape[1]), strict=True))
    counts = dict(zip("MKN", tile_counts(a, b), strict=True))
    spare, missing = Counter(trace.commands[0].args), []
    for name, count in counts.items():
        missing += [name] * (spare[count] < 1)
        spare[count] -= spare[count] > 0
    for name in missing[:1]:
        due = f"{name} is {sizes[name]}, so {name}t is {counts[name]}, but the command holds"
        for why, miscount in _MISCOUNTS.items():
            if not Counter(miscount(sizes[it]) for it in missing) - spare:
                return f"{due} {miscount(sizes[name])} in its place. {why}"
        for other in (it for it in counts if len(missing) == 1 and spare[counts[it]]):
            return (
                f"{due} {counts[other]} twice, which is {other}t. A is M x K and B is K x N: check "
                f"which side of which input {name} is taken from."
            )
    return ""


def slip_with_a_page(
    error: Exception,
    load: Loaded,
    inputs: Mapping[str, Matrix],
    holders: Mapping[str, Sequence[km.Tensor]],
    expected: Matrix,
) -> str:
    """For a page number past the end of its tensor."""
    if not (found := re.search(r"page ([\d,]+) is past the end of (.*), which", str(error))):
        return ""
    if words := slip_with_words(load.trace, inputs) or swapped_addresses(load.trace, holders):
        return words
    tensor = next((it for it in load.tensors if it.label == found[2]), None)
    if not tensor or len(tensor.shape) != 2:
        return ""
    down, across = (-(-size // TILE) for size in tensor.shape)
    needed = [-(-size // TILE) for size in expected.shape]
    name = next((name for name, tensors in holders.items() if tensor in tensors), "")
    if (
        not name
        and "write" in str(error).partition("On a card")[0]
        and down * across < needed[0] * needed[-1]
    ):
        return (
            f"The output's tensor is only {down} x {across} tiles, and the result has "
            f"{needed[0]} x {needed[-1]}. The host must make it with the result's shape."
        )
    given = _words_by_name(load.trace)
    for word, count in zip(_SIDES.get(name, ()), (down, across), strict=False):
        if given.get(word, count) != count:
            return Guess(
                f"{name} is {down} x {across} tiles, but the kernels were sent {given[word]} as "
                f"{word}. Look at how the host works it out: divide by 32, and round up."
            )
    row, column = divmod(int(found[1].replace(",", "")), across)
    return (
        f"That tensor {f'holds {name}, and ' * bool(name)}is {down} x {across} tiles. So its "
        f"stride is {across}, and that page would be in row {row}, column {column}. Either the "
        "line's formula is wrong, as with another stride, or "
        f"a loop runs past row {down - 1} or column {across - 1}."
    )


def swapped_addresses(trace: km.CardTrace, holders: Mapping[str, Sequence[km.Tensor]]) -> str:
    """The word that the kernels name after A holds B's address, and the other way round."""
    words = _words_by_name(trace)

    def misnamed(name: str, held: str) -> str:
        addresses = [it.address for it in holders.get(held, ())]
        found = (it for it, word in words.items() if word in addresses)
        return next((it for it in found if name in it.lower().split("_")), "")

    first, second = misnamed("a", "B"), misnamed("b", "A")
    return bool(first and second) * (
        f"The kernels' word `{first}` holds the address of B, and `{second}` that of A. The host "
        "must send the two addresses in the order in which the kernels take them."
    )


def text_of(trace: km.CardTrace) -> str:
    """All of the cells and files whose lines the run called the card from."""
    files = sorted({span.site[0] for span in trace.spans if span.site})
    return "".join(line for file in files for line in linecache.getlines(file))


def _words_by_name(trace: km.CardTrace) -> dict[str, int]:
    """The first command's words, by the names that the kernels unpack them into."""
    found = re.search(r"^ +(\w+(?:, \w+)+) = \w+\.args(?:\[:\d\])?$", text_of(trace), re.M)
    words = trace.commands[0].args if trace.commands else ()
    return dict(zip(found[1].split(", "), words, strict=False)) if found else {}


def slip_with_padding(tensors: Mapping[str, km.Tensor], inputs: Mapping[str, Matrix]) -> str:
    if not {"A", "B"} <= set(inputs) or not all(
        holds_upright(tensors[it], inputs[it]) for it in "AB"
    ):
        return ""
    inner = len(inputs["B"])
    is_filled = values_of(tensors["A"])[:, inner:].any() and values_of(tensors["B"])[inner:].any()
    return bool(is_filled) * (
        "The padding along K is not zeros, so it adds products to every sum. Pad with zeros, or "
        "leave it to session.tensor."
    )


def slip_with_shape(got: Sequence[int], due: Sequence[int], inputs: Mapping[str, Matrix]) -> str:
    """For a result of the wrong shape."""
    if len(got) != len(due):
        return "Return the whole matrix that the card made, with its rows and its columns."
    if tuple(got) == tuple(due[::-1]):
        return "Its rows and columns are exchanged, in the output's tensor or in the last slice."
    for side, size, right in zip(("rows", "columns"), got, due, strict=True):
        tiles = -(-right // TILE)
        causes = {
            0: "A slice such as `[:-padding]` is empty when the padding is 0. Slice to the size.",
            tiles: f"{size} is its size in tiles. Cut the {side} to {right}, in numbers.",
            tiles * TILE: f"read() includes the padding. Cut the {side} to {right}.",
            right // TILE * TILE: "The last, part-filled tile is left out: round the count up.",
        }
        if size != right:
            others = [
                name for name, it in inputs.items() if name in ("A", "B") and size in it.shape
            ]
            if size in causes or not others:
                return causes.get(size, "")
            return Guess(
                f"{size} is another side, of {others[0]}. The result has as many rows as the left "
                "input, and as many columns as the right one."
            )
    return ""
