"""What both of a notebook's processes do: take requests, keep to a time, and reply in JSON."""

import base64
import json
import signal
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autograder.sandbox.shell import TEXT_CHARACTERS


class Session:
    """It begins in an empty folder of its own, which the first request fills."""

    def __init__(self, line: socket.socket) -> None:
        self._requests, self._line = line.makefile("rb"), line
        self.opening = json.loads(self._requests.readline())
        for name, content in self.opening["files"].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(base64.b64decode(content))

    def requests(self) -> Iterator[dict[str, Any]]:
        self.send({"ready": True})
        for request in map(json.loads, self._requests):
            # The signal ends the process outright, so no `except` in a loop can swallow it.
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, self.opening["seconds"])
            yield request

    def send(self, message: dict[str, Any]) -> None:
        self._line.sendall(json.dumps(message).encode() + b"\n")


def described(error: BaseException | None) -> str:
    if error is None:
        return ""
    # NumPy's own kind of MemoryError has another name.
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    said = str(error)
    if isinstance(error, SyntaxError) and error.text:
        said = f"{error.msg}, in line {error.lineno} of your cell:  {error.text.strip()}"
    return "\n".join([f"{name}: {said}", *getattr(error, "__notes__", [])])[:TEXT_CHARACTERS]
