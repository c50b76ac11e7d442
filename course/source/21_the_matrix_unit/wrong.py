from autograder import Right, Wrong

STARTUP = "core.compute_kernel_hw_startup(LEFT, LEFT, OUT, order=km.SrcOrder.Reverse)"
LOOP = "for command in core.commands():"
INIT = "core.matmul_init(LEFT, LEFT)"

TRANSPOSING = "core.matmul_init(LEFT, RIGHT, 1)"

ANSWERS = [
    Wrong("matmul-one-tile", "That is B × A", edits={"0, 1, 0)": "1, 0, 0)"}),
    Wrong("matmul-one-tile", "multiplied by itself", edits={"0, 1, 0)": "0, 0, 0)"}),
    Wrong("matmul-one-tile", "waited for", edits={"wait_front(LEFT, 2)": "wait_front(LEFT, 1)"}),
    Wrong("matmul-one-tile", "pop", edits={"core.cb_pop_front(LEFT, 2)": ""}),
    Wrong("matmul-repair-startup", "SrcOrder.Reverse", edits={", order=km.SrcOrder.Reverse": ""}),
    Wrong("matmul-repair-startup", "last set up by add_init", edits={"matmul_init": "add_init"}),
    Wrong(
        "matmul-repair-startup",
        "a second time",
        edits={STARTUP: "", INIT: "", LOOP: f"{LOOP}\n        {STARTUP}\n        {INIT}"},
    ),
    Wrong("matmul-repair-startup", "that is mul_tiles", edits={"core.matmul_": "core.mul_"}),
    Wrong("matmul-both-orders", "came out twice", edits={"(RIGHT, LEFT, 0,": "(LEFT, RIGHT, 0,"}),
    Wrong(
        "matmul-both-orders",
        "one register",
        edits={"0, 0, 1)": "0, 0, 0)", "pack_tile(1,": "pack_tile(0,"},
    ),
    Wrong(
        "matmul-both-orders",
        "turns the second tile over",
        edits={"core.matmul_tiles(RIGHT, LEFT": f"{TRANSPOSING}; core.matmul_tiles(LEFT, RIGHT"},
    ),
    Wrong("matmul-both-orders", "came first", edits={"0, 0, 0)": "0, 0, 1)", "0, 1)": "0, 0)"}),
    Wrong("matmul-largest-exact", "as large as m", edits={"(m + 1) ** 2": "(m + 1)"}),
    Wrong("matmul-largest-exact", "holds 2**bits itself", edits={"<=": "<"}),
    Wrong("matmul-largest-exact", "not one", edits={"side * ": ""}),
    Right("matmul-largest-exact", code="largest_exact = lambda s, b: int((2**b / s) ** 0.5)"),
    Wrong("matmul-one-tile", "Then call matmul_tiles", edits={"matmul_tiles": "mul_tiles"}),
    Wrong("matmul-both-orders", "Register 1 is never packed", edits={"tile(1,": "tile(0,"}),
    Wrong("matmul-both-orders", "register comes first", edits={"(1, OUT)": "(OUT, 1)"}),
    Wrong("matmul-largest-exact", "not a power", edits={"2**bits": "(2 ^ bits)"}),
    Wrong("matmul-largest-exact", "`side` products of m", edits={"side * ": "side * side * "}),
    Wrong("matmul-both-orders", "result of only one", edits={"range(command.a0)": "range(1)"}),
]
