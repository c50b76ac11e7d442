from autograder import Right, Wrong

NEXT = "\n" + 16 * " "
BARRIER, RESERVE = "core.noc_async_write_barrier()", "core.cb_reserve_back(BOX, 1)"
ARRIVED = "core.noc_semaphore_inc(core.core_noc(receiver, arrived), 1)"
READY = "core.noc_semaphore_inc(core.core_noc(sender, ready), 1)"
ALL_FETCH = {"me == first": "True", "me != last": "False"}

ANSWERS = [
    Wrong("talking-rectangle", "not a receiver", edits={" - inside": ""}),
    Wrong("talking-rectangle", "beside", edits={" - inside": " - (corner <= sender <= last)"}),
    Wrong("talking-rectangle", "different panels", edits={"return None": "pass"}),
    Wrong(
        "talking-early-signal",
        "barrier",
        edits={BARRIER + NEXT + ARRIVED: ARRIVED + NEXT + BARRIER},
    ),
    Wrong("talking-early-signal", "race", edits={RESERVE + NEXT + READY: READY + NEXT + RESERVE}),
    Wrong("talking-chain", "got a tile from DRAM, but should from core 4", edits=ALL_FETCH),
    Wrong("talking-chain", "Deadlock", edits={"me != last": "True"}),
    Wrong("talking-chain", "barrier", edits={BARRIER: ""}),
    Wrong("talking-chain", "back to 0", edits={"core.noc_semaphore_set(arrived, 0)": ""}),
    Right("talking-chain", edits={"noc_semaphore_wait(": "noc_semaphore_wait_min("}),
]
