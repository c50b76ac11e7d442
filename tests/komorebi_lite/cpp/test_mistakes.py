"""Each mistake is told at the learner's line. The fixtures put a body on line 6."""

import re

import pytest

import komorebi_lite as km

RECURSION = (
    "uint32_t deep(uint32_t n) { volatile uint32_t pad[9]; pad[1] = deep(n + 1); return pad[1]; }"
)


@pytest.mark.parametrize(
    ("role", "body", "words"),
    [
        ("reader", "uint32_t x = 1", "expected ';'"),
        ("reader", "uint32_t x = 7 // 2;", "begins a comment"),
        ("reader", "uint32_t x = 0; x += reinterpret_cast<uint32_t*>(x);", "Put `*` in front"),
        ("reader", "uint32_t x = 0; x += *x;", "Cast an address"),
        ("reader", "const uint32_t x = 0; x += 4;", "without `const`"),
        ("compute", "matmul_init(0, 1);", '#include "api/compute/matmul.h"'),
        ("compute", "get_write_ptr(0);", "the reader and the writer"),
        ("reader", "cb_push_back(0);", "no matching function"),
        ("reader", "km::Writer other;", "as its writer"),
        ("writer", "TensorAccessorArgs<0>();", "accessor_args()"),
        ("reader", "void absent(); absent();", "absent(), which is not defined"),
    ],
)
def test_a_kernel_that_cannot_be_built_is_refused_at_load(load, role, body, words):
    with pytest.raises(km.ProgramError) as refused:
        load(**{role: body})
    assert f"{role}.cpp, line 6:  {body}" in str(refused.value)
    assert words in str(refused.value)
    assert "km_lite" not in str(refused.value)


def test_an_error_in_a_header_of_the_learners_is_told_there(load, tmp_path):
    (tmp_path / "mine.h").write_text("\nconstexpr int k = unknown;\n")
    with pytest.raises(km.ProgramError, match="mine.h, line 2:  constexpr int k"):
        load('#include "mine.h"', reader="")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int main() {}", "no `void kernel_main"),
        (
            '#include "komorebi/device/km_worker.hpp"\n'
            "void kernel_main() { km::Writer().run([](const km_command_t&) {}); }",
            "line 2:.*\n.*must return true",
        ),
    ],
)
def test_a_kernel_of_the_wrong_form_is_refused(tmp_path, text, words):
    (tmp_path / "writer.cpp").write_text(text)
    with pytest.raises(km.ProgramError, match=words):
        km.Session().load(km.Program("test", {"writer": tmp_path / "writer.cpp"}))


@pytest.mark.parametrize(
    "expression",
    [
        "1.0f / command.a0",
        "__builtin_sqrtf(command.a0)",
        "(uint64_t{command.a0} << 32) / command.a1",
    ],
)
def test_what_a_cards_cpu_cannot_compute_is_refused_at_load(load, expression):
    with pytest.raises(km.KernelInstructionError, match="writer.cpp, line 6"):
        load(writer=f"core.result({expression});")


def test_what_only_the_emulator_lacks_is_called_unsupported(load):
    with pytest.raises(km.Unsupported, match="0.5f") as caught:
        load(writer="core.result(command.a0 * 0.3);")
    assert not [entry for entry in caught.traceback if "concurrent" in str(entry.path)]


@pytest.mark.parametrize("top", ["const char all[80000] = {1};", "char all[80000];"])
def test_a_kernel_too_big_for_its_memory_is_refused(load, top):
    with pytest.raises(km.L1BudgetError, match="the limit is"):
        load(top, writer="core.result(((const volatile char*)all)[command.a0]);")


def test_every_missing_source_of_a_folder_is_named(folder):
    kernels = folder()
    (kernels / "compute.cpp").unlink()
    expected = f"test: no kernel source {[str(kernels / 'compute.cpp')]}"
    with pytest.raises(FileNotFoundError, match=re.escape(expected)):
        km.Session().load(km.Program("test", kernels))


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("*km::l1(0) = 1;", "stray-address"),
        ("core.result(*km::l1(0xDEADBEE0));", "stray-address"),
        ("*(volatile uint32_t*)&kernel_main = 0;", "stray-address"),
        ("__builtin_memset((void*)get_write_ptr(0), 0, 999 + command.a0);", "stray-address"),
        ("core.result(*km::l1(get_write_ptr(0) + 2 + command.a0));", "alignment"),
        ("core.result(*km::l1(get_read_ptr(0)));", "not-waited"),
        ("uint32_t x; noc_async_write((uint32_t)&x, core.core_noc(1, 0), 4);", "stray-address"),
        ("cb_pop_front(0, 1);", "not-waited"),
        ("cb_push_back(5, 1);", "no-buffer"),
        ("core.result(get_compile_time_arg_val(command.a0));", "no-argument"),
        ("((void (*)())(command.a0 + 0x500))();", "crash"),
        ("((void (*)())command.a0)();", "crash"),
        ("__builtin_trap();", "crash"),
    ],
)
def test_a_fault_quotes_its_line_and_leaves_the_session_usable(once, body, rule):
    with pytest.raises(km.KernelFault) as fault:
        once(writer=body)
    assert fault.value.rule == rule
    assert f"writer.cpp, line 6:  {body}" in str(fault.value)
    assert once(writer="core.result(1);").result == 1


def test_running_out_of_stack_is_a_fault(once):
    with pytest.raises(km.KernelFault, match="used up its stack.*\n.*line 2:  uint32_t deep"):
        once(top=RECURSION, writer="core.result(deep(0));")


@pytest.fixture
def reading(load):
    """Run a reader that goes on, at line 7, from starting a read of a 64-byte row."""
    tensor = load.session.tensor([range(16)], "uint32")

    def run(rest, words=None):
        start = (
            "core.reserve(0, 1); noc_async_read_page(0, "
            "TensorAccessor(TensorAccessorArgs<0>(), command.a0), get_write_ptr(0));"
        )
        options = {"compile_args": {"reader": words or tensor.accessor_args()}}
        loaded = load(options=options, reader=f"{start}\n{rest}")
        loaded.wait(loaded.submit(1, (0, 1), [tensor.address]))

    return run


@pytest.mark.parametrize("rest", ["cb_push_back(0, 1);", "uint32_t x = *km::l1(get_write_ptr(0));"])
def test_a_race_quotes_both_lines_even_for_a_pointer(reading, rest):
    with pytest.raises(km.KernelFault, match="(?s)reader.cpp, line 7.*reader.cpp, line 6") as race:
        reading(rest)
    assert race.value.rule == "race"


def test_an_accessor_for_another_page_size_is_a_fault(reading):
    with pytest.raises(km.KernelFault, match="built for pages of 2,048 bytes"):
        reading("", [2, 2048])


@pytest.mark.parametrize(
    ("kernels", "card_says", "line"),
    [
        (
            {"reader": "core.reserve(0, 1);", "writer": "core.wait_front(0, 1);"},
            "reader gave up (stop) in next writer gave up (stop) in data",
            "writer.cpp, line 6",
        ),
        (
            {"reader": "while (core.reserve(0, 1)) cb_push_back(0, 1);"},
            "reader gave up (stop) in data writer gave up (stop) in cdone",
            "reader.cpp, line 6",
        ),
        ({"writer": "if (!command.a0) return false;"}, "reader gave up (stop) in next", "true"),
    ],
)
def test_a_stall_gives_the_cards_words_and_then_the_cause(once, kernels, card_says, line):
    with pytest.raises(km.CommandTimeout) as stall:
        once(**kernels)
    assert f"not reported: core 0 {card_says}" in str(stall.value)
    assert line in stall.value.__notes__[0]


def test_an_untouched_stub_compiles_and_is_not_implemented(once):
    with pytest.raises(NotImplementedError) as gap:
        once(compute="KM_NOT_ATTEMPTED();")
    assert type(gap.value) is NotImplementedError


def test_a_python_division_is_quoted_though_the_compiler_stops_a_line_later(tmp_path):
    kernel = tmp_path / "reader.cpp"
    kernel.write_text(
        '#include "api/dataflow/dataflow_api.h"\nvoid kernel_main() {\n'
        "    cb_push_back(7 // 2, 1);\n    cb_pop_front(0, 1);\n}\n"
    )
    with (
        pytest.raises(km.ProgramError, match=r"line 3: .*\n.*begins a comment"),
        km.Session() as it,
    ):
        it.load(km.Program("test", {"reader": kernel}))
