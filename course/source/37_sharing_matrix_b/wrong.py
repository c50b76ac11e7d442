from autograder import Right, Wrong

ANSWERS = [
    Wrong("share-bytes", "B is common", edits={'== "rows"': '!= "rows"'}),
    Wrong("share-bytes", "2 bytes", edits={"2 * ": ""}),
    Wrong("share-bytes", "its own part", edits={"* common": "* once"}),
    Wrong("share-a", "whole in L1", edits={'"step_m": 2': '"step_m": 1'}),
    Wrong("share-a", "B has 1 slot", edits={'"step_kb": 4': '"step_kb": 1'}),
    Wrong("share-a", 'without share="a"', edits={', share="a"': ""}),
    Wrong("share-strips", "has no partner", edits={"matmul.iterate_all(fake=True)": "pass"}),
    Wrong("share-strips", "one too many", edits={" and count % 2 == 1": ""}),
    Wrong(
        "share-strips",
        'without share="b"',
        edits={', share="b"': "", "matmul.iterate_all(fake=True)": "pass"},
    ),
    Wrong("share-wide", "L1 holds", edits={"width = 128": "width = 256"}),
    Wrong("share-wide", "between them", edits={', share="b"': ""}),
    Wrong("share-wide", "fewer requests", edits={"width = 128": "width = 64"}),
    Right("share-wide", edits={"width = 128": "width = 192"}),
    Wrong("share-wide", "columns 384-767", edits={"b.shape[1]": "384"}),
    Wrong("share-a", "only 64 columns", edits={"32 * core.index": "64 * core.index"}),
    Wrong("share-bytes", "same for both splits", edits={'"rows"': '"row"'}),
    Wrong("share-bytes", "right for 2 cores", edits={"(cores - 1)": "1"}),
]
