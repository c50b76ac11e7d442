from autograder import Right, Wrong

PADDED_BY_THE_HOST = """
def matmul(a, b, whole_tiles=matmul):
    padded = [np.pad(it, [(0, -size % 32) for size in it.shape]) for it in (a, b)]
    return whole_tiles(*padded)[: len(a), : b.shape[1]]
"""
OURS = "from course.given.ragged import compute as sideways_compute"

ANSWERS = [
    Wrong("ragged-waste", "useful ones included", edits={" - M * K * N": ""}),
    Wrong("ragged-waste", "needs no padding", edits={"side - 1)": "side)"}),
    Wrong("ragged-waste", "K is padded too", edits={"Kt * Nt * side**3": "K * Nt * side**2"}),
    Wrong(
        "ragged-waste",
        "each of those 3 rows",
        edits={"side**3 - M * K * N": "side**3 - M * K * N >> 1"},
    ),
    Wrong("build-any-shape", "partly filled", edits={"(size + 31)": "size"}),
    Wrong("build-any-shape", "past the end", edits={"size + 31": "size + 32"}),
    Wrong("build-any-shape", "includes the padding", edits={"[:M, :N]": ""}),
    Right("build-any-shape", code=PADDED_BY_THE_HOST),
    Wrong("ragged-transposed", "calls yourself", code=OURS),
    Wrong("ragged-transposed", "look at `transpose`", edits={", transpose=1": ""}),
    Wrong("ragged-transposed", "turned but not moved", edits={"n * Kt + k": "k * Nt + n"}),
    Wrong("ragged-transposed", "both Kt tiles wide", edits={"n * Kt + k": "n * Nt + k"}),
    Wrong("ragged-transposed", "too many turns", edits={"range(Mt * Nt)": "range(Mt * Kt)"}),
    Wrong("ragged-transposed", "too few turns", edits={"range(Mt * Nt)": "range(Mt)"}),
    Wrong("ragged-transposed", "takes Kt steps", edits={"(core, Kt)": "(core, Nt)"}),
    Wrong("ragged-transposed", "counts of your loops", edits={"(Mt, Nt, Kt)": "(Mt, Mt, Kt)"}),
    Wrong("ragged-brackets", "your four terms", edits={"p * r * s": "p * r"}),
    Wrong("ragged-brackets", "a tie gives", edits={"s < q": "s <= q"}),
    Wrong("ragged-brackets", "Count in tiles", edits={"(size + 31) // 32": "size"}),
    Wrong("ragged-brackets", "only on the first", edits={" + p * r * s": "", " + p * q * s": ""}),
    Right("ragged-brackets", edits={"(size + 31) // 32": "int(np.ceil(size / 32))"}),
]
