from autograder import Wrong

POP = "core.cb_pop_front(BELT, 1)"
PRICE = "price = core.l1(core.get_read_ptr(BELT))[0]"
NEXT = "n = 3 * n + 1 if n % 2 else n // 2"
KEEPS_THE_POINTER = "n, address = command.a0, core.get_write_ptr(BELT)"

ANSWERS = [
    Wrong("buffer-pointers", "Only a push", edits={'"push"': '"reserve"'}),
    Wrong("buffer-pointers", "Only a pop", edits={'"pop"': '"wait"'}),
    Wrong("buffer-pointers", "comes the first again", edits={" % pages": ""}),
    Wrong("buffer-pointers", "move no pointer", edits={'"push"': '"reserve"', '"pop"': '"wait"'}),
    Wrong("buffer-repair-bill", "read twice", edits={f"{PRICE}\n            {POP}": PRICE}),
    Wrong(
        "buffer-repair-bill",
        "has not waited for",
        edits={f"{POP}\n            core.cb_wait_front(BELT, 1)": POP},
    ),
    Wrong("buffer-hailstones", "Deadlock", edits={"while True": "while n != 1"}),
    Wrong(
        "buffer-hailstones",
        "outside what it has reserved",
        edits={"n = command.a0": KEEPS_THE_POINTER, "l1(core.get_write_ptr(BELT))": "l1(address)"},
    ),
    Wrong("buffer-hailstones", "start itself", edits={"n = command.a0": f"n = command.a0; {NEXT}"}),
    Wrong(
        "buffer-hailstones",
        "nothing has been written",
        edits={"core.l1(core.get_write_ptr(BELT))[0] = n": "page = n"},
    ),
    Wrong("buffer-hailstones", "write core.cb_push_back", edits={"core.cb_push": "cb_push"}),
    Wrong("buffer-hailstones", "waits for the final 1", edits={"while True": "while n != 1"}),
    Wrong("buffer-hailstones", "Leave the loop", edits={"if n == 1": "if n == 0"}),
    Wrong("buffer-repair-bill", "The number in it is `[0]`", edits={PRICE: PRICE[:-3]}),
    Wrong("buffer-pointers", "not by one page", edits={"sum(n for": "sum(1 for"}),
    Wrong("buffer-hailstones", "inner loop, `break`", edits={"break": "return"}),
    Wrong("buffer-hailstones", "is odd, so", edits={"3 * n + 1": "3 * n - 1"}),
]
