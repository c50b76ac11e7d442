from autograder import Right, Wrong

SOLUTION = "width if width % 2 else width + 1"
FORMULA = "banks // math.gcd(stride, banks)"

ANSWERS = [
    Wrong("dram-locate", "in the same bank", edits={"page // banks": "page"}),
    Wrong("dram-locate", "rounded up to 64", edits={"* spacing": "* page_bytes"}),
    Wrong("dram-banks-used", "shares a factor", edits={FORMULA: "banks if stride % banks else 1"}),
    Wrong("dram-banks-used", "common factor", edits={FORMULA: "math.gcd(stride, banks)"}),
    Wrong("dram-banks-used", "more than once", edits={FORMULA: "max(1, banks // stride)"}),
    Wrong("dram-stored-width", "Fewer would do", edits={SOLUTION: "width + 1"}),
    Wrong("dram-stored-width", "stand idle", edits={"width % 2": "width % 8"}),
    Wrong("dram-stored-width", "room for the matrix", edits={"width + 1": "width - 1"}),
    Right("dram-stored-width", edits={SOLUTION: "width | 1"}),
    Wrong(
        "dram-locate",
        "exactly 2 units of 64",
        edits={"math.ceil(page_bytes / 64)": "(page_bytes // 64 + 1)"},
    ),
    Wrong("dram-banks-used", "each bank once", edits={"banks // math.gcd(stride, banks)": "100"}),
]
