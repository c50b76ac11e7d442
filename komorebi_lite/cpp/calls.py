"""The one table of calls, from which come both the C++ headers and the decoding of a call.

Each line is a C++ declaration. It lands on the role object's method of the same name: arguments go
in order, and template arguments as keywords.
"""

import re
from typing import NamedTuple

_SEMAPHORE = "volatile uint32_t* l1_address"
_TWO_TILES = "uint32_t first, uint32_t second, uint32_t i, uint32_t j, uint32_t dst"
_MULTICAST = "uint32_t l1_address, uint64_t multicast_address"
_REDUCTION = "template <PoolType pool, ReduceDim dim>"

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


def _unary(op: str, approx: str = "false") -> list[str]:
    template = f"template <bool approx = {approx}>"
    return [f"{template} void {op}_tile_init()", f"{template} void {op}_tile(uint32_t dst)"]


def _binary(name: str) -> list[str]:
    return [f"void {name}_init()", f"void {name}(uint32_t first, uint32_t second, uint32_t out)"]


def _broadcasts(op: str) -> list[str]:
    lines = [f"template <BroadcastType broadcast> void {op}_tiles_bcast({_TWO_TILES})"]
    for part in ("rows", "cols", "scalar"):
        lines.append(f"void {op}_bcast_{part}_init(uint32_t first, uint32_t second)")
        lines.append(f"void {op}_tiles_bcast_{part}({_TWO_TILES})")
    return lines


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
        *_LIBRARY,
    ],
    "api/compute/cb_api.h": [
        "void cb_reserve_back(uint32_t buffer, uint32_t pages)",
        "void cb_push_back(uint32_t buffer, uint32_t pages)",
        "void cb_wait_front(uint32_t buffer, uint32_t pages)",
        "void cb_pop_front(uint32_t buffer, uint32_t pages)",
        "uint32_t get_tile_size(uint32_t buffer)",
        "void invalidate_l1_cache()",
    ],
    "api/dataflow/dataflow_api.h": [
        "uint32_t get_write_ptr(uint32_t buffer)",
        "uint32_t get_read_ptr(uint32_t buffer)",
        "bool cb_pages_reservable_at_back(uint32_t buffer, uint32_t pages)",
        "bool cb_pages_available_at_front(uint32_t buffer, uint32_t pages)",
        *(
            f"void noc_async_{way}_{unit}(uint32_t page, Accessor accessor, uint32_t l1_address)"
            for way in ("read", "write")
            for unit in ("page", "tile")
        ),
        "void noc_async_read_barrier()",
        "void noc_async_write_barrier()",
        "void noc_async_writes_flushed()",
        "void noc_async_atomic_barrier()",
        "uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t l1_address)",
        "uint64_t get_noc_multicast_addr(uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, "
        "uint32_t l1_address)",
        "void noc_async_read(uint64_t noc_address, uint32_t l1_address, uint32_t size)",
        "void noc_async_write(uint32_t l1_address, uint64_t noc_address, uint32_t size)",
        "void noc_semaphore_set_remote(uint32_t l1_address, uint64_t noc_address)",
        *(
            f"void {name}{suffix}({_MULTICAST}, {size}uint32_t dests, bool linked = false)"
            for name, size in [
                ("noc_async_write_multicast", "uint32_t size, "),
                ("noc_semaphore_set_multicast", ""),
            ]
            for suffix in ("", "_loopback_src")
        ),
        "uint32_t get_semaphore(uint32_t index)",
        f"void noc_semaphore_set({_SEMAPHORE}, uint32_t value)",
        f"void noc_semaphore_wait({_SEMAPHORE}, uint32_t value)",
        f"void noc_semaphore_wait_min({_SEMAPHORE}, uint32_t value)",
        "void noc_semaphore_inc(uint64_t noc_address, uint32_t amount)",
    ],
    "api/compute/compute_kernel_hw_startup.h": [
        "template <SrcOrder order = SrcOrder::Regular> "
        f"void compute_kernel_hw_startup(uint32_t first, {second}uint32_t out)"
        for second in ("uint32_t second, ", "")
    ],
    "api/compute/reg_api.h": [
        f"void tile_regs_{step}()" for step in ("acquire", "commit", "wait", "release")
    ],
    "api/compute/pack.h": [
        "template <bool out_of_order_output = false> "
        "void pack_tile(uint32_t dst, uint32_t out, uint32_t index = 0)",
        "void pack_reconfig_l1_acc(uint32_t on)",
    ],
    "api/compute/reconfig_data_format.h": [
        "void reconfig_data_format(uint32_t srca, uint32_t srcb)",
        "void reconfig_data_format_srca(uint32_t buffer)",
        "void reconfig_data_format_srcb(uint32_t buffer)",
        "void pack_reconfig_data_format(uint32_t out)",
    ],
    "api/compute/eltwise_binary.h": [
        line
        for op, adds in [("add", "false"), ("sub", "false"), ("mul", "true")]
        for line in (
            f"void {op}_init(uint32_t first, uint32_t second, bool acc_to_dest = {adds})",
            f"void {op}_tiles({_TWO_TILES})",
        )
    ],
    "api/compute/matmul.h": [
        "void matmul_init(uint32_t left, uint32_t right, uint32_t transpose = 0)",
        "void matmul_tiles(uint32_t left, uint32_t right, uint32_t i, uint32_t j, uint32_t dst)",
        "void matmul_block_init(uint32_t left, uint32_t right, uint32_t transpose = 0, "
        "uint32_t ct = 1, uint32_t rt = 1, uint32_t kt = 1)",
        "void matmul_block(uint32_t left, uint32_t right, uint32_t i, uint32_t j, uint32_t dst, "
        "uint32_t transpose, uint32_t ct, uint32_t rt, uint32_t kt)",
    ],
    "api/compute/tile_move_copy.h": [
        "void copy_init(uint32_t buffer)",
        "void copy_tile(uint32_t buffer, uint32_t i, uint32_t dst)",
    ],
    "api/compute/transpose.h": [
        "void transpose_init(uint32_t buffer)",
        "void transpose_tile(uint32_t buffer, uint32_t i, uint32_t dst)",
    ],
    "api/compute/bcast.h": [line for op in ("add", "sub", "mul") for line in _broadcasts(op)],
    "api/compute/reduce.h": [
        f"{_REDUCTION} void reduce_init(uint32_t buffer, uint32_t scaler, uint32_t out)",
        f"{_REDUCTION} void reduce_tile(uint32_t buffer, uint32_t scaler, uint32_t i, uint32_t j, "
        "uint32_t dst)",
        "void reduce_uninit()",
    ],
    "api/compute/compute_kernel_api.h": [
        line for op in ("sigmoid", "silu", "tanh", "log", "square", "abs") for line in _unary(op)
    ],
    **{
        f"api/compute/eltwise_unary/{op}.h": _unary(op, "true" if op == "gelu" else "false")
        for op in ("exp", "recip", "relu", "gelu", "sqrt", "rsqrt", "negative")
    },
    "api/compute/eltwise_unary/fill.h": [
        "void fill_tile_init()",
        "void fill_tile(uint32_t dst, float value)",
    ],
    "api/compute/eltwise_unary/binop_with_scalar.h": [
        "void binop_with_scalar_tile_init()",
        *(
            f"void {op}_unary_tile(uint32_t dst, uint32_t bits)"
            for op in ("add", "sub", "mul", "div")
        ),
    ],
    "api/compute/eltwise_binary_sfpu.h": [
        line for op in ("add", "sub", "mul", "div") for line in _binary(f"{op}_binary_tile")
    ],
    "api/compute/binary_max_min.h": _binary("binary_max_tile"),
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
