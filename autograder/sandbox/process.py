"""The grader's end of one sandbox: its forkserver, and the session that it is running."""

import base64
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from autograder.errors import ClassroomError
from autograder.sandbox.bubblewrap import environment
from autograder.sandbox.limits import Limits

_LARGEST_REPLY_BYTES = 4_000_000
_START_SECONDS = 300
_END_SECONDS = 20


class Process:
    def __init__(self, kind: str, prefix: Sequence[str], limits: Limits) -> None:
        """`kind` is the module that its sessions run: `worker` or `judge`."""
        self._kind, self._prefix, self._limits = kind, prefix, limits
        self._server: subprocess.Popen[bytes] | None = None
        self._line: socket.socket | None = None
        self._unread = b""

    def begin_session(self, lesson: str, files: Mapping[str, bytes], peer: socket.socket) -> None:
        """A fresh process and folder, joined by `peer` to the other sandbox."""
        self.end_session()
        encoded = {name: base64.b64encode(content).decode() for name, content in files.items()}
        opening = {"lesson": lesson, "files": encoded, "seconds": self._limits.cell_seconds}
        if self._server and self._open(opening, peer):
            return
        # An earlier session may have spoilt the sandbox, as by filling its disk.
        self.close()
        self._start()
        if not self._open(opening, peer):
            self._complaints.seek(0)
            said = self._complaints.read(_LARGEST_REPLY_BYTES).decode(errors="replace")[-2000:]
            raise ClassroomError(f"The checks of {lesson} could not be started:\n{said}")

    def end_session(self) -> int | None:
        """What ended it: a signal, or one of the limits."""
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

    def send(self, request: dict[str, Any]) -> None:
        assert self._line
        self._line.settimeout(_START_SECONDS)
        self._line.sendall(json.dumps(request).encode() + b"\n")

    def receive(self, deadline: float) -> Any:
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

    def close(self) -> None:
        if self._line:
            self._line.close()
        if self._server:
            self._control.close()
            with suppress(subprocess.TimeoutExpired):
                self._server.wait(_END_SECONDS)
            self._server.kill()
            self._server.wait()
            self._complaints.close()
            self._home.cleanup()
        self._server = self._line = None

    def _open(self, opening: dict[str, Any], peer: socket.socket) -> bool:
        self._line, theirs = socket.socketpair()
        self._unread = b""
        try:
            with theirs:
                socket.send_fds(self._control, [b"+"], [theirs.fileno(), peer.fileno()])
            self.send(opening)
            self.receive(time.monotonic() + _START_SECONDS)
        except (OSError, ValueError):
            return False
        return True

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_END_SECONDS)
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        arguments = [self._kind, str(theirs.fileno()), str(self._limits.memory_megabytes * 2**20)]
        with theirs:
            self._server = subprocess.Popen(
                [*self._prefix, sys.executable, "-Pm", "autograder.sandbox.forkserver", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                pass_fds=[theirs.fileno()],
                env=environment("/tmp" if self._prefix else self._home.name),
                # Ctrl-C must not reach a student's cell, where it would look like their failure.
                start_new_session=True,
            )
