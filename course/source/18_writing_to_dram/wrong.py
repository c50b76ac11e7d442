from autograder import Right, Wrong

BARRIER = "core.noc_async_write_barrier()"
SECOND = "core.noc_async_write_page(count + n, out, address)"
SQUARE = "column, out, address)"

ANSWERS = [
    Wrong("write-reversed", "start at `first`", edits={"first + count": "count"}),
    Wrong("write-reversed", "order in which they came", edits={"count - 1 - n": "n"}),
    Wrong("write-reversed", "page 5", edits={"count - 1 - n": "count - n"}),
    Wrong("write-reversed", "at get_read_ptr", edits={"get_read_ptr": "get_write_ptr"}),
    Wrong("write-reversed", "still reading it", edits={BARRIER: ""}),
    Wrong("write-repair-spare", "still reading it", edits={"write_barrier": "read_barrier"}),
    Wrong("write-repair-spare", "still reading it", edits={SECOND: BARRIER, BARRIER: SECOND}),
    Wrong("write-repair-spare", "Nothing was written", edits={SECOND: ""}),
    Right("write-repair-spare", edits={"write_barrier": "writes_flushed"}),
    Wrong("write-chessboard", "1,024 bytes inside", edits={"core.get_tile_size(IN)": "1024"}),
    Wrong("write-chessboard", "stripes", edits={"(row + column)": "(row * columns + column)"}),
    Wrong("write-chessboard", "Every square is light", edits={"(row + column)": "0"}),
    Wrong("write-chessboard", "wait once", edits={SQUARE: f"{SQUARE}; {BARRIER}"}),
    Right("write-chessboard", edits={SQUARE: f"{SQUARE}; core.noc_async_writes_flushed()"}),
    Wrong("write-reversed", "count down", edits={"first + count - 1 - n": "first - n"}),
    Wrong("write-chessboard", "is `columns` pages", edits={"row * columns": "row * rows"}),
    Wrong("write-chessboard", "its row plus its column", edits={"(row + column)": "row"}),
    Wrong("write-chessboard", "only two tiles", edits={" % 2": ""}),
]
