"""The names that tt-metal's kernels expect, and what is said of those that the emulator lacks."""

import pytest

import komorebi_lite as km
from komorebi_lite import cli
from komorebi_lite.cpp.compute_forms import COMPUTE_FORMS


@pytest.fixture
def check(tmp_path, capsys):
    def run(text, name="kernel.cpp", defines=()):
        (tmp_path / name).write_text(text, "utf-8")
        try:
            cli.check([tmp_path / name], defines, [])
        except SystemExit:
            return False, capsys.readouterr().out
        return True, capsys.readouterr().out

    return run


def test_a_mover_has_the_teaching_examples_names_with_no_host(check):
    headers = """api/debug/dprint.h api/debug/device_print.h hostdevcommon/kernel_structs.h
        hostdevcommon/common_values.hpp api/dataflow/noc.h api/dataflow/circular_buffer.h"""
    text = "".join(f'#include "{it}"\n' for it in headers.split())
    text += """
        #ifndef ARCH_BLACKHOLE
        #error
        #endif
        void kernel_main() {
            constexpr uint32_t bytes = get_tile_size(tt::CBIndex::c_16);
            constexpr uint32_t named = get_named_compile_time_arg_val("any") + EXTRA;
            static_assert(VALID == 1 && INVALID == 0);
            InterleavedAddrGenFast<true> pages{get_arg_val<uint32_t>(0), bytes, get_dataformat(0)};
            Noc noc;
            CircularBuffer ring(get_compile_time_arg_val(40));
            DPRINT("{}", named);
        }"""
    passed, said = check(text, "writer_any.cpp", ["EXTRA"])
    assert passed
    assert said.endswith("(writer): compiles\n")


def test_compute_has_every_form_of_the_older_names(check):
    text = "".join(f'#include "{it}"\n' for it in COMPUTE_FORMS)
    text += """void kernel_main() {
        binary_op_init_common(0, 0, 0); add_tiles_init(0, 0); copy_tile_init(0); reduce_uninit(0);
        reconfig_data_format(0, 0, 0, 0); reconfig_data_format<SrcOrder::Reverse>(0, 0);
        reconfig_data_format_srca(0, 0); PACK((pack_reconfig_data_format(0, 0)));
    }"""
    assert check(text)[1].endswith("(compute): compiles\n")


def test_check_lists_every_lack_once_and_names_todays_form_of_the_older_interface(check):
    passed, said = check("""#include "compute_kernel_api/matmul.h"
        #include "api/compute/eltwise_unary/elu.h"
        namespace NAMESPACE { void MAIN { } }
        void kernel_main() {
            mm_init(0, 1, 16);
            matmul_tiles(0, 1, 0, 0, 0);
            pack_tiles(0, 16); pack_tiles(1, 16);
        }""")
    assert not passed
    expected = [
        'older interface of tt-metal. Today\'s is "api/compute/matmul.h"',
        "its nearest is api/compute/eltwise_unary/",
        "void kernel_main()",
        "matmul_init(a, b)",
        "kernel.cpp:7: The emulator has no pack_tiles; its nearest is pack_tile.",
    ]
    for line, words in zip(said.splitlines()[1:], expected, strict=True):
        assert words in line


def test_check_names_a_file_that_is_not_there(tmp_path):
    with pytest.raises(SystemExit, match="There is no file"):
        cli.check([tmp_path / "gone.cpp"], [], [])


@pytest.mark.parametrize(
    ("body", "is_ours", "says"),
    [
        ("noc_async_read_shard(0);", True, "has no noc_async_read_shard; its nearest is noc_"),
        ("uint32_t tiles = 1; cb_push_back(0, tile);", False, "undeclared identifier 'tile'"),
        ("core.cb_push_back(0, 1);", False, "write it with no `core.`"),
        ("copy_tile(0, 0, 0);", False, 'compute kernel, from #include "api/compute/tile_move_copy'),
    ],
)
def test_only_what_may_be_lacking_is_put_down_to_the_emulator(load, body, is_ours, says):
    with pytest.raises(km.ProgramError, match=says) as caught:
        load(reader=body)
    assert isinstance(caught.value, km.Unsupported) == is_ours


def test_a_kernel_that_returns_at_once_under_komorebis_launch_is_told_of_the_loop(tmp_path):
    (tmp_path / "writer.cpp").write_text("void kernel_main() { noc_async_write_barrier(); }")
    with km.Session() as session, pytest.raises(km.KernelFailed) as caught:
        run = session.load(km.Program("once", {"writer": tmp_path / "writer.cpp"}))
        run.wait(run.submit(1, (0, 1)))
    assert "core.run" in caught.value.explanation
