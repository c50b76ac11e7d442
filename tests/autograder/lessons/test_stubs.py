"""What a student starts from."""

from autograder.lessons.stubs import solution_of, stub_of

GAP = """def f(x):
    y = x + 1
    # BEGIN SOLUTION
    z = y * 2

    return z
    # END SOLUTION"""

REPAIR = """def f(xs):
    # BEGIN SOLUTION
    for x in xs:
        yield x + 1
        # STARTER
        # for x in xs:
        #     yield x - 1
        # END SOLUTION"""


def test_a_gap_keeps_the_skeleton_and_says_how_many_lines_it_hides():
    gap = "raise NotImplementedError  # Replace this with about 2 lines."
    assert stub_of(GAP) == f"def f(x):\n    y = x + 1\n    {gap}"
    assert solution_of(GAP) == "def f(x):\n    y = x + 1\n    z = y * 2\n\n    return z"


def test_a_starter_is_indented_like_its_opening_marker():
    heading = "# Change about 1 line in this cell."
    assert stub_of(REPAIR) == f"{heading}\ndef f(xs):\n    for x in xs:\n        yield x - 1"
    assert solution_of(REPAIR) == "def f(xs):\n    for x in xs:\n        yield x + 1"


def test_a_cpp_cell_keeps_its_magic_first_and_gets_a_cpp_gap():
    cell = "%%kernel k\n// BEGIN SOLUTION\nright();\n{}// END SOLUTION"
    assert stub_of(cell.format("")).startswith("%%kernel k\nKM_NOT_ATTEMPTED();  // Replace")
    assert stub_of(cell.format("// STARTER\n// wrong();\n")).splitlines()[::2] == [
        "%%kernel k",
        "wrong();",
    ]
