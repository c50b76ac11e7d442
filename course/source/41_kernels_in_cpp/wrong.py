from autograder import Right, Wrong
from course import mine

FRONT = "const uint32_t address = get_read_ptr(0);"
WORD = "*reinterpret_cast<volatile uint32_t*>(address + 4 * i)"

TOP_LEFT = "top = get_arg_val<uint32_t>(3), left = get_arg_val<uint32_t>(2)"
LEFT_TOP = "top = get_arg_val<uint32_t>(2), left = get_arg_val<uint32_t>(3)"
NARROW = {"32_t row_": "8_t row_"}
IN_PYTHON = (
    f"LEFT, RIGHT, OUT = 0, 1, 16\n{mine.course_answer('build-first')}\nmetal_matmul = matmul"
)
PYTHON_WRITER = """
def my_writer(core):
    for page in range(core.get_arg_val(0)):
        core.cb_wait_front(16, 1)
        core.noc_async_write_page(page, core.accessor(core.get_arg_val(1)), core.get_read_ptr(16))
        core.noc_async_write_barrier()
        core.cb_pop_front(16, 1)
"""
ONE_CORE = """    reading[0][0] = [Mt, Kt, Nt, A.buffer_address(), B.buffer_address()]
    computing[0][0] = [Mt * Nt, Kt]
    writing[0][0] = [Mt * Nt, out.buffer_address()]
"""
EACH_ROW = """    device_cores = [ttnn.CoreCoord(m % 12, m // 12) for m in range(Mt)]
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(it, it) for it in device_cores])
    for m, it in enumerate(device_cores):
        reading[it.x][it.y] = [m + 1, Kt, Nt, A.buffer_address(), B.buffer_address()]
        computing[it.x][it.y] = [Nt, Kt]
        writing[it.x][it.y] = [(m + 1) * Nt, out.buffer_address(), m * Nt]
"""
A_ROW_FOR_EACH_CORE = {
    ONE_CORE: EACH_ROW,
    "uint32_t m = 0": "uint32_t m = Mt - 1",
    "uint32_t page = 0": "uint32_t page = get_arg_val<uint32_t>(2)",
}
MULTICAST_B = """
const uint32_t slot = get_write_ptr(RIGHT), others = get_arg_val<uint32_t>(5);
auto at = [](uint32_t id) { return (volatile uint32_t*)get_semaphore(id); };
auto word = [](int place) { return get_arg_val<uint32_t>(place); };
auto all = [&](uint32_t l1) {
    return get_noc_multicast_addr(word(8), word(9), word(10), word(11), l1);
};
if (m % 10) {
    noc_semaphore_set(at(1), 0);
    noc_semaphore_inc(get_noc_addr(word(6), word(7), get_semaphore(0)), 1);
    noc_semaphore_wait(at(1), 1);
} else {
    noc_async_read_page(k * Nt + n, b, slot);
    noc_async_read_barrier();
    if (others) {
        noc_semaphore_wait(at(0), others);
        noc_semaphore_set(at(0), 0);
        noc_async_write_multicast(slot, all(slot), get_tile_size(RIGHT), others);
        noc_semaphore_set(at(1), 1);
        noc_semaphore_set_multicast(get_semaphore(1), all(get_semaphore(1)), others);
        noc_async_write_barrier();
    }
}
"""
EACH_COLUMN = """    used = [ttnn.CoreCoord(m // 10, m % 10) for m in range(Mt)]
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(it, it) for it in used])
    for m, it in enumerate(used):
        others = min(9, Mt - 1 - 10 * it.x)
        ends = [ttnn.CoreCoord(it.x, y) for y in (0, 1, others)]
        places = map(device.worker_core_from_logical_core, ends)
        sharing = [others, *(word for place in places for word in (place.x, place.y))]
        reading[it.x][it.y] = [m + 1, Kt, Nt, A.buffer_address(), B.buffer_address(), *sharing]
        computing[it.x][it.y] = [Nt, Kt]
        writing[it.x][it.y] = [(m + 1) * Nt, out.buffer_address(), m * Nt]
    signals = [ttnn.SemaphoreDescriptor(id=id, core_ranges=cores, initial_value=0) for id in (0, 1)]
"""
B_SHARED_DOWN_COLUMNS = A_ROW_FOR_EACH_CORE | {
    ONE_CORE: EACH_COLUMN,
    "noc_async_read_page(k * Nt + n, b, get_write_ptr(RIGHT));": MULTICAST_B,
    "semaphores=[]": "semaphores=signals",
}

ANSWERS = [
    Wrong("metal-repair-by-printing", "Print the arguments", edits={TOP_LEFT: LEFT_TOP, **NARROW}),
    Wrong("metal-repair-by-printing", "`left` are exchanged", edits={TOP_LEFT: LEFT_TOP}),
    Wrong("metal-repair-by-printing", "has 8 bits", edits=NARROW),
    Wrong("metal-repair-by-printing", "`width` are exchanged", edits={"(4)": "(5)", "(5)": "(4)"}),
    Wrong("metal-repair-by-printing", "not a C++ kernel", code="window_reader = print"),
    Right("metal-repair-by-printing", edits={TOP_LEFT: TOP_LEFT + r'; DPRINT("{}\n", top)'}),
    Wrong("cpp-repair-pointer", "added to the value", edits={"address + 4 * i)": "address) + i"}),
    Wrong("cpp-repair-pointer", "not a multiple of 4", edits={"4 * i": "i"}),
    Wrong(
        "cpp-repair-pointer",
        "get_read_ptr for each page",
        edits={FRONT: "", "uint32_t sum = 0;": f"uint32_t sum = 0; {FRONT}"},
    ),
    Wrong("cpp-repair-pointer", "single bytes", edits={WORD: "*(volatile uint8_t*)(address + i)"}),
    Wrong("cpp-repair-pointer", "moves by 4", edits={"4 * i": "32 * i"}),
    Wrong("cpp-repair-pointer", "first 15 of", edits={"i < command.a1": "i < command.a1 - 1"}),
    Wrong("cpp-repair-pointer", "one turn too many", edits={"i < command": "i <= command"}),
    Right("cpp-repair-pointer", edits={WORD: "km::l1(address)[i]"}),
    Wrong("build-metal", "argument 1 as Kt", edits={"[Mt * Nt, Kt]": "[Kt, Mt * Nt]"}),
    Wrong("build-metal", "Komorebi's way", code=IN_PYTHON),
    Wrong("build-metal", "writer kernel is still Python", code=PYTHON_WRITER),
    Wrong("build-metal", "call ttnn.generic_op", code="def metal_matmul(a, b): return a @ b"),
    Wrong("build-metal", "return from_card(out)", edits={"return result": "return out"}),
    Wrong(
        "build-metal",
        "TILE_LAYOUT",
        edits={"to_card(device, a)": "ttnn.from_torch(a, device=device)"},
    ),
    Wrong(
        "build-metal",
        "order of the runtime arguments",
        edits={"B.buffer_address()": "A.buffer_address()"},
    ),
    Wrong("build-metal", "size in numbers", edits={"[Mt, Kt, Nt, A": "[M, K, N, A"}),
    Wrong("build-metal", "the result's shape", edits={"np.zeros((M, N))": "np.zeros(a.shape)"}),
    Wrong("build-metal", "without quotes", edits={"kernel(my_writer": "kernel('my_writer'"}),
    Wrong("build-metal", "has no `core`", edits={"cb_pop_front(OUT": "core.cb_pop_front(OUT"}),
    Wrong("build-metal", "args[x][y]", edits={"reading[0][0]": "reading[0, 0]"}),
    Wrong("build-metal", "get_compile_time_args", edits={"reading, [A, B]": "reading, [A]"}),
    Wrong("build-metal", "was given 1 word", edits={"[Mt * Nt, Kt]": "[Mt * Nt]"}),
    Wrong("build-metal", "SrcOrder", edits={"<SrcOrder::Reverse>": ""}),
    Wrong("build-metal", "still in flight", edits={"noc_async_read_barrier();": ""}),
    Wrong("build-metal", "one turn too many", edits={"n < Nt": "n <= Nt"}),
    Wrong("build-metal", "and step `n`", edits={"++n)": "++m)"}),
    Wrong("build-metal", "counts `m` up to Nt", edits={"m < Mt": "m < Nt"}),
    Wrong("build-metal", "still launches", edits={"my_reader": "pair_reader", "k * Nt + n": "n"}),
    Right("build-metal", edits=A_ROW_FOR_EACH_CORE),
    Right("build-metal", edits=B_SHARED_DOWN_COLUMNS),
    Wrong("metal-repair-by-printing", "must not move its start", edits={"y) * Wt": "y) * width"}),
    Wrong(
        "build-metal", "writer kernel ended after 0", edits={"[Mt * Nt, out.": "[0, Mt * Nt, out."}
    ),
    Wrong("build-metal", "compute kernel ended after 3", edits={"[Mt * Nt, Kt]": "[Mt, Kt]"}),
    Wrong(
        "build-metal",
        "runtime arguments are",
        edits={"Mt * Nt, out.buffer_address()": "out.buffer_address(), Mt * Nt"},
    ),
    Wrong("cpp-repair-pointer", "lowest 16 bits", edits={"uint32_t sum": "uint16_t sum"}),
]
