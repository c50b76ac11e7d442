from autograder import Right, Wrong

LONG = '"HiFi2", wide=True, inputs="bfp8_b"'
LAST_LESSON = 'CHOICES = dict.fromkeys(["preview", "layer", "long"], Precision())'

ANSWERS = [
    Wrong("precision-passes", "7 bits of the left", edits={"<= 7": "<= 5", "<= 5": "<= 7"}),
    Wrong("precision-passes", "until the third pass", edits={'"HiFi3"': '"HiFi2"'}),
    Wrong("precision-passes", "only if both", edits={'"HiFi3"': '"HiFi4"'}),
    Wrong("precision-four-registers", "does not exist", edits={"+ n, n)": "+ n, first + n)"}),
    Wrong("precision-four-registers", "belongs in tile 0", edits={" + first + n": " + n"}),
    Wrong(
        "precision-four-registers", "room for four", edits={"width, 4": "width, 1", "(4,": "(1,"}
    ),
    Right(
        "precision-four-registers",
        edits={"k, n in np.ndindex(Kt, count)": "n, k in np.ndindex(count, Kt)"},
    ),
    Wrong("precision-tune", "Fewer passes", code=LAST_LESSON),
    Wrong("precision-tune", "% error", edits={LONG: '"HiFi4", wide=False, inputs="bfloat16"'}),
    Wrong("precision-tune", "% error", edits={'"HiFi2"': '"LoFi"'}),
    Wrong("precision-tune", "Fewer passes", edits={'"LoFi"': '"HiFi2"'}),
    Wrong("precision-tune", "smaller format", edits={'"bfp8_b"': '"bfloat16"'}),
    Right("precision-tune", edits={"wide=False": "wide=True"}),
    Right("precision-tune", edits={LONG: f'{LONG}, out="float32"'}),
]
