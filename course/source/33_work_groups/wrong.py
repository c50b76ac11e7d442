from autograder import Right, Wrong

ANSWERS = [
    Wrong("groups-locate", "group comes first", edits={"g // n": "g % n", "g % n": "g // n"}),
    Wrong("groups-locate", "own local size", edits={" n for": " local_size[0] for"}),
    Wrong(
        "groups-locate",
        "not a pair for each",
        code="locate = lambda g, n: tuple(map(divmod, g, n))",
    ),
    Wrong("groups-flat", "added to the old value", edits={"] = total": "] += total"}),
    Wrong("groups-flat", "K numbers long", edits={"i * k": "i * m"}),
    Wrong("groups-flat", "column after column", edits={"s * n + j": "j * k + s"}),
    Wrong("groups-flat", "n numbers long, not k", edits={"s * n + j": "s * k + j"}),
    Wrong("groups-flat", "n numbers long, not m", edits={"out[i * n": "out[i * m"}),
    Wrong("groups-tiled", "second barrier", edits={"item.barrier()  #": "#"}),
    Wrong("groups-tiled", "loaded every time", edits={"start + ": ""}),
    Wrong("groups-tiled", "B's first tile", edits={"start + r": "r"}),
    Wrong("groups-tiled", "A's first tile", edits={"start + c": "c"}),
    Wrong("groups-tiled", "tiles overlap", edits={"range(0, k, ts)": "range(k // ts)"}),
    Wrong("groups-tiled", "last tile", edits={"for s in": "total = 0.0\n        for s in"}),
    Wrong("groups-tiled", "Out of bounds", edits={"a_tile[r, c]": "a_tile[i, j]"}),
    Wrong(
        "groups-tiled",
        "Over budget",
        edits={"a_tile[r, s] * b_tile[s, c]": "a[i, start + s] * b[start + s, j]"},
    ),
    Wrong("groups-tiled", "Store once", edits={"    out[i, j]": "        out[i, j]"}),
    Right("groups-tiled", edits={"b_tile[r, c]": "b_tile[c, r]", "b_tile[s, c]": "b_tile[c, s]"}),
    Right("groups-reads", code="global_reads = lambda m, k, n, r, c: m * n * k * (1 / r + 1 / c)"),
    Wrong("groups-reads", "one group's share", edits={"groups * ": ""}),
    Wrong(
        "groups-reads", "separately", code="global_reads = lambda m, k, n, r, c: 2 * m * n * k // r"
    ),
]
