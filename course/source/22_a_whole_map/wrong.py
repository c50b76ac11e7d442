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
    Wrong("map-whole-rows", "rows' numbers", edits={" * width": ""}),
    Wrong("map-repair-count", "on cores 30 to 34", edits={" - command.first": ""}),
    Wrong("map-repair-count", "3 tiles on cores 0 to 7", edits={"else each": "else max(each, 1)"}),
    Wrong("map-one-matrix", "Read W once", code=READS_W_EVERY_TIME),
    Wrong("map-one-matrix", "has no tiles", edits={"continue": "pass"}),
    Wrong("map-one-matrix", "Deadlock", edits={"if not length:": "if False:"}),
    Wrong("map-one-matrix", "never popped", edits={"core.cb_pop_front(RIGHT, 1)": ""}),
    Wrong("map-one-matrix", "W goes on the right", edits={"s(LEFT, RIGHT": "s(RIGHT, LEFT"}),
]
