from autograder import Right, Wrong

RUNNING_TOTAL = """
def party_slice(guests, rank, count):
    total = sum(range(guests))
    owners = [min(count - 1, count * sum(range(guest)) // total) for guest in range(guests)]
    return owners.index(rank), owners.count(rank)
"""

ANSWERS = [
    Wrong("partition-extras-last", "first ranks", code="extras_last = km.partition"),
    Wrong("partition-extras-last", "earlier ranks", edits={" + max(0, rank - plain)": ""}),
    Wrong("partition-extras-last", "one of the extra", edits={">= plain": "> plain"}),
    Wrong("partition-sevens", "last page is left out", edits={"first_page + 1": "first_page"}),
    Wrong("partition-sevens", "page after its slice", edits={"share.len": "share.len + 1"}),
    Wrong("partition-sevens", "counts from 0", edits={"first_page + share": "share"}),
    Wrong("partition-party", "left out", edits={"stop - start": "stop - start - 1"}),
    Wrong("partition-party", "not an end", edits={"stop - start": "stop"}),
    Wrong("partition-party", "come whole", edits={"round(": "("}),
    Wrong("partition-party", "the last guest", edits={"guests *": "(guests - 1) *"}),
    Wrong("partition-party", "the average is", edits={"** 0.5": "** 2"}),
    Right("partition-party", edits={"round(": "int("}),
    Right("partition-party", code=RUNNING_TOTAL),
    Wrong(
        "partition-extras-last", "0 extra items, so", edits={"max(0, rank - plain)": "rank - plain"}
    ),
    Wrong(
        "partition-sevens",
        "the last minus the first",
        edits={"last_page - first_page": "last_page"},
    ),
    Wrong("partition-party", "must be shorter", edits={"** 0.5": "** 0.9"}),
    Wrong(
        "partition-sevens", "one for each page", edits={'str(page).count("7")': '"7" in str(page)'}
    ),
    Wrong("partition-sevens", "end in 7", edits={'str(page).count("7")': "page % 10 == 7"}),
    Wrong("partition-sevens", "one page alone", edits={"sum(": "max("}),
    Wrong("partition-sevens", "lost before COLLECT", edits={"found = sum": "total = sum"}),
    Wrong("partition-sevens", "is a length", edits={"start + share.len": "share.len"}),
]
