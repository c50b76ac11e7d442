"""The first process in a student's sandbox: it imports the course once, then forks sessions."""

import gc
import importlib
import os
import resource
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from typing import NoReturn

from autograder.lessons.catalog import Course, installed_course
from autograder.sandbox.shell import GradingShell, grading_shell
from autograder.sandbox.worker import Session

_LARGEST_FILE_BYTES = 256 * 2**20


def serve(control: socket.socket, memory_bytes: int) -> None:
    """Each message brings a session's socket; the next ends it, and learns how it died."""
    course, shell = installed_course(), grading_shell()
    for module in course.preload:
        importlib.import_module(module)
    # A collection in a child would touch, and so copy, every page that it inherited.
    gc.freeze()
    while sockets := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=sockets[0]) as line:
            if (child := os.fork()) == 0:
                control.close()
                _become_session(line, shell, course, memory_bytes)
        try:
            control.recv(1)
        finally:
            for kill in (os.killpg, os.kill):
                with suppress(ProcessLookupError):
                    kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        control.sendall(bytes([os.WTERMSIG(status)]))


def _become_session(
    line: socket.socket, shell: GradingShell, course: Course, memory_bytes: int
) -> NoReturn:
    try:
        os.setsid()
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE_BYTES, _LARGEST_FILE_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        session = Session(line, shell, course)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        session.serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    with suppress(ConnectionError), tempfile.TemporaryDirectory() as tempfile.tempdir:
        serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    # Python's own farewell to so many modules takes as long as a check.
    os._exit(0)
