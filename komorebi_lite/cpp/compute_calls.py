"""The compute kernel's part of the table of calls."""

_TWO_TILES = "uint32_t first, uint32_t second, uint32_t i, uint32_t j, uint32_t dst"
_REDUCTION = "template <PoolType pool, ReduceDim dim>"
_WIDTHS = "template <uint32_t block_ct = 8, uint32_t full_ct = block_ct>"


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


COMPUTE_CALLS: dict[str, list[str]] = {
    "api/compute/compute_kernel_hw_startup.h": [
        *(
            "template <SrcOrder order = SrcOrder::Regular> "
            f"void compute_kernel_hw_startup(uint32_t first, {second}uint32_t out)"
            for second in ("uint32_t second, ", "")
        ),
        "void binary_op_init_common(uint32_t first, uint32_t second, uint32_t out = 16)",
    ],
    "api/compute/reg_api.h": [
        f"void tile_regs_{step}()" for step in ("acquire", "commit", "wait", "release")
    ],
    "api/compute/pack.h": [
        "template <bool out_of_order_output = false> "
        "void pack_tile(uint32_t dst, uint32_t out, uint32_t index = 0)",
        "void pack_reconfig_l1_acc(uint32_t on)",
        "void pack_relu_config(uint32_t on)",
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
        "void copy_init(uint32_t buffer, uint32_t transpose = 0, uint32_t within_faces = 0)",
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
    "api/compute/tilize.h": [
        "void tilize_init(uint32_t rows, uint32_t block, uint32_t out)",
        "void tilize_block(uint32_t rows, uint32_t block, uint32_t out, uint32_t i = 0, "
        "uint32_t index = 0)",
        "void tilize_uninit(uint32_t rows, uint32_t out)",
    ],
    "api/compute/pack_untilize.h": [
        f"{_WIDTHS} void pack_untilize_init(uint32_t tiles, uint32_t out)",
        f"{_WIDTHS} void pack_untilize_block(uint32_t tiles, uint32_t rows, uint32_t out, "
        "uint32_t column = 0)",
        f"{_WIDTHS} void pack_untilize_dest_init(uint32_t out)",
        f"{_WIDTHS} void pack_untilize_dest(uint32_t out, uint32_t rows = 1, uint32_t column = 0)",
        "void pack_untilize_uninit(uint32_t out)",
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
