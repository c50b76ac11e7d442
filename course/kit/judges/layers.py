"""Which layer of a network is wrong, and which operand of which tile, from the tiles' recipes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.kit.judges.recipes import PRODUCTS, Made, Recipes
from course.kit.judges.tensors import Matrix, holds_upright, off_by, values_of
from course.kit.provenance import own_lines
from komorebi_lite.numerics.tiles import TILE

Position = tuple[int, int]

_SUMS = ("add_tiles", "add_binary_tile", "add_tiles_bcast_rows")
_TERMS_SHOWN = 3


class Layer(NamedTuple):
    """`left @ right + bias`, by the names of the inputs. The left one may be an earlier layer."""

    title: str
    left: "str | Layer"
    right: str
    bias: str
    relu: bool
    result: str

    @property
    def left_name(self) -> str:
        return self.left if isinstance(self.left, str) else self.left.result


class _Slip(Exception):
    """Its words, or none if the design is one that cannot be followed."""


def names_of(traces: Sequence[km.CardTrace], inputs: Mapping[str, Matrix]) -> dict[km.Tensor, str]:
    """The input that each tensor holds, in tiles and upright."""
    tensors = [it for trace in traces for it in trace.tensors.values() if it.layout == "tile"]
    return {
        it: name for it in tensors for name, values in inputs.items() if holds_upright(it, values)
    }


def slip_in_layers(
    traces: Sequence[km.CardTrace], inputs: Mapping[str, Matrix], last: Layer
) -> str:
    """The first rule that a written tile breaks, or nothing. The run need not have finished."""
    recipes = Recipes(traces)
    reading = _Reading(recipes, names_of(traces, inputs), inputs)
    try:
        reading.expect_real_inputs()
        for out in list(recipes.write_sites)[-1:]:
            reading.expect_output(out, last)
    except _Slip as slip:
        return str(slip)
    return ""


def rescaled(traces: Sequence[km.CardTrace], inputs: Mapping[str, Matrix]) -> str:
    """Says so if the host stored a multiple of an input in its place."""
    names = names_of(traces, inputs)
    others = [values_of(it) for trace in traces for it in trace.tensors.values() if it not in names]
    for name in (it for it in inputs if it not in names.values()):
        given = np.atleast_2d(inputs[name])
        for held in (it[: len(given), : given.shape[1]] for it in others if it.ndim == 2):
            if held.shape != given.shape or not held.any():
                continue
            factor = float((held * given).sum() / (given * given).sum())
            if abs(factor - 1) > 0.2 and off_by(held, factor * given) < 0.05:
                return (
                    f"The tensor for {name} holds the given numbers times {factor:.3g}. They are "
                    "already as the network needs them, so the host must store them unchanged."
                )
    return ""


def swapped_operands(
    traces: Sequence[km.CardTrace], inputs: Mapping[str, Matrix], last: Layer
) -> str:
    """Says so if weights were the left operand of a product."""
    names = names_of(traces, inputs)
    layers = {it.right: it for it in (last, last.left) if isinstance(it, Layer)}
    for step in (it for it in Recipes(traces).steps if it.call in PRODUCTS):
        left, right = (names.get(it.tensor) if it.tensor else None for it in step.inputs)
        if left in layers and right not in layers:
            return _swapped(layers[left])
    return ""


def _swapped(layer: Layer) -> str:
    return (
        f"In {layer.title}, {layer.right} is the left operand of the product. The order matters: "
        f"it is {layer.left_name} @ {layer.right}."
    )


class _Reading:
    def __init__(
        self, recipes: Recipes, names: Mapping[km.Tensor, str], inputs: Mapping[str, Matrix]
    ) -> None:
        self._recipes, self._names, self._inputs = recipes, names, inputs
        self._known: dict[Made, Position] = {}

    def expect_real_inputs(self) -> None:
        for tensor, read in {it.tensor: it for it in self._recipes.reads}.items():
            if tensor and not values_of(tensor).any():
                raise _Slip(
                    f"A kernel fetched tiles from {tensor.label}, which holds only zeros, as an "
                    "output does before the run. Compare the order of the addresses that the host "
                    f"sends with the order in which the kernels take them.{own_lines(read.site)}"
                )

    def expect_output(self, out: km.Tensor, layer: Layer) -> None:
        for (tensor, page), made in self._recipes.written.items():
            place = divmod(page, out.shape[-1] // TILE)
            if tensor is out and (found := self._position(made, layer)) != place:
                reads = [it.site for it in made.parts() if it.call == "read"]
                raise _Slip(
                    f"Page {page} of the output is its tile {place}, counted as (row, column). But "
                    f"the tile written there is {found}: it was made from row {found[0]} of the "
                    f"input's tiles and column {found[1]} of {layer.right}. The reader's pages and "
                    f"the writer's page must be for the same tile.{self._unread(layer)}"
                    f"{own_lines(*reads, self._recipes.write_sites[out])}"
                )

    def _unread(self, layer: Layer) -> str:
        name = layer.left if isinstance(layer.left, str) else layer.left.left_name
        for tensor in (it for it, held in self._names.items() if held == name):
            read = {it.page for it in self._recipes.reads if it.tensor is tensor}
            if read and (unread := set(range(tensor.pages)) - read):
                return (
                    f" Page {min(unread)} of {name} was never read, so look at the reader: in "
                    f"DRAM, row m of its tiles starts at page m * {tensor.shape[-1] // TILE}."
                )
        return ""

    def _position(self, made: Made, layer: Layer) -> Position:
        """The tile of the layer's result that this is, if it keeps every rule."""
        if made in self._known:
            return self._known[made]
        total = made
        while total.call == "relu_tile":
            total = total.inputs[0]
        terms, addends, relus = _pieces(total)
        if not terms:
            raise _Slip(
                f"In {layer.title}, a tile was packed that holds no product. The products and the "
                "pack must name the same register, and copy_tile replaces what its register holds."
            )
        row, column = self._multiplied(terms, layer)
        tile = f"In {layer.title}, tile {row, column}"
        self._expect_bias(total, addends, layer, column, tile, terms[0])
        if relus:
            raise _Slip(
                f"{tile} had ReLU before its sum was complete. ReLU comes after the bias and the "
                f"last K step.{own_lines(relus[0].site)}"
            )
        if total is not made and not layer.relu:
            raise _Slip(
                f"{tile} went through ReLU. This layer should have no ReLU.{own_lines(made.site)}"
            )
        if total is made and layer.relu:
            raise _Slip(f"{tile} was packed as it was: ReLU is missing.{self._others(layer)}")
        self._known[made] = row, column
        return row, column

    def _others(self, layer: Layer) -> str:
        for relu in (it for it in self._recipes.steps if it.call == "relu_tile"):
            with suppress(_Slip):
                terms, _, _ = _pieces(relu.inputs[0])
                if terms and self._name(terms[0].inputs[0]) == layer.left:
                    return (
                        " Other tiles had it. relu_tile works on one register, so call it for each "
                        f"register of a round.{own_lines(relu.site)}"
                    )
        return ""

    def _name(self, made: Made) -> str:
        return self._names.get(made.tensor, "") if made.tensor else ""

    def _operand(self, term: Made, side: int, layer: Layer) -> Position:
        made, wanted = term.inputs[side], layer.right if side else layer.left
        name = self._name(made)
        if isinstance(wanted, Layer) and made.call != "read":
            return self._position(made, wanted)
        if not (name and made.tensor):
            raise _Slip
        if name == wanted:
            return divmod(made.page, made.tensor.shape[-1] // TILE)
        if not side and name == layer.right:
            raise _Slip(_swapped(layer))
        raise _Slip(
            f"{layer.title.capitalize()} is {layer.left_name} @ {layer.right}, but its "
            f"{'right' if side else 'left'} operand was a tile of {name}. Follow that operand back "
            "from the matmul call's buffer to the array that the host was given."
        )

    def _multiplied(self, terms: list[Made], layer: Layer) -> Position:
        pairs = [(self._operand(it, 0, layer), self._operand(it, 1, layer)) for it in terms]
        steps, width = (-(-size // TILE) for size in self._inputs[layer.right].shape)
        # The host may have padded K with whole tiles of zeros.
        pairs = [(x, y) for x, y in pairs if min(x[1], y[0]) < steps] or pairs
        (row, _), (_, column) = pairs[0]
        shown = [f"{layer.left_name}{x} x {layer.right}{y}" for x, y in pairs[:_TERMS_SHOWN]]
        found = (
            f"In {layer.title}, one sum was {' + '.join(shown)}"
            f"{' + others' * (len(pairs) > _TERMS_SHOWN)}, counted in tiles as (row, column)."
        )
        if len(pairs) != steps:
            raise _Slip(
                f"{found} It needs {steps} K steps, all into one register, and had {len(pairs)}."
                f"{own_lines(terms[0].site)}"
            )
        if sorted(x for x, _ in pairs) != [(row, k) for k in range(steps)]:
            page = f" In DRAM, row m starts at page m * {steps}." * isinstance(layer.left, str)
            raise _Slip(
                f"{found} The K steps must go along one row of {layer.left_name}: step k needs "
                f"tile k of that row.{page} {self._chooser(terms, 0, layer)}"
            )
        if any(y != (x[1], column) for x, y in pairs):
            tile = f"k * {width} + n" if width > 1 else "k"
            raise _Slip(
                f"{found} The K steps must go down one column of {layer.right}, which is stored "
                f"row by row: step k needs its tile {tile}. {self._chooser(terms, 1, layer)}"
            )
        return row, column

    def _chooser(self, terms: list[Made], side: int, layer: Layer) -> str:
        """The line to blame: the read, the product, or the layer that made the operand."""
        tiles = [it.inputs[side] for it in terms]
        if tensor := tiles[0].tensor:
            read = {it.page for it in self._recipes.reads if it.tensor is tensor}
            if unread := sorted(set(range(tensor.pages)) - read):
                return (
                    f"Page {unread[0]} of {self._name(tiles[0])} was never read, so look at the "
                    f"page numbers that the reader asks for.{own_lines(tiles[0].site)}"
                )
        elif len(packs := self._recipes.packs[tiles[0]]) > 1:
            return (
                "The layer before packed one register several times. Each of a round's tiles is in "
                f"a register of its own, so pack each of those.{own_lines(*packs)}"
            )
        elif len(set(tiles)) > len({self._known[it] for it in tiles}):
            made = (it.site for it in tiles[-1].parts() if it.call in PRODUCTS)
            found = "The layer before made one tile several times. Look at its indices."
            return found + own_lines(*made)
        return (
            "Compare the matmul call's index with the order of the tiles in its buffer."
            f"{own_lines(terms[0].site, tiles[0].site if tensor else None)}"
        )

    def _expect_bias(
        self, total: Made, addends: list[Made], layer: Layer, column: int, tile: str, term: Made
    ) -> None:
        if not addends:
            raise _Slip(
                f"{tile} is only products: the bias is missing. Copy a tile of {layer.bias} into "
                "the register that those products are added to, in the same round."
            )
        if len(addends) > 1:
            raise _Slip(f"{tile} had a bias added {len(addends)} times. Add it once.")
        bias, name = addends[0], self._name(addends[0])
        assert bias.tensor
        if name and name != layer.bias:
            raise _Slip(f"{tile} was given {name} as its bias, and needs {layer.bias}.")
        held = values_of(bias.tensor)
        is_broadcast = any(it.call == _SUMS[-1] for it in total.parts())
        if not name or not (is_broadcast or np.array_equal(held[0], held[TILE - 1])):
            raise _Slip(
                f"{tile} took its bias from {bias.tensor.label}, and not every row of that holds "
                f"{layer.bias}. Each row of the result needs the bias: store it as 32 equal rows."
            )
        if (used := bias.page % (bias.tensor.shape[-1] // TILE)) != column:
            raise _Slip(
                f"In {layer.title}, one sum has column {column} of {layer.right}'s tiles, but tile "
                f"{used} of {layer.bias}. Both must be the column of the tile that is being made, "
                "counted in the whole matrix."
                f"{own_lines(self._recipes.copies.get(bias), term.site)}"
            )


def _pieces(total: Made) -> tuple[list[Made], list[Made], list[Made]]:
    """A sum's products, the pages added to it, and the ReLUs inside it."""
    terms: list[Made] = []
    addends: list[Made] = []
    relus: list[Made] = []
    waiting = [total]
    while waiting:
        made = waiting.pop()
        if made.call in PRODUCTS:
            terms.insert(0, made)
            waiting += filter(None, [made.earlier])
        elif made.call == "read":
            addends.append(made)
        elif made.call in (*_SUMS, "relu_tile"):
            relus += [made] * (made.call == "relu_tile")
            waiting += made.inputs
        elif made.call != "empty":
            raise _Slip
    return terms, addends, relus
