from itertools import accumulate
from numbers import Integral

import komorebi_lite as km
from autograder import Clue, Failure, exercise
from course.given.commands import WORK, work_and_collect
from course.kit import expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.commands import expect_spun, judge_shares
from course.kit.judges.probes import Probe, Probes

EXTRAS_LAST = Probes(
    "extras_last",
    [
        Probe(
            (12, 0, 4),
            (0, 3),
            "The second value is the length: 12 // 4 = 3 items, with 12 % 4 = 0 left over to add.",
            part=1,
        ),
        Probe(
            (12, 0, 4),
            (0, 3),
            "The first value is the start. Rank 0 has 0 slices of 3 before it, and 0 extra "
            "items, so it starts at item 0.",
        ),
        Probe(
            (12, 3, 4),
            (9, 3),
            "A slice starts after the items of all the earlier ranks. Here that is 3 ranks × "
            "3 items, and 0 extra items.",
        ),
        Probe(
            (17, 2, 5),
            (6, 3),
            "Every rank gets 17 // 5 = 3 items, and 17 % 5 = 2 are left. There are 2 extra "
            "items, so only the last 2 ranks get one. Those are the ranks from 5 - 2 = 3 on.",
            part=1,
        ),
        Probe(
            (17, 3, 5),
            (9, 4),
            "There are 2 extra items, so the last 2 ranks, 3 and 4, get one each. The length "
            "is 17 // 5 + 1.",
            part=1,
        ),
        Probe(
            (17, 1, 5),
            (3, 3),
            "Rank 1 starts after 1 slice of 17 // 5 = 3. The extra items begin at rank 3, so "
            "the count of those before it is 0, never negative.",
        ),
        Probe(
            (17, 3, 5),
            (9, 4),
            "Rank 3 starts after 3 slices of 3, with 0 extra items in them. A rank's own "
            "extra item does not move its start. Only those of earlier ranks do.",
        ),
        Probe(
            (17, 4, 5),
            (13, 4),
            "Rank 4 starts after 4 slices of 3, and rank 3's extra item: 12 + 1. The start "
            "moves on by one for each earlier rank that has an extra item.",
        ),
    ],
)


@exercise(
    "partition-extras-last",
    {
        "it divides": {"shares": (2, 20), "remainder": False},
        "a remainder": {"shares": (2, 20), "remainder": True},
        "more cores than items": {"shares": (0, 1), "remainder": True},
    },
)
@EXTRAS_LAST
def extras_last(trial, answer, shares, remainder):
    for _ in range(3):
        count, share = int(trial.rng.integers(5, 12)), int(trial.rng.integers(*shares))
        extra = int(trial.rng.integers(2, count - 1)) if remainder else 0
        items, lengths = count * share + extra, [share] * (count - extra) + [share + 1] * extra
        starts = list(accumulate(lengths, initial=0))
        for rank, length in enumerate(lengths):
            suspects = {
                "That gives the extras to the first ranks.": km.partition(items, rank, count),
                "The start must allow for the extras of earlier ranks.": (rank * share, length),
                f"This rank should get one of the extra items. The last {extra} ranks get them: "
                f"rank {count} - {extra} itself, and all after it.": (starts[rank], share),
                "The second number is a length, not an end.": starts[rank : rank + 2],
                "Not all the earlier slices are as long as this one.": (rank * length, length),
            }
            question = f"extras_last({items}, {rank}, {count})"
            expect_value(answer(items, rank, count), (starts[rank], length), question, suspects)


def wrong_pages(writer, group, words):
    """The spin shows how many pages the cores took."""
    tally = work_and_collect(writer, group, words)
    taken = tally.event.trace.cycles("work", "spin") // 100
    if not taken:
        return (
            "No core took a page. Either the branch for WORK is not taken, or its range is empty. "
            "The range starts at the first page plus `share.start`. `share.len` is a length, so "
            "it ends at that start plus `share.len`."
        )
    if taken != (pages := words[1] - words[0] + 1):
        return (
            f"The cores took {taken:,} pages, and there are {pages}: the last minus the first, "
            "plus 1. Partition that many, and take exactly `share.len` on each core."
        )
    if not any(tally.words):
        return (
            "The number of pages is right, and every core reported 0. Either no figure 7 is ever "
            "counted, or the count is lost before COLLECT, which is another command."
        )
    return Clue(
        "The number of pages is right. Either they are not the right pages (item 0 is the first "
        "page), or the result is not the count of every figure 7 on them."
    )


def miscounted(writer):
    """On these pages, each wrong way to count gives a number that no wrong slice gives."""
    (got,) = work_and_collect(writer, (0, 1), (765, 777)).words
    causes = {
        13: "That is one for each page. Every figure 7 counts, so page 777 has three.",
        3: "That is the count of one page alone. The counts of all the pages add up.",
        2: "That is the pages that end in 7. A 7 counts in every place of the number.",
    }
    told = f"One core with the pages 765 to 777 gave {got}, but should give 23."
    return f"{told} {causes[got]}" if got in causes else ""


@exercise(
    "partition-sevens",
    {
        "one core": {"count": 1, "pages": 21},
        "a remainder": {"count": 6, "pages": 71},
        "more cores than pages": {"count": 9, "pages": 4},
    },
)
def sevens(trial, writer, count, pages):
    # Every page of the 700s has a seven, so no slip at the end of a slice goes unseen.
    start, group = int(trial.rng.integers(700, 725)), (int(trial.rng.integers(1, 100)), count)

    def counted(items, offset, overlap):
        def on_rank(rank):
            share = km.partition(items, rank, count)
            begin = offset + share.start
            return sum(str(n).count("7") for n in range(begin, begin + share.len + overlap))

        return on_rank

    suspects = {
        "The last page is left out: both ends are included.": counted(pages - 1, start, 0),
        "Each core also counts the page after its slice.": counted(pages, start, 1),
        "The slices overlap, and cut up one page too few.": counted(pages - 1, start, 1),
        "A slice's start counts from 0, and the pages do not. Add the first page's number to "
        "it.": counted(pages, 0, 0),
    }
    words = (start, start + pages - 1)
    try:
        with followed_up(trial, lambda: wrong_pages(writer, group, words)):
            event = judge_shares(trial, writer, group, words, counted(pages, start, 0), suspects)
    except Failure as failure:
        failure.cause = (trial.explains and miscounted(writer)) or failure.cause
        raise
    expect_spun(event.trace, 100 * pages, "Keep the spin, which pays for each page.")


@exercise(
    "partition-party",
    {"a small party": {"counts": (6, 10)}, "a large party": {"counts": (11, 16)}},
)
def party(trial, cut, counts):
    count = int(trial.rng.integers(*counts))
    guests = int(trial.rng.integers(50 * count, 70 * count))
    slices, end = [], 0
    for rank in range(count):
        question = f"party_slice({guests}, {rank}, {count})"
        if (share := cut(guests, rank, count)) is None:
            raise Failure(f"{question} gave None.", cause="Is a `return` missing?")
        start, length = share
        if not (isinstance(start, Integral) and isinstance(length, Integral) and length >= 0):
            cause = "Guests come whole, so use whole numbers: `round`. A length cannot be negative."
            raise Failure(f"{question} gave ({start}, {length}).", cause=cause)
        if start != end:
            cause = "Some guests are left out." if start > end else "Some are counted twice."
            if not rank:
                cause += " Rank 0 starts at guest 0."
            elif len(slices[-1]) == start and rank > 1:
                cause += " The second number is a length, not an end."
            else:
                cause += " Each length is the next start minus this one, both rounded alike."
            raise Failure(
                f"{question} starts at guest {start}, but the next guest in line is {end}.", cause
            )
        end = start + length
        slices.append(range(start, end))
    if end != guests:
        cause = "The last slice must end with the last guest."
        raise Failure(f"The slices hold {end} guests, and the party has {guests}.", cause=cause)

    def shake_hands(core):
        for command in core.commands():
            core.spin(10 * sum(slices[core.me() - command.first]))

    with km.Session() as session:
        run = session.load(km.Program("party", {"writer": shake_hands}))
        event = run.wait(run.submit(WORK, (0, count)))
    trial.show(lambda: km.views.timeline(event))
    work = [sum(share) for share in slices]
    advice = (
        f"Rank {work.index(max(work))} has {max(work):,} handshakes, "
        f"and the average is {sum(work) // count:,}. "
        f"The slices have {list(map(len, slices))} guests. "
        + (
            "Later guests take more handshakes, so later slices must be shorter."
            if work[-1] > work[0]
            else "The early slices are now too long, and the late ones too short."
        )
    )
    fixed = event.cycles - 10 * max(work)
    trial.budget(event.cycles, limit=fixed + 12 * sum(work) // count, advice=advice)
