from autograder import Right, Wrong

DEAL = "range(rank, command.a0, command.count)"

ANSWERS = [
    Wrong("partition-extras-last", "first ranks", code="extras_last = km.partition"),
    Wrong("partition-extras-last", "earlier ranks", edits={" + max(0, rank - plain)": ""}),
    Wrong("partition-extras-last", "one of the extra", edits={">= plain": "> plain"}),
    Wrong("partition-sevens", "last page is left out", edits={"first_page + 1": "first_page"}),
    Wrong("partition-sevens", "page after its slice", edits={"share.len": "share.len + 1"}),
    Wrong("partition-sevens", "counts from 0", edits={"first_page + share": "share"}),
    Wrong(
        "partition-party", "left out", edits={DEAL: "range(core.me(), command.a0, command.count)"}
    ),
    Wrong("partition-party", "counted twice", edits={DEAL: "range(rank, command.a0)"}),
    Wrong("partition-party", "Keep the spin", edits={"10 * handshakes": "5 * handshakes"}),
    Right(
        "partition-party",
        edits={
            DEAL: "range(*(int(command.a0 * (r / command.count) ** 0.5) for r in (rank, rank + 1)))"
        },
    ),
]
