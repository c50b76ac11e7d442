"""How many planted copies the report finds in generated classes, and how many others it names."""

import tempfile
from collections import Counter
from pathlib import Path

from autograder.classroom.folder import CourseFolder
from autograder.classroom.results.alike import Alike
from tests.autograder.classroom.copying.generated import LESSONS, generated_class, hand_in
from tests.autograder.classroom.kit import Class

SEEDS = range(2000, 2030)
"""The thresholds were chosen on seeds 0 to 19."""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        room = Class(Path(scratch))
        room.run("init", ".", "--lessons", ",".join(LESSONS))
        for is_rewritten in (False, True):
            outcomes: Counter[tuple[int, int]] = Counter()
            for seed in SEEDS:
                work, sources = generated_class(seed, is_rewritten)
                hand_in(room, work)
                groups = Alike(CourseFolder(room.root), LESSONS).groups
                named = {it for group in groups if not group.is_usual for it in group.students}
                others = named - sources.keys() - set(sources.values())
                outcomes[len(named & sources.keys()), len(others)] += 1
            print("With a formula rewritten too:" if is_rewritten else "Disguised:")
            for (found, wrongly), classes in sorted(outcomes.items()):
                print(f"  {found} of 10 found and {wrongly} others named, in {classes} classes")


if __name__ == "__main__":
    main()
