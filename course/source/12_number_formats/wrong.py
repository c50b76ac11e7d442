from autograder import Wrong

ANSWERS = [
    Wrong("format-gap", "before the point", edits={"(bits - 1)": "bits"}),
    Wrong("format-gap", "even when it is negative", edits={"math.floor": "int"}),
    Wrong("format-round-bits", "even neighbour", edits={" and top % 2 == 1": ""}),
    Wrong("format-round-bits", "Half is 1 << (dropped - 1)", edits={"(dropped - 1)": "dropped"}),
    Wrong("format-encode-block", "negative number's", edits={"abs(value)": "value"}),
    Wrong("format-encode-block", "does not fit", edits={"2**bits - 1": "2**bits"}),
    Wrong("format-encode-block", "towards zero", edits={"round(": "int("}),
    Wrong(
        "format-gap",
        "An exact power of two",
        edits={"math.floor(math.log2(x))": "math.ceil(math.log2(x)) - 1"},
    ),
    Wrong("format-gap", "base 2", edits={"log2": "log"}),
    Wrong(
        "format-round-bits", "odd or even", edits={"rest > half or (rest == half": "(rest >= half"}
    ),
    Wrong(
        "format-encode-block",
        "A negative count keeps",
        edits={"round(value / step)": "int(value / step + 0.5)"},
    ),
]
