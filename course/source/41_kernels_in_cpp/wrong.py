from autograder import Right, Wrong

FRONT = "const uint32_t address = get_read_ptr(0);"
WORD = "*reinterpret_cast<volatile uint32_t*>(address + 4 * i)"

ANSWERS = [
    Wrong("cpp-port-compute", "SrcOrder", edits={"<SrcOrder::Reverse>": ""}),
    Wrong("cpp-port-compute", "no member named", edits={"pack_tile": "core.pack_tile"}),
    Wrong("cpp-port-compute", "swapped", edits={"tiles(LEFT, RIGHT": "tiles(RIGHT, LEFT"}),
    Wrong(
        "cpp-port-compute",
        "not a C++ kernel",
        code="from course.given.naive import compute as ported_compute",
    ),
    Wrong("cpp-port-writer", "compile", edits={"Args<0>": "Args<4>"}),
    Wrong("cpp-port-writer", "still reading it", edits={"noc_async_write_barrier();": ""}),
    Right(
        "cpp-port-writer",
        edits={"cb_wait_front(OUT, 1);": "if (!core.wait_front(OUT, 1)) return false;"},
    ),
    Wrong("cpp-port-reader", "each tensor takes two words", edits={"Args<2>": "Args<0>"}),
    Wrong("cpp-port-reader", "still in flight", edits={"noc_async_read_barrier();": ""}),
    Wrong("cpp-port-reader", "stride", edits={"m * Kt": "m * Nt"}),
    Wrong("cpp-repair-pointer", "not a multiple of 4", edits={"4 * i": "i"}),
    Wrong(
        "cpp-repair-pointer",
        "has not waited for",
        edits={FRONT: "", "uint32_t sum = 0;": f"uint32_t sum = 0; {FRONT}"},
    ),
    Wrong("cpp-repair-pointer", "single bytes", edits={WORD: "*(volatile uint8_t*)(address + i)"}),
    Right("cpp-repair-pointer", edits={WORD: "km::l1(address)[i]"}),
    Wrong("cpp-export-host", "by its name", edits={'"combine_tiles"': "1"}),
    Wrong("cpp-export-host", "accessor_args()", edits={" + right.accessor_args()": ""}),
    Wrong("cpp-export-host", "no buffer", edits={"(2, 3, 17)": "(0, 1, 16)"}),
    Wrong("cpp-export-host", "Let the card", edits={"out.read()": "a + b"}),
]
