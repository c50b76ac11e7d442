"""The host's steps for kernels that take words and give words, as lessons 3 and 8 spell out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import komorebi_lite as km

WORK, COLLECT = 1, 2

# Short, so that an endless loop which spins is stopped within a moment of the learner's time.
DEADLINE_SECONDS = 0.001


class Tally(NamedTuple):
    """What a group made of one command."""

    event: km.Event
    words: list[int | None]
    """Each core's word, in the order of their ranks."""


def ask(writer: Callable[[km.Writer], None], *commands: Sequence[float]) -> list[km.Event]:
    """Load a writer, and send core 0 these commands in turn. Each is given as its words."""
    __tracebackhide__ = True
    with km.Session() as session:
        run = session.load(km.Program("ask", {"writer": writer}), deadline=DEADLINE_SECONDS)
        return [run.wait(run.submit(WORK, (0, 1), words, result=True)) for words in commands]


def work_and_collect(
    writer: Callable[[km.Writer], None],
    group: tuple[int, int],
    words: Sequence[int] = (),
) -> Tally:
    """Send a group one WORK command, and then ask each of its cores alone, with COLLECT."""
    __tracebackhide__ = True
    first, count = group
    with km.Session() as session:
        run = session.load(km.Program("work", {"writer": writer}), deadline=DEADLINE_SECONDS)
        event = run.wait(run.submit(WORK, group, words))
        cores = range(first, first + count)
        answers = run.wait([run.submit(COLLECT, (core, 1), result=True) for core in cores])
        return Tally(event, [answer.result for answer in answers])
