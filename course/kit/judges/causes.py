"""Looking for a failure's cause once it has happened, so that a right answer pays nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import komorebi_lite as km
from autograder import Clue, Failure, Trial
from autograder.judging.verdict import without_cards_line

_FACTS = (" ", "Deadlock", "On a card", "In this case", "On line", "Raised by")


@contextmanager
def explained(trial: Trial, find: Callable[[Exception], str]) -> Iterator[None]:
    """Give a failure inside the block the cause that `find` gives, unless it has a firm one.

    That cause replaces the emulator's own advice, which knows nothing of the exercise.
    """
    try:
        yield
    except Exception as error:
        own = error.cause if isinstance(error, Failure) else Failure.of(error).cause
        is_gap = NotImplementedError in (type(error), type(error.__cause__))
        if is_gap or not trial.explains or (own and not isinstance(own, Clue)):
            raise
        if not (cause := find(error)):
            raise
        if isinstance(error, Failure):
            raise Failure(str(error), cause, error.tile_map) from None
        raise with_cause(error, cause) from None


def with_cause(error: Exception, cause: str) -> Failure:
    """The error's facts, and this cause in the place of the emulator's general advice."""
    found, last = without_cards_line(str(Failure.of(error)))
    lines = found.splitlines()
    if isinstance(error, km.KernelFailed):
        lines[1:] = (line for line in lines[1:] if line.startswith(_FACTS))
        # Where an unwritten page ended up matters little, once it is known why nothing wrote it.
        lines[0] = lines[0].partition(" That reaches")[0]
        lines = [line for line in lines if not line.startswith("  given out by")]
    return Failure("\n".join(lines) + last, cause)


@contextmanager
def followed_up(trial: Trial, diagnose: Callable[[], str]) -> Iterator[None]:
    """Add the diagnosis to a failure whose cause is so far only a `Clue`. It may be one too."""
    try:
        yield
    except Failure as failure:
        if trial.explains and isinstance(failure.cause, Clue) and (found := diagnose()):
            failure.cause = type(found)(f"{failure.cause} {found}".strip())
        raise
