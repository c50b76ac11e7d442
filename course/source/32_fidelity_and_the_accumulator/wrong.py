from autograder import Right, Wrong
from course.mine import course_answer

LONG = '"HiFi2", wide=True, inputs="bfp8_b"'
LAST_LESSON = 'CHOICES = dict.fromkeys(["preview", "layer", "long"], Precision())'


def changed(text, edits):
    return Right("an earlier answer", edits=edits).applied_to([text])[0]


ONE_PANEL = course_answer("build-multicast")
BOTH_PANELS = changed(
    ONE_PANEL,
    {
        "min(Nt, 6)": "min(Nt, 12)",
        "12 * y, 12 * y + across": "12 * y + x // 6 * 6, 12 * y + min(x // 6 * 6 + 6, across)",
        "x == 0": "x % 6 == 0",
    },
)
# What following the lessons leads to: fixed blocks and slices, one mover, and sums in float32.
FIRST_DESIGN = changed(
    BOTH_PANELS, {'OUT, "bfloat16"': 'OUT, "float32"', 'N)), "bfloat16"': 'N)), "float32"'}
)
CHEAPER = changed(
    BOTH_PANELS,
    {
        **{f'{it}, "bfloat16"': f'{it}, "bfp8_b"' for it in ("LEFT", "RIGHT", "(a", "(b")},
        "semaphores=": 'compute={"math_fidelity": "HiFi2", "fp32_dest_acc_en": True}, semaphores=',
        "    program =": "    global LENGTH; LENGTH = 16 if Kt > 32 else 6\n    program =",
    },
)
UNEQUAL_TURNS = """
def turns(tiles, size, rank, count):
    start, length = km.partition(tiles, rank, count)
    return cut(range(start, start + length), size)
"""
FIXED_BLOCKS = {"min(8, -(-Mt // 10)), min(8, -(-Nt // 12))": "4, 4"}
ROUNDED_DOWN = {"-(-tiles // (size * count))": "max(1, tiles // (size * count))"}
NARROW = {
    '"bfp8_b"': '"bfloat16"',
    '_en": True': '_en": False',
    "max(2, min(Kt // 4, 32 // (height + width)))": "8",
}
ROWS_OF_FOUR = {"range(height), 2": "range(height), 1", "range(width), 2": "range(width), 4"}
LOFI = {'"HiFi2"': '"LoFi"'}

ANSWERS = [
    Wrong(
        "build-planned",
        "use two loops",
        edits={"rows in tall for columns in wide": "rows, columns in zip(tall, wide)"},
    ),
    Wrong("precision-passes", "7 bits of the left", edits={"<= 7": "<= 5", "<= 5": "<= 7"}),
    Wrong("precision-passes", "until the third pass", edits={'"HiFi3"': '"HiFi2"'}),
    Wrong("precision-passes", "only if both", edits={'"HiFi3"': '"HiFi4"'}),
    Wrong("precision-passes", "up to 6 bits", edits={"<= 7": "< 7"}),
    Wrong("precision-passes", "are named", edits={"LoFi": "HiFi1"}),
    Wrong("precision-tune", "inputs as bfp4_b", edits={"bfp8_b": "bfp4_b"}),
    Wrong("precision-tune", "Fewer passes", code=LAST_LESSON),
    Wrong(
        "precision-tune",
        "from the registers",
        edits={LONG: '"HiFi4", wide=False, inputs="bfloat16"'},
    ),
    Wrong("precision-tune", "the fidelity, LoFi", edits={'"HiFi2"': '"LoFi"'}),
    Wrong("precision-tune", "Fewer passes", edits={'"LoFi"': '"HiFi2"'}),
    Wrong("precision-tune", "smaller format", edits={'"bfp8_b"': '"bfloat16"'}),
    Right("precision-tune", edits={"wide=False": "wide=True"}),
    Right("precision-tune", edits={LONG: f'{LONG}, out="float32"'}),
    Wrong("build-planned", "are in one panel", code=ONE_PANEL),
    Wrong("build-planned", "from the registers", code=BOTH_PANELS),
    Right("build-planned", edits={"edge + 6": "12", "6 * (x // 6)": "0"}),
    Wrong("build-planned", "same number of blocks", code=UNEQUAL_TURNS),
    Wrong("build-planned", "rounded up?", edits=FIXED_BLOCKS | ROUNDED_DOWN),
    Wrong("build-planned", "from the registers", edits=NARROW),
    Wrong("build-planned", "was the host", code="matmul = lambda a, b: sliced.run(a, b).values"),
    Right("build-planned", code=FIRST_DESIGN),
    Wrong("build-bronze", "1 core multiplied", code=course_answer("build-slices")),
    Wrong("build-bronze", "the fidelity, LoFi", edits=LOFI),
    Right("build-bronze", code=FIRST_DESIGN),
    Wrong("build-silver", "Over budget", code=FIRST_DESIGN),
    Wrong("build-silver", "inputs as bfp4_b", edits={'"bfp8_b"': '"bfp4_b"'}),
    Right("build-silver", code=CHEAPER),
    Wrong("build-gold", "Over budget", code=CHEAPER),
    Wrong("build-gold", "Over budget", edits={'"bfp8_b"': '"bfloat16"'}),
    Right("build-gold", edits=ROWS_OF_FOUR),
    Wrong(
        "build-planned",
        "from the partial sums",
        edits={"max(2, min(Kt // 4, 32 // (height + width)))": "1"},
    ),
    Wrong(
        "build-planned",
        "each turn must skip",
        edits={"range(rank, pieces, count)": "range(rank, rank + pieces // count)"},
    ),
    Wrong(
        "build-planned",
        "same block again",
        edits={"range(rank, pieces, count)": "[rank] * (pieces // count)"},
    ),
    Wrong(
        "build-planned",
        "columns are not all shared out",
        edits={"turns(Nt, w": "turns(min(Mt, Nt), w"},
    ),
    Wrong(
        "build-planned",
        "share no row or column",
        edits={"core_noc(sender": "core_noc(0"},
    ),
    Wrong("build-planned", "only core at work", edits={"min(edge + 6, across)": "edge + 6"}),
    Wrong(
        "build-planned",
        "times the turns",
        edits={"(tiles, piece, pieces)": "(tiles, piece, count)"},
    ),
]
