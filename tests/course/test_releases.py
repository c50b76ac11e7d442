"""What each release left with its users still works. `tests/data/VERSION/` is never edited."""

from pathlib import Path

import pytest

from course import COURSE, folder
from course.progress import standings

RELEASES = sorted(Path(__file__).parents[1].glob("data/[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
def test_no_exercise_id_is_ever_withdrawn(release):
    ids = {cell.id for lesson in COURSE.lessons.values() for cell in lesson.cells if cell.points}
    assert set((release / "exercises.txt").read_text(encoding="utf-8").split()) <= ids


@each_release
def test_a_hand_in_zip_restores_with_its_progress(release, tmp_path):
    folder.restore(tmp_path, (release / "hand-in.zip").read_bytes())
    solved = {exercise for lesson in standings(tmp_path) for exercise in lesson.solved}
    assert solved == {"tiles-count", "tiles-offset"}
