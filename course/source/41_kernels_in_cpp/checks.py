import re
from contextlib import suppress
from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import bridge, ladder
from course.kit import expect_clean, expect_value
from course.kit.judges.builds import RUNNING_PROBLEM, judge_matmul, judge_running_problem
from course.kit.judges.causes import explained
from course.kit.judges.matmul import random_shape
from komorebi_lite.cpp import CppKernel

IN_TTNNS_WORDS = {
    'Ask session.tensor for the layout "tile"': "Use to_card, or layout=ttnn.TILE_LAYOUT",
    "session.tensor": "to_card",
    "the command's words": "the runtime arguments",
    "open a session, make the tensors, load a program, submit a command and wait for it": (
        "open a device, make the tensors, describe the program and call ttnn.generic_op"
    ),
    "stop the run, and return the output's read()": "return from_card(out)",
}
"""The Builds' judge gives its advice in Komorebi's terms."""


def require_cpp(kernel):
    if not isinstance(kernel, CppKernel):
        raise Failure("This is not a C++ kernel.", cause="Write it in a `%%kernel` cell.")


def code_of(kernel):
    return re.sub(r"//.*", "", kernel.text.decode(errors="replace"))


def faults_in_window(reader):
    """Each window is wrong for one kind of fault alone."""
    pages = np.arange(20 * 21).reshape(20, 21)

    def sent(top, left, height, width):
        rows, columns = range(top, top + height), range(left, left + width)
        return bridge.cut_out(reader, pages, rows, columns).values.ravel().tolist()

    (near,), (far,) = sent(1, 3, 1, 1), sent(15, 15, 1, 1)
    is_swapped, is_narrow = near == pages[3, 1], far == pages[15, 15] % 256
    if is_swapped and is_narrow:
        # Both of the faults that it came with remain, and printing must find them.
        return ""
    if is_swapped:
        return "`top` and `left` are exchanged: each is read from the other's runtime argument."
    for side, size in (("width", (1, 2)), ("height", (2, 1))):
        if (first := sent(1, 3, *size)[0]) != near:
            return (
                f"With top 1, left 3 and Wt 21, a window of {side} 1 starts at page {near}, and "
                f"one of {side} 2 at page {first}. The window's {side} must not move its start. "
                "From row to row the page moves by Wt, the width of the whole matrix."
            )
    if near != pages[1, 3]:
        return (
            f"With top 1, left 3 and Wt 21, it starts at page {near}. The first page is top * Wt + "
            "left, which is 24. Print those three. If they are right, compare your formula."
        )
    if (square := sent(0, 0, 2, 2)) != [0, 1, 21, 22]:
        return (
            f"A window of 2 x 2 at the corner gave pages {square}, with Wt 21. Along a row the "
            "page moves by 1, and from row to row by Wt."
        )
    if sent(0, 0, 2, 3) == pages[:3, :2].ravel().tolist():
        return (
            "`height` and `width` are exchanged. The host sends the height first, and the outer "
            "loop goes over the rows."
        )
    return bool(is_narrow) * (
        f"The check also tried windows of one tile. Page {near} came out right, but page "
        f"{pages[15, 15]} became {far}. A variable on the way has 8 bits, and drops the higher "
        "ones. Give it a type that holds any page number."
    )


@exercise(
    "metal-repair-by-printing",
    {"near the top left": {"corners": (0, 6)}, "near the bottom right": {"corners": (14, 17)}},
)
def repair_by_printing(trial, reader, corners):
    require_cpp(reader)
    top, left = trial.rng.choice(range(*corners), 2, replace=False).tolist()
    height, width = trial.rng.choice([2, 3, 4], 2, replace=False).tolist()
    pages = np.arange(20 * trial.rng.integers(21, 24)).reshape(20, -1)
    rows, columns = range(top, top + height), range(left, left + width)
    run = bridge.cut_out(reader, pages, rows, columns)
    wanted = pages[np.ix_(rows, columns)]
    for y, x in np.argwhere(run.values != wanted)[:1]:
        is_shifted = run.values[0, 0] % 256 != wanted[0, 0] % 256
        cause = "Print each number from which that page's number is made."
        if is_shifted:
            cause = "Print the arguments, and compare them with these."
        with suppress(km.KomorebiError):
            cause = (trial.explains and faults_in_window(reader)) or cause
        raise Failure(
            f"The window has top {top} and left {left}, and Wt is {pages.shape[1]}. Its tile "
            f"({y}, {x}) should be page {wanted[y, x]}, but page {run.values[y, x]} was sent.",
            cause,
        )
    expect_clean(run.trace)


def send_rows(core):
    for command in core.commands():
        for page in range(command.a0):
            core.cb_reserve_back(0, 1)
            core.noc_async_read_page(page, core.accessor(command.a2), core.get_write_ptr(0))
            core.noc_async_read_barrier()
            core.cb_push_back(0, 1)


ADDED_TO_THE_VALUE = {
    0: "The address must move on by 4 bytes at each turn.",
    1: "`*` acts before `+`, so `i` was added to the value, and not to the pointer.",
    4: "`*` acts before `+`, so `4 * i` was added to the value, and not to the address.",
}


def slip_with_pointer(error, writer):
    """A word's address left the page, on the first page or only on a later one."""
    if getattr(error, "rule", "") not in ("not-waited", "stray-address", "past-the-end"):
        return ""
    trace = error.trace
    if "pops" in str(error).partition("\n")[0] or not trace.calls("cb_wait_front", actor="writer"):
        return ""
    if trace.calls("cb_pop_front", actor="writer"):
        return (
            "The first page was read without a fault. But each pop moves the front of the buffer, "
            "which wraps round after two pages. So ask get_read_ptr for each page, after its wait, "
            "and count the words from there."
        )
    if slip := slip_in_a_loop(code_of(writer)):
        return f"The loop {slip}"
    return (
        "The loop left the first page, which has words 0 to `a1` - 1, of 4 bytes each. So it has "
        "too many turns, or its step is too long. An address counts bytes, and moves by 4 for each "
        "word. A `uint32_t*` counts words, and moves by 1."
    )


@exercise(
    "cpp-repair-pointer",
    {"one page": {"counts": [1], "words": 16}, "two commands": {"counts": None, "words": None}},
)
def repair_pointer(trial, writer, counts, words):
    require_cpp(writer)
    counts = counts or trial.rng.integers((3, 1), (9, 5)).tolist()
    words = words or 16 * int(trial.rng.integers(2, 6))
    rows = trial.rng.integers(0, 2**32, (max(counts), words))
    with explained(trial, partial(slip_with_pointer, writer=writer)), km.Session() as session:
        tensor = session.tensor(rows, "uint32")
        buffer = km.Buffer(0, "uint32", tensor.page_bytes, pages=2)
        run = session.load(km.Program("sum", {"reader": send_rows, "writer": writer}, [buffer]))
        for count in counts:
            event = run.wait(run.submit(1, (0, 1), (count, words, tensor.address), result=True))
            sent = rows[:count].astype("<u4")
            suspects = {
                "That is the sum of single bytes. A word has 4 bytes, so the pointer must be to "
                "`uint32_t`, at an address that is a multiple of 4.": (
                    sent.view(np.uint8)[:, :words].sum()
                ),
                "Only every fourth word was added. A `uint32_t*` moves by 4 bytes for each 1.": (
                    sent[:, ::4].sum() % 2**32
                ),
                "The first word of each page was left out.": sent[:, 1:].sum() % 2**32,
                **{
                    f"Only the first {some} of each page's {words} words were added. The inner "
                    "loop needs `a1` turns, one for each word.": sent[:, :some].sum() % 2**32
                    for some in range(1, words)
                },
                "That is the sum of half-words. A word has 32 bits: point to `uint32_t`.": (
                    sent.view("<u2")[:, :words].sum()
                ),
                "Only the lowest byte of each word was added. The pointer must be to `uint32_t`.": (
                    (sent % 256).sum()
                ),
                **{
                    f"Only the lowest {bits} bits of the sum are left. The variable that holds it "
                    "must be a `uint32_t`.": sent.sum() % 2**bits
                    for bits in (8, 16)
                },
                "That is the last word alone. Add each word to `sum`.": sent[-1, -1],
                "That is the last page alone. `sum` starts at 0 once, before the pages' loop.": (
                    sent[-1].sum() % 2**32
                ),
                **{
                    f"Only the first word of each page was read, again and again. {why}": (
                        (sent[:, :1] + step * np.arange(words)).sum() % 2**32
                    )
                    for step, why in ADDED_TO_THE_VALUE.items()
                },
            }
            expect_value(event.result, int(sent.sum() % 2**32), "The kernel", suspects)
    expect_clean(run.trace)


@exercise(
    "build-metal",
    {
        "one tile": {"tiles": (1, 1, 1)},
        "3 x 4 x 5 tiles": {"tiles": (3, 4, 5)},
        "another shape": {"tiles": None},
        RUNNING_PROBLEM: {"tiles": None},
    },
)
def build_metal(trial, matmul, tiles):
    if trial.case == RUNNING_PROBLEM:
        tiles = ladder.Mt, ladder.Kt, ladder.Nt
    tiles = tiles or random_shape(trial.rng, 2, 6)[1]
    try:
        with km.recording() as loads:
            if trial.case == RUNNING_PROBLEM:
                built = judge_running_problem(trial, matmul)
                trial.report(built.run.cycles)
            else:
                built = judge_matmul(trial, matmul, [32 * count for count in tiles])
    except Failure as failure:
        for trace in (it.trace for it in loads[-1:]):
            has_ended = trace.events or str(failure).startswith("Deadlock")
            slip = slip_in_source(trace, *tiles) or (has_ended and ended_early(trace, *tiles))
            failure.cause = slip or failure.cause
        for komorebis, ttnns in IN_TTNNS_WORDS.items():
            failure.cause = failure.cause.replace(komorebis, ttnns)
        raise
    except (km.KomorebiError, FileNotFoundError) as error:
        cause = slip_in_porting(error)
        if cause := cause or (loads and slip_in_source(loads[-1].trace, *tiles)):
            raise Failure.of(error, cause) from None
        raise
    for trace in built.run.traces:
        expect_metal(trace)


def slip_in_porting(error):
    said = str(error)
    if "no kernel source" in said:
        return "Text is taken for a file's name. Give the `%%kernel` cell's name without quotes."
    if "undeclared identifier 'core'" in said:
        return "A tt-metal kernel has no `core`. Write the call without `core.` in front."
    return ""


def slip_in_source(trace, Mt, Kt, Nt):
    """For a failed run: the example's kernel, a loop's head, or a size that got another value."""
    if not trace.program.runs_once or not trace.cores:
        return ""
    program, sizes = trace.program.on(trace.cores[0]), {"Mt": Mt, "Kt": Kt, "Nt": Nt}
    for role, kernel in program.kernels.items():
        if not isinstance(kernel, CppKernel):
            continue
        text = code_of(kernel)
        # The example's writer can store a product too.
        if kernel.path.stem in ("pair_reader", "pair_compute") and "matmul" not in text:
            return (
                f"The host still launches `{kernel.path.stem}`, from the example that subtracts. "
                f"Give it your own {role} kernel, `my_{role}`."
            )
        if slip := slip_in_a_loop(text):
            return f"The {role} kernel's loop {slip}"
        words = list(program.args(role)) if len(trace.cores) == 1 else []
        for name, place in re.findall(r"\b([MKN]t)\s*=\s*get_arg_val<\w+>\((\d+)\)", text):
            if int(place) < len(words) and (sent := words[int(place)]) != sizes[name]:
                order = "The host's list and the kernel's get_arg_val numbers must be in one order"
                units = "That is a size in numbers, and page numbers need sizes in tiles"
                rule = units if sent == 32 * sizes[name] else order
                return (
                    f"The {role} kernel takes its runtime argument {place} as {name}, which is "
                    f"{sizes[name]} here. But the host sent {sent} in that place. {rule}."
                )
    return ""


def slip_in_a_loop(text):
    for loop in re.finditer(r"for \(\w+ (\w+) = (\w+);\s*(\w+) (<=?) ([^;]+);([^)]*)\)", text):
        name, start, tested, comparison, end, step = loop.groups()
        if tested != name or name not in re.findall(r"\w+", step):
            return f"`{loop[0]}` declares `{name}`, so it must test `{name}` and step `{name}`."
        if (start, comparison) == ("0", "<=") and "-" not in end:
            return (
                f"`{loop[0]}` has one turn too many. A loop that starts at 0 stops before its "
                "count, with `<`."
            )
        is_index = name in ("m", "k") or (name == "n" and "Nt + n" in text)
        if is_index and end in {"Mt", "Kt", "Nt"} - {due := f"{name.upper()}t"}:
            return (
                f"`{loop[0]}` counts `{name}` up to {end}. The tiles in that direction are {due}."
            )
    return ""


def ended_early(trace, Mt, Kt, Nt):
    """A kernel returned after as many tiles as one of its arguments says, and they are too few."""
    if not trace.program.runs_once or len(trace.cores) != 1:
        return ""
    program = trace.program.on(trace.cores[0])
    stuck = {it.actor for it in trace.spans if it.state == "stuck"}
    for role, call in (("compute", "pack_tile"), ("writer", "noc_async_write")):
        if role in stuck or not isinstance(kernel := program.kernels.get(role), CppKernel):
            continue
        text, words = kernel.text.decode(errors="replace"), list(program.args(role))
        done = trace.calls(call) if role == "compute" else trace.count("dram_writes")
        for name, place in re.findall(r"(\w+)\s*=\s*get_arg_val<\w+>\((\d+)\)", text):
            is_count = words[int(place) :][:1] == [done] and name not in ("Mt", "Kt", "Nt")
            if is_count and call in text and done < Mt * Nt:
                return (
                    f"The {role} kernel ended after {done} of the Mt * Nt = {Mt * Nt} output "
                    f"tiles. It reads `{name}` from runtime argument {place}, and that is {done}: "
                    f"the host sent it {words}. The host's list must hold what the kernel's "
                    "get_arg_val calls expect, in the same order."
                )
    return ""


def expect_metal(trace):
    if not trace.program.runs_once:
        raise Failure(
            "The product is right, but the program was loaded in Komorebi's way, with commands.",
            cause="Describe it with ttnn.ProgramDescriptor, and launch it with ttnn.generic_op.",
        )
    for core in trace.cores:
        for role, kernel in trace.program.on(core).kernels.items():
            if callable(kernel) and not isinstance(kernel, CppKernel):
                raise Failure(
                    f"The product is right, but the {role} kernel is still Python.",
                    cause="Write it in a `%%kernel` cell, and give that name as kernel_source.",
                )
