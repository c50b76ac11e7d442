"""Between rows and tiles: the unpacker can gather a tile from rows, and the packer can scatter one.

A block is 32 rows of whole tiles, which lie end to end in a buffer whatever the size of its pages.
"""

from collections import defaultdict

import numpy as np

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.chip.races import Access, origin_of
from komorebi_lite.card.compute_unit.matrix import MatrixUnit
from komorebi_lite.card.compute_unit.packer import Packer
from komorebi_lite.card.compute_unit.unit import ComputeUnit, Part
from komorebi_lite.card.compute_unit.unpacker import Operand, Unpacker
from komorebi_lite.card.trace import tile_step
from komorebi_lite.engine.sites import quote
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.tiles import TILE, tilize, untilize


class Tilizer(Part):
    def __init__(
        self, unit: ComputeUnit, unpacker: Unpacker, matrix: MatrixUnit, packer: Packer
    ) -> None:
        super().__init__(unit)
        self._unpacker, self._matrix, self._packer = unpacker, matrix, packer

    def begin_tilize(self, rows: Given, block: Given, out: Given) -> None:
        self._unit.set_up("matrix", "tilize_init", (rows, out), self._width(block))
        self._ring_of_rows(rows)

    def end_tilize(self, rows: Given, out: Given) -> None:
        self._configuration.setups.pop("matrix", None)
        self._unit.set_up("matrix", "tilize_uninit", (rows, out))

    def tilize(self, rows: Given, block: Given, out: Given, i: Given, index: Given) -> None:
        unit, cpu = self._unit, self._cpu
        setup = self._configuration.require("matrix", "tilize_block", ["tilize_init"])
        if (block := self._width(block),) != setup.options:
            raise cpu.fault(
                "no-init",
                f"tilize_block takes rows of {block} tiles, but the unpacker was set up for rows "
                f"of {setup.options[0]}.",
                "it looks for each row in the wrong place, and the tiles are silently scrambled.",
                "Give both calls the rows' length in tiles: the number of columns / 32.",
                also=[("last init", setup.site)],
            )
        self._registers.require_free("tilize_block")
        unit.backlog.resume_unpacker()
        first = cpu.whole(i, "a tile's index") // block * block
        index = cpu.whole(index, "a page's index")
        for place, operand in enumerate(self._gathered(self._ring_of_rows(rows), first, block)):
            unit.acquire()
            self._matrix.bring("tilize_block", operand, 0)
            unit.commit()
            unit.wait()
            unit.backlog.pack(self._packer.pack, 0, out, index + place, True)
            unit.release()

    def begin_untilize(self, tiles: Given, out: Given, block_ct: Given, full_ct: Given) -> None:
        """Without `tiles`, only the packer is set up."""
        self._configuration.require_started("pack_untilize_init")
        block_ct, full_ct = self._width(block_ct), self._width(full_ct)
        if block_ct > self._registers.count or full_ct % block_ct:
            raise self._cpu.fault(
                "argument",
                f"cannot untilize rows of {full_ct} tiles in blocks of {block_ct}.",
                "the kernel does not compile, or its results are wrong.",
                f"block_ct must divide full_ct, and fit the {self._registers.count} registers.",
            )
        self._ring_of_rows(out)
        if tiles is None:
            self._pipeline.configure("pack_untilize_dest_init")
        else:
            self._unit.set_up("matrix", "pack_untilize_init", (tiles,))
        self._unit.backlog.pack(self._set_packer, out, (block_ct, full_ct))

    def end_untilize(self, out: Given) -> None:
        self._unit.reconfigure("pack_untilize_uninit")
        self._unit.backlog.pack(self._set_packer, out, None)

    def untilize(
        self, tiles: Given, rows: Given, out: Given, column: Given, block_ct: Given, full_ct: Given
    ) -> None:
        unit, call = self._unit, "pack_untilize_block"
        self._configuration.require("matrix", call, ["pack_untilize_init", "copy_init"])
        self._registers.require_free(call)
        unit.backlog.resume_unpacker()
        if self._cpu.whole(rows, "a number of rows of tiles") > 1:
            unit.warn(
                f"{call} does the front row of tiles {rows} times over, as on a card. Give it 1 "
                f"row, and pop and push after each.\n{quote(self._cpu.site)}"
            )
        for _ in range(rows):
            unit.acquire()
            for i in range(self._width(block_ct)):
                self._matrix.bring(call, self._unpacker.operand("srca", tiles, i, moved=True), i)
            unit.commit()
            unit.wait()
            unit.backlog.pack(self.scatter, out, 1, column, block_ct, full_ct)
            unit.release()

    def scatter(
        self, out: Given, rows: Given, column: Given, block_ct: Given, full_ct: Given
    ) -> None:
        """Pack `rows` x `block_ct` registers as block `column` of rows of `full_ct` tiles."""
        cpu, ring = self._cpu, self._ring_of_rows(out)
        round = self._registers.packing("pack_untilize_dest")
        column = cpu.whole(column, "a block's number")
        block_ct, full_ct = self._width(block_ct), self._width(full_ct)
        self._require_packer_set(column, block_ct, full_ct)
        self._configuration.require_format("pack", ring)
        rows, format = cpu.whole(rows, "a number of rows of tiles"), FORMATS[ring.format]
        if not rows:
            return
        ring.back_slot(cpu, (rows * full_ct * format.tile_bytes - 1) // ring.page_bytes)
        sources = [self._registers.source(it, round) for it in range(rows * block_ct)]
        blank = memoryview(bytes(format.tile_bytes))
        tiles = b"".join(self._packer.converted(it, blank, ring.format) for it in sources)
        lines = untilize(np.frombuffer(tiles, format.dtype), (rows * TILE, block_ct * TILE))
        masks: dict[int, int] = defaultdict(int)
        for number, line in enumerate(lines):
            start = ring.back_address + (number * (full_ct // block_ct) + column) * line.nbytes
            self._core.l1[start : start + line.nbytes] = line.tobytes()
            for slot, mask in ring.pieces(start, line.nbytes):
                masks[slot] |= mask
        access = Access(cpu, "pack")
        access.origin = frozenset().union(*(it.origin for it in sources))
        access.content = (ring.format, "row")
        ring.write(access, list(masks.items()))
        ring.packed_slots.update(masks)
        if unwritten := next((it.unwritten for it in sources if it.unwritten), None):
            for slot in masks:
                ring.spoil(slot, unwritten)
        pages = tuple((ring.index, slot) for slot in masks)
        for register in range(len(sources)):
            self._pipeline.pack(format.tile_bytes, tile_step(pages, (register,)))

    def _gathered(self, ring: CircularBuffer, first: int, block: int) -> list[Operand]:
        cpu, format = self._cpu, FORMATS[ring.format]
        offset, size = first * format.tile_bytes, block * format.tile_bytes
        pages = -(-(offset + size) // ring.page_bytes)
        ring.front_slot(cpu, pages - 1, f"32 rows of {block} tiles need a wait for {pages} pages. ")
        self._configuration.require_format("srca", ring)
        start = ring.front_address + offset
        pieces = ring.pieces(start, size)
        writes = ring.read(Access(cpu, "unpack"), pieces)
        for write in writes:
            self._unpacker.require_usable(ring, write, positional=False)
            # A packer's pages may well be rows, worked on number by number.
            if write.content == (ring.format, "tile") and write.kind == "read":
                raise cpu.fault(
                    "format",
                    f"tilizes {ring.label}, which was filled with tiles already.",
                    "the numbers are silently scrambled.",
                    'Make the tensor with layout="row", or leave out the tilize.',
                    also=[(f"{write.cpu.actor}'s read", write.site)],
                )
        # A tensor's last block may have fewer than 32 rows, so one written page is enough.
        causes = [ring.unwritten(cpu, slot, "tilizes") for slot, _ in pieces]
        rows = np.frombuffer(self._core.l1[start : start + size], format.dtype).reshape(TILE, -1)
        operands = []
        for place, tile in enumerate(tilize(rows)):
            slot = pieces[place * len(pieces) // block][0]
            operand = Operand(tile.tobytes(), ring.format, (ring.index, slot), origin_of(writes))
            operand.unwritten = causes[0] if all(causes) else None
            operands.append(operand)
        return operands

    def _set_packer(self, out: Given, widths: tuple[int, int] | None) -> None:
        self._configuration.set_format("pack", self._core.buffer(self._cpu, out))
        self._configuration.packs_rows = widths and (widths, self._cpu.site)

    def _require_packer_set(self, column: int, block_ct: Given, full_ct: Given) -> None:
        widths, site = self._configuration.packs_rows or (None, None)
        if widths != (block_ct, full_ct):
            state = "blocks of {} tiles in rows of {}".format(*widths) if widths else "whole tiles"
            raise self._cpu.fault(
                "no-init",
                f"untilizes blocks of {block_ct} tiles in rows of {full_ct}, but the packer is "
                f"set up for {state}.",
                "the rows are silently written in the wrong places.",
                "Give the same block_ct and full_ct to pack_untilize_init (or _dest_init) first.",
                also=[("last init", site)],
            )
        if column >= full_ct // block_ct:
            raise self._cpu.fault(
                "argument",
                f"untilizes block {column}, but the rows have blocks 0 to "
                f"{full_ct // block_ct - 1}.",
                "each row silently runs on into the next.",
                "That argument counts blocks of block_ct tiles, not tiles.",
            )

    def _ring_of_rows(self, index: Given) -> CircularBuffer:
        ring = self._core.buffer(self._cpu, index)
        if FORMATS[ring.format].dtype is None:
            raise self._cpu.fault(
                "format",
                f"{ring.label} is to hold rows, but {ring.format} exists only in tiles.",
                "the bytes are silently misread.",
                "Keep the rows in bfloat16 or float32. The tiles may have another format.",
            )
        return ring

    def _width(self, tiles: Given) -> int:
        if not (tiles := self._cpu.whole(tiles, "a block's width in tiles")):
            raise self._cpu.fault("argument", "a block is at least 1 tile wide.")
        return tiles
