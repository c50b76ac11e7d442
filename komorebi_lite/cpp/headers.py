"""The headers that a kernel is compiled with: those of include/, and those made from the table."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from komorebi_lite.card.compute_unit.configuration import (
    BroadcastType,
    PoolType,
    ReduceDim,
    SrcOrder,
)
from komorebi_lite.cpp.calls import CALLS, DECLARATIONS, RUNTIME, Call

ENUMS = {enum.__name__: enum for enum in (SrcOrder, PoolType, ReduceDim, BroadcastType)}

_INCLUDE = Path(__file__).with_name("include")
_BUFFERS, _DATAFLOW = "api/compute/cb_api.h", "api/dataflow/dataflow_api.h"
_COMMON = "api/compute/common.h"
_IN_COMMON = [
    f"api/compute/{name}.h"
    for name in ("cb_api", "compute_kernel_hw_startup", "reg_api", "pack", "reconfig_data_format")
]


@cache
def headers() -> dict[str, bytes]:
    """Each header's text by its include path."""
    made = {header: _header(header) for header in DECLARATIONS}
    made[_COMMON] = _text(_includes(_IN_COMMON))
    made["km_lite/enums.h"] = _text(
        f"enum class {name} {{ {', '.join(f'{each.name} = {each.value}' for each in enum)} }};"
        for name, enum in ENUMS.items()
    )
    files = sorted(path for path in _INCLUDE.rglob("*") if path.is_file())
    return made | {path.relative_to(_INCLUDE).as_posix(): path.read_bytes() for path in files}


def _header(header: str) -> bytes:
    stubs = [_stub(number, call) for number, call in enumerate(CALLS) if call.header == header]
    if header == RUNTIME:
        return _text(["namespace km_lite {", *stubs, "}"])
    needs = [_BUFFERS, "km_lite/accessor.h"] if header == _DATAFLOW else [_COMMON]
    return _text([*_includes([] if header == _BUFFERS else needs), *stubs])


def _stub(number: int, call: Call) -> str:
    words = [str(number)]
    for kind, name in call.arguments + call.keywords:
        words += [f"{name}.address", f"{name}.page_bytes"] if kind == "Accessor" else [name]
    declaration = call.declaration.replace("Accessor", "km_lite::Accessor").replace(
        f"{call.returns} {call.name}(", f"KM_INLINE {call.returns} {call.name}("
    )
    return f"{declaration} {{ return ({call.returns})km_lite::call({', '.join(words)}); }}"


def _includes(paths: Iterable[str]) -> list[str]:
    return [f"#include <{path}>" for path in paths]


def _text(lines: Iterable[str]) -> bytes:
    return "\n".join(["#pragma once", *lines, ""]).encode()
