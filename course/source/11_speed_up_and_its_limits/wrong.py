from autograder import Right, Wrong

DEAL = "STEPS.ravel()[rank :: command.count]"
PALETTE = "core.spin(PALETTE_CYCLES)"
SLOWEST = "max(sum(row_cycles[start : start + length]) for start, length in slices)"

ANSWERS = [
    Wrong("speed-fit", "of a measurement is work", edits={"shared / cores": "shared"}),
    Wrong(
        "speed-fit", "not in cores", edits={"1 / cores - 1 / other_cores": "other_cores - cores"}
    ),
    Wrong("speed-fewest-cores", "fixed cost is part", edits={"fixed + slowest": "slowest"}),
    Wrong("speed-fewest-cores", "average core", edits={SLOWEST: "sum(row_cycles) / count"}),
    Wrong("speed-fewest-cores", "exactly on the limit is", edits={"<= limit": "< limit"}),
    Wrong("speed-film", "slowest core has", edits={DEAL: "STEPS[rank :: command.count]"}),
    Wrong("speed-film", "mixed again", edits={PALETTE: "", "rank = ": f"{PALETTE}; rank = "}),
    Wrong("speed-film", "needs a palette", edits={PALETTE: ""}),
    Wrong("speed-film", "left out", edits={DEAL: "STEPS[:, rank]"}),
    Right(
        "speed-film",
        edits={DEAL: "np.sort(STEPS.ravel())[rank :: command.count]"},
        code="import numpy as np",
    ),
]
