from autograder import Right, Wrong

NEXT = "\n" + 16 * " "
BARRIER, RESERVE = "core.noc_async_write_barrier()", "core.cb_reserve_back(BOX, 1)"
ARRIVED = "core.noc_semaphore_inc(core.core_noc(receiver, arrived), 1)"
READY = "core.noc_semaphore_inc(core.core_noc(sender, ready), 1)"
ALL_FETCH = {"me == first": "True", "me != last": "False"}

ANSWERS = [
    Wrong("talking-rectangle", "not a receiver", edits={" - inside": ""}),
    Wrong(
        "talking-rectangle",
        "So it is outside",
        edits={" - inside": " - (corner <= sender <= last)"},
    ),
    Wrong("talking-rectangle", "different panels", edits={"return None": "pass"}),
    Wrong(
        "talking-early-signal",
        "barrier",
        edits={BARRIER + NEXT + ARRIVED: ARRIVED + NEXT + BARRIER},
    ),
    Wrong(
        "talking-early-signal",
        "before it has room",
        edits={RESERVE + NEXT + READY: READY + NEXT + RESERVE},
    ),
    Wrong("talking-chain", "got a tile from DRAM, but should from core 4", edits=ALL_FETCH),
    Wrong("talking-chain", "no core", edits={"me != last": "True"}),
    Wrong("talking-chain", "barrier", edits={BARRIER: ""}),
    Wrong("talking-chain", "back to 0", edits={"core.noc_semaphore_set(arrived, 0)": ""}),
    Right("talking-chain", edits={"noc_semaphore_wait(": "noc_semaphore_wait_min("}),
    Wrong("talking-chain", "Core 6 signals core 4", edits={"me - 1, ready": "first, ready"}),
    Wrong("talking-chain", "need not start", edits={"me == first": "me == 0"}),
    Wrong("talking-rectangle", "are in one panel", edits={"(last % 12 < 6)": "(last % 12 < 5)"}),
    Wrong(
        "talking-rectangle",
        "So it is outside",
        edits={"corner // 12 <= sender // 12 <= last // 12 and ": ""},
    ),
    Wrong("talking-rectangle", "bottom right", edits={"12 * (down - 1)": "12 * (down - 2)"}),
    Wrong("talking-chain", "same semaphore", edits={"me + 1, arrived": "me + 1, ready"}),
    Wrong(
        "talking-chain",
        "not signalled ARRIVED",
        edits={"core.noc_semaphore_inc(core.core_noc(me + 1, arrived), 1)": ""},
    ),
    Wrong(
        "talking-early-signal",
        "never sets it back",
        edits={"core.noc_semaphore_set(arrived, 0)": ""},
    ),
    Wrong("talking-rectangle", "sender's coordinates", edits={"xy(corner)": "xy(sender)"}),
    Wrong(
        "talking-rectangle",
        "corners are exchanged",
        edits={"xy(corner), *km.noc_xy(last)": "xy(last), *km.noc_xy(corner)"},
    ),
]
