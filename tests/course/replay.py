"""Runs a release's solved notebooks on today's package, and prints what went wrong.

`python -m tests.course.replay RELEASE LESSON...` is a process of its own, since it starts an
IPython shell that never ends.
"""

import json
import lzma
import sys
from pathlib import Path

from IPython.utils.capture import capture_output

from autograder.judging.verdict import PASSED, verdicts_in
from autograder.lessons.rehearsal import fresh_shell
from course import COURSE

# These showed a fault on purpose, for something that a card allows: a multicast across the panels.
NOW_LEGAL = {("31_sharing_operands", "demo-7")}


def solved_notebooks(release):
    return json.loads(lzma.decompress((release / "solved.json.xz").read_bytes()))


def problems(lesson, cells):
    kept = {exercise for lesson in COURSE.lessons.values() for exercise in lesson.points}
    shell = fresh_shell()
    for cell in cells:
        with capture_output() as shown:
            result = shell.run_cell(cell["source"], store_history=True)
        error = result.error_before_exec or result.error_in_exec
        outputs = [{"data": output.data} for output in shown.outputs]
        said = f"{error!r} {shown.stdout} {[it['data'].get('text/plain') for it in outputs]}"
        if (lesson, cell["id"]) in NOW_LEGAL:
            is_right = not error
        elif cell["role"] != "check":
            is_right = (type(error).__name__ if error else "") == cell["raises"]
        elif cell["id"] in kept:
            statuses = [verdict.status for verdict in verdicts_in({"outputs": outputs})]
            is_right = not error and statuses == [PASSED]
        else:
            is_right = "komorebi-course update" in said
        if not is_right:
            yield f"{cell['id']}: {said}"


if __name__ == "__main__":
    release, *lessons = sys.argv[1:]
    solved = solved_notebooks(Path(release))
    found = [f"{lesson}, {it}" for lesson in lessons for it in problems(lesson, solved[lesson])]
    sys.exit("\n".join(found) or 0)
