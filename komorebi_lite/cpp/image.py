"""A compiled kernel, and where its parts lie in its CPU's memory.

L1 takes the addresses from 0. Everything else is far from it and from each other, so that a
pointer which runs off the end of one part finds nothing.
"""

from pathlib import Path
from typing import Any, NamedTuple

CODE_START = 0x0100_0000
DATA_START = 0xFFC0_0000
DATA_BYTES = 65_536
STACK_START = 0xFFB0_0000
STACK_BYTES = 65_536
MAILBOX_WORDS = 16
"""The mailbox of calls is the first thing in the data, and its words have 64 bits."""

LINKER_SCRIPT = f"""
ENTRY(km_start)
SECTIONS {{
    .text {CODE_START:#x} : {{ KEEP(*(.start)) *(.text .text.*) }}
    .rodata : {{
        *(.rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
        km_constructors = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        km_constructors_end = .;
    }}
    .data {DATA_START:#x} : {{
        km_mailbox = .;
        QUAD(0)
        . += {8 * (MAILBOX_WORDS - 1)};
        *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*)
    }}
    /DISCARD/ : {{ *(.eh_frame) }}
}}
"""


class Image(NamedTuple):
    code: bytes
    """The instructions, then the constants."""
    data: bytes
    lines: list[tuple[str, int] | None]
    """For each instruction, the kernel's file and line that it came from."""


def read_elf(path: Path, files: set[str]) -> Image:
    """The image in a linked program, with the lines of those files."""
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as stream:
        elf: Any = ELFFile(stream)
        text, constants, data = map(elf.get_section_by_name, (".text", ".rodata", ".data"))
        code = text.data().ljust(constants["sh_addr"] - CODE_START, b"\0") + constants.data()
        lines: list[tuple[str, int] | None] = [None] * (text["sh_size"] // 4)
        dwarf = elf.get_dwarf_info()
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            folders = [b"", *program["include_directory"]]
            names = [
                Path(folders[file.dir_index].decode(), file.name.decode()).as_posix()
                for file in program["file_entry"]
            ]
            rows = [entry.state for entry in program.get_entries() if entry.state]
            line = None
            for row, following in zip(rows, rows[1:], strict=False):
                # Code that has no line, or a library's, counts as part of the line before it.
                if row.end_sequence:
                    line = None
                elif row.line and names[row.file - 1] in files:
                    line = (names[row.file - 1], row.line)
                if line and row.address >= CODE_START:
                    for address in range(row.address, following.address, 4):
                        lines[(address - CODE_START) // 4] = line
        return Image(code, data.data(), lines)
