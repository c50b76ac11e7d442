"""Judging kernels whose only output is a command's result, and whose only work is `spin`."""

from collections.abc import Callable, Mapping, Sequence

import komorebi_lite as km
from autograder import Failure, Trial
from course.given.commands import ask, work_and_collect
from course.kit.compare import expect_value
from komorebi_lite.engine.faults import folded

Rule = Callable[..., object]
"""From a command's words to its result."""


def unanswered(*events: km.Event) -> dict[str, object]:
    """As a suspect: the results of these commands, if the kernel did not set one of them."""
    silent = [event.handle for event in events if event.handle in event.trace.unanswered]
    if not silent:
        return {}
    cause = (
        f"The kernel did not set a result in {folded('command', silent)}, so the host read 0. "
        "Only a call of `core.result(word)`, inside the loop over commands, sends a result."
    )
    return {cause: [event.result for event in events] if len(events) > 1 else 0}


def judge_results(
    writer: Callable[[km.Writer], None],
    commands: Sequence[Sequence[int]],
    rule: Rule,
    suspects: Mapping[str, Rule] | None = None,
) -> list[km.Event]:
    """Send the commands to one run of the writer, and fail unless each result is the rule's."""
    events = ask(writer, *commands)
    for words, event in zip(commands, events, strict=True):
        mistakes = {cause: suspect(*words) for cause, suspect in (suspects or {}).items()}
        question = f"Command {event.handle}, with the words {tuple(words)},"
        expect_value(event.result, rule(*words), question, unanswered(event) | mistakes)
    return events


def expect_spun(trace: km.CardTrace, cycles: int, advice: str) -> None:
    """Fail unless the kernels paid for all their work: Python's own arithmetic costs nothing."""
    if (spun := trace.cycles("work", "spin")) < cycles:
        message = f"The kernels were charged {spun:,} cycles for work that takes {cycles:,}."
        raise Failure(message, cause=advice)


def judge_shares(
    trial: Trial,
    writer: Callable[[km.Writer], None],
    group: tuple[int, int],
    words: Sequence[int],
    rule: Callable[[int], object],
    suspects: Mapping[str, Callable[[int], object]],
) -> km.Event:
    """Fail unless, after one command to the group, each core holds the rule's word for its rank."""
    tally = work_and_collect(writer, group, words)
    trial.show(lambda: km.views.timeline(tally.event))
    ranks = range(group[1])
    mistakes = {cause: [suspect(rank) for rank in ranks] for cause, suspect in suspects.items()}
    if len(tally.event.trace.unanswered) == group[1]:
        mistakes = {"No core called `core.result` on COLLECT, so the host read 0.": [0] * group[1]}
    question = f"Rank by rank, group {group} with the words {tuple(words)}"
    expect_value(tally.words, [rule(rank) for rank in ranks], question, mistakes)
    return tally.event
