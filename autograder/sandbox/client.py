"""The grader's end of one student's sandbox. Nothing that comes out of it is trusted."""

import base64
import json
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from autograder.errors import ClassroomError
from autograder.judging.check_cells import read_check_cell
from autograder.judging.verdict import VERDICT_TYPE, Verdict, verdicts_in
from autograder.sandbox.bubblewrap import environment

_LARGEST_REPLY_BYTES = 4_000_000
_START_SECONDS = 300
_END_SECONDS = 20
_WAITING_FACTOR = 5
"""Time is counted on the CPU, so that a busy machine fails nobody. Sleepers get this much more."""


@dataclass(frozen=True)
class Limits:
    cell_seconds: float
    memory_megabytes: int


@dataclass
class Outcome:
    """What one cell did."""

    text: str = ""
    was_cut: bool = False
    pictures: list[str] = field(default_factory=list)
    error: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    fatal: str = ""
    """Why the session had to be given up, if it had."""
    statements_done: int = 0

    @property
    def complaints(self) -> list[str]:
        cases = [case for verdict in self.verdicts for case in verdict.cases]
        return [self.error, *(case.message for case in cases)]


class Sandbox:
    def __init__(self, prefix: Sequence[str], limits: Limits) -> None:
        self._prefix, self.limits = prefix, limits
        self._nursery: subprocess.Popen[bytes] | None = None
        self._line: socket.socket | None = None

    def begin_session(self, lesson: str, files: Mapping[str, bytes]) -> None:
        """Give the next cells a fresh process and folder."""
        self._end_session()
        encoded = {name: base64.b64encode(content).decode() for name, content in files.items()}
        opening = {"lesson": lesson, "files": encoded, "seconds": self.limits.cell_seconds}
        if self._nursery and self._open(opening):
            return
        # An earlier session may have spoilt the sandbox, as by filling its disk.
        self.close()
        self._start()
        if not self._open(opening):
            self._complaints.seek(0)
            said = self._complaints.read(_LARGEST_REPLY_BYTES).decode(errors="replace")[-2000:]
            raise ClassroomError(f"The checks of {lesson} could not be started:\n{said}")

    def run_cell(self, text: str, statements: int | None = None) -> Outcome:
        """Run a cell, or its first statements. After a fatal outcome, begin another session."""
        return self._ask({"cell": text, "statements": statements})

    def run_check(self, text: str) -> Outcome:
        """Run a master's check cell. Only an instructor's free-form test is sent as text."""
        cell = read_check_cell(text)
        if cell.is_free_form:
            return self._ask({"test": text})
        return self._ask({"checks": [asdict(check) for check in cell.checks]})

    def _ask(self, request: dict[str, Any]) -> Outcome:
        deadline = time.monotonic() + self.limits.cell_seconds * _WAITING_FACTOR
        too_slow = f"ran past the limit of {self.limits.cell_seconds:g} seconds"
        reached = 0
        try:
            self._send(request)
            while "statement" in (reply := self._receive(deadline)):
                reached = int(reply["statement"])
            outcome = _outcome(reply)
        except TimeoutError:
            outcome = Outcome(fatal=too_slow)
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            timed_out = self._end_session() == signal.SIGPROF
            outcome = Outcome(fatal=too_slow if timed_out else "ended the Python process")
        # Whatever filled the memory may still hold it.
        if any(complaint.startswith("MemoryError") for complaint in outcome.complaints):
            outcome.fatal = f"ran past the limit of {self.limits.memory_megabytes} MB of memory"
        outcome.statements_done = reached
        return outcome

    def close(self) -> None:
        if self._line:
            self._line.close()
        if self._nursery:
            self._control.close()
            with suppress(subprocess.TimeoutExpired):
                self._nursery.wait(_END_SECONDS)
            self._nursery.kill()
            self._nursery.wait()
            self._complaints.close()
            self._home.cleanup()
        self._nursery = self._line = None

    def _open(self, opening: dict[str, Any]) -> bool:
        self._line, theirs = socket.socketpair()
        self._unread = b""
        try:
            with theirs:
                socket.send_fds(self._control, [b"+"], [theirs.fileno()])
            self._send(opening)
            self._receive(time.monotonic() + _START_SECONDS)
        except (OSError, ValueError):
            return False
        return True

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_END_SECONDS)
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        arguments = [str(theirs.fileno()), str(self.limits.memory_megabytes * 2**20)]
        with theirs:
            self._nursery = subprocess.Popen(
                [*self._prefix, sys.executable, "-Pm", "autograder.sandbox.forkserver", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                pass_fds=[theirs.fileno()],
                env=environment("/tmp" if self._prefix else self._home.name),
                # Ctrl-C must not reach a student's cell, where it would look like their failure.
                start_new_session=True,
            )

    def _end_session(self) -> int | None:
        """The signal that ended it."""
        if self._line is None:
            return None
        self._line.close()
        self._line = None
        try:
            self._control.sendall(b"-")
            return self._control.recv(1)[0]
        except (OSError, IndexError):
            self.close()
            return None

    def _send(self, request: dict[str, Any]) -> None:
        assert self._line
        self._line.settimeout(_START_SECONDS)
        self._line.sendall(json.dumps(request).encode() + b"\n")

    def _receive(self, deadline: float) -> Any:
        assert self._line
        while b"\n" not in self._unread:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._line.settimeout(left)
            more = self._line.recv(2**16)
            if not more or len(self._unread) > _LARGEST_REPLY_BYTES:
                raise ConnectionError
            self._unread += more
        reply, _, self._unread = self._unread.partition(b"\n")
        return json.loads(reply)


def _outcome(reply: Any) -> Outcome:
    """Raises ValueError, TypeError or KeyError for a reply that no session would send."""
    shown = [{"data": {VERDICT_TYPE: verdict}} for verdict in reply["verdicts"]]
    verdicts = verdicts_in({"outputs": shown})
    texts = [reply["text"], reply["error"], *reply["replaced"]]
    texts += [text for v in verdicts for text in (v.exercise, v.status, v.proof)]
    texts += [text for v in verdicts for c in v.cases for text in (c.name, c.message, c.cause)]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a reply's texts are strings")
    pictures = [base64.b64encode(base64.b64decode(png)).decode() for png in reply["pictures"]]
    was_cut = bool(reply["was_cut"])
    return Outcome(reply["text"], was_cut, pictures, reply["error"], verdicts, reply["replaced"])
