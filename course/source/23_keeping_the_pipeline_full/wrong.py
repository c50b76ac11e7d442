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
    Wrong("full-block-writer", "only 5 tiles", edits={"min(block, count - first)": "block"}),
    Wrong("full-block-writer", "TILE_BYTES after", edits={" + n * TILE_BYTES": ""}),
    Wrong("full-tune-copy", "take turns", edits={"32": "64"}),
    Wrong("full-tune-copy", "fewer pages", edits={"32": "64", "64": "128"}),
    Wrong("full-tune-copy", "block larger", edits={"32": "8"}),
    Right("full-tune-copy", edits={"32": "26", "64": "52"}),
    Wrong("full-block-writer", "block's first", edits={"first + n": "n"}),
    Wrong(
        "full-block-writer", "short block", edits={"0, count, block": "0, count - block + 1, block"}
    ),
    Wrong("full-block-writer", "pop as many", edits={"IN, block": "IN, min(block, count - first)"}),
    Wrong("full-block-needed", "includes exactly", edits={"cycles < percent": "cycles <= percent"}),
    Wrong("full-block-needed", "out of 100", code=SOLVED.replace("100", "1")),
]
