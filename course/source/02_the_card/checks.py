import math

from autograder import exercise
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

PANEL = Probes(
    "cores_in_panel",
    [
        Probe(
            (0, 12, 1),
            [0, 1, 2, 3, 4, 5],
            "With one row, panel 0 is the first half of that row. Cores count from 0. The row"
            " has 12 // 2 = 6 cores in each panel.",
        ),
        Probe(
            (1, 12, 1),
            [6, 7, 8, 9, 10, 11],
            "Panel 1 starts half a row after panel 0, and ends with the row. That is from 12 "
            "// 2 = 6 up to 11.",
        ),
        Probe((1, 4, 1), [2, 3], "A panel is `columns // 2` wide. That is 6 only on our card."),
        Probe(
            (0, 4, 3),
            [0, 1, 4, 5, 8, 9],
            "The panel has cores in every row, and each row starts `columns` after the row "
            "above. Here 3 rows start at 0, 4 and 8, and each gives 2 cores.",
        ),
        Probe(
            (1, 4, 3),
            [2, 3, 6, 7, 10, 11],
            "In every row, panel 1 starts half a row after panel 0.",
        ),
    ],
)


@exercise(
    "card-panel",
    {
        "the left panel": {"panel": 0},
        "the right panel": {"panel": 1},
        "a grid wider than the card": {"panel": 1, "widths": (21, 30)},
    },
)
@PANEL
def panel_cores(trial, answer, panel, widths=(2, 5)):
    for _ in range(3):
        width, rows = int(trial.rng.integers(*widths)), int(trial.rng.choice([2, 3, 5]))
        columns = 2 * width
        cores = [n for n in range(columns * rows) if n % columns // width == panel]
        half = width * rows
        suspects = {
            "Those numbers have no gaps. A panel is half of every row, and each row starts "
            "`columns` after the row above.": list(range(panel * half, (panel + 1) * half)),
            "A row holds `columns` cores, not `rows`.": [
                n // columns * rows + n % columns for n in cores
            ],
            "Those are the cores, but the smallest should come first.": sorted(
                cores, key=lambda n, columns=columns: n % columns
            ),
        }
        question = f"cores_in_panel({panel}, {columns}, {rows})"
        expect_value(answer(panel, columns, rows), cores, question, suspects)


TRIPS = Probes(
    "trips_to_dram",
    [
        Probe(
            (1, 10, 20),
            1,
            "One row and its brightened copy fit in L1. Each fetch counts as one trip. The "
            "count of trips is a whole number, and starts from 0.",
        ),
        Probe(
            (6, 10, 20), 6, "A row and its copy fill this L1, so each row needs a trip of its own."
        ),
        Probe(
            (6, 10, 60),
            2,
            "A row and its copy take twice `row_bytes`, so 3 rows fit in each trip. That is "
            "60 // 20 = 3 rows, and 6 / 3 = 2 trips.",
        ),
        Probe(
            (30, 10, 79),
            10,
            "Only whole rows are fetched: round the rows of one trip down first, here to 3. "
            "That is 79 // 20 = 3 rows, and 30 / 3 = 10 trips.",
        ),
        Probe(
            (7, 10, 60),
            3,
            "7 rows at 3 in a trip make 2 full trips and 1 row more. The row that is left "
            "over needs a trip too: round the trips up.",
        ),
    ],
)


@exercise(
    "card-trips",
    {
        "every trip is full": {"trips": (3, 9), "full": True},
        "a lighter last trip": {"trips": (3, 9), "full": False},
        "it all fits at once": {"trips": (1, 2), "full": False},
        "more than the card's DRAM": {"trips": (300, 900), "full": False, "unit": 10**6},
    },
)
@TRIPS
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


HOPS = Probes(
    "hops",
    [
        Probe(
            ((1, 1), (4, 1), (17, 12), 0),
            3,
            "x goes from 1 to 4, which is 4 - 1 = 3 hops, and y makes 0. NoC 0 goes right, "
            "one hop for each column. The same row needs no hop down.",
        ),
        Probe(
            ((1, 1), (4, 3), (17, 12), 0), 5, "The 3 hops to the right and the 2 hops down add up."
        ),
        Probe(
            ((4, 1), (1, 1), (17, 12), 0),
            14,
            "NoC 0 cannot go left. It goes round the edge, and x wraps at `size[0]`. That is "
            "(1 - 4) % 17 = 14 hops.",
        ),
        Probe(
            ((1, 3), (1, 1), (17, 12), 0),
            10,
            "NoC 0 cannot go up. It goes round the edge, and y wraps at `size[1]`. That is (1"
            " - 3) % 12 = 10 hops.",
        ),
        Probe(
            ((4, 3), (1, 1), (9, 7), 0),
            11,
            "x makes (1 - 4) % 9 = 6 hops, and y makes (1 - 3) % 7 = 5. x and y each wrap at "
            "the `size` that is given. It is 17 by 12 only on our card.",
        ),
        Probe(
            ((4, 3), (1, 1), (17, 12), 1),
            5,
            "NoC 1 reverses both x and y: it goes 3 hops left and 2 hops up.",
        ),
        Probe(
            ((4, 1), (1, 1), (17, 12), 1),
            3,
            "A journey along one row makes 0 hops up, not a whole round.",
        ),
        Probe(
            ((1, 3), (1, 1), (17, 12), 1),
            2,
            "A journey along one column makes 0 hops left, not a whole round.",
        ),
        Probe(
            ((1, 1), (4, 3), (9, 7), 1),
            11,
            "NoC 1 cannot go right or down. It too goes round the edges of `size`. x makes (1"
            " - 4) % 9 = 6 hops, and y makes (1 - 3) % 7 = 5.",
        ),
    ],
)


@exercise(
    "card-hops",
    {
        "NoC 0, right and down": {"noc": 0, "signs": (1, 1)},
        "NoC 0, round the edge": {"noc": 0, "signs": (-1, 1)},
        "NoC 0, straight up": {"noc": 0, "signs": (0, -1)},
        "NoC 1, up and left": {"noc": 1, "signs": (-1, -1)},
        "NoC 1, round the edge": {"noc": 1, "signs": (1, -1)},
        "NoC 1, along one row": {"noc": 1, "signs": (-1, 0)},
        "NoC 1, along one column": {"noc": 1, "signs": (0, 1)},
    },
)
@HOPS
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
