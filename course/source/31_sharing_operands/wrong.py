from autograder import Right, Wrong
from course.mine import course_answer

FOR_A = "range(12 * y + start, 12 * y + min(start + 6, across))"
SHARE_B = "share(core, my_column, RIGHT, len(ks) * len(columns), (2, 3))"
# The writer brings A, on its own NoC and from the right, and the host plans the blocks.
TWO_MOVERS = course_answer("build-planned").replace("-Nt // 12", "-Nt // 6")

ANSWERS = [
    Wrong("sharing-predict", "its own multicast", edits={" - 1": ""}),
    Wrong("sharing-predict", "along a row", edits={"(across -": "(down -", "(down -": "(across -"}),
    Wrong("sharing-predict", "nobody else gets", edits={"(down - 1)": "(down * across - 1)"}),
    Wrong("build-multicast", "only one core may fetch", code=course_answer("build-grid")),
    Wrong("build-multicast", "several blocks", edits={"min(Nt, 6)": "min(Nt, 2)"}),
    Wrong("build-multicast", "`team` is empty", edits={"12 * y + across)": "across)"}),
    Wrong("build-multicast", "address of B", edits={"A.address, B.": "B.address, A."}),
    Wrong("build-multicast", "a spare page", edits={"first + place *": "first + 2 * place *"}),
    Wrong("build-multicast", "tile of B left DRAM", edits={"y == 0": "True", SHARE_B: ""}),
    Wrong("build-multicast", "calls yourself", code="share = hand_round"),
    Wrong("build-multicast", "a pair of its own", edits={"(2, 3)": "(0, 1)"}),
    Wrong("build-multicast", "number of tiles", edits={"ks) * len(columns)": "ks) * len(rows)"}),
    Wrong("build-multicast", "must be the one that fetches", edits={"y == 0": "x == 0"}),
    Wrong("build-multicast", "waits for exactly 9", edits={"x, 12 * down, 12": "x, 120, 12"}),
    Wrong("build-multicast", "columns share B", edits={"my_column, RIGHT": "my_column, LEFT"}),
    Wrong("build-multicast", "never sets", edits={"core.noc_semaphore_set(arrived, 0)": ""}),
    Wrong("build-multicast", "0 bytes", edits={"min(Mt, 10)": "10"}),
    Wrong(
        "build-multicast", "bytes in a tile", edits={"tiles * core.get_tile_size(buffer)": "tiles"}
    ),
    Right("build-multicast", code=TWO_MOVERS),
    Wrong("sharing-panels", "crosses from one", edits={FOR_A: "range(12 * y, 12 * y + across)"}),
    Wrong("sharing-panels", "outside the rect", edits={"min(start + 6, across)": "start + 6"}),
    Wrong("sharing-panels", "same strip of A", edits={FOR_A: "[me]"}),
    Wrong("sharing-panels", "are exchanged", edits={"return for_a, for_b": "return for_b, for_a"}),
    Wrong("sharing-panels", "lists core numbers", edits={"12 * y + ": ""}),
    Right("sharing-panels", edits={"return for_a,": "return [for_a[-1], *for_a[:-1]],"}),
    Wrong(
        "build-multicast", "to its own semaphore", edits={"core_noc(sender,": "core_noc(core.me(),"}
    ),
    Wrong("build-multicast", "went to semaphore 1", edits={"(sender, ready)": "(sender, arrived)"}),
    Wrong("build-multicast", "A team of one", edits={"elif others:": "else:"}),
    Wrong(
        "build-multicast",
        "get_read_ptr",
        edits={"get_write_ptr(buffer), tiles": "get_read_ptr(buffer), tiles"},
    ),
    Wrong("build-multicast", "not its number", edits={"[0, 0, 0, 0]": "[0, 1, 2, 3]"}),
    Wrong("build-multicast", "Every receiver", edits={"core.noc_semaphore_wait(arrived, 1)": ""}),
    Wrong(
        "build-multicast",
        "No core signalled",
        edits={"inc(core.core_noc(sender, ready), 1)": "set(ready, 1)"},
    ),
]
