"""tt-metal's other spellings of compute calls, as C++ in terms of the table's calls.

Each lies in its header, after any calls that the table has there.
"""

_ARITHMETIC = ("add", "sub", "mul")
_PARTS = {"ROW": "rows", "COL": "cols", "SCALAR": "scalar"}


def _form(name: str, words: str, body: str, template: str = "") -> str:
    """A function whose parameters are all words, such as `a b out=16`."""
    parameters = ", ".join(f"uint32_t {word}" for word in words.split())
    prefix = template and f"template <{template}> "
    return f"{prefix}KM_INLINE void {name}({parameters}) {{ {body} }}"


def _each(call: str) -> str:
    return f"for (uint32_t k = 0; k < n; ++k) {call};"


def _if_changed(call: str) -> str:
    """Given the old buffer too, a card trusts it, and does nothing if the formats agree."""
    body = f"if (km_lite::buffer_format(old) != km_lite::buffer_format(buffer)) {call}(buffer);"
    return _form(call, "old buffer", body)


def _older_broadcast_inits(op: str) -> list[str]:
    return [
        _form(f"{op}_{infix}bcast_{part}_init_short", "a b", f"{op}_bcast_{part}_init(a, b);")
        for part in _PARTS.values()
        for infix in (("", "tiles_") if part == "scalar" else ("",))
    ]


_BROADCAST_INIT = " ".join(
    f"if constexpr (op == ELW{op.upper()} && part == BroadcastType::{kind}) "
    f"{op}_bcast_{part}_init(a, b);"
    for op in _ARITHMETIC
    for kind, part in _PARTS.items()
)

COMPUTE_FORMS: dict[str, list[str]] = {
    "api/compute/compute_kernel_hw_startup.h": [
        "enum EltwiseBinaryType { ELWMUL, ELWDIV, ELWADD, ELWSUB };",
    ],
    "api/compute/reg_api.h": [
        _form("acquire_dst", "", "tile_regs_acquire(); tile_regs_wait();"),
        _form("release_dst", "", "tile_regs_commit(); tile_regs_release();"),
    ],
    "api/compute/pack.h": [
        "struct ReluConfig { bool on; static constexpr ReluConfig none() { return {false}; } "
        "static constexpr ReluConfig zero() { return {true}; } };",
        "struct ReluType { static constexpr ReluConfig NO_RELU{false}, ZERO_RELU{true}; };",
        *(
            f"KM_INLINE void {name}(ReluConfig config) {{ pack_relu_config(config.on); }}"
            for name in ("pack_relu_config", "llk_pack_relu_config")
        ),
        _form("llk_pack_reconfig_l1_acc", "on", "pack_reconfig_l1_acc(on);"),
        *(
            _form(name, "dst out n", _each("pack_tile(dst + k, out)"))
            for name in ("pack_block", "pack_tile_block")
        ),
    ],
    "api/compute/reconfig_data_format.h": [
        *map(_if_changed, ("reconfig_data_format_srca", "reconfig_data_format_srcb")),
        _if_changed("pack_reconfig_data_format"),
        _form(
            "reconfig_data_format",
            "a b",
            "order == SrcOrder::Reverse ? reconfig_data_format(b, a) : reconfig_data_format(a, b);",
            "SrcOrder order",
        ),
        _form(
            "reconfig_data_format",
            "old_a a old_b b",
            "if constexpr (order == SrcOrder::Reverse) reconfig_data_format(old_b, b, old_a, a); "
            "else { reconfig_data_format_srca(old_a, a); reconfig_data_format_srcb(old_b, b); }",
            "SrcOrder order = SrcOrder::Regular",
        ),
    ],
    "api/compute/eltwise_binary.h": [
        *(
            _form(f"{op}_tiles_init", f"a b adds={int(op == 'mul')}", f"{op}_init(a, b, adds);")
            for op in _ARITHMETIC
        ),
        *(
            _form(f"{op}_block", "a b i j dst n", _each(f"{op}_tiles(a, b, i + k, j + k, dst + k)"))
            for op in _ARITHMETIC
        ),
        _form(
            "binary_tiles_init",
            "a b adds=0",
            " ".join(f"if (op == ELW{it.upper()}) {it}_init(a, b, adds);" for it in _ARITHMETIC),
            "bool full_init, EltwiseBinaryType op",
        ),
    ],
    "api/compute/tile_move_copy.h": [
        _form("copy_tile_init", "buffer", "copy_init(buffer);"),
        _form(
            "copy_tile_to_dst_init_short",
            "buffer transpose=0 within_faces=0",
            "copy_init(buffer, transpose, within_faces);",
        ),
        _form(
            "copy_tile_to_dst_init_short_with_dt",
            "old buffer transpose=0",
            "reconfig_data_format_srca(old, buffer); copy_init(buffer, transpose);",
        ),
        *(
            _form(name, "buffer i dst n", _each("copy_tile(buffer, i + k, dst + k)"))
            for name in ("copy_block", "copy_block_matmul_partials")
        ),
    ],
    "api/compute/eltwise_unary/eltwise_unary.h": [
        "#include <api/compute/tile_move_copy.h>",
        *(
            _form(name, "in out", "binary_op_init_common(in, in, out); copy_init(in);")
            for name in ("unary_op_init_common", "init_sfpu")
        ),
    ],
    # tt-metal's picks its headers by defines, to save compile time.
    "api/compute/eltwise_unary/sfpu_split_includes.h": [
        "#include <api/compute/compute_kernel_api.h>",
        *(
            f"#include <api/compute/eltwise_unary/{name}.h>"
            for name in ("exp", "recip", "relu", "gelu", "sqrt", "rsqrt", "negative", "fill")
        ),
        "#include <api/compute/eltwise_unary/binop_with_scalar.h>",
    ],
    "api/compute/common_globals.h": [],
    "api/compute/src_order.h": [],
    "api/compute/bcast.h": [
        *(line for op in _ARITHMETIC for line in _older_broadcast_inits(op)),
        _form(
            "init_bcast",
            "a b out",
            f"binary_op_init_common(a, b, out); {_BROADCAST_INIT}",
            "EltwiseBinaryType op, BroadcastType part",
        ),
    ],
    "api/compute/transpose_wh.h": [
        "#include <api/compute/transpose.h>",
        _form(
            "transpose_wh_init", "in out", "binary_op_init_common(in, in, out); transpose_init(in);"
        ),
        _form("transpose_wh_init_short", "in", "transpose_init(in);"),
        _form("transpose_wh_tile", "in i dst", "transpose_tile(in, i, dst);"),
    ],
    "api/compute/reduce.h": [_form("reduce_uninit", "buffer", "reduce_uninit();")],
    "api/compute/tilize.h": [
        _form(
            "tilize_init_short_with_dt",
            "old rows block out",
            "reconfig_data_format_srca(old, rows); tilize_init(rows, block, out);",
        ),
    ],
}
