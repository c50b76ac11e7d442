"""A student's commands never lose work."""

import codecs
import io
import json
import os
import re
import zipfile

import pytest
from typer.testing import CliRunner

from autograder.judging.verdict import VERDICT_TYPE, Verdict
from course import NOTEBOOKS, folder, zips
from course.cli import app
from course.folder import FolderError
from course.packing import pack
from course.restoring import restore

LESSON = "21_the_matrix_unit.ipynb"


def student(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def work_on(place, note, at=1_700_000_000, status="passed"):
    """Save lesson 21 with a changed answer and one verdict."""
    folder.fill(place)
    notebook = json.loads((NOTEBOOKS / LESSON).read_bytes())
    cells = {cell["id"]: cell for cell in notebook["cells"]}
    cells["matmul-one-tile-answer"]["source"] = f"# {note}"
    verdict = Verdict("matmul-one-tile", status, False, "", (), ())
    cells["matmul-one-tile"]["outputs"] = [{"data": {VERDICT_TYPE: verdict.as_json()}}]
    (place / LESSON).write_text(json.dumps(notebook), encoding="utf-8")
    os.utime(place / LESSON, (at, at))
    return place


def notes_in(place):
    """By file, the note that `work_on` left."""
    return {
        file.name: cell["source"]
        for file in place.glob("21_*")
        for cell in json.loads(file.read_bytes())["cells"]
        if cell["id"] == "matmul-one-tile-answer"
    }


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_starting_again_brings_back_what_is_missing_and_keeps_what_is_there(tmp_path):
    work_on(tmp_path, "mine")
    (tmp_path / "14_tiles.ipynb").unlink()
    assert "1 notebook" in student("start", tmp_path, "--no-lab").output
    assert notes_in(tmp_path) == {LESSON: "# mine"}
    assert (tmp_path / "14_tiles.ipynb").exists()


def test_progress_counts_saved_passes_and_names_what_is_next(tmp_path):
    output = student("progress", work_on(tmp_path, "mine")).output
    assert re.search(r"1 of \d+  still open: matmul-", output)
    assert f"Next: {LESSON}" in output
    assert student("progress", work_on(tmp_path, "x", status="failed")).output.startswith("0 of")


def test_progress_reads_a_renamed_copy_with_a_byte_order_mark_and_names_a_damaged_file(tmp_path):
    work_on(tmp_path, "mine")
    text = (tmp_path / LESSON).read_bytes()
    (tmp_path / LESSON.replace(".", " (1).")).write_bytes(codecs.BOM_UTF8 + text)
    (tmp_path / LESSON).write_bytes(text[:100])
    output = student("progress", tmp_path).output
    assert " 1 of " in output
    assert f"{LESSON} is damaged" in output


def test_a_zip_holds_only_work_and_restores_over_fresh_notebooks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    student("pack", work_on(tmp_path / "old", "mine"), "--name", "Zoë")
    with zipfile.ZipFile("komorebi-lessons.zip") as archive:
        assert archive.namelist() == ["manifest.json", LESSON]
        assert json.loads(archive.read("manifest.json"))["name"] == "Zoë"
    student("start", "--no-lab")
    student("restore", "komorebi-lessons.zip")
    assert notes_in(tmp_path / "my-lessons") == {LESSON: "# mine"}


def test_packing_twice_keeps_the_first_zip(tmp_path):
    for note in ("first", "second"):
        student("pack", work_on(tmp_path, note), "-o", tmp_path / "work.zip")
    assert len({file.read_bytes() for file in tmp_path.glob("*.zip")}) == 2


@pytest.mark.parametrize(
    ("later_by", "kept", "beside"), [(60, "here", "zipped"), (-60, "zipped", "here")]
)
def test_where_both_hold_work_the_newer_keeps_the_name_and_neither_is_lost(
    tmp_path, later_by, kept, beside
):
    packed = pack(work_on(tmp_path / "a", "zipped")).content
    here = work_on(tmp_path / "b", "here", at=1_700_000_000 + later_by)
    for _ in range(2):
        restore(here, packed)
    assert notes_in(here) == {LESSON: f"# {kept}", LESSON.replace(".", " (older)."): f"# {beside}"}


def test_a_zip_made_again_by_hand_restores_and_stays_inside_the_folder(tmp_path):
    text = (work_on(tmp_path / "a", "mine") / LESSON).read_bytes()
    members = {f"../work/{LESSON}": text, f"__MACOSX/work/._{LESSON}": b"junk"}
    restore(tmp_path / "b", zipped(members))
    assert notes_in(tmp_path / "b") == {LESSON: "# mine"}
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    ("packed", "words"),
    [
        (b"not a zip", "not a zip"),
        (zipped({LESSON: "{}"})[:-30], "damaged"),
        (zipped({"essay.txt": ""}), "no notebook"),
        (zipped({LESSON: "x" * 2000}), "unpacks to over"),
    ],
)
def test_a_bad_zip_is_refused_and_changes_nothing(tmp_path, monkeypatch, packed, words):
    monkeypatch.setattr(zips, "LARGEST_ZIP_BYTES", 1000)
    with pytest.raises(FolderError, match=words):
        restore(tmp_path, packed)
    assert list(tmp_path.iterdir()) == []


def test_there_is_a_message_when_there_is_nothing_to_work_on(tmp_path):
    assert "no folder" in student("progress", tmp_path / "absent").output
    folder.fill(tmp_path)
    assert "any saved work" in student("pack", tmp_path).output
