"""DPRINT, and a Python kernel's `dprint`."""

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import metal as ttnn
from tests.komorebi_lite.metal.hosts import COMPUTE, READER, WRITER, buffer, cores, kernel, tiled

ONE, VALUES = cores(0, 0), np.arange(1024).reshape(32, 32) % 100 / 4
HEADER = '#include "api/debug/dprint_pages.h"\n'


def launch(*kernels):
    (tensor,) = tiled(VALUES)
    for it in kernels:
        it.common_runtime_args = [tensor.buffer_address()]
    return ttnn.launch([tensor], ttnn.ProgramDescriptor(kernels, [], [buffer(ONE, 0)]))


def texts(event, actor):
    return [line.text for line in event.trace.printed if line.actor == actor]


def test_both_forms_print_numbers_as_cpp_does():
    lines = {
        r'DPRINT("{} {} {} {}\n", -3, 4000000000u, true, ~0ull)': f"-3 4000000000 true {2**64 - 1}",
        r'DEVICE_PRINT("{1:#06x} {0:.2f} {{}}\n", 0.125f, 255)': f"0x00ff {0.125:.2f} {{}}",
        r'DPRINT("{} {} {:4} {}\n", 0.1f, bf16_t(0x4040), 1.5, "é{}")': "0.1 3  1.5 é{}",
        "DPRINT << \"a{}\" << 'b' << SETW(4) << 7 << 8 << ENDL()": "a{}b   78",
        'DPRINT << HEX() << 255 << " " << -1 << DEC() << " " << 9 << ENDL()': "ff ffffffff 9",
        "DPRINT << BF16(0x3fc0) << FIXED() << SETPRECISION(2) << F32(2) << ENDL()": "1.52.00",
        r'DPRINT_DATA1("{}\n", tt::CBIndex::c_16); DPRINT_DATA0("no"); DPRINT_MATH("no")': "16",
        "DPRINT_DATA1({ for (int n : (int[]){1, 2}) { DPRINT << n; } DPRINT << ENDL(); })": "12",
        'DPRINT_DATA1(DPRINT << "no end")': "no end",
    }
    event = launch(kernel(f"{HEADER}void kernel_main() {{ {'; '.join(lines)}; }}", ONE, WRITER))
    assert texts(event, "writer") == list(lines.values())
    assert event.cycles == launch(kernel(lambda core: None, ONE, WRITER)).cycles


def test_a_tile_is_printed_from_either_end_with_a_doubt_if_it_may_not_have_arrived():
    reader = """void kernel_main() {
        cb_reserve_back(0, 1);
        InterleavedAddrGen<true> pages{get_common_arg_val<uint32_t>(0), 2048};
        noc_async_read_page(0, pages, get_write_ptr(0));
        const SliceRange part{.h0 = 17, .h1 = 18, .hs = 1, .w0 = 15, .w1 = 18, .ws = 2};
        DPRINT << TileSlice(0, 0, part, TSLICE_INPUT_CB, TSLICE_WR_PTR);
        noc_async_read_barrier();
        DPRINT << TSLICE(0, 0, part, TSLICE_INPUT_CB);
        tt::data_movement::common::print_bf16_pages(get_write_ptr(0), 2, 1, 1);
        cb_push_back(0, 1);
    }"""
    compute = """#include "api/compute/common.h"
    void kernel_main() {
        cb_wait_front(0, 1);
        UNPACK((tt::compute::common::print_full_tile(0, 0, true)));
        cb_pop_front(0, 1);
    }"""
    event = launch(kernel(HEADER + reader, ONE, READER), kernel(HEADER + compute, ONE, COMPUTE))
    doubt, *rows = texts(event, "reader")
    assert "barrier" in doubt
    assert rows == ["14.75 15.25", "14.75 15.25", "1: 0.5 0.75"]
    np.testing.assert_array_equal(np.loadtxt(texts(event, "compute")), VALUES)


@pytest.mark.parametrize("slip", ["cb_wait_front", "cb_pop_front"])
def test_lines_are_shown_by_core_and_in_card_time_when_the_run_fails(slip, capsys):
    def reader(core):
        core.spin(500)
        core.dprint("late on {}", core.me())
        core.spin(9000)
        if not core.me():
            core.dprint_tile(0, part=np.s_[0, :2])
            getattr(core, slip)(0, 1)

    both = cores(0, 0, 1, 0)
    with pytest.raises(km.KernelFailed) as caught:
        launch(kernel(lambda it: it.dprint("soon"), both, WRITER), kernel(reader, both, READER))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == [
        "Core 0 (x=0, y=0)",
        "cycle 1,140 writer soon",
        "cycle 1,640 reader late on 0",
    ]
    assert "not been waited for" in lines[3]
    assert caught.value.trace.printed[1].site[0] == __file__


def test_a_flood_keeps_its_start_and_its_end(capsys):
    def flood(core):
        for number in range(5000):
            core.dprint("{} {}", number, "x" * 5000)

    kept = [text.split() for text in texts(launch(kernel(flood, ONE, READER)), "reader")]
    assert (len(kept), kept[0][0], kept[-1][0]) == (420, "0", "4999")
    shown = capsys.readouterr().out
    assert len(shown) < 150_000
    assert "Not shown: 4,800 lines" in shown


@pytest.mark.parametrize("format", ["{} {}", "%d", "{:q}"])
def test_a_format_that_does_not_fit_its_values_is_explained(format):
    with pytest.raises(km.KernelFault, match="cannot print 1 value"):
        launch(kernel(lambda core: core.dprint(format, 1), ONE, READER))
