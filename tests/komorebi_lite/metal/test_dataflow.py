"""tt-metal's dataflow names, in C++ kernels written as its teaching examples are."""

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import metal as ttnn
from komorebi_lite.cpp import compiler

WORDS = np.random.default_rng(0).integers(0, 2**31, (11, 32)).astype(np.uint32)
"""A page is a row of 128 bytes."""
OBJECTS = "".join(
    f'#include "api/dataflow/{name}.h"\n' for name in ("dataflow_buffer", "noc_semaphore")
)
START = """
    const uint32_t from = get_arg_val<uint32_t>(0), to = get_arg_val<uint32_t>(1);
    const uint32_t l1 = get_write_ptr(tt::CBIndex::c_16);
"""


def launch(body, top="", last=(0, 0), memory=ttnn.DRAM_MEMORY_CONFIG, **options):
    """Run a reader that has `from`, `to` and `l1`, and give what is then in `to`."""
    device, cores = ttnn.open_device(), ttnn.CoreRange((0, 0), last)
    tensors = [
        ttnn.from_torch(it, ttnn.uint32, device=device, memory_config=memory)
        for it in (WORDS, WORDS * 0)
    ]
    kernel = ttnn.KernelDescriptor(
        kernel_source=f"{top}\nvoid kernel_main() {{{START}\n{body}\n}}",
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=cores,
        config=ttnn.ReaderConfigDescriptor(),
        compile_time_args=ttnn.TensorAccessorArgs(tensors[0]).get_compile_time_args(),
        runtime_args=[(core, [*(it.address for it in tensors), core.x]) for core in cores],
        tensor_bindings={"input": tensors[0], "output": tensors[1]},
        **options,
    )
    buffer = ttnn.CBDescriptor(512, cores, [ttnn.CBFormatDescriptor(16, ttnn.uint32, 128)])
    semaphores = [ttnn.SemaphoreDescriptor(id=id, core_ranges=cores) for id in (0, 1)]
    program = ttnn.ProgramDescriptor([kernel], semaphores, [buffer])
    return ttnn.generic_op(tensors, program).to_numpy()


def told(*expressions, **options):
    """The values of some expressions in a kernel."""
    stores = "".join(f"((volatile uint32_t*)l1)[{n}] = {it};" for n, it in enumerate(expressions))
    send = (
        f"noc_async_write_page(0, InterleavedAddrGen<true>{{to, 128}}, l1, {4 * len(expressions)});"
    )
    return launch(f"{stores} {send} noc_async_write_barrier();", **options)[0, : len(expressions)]


FAST = "InterleavedAddrGenFast<true> {} = {{.bank_base_address = {}, .page_size = 128, .data_format = get_dataformat(16)}};"  # noqa: E501
ACCESSORS = "TensorAccessorArgs<0> args; auto a = TensorAccessor(args, from, 128), b = TensorAccessor(args, to);"  # noqa: E501
COPIES = {
    "older accessors": (
        FAST.format("a", "from") + FAST.format("b", "to"),
        "noc_async_read_tile(i, a, l1);",
        "noc_async_write_tile(i, b, l1, noc_index);",
    ),
    "addresses of pages": (
        ACCESSORS,
        "noc_async_read_one_packet(get_noc_addr(i, a), l1, 128);",
        "noc_async_write<128>(l1, b.get_noc_addr(i), 128, noc_index);",
    ),
    "halves of pages": (
        ACCESSORS,
        "noc_async_read_page(i, a, l1, 0);",
        "noc_async_write_page(i, b, l1, 64); noc_async_write_page(i, b, l1 + 64, 64, 64);",
    ),
    "banks, with state": (
        "",
        "noc_async_read_one_packet_set_state(get_noc_addr_from_bank_id<true>(i % 8, 0), 128);"
        "noc_async_read_one_packet_with_state(from + i / 8 * 128, l1);",
        "noc_async_write(l1, get_noc_addr_from_bank_id<true>(i % NUM_DRAM_BANKS, to + i / 8 * 128), 128);",  # noqa: E501
    ),
    "objects": (
        ACCESSORS
        + "Noc noc; CoreLocalMem<uint32_t> here(l1); AllocatorBank<AllocatorBankType::DRAM> bank;",
        "noc.async_read(a, here, 128, {.page_id = i}, {});",
        "noc.async_write(here, bank, 128, {}, {.bank_id = i % 8, .addr = to + i / 8 * 128});",
    ),
}


def copy(setup, read, write, **options):
    loop = f"{read} noc_async_read_barrier(); {write} noc_async_write_barrier(noc_index);"
    return launch(f"{setup} for (uint32_t i = 0; i < 11; ++i) {{ {loop} }}", OBJECTS, **options)


@pytest.mark.parametrize("way", COPIES)
def test_every_way_to_name_a_page_copies_a_tensor(way):
    np.testing.assert_array_equal(copy(*COPIES[way]), WORDS)


def test_a_tensor_may_lie_in_l1():
    got = copy(*COPIES["addresses of pages"], memory=ttnn.L1_MEMORY_CONFIG)
    np.testing.assert_array_equal(got, WORDS)


def test_bindings_name_arguments_buffers_and_tensors():
    got = launch(
        """Noc noc; DataflowBuffer ring(dfb::ring);
        constexpr uint32_t first = get_arg(args::first);
        const uint32_t page = first + get_arg(args::more) + get_arg(args::column);
        ring.reserve_back(1);
        noc.async_read(TensorAccessor(tensor::input), ring, ring.get_entry_size(), {page}, {});
        noc.async_read_barrier(); ring.push_back(1); ring.wait_front(1);
        noc.async_write(ring, TensorAccessor(tensor::output), 128, {}, {.page_id = page - 5});
        noc.async_write_barrier(); ring.pop_front(1);""",
        OBJECTS + '#include "experimental/kernel_args.h"',
        last=(1, 0),
        named_compile_time_args={"first": 2},
        runtime_arg_names=["from", "to", "column"],
        common_runtime_args=[3],
        common_runtime_arg_names=["more"],
        dfb_bindings={"ring": 16},
    )
    np.testing.assert_array_equal(got[:2], WORDS[5:7])


MULTICAST = """
    Noc noc; CircularBuffer ring(16); Semaphore ready(0), sent(1);
    const uint32_t me = get_absolute_logical_x();
    ring.reserve_back(1);
    if (me == 0) {
        noc.async_read(InterleavedAddrGen<true>{from, 128}, ring, 128, {.page_id = 9}, {});
        noc.async_read_barrier();
        ready.down(7);
        noc.async_write_multicast(
            use<CircularBuffer::AddrSelector::WRITE_PTR>(ring), ring, 128, 7, {}, {2, 2, 11, 2});
        sent.set(VALID);
        sent.set_multicast(noc, 2, 2, 11, 2, 7);
    } else {
        ready.up(noc, 1, my_y[noc_index], 1);
        sent.wait(VALID);
    }
    ring.push_back(1); ring.wait_front(1);
    noc.async_write(ring, InterleavedAddrGen<true>{to, 128}, 128, {}, {.page_id = me});
    noc.async_full_barrier(); ring.pop_front(1);
"""


def test_objects_multicast_across_the_gap_and_one_build_serves_every_core(monkeypatch):
    builds, build = [], compiler.build
    monkeypatch.setattr(compiler, "build", lambda *it: builds.append(it) or build(*it))
    np.testing.assert_array_equal(launch(MULTICAST, OBJECTS, (7, 0))[:8], WORDS[[9] * 8])
    assert len(builds) == 1


OLDER_MULTICAST = """
    const uint32_t me = get_arg_val<uint32_t>(2), ready = get_semaphore(0), sent = get_semaphore(1);
    auto ready_word = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(ready);
    auto sent_word = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(sent);
    if (me == 0) *sent_word = VALID;
    for (uint32_t page = 0; page < 6; ++page) {
        cb_reserve_back(16, 1);
        const uint32_t back = get_write_ptr(16);
        if (me == 0) {
            noc_async_read_tile(page, InterleavedAddrGen<true>{from, 128}, back);
            noc_async_read_barrier();
            noc_semaphore_wait(ready_word, 2);
            noc_semaphore_set(ready_word, 0);
            noc_async_write_multicast(back, get_noc_multicast_addr(2, 2, 3, 2, back), 128, 2);
            noc_async_writes_flushed();
            noc_semaphore_set_multicast(sent, get_noc_multicast_addr(2, 2, 3, 2, sent), 2);
        } else {
            noc_semaphore_set(sent_word, INVALID);
            noc_semaphore_inc(get_noc_addr(1, 2, ready), 1);
            noc_semaphore_wait(sent_word, VALID);
        }
        cb_push_back(16, 1); cb_wait_front(16, 1);
        if (me == 1 + page % 2) {
            noc_async_write_tile(page, InterleavedAddrGen<true>{to, 128}, get_read_ptr(16));
            noc_async_write_barrier();
        }
        cb_pop_front(16, 1);
    }
"""


def test_a_sender_may_return_before_a_multicast_that_its_receivers_wait_for():
    np.testing.assert_array_equal(launch(OLDER_MULTICAST, last=(2, 0))[:6], WORDS[:6])


def test_a_last_multicast_that_nobody_waits_for_is_unfinished():
    send = "noc_semaphore_set_multicast(get_semaphore(0), get_noc_multicast_addr(2, 2, 3, 2, get_semaphore(0)), 2);"  # noqa: E501
    with pytest.raises(km.KernelFault, match="2 writes unfinished"):
        launch(f"if (my_x[0] == 1) {send}", last=(2, 0))


def test_a_fault_inside_an_object_is_put_down_to_the_kernels_line():
    with pytest.raises(km.KomorebiError, match=r"line \d+:  noc.async_read\(Interleaved"):
        launch(MULTICAST.replace("noc.async_read_barrier();", ""), OBJECTS, (7, 0))


def test_a_kernel_knows_its_core_its_buffers_and_its_arguments(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "seven.h").write_text("constexpr int seven = 7;", "utf-8")
    wanted = {
        "my_x[0] * 100 + my_y[0]": 102,
        "std::array<char, get_tile_size(16)>().size()": 4096,
        "std::integral_constant<bool, get_dataformat(16) == DataFormat::UInt32>()": 1,
        "get_local_cb_interface(16).fifo_num_pages": 4,
        "get_local_cb_interface(16).fifo_limit - l1": 512,
        "((uint32_t*)get_arg_addr(1))[0] == to": 1,
        "*(uint32_t*)get_common_arg_addr(1)": 6,
        'std::integral_constant<int, get_named_compile_time_arg_val("a b")>()': 12,
        'seven ? seven : get_named_compile_time_arg_val("absent")': 7,
        "ARCH_BLACKHOLE + COMPILE_FOR_NCRISC + tt::CB::c_intermed1": 27,
    }
    got = told(
        *wanted,
        top='#include <array>\n#include "mine/seven.h"',
        compiler_include_paths=[tmp_path],
        named_compile_time_args={"a": 1, "a b": 12},
        common_runtime_args=[5, 6],
    )
    assert dict(zip(wanted, got, strict=True)) == wanted


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("ASSERT(from == to);", "ASSERT does not hold"),
        ("noc_async_read_barrier(1 - noc_index);", "only its own NoC"),
        ("get_local_cb_interface(16).fifo_rd_ptr = l1;", "only by pushes and pops"),
        ("get_noc_addr_from_bank_id<true>(8, from);", "no DRAM bank 8"),
        ('constexpr int n = get_named_compile_time_arg_val("n");', "named_compile_time_args"),
        ('int n = get_named_compile_time_arg_val("n");', "named_compile_time_args"),
    ],
)
def test_a_mistake_is_explained_at_its_line(line, said):
    with pytest.raises(km.KomorebiError, match=said) as raised:
        launch(line)
    assert line in str(raised.value)
