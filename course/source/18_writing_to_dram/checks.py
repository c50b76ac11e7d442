from autograder import exercise
from course.given import moving
from course.kit.judges.moving import expect_moved, some_tiles


@exercise(
    "write-reversed",
    {
        "five tiles": {"commands": [(5, 0)]},
        "three commands": {"commands": [(3, 0), (1, 3), (4, 4)]},
    },
)
def reverse(trial, writer, commands):
    tiles = sum(count for count, _ in commands)
    source = some_tiles(trial, tiles)
    outcome = moving.run(source, commands, writer=writer)
    pages = [first + n for count, first in commands for n in reversed(range(count))]
    suspects = {"The tiles were stored in the order in which they came.": range(tiles)}
    expect_moved(trial, outcome, source, pages, suspects, own=["writer"])


@exercise("write-repair-spare", {"one tile": {"count": 1}, "seven tiles": {"count": 7}})
def spare(trial, writer, count):
    source = some_tiles(trial, count)
    outcome = moving.run(source, [(count,)], (64 * count, 32), writer=writer)
    expect_moved(trial, outcome, source, [*range(count)] * 2, own=["writer"])


@exercise(
    "write-chessboard",
    {"5 × 7 tiles": {"rows": 5, "columns": 7}, "8 × 6 tiles": {"rows": 8, "columns": 6}},
)
def board(trial, writer, rows, columns):
    source, tiles = some_tiles(trial, 2), range(rows * columns)
    outcome = moving.run(source, [(2, rows, columns)], (32 * len(tiles), 32), writer=writer)
    colours = [sum(divmod(page, columns)) % 2 for page in tiles]
    suspects = {
        "Those are stripes: with an even width, each row must start with the other colour.": tiles,
        "Every square is light. The read pointer stays at the front page.": [0] * len(tiles),
    }
    expect_moved(trial, outcome, source, colours, suspects, own=["writer"])
    trial.budget(outcome.cycles, slack=0.5, advice="Start all the writes, and wait once.")
