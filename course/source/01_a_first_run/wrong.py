from autograder import Right, Wrong

ANSWERS = [
    Wrong("first-microseconds", "rounded down", edits={" / ": " // "}),
    Wrong("first-microseconds", "not every chip", edits={"/ megahertz": "/ 1350"}),
    Right("first-microseconds", edits={"cycles / megahertz": "cycles * (1 / megahertz)"}),
    Wrong("first-mirror", "upside down", edits={"tiles(RIGHT, LEFT": "tiles(LEFT, RIGHT"}),
    Wrong("first-mirror", "by itself", edits={"tiles(RIGHT, LEFT": "tiles(LEFT, LEFT"}),
    Wrong("first-sink", "moves the picture up", edits={"row - steps": "row + steps"}),
    Wrong("first-sink", "are lost", edits={"range(32)": "range(steps, 32)"}),
    Wrong("first-sink", "`return` missing", edits={"return tile": ""}),
    Wrong("first-longest-wait", "after the last", edits={"finish - idle_since": "0"}),
    Wrong("first-longest-wait", "before the first", edits={"= 0, 0": "= 0, stretches[0][0]"}),
    Wrong("first-microseconds", "`return` missing", edits={"return ": "time = "}),
    Wrong("first-microseconds", "then lost", edits={"return ": ""}),
    Wrong("first-sink", "only the first turn", edits={"return tile": "    return tile"}),
    Wrong("first-sink", "parentheses of its own", edits={"((32, 32))": "(32, 32)"}),
    Wrong("first-sink", "the moved picture", edits={"return tile": "return tile @ boat_tile()"}),
    Wrong("first-mirror", "picture was multiplied", edits={"s(RIGHT, LEFT": "s(RIGHT, RIGHT"}),
    Wrong("first-sink", "upside down", edits={"row - steps": "31 - row + steps"}),
    Wrong("first-sink", "Row 31 of your tile has 0", edits={"range(32)": "range(31)"}),
    Wrong("first-longest-wait", "each stretch's end", edits={"idle_since = end": ""}),
    Wrong("first-longest-wait", "must not replace", edits={"max(longest, start": "(start"}),
]
