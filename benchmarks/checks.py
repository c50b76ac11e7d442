"""How long a student waits for each check of a right answer, in CPU seconds.

python -m benchmarks.checks
"""

import resource
import time
from collections.abc import Iterator

import numpy as np

from autograder.judging.verdict import PASSED
from autograder.lessons.rehearsal import answers_from, solution_texts
from course import COURSE


def now() -> float:
    """With the C++ compiler's time."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def waits() -> Iterator[tuple[float, str]]:
    for lesson in COURSE.lessons.values():
        for check in (cell for cell in lesson.cells if cell.role == "check"):
            answers = answers_from(lesson, check, solution_texts(lesson, check))
            start = now()
            attempt = lesson.exercises[check.id].attempt(
                answers, lesson.budgets.get(check.id, {}), 0
            )
            assert attempt.verdict.status == PASSED, attempt.verdict
            yield now() - start, check.id


def main() -> None:
    ranked = sorted(waits(), reverse=True)
    seconds = np.array([wait for wait, _ in ranked])
    print(f"{len(ranked)} checks: median {np.median(seconds):.2f} s; {sum(seconds < 1)} under 1 s")
    print("slowest:", ", ".join(f"{name} {wait:.1f} s" for wait, name in ranked[:5]))


if __name__ == "__main__":
    main()
