"""tt-metal's launch, with kernels in Python."""

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import metal as ttnn

Range = ttnn.CoreRange
READER, WRITER = ttnn.ReaderConfigDescriptor(), ttnn.WriterConfigDescriptor()
VALUES = np.random.default_rng(0).integers(-99, 99, (70, 100)).astype(np.float32)


def cores(*ranges):
    return ttnn.CoreRangeSet([Range(*corners) for corners in ranges])


def kernel(source, where, config, **more):
    return ttnn.KernelDescriptor(kernel_source=source, core_ranges=where, config=config, **more)


def buffer(where, *indices, size=4096):
    formats = [ttnn.CBFormatDescriptor(index, ttnn.bfloat16, 2048) for index in indices]
    return ttnn.CBDescriptor(total_size=size, core_ranges=where, format_descriptors=formats)


def pages(core):
    return range(core.get_arg_val(0), core.get_arg_val(0) + core.get_arg_val(1))


def fetch(core):
    ring = core.get_named_compile_time_arg_val("ring")
    for page in pages(core):
        core.cb_reserve_back(ring, 1)
        source = core.accessor(core.get_common_arg_val(0))
        core.noc_async_read_page(page, source, core.get_write_ptr(ring))
        core.noc_async_read_barrier()
        core.cb_push_back(ring, 1)


def store(core, barrier=True):
    ring = core.get_compile_time_arg_val(0)
    for page in pages(core):
        core.cb_wait_front(ring, 1)
        out = core.accessor(core.get_common_arg_val(1))
        core.noc_async_write_page(page, out, core.get_read_ptr(ring))
        core.noc_async_writes_flushed()
        core.cb_pop_front(ring, 1)
    if barrier:
        core.noc_async_write_barrier()


@pytest.fixture
def tensors():
    device = ttnn.open_device(device_id=0)
    source = ttnn.from_torch(VALUES, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)
    shape = ttnn.Shape(VALUES.shape)
    return [source, ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, device)]


def copy(tensors, reader=fetch, writer=store, configs=(READER, WRITER)):
    where = cores(((1, 2), (2, 3)), ((9, 9), (9, 9)))
    _, used, larger, _, more, fewer = ttnn.split_work_to_cores(where, tensors[0].pages)
    words, start = ttnn.RuntimeArgs(), 0
    for core in ttnn.corerange_to_cores(used):
        words[core.x][core.y] = [start, count := more if larger.contains(core) else fewer]
        start += count
    shared = {"runtime_args": words, "common_runtime_args": [it.buffer_address() for it in tensors]}
    kernels = [
        kernel(reader, used, configs[0], named_compile_time_args=[("ring", 40)], **shared),
        kernel(writer, used, configs[1], compile_time_args=[40], **shared),
    ]
    return ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=[buffer(used, 40)])


def test_each_kernel_runs_once_on_its_own_cores_and_a_second_launch_starts_afresh(tensors):
    assert np.array_equal(ttnn.generic_op(tensors, copy(tensors)).to_numpy(), VALUES)
    first, second = (ttnn.launch(tensors, copy(tensors)) for _ in range(2))
    assert first.trace.cores == [25, 26, 37, 38, 117]
    assert first.cycles == second.cycles
    assert first.trace.count("dram_reads") == 12
    assert "<svg" in km.views.timeline(first).svg


def test_either_mover_may_read_and_may_take_either_noc(tensors):
    crossed = [
        ttnn.DataMovementConfigDescriptor(ttnn.DataMovementProcessor(it), ttnn.NOC(it))
        for it in (0, 1)
    ]
    event = ttnn.launch(tensors, copy(tensors, configs=crossed))
    assert np.array_equal(tensors[1].to_numpy(), VALUES)
    assert event.trace.calls("noc_async_read_page", actor="writer") == 12
    assert event.cycles == ttnn.launch(tensors, copy(tensors)).cycles


def test_a_kernel_must_finish_its_own_writes(tensors):
    with pytest.raises(km.KernelFault, match=r"(?s)unfinished.*noc_async_write_page"):
        ttnn.generic_op(tensors, copy(tensors, writer=lambda core: store(core, barrier=False)))


def test_a_hang_is_explained_without_a_word_of_commands(tensors):
    with pytest.raises(km.CommandTimeout) as caught:
        ttnn.generic_op(tensors, copy(tensors, reader=lambda core: None))
    assert "reader has returned" in caught.value.explanation
    assert "buffer 40 is empty" in caught.value.explanation
    assert "command" not in caught.value.explanation.replace("CommandTimeout", "")


def test_a_komorebi_kernel_is_told_how_this_launch_differs(tensors):
    with pytest.raises(km.KernelFault, match="runs once and returns"):
        ttnn.generic_op(tensors, copy(tensors, reader=lambda core: list(core.commands())))


def test_a_buffer_has_one_address_on_all_its_cores_and_a_semaphore_its_first_value(tensors):
    left, both, seen = cores(((0, 0), (0, 0))), cores(((0, 0), (1, 0))), {}

    def look(core):
        core.noc_semaphore_wait(core.get_semaphore(2), 0 if core.me() else 7)
        seen[core.me()] = core.get_write_ptr(1), core.get_write_ptr(2)

    semaphore = ttnn.SemaphoreDescriptor(id=2, core_ranges=left, initial_value=7)
    buffers = [buffer(left, 0), buffer(both, 1, 2)]
    ttnn.generic_op(
        tensors, ttnn.ProgramDescriptor([kernel(look, both, READER)], [semaphore], buffers)
    )
    assert len({*seen[0], *seen[1]}) == 1


ONE = cores(((0, 0), (0, 0)))


@pytest.mark.parametrize(
    ("kernels", "buffers", "says"),
    [
        ([], [], "no kernel"),
        ([kernel(fetch, ONE, READER)] * 2, [], "two reader kernels"),
        (
            [kernel(fetch, ONE, it) for it in (READER, ttnn.DataMovementConfigDescriptor())],
            [],
            "one NoC",
        ),
        ([kernel(fetch, ONE, READER, runtime_args=[((0, 1), [1])])], [], "column first"),
        ([kernel(fetch, ONE, READER, compile_time_args=[1.5])], [], "word 0 is 1.5"),
        ([kernel(fetch, ONE, READER)], [buffer(ONE, 0, size=3000)], "not whole pages"),
        ([kernel(fetch, ONE, READER)], [buffer(ONE, 0)] * 2, "two buffers 0"),
        ([kernel(fetch, ONE, READER)], [buffer(ONE, 0, size=2**21)], r"core \(0, 0\)'s L1"),
    ],
)
def test_a_program_that_cannot_be_placed_says_why(tensors, kernels, buffers, says):
    with pytest.raises(km.ProgramError, match=says):
        ttnn.generic_op(tensors, ttnn.ProgramDescriptor(kernels, [], buffers))


def test_a_cpp_kernel_reads_its_words_and_its_defines(tensors):
    text = """#include "api/dataflow/dataflow_api.h"
    void kernel_main() {
        const TensorAccessor out(TensorAccessorArgs<0>(), get_common_arg_val<uint32_t>(0));
        auto* page = reinterpret_cast<volatile uint16_t*>(get_write_ptr(0));
        for (int at = 0; at < 1024; ++at) page[at] = get_arg_val<uint32_t>(0) + EXTRA;
        noc_async_write_page(0, out, get_write_ptr(0));
        noc_async_write_barrier();
    }"""
    described = kernel(
        text,
        ONE,
        WRITER,
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        compile_time_args=ttnn.TensorAccessorArgs(tensors[1]).get_compile_time_args(),
        defines=[("EXTRA", "0x40")],
        runtime_args=[(ttnn.CoreCoord(0, 0), [0x4000])],
        common_runtime_args=[tensors[1].buffer_address()],
    )
    out = ttnn.generic_op(tensors, ttnn.ProgramDescriptor([described], [], [buffer(ONE, 0)]))
    assert np.all(out.to_numpy()[:32, :32] == 3)
