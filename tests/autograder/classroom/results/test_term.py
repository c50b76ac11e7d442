"""A term's exceptions, and marks in the columns that each LMS has for them."""

import shutil

import pytest

from tests.autograder.classroom.kit import HALVES, SUMS, Class, cell, lay_out

ROSTER = "Username,Name,Student ID\nann,Ann Lee,001\nbo,Bo Chen,002\ncy,Cy Diaz,003\n"
CANVAS = (
    "Student;ID;SIS User ID;SIS Login ID;Section;Homework 3 (77);Halves (78);Final Score\n"
    "    Points Possible;;;;;90,00;10,00;(read only)\n"
    "Lee, Ann;101;001;ann;A;;;\nChen, Bo;102;002;bo;A;;EX;\nDiaz, Cy;103;003;cy;A;50,00;;\n"
)
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,"
    "Homework 3 Points Grade <Numeric MaxPoints:90 Weight:5>,End-of-Line Indicator\n"
    "#001,#ann,Lee,Ann,,#\n#002,#bo,Chen,Bo,,#\n"
)
COLUMN = "Homework 3 [Total Pts: 90 Score] |456"
BLACKBOARD = f"Last Name\tFirst Name\tUsername\t{COLUMN}\nLee\tAnn\tann\t\nChen\tBo\tbo\t\n"


@pytest.fixture(scope="module")
def graded(new_class):
    """Ann has 7 of 15 and 3 of 3. Bo has 3 of 3, and hands the 7 in late. Cy has nothing."""
    room = new_class()
    room.run("init", ".", "--due", "90=2027-03-01T12:00Z")
    with (room.root / "nbgrader_config.py").open("a") as config:
        config.write('\nc.LateSubmissionPlugin.penalty_method = "zero"\n')
    room.run("import", "--roster", lay_out(room.root, {"r.csv": ROSTER}) / "r.csv")
    notebook = room.work()
    cell(notebook, "why")["source"] = "Each step rounds."
    for student, day in (("ann", "01"), ("bo", "03")):
        date = f"2027-03-{day}T10:00Z"
        room.hand_in(student, {f"{SUMS}.ipynb": notebook, "timestamp.txt": date})
        room.hand_in(student, room.work(HALVES, halve="halve = lambda x: x / 2"), HALVES)
    room.run("autograde")
    return room


@pytest.fixture
def room(graded, tmp_path):
    return Class(shutil.copytree(graded.root, tmp_path / "class"))


def totals(room):
    room.run("export")
    return {row[0]: row[3:] for row in room.exported("totals.csv")[1:]}


def into(room, text, *options, **expectation):
    file = lay_out(room.root, {"lms.csv": text}) / "lms.csv"
    return room.run("export", "--gradebook", file, *options, **expectation)


def test_an_extension_counts_at_once_and_can_be_taken_back(room):
    for options, mark in (
        (["--until", "2027-03-03T09:00Z"], "0"),
        (["--until", "2027-03-03T11:00Z"], "7"),
        (["--undo"], "0"),
    ):
        room.run("extend", 90, "--student", "Bo Chen", *options)
        assert totals(room)["bo"][0] == mark


def test_an_extension_given_before_the_hand_in_holds(room):
    room.run("extend", 90, "--student", "003", "--until", "2027-03-09")
    room.hand_in("cy", {f"{SUMS}.ipynb": room.work(), "timestamp.txt": "2027-03-05T10:00Z"})
    room.run("autograde", "--student", "cy")
    assert totals(room)["cy"][0] == "7"
    assert "0 graded" in room.run("autograde", "--student", "cy")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("extend 91 --student bo --until 2027-04-01", "has no due date"),
        ("extend 90 --student bo --until 2027-02-01", "Give a later time"),
        ("extend 90 --student bo", "either --until"),
        ("excuse 90 --student bob", "No student is called 'bob'"),
    ],
)
def test_an_allowance_that_can_mean_nothing_is_refused(room, words, said):
    assert said in room.run(*words.split(), fails=True)


def test_a_late_penalty_covers_a_mark_given_by_hand_afterwards(room):
    with room.gradebook() as gradebook:
        gradebook.find_grade("why", SUMS, SUMS, "bo").manual_score = 8
        gradebook.db.commit()
    assert totals(room)["bo"][0] == "0"


def test_an_excused_lesson_leaves_the_total_and_the_maximum(room):
    room.run("excuse", 90, "--student", "bo", "--student", "cy")
    assert totals(room) == {
        "ann": ["7", "3", "10", "18"],
        "bo": ["EX", "3", "3", "3"],
        "cy": ["EX", "", "0", "3"],
    }
    assert room.exported("canvas.csv")[3][-2:] == ["EX", "3"]
    assert room.exported("brightspace.csv")[2] == ["002", "bo", "", "3", "#"]
    assert f"{SUMS}: nothing from" not in room.run("report")
    room.run("feedback")
    assert "3 of 3 points" in (room.root / "feedback/bo.html").read_text(encoding="utf-8")
    room.run("export", "--column", "Week 1", "--out-of", 90)
    assert [row[-1] for row in room.exported("canvas.csv")] == ["Week 1", "90", "50", "90", ""]
    room.run("excuse", 90, "--student", "bo", "--undo")
    assert totals(room)["bo"] == ["0", "3", "3", "18"]


def test_one_student_is_regraded_and_exported_alone(room):
    before = room.file("autograded", "bo").stat().st_mtime_ns
    assert "1 graded" in room.run("autograde", 90, "--student", "Lee, Ann", "--force")
    assert room.file("autograded", "bo").stat().st_mtime_ns == before
    assert "1 pages" in room.run("feedback", "--student", "Ann Lee")
    room.run("export", "--student", "Ann Lee")
    assert [row[0] for row in room.exported("canvas.csv")[2:]] == ["Lee, Ann"]


def test_lessons_are_summed_and_scaled_into_canvass_column(room):
    assert "Homework 3 (77); Halves (78)" in into(room, CANVAS, fails=True)
    into(room, CANVAS, "--column", "homework 3")
    assert room.exported("canvas.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 3 (77)"],
        ["Points Possible", "", "", "", "", "90"],
        ["Lee, Ann", "101", "001", "ann", "A", "50"],
        ["Chen, Bo", "102", "002", "bo", "A", "15"],
    ]
    assert "has excused them: bo" in into(room, CANVAS, 91, "--column", "Halves")
    assert [row[-1] for row in room.exported("canvas.csv")[2:]] == ["10"]


def test_a_column_that_is_named_after_a_lesson_is_scaled_to_unasked(room):
    room.run("import", "--roster", lay_out(room.root, {"c.csv": CANVAS}) / "c.csv")
    room.run("export")
    header, possible, ann, *_ = (row[-2:] for row in room.exported("canvas.csv"))
    assert (header, possible, ann) == ([SUMS, "Halves (78)"], ["15", "10"], ["7", "10"])


def test_brightspace_and_blackboard_get_their_own_headings_back(room):
    into(room, BRIGHTSPACE)
    assert (room.root / "export/brightspace.csv").read_text().splitlines() == [
        "OrgDefinedId,Username,Homework 3 Points Grade,End-of-Line Indicator",
        "001,ann,50,#",
        "002,bo,15,#",
    ]
    into(room, BLACKBOARD.encode("utf-16"))
    assert (room.root / "export/blackboard.csv").read_text("utf-8-sig").splitlines() == [
        f'"Last Name","First Name","Username","{COLUMN}"',
        '"Lee","Ann","ann","50"',
        '"Chen","Bo","bo","15"',
    ]


def test_a_maximum_that_could_be_either_of_two_numbers_is_asked_for(room):
    unsure = BLACKBOARD.replace("90", "1,000")
    assert "--out-of" in into(room, unsure, fails=True)
    into(room, unsure, "--out-of", 1000)
    assert room.exported("blackboard.csv")[1][-1] == "555.56"
