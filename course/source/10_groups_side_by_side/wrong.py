from autograder import Right, Wrong

ADD = "free_at[core] += cycles"
CORES = "for core in range(first, first + count):"

ANSWERS = [
    Wrong("side-finish-times", "one scene after the other", edits={"+= cycles": "= cycles"}),
    Wrong(
        "side-finish-times",
        "starts at once",
        edits={
            CORES: f"start = max(free_at[first : first + count])\n        {CORES}",
            ADD: "free_at[core] = start + cycles",
        },
    ),
    Wrong("side-finish-times", "too wide", edits={"first + count": "first + count + 1"}),
    Wrong(
        "side-colour",
        "starts to colour",
        edits={"True": "False", "400_000, False": "400_000, True"},
    ),
    Wrong("side-colour", "music is held up", code="film = [film[0], film[2], film[1]]"),
    Wrong("side-colour", "Keep their groups", edits={"(3, 6)": "(0, 5)"}),
    Right("side-colour", code="film = [film[1], film[0], film[2]]"),
    Wrong("side-premiere", "Raise the depth", edits={"depth = 8": "depth = 2"}),
    Wrong("side-premiere", "Core 0 has 800,000", edits={"(7, 1)": "(0, 1)"}),
    Wrong("side-premiere", "reaches core 12", edits={"(7, 1)": "(12, 1)"}),
    Right("side-premiere", edits={"(3, 4)": "(4, 4)", "(7, 1)": "(3, 1)"}),
    Right("side-premiere", code="premiere.reverse()"),
    Wrong("side-premiere", "number of cores", edits={"(3, 5)": "(3, 7)"}),
    Wrong("side-finish-times", "whole card", edits={"free_at[first : first + count]": "free_at"}),
    Wrong("side-finish-times", "120 cores", edits={"120": "12"}),
    Wrong("side-finish-times", "not (first, last)", edits={"first + count": "count + 1"}),
]
