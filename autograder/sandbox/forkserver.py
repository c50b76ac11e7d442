"""The first process in a sandbox: it imports the course once, forks sessions, and limits them."""

import ctypes
import gc
import importlib
import os
import resource
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from autograder.lessons.catalog import installed_course
from autograder.sandbox.limits import (
    MOST_FILE_MEGABYTES,
    MOST_PROCESSES,
    OUT_OF_MEMORY,
    TOO_MANY_FILES,
    TOO_MANY_PROCESSES,
)

_LARGEST_FILE_BYTES = 256 * 2**20
_SECONDS_BETWEEN_LOOKS = 0.1
_PR_SET_DUMPABLE = 4
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def serve(kind: str, control: socket.socket, memory_bytes: int) -> None:
    """Each message brings a session's two sockets; the next ends it, and learns how it died."""
    # Imports, and then calls that cross to the other side, make many objects and little garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    course = installed_course()
    run = importlib.import_module(f"autograder.sandbox.{kind}").prepare(course)
    for module in course.preload:
        importlib.import_module(module)
    if sys.platform == "linux":
        # No other process of this user's may then read or write this one's memory.
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)
    # A collection in a child would touch, and so copy, every page that it inherited.
    gc.freeze()
    while sockets := socket.recv_fds(control, 1, 2)[1]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if (child := os.fork()) == 0:
                control.close()
                _become_session(run, sockets, folder, memory_bytes)
            for descriptor in sockets:
                os.close(descriptor)
            try:
                excess = _watch(control, child, memory_bytes)
            finally:
                _kill_all(child)
            status = os.waitpid(child, 0)[1]
        control.sendall(bytes([excess or os.WTERMSIG(status)]))
        if excess == TOO_MANY_FILES:
            return  # They may lie outside the session's folder. Only a new sandbox is rid of them.


def _watch(control: socket.socket, child: int, memory_bytes: int) -> int:
    """Until the session's end is asked for. Gives the limit that its processes passed, or 0."""
    excess = 0
    control.settimeout(_SECONDS_BETWEEN_LOOKS)
    while True:
        with suppress(TimeoutError):
            control.recv(1)
            control.settimeout(None)
            return excess
        if not excess and (excess := _excess(memory_bytes)):
            _kill_all(child)


def _excess(memory_bytes: int) -> int:
    processes, held = psutil.Process().children(recursive=True), 0
    if len(processes) > MOST_PROCESSES:
        return TOO_MANY_PROCESSES
    # A sandbox's /tmp is its own. The bubblewrap of Ubuntu 22.04 cannot give it a size.
    if os.getpid() == 1 and shutil.disk_usage("/tmp").used > MOST_FILE_MEGABYTES * 2**20:
        return TOO_MANY_FILES
    for process in processes:
        with suppress(psutil.Error):
            held += process.memory_info().rss
    return OUT_OF_MEMORY if held > memory_bytes else 0


def _kill_all(child: int) -> None:
    """As a sandbox's first process, this one can signal all the others in it at a stroke."""
    others = [it.pid for it in psutil.Process().children(recursive=True)]
    for process in [-1] if os.getpid() == 1 else [-child, *others]:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process, signal.SIGKILL)
    if os.getpid() != 1:
        return
    # Its children become ours only once it has died. Left unreaped, they would count as processes.
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    while orphans := {it.pid for it in psutil.Process().children()} - {child}:
        for orphan in orphans:
            os.waitpid(orphan, 0)


def _become_session(
    run: Callable[..., None], sockets: list[int], folder: str, memory_bytes: int
) -> NoReturn:
    try:
        os.setsid()
        os.chdir(folder)
        # macOS refuses this limit. There the watch alone holds memory down.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE_BYTES, _LARGEST_FILE_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        complaints = os.fdopen(os.dup(sys.stderr.fileno()), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        try:
            run(*(socket.socket(fileno=descriptor) for descriptor in sockets))
        except BaseException:
            traceback.print_exc(file=complaints)
            complaints.flush()
    finally:
        os._exit(0)


if __name__ == "__main__":
    with suppress(ConnectionError), tempfile.TemporaryDirectory() as tempfile.tempdir:
        serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])), int(sys.argv[3]))
    # Python's own farewell to so many modules takes as long as a check.
    os._exit(0)
