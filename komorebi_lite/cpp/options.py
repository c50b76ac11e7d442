"""What a program tells the compiler about one kernel on one core."""

import json

from komorebi_lite.card.program import CoreProgram
from komorebi_lite.cpp.metal_calls import format_code
from komorebi_lite.numerics.formats import FORMATS

# One thread stands for compute's three CPUs, so it takes the code of each.
_CPUS = {
    "reader": ["COMPILE_FOR_NCRISC"],
    "writer": ["COMPILE_FOR_BRISC"],
    "compute": ["COMPILE_FOR_TRISC", "TRISC_UNPACK", "TRISC_MATH", "TRISC_PACK"],
}


def options_for(program: CoreProgram, role: str) -> list[str]:
    """The macros, tt-metal's and the kernel's own, and the tables that km_lite's headers read."""
    settings = program.settings[role]
    macros = {
        **dict.fromkeys(["ARCH_BLACKHOLE", "KERNEL_BUILD", "TENSIX_FIRMWARE", *_CPUS[role]], 1),
        "NOC_INDEX": settings.noc,
        **settings.defines,
        f"KM_ROLE_{role.upper()}": 1,
        "KM_COMPILE_ARGS": "".join(f"{word % 2**32}u," for word in program.compile_args[role]),
        "KM_NAMED_ARGS": "".join(
            f"{{{json.dumps(name)},{word}u}}," for name, word in settings.named_args.items()
        ),
        "KM_BUFFERS": "".join(
            f"{{{it.index},{format_code(it.format)},{FORMATS[it.format].tile_bytes}}},"
            for it in program.buffers
        ),
    }
    if role == "compute":
        macros.setdefault("DST_ACCUM_MODE", bool(program.compute.get("fp32_dest_acc_en")))
        macros["KM_APPROX"] = bool(program.compute.get("math_approx_mode"))
    return [
        f"-D{name}={int(value) if isinstance(value, bool) else value}"
        for name, value in macros.items()
    ]
