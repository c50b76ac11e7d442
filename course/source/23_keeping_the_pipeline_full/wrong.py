from autograder import Right, Wrong

BARRIER = "core.noc_async_write_barrier()"
SOLVED = "block_needed = lambda l, c, p: math.ceil(p * l / ((100 - p) * c))"

ANSWERS = [
    Wrong("full-block-needed", "round up", code=SOLVED.replace("ceil", "floor")),
    Wrong(
        "full-block-needed", "plus the flowing", edits={"latency + block * page_cycles": "latency"}
    ),
    Right("full-block-needed", code=SOLVED),
    Wrong("full-block-writer", "wait once", edits={BARRIER: f"    {BARRIER}"}),
    Wrong("full-block-writer", "page 29", edits={"min(block, count - first)": "block"}),
    Wrong("full-block-writer", "source's pages [0, 0, 0, 0, 4", edits={" + n * TILE_BYTES": ""}),
    Wrong("full-tune-copy", "take turns", edits={"32": "64"}),
    Wrong("full-tune-copy", "fewer pages", edits={"32": "64", "64": "128"}),
    Wrong("full-tune-copy", "Have fewer", edits={"32": "8"}),
    Right("full-tune-copy", edits={"32": "26", "64": "52"}),
]
