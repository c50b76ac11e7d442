"""The C++ that kernels are written in, and Komorebi's runtime as a kernel sees it."""

import numpy as np
import pytest

import komorebi_lite as km

PAGE = "auto* words = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_write_ptr(0));"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("command.a0 - command.a1", 2**32 - 5),
        ("command.a0 * 0x9E3779B9u", 7 * 0x9E3779B9 % 2**32),
        ("command.a1 / command.a0 + command.a1 % command.a0", 6),
        ("(uint64_t{command.a0} << 40) * command.a1 >> 38", 7 * 12 * 4),
        ("command.a9", 0),
        ("uint32_t(float(command.a0) * 1.5f + 0.5f)", 11),
        ("[&] { return [&](auto x) { return x + command.a1; }(command.a0); }()", 19),
        ("[&] { uint32_t all[200] = {}; all[command.a0] = 3; return all[command.a1 - 5]; }()", 3),
    ],
)
def test_arithmetic_is_that_of_a_32_bit_cpu(once, expression, expected):
    assert once(7, 12, writer=f"core.result({expression});").result == expected


@pytest.mark.slow
def test_standard_headers_and_static_constructors_work(once):
    top = """
        #include <algorithm>
        #include <array>
        #include <cstdint>
        #include <cstring>
        volatile std::uint32_t seed = 40;
        struct Late { uint32_t value = seed + 2; } late;
    """
    body = """
        std::array all{command.a0, command.a1, command.a2};
        std::rotate(all.begin(), std::min_element(all.begin(), all.end()), all.end());
        core.result(all[1] + late.value);
    """
    assert once(9, 1, 5, top=top, writer=body).result == 47


def test_a_command_shows_its_words_handler_group_and_sequence(load):
    words = " + ".join(f"command.a{n} * {n + 1}" for n in range(10))
    run = load(
        writer=f"""
        const uint32_t seen[] = {{{words}, km::first(command), km::count(command),
                                  command.sequence, core.me()}};
        core.result(seen[km::handler(command)]);"""
    )
    handles = [run.submit(n, (17, 3), range(10), result=True) for n in range(5)]
    assert [event.result for event in run.wait(handles)] == [330, 17, 3, 4, 17]


def test_variables_outlive_a_command_and_belong_to_one_core(load):
    run = load(top="uint32_t total;", writer="core.result(total += command.a0);")
    handles = [run.submit(1, (core, 1), [5], result=True) for core in (0, 0, 1, 0)]
    assert [event.result for event in run.wait(handles)] == [5, 10, 5, 15]


def test_the_result_resets_for_each_command(load):
    run = load(writer="if (command.a0) core.result(command.a0);")
    handles = [run.submit(1, (0, 1), [word], result=True) for word in (9, 0)]
    assert [event.result for event in run.wait(handles)] == [9, 0]


def test_partition_agrees_with_the_hosts(load):
    run = load(
        writer="const km::Partition p = km::partition(command.a0, command.a1, command.a2);"
        "core.result(p.start << 16 | p.len);"
    )
    for items, count in [(10, 4), (3, 5), (0, 2)]:
        for rank in range(count):
            event = run.wait(run.submit(1, (0, 1), [items, rank, count], result=True))
            assert divmod(event.result, 2**16) == km.partition(items, rank, count)


def test_compile_args_defines_and_args_reach_the_kernel(once):
    options = {
        "compile_args": {"writer": [3, 4_000_000_000]},
        "defines": {"SCALE": "(1 + 1)", "ON": True},
        "args": lambda core: ([], [100 + core], []),
    }
    body = """
        constexpr uint32_t big = get_compile_time_arg_val(1);
        core.result(big + get_compile_time_arg_val(0) * SCALE + ON + core.arg(0));
    """
    assert once(options=options, writer=body).result == 4_000_000_107


def test_handlers_come_from_the_header_that_the_kernels_include(load, tmp_path):
    header = tmp_path / "handlers.h"
    header.write_text("#pragma once\nconstexpr uint32_t kHandlerOnlyOne = 0x1Fu;\n")
    body = "core.result(km::handler(command) == kHandlerOnlyOne);"
    run = load('#include "handlers.h"', {"handlers": header}, writer=body)
    assert run.wait(run.submit("only_one", result=True)).result == 1


def test_pointers_of_every_width_see_the_same_little_endian_l1(once):
    reader = f"core.reserve(0, 1); {PAGE} words[0] = 0x80FF7F01; cb_push_back(0, 1);"
    reader = reader.replace("cb_push", "((volatile float*)words)[1] = command.a0 * 0.5f; cb_push")
    writer = """
        core.wait_front(0, 1);
        const uint32_t at = get_read_ptr(0);
        core.result(((int8_t*)at)[2] + ((uint8_t*)at)[3] + ((int16_t*)at)[1] + ((uint16_t*)at)[0]
                    + int(((float*)at)[1] * 8.0f));
        cb_pop_front(0, 1);
    """
    assert once(3, reader=reader, writer=writer).result == -1 + 0x80 - 0x7F01 + 0x7F01 + 12


def test_a_kernel_sums_a_row_of_a_tensor_and_writes_another(load):
    rows = np.random.default_rng(0).integers(0, 2**32, (3, 10))
    tensor = load.session.tensor(rows, "uint32")
    writer = f"""
        const auto rows = TensorAccessor(TensorAccessorArgs<0>(), command.a0, 40);
        {PAGE}
        noc_async_read_page(1, rows, get_write_ptr(0));
        noc_async_read_barrier();
        for (uint32_t i = 1; i < 10; ++i) words[i] += words[i - 1];
        noc_async_write_page(2, rows, get_write_ptr(0));
    """
    run = load(options={"compile_args": {"writer": tensor.accessor_args()}}, writer=writer)
    run.wait(run.submit(1, (0, 1), [tensor.address]))
    run.stop()
    np.testing.assert_array_equal(tensor.read()[2], np.cumsum(rows[1]) % 2**32)


def test_copying_memory_reaches_l1(once):
    writer = f"""
        {PAGE}
        const uint32_t mine[3] = {{1, 20, command.a0}};
        __builtin_memcpy((void*)words, mine, command.a0);
        core.result(words[0] + words[1] + words[2]);
    """
    assert once(12, writer=writer).result == 33


def test_a_kernel_may_poll_a_semaphore_by_pointer(load):
    reader = """
        if (core.me()) {
            for (volatile uint32_t turn = 0; turn < 1000000; turn = turn + 1) {}
            noc_semaphore_inc(core.core_noc(0, get_semaphore(0)), 1);
        } else {
            for (auto* flag = km::l1(get_semaphore(0)); !*flag;) invalidate_l1_cache();
        }
    """
    run = load(options={"semaphores": [0]}, reader=reader)
    assert run.wait(run.submit(1, (0, 2))).cycles == pytest.approx(8e6, rel=0.1)
