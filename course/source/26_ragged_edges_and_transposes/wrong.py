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
        "Take away the 7 * 10 * 10",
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
    Wrong("build-any-shape", "is 4 tiles wide", edits={"zeros((M, N))": "zeros((M, K))"}),
    Wrong("build-any-shape", "is only 2 x 2 tiles", edits={"zeros((M, N))": "zeros((N, N))"}),
    Wrong(
        "build-any-shape", "must make Kt steps", edits={"_step in range(Kt)": "_step in range(Nt)"}
    ),
    Wrong(
        "build-any-shape",
        "writer kernel stored 3 tiles",
        edits={"page in range(Mt * Nt)": "page in range(Mt)"},
    ),
    Wrong("build-any-shape", "sends `Nt` as the word", edits={"[Mt, Kt, Nt, A": "[Mt, Nt, Kt, A"}),
    Wrong(
        "build-any-shape", "cores made the whole product", edits={"group=(0, 1)": "group=(0, 3)"}
    ),
    Wrong("build-any-shape", "size in tiles", edits={"[:M, :N]": "[:Mt, :Nt]"}),
    Wrong("build-any-shape", "padded size in numbers", edits={"// 32 for": "// 32 * 32 for"}),
    Wrong(
        "build-any-shape",
        "k is its innermost loop",
        edits={
            "for n in range(Nt)": "for k in range(Kt) ",
            "for k in range(Kt):": "for n in range(Nt):",
        },
    ),
    Wrong(
        "build-any-shape",
        "were sent 7 as Kt",
        edits={"in (M, K, N)": "in (M, K + 96, N)"},
    ),
    Wrong(
        "build-any-shape",
        "inside the loop over K",
        edits={
            "    core.cb_pop_front(LEFT": "core.cb_pop_front(LEFT",
            "    core.cb_pop_front(RIGHT": "core.cb_pop_front(RIGHT",
        },
    ),
    Wrong(
        "ragged-brackets", "nearest tile", edits={"(size + 31) // 32": "max(1, round(size / 32))"}
    ),
]
