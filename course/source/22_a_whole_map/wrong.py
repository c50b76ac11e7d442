from autograder import Wrong

READS_W_EVERY_TIME = """
def w_reader(core):
    for command in core.commands():
        for page in maps.stretch(command.a0, core.me() - command.first, command.count):
            for buffer, address, its_page in ((LEFT, command.a1, page), (RIGHT, command.a2, 0)):
                core.cb_reserve_back(buffer, 1)
                place = core.get_write_ptr(buffer)
                core.noc_async_read_page(its_page, core.accessor(address), place)
                core.noc_async_read_barrier()
                core.cb_push_back(buffer, 1)

def w_compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in maps.stretch(command.a0, core.me() - command.first, command.count):
            maps.one_pair(core, core.matmul_tiles)
"""

ANSWERS = [
    Wrong("map-whole-rows", "cuts a row in two", edits={" // width": "", " * width": ""}),
    Wrong("map-whole-rows", "each of `width` pages", edits={" * width": ""}),
    Wrong("map-repair-count", "rank is wrong", edits={" - command.first": ""}),
    Wrong("map-repair-count", "0 turns", edits={"else each": "else max(each, 1)"}),
    Wrong("map-one-matrix", "Read W once", code=READS_W_EVERY_TIME),
    Wrong("map-one-matrix", "has no tiles", edits={"continue": "pass"}),
    Wrong("map-one-matrix", "must not wait for W", edits={"if not length:": "if False:"}),
    Wrong("map-one-matrix", "never popped", edits={"core.cb_pop_front(RIGHT, 1)": ""}),
    Wrong("map-one-matrix", "W goes on the right", edits={"s(LEFT, RIGHT": "s(RIGHT, LEFT"}),
    Wrong("map-one-matrix", "counted from `start`", edits={"start, start + length": "length"}),
    Wrong(
        "map-one-matrix",
        "popped before",
        edits={
            "core.cb_pop_front(RIGHT": "    core.cb_pop_front(RIGHT",
            "core.tile_regs_acq": "core.cb_wait_front(RIGHT, 1); core.tile_regs_acq",
        },
    ),
    Wrong(
        "map-one-matrix",
        "popped before",
        edits={"core.cb_pop_front(RIGHT": "    core.cb_pop_front(RIGHT"},
    ),
    Wrong("map-repair-count", "takes more", edits={"< extra": "<= extra"}),
    Wrong("map-whole-rows", "tiles // width rows", edits={"tiles // width": "width"}),
    Wrong("map-whole-rows", "start + length", edits={"(first_row + rows)": "rows"}),
    Wrong("map-one-matrix", "stops at start + length", edits={"start + length": "length"}),
    Wrong("map-repair-count", "takes fewer", edits={"each + 1 if": "each if"}),
]
