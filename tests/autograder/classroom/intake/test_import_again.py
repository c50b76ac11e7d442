"""Helpers come with a student's work, and work that comes again keeps its date."""

import pytest

from tests.autograder.classroom.kit import HALVES, SUMS, WRONG, cell, lay_out, zipped

SQUARE = "def square(x):\n    return x**2"
IMPORTING = "from tools import square"
FOLDER = {
    "tools/__init__.py": "from .powers import square",
    "tools/powers.py": (
        "def square(x):\n"
        "    assert 'two.h' in open('kernels/a.cpp').read() and open('kernels/two.h').read()\n"
        "    return x ** int(open('data/power.txt').read())"
    ),
    "kernels/a.cpp": '#include "two.h"',
    "kernels/two.h": "// two",
    "data/power.txt": "2",
}
ON_TIME, LATE, LATER = (f"2027-03-{day}T10:00:00+00:00" for day in (10, 20, 25))


def under(prefix, files):
    return {prefix + name: content for name, content in files.items()}


def packed(files, name="Ann", **more):
    return zipped({"manifest.json": {"format": 1, "name": name, **more}, **files})


def placed(room, student="ann", lesson=SUMS):
    place = room.file("submitted", student, lesson).parent
    files = (it for it in place.rglob("[!.]*") if it.is_file() and it.suffix != ".ipynb")
    return {it.relative_to(place).as_posix(): it.read_text() for it in files}


def date(room, lesson=SUMS):
    return placed(room, lesson=lesson).get("timestamp.txt")


@pytest.fixture
def bring(room, tmp_path):
    """Imports a hand-in zip, which is made only if files are given."""

    def run(name, files=None, received=None, *options):
        if files:
            lay_out(tmp_path, {name: packed(files)})
        dated = ["--received", received] if received else []
        return room.run("import", tmp_path / name, *dated, *options)

    return run


def test_helpers_come_and_serve_however_the_student_is_named(room, tmp_path):
    mine = {f"{SUMS}.ipynb": room.work(square=IMPORTING), **FOLDER}
    flat = {"a.ipynb": room.work(square="from helpers import square"), "helpers.py": SQUARE}
    canvas = {"fay_6_600_work.zip": packed(mine, "Else"), **under("gus_7_700_", flat)}
    canvas |= {"hal_8_801_a.ipynb": flat["a.ipynb"], "hal_8_802_helpers-1.py": SQUARE}
    canvas |= {"hal_8_800_helpers.py": WRONG["square"]}
    moodle = under("Ida_9_assignsubmission_file/", mine)
    moodle |= under("Jo_10_assignsubmission_file_", flat)
    above = {"week/a.ipynb": flat["a.ipynb"], "helpers.py": SQUARE}
    downloads = {
        "typed.zip": packed(mine),
        "canvas.zip": zipped(canvas),
        "moodle.zip": zipped(moodle),
        "above.zip": packed(above, "Kim"),
    }
    for prefix in ("any/", "bob/", "class/cy/", "class/di/"):
        downloads |= under(prefix, mine)
    lay_out(tmp_path, downloads)
    room.run("import", tmp_path / "any", "--student", "eve")
    room.run("import", *{tmp_path / name.split("/")[0] for name in downloads} - {tmp_path / "any"})
    room.run("autograde")
    whole = ("ann", "bob", "cy", "di", "eve", "fay", "ida")
    assert room.scores() == dict.fromkeys([*whole, "gus", "hal", "jo", "kim"], 7)
    assert all(placed(room, student) == FOLDER for student in whole)
    assert placed(room, "gus") == {"helpers.py": SQUARE}


@pytest.mark.parametrize("inner", ["bob/a.ipynb", "bob_12_345_a.ipynb", "x_1_assignsubmission_/a"])
def test_nothing_in_a_hand_in_zip_names_another_student(room, bring, inner):
    bring("in.zip", {"a.ipynb": room.work(), inner: room.work(HALVES)})
    assert room.submitted() == {("ann", SUMS), ("ann", HALVES)}


def test_the_copies_that_update_keeps_are_not_work(room, bring):
    old = under("before-update/", {"a.ipynb": room.work(), "b.ipynb": room.work(HALVES)})
    assert "Not placed" not in bring("in.zip", {"a.ipynb": room.blank(), **old})
    assert room.submitted() == {("ann", SUMS)}


def test_a_manifest_gives_real_names_but_none_outside_the_folder(room, tmp_path):
    names = {"1": "manifest.json", "2": "a\\b.txt", "3": "caf\udce9.txt", "4": "../../out.py"}
    names |= {"5": "timestamp.txt", "6": "/out.py"}
    files = {"a.ipynb": room.work(), **{member: member for member in names}}
    said = room.run("import", lay_out(tmp_path, {"z.zip": packed(files, names=names)}) / "z.zip")
    assert placed(room) == {names[member]: member for member in "123"}
    assert said.count("Not placed") == 3
    room.run("autograde")
    assert room.scores() == {"ann": 7}


def test_a_students_copy_of_the_checks_is_never_used(room):
    files = {f"{SUMS}.ipynb": room.work(), "checks/01_extra/lesson.py": "", "checks/x.py": ""}
    room.hand_in("ann", files)
    room.hand_in("bob", {f"{SUMS}.ipynb": room.work(), "checks": "a file in the folder's way"})
    room.run("autograde")
    assert room.scores() == {"ann": 7, "bob": 7}


@pytest.mark.parametrize("name", sorted(FOLDER))
@pytest.mark.parametrize("is_removed", [False, True])
def test_a_changed_or_removed_helper_is_new_work_and_the_old_is_kept(room, bring, name, is_removed):
    notebook, changed = {"a.ipynb": room.work(square=IMPORTING)}, dict(FOLDER)
    bring("1.zip", notebook | FOLDER, ON_TIME)
    changed[name] += " "
    if is_removed:
        del changed[name]
    bring("2.zip", notebook | changed, LATE)
    assert placed(room) == {**changed, "timestamp.txt": LATE}
    assert [it.read_text() for it in room.root.glob(f"replaced/ann/*/{name}")] == [FOLDER[name]]


@pytest.mark.parametrize("first", [None, ON_TIME])
def test_work_that_is_rerun_or_gains_another_lessons_helper_keeps_its_date(room, bring, first):
    notebook = room.work(square=IMPORTING)
    bring("1.zip", {"a.ipynb": notebook, **FOLDER}, first)
    cell(notebook, "square-answer")["execution_count"] = 12
    notebook["metadata"]["komorebi"]["version"] = "9.9"
    more = {"b.ipynb": room.work(HALVES, halve="from halves import halve"), "halves.py": ""}
    for files in ({"a.ipynb": notebook, "kernels/b.cpp": "", **FOLDER, **more}, None):
        assert "keeps its first date" in bring("2.zip", files, LATE)
        assert (date(room), date(room, HALVES)) == (first, LATE)


def test_the_same_download_corrects_its_date_and_the_marks_follow(room, bring):
    room.run("init", ".", "--due", "90=2027-03-15")
    with (room.root / "nbgrader_config.py").open("a") as config:
        config.write('\nc.LateSubmissionPlugin.penalty_method = "zero"\n')
    bring("1.zip", {"a.ipynb": room.work()})
    for received, total in ((LATE, "0"), (ON_TIME, "7"), (LATER, "0")):
        assert f"ann, {SUMS}: its date is now" in bring("1.zip", None, received)
        room.run("autograde")
        room.run("export")
        assert room.exported("totals.csv")[1][-2] == total
    bring("1.zip")
    assert date(room) == LATER


def test_another_download_moves_a_date_only_back_unless_it_is_forced(room, bring):
    files = {"a.ipynb": room.work()}
    bring("1.zip", files, LATE)
    bring("2.zip", files, ON_TIME)
    assert date(room) == ON_TIME
    bring("3.zip", files, LATER, "--force")
    assert date(room) == LATER


def test_correcting_an_old_download_leaves_newer_work_alone(room, bring):
    bring("1.zip", {"a.ipynb": room.work(square=WRONG["square"])}, LATER)
    bring("2.zip", {"a.ipynb": room.work()}, LATE)
    newer = room.file("submitted", "ann").read_bytes()
    assert "a later download replaced this work" in bring("1.zip", None, ON_TIME)
    assert (room.file("submitted", "ann").read_bytes(), date(room)) == (newer, LATE)
    bring("1.zip", None, ON_TIME, "--force")
    assert room.file("submitted", "ann").read_bytes() != newer
