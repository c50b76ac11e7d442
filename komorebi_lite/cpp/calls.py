"""The one table of calls, from which come both the C++ headers and the decoding of a call.

Each line is a C++ declaration. It lands on the role object's method of the same name: arguments go
in order, and template arguments as keywords.
"""

import re
from typing import NamedTuple

from komorebi_lite.cpp.compute_calls import COMPUTE_CALLS
from komorebi_lite.cpp.dataflow_calls import DATAFLOW_CALLS
from komorebi_lite.cpp.print_calls import PRINT_DECLARATIONS

RUNTIME = "km_lite/runtime_calls.h"
"""The header of the calls that kernels make through `km::Reader` and its like."""


def _words(names: str) -> str:
    return ", ".join(f"uint32_t {name}" for name in names.split())


_ARRIVAL = "landing landing_pages per"
_REDUCE = f"{_ARRIVAL} base stride size rank form"
_LIBRARY = [
    f"bool port_emit({_words(f'{_ARRIVAL} cb pages core port slot')})",
    f"bool port_arrive({_words(f'{_ARRIVAL} port wanted')})",
    f"bool port_reduce_arrive({_words(_REDUCE)})",
    f"void port_reduce_begin({_words(_REDUCE)})",
    "uint32_t port_reduce_next()",
    f"bool port_reduce_emit({_words(f'{_REDUCE} cb pages')})",
    f"bool port_reduce_result({_words('cb pages')})",
    *(f"bool broadcast_{it}(uint32_t arg0)" for it in ("begin", "included", "sender", "finish")),
    f"uint32_t broadcast_reserve({_words('arg0 block')})",
    *(f"bool broadcast_{it}({_words('arg0 block')})" for it in ("cast", "arrive")),
    f"bool broadcast_receive({_words('cb pages')})",
    f"void broadcast_done({_words('cb pages')})",
    f"bool broadcast_end({_words('cb pages window blocks')})",
    "void movement_add(uint32_t direction, Accessor accessor, "
    f"{_words('first tiles per_block repetitions mover_a mover_b pattern')})",
    "bool movement_move()",
]
"""These land on `LibraryCalls`."""

_METAL = [
    f"void copy_args({_words('common variable room')})",
    *(
        f"uint32_t buffer_{fact}(uint32_t buffer)"
        for fact in ("format", "page_bytes", "pages", "start", "front", "back")
    ),
    *(f"uint32_t own_noc_{axis}()" for axis in "xy"),
    f"uint64_t bank_address({_words('dram bank address')})",
    f"uint64_t endpoint_address({_words('x y l1_address')})",
    "void assertion_failed()",
    "void lacks(uint32_t feature)",
]
"""These land on `MetalCalls`."""


DECLARATIONS: dict[str, list[str]] = {
    RUNTIME: [
        "bool next_command(km_command_t* command)",
        "void not_attempted()",
        "void end_kernel()",
        "uint32_t me()",
        "uint32_t arg(uint32_t index)",
        "uint32_t get_arg_val(uint32_t index)",
        "uint32_t get_common_arg_val(uint32_t index)",
        "uint32_t get_compile_time_arg_val(uint32_t index)",
        "bool reserve(uint32_t buffer, uint32_t pages)",
        "bool reserve_back(uint32_t buffer, uint32_t pages)",
        "bool wait_front(uint32_t buffer, uint32_t pages, uint32_t times)",
        "void result(uint32_t word)",
        "uint64_t core_noc(uint32_t core, uint32_t l1_address)",
        "uint64_t page_noc_addr(Accessor accessor, uint32_t page, uint32_t offset)",
        "uint32_t get_tile_size(uint32_t buffer)",
        *_LIBRARY,
        *_METAL,
        *PRINT_DECLARATIONS,
    ],
    "api/compute/cb_api.h": [
        "void cb_reserve_back(uint32_t buffer, uint32_t pages)",
        "void cb_push_back(uint32_t buffer, uint32_t pages)",
        "void cb_wait_front(uint32_t buffer, uint32_t pages)",
        "void cb_pop_front(uint32_t buffer, uint32_t pages)",
        "void invalidate_l1_cache()",
    ],
    **DATAFLOW_CALLS,
    **COMPUTE_CALLS,
}

_DECLARATION = re.compile(r"(?:template <(.*)> )?(\w+) (\w+)\((.*)\)")


class Parameter(NamedTuple):
    type: str
    name: str


class Call(NamedTuple):
    header: str
    declaration: str
    name: str
    returns: str
    arguments: tuple[Parameter, ...]
    keywords: tuple[Parameter, ...]


def _parameters(text: str | None) -> tuple[Parameter, ...]:
    written = text.split(", ") if text else []
    return tuple(Parameter(*each.partition(" = ")[0].rsplit(" ", 1)) for each in written)


def _parsed(header: str, declaration: str) -> Call:
    ((template, returns, name, arguments),) = _DECLARATION.findall(declaration)
    return Call(header, declaration, name, returns, _parameters(arguments), _parameters(template))


CALLS = [_parsed(header, line) for header, lines in DECLARATIONS.items() for line in lines]
"""A call's place in this list is its number in a compiled kernel."""
