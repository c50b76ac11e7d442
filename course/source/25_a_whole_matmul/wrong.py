from autograder import Right, Wrong

BY_COLUMNS = {"m in range(Mt)": "n in range(Nt)", "n in range(Nt)": "m in range(Mt)"}
K_IN_THE_MIDDLE = {"n in range(Nt)": "k in range(Kt)", "k in range(Kt)": "n in range(Nt)"}

ANSWERS = [
    Wrong("whole-predict-pages", "B's stride", edits={"k * Nt": "k * Kt"}),
    Wrong("whole-predict-pages", "A's stride", edits={"m * Kt": "m * Nt"}),
    Wrong("whole-predict-pages", "output is Nt tiles wide", edits={"page, Nt)": "page, Mt)"}),
    Wrong("whole-reader", "B was read as if it were Kt tiles wide", edits={"k * Nt": "k * Kt"}),
    Wrong("whole-reader", "A was read as if it were Mt tiles wide", edits={"m * Kt": "m * Mt"}),
    Wrong("whole-reader", "wrong stride", edits={"m * Kt": "m * Nt"}),
    Wrong("whole-reader", "not down a column", edits={"k * Nt + n": "n * Kt + k"}),
    Wrong("whole-reader", "result is transposed", edits=BY_COLUMNS),
    Wrong("whole-reader", "must be the innermost", edits=K_IN_THE_MIDDLE),
    Wrong("whole-reader", "swapped", edits={"ptr(LEFT)": "ptr(RIGHT)", "ptr(RIGHT)": "ptr(LEFT)"}),
    Wrong("whole-compute", "Deadlock", edits={"range(Mt * Nt)": "range(Mt)"}),
    Wrong("whole-compute", "swapped", edits={"tiles(LEFT, RIGHT": "tiles(RIGHT, LEFT"}),
    Wrong("whole-compute", "only the first K step", edits={"0, 0, 0)": "0, 0, _step)"}),
    Wrong("whole-writer", "result is transposed", edits=BY_COLUMNS),
    Wrong("whole-writer", "result is transposed", edits={"m * Nt + n": "n * Mt + m"}),
    Wrong("whole-writer", "belongs in tile", edits={"m * Nt + n": "m * Kt + n"}),
    Wrong("whole-repair-stride", "a stride of Nt", edits={"k * wide": "k * Nt"}),
    Wrong("whole-repair-stride", "from column 0", edits={" + first + n": " + n"}),
    Wrong("whole-repair-stride", "A is a whole tensor", edits={"Kt + k": "Kt + first + k"}),
    Right("whole-repair-stride", edits={"k * wide + first + n": "first + (n + wide * k)"}),
]
