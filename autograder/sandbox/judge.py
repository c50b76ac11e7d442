"""The process that holds a notebook's checks, seeds and emulator. It runs no student's code."""

import ast
import builtins
import socket
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from autograder.bridge.judges_end import JudgesEnd
from autograder.bridge.values import Broken
from autograder.checking import Checker
from autograder.judging.check_cells import Check
from autograder.judging.exercises import VISIBLE_SEED
from autograder.judging.verdict import PASSED, Verdict
from autograder.lessons.catalog import OWN_CHECKS, Course, lessons_in
from autograder.sandbox.sessions import Session, described
from autograder.sandbox.shell import OUTPUTS


class _NotPassed(Exception):
    """Ends a check cell at its first verdict that is no pass."""


def prepare(course: Course) -> Callable[[socket.socket, socket.socket], None]:
    """Do what all sessions share, and give what each of them runs."""
    crossing = course.load_crossing()

    def serve(line: socket.socket, to_answers: socket.socket) -> None:
        session, own = Session(line), lessons_in(Path(OWN_CHECKS))
        name, end = session.opening["lesson"], JudgesEnd(to_answers, crossing)
        judge = _Judge(Checker((course.lessons | own)[name]), end)
        for request in session.requests():
            OUTPUTS.begin()
            # An instructor's own test may expect an answer to change what it is given.
            end.begin(writes_back=name in own or "test" in request)
            try:
                with redirect_stdout(OUTPUTS), redirect_stderr(OUTPUTS):
                    error = judge.run(request)
                end.end()
            except Broken:
                session.send({"lost": True})
                return
            verdicts = [verdict.as_json() for verdict in judge.verdicts]
            session.send({"text": OUTPUTS.text, "error": described(error), "verdicts": verdicts})

    return serve


class _Judge:
    def __init__(self, checker: Checker, end: JudgesEnd) -> None:
        self._checker, self._end = checker, end
        self.verdicts: list[Verdict] = []

    def run(self, request: dict[str, Any]) -> BaseException | None:
        self.verdicts = []
        try:
            if "test" in request:
                self._run_test(request["test"], request["setup"])
            for fields in request.get("checks", []):
                self._run_check(Check(**fields))
        except _NotPassed:
            return None
        except (Exception, SystemExit) as error:
            return error
        return None

    def _run_check(self, check: Check) -> None:
        # As one list, because an argument may be starred.
        answers = self._end.ask(None, "evaluate", f"[{', '.join(check.arguments)}]")
        self._judge(check.exercise, *answers, seed=check.seed)

    def _run_test(self, text: str, setup: Sequence[str]) -> None:
        """The master's imports and Python's own names are this process's. The rest are fetched."""
        names: dict[str, Any] = {}
        for line in (it for cell in setup for it in _imports(cell)):
            exec(line, names)
        tree = ast.parse(text)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        wanted = used - names.keys() - vars(builtins).keys()
        fetched = self._end.ask(None, "look_up", sorted(wanted))
        exec(
            text,
            {**{it: fetched[it] for it in wanted if it in fetched}, **names, "check": self._judge},
        )

    def _judge(self, exercise: str, *answers: Any, seed: int = VISIBLE_SEED) -> None:
        verdict = self._checker.attempt(exercise, answers, seed).verdict
        self.verdicts.append(verdict)
        if verdict.status != PASSED:
            raise _NotPassed


def _imports(cell: str) -> list[str]:
    code = "\n".join(line for line in cell.splitlines() if not line.startswith(("%", "!")))
    statements = ast.parse(code).body
    return [ast.unparse(it) for it in statements if isinstance(it, ast.Import | ast.ImportFrom)]
