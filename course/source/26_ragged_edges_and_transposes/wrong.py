from autograder import Right, Wrong

ANSWERS = [
    Wrong("ragged-waste", "useful ones included", edits={" - M * K * N": ""}),
    Wrong("ragged-waste", "needs no padding", edits={"side - 1)": "side)"}),
    Wrong("ragged-waste", "K is padded too", edits={"Kt * Nt * side**3": "K * Nt * side**2"}),
    Wrong("ragged-any-shape", "Round up", edits={"(size + 31)": "size"}),
    Wrong("ragged-any-shape", "more tiles than", edits={"size + 31": "size + 32"}),
    Wrong("ragged-any-shape", "still on it", edits={"[:M, :N]": ""}),
    Wrong("ragged-any-shape", "never called", code="def any_shape(launch, a, b): return a @ b"),
    Wrong("ragged-transposed", "look at `transpose`", edits={", transpose=1": ""}),
    Wrong("ragged-transposed", "turned but not moved", edits={"n * Kt + k": "k * Nt + n"}),
    Wrong("ragged-transposed", "both Kt tiles wide", edits={"n * Kt + k": "n * Nt + k"}),
    Wrong("ragged-brackets", "Count in tiles", edits={"(size + 31) // 32": "size"}),
    Wrong("ragged-brackets", "should give", edits={" + p * r * s": "", " + p * q * s": ""}),
    Right("ragged-brackets", edits={"(size + 31) // 32": "int(np.ceil(size / 32))"}),
]
