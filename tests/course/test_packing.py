"""Whatever a student made goes into the zip, and comes back out of it."""

import errno
import json
import os
import random
import zipfile
from pathlib import Path

import pytest

from course import NOTEBOOKS, zips
from course.folder import FolderError, fill
from course.packing import pack
from course.restoring import restore
from course.updating import update
from tests.course.editions import FILE, as_bytes, cell, fresh
from tests.course.test_folder import student, zipped

ANSWER = "partition-extras-last-answer"
FOLDERS = ["", "", "week 3", "kernels/größe", "my_lesson", ".notes", "a\\b", "空"]
NAMES = [
    *("helpers.py", "checks.py", "lesson.py", "reader.cpp", "Makefile", "manifest.json", ".hidden"),
    *("what? <why>: *.txt", "back\\slash.py", "two\nlines", "dot.", " ", "nul", "._fork", "é.md"),
    *("e\u0301.md", "x" * 252 + ".py", os.fsdecode(b"caf\xe9.txt"), "data.zip", "cut.ipynb"),
]


def lesson(answer=None, stray="", version=None):
    notebook = fresh()
    if answer:
        cell(notebook, ANSWER)["source"] = answer
    notebook["cells"][0]["source"] = "".join(notebook["cells"][0]["source"]) + stray
    if version:
        notebook["metadata"]["komorebi"]["version"] = version
    return as_bytes(notebook)


def lay_out(place, files, at=1_700_000_000):
    for name, content in files.items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (place / name).write_bytes(content)
        os.utime(place / name, (at, at))
    return place


def files_in(place):
    found = (it for it in place.rglob("*") if it.is_file())
    return {it.relative_to(place).as_posix(): it.read_bytes() for it in found}


def generated(rng):
    def somewhere(name):
        return Path(rng.choice(FOLDERS), name).as_posix()

    files = {somewhere(it): rng.randbytes(rng.randrange(40)) for it in rng.sample(NAMES, 12)}
    for name in (FILE, somewhere(f"Copy of {FILE}")):
        content = lesson(f"mine = '{rng.random()} ✓'")
        files[name] = content[: rng.choice([None, None, rng.randrange(len(content))])]
    return files


@pytest.mark.parametrize("seed", range(8))
def test_a_generated_folder_comes_back_whole_and_overwrites_nothing(tmp_path, seed):
    rng = random.Random(seed)
    mine, others = generated(rng), generated(rng)
    packed = pack(lay_out(tmp_path / "old", mine)).content
    if seed % 2:
        # Unzipped by the browser, and zipped again with its folder.
        (tmp_path / "work.zip").write_bytes(packed)
        with zipfile.ZipFile(tmp_path / "work.zip") as archive:
            packed = zipped({f"work/{it}": archive.read(it) for it in archive.namelist()})
    restore(tmp_path / "new", packed)
    assert files_in(tmp_path / "new") == mine

    used = lay_out(tmp_path / "used", others, at=1_700_000_000 + rng.choice([-60, 0, 60]))
    restore(used, packed)
    once = files_in(used)
    assert set(once.values()) == {*mine.values(), *others.values()}
    assert {*mine, *others} <= set(once)
    restore(used, packed)
    assert files_in(used) == once


def test_what_is_left_out_is_listed_with_its_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "LARGEST_ZIP_BYTES", 100_000)
    files = {"helpers.py": b"x = 1", FILE: lesson(), "big.bin": bytes(200_000)}
    junk = {"env/pyvenv.cfg": b"", "__pycache__/a.pyc": b"", ".ssh/config": b""}
    place = lay_out(tmp_path / "mine", files | junk)
    (place / "away").symlink_to(tmp_path)
    (place / "first.zip").write_bytes(pack(place).content)
    assert set(pack(place).said) >= {
        "Packed: helpers.py.",
        "Left out (untouched lessons): 1.",
        "Left out (virtual environments): env",
        "Left out (caches): __pycache__",
        "Left out (your account's keys and settings): .ssh",
        "Left out (links that lead outside): away",
        "Left out (earlier hand-in zips): first.zip",
        "Left out (too large; a zip holds 0 MB): big.bin",
    }


@pytest.mark.parametrize("content", [b"", b"[]", lesson("mine")[:3000], b"\xff\xfe{\0"], ids=len)
def test_a_notebook_that_will_not_open_is_named_and_still_packed(tmp_path, content):
    lay_out(tmp_path / "mine", {FILE: content})
    assert f"{FILE} is damaged" in student("pack", tmp_path / "mine", "-o", tmp_path / "z").output
    assert zipfile.ZipFile(tmp_path / "z").read(FILE) == content


@pytest.mark.parametrize("name", ["x" * 300 + ".py", "é" * 200 + ".py", "taken/a.py", "away/a.py"])
def test_a_name_that_the_folder_cannot_hold_gives_way_to_a_near_one(tmp_path, name):
    place = lay_out(tmp_path / "mine", {"taken": b"a file"})
    (place / "away").symlink_to(tmp_path)
    said = restore(place, zipped({FILE: lesson("mine"), name: b"x = 1"}))
    assert any("cannot have that name" in line for line in said)
    assert [it for name, it in files_in(place).items() if name.endswith(".py")] == [b"x = 1"]
    assert list(tmp_path.iterdir()) == [place]


@pytest.mark.parametrize("is_answer_zipped", [True, False])
def test_an_answer_keeps_the_name_against_a_later_stray_keystroke(tmp_path, is_answer_zipped):
    answered = lay_out(tmp_path / "a", {FILE: lesson("MY ANSWER")})
    stray = lay_out(tmp_path / "b", {FILE: lesson(stray=" teh", version="0.0.1")}, 1_800_000_000)
    source, target = (answered, stray) if is_answer_zipped else (stray, answered)
    restore(target, pack(source).content)
    assert b"MY ANSWER" in (target / FILE).read_bytes()
    assert b" teh" in (target / FILE.replace(".", " (older).")).read_bytes()


def test_restoring_again_does_not_undo_an_update(tmp_path):
    packed = zipped({FILE: lesson("mine", version="0.0.1")})
    restore(tmp_path, packed)
    update(tmp_path)
    before = files_in(tmp_path)
    assert restore(tmp_path, packed) == [f"{FILE}: already here."]
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("writes", range(4))
def test_a_full_disk_leaves_whole_files_and_a_retry_does_the_rest(tmp_path, monkeypatch, writes):
    theirs = {FILE: lesson("zipped"), "helpers.py": b"new = 1"}
    ours = {FILE: lesson(stray="!"), "helpers.py": b"old = 1"}
    packed = pack(lay_out(tmp_path / "a", theirs, at=1_800_000_000)).content
    place, whole = lay_out(tmp_path / "b", ours), {*theirs.values(), *ours.values()}
    room, write = iter(range(writes)), Path.write_bytes

    def until_full(file, content):
        if next(room, None) is None:
            write(file, content[:3])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        with pytest.raises(FolderError, match="No space left"):
            restore(place, packed)
        with pytest.raises(OSError, match="No space left"):
            fill(place)
    assert set(ours.values()) <= set(files_in(place).values()) <= whole
    restore(place, packed)
    after = files_in(place)
    assert sorted(after.values()) == sorted(whole)
    assert {name: after[name] for name in theirs} == theirs


def test_start_mends_a_cut_off_lesson_and_keeps_what_was_there(tmp_path):
    cut = lesson("MY ANSWER")[:-200]
    assert "was damaged" in student("start", lay_out(tmp_path, {FILE: cut}), "--no-lab").output
    mended = json.loads((tmp_path / FILE).read_bytes())
    assert "".join(cell(mended, ANSWER)["source"]) == "MY ANSWER"
    assert (tmp_path / "before-update" / FILE).read_bytes() == cut


@pytest.mark.parametrize("command", ["start", "restore", "progress"])
def test_an_old_lesson_is_named_until_it_is_updated(tmp_path, monkeypatch, command):
    # One lesson is the whole course here, which spares reading the others.
    one = lay_out(tmp_path / "course", {FILE: (NOTEBOOKS / FILE).read_bytes()})
    monkeypatch.setattr("course.folder.NOTEBOOKS", one)
    place = lay_out(tmp_path / "mine", {FILE: lesson("MY ANSWER", " OLD MISTAKE", "0.0.1")})
    (tmp_path / "z.zip").write_bytes(pack(place).content)
    words = {"start": ["--no-lab"], "restore": [tmp_path / "z.zip"], "progress": []}[command]
    said = student(command, *words, place).output
    assert f"Out of date or damaged: {FILE}. Run `komorebi-course update" in said
    assert f"{FILE}: updated, with 1 answer" in student("update", place).output
    assert "Out of date" not in student(command, *words, place).output
    assert b"MY ANSWER" in (place / FILE).read_bytes()
