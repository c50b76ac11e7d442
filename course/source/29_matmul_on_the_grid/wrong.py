from autograder import Right, Wrong
from course.mine import course_answer

INSIDE = "0 <= y < down and 0 <= x < across"
SHARES = "grid.part(Mt, y, down), grid.part(Nt, x, across)"
ROUNDED_DOWN = (
    "range(y * (Mt // down), (y + 1) * (Mt // down)), "
    "range(x * (Nt // across), (x + 1) * (Nt // across))"
)
SQUARE_ROOT = "choose_split = lambda *sizes: ({}(sizes[3] ** 0.5),) * 2"
# No rectangle: the blocks of the whole output are dealt out to the cores in turn.
DEALT_OUT = """
HEIGHT, WIDTH = 4, 3

def blocks(me, Mt, Nt, down, across):
    every = [(ms, ns) for ms in cut(range(Mt), HEIGHT) for ns in cut(range(Nt), WIDTH)]
    return every[me :: 12 * (down - 1) + across]
"""
TWO_CORES = {"min(Mt, 10), min(Nt, 6)": "1, 2"}
EVERYTHING_TWICE = "part = lambda tiles, rank, count: range(tiles)"

ANSWERS = [
    Wrong("grid-predict", "reads nothing", edits={"min(across, Nt)": "across"}),
    Wrong(
        "grid-predict",
        "round up",
        edits={
            "km.partition(Mt, 0, down).len": "Mt // down",
            "km.partition(Nt, 0, across).len": "Nt // across",
        },
    ),
    Wrong("grid-predict", "Kt products", edits={"width * Kt": "width"}),
    Wrong(
        "grid-predict", "each by itself", edits={"height * width": "-(-Mt * Nt // (down * across))"}
    ),
    Wrong(
        "grid-anywhere",
        "rows first",
        edits={SHARES: "grid.part(Nt, x, across), grid.part(Mt, y, down)"},
    ),
    Wrong("grid-anywhere", "of the 2 down", edits={"Mt, y,": "Mt, x,"}),
    Wrong("grid-tune", "are exchanged", edits={"(Mt /": "(Nt /", "(Nt /": "(Mt /"}),
    Wrong("grid-anywhere", "outside the rectangle", edits={" - top": "", " - left": ""}),
    Wrong("grid-anywhere", "four sides", edits={INSIDE: "y < down and x < across"}),
    Wrong("grid-anywhere", "divmod(me, 12)", edits={"// 12": "// across", "% 12": "% across"}),
    Wrong("grid-anywhere", "in no core's share", edits={SHARES: ROUNDED_DOWN}),
    Wrong("grid-anywhere", "more than an even share", edits={SHARES: "range(Mt), range(Nt)"}),
    Wrong("grid-tune", "Over budget", code="def choose_split(*sizes): return 1, 1"),
    Wrong("grid-tune", "Over budget", code="choose_split = lambda *s: (min(10, s[3]), 1)"),
    Wrong("grid-tune", "which is 60 cores", code="def choose_split(*sizes): return 10, 6"),
    Right("grid-tune", edits={"64 * height * width + 40 * (height + width)": "height * width"}),
    Wrong("grid-tune", "whole numbers", code=SQUARE_ROOT.format("float")),
    Wrong("grid-tune", "Another split gives it", code=SQUARE_ROOT.format("int")),
    Wrong("grid-anywhere", "a start and a length", edits={"grid.part": "km.partition"}),
    Wrong("grid-anywhere", "in row", edits={"me // 12": "me % 12", "me % 12": "me // 12"}),
    Wrong("build-grid", "made every tile product", code=course_answer("build-slices")),
    Wrong("build-grid", "Use a larger rectangle", edits={"min(Mt, 10), min(Nt, 6)": "2, 2"}),
    Wrong("build-grid", "wrap at 12", edits={"12 * (down - 1) + across": "down * across"}),
    Wrong("build-grid", "divmod(core.me(), 12)", edits={"divmod(me, 12)": "divmod(me, across)"}),
    Wrong("build-grid", "beside the rectangle", edits={"x >= across": "False"}),
    Wrong("build-grid", "made the whole product", code=EVERYTHING_TWICE, edits=TWO_CORES),
    Right("build-grid", code=DEALT_OUT),
    Wrong("build-grid", "That is its column", edits={"y, x = divmod(me": "x, y = divmod(me"}),
    Wrong("build-grid", "went to core 0 alone", edits={"12 * (down - 1) + across": "1"}),
    Wrong("build-grid", "a row too many", edits={"12 * (down - 1) + across": "12 * down + across"}),
    Wrong("build-grid", "past tile column", edits={"part(Nt, x, across)": "part(Nt, 0, across)"}),
    Wrong(
        "build-grid",
        "shares overlap",
        edits={"range(start, start + size)": "range(start, min(tiles, start + 4))"},
    ),
    Wrong("grid-anywhere", "its column is outside", edits={"down and 0 <=": "down or 0 <="}),
    Wrong(
        "grid-anywhere",
        "column are exchanged",
        edits={"me // 12 - top, me % 12": "me % 12 - top, me // 12"},
    ),
]
