"""The headers that a kernel is compiled with: those of include/, and those made from the table."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from komorebi_lite.card import grid
from komorebi_lite.card.compute_unit.configuration import (
    BroadcastType,
    PoolType,
    ReduceDim,
    SrcOrder,
)
from komorebi_lite.cpp.calls import CALLS, DECLARATIONS, RUNTIME, Call
from komorebi_lite.cpp.compute_forms import COMPUTE_FORMS
from komorebi_lite.cpp.metal_calls import DATA_FORMATS
from komorebi_lite.cpp.print_calls import PrintKind

ENUMS = {enum.__name__: enum for enum in (SrcOrder, PoolType, ReduceDim, BroadcastType, PrintKind)}

_INCLUDE = Path(__file__).with_name("include")
_BUFFERS, _DATAFLOW = "api/compute/cb_api.h", "api/dataflow/dataflow_api.h"
_COMMON = "api/compute/common.h"
_NAMES_A_NOC = re.compile(r"get_noc_.*|noc_async_.*(?<!_page)(?<!_tile)|noc_semaphore_(inc|set_.*)")
_IN_COMMON = [
    f"api/compute/{name}.h"
    for name in ("cb_api", "compute_kernel_hw_startup", "reg_api", "pack", "reconfig_data_format")
]
_OTHER_NAMES: dict[str, list[str]] = {
    # Every kernel already has as much of these as the emulator does.
    **{
        name: []
        for name in """
            hostdevcommon/kernel_structs.h hostdevcommon/common_values.hpp api/compile_time_args.h
            api/debug/assert.h api/debug/waypoint.h api/debug/kernel_profiler.hpp api/alignment.h
            tools/profiler/kernel_profiler.hpp api/remote_circular_buffer.h
            internal/risc_attribs.h risc_common.h tensix_types.h
        """.split()  # noqa: SIM905
    },
    "api/semaphore.h": ["api/dataflow/noc_semaphore.h"],
    "ckernel_defs.h": ["ckernel.h"],
    "api/dataflow/dataflow_buffer.h": ["api/dataflow/circular_buffer.h"],
    "api/tensor/tensor_accessor.h": [_DATAFLOW],
    "api/tensor/tensor_accessor_args.h": [_DATAFLOW],
    "api/tensor/noc_traits.h": ["api/dataflow/noc.h"],
    "api/dataflow/endpoints.h": ["api/dataflow/noc.h"],
    # Where the objects were when they first came out.
    "experimental/core_local_mem.h": ["api/core_local_mem.h"],
    "experimental/tensor.h": ["api/dataflow/noc.h"],
    **{
        f"experimental/{name}.h": [f"api/dataflow/{name}.h"]
        for name in ("noc", "noc_semaphore", "endpoints", "circular_buffer", "dataflow_buffer")
    },
}


@cache
def headers() -> dict[str, bytes]:
    """Each header's text by its include path. A file follows the table's calls of that name."""
    made = {header: _header(header) for header in DECLARATIONS | COMPUTE_FORMS}
    made |= {name: _text(_includes(paths)) for name, paths in _OTHER_NAMES.items()}
    made["km_lite/numbers.h"] = _text(_numbers())
    made[_COMMON] = _text(_includes(_IN_COMMON))
    made["km_lite/enums.h"] = _text(
        f"enum class {name} {{ {', '.join(f'{each.name} = {each.value}' for each in enum)} }};"
        for name, enum in ENUMS.items()
    )
    for path in sorted(path for path in _INCLUDE.rglob("*") if path.is_file()):
        name = path.relative_to(_INCLUDE).as_posix()
        made[name] = made.get(name, b"") + path.read_bytes()
    return made


def _numbers() -> list[str]:
    """tt-metal's enums of buffers and formats, and the card's sizes."""
    kinds = {"in": 0, "param": 8, "out": 16, "intermed": 24}
    older = (f"c_{kind}{n} = {first + n}" for kind, first in kinds.items() for n in range(8))
    formats = (f"{name} = {code}" for name, code in DATA_FORMATS.items())
    sizes = {
        "NUM_DRAM_BANKS": grid.BANKS,
        "NUM_L1_BANKS": grid.CORES,
        "DRAM_ALIGNMENT": grid.DRAM_ALIGNMENT,
        "L1_ALIGNMENT": grid.L1_ALIGNMENT,
    }
    return [
        f"namespace km_lite {{ constexpr uint32_t columns = {grid.COLUMNS}; }}",
        "namespace tt {",
        f"enum CBIndex : uint8_t {{ {', '.join(f'c_{n}' for n in range(64))} }};",
        f"enum CB : uint8_t {{ {', '.join(older)} }};",
        "}",
        f"enum class DataFormat : uint8_t {{ {', '.join(formats)} }};",
        *(f"#ifndef {it}\nconstexpr uint32_t {it} = {size};\n#endif" for it, size in sizes.items()),
    ]


def _header(header: str) -> bytes:
    stubs = [_stub(number, call) for number, call in enumerate(CALLS) if call.header == header]
    if header == RUNTIME:
        return _text(["namespace km_lite {", *stubs, "}"])
    needs = [_BUFFERS, "km_lite/accessor.h"] if header == _DATAFLOW else [_COMMON]
    return _text(
        [*_includes([] if header == _BUFFERS else needs), *stubs, *COMPUTE_FORMS.get(header, ())]
    )


def _stub(number: int, call: Call) -> str:
    words = [str(number)]
    for kind, name in call.arguments + call.keywords:
        words += [f"{name}.address", f"{name}.page_bytes"] if kind == "Accessor" else [name]
    declaration = call.declaration.replace("Accessor", "km_lite::Accessor").replace(
        f"{call.returns} {call.name}(", f"KM_INLINE {call.returns} {call.name}("
    )
    body = f"return ({call.returns})km_lite::call({', '.join(words)});"
    if call.header == _DATAFLOW and _NAMES_A_NOC.fullmatch(call.name):
        # tt-metal's template arguments and virtual channel only tune the transfer.
        comma = ", " if call.arguments else ""
        declaration = f"template <auto...> {declaration[:-1]}{comma}KM_ON_NOC)"
        body = body if call.name.startswith("get_") else f"km_lite::require_own(noc); {body}"
    return f"{declaration} {{ {body} }}"


def _includes(paths: Iterable[str]) -> list[str]:
    return [f"#include <{path}>" for path in paths]


def _text(lines: Iterable[str]) -> bytes:
    return "\n".join(["#pragma once", *lines, ""]).encode()
