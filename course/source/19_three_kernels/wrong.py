from autograder import Wrong

BY_COLUMNS = "for n in [p for c in range(width) for p in range(c, count, width)]"
COLUMNS = "for column in range(width):"

ANSWERS = [
    Wrong("pipeline-cycles", "no overlap", code="pipeline_cycles = lambda s, n: n * sum(s)"),
    Wrong("pipeline-cycles", "counted twice", edits={"(tiles - 1)": "tiles"}),
    Wrong(
        "pipeline-host", "Trim the padding", edits={"[: matrix.shape[0], : matrix.shape[1]]": ""}
    ),
    Wrong("pipeline-host", "ragged edges", edits={"source.pages": "matrix.size // 1024"}),
    Wrong("pipeline-host", "format asked for", edits={", format,": ', "bfloat16",'}),
    Wrong("pipeline-host", "buffer's format", edits={"IN, format": 'IN, "bfloat16"'}),
    Wrong("pipeline-host", "Read the output tensor", edits={"out.read()": "source.read()"}),
    Wrong("pipeline-host", "group=(0, 1)", edits={"group=(0, 1)": "group=(0, 2)"}),
    Wrong("pipeline-host", "run.stop()", edits={"run.stop()": ""}),
    Wrong("pipeline-turn-grid", "plain copy", edits={"for n in range(count)": BY_COLUMNS}),
    Wrong(
        "pipeline-turn-grid",
        "Width and height",
        edits={COLUMNS: f"width = count // width\n        {COLUMNS}"},
    ),
    Wrong("pipeline-turn-grid", "its own tensor", edits={"write_page(n,": "write_page(n * width,"}),
    Wrong("pipeline-turn-grid", "both consume", edits={"OUT": "IN"}),
    Wrong("pipeline-host", "are rows", edits={', "tile"': ""}),
    Wrong(
        "pipeline-host",
        "first word must be",
        edits={"source.address": "out.address", "out.address": "source.address"},
    ),
    Wrong("pipeline-two-inputs", "Count tiles", edits={"left.pages": "rows"}),
    Wrong("pipeline-two-inputs", "too small", edits={"(rows, columns))": "tall.shape)"}),
    Wrong("pipeline-two-inputs", "no buffer 1", edits={"(0, 1, 16)": "(0, 16)"}),
    Wrong("pipeline-two-inputs", "Trim the padding", edits={"[:rows, :columns]": ""}),
    Wrong("pipeline-cycles", "slowest stage", edits={"max(stages)": "stages[-1]"}),
    Wrong("pipeline-cycles", "in brackets", edits={"(tiles - 1)": "tiles - 1"}),
    Wrong(
        "pipeline-host",
        "replaces the input",
        edits={"out.address": "source.address", "out.read()": "source.read()"},
    ),
    Wrong(
        "pipeline-turn-grid",
        "reader moved the pages [0, 3]",
        edits={"column, count,": "column, count + 1,"},
    ),
]
