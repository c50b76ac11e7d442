"""Judging kernels whose only output is a command's result, and whose only work is `spin`."""

from collections.abc import Callable, Mapping, Sequence

import komorebi_lite as km
from autograder import Failure
from course.given.commands import ask
from course.kit.results import expect_value

# Short, so that an endless loop which spins is stopped within a second of the learner's time.
DEADLINE_SECONDS = 0.001

Rule = Callable[..., object]
"""From a command's words to its result."""


def judge_results(
    writer: Callable[[km.Writer], None],
    commands: Sequence[Sequence[int]],
    rule: Rule,
    suspects: Mapping[str, Rule] | None = None,
) -> list[km.Event]:
    """Send the commands to one run of the writer, and fail unless each result is the rule's."""
    events = ask(writer, *commands, deadline=DEADLINE_SECONDS)
    for words, event in zip(commands, events, strict=True):
        mistakes = {cause: suspect(*words) for cause, suspect in (suspects or {}).items()}
        mistakes["A command in which no result is set gives 0."] = 0
        question = f"Command {event.handle}, with the words {tuple(words)},"
        expect_value(event.result, rule(*words), question, mistakes)
    return events


def expect_spun(trace: km.CardTrace, cycles: int, advice: str) -> None:
    """Fail unless the kernels paid for all their work: Python's own arithmetic costs nothing."""
    if (spun := trace.cycles("work", "spin")) < cycles:
        message = f"The kernels were charged {spun:,} cycles for work that takes {cycles:,}."
        raise Failure(message, cause=advice)
