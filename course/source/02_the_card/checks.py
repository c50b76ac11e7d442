import math

from autograder import exercise
from course.kit import expect_value


@exercise(
    "card-panel",
    {
        "the left panel": {"panel": 0},
        "the right panel": {"panel": 1},
        "a grid wider than the card": {"panel": 1, "widths": (21, 30)},
    },
)
def panel_cores(trial, answer, panel, widths=(2, 5)):
    for _ in range(3):
        width, rows = int(trial.rng.integers(*widths)), int(trial.rng.choice([2, 3, 5]))
        columns = 2 * width
        cores = [n for n in range(columns * rows) if n % columns // width == panel]
        half = width * rows
        suspects = {
            "That is the top or bottom half. A panel is half of every row.": list(
                range(panel * half, (panel + 1) * half)
            ),
            "A row holds `columns` cores, not `rows`.": [
                n // columns * rows + n % columns for n in cores
            ],
            "Those are the cores, but the smallest should come first.": sorted(
                cores, key=lambda n, columns=columns: n % columns
            ),
        }
        question = f"cores_in_panel({panel}, {columns}, {rows})"
        expect_value(answer(panel, columns, rows), cores, question, suspects)


@exercise(
    "card-trips",
    {
        "every trip is full": {"trips": (3, 9), "full": True},
        "a lighter last trip": {"trips": (3, 9), "full": False},
        "it all fits at once": {"trips": (1, 2), "full": False},
        "more than the card's DRAM": {"trips": (300, 900), "full": False, "unit": 10**6},
    },
)
def trips_to_dram(trial, answer, trips, full, unit=1000):
    for _ in range(3):
        row_bytes, fit = unit * int(trial.rng.integers(6, 20)), int(trial.rng.integers(20, 60))
        l1_bytes, count = (2 * fit + 1) * row_bytes + 500, int(trial.rng.integers(*trips))
        height = count * fit if full else (count - 1) * fit + 1
        suspects = {
            "The brightened rows need room too.": math.ceil(height / (l1_bytes // row_bytes)),
            "Only whole rows are fetched, and any left over need a trip too.": height // fit,
            "When the rows divide exactly, there is no extra trip.": height // fit + 1,
        }
        question = f"trips_to_dram({height}, {row_bytes}, {l1_bytes})"
        expect_value(answer(height, row_bytes, l1_bytes), count, question, suspects)


@exercise(
    "card-hops",
    {
        "NoC 0, right and down": {"noc": 0, "signs": (1, 1)},
        "NoC 0, round the edge": {"noc": 0, "signs": (-1, 1)},
        "NoC 0, straight up": {"noc": 0, "signs": (0, -1)},
        "NoC 1, up and left": {"noc": 1, "signs": (-1, -1)},
        "NoC 1, round the edge": {"noc": 1, "signs": (1, -1)},
    },
)
def hops(trial, answer, noc, signs):
    for size in ((17, 12), (int(trial.rng.integers(18, 30)), int(trial.rng.integers(13, 17)))):
        source = tuple(trial.rng.integers(4, 8, 2).tolist())
        dx, dy = (trial.rng.integers(1, 5, 2) * signs).tolist()
        destination = (source[0] + dx, source[1] + dy)
        by_noc = [way * dx % size[0] + way * dy % size[1] for way in (1, -1)]
        suspects = {
            "The links are one-way: this journey has to go round the edge.": abs(dx) + abs(dy),
            "That is the count on the other NoC.": by_noc[1 - noc],
        }
        question = f"hops({source}, {destination}, {size}, {noc})"
        expect_value(answer(source, destination, size, noc), by_noc[noc], question, suspects)
