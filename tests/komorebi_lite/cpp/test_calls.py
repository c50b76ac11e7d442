"""The table of calls against the Python roles, the headers and the reference page."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import komorebi_lite as km
from course.given import pairs
from komorebi_lite.cpp import CppKernel
from komorebi_lite.cpp.calls import CALLS, DECLARATIONS, RUNTIME
from komorebi_lite.cpp.execution import Execution
from komorebi_lite.cpp.library_calls import LibraryCalls
from komorebi_lite.cpp.metal_calls import MetalCalls
from komorebi_lite.cpp.print_calls import PrintCalls
from tests.places import DOCS

ROLES = (km.Reader, km.Compute, km.Writer)
REFERENCE = DOCS / "calls.md"
# C++ has `run`, TensorAccessor, pointers and plain loops in their place.
OTHERWISE_IN_CPP = {"commands", "accessor", "l1", "spin", "get_named_compile_time_arg_val"}
OTHERWISE_IN_CPP |= {"dprint", "dprint_tile"}


def public(kind):
    return {
        name
        for name, member in inspect.getmembers(kind)
        if not name.startswith("_") and (callable(member) or isinstance(member, property))
    }


NOT_A_ROLES = public(PrintCalls) | public(Execution) | public(LibraryCalls) | public(MetalCalls)


def test_the_table_has_every_call_of_a_python_kernel_and_no_other():
    in_cpp = {call.name for call in CALLS} - NOT_A_ROLES
    assert in_cpp == set().union(*map(public, ROLES)) - OTHERWISE_IN_CPP


def test_every_declaration_fits_its_method():
    for call in (call for call in CALLS if call.name not in NOT_A_ROLES):
        method = next(getattr(role, call.name) for role in ROLES if hasattr(role, call.name))
        names = ["self", *(parameter.name for parameter in call.arguments)]
        keywords = {parameter.name: None for parameter in call.keywords}
        bound = inspect.signature(method).bind(*names, **keywords).arguments
        swapped = {(name, given) for name, given in bound.items() if given not in (name, None)}
        assert swapped <= {("register", "dst"), ("second", "out")}, call.name


def test_the_reference_names_every_call():
    named = set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", REFERENCE.read_text("utf-8")))))
    kinds = (*ROLES, km.Session, km.Run, km.Tensor, km.Event, km.Program, km.Buffer)
    assert set().union(km.__all__, *map(public, kinds)) - named == set()


def test_the_reference_names_every_header():
    text = REFERENCE.read_text("utf-8")
    assert [h for h in DECLARATIONS if h.removeprefix("api/compute/") not in text] == [RUNTIME]


def run_steps(steps, left, right):
    """Run C++ on one pair of tiles, with every compute header included."""
    includes = "".join(f'#include "{h}"\n' for h in DECLARATIONS if h.startswith("api/compute"))
    order = "Reverse" if "matmul" in steps else "Regular"
    text = f"""{includes}#include "komorebi/device/km_worker.hpp"
        void kernel_main() {{
            compute_kernel_hw_startup<SrcOrder::{order}>(0, 1, 16);
            km::Compute().run([](const km_command_t&) {{
                cb_wait_front(0, 1); cb_wait_front(1, 1); tile_regs_acquire();
                {steps}
                tile_regs_commit(); cb_pop_front(0, 1); cb_pop_front(1, 1);
                cb_reserve_back(16, 1); tile_regs_wait(); pack_tile<true>(0, 16, 0);
                tile_regs_release(); cb_push_back(16, 1);
            }});
        }}"""
    return pairs.run(CppKernel(text.encode(), Path("compute.cpp")), left, right).values


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ("sub_init(0, 1); sub_tiles(0, 1, 0, 0, 0);", lambda a, b: a - b),
        ("matmul_init(0, 1, 1); matmul_tiles(0, 1, 0, 0, 0);", lambda a, b: a @ b.T),
        (
            "matmul_block_init(0, 1); matmul_block(0, 1, 0, 0, 0, 0, 1, 1, 1);",
            lambda a, b: a @ b,
        ),
        (
            "add_bcast_cols_init(0, 1); add_tiles_bcast<BroadcastType::COL>(0, 1, 0, 0, 0);",
            lambda a, b: a + b[:, :1],
        ),
        (
            "transpose_init(0); transpose_tile(0, 0, 0); relu_tile_init(); relu_tile(0);"
            "fill_tile_init(); fill_tile(1, -1.5f);"
            "mul_binary_tile_init(); mul_binary_tile(0, 1, 0);"
            "binop_with_scalar_tile_init(); add_unary_tile(0, 0x40000000);",
            lambda a, b: np.maximum(a.T, 0) * -1.5 + 2,
        ),
    ],
)
def test_arguments_of_every_kind_reach_the_units(steps, rule):
    left, right = np.random.default_rng(0).integers(-2, 3, (2, 32, 32))
    np.testing.assert_array_equal(run_steps(steps, left, right), rule(left, right))


def test_both_template_arguments_of_a_reduction_reach_the_unit():
    left, how = np.random.default_rng(0).integers(1, 99, (32, 32)), "PoolType::MAX, ReduceDim::"
    steps = f"reduce_init<{how}REDUCE_COL>(0, 1, 16); reduce_tile<{how}REDUCE_COL>(0, 1, 0, 0, 0);"
    np.testing.assert_array_equal(run_steps(steps, left, np.ones((32, 32)))[0], left.max(axis=0))
