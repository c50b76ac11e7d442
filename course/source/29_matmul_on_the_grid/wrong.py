from autograder import Right, Wrong

INSIDE = "0 <= y < down and 0 <= x < across"
SHARES = "grid.part(Mt, y, down), grid.part(Nt, x, across)"
ROUNDED_DOWN = (
    "range(y * (Mt // down), (y + 1) * (Mt // down)), "
    "range(x * (Nt // across), (x + 1) * (Nt // across))"
)
LIKE_THE_OUTPUT = """
def choose_split(Mt, Kt, Nt, cores):
    down = min(10, cores, max(1, round((cores * Mt / Nt) ** 0.5)))
    return down, min(12, cores // down)
"""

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
    Wrong("grid-anywhere", "outside the rectangle", edits={" - top": "", " - left": ""}),
    Wrong("grid-anywhere", "four sides", edits={INSIDE: "y < down and x < across"}),
    Wrong("grid-anywhere", "divmod(me, 12)", edits={"// 12": "// across", "% 12": "% across"}),
    Wrong("grid-anywhere", "Nothing was written", edits={SHARES: ROUNDED_DOWN}),
    Wrong("grid-anywhere", "more than an even share", edits={SHARES: "range(Mt), range(Nt)"}),
    Wrong("grid-tune", "Over budget", code="def choose_split(*sizes): return 1, 1"),
    Wrong("grid-tune", "Over budget", code="def choose_split(*sizes): return 3, 3"),
    Wrong("grid-tune", "Over budget", code="choose_split = lambda *s: (min(10, s[3]), 1)"),
    Wrong("grid-tune", "which is 60 cores", code="def choose_split(*sizes): return 10, 6"),
    Right("grid-tune", edits={"64 * height * width + 40 * (height + width)": "height * width"}),
    Right("grid-tune", code=LIKE_THE_OUTPUT),
]
