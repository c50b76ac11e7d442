from autograder import Wrong

BY_FACES = """
def tilize(m, side, face):
    corners = [(y, x) for y in range(0, len(m), face) for x in range(0, m.shape[1], face)]
    return np.concatenate([m[y : y + face, x : x + face].ravel() for y, x in corners])
"""

ANSWERS = [
    Wrong("tiles-count", "round up", edits={" + side - 1": ""}),
    Wrong("tiles-count", "no extra tile", edits={" + side - 1": " + side"}),
    Wrong("tiles-offset", "not `side`", edits={"row % face * face": "row % face * side"}),
    Wrong("tiles-offset", "in bytes", edits={" * item_bytes": ""}),
    Wrong("tiles-offset", "3 faces across", edits={"(side // face)": "2"}),
    Wrong("tiles-offset", "no faces", code="byte_offset = lambda r, c, s, f, n: (r * s + c) * n"),
    Wrong("tiles-tilize", "with no tiles", code="tilize = lambda m, side, face: m.ravel()"),
    Wrong("tiles-tilize", "not cut into faces", edits={"flat = []": "flat, face = [], side"}),
    Wrong("tiles-tilize", "before the next tile", code=BY_FACES),
    Wrong("tiles-tilize", "one flat run", edits={"extend": "append"}),
    Wrong("tiles-untilize", "comes too late", edits={"0, 2, 4, 1, 3, 5": "0, 2, 1, 4, 3, 5"}),
    Wrong("tiles-untilize", "coarse to fine", edits={"0, 2, 4, 1, 3, 5": "0, 4, 2, 1, 5, 3"}),
    Wrong("tiles-count", "`side * side` numbers", edits={"side * side": "side"}),
    Wrong("tiles-offset", "`column % face`", edits={"column % face": "column"}),
    Wrong("tiles-tilize", "tile's corner", edits={"range(left, left + side": "range(0, side"}),
    Wrong(
        "tiles-tilize", "(rows, columns)", edits={"shape[0]": "shape[1]", "shape[1]": "shape[0]"}
    ),
    Wrong("tiles-tilize", "one flat run", edits={"matrix.shape[1]": "len(matrix) + 1"}),
    Wrong(
        "tiles-untilize",
        "six stored axes",
        edits={"rows // side, columns // side": "columns // side, rows // side"},
    ),
]
