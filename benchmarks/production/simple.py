"""The example operation, and the two matmuls in which each core reads for itself."""

from benchmarks.production.hosting import (
    BUFFERS,
    MATMUL,
    Array,
    Copies,
    Outcome,
    accessors,
    buffer,
    each_of,
    largest_divisor,
    on_card,
    operands,
    run,
    shipped,
    subblock,
    tiles,
)
from komorebi_lite import metal as ttnn
from komorebi_lite.card import grid

READER, WRITER = ttnn.ReaderConfigDescriptor(), ttnn.WriterConfigDescriptor()
COMPUTE = ttnn.ComputeConfigDescriptor()


def example(values: Array, defines: dict[str, str] | None = None) -> Outcome:
    """A copy, or the vector calls in `SFPU_OP_CHAIN_0`. Each core walks along one bank of DRAM."""
    folder, device = "examples/example/device/kernels", ttnn.open_device()
    source, out = on_card(device, values), on_card(device, values * 0)
    kernels = []
    cores = [ttnn.CoreCoord(bank, 0) for bank in range(min(source.pages, grid.BANKS))]
    count = {core: len(range(core.x, source.pages, grid.BANKS)) for core in cores}
    for name, config, tensor in [("reader", READER, source), ("writer", WRITER, out)]:
        words = {
            core: [tensor.address, *device.dram_core_from_dram_channel(core.x), count[core]]
            for core in cores
        }
        kernels.append(shipped(f"{folder}/dataflow/{name}_unary", config, words))
    for share in set(count.values()):
        words = {core: [] for core in cores if count[core] == share}
        options = {"compile_time_args": [share, 1], "defines": defines or {}}
        kernels.append(shipped(f"{folder}/compute/eltwise_sfpu", COMPUTE, words, None, **options))
    cbs = [buffer(each_of(cores), 2, index) for index in (0, 2)]
    return run([source, out], ttnn.ProgramDescriptor(kernels, [], cbs, "ttnn's example"))


def tile_by_tile(a: Array, b: Array, copies: Copies | None = None) -> Outcome:
    """`bmm`: the product's tiles are shared out, and each is made from a row and a column."""
    device = ttnn.open_device()
    left, right, out = tensors = operands(device, a, b)
    mt, kt, nt = map(tiles, (*a.shape, b.shape[1]))
    _, used, *groups, more, fewer = ttnn.split_work_to_cores(
        device.compute_with_storage_grid_size(), mt * nt
    )
    reads, writes, kernels, start = {}, {}, [], 0
    for group, count in zip(groups, (more, fewer), strict=True):
        for core in group:
            shape = [mt, kt, nt, mt * kt, kt * nt, 1, True]
            reads[core] = [left.address, right.address, *shape, start, count, mt * nt]
            writes[core] = [count, start]
            start += count
        if count:
            cores, words = dict.fromkeys(group, ()), [1, 1, kt, count]
            path = f"{MATMUL}/compute/bmm"
            kernels.append(shipped(path, COMPUTE, cores, copies, compile_time_args=words))
    kernels += [
        shipped(
            f"{MATMUL}/dataflow/reader_bmm_8bank_output_tiles_partitioned",
            *(READER, reads, copies),
            compile_time_args=[a.shape[1] % ttnn.TILE_SIZE, 0, *accessors(left, right)],
        ),
        shipped(
            f"{MATMUL}/dataflow/writer_unary_interleaved_start_id",
            *(WRITER, writes, copies),
            runtime_arg_names=["num_pages", "start_id"],
            dfb_bindings={"out": BUFFERS["cb_out"]},
            tensor_bindings={"output": out},
        ),
    ]
    cbs = [buffer(used, 2, BUFFERS[name]) for name in ("cb_in0", "cb_in1", "cb_out")]
    return run(tensors, ttnn.ProgramDescriptor(kernels, [], cbs, "ttnn's bmm"))


def in_blocks(a: Array, b: Array, copies: Copies | None = None) -> Outcome:
    """`bmm_large_block_zm`: a block to a core. Its kernels cannot pad, so the blocks divide."""
    left, right, out = tensors = operands(ttnn.open_device(), a, b)
    mt, kt, nt = map(tiles, (*a.shape, b.shape[1]))
    # Half of the grid each way, so that a block is several tiles even in a small product.
    rows, columns = largest_divisor(mt, grid.ROWS // 2), largest_divisor(nt, grid.COLUMNS // 2)
    high, wide, deep = mt // rows, nt // columns, largest_divisor(kt, 2)
    h, w = subblock(high, wide, 8)
    reads, writes = {}, {}
    for core in ttnn.CoreRange((0, 0), (columns - 1, rows - 1)):
        top, first = core.y * high, core.x * wide
        reads[core] = [
            *(left.address, top * kt, 1, kt, deep, deep, high, deep * high),
            *(right.address, first, 1, nt, deep * nt, wide, deep, deep * wide),
            *(kt // deep, mt * kt, kt * nt, 1, True),
        ]
        writes[core] = [
            *(out.address, top * nt + first, 1, nt, w, h * nt),
            *(w, h, w * h, wide // w, high // h, mt * nt, 1),
        ]
    blocks = [deep, high // h, high * deep, h * deep, wide // w, wide * deep, wide, kt // deep]
    kernels = [
        shipped(f"{MATMUL}/{path}", config, words, copies, compile_time_args=fixed)
        for path, config, words, fixed in [
            ("dataflow/reader_bmm_tile_layout", READER, reads, accessors(left, right)),
            ("dataflow/writer_bmm_tile_layout", WRITER, writes, accessors(out)),
            (
                "compute/bmm_large_block_zm",
                COMPUTE,
                {it: [] for it in reads},
                [*blocks, h, w, h * w, 1],
            ),
        ]
    ]
    cores = each_of(list(reads))
    cbs = [
        buffer(cores, 2 * high * deep, BUFFERS["cb_in0"]),
        buffer(cores, 2 * wide * deep, BUFFERS["cb_in1"]),
        buffer(cores, high * wide, BUFFERS["cb_out"], BUFFERS["cb_intermed0"]),
    ]
    return run(tensors, ttnn.ProgramDescriptor(kernels, [], cbs, "ttnn's matmul in blocks"))
