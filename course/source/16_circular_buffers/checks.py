from functools import partial
from itertools import pairwise

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_clean, expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.commands import unanswered
from course.kit.judges.probes import Probe, Probes

BELT = 0


def serve(trial, reader, writer, commands, pages):
    belt = km.Buffer(BELT, "uint32", page_bytes=64, pages=pages, name="belt")
    program = km.Program("belt", kernels={"reader": reader, "writer": writer}, buffers=[belt])
    with km.Session() as session:
        run = session.load(program)
        events = [run.wait(run.submit(1, (0, 1), [word], result=True)) for word in commands]
    trial.show(lambda: km.views.timeline(events[-1]))
    return events


POINTERS = Probes(
    "pointers",
    [
        Probe(
            (1024, 100, 4, []),
            (1024, 1024),
            "No call has been made, so both offsets are 0. At first both pointers are at "
            "`base`. Wrap the offset, and then add `base`.",
        ),
        Probe(
            (0, 64, 4, [("reserve", 1), ("push", 1)]),
            (64, 0),
            'A "push", under that name, moves the write pointer by `page_bytes`. A "reserve" '
            "moves nothing.",
        ),
        Probe(
            (0, 64, 4, [("reserve", 3), ("push", 3)]),
            (192, 0),
            "A call moves its pointer by its number of pages, not by one page.",
        ),
        Probe(
            (0, 64, 4, [("push", 3), ("wait", 2), ("pop", 2)]),
            (192, 128),
            'A "pop", under that name, moves the read pointer by `page_bytes` for each of its '
            'pages. A "wait" moves nothing.',
        ),
        Probe(
            (0, 64, 4, [("push", 1), ("push", 1), ("pop", 1), ("pop", 1)]),
            (128, 128),
            "The pages of all the pushes add up, and so do those of all the pops.",
        ),
        Probe(
            (0, 64, 4, [("push", 4), ("pop", 4), ("push", 1)]),
            (64, 0),
            "After the last page comes the first again, for both pointers. The ring has `pages * "
            "page_bytes` bytes.",
        ),
        Probe(
            (1024, 64, 3, [("push", 3), ("pop", 3), ("push", 1)]),
            (1088, 1024),
            "A pointer wraps round to `base`, not to 0.",
        ),
    ],
)


@exercise(
    "buffer-pointers",
    {
        "before the ring wraps": {"turns": 1},
        "several times round": {"turns": 7},
        "a buffer larger than L1": {"turns": 11, "sizes": (2**21, 3 * 2**20)},
    },
)
@POINTERS
def predicted(trial, pointers, turns, sizes=(64, 1088, 2048)):
    for _ in range(6):
        block, blocks, units = trial.rng.integers((1, 4, 1000), (4, 6, 2000)).tolist()
        pages, base, size = block * blocks, units * 64, int(trial.rng.choice(sizes))
        fill, empty = [("reserve", block), ("push", block)], [("wait", block), ("pop", block)]
        calls = (fill + empty) * turns + fill + fill[:1] + empty[:1]

        def at(*counts, ring=blocks, base=base, step=block * size):
            return tuple(base + count % ring * step for count in counts)

        suspects = {
            "After the last page comes the first again.": at(turns + 1, turns, ring=100),
            "Reserving and waiting move no pointer.": at(turns + 2, turns + 1),
            "Reserving does not move the write pointer. Only a push does.": at(turns + 2, turns),
            "Waiting does not move the read pointer. Only a pop does.": at(turns + 1, turns + 1),
            "The write pointer comes first: it is at the back.": at(turns, turns + 1),
        }
        question = f"After {(turns + 1) * block} pages pushed and {turns * block} popped, "
        question += "and then one more reserve and one more wait, "
        question += f"pointers({base}, {size}, {pages}, calls)"
        expect_value(pointers(base, size, pages, calls), at(turns + 1, turns), question, suspects)


@exercise(
    "buffer-repair-bill",
    {
        "one order": {"commands": [1]},
        "six orders": {"commands": [6]},
        "three commands": {"commands": [2, 1, 3]},
        "any number of orders": {"commands": None},
    },
)
def bill(trial, cashier, commands):
    commands = commands or trial.rng.integers(2, 12, trial.rng.integers(2, 5)).tolist()
    bills = [trial.rng.integers((20, 2), (90, 10), (orders, 2)) for orders in commands]

    def waiter(core):
        for command, orders in zip(core.commands(), [*bills, None], strict=False):
            for number in orders[: command.a0].ravel().tolist():
                core.cb_reserve_back(BELT, 1)
                core.l1(core.get_write_ptr(BELT))[0] = number
                core.cb_push_back(BELT, 1)

    events = serve(trial, waiter, cashier, commands, pages=3)
    for event, orders in zip(events, bills, strict=True):
        prices, quantities = orders.T
        suspects = {"The price was read twice: it was still at the front.": prices @ prices}
        suspects = (
            unanswered(event)
            | suspects
            | {
                "The quantity was read twice. Read the price before its page is popped.": quantities
                @ quantities,
                "That is the last order alone. Add each order to the bill.": prices[-1]
                * quantities[-1],
                "An order costs its price times its quantity.": orders.sum(),
            }
        )
        question = f"For the orders {orders.tolist()}, the cashier"
        expect_value(event.result, prices @ quantities, question, suspects)
    expect_clean(events[0].trace)


def broken_step(start, got):
    if got and not any(got):
        return (
            "No number was stored in the pages. Assign to item `[0]` of the view, not to its name."
        )
    if got and got[0] != start:
        return f"The start itself, {start}, is the first number to send."
    for n, following in pairwise(got):
        if following == n:
            return f"{n} came twice. Work out the next number after each push, and store that."
        if n % 2 and following != 3 * n + 1:
            return f"{n} is odd, so the next is 3 × {n} + 1, not {following}."
        if n % 4 == 2 and following == 3 * (n // 2) + 1:
            return (
                f"After {n} came {following}: that is two steps in one turn, and {n // 2} was not "
                "sent. Choose one step for each number, with `if` and `else`."
            )
        if not n % 2 and following != n // 2:
            return f"{n} is even, so the next is its half, not {following}. Send every step."
    return ""


@exercise(
    "buffer-hailstones",
    {
        "a short sequence": {"starts": [(3, 7)], "pages": 4},
        "three commands, on a belt of one page": {"starts": [(7, 26)] * 3, "pages": 1},
        "a start of 1": {"starts": [(1, 2), (10, 14)], "pages": 3},
    },
)
def hail(trial, hailstones, starts, pages):
    starts, received = [int(trial.rng.integers(*between)) for between in starts], []

    def listener(core):
        for _ in core.commands():
            received.append([])
            # No right sequence is this long, and a wrong one may never reach 1.
            while received[-1][-1:] != [1] and len(received[-1]) < 200:
                core.cb_wait_front(BELT, 1)
                received[-1].append(core.l1(core.get_read_ptr(BELT))[0])
                core.cb_pop_front(BELT, 1)

    try:
        events = serve(trial, hailstones, listener, starts, pages)
    except km.CommandTimeout as error:
        got = received[-1]
        if "has returned in the middle" in error.explanation:
            raise
        if broken := broken_step(starts[len(received) - 1], got):
            cause = f"The consumer got {got[:12]}. {broken}"
        elif got[-1:] != [1]:
            cause = f"The consumer got {got[:30]}, and still waits for the final 1."
        elif error.trace.calls("cb_push_back") > sum(map(len, received)):
            cause = "The consumer stopped at the 1, and the reader went on. Leave the loop there."
        else:
            raise
        raise Failure.of(error, cause=cause) from None
    for start, got in zip(starts, received, strict=True):
        expected = [start]
        while (n := expected[-1]) != 1:
            expected.append(3 * n + 1 if n % 2 else n // 2)
        suspects = {"The start itself belongs to the sequence.": expected[1:]}
        with followed_up(trial, partial(broken_step, start, got)):
            expect_value(got, expected, f"From {start}, the belt", suspects)
    expect_clean(events[0].trace)
