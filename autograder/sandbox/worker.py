"""The process in which one notebook's code runs. It answers each request with a line of JSON."""

import base64
import itertools
import json
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from autograder.checking import Checker
from autograder.judging.check_cells import Check
from autograder.judging.exercises import VISIBLE_SEED
from autograder.judging.verdict import PASSED
from autograder.lessons.catalog import OWN_CHECKS, Course, Lesson
from autograder.sandbox.shell import OUTPUTS, TEXT_CHARACTERS, GradingShell
from autograder.sandbox.tampering import Guard, is_students


class _NotPassed(Exception):
    """Ends a check cell at its first verdict that is no pass."""


class Session:
    def __init__(self, line: socket.socket, shell: GradingShell, course: Course) -> None:
        self._requests, self._line, self._shell = line.makefile("rb"), line, shell
        opening = json.loads(self._requests.readline())
        self._seconds = opening["seconds"]
        os.chdir(tempfile.mkdtemp())
        for name, content in opening["files"].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(base64.b64decode(content))
        # Last on the path, a student's helper can be imported but their numpy.py cannot.
        sys.path.append(str(Path.cwd()))
        # A lesson of its own, loaded before any student's code, is out of that code's easy reach.
        lesson = Lesson(course.with_lessons(Path(OWN_CHECKS)).lessons[opening["lesson"]].folder)
        self._checker = Checker(lesson)
        self._guard = Guard({"autograder", *(name.split(".")[0] for name in course.preload)})
        self._rewriters = {name: list(steps) for name, steps in self._rewriting_steps().items()}
        self._last_check: object = None
        self._send({"ready": True})

    def serve(self) -> None:
        process = os.getpid()
        for request in map(json.loads, self._requests):
            OUTPUTS.begin()
            verdicts: list[dict[str, Any]] = []
            # The signal ends the process outright, so no `except` in a loop can swallow it.
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, self._seconds)
            if "cell" in request:
                error = self._run_cell(request["cell"], request["statements"])
            else:
                error = self._run_check(request, verdicts)
            if os.getpid() != process:
                return
            self._send(
                {
                    "replaced": self._undo_tampering(),
                    "text": OUTPUTS.text,
                    "was_cut": OUTPUTS.was_cut,
                    "pictures": OUTPUTS.pictures,
                    "error": "" if error is None else _described(error),
                    "verdicts": verdicts,
                }
            )

    def _run_cell(self, text: str, statements: int | None) -> BaseException | None:
        numbers = itertools.count()

        def before_statement() -> bool:
            number = next(numbers)
            self._send({"statement": number})
            return statements is None or number < statements

        return self._shell.run(text, before_statement)

    def _run_check(
        self, request: dict[str, Any], verdicts: list[dict[str, Any]]
    ) -> BaseException | None:
        """Run a master's cell past the shell, and with a `check` that no cell can redefine."""
        judge = partial(self._judge, verdicts)
        names = {**self._shell.user_ns, "check": judge}
        try:
            with redirect_stdout(OUTPUTS), redirect_stderr(OUTPUTS):
                if "test" in request:
                    exec(request["test"], names)
                else:
                    for check in (Check(**fields) for fields in request["checks"]):
                        answers = _evaluate(check.arguments, names)
                        judge(check.exercise, *answers, seed=check.seed)
        except _NotPassed:
            return None
        except BaseException as error:
            return error
        return None

    def _judge(
        self, verdicts: list[dict[str, Any]], exercise: str, *answers: Any, seed: int = VISIBLE_SEED
    ) -> None:
        """The second step of a check. Of the notebook, it needs only the answers."""
        verdict = self._checker.attempt(exercise, answers, seed).verdict
        verdicts.append(verdict.as_json())
        if verdict.status != PASSED:
            raise _NotPassed

    def _rewriting_steps(self) -> dict[str, list[Any]]:
        names = ("input_transformers_cleanup", "input_transformers_post", "ast_transformers")
        return {name: getattr(self._shell, name) for name in names}

    def _undo_tampering(self) -> list[str]:
        replaced = self._guard.restore()
        for name, steps in self._rewriting_steps().items():
            if steps != self._rewriters[name]:
                steps[:] = self._rewriters[name]
                replaced.append(f"IPython's {name}")
        check = self._shell.user_ns.get("check")
        if check is not self._last_check and is_students(check):
            replaced.append("check")
        self._last_check = check
        return replaced

    def _send(self, message: dict[str, Any]) -> None:
        self._line.sendall(json.dumps(message).encode() + b"\n")


def _evaluate(arguments: Sequence[str], names: dict[str, Any]) -> list[Any]:
    """The first step of a check. It needs neither the judge nor the seed."""
    # As one list, because an argument may be starred.
    return list(eval(f"[{', '.join(arguments)}]", names))


def _described(error: BaseException) -> str:
    # NumPy's own kind of MemoryError has another name.
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    said = str(error)
    if isinstance(error, SyntaxError) and error.text:
        said = f"{error.msg}, in line {error.lineno} of your cell:  {error.text.strip()}"
    return "\n".join([f"{name}: {said}", *getattr(error, "__notes__", [])])[:TEXT_CHARACTERS]
