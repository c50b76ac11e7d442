from autograder import Right, Wrong

LAST_CUT = "cut(total, 2.0 ** (exponent(total) - 23))"
BOUND = "2 * len(b) * 2.0**-23 * (np.abs(a) @ np.abs(b))"
WITHIN = "np.all(np.abs(result - a @ b) <= bound)"

ANSWERS = [
    Wrong("tensor-one-step", "not its own", edits={"exponent(x) + exponent(y)": "exponent(x * y)"}),
    Wrong("tensor-one-step", "Zeros do not", edits={" if x * y != 0": "", "c != 0": "True"}),
    Wrong("tensor-one-step", "c is cut", edits={"cut(c, unit)": "c"}),
    Wrong("tensor-one-step", "before step 5", edits={LAST_CUT: "total"}),
    Wrong("tensor-one-step", "float32 rounds", edits={LAST_CUT: "np.float32(total)"}),
    Wrong("tensor-warps", "n // 16 = 3 warps", edits={"// (n // 16)": "// (m // 16)"}),
    Wrong("tensor-warps", "came in transposed", edits={', "col_major"': ""}),
    Wrong(
        "tensor-warps",
        "read row after row",
        edits={', "col_major"': "", "column * k + start, k": "start * n + column, n"},
    ),
    Wrong("tensor-verdict", "fixed tolerance", edits={BOUND: "1e-4"}),
    Wrong("tensor-verdict", "2K such losses", edits={BOUND: "0.01 * (abs(a) @ abs(b))"}),
    Wrong("tensor-verdict", "products cancel", edits={"np.abs(a) @ np.abs(b)": "abs(a @ b)"}),
    Wrong("tensor-verdict", "out in float16", edits={".astype(np.float64)": ""}),
    Wrong("tensor-verdict", "is NaN", edits={WITHIN: "not np.any(abs(result - a @ b) > bound)"}),
    Wrong(
        "tensor-verdict",
        "becomes infinite",
        edits={BOUND: "2 * len(b) * np.float16(abs(a) @ abs(b)) / 2.0**11 / 2.0**12"},
    ),
    Right("tensor-verdict", edits={"2 * len(b)": "1.5 * len(b)"}),
    Wrong(
        "tensor-pieces", "cut it as before", edits={"total +=": "total =", ", zeros)": ", total)"}
    ),
    Wrong("tensor-pieces", "did not stay zero", edits={"zeros.copy()": "zeros"}),
    Wrong("tensor-pieces", "last piece", edits={"0, len(b),": "0, len(b) - length + 1,"}),
    Wrong("tensor-pieces", "in float64", edits={"zeros.copy()": "np.zeros(zeros.shape)"}),
    Wrong("tensor-pieces", "steps 128-1023", edits={"0, len(b),": "0, len(a),"}),
    Wrong("tensor-verdict", "too low passes", edits={"np.abs(result - a @ b)": "result - a @ b"}),
    Wrong("tensor-verdict", "All errors", edits={"np.all": "np.any"}),
    Wrong("tensor-warps", "stride is 32", edits={"column * k + start, k": "column * k + start, n"}),
    Wrong("tensor-warps", "offset moves by", edits={"column * k + start": "start * n + column"}),
    Wrong("tensor-one-step", "argument `bits`", edits={"- bits": "- 25"}),
    Wrong("tensor-one-step", "largest exponent", edits={"max(": "min("}),
    Wrong("tensor-one-step", "Negative products", edits={"x * y != 0": "x * y > 0"}),
    Wrong("tensor-verdict", "too high passes", edits={"np.abs(result - a @ b)": "a @ b - result"}),
    Wrong(
        "tensor-one-step",
        "counts toward E like",
        edits={"for x, y in pairs]": "for x, y in pairs if x * y > 0] or [0]"},
    ),
]
