from autograder import Right, Wrong

ROUND_UP = "(height + rows_a_trip - 1) // rows_a_trip"

ANSWERS = [
    Wrong("card-panel", "not `rows`", edits={"y * columns": "y * rows"}),
    Wrong(
        "card-panel",
        "half of every row",
        code="cores_in_panel = lambda p, c, r: list(range(p * c * r // 2, (p + 1) * c * r // 2))",
    ),
    Wrong("card-trips", "need room too", edits={"(2 * row_bytes)": "row_bytes"}),
    Wrong("card-trips", "left over", edits={ROUND_UP: "height // rows_a_trip"}),
    Wrong("card-trips", "no extra trip", edits={ROUND_UP: "height // rows_a_trip + 1"}),
    Wrong(
        "card-trips",
        "whole rows",
        edits={"l1_bytes //": "l1_bytes /", ROUND_UP: "-(-height // rows_a_trip)"},
    ),
    Wrong(
        "card-hops", "one-way", code="hops = lambda s, d, *_: abs(d[0] - s[0]) + abs(d[1] - s[1])"
    ),
    Wrong("card-hops", "the other NoC", edits={"1 if noc == 0 else -1": "1"}),
    Right("card-trips", edits={ROUND_UP: "len(range(0, height, rows_a_trip))"}),
    Wrong("card-panel", "6 only on our card", edits={"columns // 2": "6"}),
    Wrong("card-hops", "both x and y", edits={"direction * (destination[1]": "(destination[1]"}),
    Wrong(
        "card-hops",
        "not a whole round",
        edits={"across + along": "across + (along or noc * size[1])"},
    ),
    Wrong("card-hops", "17 by 12 only", edits={"size[0]": "17"}),
]
