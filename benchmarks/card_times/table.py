"""Each published measurement that the emulator's calls can express, and the workload for it."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from benchmarks.card_times import broadcasting, computing, moving, programs


class Row(NamedTuple):
    workload: str
    cores: int
    measured: float
    unit: str
    model: Callable[..., float]
    args: tuple[Any, ...]

    @property
    def modelled(self) -> float:
        return _result(self.model, self.args)

    @property
    def error(self) -> float:
        return self.modelled / self.measured - 1


@cache
def _result(model: Callable[..., float], args: tuple[Any, ...]) -> float:
    return model(*args)


def _commands() -> Iterable[Row]:
    for cores, measured in ((1, 1.7), (2, 1.8), (120, 2.0)):
        yield Row("Empty command", cores, measured, "µs", programs.empty_command, (cores,))
    for each, how, measured in ((True, "one by one", 131), (False, "together", 6)):
        name = f"1,000 commands, awaited {how}"
        yield Row(name, 1, measured, "ms", programs.thousand_commands, (each,))


def _programs() -> Iterable[Row]:
    yield Row("Copy 8 tiles of 4 KiB, a command each", 1, 19.1, "µs", programs.copy, (1, 1, 8))
    for tiles, pages, measured in ((8, 1, 8.2), (64, 1, 54.6), (64, 2, 32.8)):
        name = f"Copy {tiles} tiles of 4 KiB, {pages}-page buffer"
        yield Row(name, 1, measured, "µs", programs.copy, (tiles, pages))
    for cores, measured in ((1, 38.4), (4, 11.4), (12, 5.4)):
        yield Row("Add 60 pairs of tiles", cores, measured, "µs", programs.add, (cores,))
    for form, (how, measured) in enumerate((("at one owner", 5.1), ("up a tree", 4.7))):
        name = f"Sum a tile from each core, {how}"
        yield Row(name, 8, measured, "µs", programs.reduce_across_cores, (form,))


def _streams() -> Iterable[Row]:
    def row(where: str, measured: float, *args: Any) -> Row:
        reading, noc, cores, per_barrier = args[:4]
        name = f"{'Read' if reading else 'Write'} DRAM on NoC {noc}, {per_barrier} a barrier{where}"
        return Row(name, len(cores), measured, "GB/s", moving.stream, args)

    for per_barrier, read, write in ((8, 22.1, 36.7), (32, 46.0, 54.9), (128, 63.1, 62.6)):
        yield row("", read, True, 0, range(1), per_barrier)
        yield row("", write, False, 1, range(1), per_barrier)
    for noc, in_row, in_column in ((0, 275, 124), (1, 105, 236)):
        yield row(", one row", in_row, True, noc, range(10), 16)
        yield row(", one column", in_column, True, noc, range(0, 120, 12), 16)
    yield row(", one bank", 63, True, 0, range(10), 16, True)
    yield row(", two rows", 307.4, True, 0, (*range(10), *range(60, 70)), 16)
    yield row(", two columns", 227.6, True, 0, range(0, 120, 6), 16)
    for block, measured in ((8, 32.95), (32, 53.2)):
        name = f"Copy with both movers, {block} a block"
        yield Row(name, 1, measured, "GB/s", moving.both_movers_copy, (block,))
    for noc, read, write in ((0, 423, 178), (1, 246, 313)):
        yield row("", read, True, noc, range(120), 32)
        yield row("", write, False, noc, range(120), 32)


def _messages() -> Iterable[Row]:
    for size, in_row, in_column in ((64, 229, 186), (2048, 251, 207)):
        for line, target, measured in (("row", 1, in_row), ("column", 12, in_column)):
            name = f"Acknowledged write of {size:,} bytes in a {line}"
            yield Row(name, 2, measured, "cycles", moving.acknowledged_write, (target, size))
    for senders, measured in ((1, 95), (8, 208), (118, 1496)):
        yield Row("Increment one word", senders, measured, "cycles", moving.increments, (senders,))
    for tiles, what, each in ((0, "a word", 0.54), (1, "a tile and a word", 1.31)):
        yield Row(f"Broadcast {what}", 6, each, "µs", broadcasting.cast_along_a_panel, (tiles,))
    for tiles, cast, read in ((1, 71.4, 69.5), (12, 250.8, 744.0)):
        for broadcast, how, whole in ((True, "broadcast", cast), (False, "read by all", read)):
            name = f"Row and column blocks of {2 * tiles} KiB, {how}"
            yield Row(name, 108, whole, "µs", broadcasting.rows_and_columns, (tiles, broadcast))


def _compute() -> Iterable[Row]:
    def row(name: str, measured: float, model: Callable[..., float], *args: Any) -> Row:
        return Row(name, 1, measured, "cycles", model, args)

    products = {
        "LoFi": (59.2, 32.4, 19.3),
        "HiFi2": (60.3, 40.8, 36.4),
        "HiFi4": (90.4, 72.8, 68.3),
    }
    for fidelity, figures in products.items():
        for (side, depth), measured in zip(((1, 1), (1, 4), (2, 4)), figures, strict=True):
            name = f"Tile product, {fidelity}, block {side} x {side} x {depth}"
            yield row(name, measured, computing.tile_product, fidelity, side, depth)
    yield row("Unpack a tile", 45, computing.through_registers, 8, 0)
    yield row("Pack a tile", 33, computing.through_registers, 0, 8)
    yield row("Unpack and pack a tile, overlapped", 49, computing.through_registers, 8, 8)
    yield row("Empty round of the registers", 21, computing.through_registers, 0, 0)
    for pages, measured in ((1, 169), (2, 87)):
        yield row(f"Turn of a buffer, {pages} in flight", measured, computing.buffer_turn, pages)
    for call, measured in (("add_binary", 167), ("mul_binary", 167), ("binary_max", 228)):
        yield row(f"`{call}_tile`", measured, computing.vector_call, f"{call}_tile", 0, 1, 0)
    unary = {"recip": 368, "rsqrt": 655, "exp": 990, "sigmoid": 1375, "silu": 1498, "tanh": 2454}
    for call, measured in unary.items():
        yield row(f"`{call}_tile`", measured, computing.vector_call, f"{call}_tile", 0)


ROWS = [*_commands(), *_programs(), *_streams(), *_messages(), *_compute()]


def markdown(rows: Iterable[Row]) -> str:
    lines = [
        "| Workload | Cores | Unit | Measured | Modelled | Error |",
        "|---|--:|---|--:|--:|--:|",
    ]
    lines += [
        f"| {row.workload} | {row.cores} | {row.unit} | {row.measured:g} | {row.modelled:.4g} "
        f"| {round(100 * row.error):+}% |"
        for row in rows
    ]
    return "\n".join(lines)
