from autograder import Right, Wrong

IN_ORDER = "import functools; tree_sum = lambda numbers, add: functools.reduce(add, numbers)"
DROPS_THE_ODD_ONE = """
def tree_sum(numbers, add):
    while len(numbers) > 1:
        numbers = [add(x, y) for x, y in zip(numbers[::2], numbers[1::2])]
    return numbers[0]
"""
MAGNITUDES = "np.abs(rows).sum(axis=1)"

ANSWERS = [
    Wrong("rounding-stall", "depends on the step", edits={"step * ": ""}),
    Wrong("rounding-stall", "still grows", edits={"2**bits": "2 ** (bits - 1)"}),
    Wrong("rounding-tree-sum", "equally many terms", code=IN_ORDER),
    Wrong("rounding-tree-sum", "only add(x, y)", code="tree_sum = lambda xs, add: sum(xs)"),
    Wrong("rounding-tree-sum", "not a list", edits={"return numbers[0]": "return numbers"}),
    Wrong("rounding-tree-sum", "odd one out", code=DROPS_THE_ODD_ONE),
    Wrong("rounding-comparison", "Too strict", edits={MAGNITUDES: "np.abs(rows.sum(axis=1))"}),
    Wrong("rounding-comparison", "its own numbers", edits={MAGNITUDES: f"{MAGNITUDES}.max()"}),
    Wrong("rounding-comparison", "Too loose", edits={"4 * 2": "16 * 2"}),
    Wrong("rounding-comparison", "NaN is not", edits={"np.all(error <=": "not np.any(error >"}),
    Right("rounding-comparison", edits={"4 * 2**-8": "0.02"}),
    Wrong("rounding-stall", "to the power of", edits={"2**bits": "bits**2"}),
    Wrong("rounding-comparison", "absolute value", edits={"np.abs(got": "(got"}),
    Wrong("rounding-comparison", "All the rows", edits={"np.all": "np.any"}),
]
