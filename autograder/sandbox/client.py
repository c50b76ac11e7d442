"""Running a notebook: its cells in one sandbox, and its checks in another."""

import base64
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from autograder.judging.check_cells import read_check_cell
from autograder.judging.verdict import VERDICT_TYPE, Verdict, verdicts_in
from autograder.lessons.catalog import OWN_CHECKS
from autograder.sandbox.bubblewrap import Confinement
from autograder.sandbox.limits import Limits
from autograder.sandbox.process import Process

_WAITING_FACTOR = 5
"""Time is counted on the CPU, so that a busy machine fails nobody. Sleepers get this much more."""


class Files(NamedTuple):
    """What lies beside a notebook, by relative path."""

    handed_in: Mapping[str, bytes]
    given: Mapping[str, bytes]
    """The instructor's, with the checks of a lesson of their own."""


@dataclass
class Outcome:
    """What one cell did."""

    text: str = ""
    was_cut: bool = False
    pictures: list[str] = field(default_factory=list)
    error: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    fatal: str = ""
    """Why the session had to be given up, if it had."""
    statements_done: int = 0

    @property
    def complaints(self) -> list[str]:
        cases = [case for verdict in self.verdicts for case in verdict.cases]
        return [self.error, *(case.message for case in cases)]


class Sandbox:
    """Verdicts come only from the judge's process. Nothing from the student's is trusted."""

    def __init__(self, confinement: Confinement, limits: Limits) -> None:
        self.limits = limits
        self._worker = Process("worker", confinement.answers, limits)
        self._judge = Process("judge", confinement.judge, limits)

    def begin_session(self, lesson: str, files: Files) -> None:
        """Give the next cells and checks fresh processes and folders."""
        shown = {
            it: text for it, text in files.given.items() if not it.startswith(f"{OWN_CHECKS}/")
        }
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._judge.begin_session(lesson, files.given, ours)
            self._worker.begin_session(lesson, {**files.handed_in, **shown}, theirs)

    def run_cell(self, text: str, statements: int | None = None) -> Outcome:
        """Run a cell, or its first statements. After a fatal outcome, begin another session."""
        reached = 0

        def run(deadline: float) -> Outcome:
            nonlocal reached
            self._worker.send({"cell": text, "statements": statements})
            while "statement" in (reply := self._worker.receive(deadline)):
                reached = int(reply["statement"])
            return _cells_outcome(reply)

        outcome = self._within_limits(run)
        outcome.statements_done = reached
        return outcome

    def run_check(self, text: str, setup: Sequence[str] = ()) -> Outcome:
        """Run a master's check cell. An instructor's own test may use the imports of `setup`."""
        cell = read_check_cell(text)
        checks = {"checks": [asdict(check) for check in cell.checks]}

        def run(deadline: float) -> Outcome:
            self._worker.send({"serve": True})
            self._judge.send({"test": text, "setup": setup} if cell.is_free_form else checks)
            reply = self._judge.receive(deadline)
            shown = [{"data": {VERDICT_TYPE: verdict}} for verdict in reply["verdicts"]]
            verdicts = verdicts_in({"outputs": shown})
            return Outcome(reply["text"], error=reply["error"], verdicts=verdicts)

        return self._within_limits(run)

    def change_student(self) -> None:
        """The judge's sandbox stays: no student's code has run in it."""
        self._judge.end_session()
        self._worker.close()

    def close(self) -> None:
        self._worker.close()
        self._judge.close()

    def _within_limits(self, run: Callable[[float], Outcome]) -> Outcome:
        try:
            outcome = run(time.monotonic() + self.limits.cell_seconds * _WAITING_FACTOR)
        except TimeoutError:
            return Outcome(fatal=self.limits.too_slow)
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            ends = self._worker.end_session(), self._judge.end_session()
            return Outcome(fatal=self.limits.words_for(*ends))
        # Whatever filled the memory may still hold it.
        if any(complaint.startswith("MemoryError") for complaint in outcome.complaints):
            outcome.fatal = self.limits.too_large
        return outcome


def _cells_outcome(reply: Any) -> Outcome:
    """Raises ValueError, TypeError or KeyError for a reply that no session would send."""
    if not (isinstance(reply["text"], str) and isinstance(reply["error"], str)):
        raise TypeError("a reply's texts are strings")
    pictures = [base64.b64encode(base64.b64decode(png)).decode() for png in reply["pictures"]]
    return Outcome(reply["text"], bool(reply["was_cut"]), pictures, reply["error"])
