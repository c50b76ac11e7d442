from autograder import Right, Wrong

ANSWERS = [
    Wrong("share-bytes", "B is common", edits={'== "rows"': '!= "rows"'}),
    Wrong("share-bytes", "2 bytes", edits={"2 * ": ""}),
    Wrong("share-bytes", "its own part", edits={"* common": "* once"}),
    Wrong("share-a", "whole in L1", edits={'"step_m": 2': '"step_m": 1'}),
    Wrong("share-a", "B was fetched 2 times", edits={'"step_kb": 4': '"step_kb": 1'}),
    Wrong("share-a", "A was fetched 2 times", edits={', share="a"': ""}),
    Wrong("share-strips", "waits for ever", edits={"matmul.iterate_all(fake=True)": "pass"}),
    Wrong("share-strips", "waits for ever", edits={" and count % 2 == 1": ""}),
    Wrong(
        "share-strips",
        "does not share it",
        edits={', share="b"': "", "matmul.iterate_all(fake=True)": "pass"},
    ),
    Wrong("share-wide", "L1 holds", edits={"width = 128": "width = 256"}),
    Wrong("share-wide", "between them", edits={', share="b"': ""}),
    Wrong("share-wide", "A was fetched 12 times", edits={"width = 128": "width = 64"}),
    Right("share-wide", edits={"width = 128": "width = 192"}),
]
