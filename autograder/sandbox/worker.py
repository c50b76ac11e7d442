"""The process in which one notebook's code runs. It has no check, no seed and no say in a mark."""

import itertools
import os
import socket
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from autograder import checking
from autograder.bridge.answers_end import AnswersEnd
from autograder.bridge.handles import redirect
from autograder.lessons.catalog import Course
from autograder.sandbox.sessions import Session, described
from autograder.sandbox.shell import OUTPUTS, GradingShell, grading_shell


def prepare(course: Course) -> Callable[[socket.socket, socket.socket], None]:
    """Do what all sessions share, and give what each of them runs."""
    shell, crossing, ends = grading_shell(), course.load_crossing(), list[AnswersEnd]()
    redirect(crossing, lambda: ends[0] if ends else None)
    checking.is_apart_from_judge = True

    def cell_name(file: str) -> str:
        label = shell.compile.format_code_name(file)
        return f"cell {label[1].removeprefix('In[').removesuffix(']')}" if label else file

    def serve(line: socket.socket, to_judge: socket.socket) -> None:
        session, process = Session(line), os.getpid()
        # Last on the path, a student's helper can be imported but their numpy.py cannot.
        sys.path.append(str(Path.cwd()))
        ends.append(AnswersEnd(to_judge, crossing, shell.user_ns, cell_name))
        for request in session.requests():
            OUTPUTS.begin()
            if "cell" not in request:
                with redirect_stdout(OUTPUTS), redirect_stderr(OUTPUTS):
                    ends[0].serve()
                continue
            error = _run_cell(session, shell, request["cell"], request["statements"])
            if os.getpid() != process:
                return
            shown = {"text": OUTPUTS.text, "was_cut": OUTPUTS.was_cut, "pictures": OUTPUTS.pictures}
            session.send({**shown, "error": described(error)})

    return serve


def _run_cell(
    session: Session, shell: GradingShell, text: str, statements: int | None
) -> BaseException | None:
    numbers = itertools.count()

    def before_statement() -> bool:
        number = next(numbers)
        session.send({"statement": number})
        return statements is None or number < statements

    return shell.run(text, before_statement)
