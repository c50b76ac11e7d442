from autograder import Wrong

LOOP = "for _ in range(command.a0):"
ACQUIRE = "core.tile_regs_acquire()"
SUB_INIT = "core.sub_init(LEFT, RIGHT)"

ANSWERS = [
    Wrong("tile-change", "meant register 3", edits={"LEFT, 0, 0, 3": "LEFT, 3, 0, 0"}),
    Wrong("tile-change", "left minus right", edits={"(RIGHT, LEFT": "(LEFT, RIGHT"}),
    Wrong("tile-change", "takes register 3", edits={"0, 0, 3)": "0, 0, 0)"}),
    Wrong("tile-change", "Call sub_init", edits={"sub_init": "add_init"}),
    Wrong(
        "tile-repair-round",
        "expect tile_regs_acquire",
        edits={ACQUIRE: "", LOOP: f"{ACQUIRE}\n        {LOOP}"},
    ),
    Wrong(
        "tile-repair-round",
        "expect tile_regs_wait",
        edits={"tile_regs_wait()": "pack_tile(0, OUT)", "pack_tile(0, OUT)": "tile_regs_wait()"},
    ),
    Wrong(
        "tile-two-results",
        "one of its own",
        edits={"0, 0, 1)": "0, 0, 0)", "pack_tile(1,": "pack_tile(0,"},
    ),
    Wrong(
        "tile-two-results",
        "last set up by mul_init",
        edits={SUB_INIT: "", LOOP: f"{SUB_INIT}\n        {LOOP}"},
    ),
    Wrong("tile-two-results", "came first", edits={"0, 0, 0)": "0, 0, 1)", "0, 1)": "0, 0)"}),
    Wrong(
        "tile-two-results", "add_tiles of the left tile and the right tile", edits={"sub_": "add_"}
    ),
]
