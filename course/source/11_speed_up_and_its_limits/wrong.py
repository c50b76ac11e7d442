from autograder import Right, Wrong

ONE_EACH = "[1] * len(frames)"
SPARE_CORES = "sum(sizes) < 120"
SLOWEST = "max(sum(row_cycles[start : start + length]) for start, length in slices)"

ANSWERS = [
    Wrong("speed-fit", "of a measurement is work", edits={"shared / cores": "shared"}),
    Wrong(
        "speed-fit", "not in cores", edits={"1 / cores - 1 / other_cores": "other_cores - cores"}
    ),
    Wrong("speed-fewest-cores", "start + length", edits={"start + length]": "length]"}),
    Wrong("speed-fewest-cores", "fixed cost is part", edits={"fixed + slowest": "slowest"}),
    Wrong("speed-fewest-cores", "reach 120 cores", edits={"range(1, 121)": "range(1, 120)"}),
    Wrong("speed-fewest-cores", "average core", edits={SLOWEST: "sum(row_cycles) / count"}),
    Wrong("speed-fewest-cores", "exactly on the limit is", edits={"<= limit": "< limit"}),
    Wrong("speed-film", "Fixed cost", edits={"sum(sizes[:frame])": "0"}),
    Wrong("speed-film", "Imbalance", edits={ONE_EACH: "[120 // len(frames)] * len(frames)"}),
    Wrong(
        "speed-film",
        "cheapest frame",
        edits={ONE_EACH: "[120 * f // sum(frames) for f in frames]", SPARE_CORES: "False"},
    ),
    Wrong("speed-film", "come whole", edits={ONE_EACH: "[120 * f / sum(frames) for f in frames]"}),
    Wrong("speed-film", "not inside 120", edits={"< 120": "<= 120"}),
    Right(
        "speed-film",
        edits={ONE_EACH: "[max(1, 120 * f // sum(frames)) for f in frames]", SPARE_CORES: "False"},
    ),
    Wrong(
        "speed-fit",
        "that same measurement",
        edits={"cycles - shared / cores": "cycles - shared / other_cores"},
    ),
    Wrong("speed-fewest-cores", "paid once", edits={"fixed + slowest": "fixed * count + slowest"}),
]
