import pytest

from autograder.judging.check_cells import Check, read_check_cell
from autograder.lessons.notebooks import with_hidden_test
from autograder.lessons.source import SourceCell


def test_a_masters_cell_is_its_visible_check_and_its_hidden_one():
    source = SourceCell("check", 'check("sum", reader, [rows, 2])', "sum")
    cell = read_check_cell(with_hidden_test(source, lambda id: 41))
    arguments = ("reader", "[rows, 2]")
    assert cell.checks == (Check("sum", arguments, 0), Check("sum", arguments, 41))
    assert cell.names == {"reader", "rows"}
    assert not cell.is_free_form


@pytest.mark.parametrize(
    "text",
    [
        'check("sum", add, seed=41)  # hidden',
        "check('sum',add,seed = 41)",
        'check(\n    "sum",\n    add,\n    seed=41,\n)',
        '# check("other", add)\ncheck("sum", add, seed=41)\n',
    ],
)
def test_a_calls_layout_does_not_hide_its_seed(text):
    assert read_check_cell(text).checks == (Check("sum", ("add",), 41),)


@pytest.mark.parametrize(
    ("text", "exercises"),
    [
        ("", []),
        ("assert add(1, 2) == 3", []),
        ('check("sum", add)\nassert add(1, 2) == 3', ["sum"]),
        ('for seed in (1, 2):\n    check("sum", add, seed=seed)', []),
        ('check("sum", add)\ncheck("sum", add, seed=2**8)', ["sum"]),
        ('"""\ncheck("sum", add)\n"""', []),
        ('check("sum", add', []),
    ],
)
def test_anything_else_is_a_free_form_test(text, exercises):
    cell = read_check_cell(text)
    assert cell.is_free_form
    assert [check.exercise for check in cell.checks] == exercises
