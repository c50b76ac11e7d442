"""Work reaches the right student, or nobody and a message."""

import json

import pytest

from tests.autograder.classroom.kit import HALVES, SUMS, cell, lay_out, zipped

CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Homework (7)\n,,,,,Manual Posting\n"
    '    Points Possible,,,,,100.00\n"Lee, Ann",101,s1,ann,A,\n"Chen, Bo",102,s2,bo,A,\n'
    '"Diaz, Cy",3,s3,cy,A,\n"Ünal-Öz, Di 2",1204,s4,di,A,\n"Lee, Sam",204,s5,sam1,A,\n'
    f'"Lee, Sam",2027,s6,sam2,A,\n"Student, Test",999,,{"ab" * 20},A,\n'
)
GROUPS = (
    "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
    '"Lee, Ann",101,s1,ann,A,lab_3,5,\n"Chen, Bo",102,s2,bo,A,lab_3,5,\n'
    '"Diaz, Cy",3,s3,cy,A,Team 1.1,6,\n"Lee, Sam",204,s5,sam1,A,Team 11,7,\n'
)
ROWS = (
    "{0}11,Ann Lee,ann@example.edu,-,Team A,,6.00\n{0}12,Bo Chen,bo@example.edu,+,Team B,,6.00\n"
    "{0}13,Cy Diaz,cy@example.edu,+,Team B,,6.00\n"
    "{0}14,Sam Lee,sam1@example.edu,+,Default group,,6.00\n"
    "{0}15,Sam Lee,sam2@example.edu,+,Team C,,6.00\n"
)
MOODLE = "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade\n"
MOODLE += ROWS.format("Participant ")
GERMAN = "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung\n"
GERMAN = (GERMAN + ROWS.format("Teilnehmer/in")).replace(",", ";").replace("6.00", "6,00")
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,Group,End-of-Line Indicator\n"
    "#001,#ann,Lee,Ann,Team 1,#\n#002,#bo,Chen,Bo,Team 1,#\n#003,#sam1,Lee,Sam,,#\n"
    "#004,#sam2,Lee,Sam,,#\n"
)
BLACKBOARD = (
    '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"HW [Total Pts: 10 Score] |5"\n'
    "Lee\tAnn\tann_lee\t\t\nLee\tJo\tlee\t\t\nChen\tBo\t20271234\t\t\nX\tY\tme_previewuser\t\t\n"
).encode("utf-16")
ROSTERS = {"canvas": [CANVAS], "groups": [CANVAS, GROUPS], "moodle": [MOODLE], "german": [GERMAN]}
ROSTERS |= {"brightspace": [BRIGHTSPACE], "blackboard": [BLACKBOARD], "none": []}
FILE, WHEN, ATTEMPT = "assignsubmission_file", "Mar 29, 2027 905 PM", "attempt_2027-03-01-10-00-00"


@pytest.fixture
def bring(room, tmp_path):
    """Imports a zip of notebooks that all differ. Gives the messages, and who has which file."""

    def run(names, rosters=(), *options, lesson=SUMS, download="in.zip"):
        files = {name: room.work(lesson) | {"file": name} for name in names}
        for name in names if lesson == SUMS else ():
            cell(files[name], "why")["source"] = f"Sums round, says {name}."
        lay_out(tmp_path, {download: zipped(files)} if files else {})
        lay_out(tmp_path, {f"{at}.csv": text for at, text in enumerate(rosters)})
        given = [it for at in range(len(rosters)) for it in ("--roster", tmp_path / f"{at}.csv")]
        said = room.run("import", *([tmp_path / download] if download else []), *given, *options)
        held = (room.root / "submitted").glob(f"*/{lesson}/*.ipynb")
        return said, {it.parts[-3]: json.loads(it.read_bytes())["file"] for it in held}

    return run


@pytest.mark.parametrize(
    ("roster", "whose"),
    [
        (
            "canvas",
            {"lab_3_101_5001_a": "ann", "lab_4_LATE_102_5002_a": "bo", "diazcy_3_5003_7_8_a": "cy"},
        ),
        (
            "canvas",
            {
                "leeann_101_5001_2027_a": "ann",
                "team_102_5002_90_sums": "bo",
                "cs_2027_204_5003_a": "",
            },
        ),
        (
            "canvas",
            {
                "leesam_204_5001_a-1": "sam1",
                "leesam_2027_5002_a": "sam2",
                "ünalözdi2_1204_5003_a": "di",
            },
        ),
        (
            "canvas",
            {"lee_ann101_question_77_5001_a": "ann", "ünal-öz_di_21204_question_77_5002_a": "di"},
        ),
        (
            "canvas",
            {"studenttest_999_5001_a": "", "newkim_555_5002_a": "", "anon_Ab3x9_5003_a": ""},
        ),
        (
            "canvas",
            {"leeann_101_5001_Bo Chen_12_assignsubmission_file_a": "ann", "diazcy_102_5002_a": ""},
        ),
        (
            "canvas",
            {"ann/hw_102_2027_a": "ann", "cy/lesson_3_1_a": "cy", "Sam Lee/a": "", "kim/a": ""},
        ),
        (
            "groups",
            {"lab_3_102_5001_a": "ann bo", "team11_3_5002_a": "cy", "lab_3_1204_5003_a": ""},
        ),
        (
            "none",
            {
                "lee_ann101_question_77_5001_a": "lee_ann",
                "chen_bo102_question_77_5002_a": "chen_bo",
            },
        ),
        ("none", {"lab_3_101_5001_a": "lab_3", "ann_102_5002_2027_a": "ann"}),
        (
            "none",
            {"cs_2027_101_5001_a": "", "cs_2027_102_5002_a": "", f"Default group_{FILE}/a": ""},
        ),
        ("none", {"Ann_2027_10_05_a": "ann_2027_10_05_a", "Bo_2027_10_05_a": "bo_2027_10_05_a"}),
        *(
            (language, whose)
            for language in ("moodle", "german")
            for whose in (
                {
                    f"Team B_11_{FILE}/a": "bo cy",
                    f"Default group_{FILE}/a": "sam1",
                    f"Team Z_15_{FILE}/a": "",
                },
                {
                    f"Sam Lee_15_{FILE}_a": "sam2",
                    f"Team B-Bo Chen_12_{FILE}_/a": "bo",
                    f"Ann Lee_13_{FILE}/a": "ann",
                },
            )
        ),
        (
            "moodle",
            {
                f"Participant_12_{FILE}/a": "bo",
                f"Sam Lee_77_{FILE}/a": "",
                f"Mary-Ann Lee_78_{FILE}/a": "",
            },
        ),
        ("german", {f"Teilnehmerin_12_{FILE}/a": "bo", f"Teilnehmerin_99_{FILE}/a": ""}),
        (
            "brightspace",
            {f"7-50 - Ann Lee - {WHEN}/a": "ann", f"8-50 - Chen, Bo - {WHEN} - a - b": "bo"},
        ),
        (
            "brightspace",
            {f"7-50 - Sam Lee - {WHEN}/a": "", f"8-50 - sam2 Sam Lee - {WHEN}/a": "sam2"},
        ),
        ("brightspace", {f"7-50 - Team 1 - Bo Chen - {WHEN}/a": "ann bo"}),
        (
            "blackboard",
            {f"HW_1_ann_lee_{ATTEMPT}_a": "ann_lee", f"HW_1_20271234_{ATTEMPT}_a": "20271234"},
        ),
        ("blackboard", {f"HW_lee_{ATTEMPT}_a": "lee", f"HW_kim_lee_{ATTEMPT}_a": ""}),
        ("groups", {"lab_3/ann/a": "ann", "lab_3/Bo Chen": "bo", "Team 11/a": "sam1"}),
        ("blackboard", {f"HW_ann_lee_{ATTEMPT}_a": ""}),
    ],
)
def test_each_file_reaches_its_students_or_nobody(bring, roster, whose):
    said, held = bring([f"{name}.ipynb" for name in whose], ROSTERS[roster])
    assert held == {id: f"{name}.ipynb" for name, ids in whose.items() for id in ids.split()}
    refused = [line for line in said.splitlines() if line.startswith("Not placed: ")]
    assert [line.split(": ")[1] for line in refused] == [
        f"{n}.ipynb" for n in whose if not whose[n]
    ]
    assert all("--" in line or "download it again" in line for line in refused)
    assert roster == "none" or "New students" not in said


@pytest.mark.parametrize("has_roster", [False, True])
@pytest.mark.parametrize(
    ("roster", "first", "second", "extra"),
    [
        (
            BRIGHTSPACE,
            f"7-5 - Ann Lee - {WHEN}/",
            "7-5 - Ann Lee - Apr 2, 2027 1205 AM/",
            "index.html",
        ),
        (BLACKBOARD, f"H_ann_lee_{ATTEMPT}_", "H_ann_lee_attempt_2027-04-01-09-00-00_", None),
    ],
    ids=["brightspace", "blackboard"],
)
def test_attempts_are_one_students_and_the_last_counts_with_its_helper(
    room, tmp_path, has_roster, roster, first, second, extra
):
    files = {}
    for prefix, power in ((second, 2), (first, 3)):
        files[f"{prefix}a.ipynb"] = room.work(square="from tools import square") | {"n": power}
        files[f"{prefix}tools.py"] = f"square = lambda x: x**{power}"
        files[extra or f"{prefix[:-1]}.txt"] = "Name: Ann Lee (ann_lee)\n"
    lay_out(tmp_path, {"in.zip": zipped(files), "r.csv": roster})
    said = room.run("import", tmp_path / "in.zip", *["--roster", tmp_path / "r.csv"] * has_roster)
    (place,) = room.root.glob(f"submitted/*/{SUMS}")
    assert place.parent.name.startswith("ann")
    assert json.loads((place / f"{SUMS}.ipynb").read_bytes())["n"] == 2
    assert (place / "tools.py").read_text().endswith("2")
    assert "index.html" not in said and ".txt" not in said


def test_a_name_in_a_zip_that_does_not_say_it_is_utf_8_is_read_as_that(room, tmp_path):
    download = zipped({"Zo__ Lee/a.ipynb": room.work()}).replace(b"Zo__", "Zoë".encode())
    room.run("import", lay_out(tmp_path, {"in.zip": download}) / "in.zip")
    assert room.submitted() == {("zoe-lee", SUMS)}


def test_two_assignments_in_one_folder_make_no_namesakes(room, tmp_path):
    files = {f"in/1/Ann Lee_50_{FILE}/a.ipynb": room.work(), "r.csv": MOODLE}
    lay_out(tmp_path, files | {f"in/2/Ann Lee_60_{FILE}/a.ipynb": room.work(HALVES)})
    room.run("import", tmp_path / "in", "--roster", tmp_path / "r.csv")
    assert room.submitted() == {("ann", SUMS), ("ann", HALVES)}


def mark(room, student, score):
    with room.gradebook() as gradebook:
        gradebook.find_grade("why", SUMS, SUMS, student).manual_score = score
        gradebook.db.commit()


def totals(room):
    room.run("export")
    return {row[0]: float(row[-2]) for row in room.exported("totals.csv")[1:]}


def test_a_groups_stand_in_gives_way_to_its_members_who_share_the_mark_by_hand(room, bring):
    bring([f"Team B_11_{FILE}/a.ipynb"], (), "--received", "2027-03-01T10:00Z")
    room.run("autograde")
    mark(room, "team-b", 5)
    bring([], [MOODLE], download=None)
    assert "not on the roster: team-b" in room.run("export")
    report = room.run("report")
    assert "0 graded" in report and "stand-ins, in no total: team-b" in report
    assert totals(room) == dict.fromkeys(["ann", "bo", "cy", "sam1", "sam2"], 0)
    assert set(bring([])[1]) == {"bo", "cy"}
    assert room.file("submitted", "cy").with_name("timestamp.txt").exists()
    room.run("autograde")
    assert totals(room) == {"ann": 0, "bo": 12, "cy": 12, "sam1": 0, "sam2": 0}
    assert set(room.scores()) == {"bo", "cy"}
    mark(room, "cy", 1)
    assert (totals(room)["bo"], totals(room)["cy"]) == (12, 8)


def test_a_stand_in_left_beside_its_graded_student_goes_but_its_mark_stays(room, bring):
    """Version 0.1.0 left a folder so after a second import."""
    bring([f"Team C_11_{FILE}/a.ipynb"])
    bring([], [MOODLE], download=None)
    room.hand_in("sam2", room.file("submitted", "team-c").read_bytes())
    room.run("autograde")
    mark(room, "team-c", 5)
    assert set(bring([])[1]) == {"sam2"}
    assert room.scores() == {"sam2": 12}
    assert list(room.root.glob(f"replaced/team-c/*/{SUMS}.ipynb"))


def test_an_old_download_stays_with_the_members_of_its_time(bring):
    bring([f"Team B_11_{FILE}/a.ipynb"], [MOODLE])
    regrouped = MOODLE.replace("-,Team A", "-,Team B").replace("+,Team B", "+,Team A", 1)
    bring([], [regrouped], download=None)
    assert set(bring([])[1]) == {"bo", "cy"}
    assert set(bring([], [regrouped])[1]) == {"ann", "cy"}


@pytest.mark.parametrize("name", ["Sam Lee", "Participant"])
def test_a_worksheet_alone_explains_stand_ins_and_their_marks_follow(room, bring, name):
    names = [f"{name}_{number}_{FILE}/a.ipynb" for number in (14, 15)]
    _, held = bring(names)
    bring([], ["Name,Email\nSam Lee,sam1@example.edu\nSam Lee,sam2@example.edu"], download=None)
    room.run("autograde")
    mark(room, next(it for it in held if held[it] == names[1]), 3)
    assert bring([], [MOODLE], download=None)[1] == {"sam1": names[0], "sam2": names[1]}
    assert totals(room) == {"ann": 0, "bo": 0, "cy": 0, "sam1": 7, "sam2": 10}
    assert room.scores() == {"sam1": 7, "sam2": 10}


def test_blind_marks_go_back_by_number_and_into_no_total_until_names_are_known(
    room, bring, tmp_path
):
    blind = "ID;Status;Bewertung;Bestwertung\nTeilnehmer/in11;-;;30,00\nTeilnehmer/in12;+;;30,00\n"
    bring([f"Teilnehmerin_12_{FILE}/a.ipynb"], ["Name,Email\nBo Chen,bo@example.edu", blind])
    room.run("autograde")
    room.run("export", "--worksheet", tmp_path / "1.csv")
    assert [row[2] for row in room.exported("moodle-worksheet.csv")] == ["Bewertung", "", "14"]
    assert totals(room) == {"bo": 0}
    bring([], [GERMAN], download=None)
    assert totals(room) == {"ann": 0, "bo": 7, "cy": 0, "sam1": 0, "sam2": 0}


def test_a_namesake_is_named_once_and_a_mistyped_name_is_corrected(room, bring):
    name = f"7-50 - Sam Lee - {WHEN}/a.ipynb"
    assert "not on the roster" in bring([name], [BRIGHTSPACE], "--student", "sma2")[0]
    assert bring([], (), "--student", "sam2")[1] == {"sam2": name}
    names = [f"{number}-51 - Sam Lee - {WHEN}/a.ipynb" for number in (7, 8)]
    assert bring(names, lesson=HALVES, download="2.zip")[1] == {"sam2": names[0]}


@pytest.mark.parametrize(
    "saved",
    [
        CANVAS.replace(",", ";").replace("; ", ", ").encode("utf-8-sig"),
        CANVAS.replace("Points Possible", "Mögliche Punkte").replace(
            "Student, Test", "Teststudent"
        ),
        CANVAS.replace("Student,ID", "LastName,FirstName,ID")
        .replace('"', "")
        .replace("\n,", "\n,,")
        .replace("Possible", "Possible,"),
    ],
)
def test_each_form_of_canvass_export_gives_the_students_and_no_other_row(room, bring, saved):
    assert bring(["lab_3_101_5001_a.ipynb"], [saved])[1].keys() == {"ann"}
    assert totals(room).keys() == {"ann", "bo", "cy", "di", "sam1", "sam2"}


def test_a_translated_list_of_moodles_participants_is_a_roster(bring):
    roster = "Prénom,Nom,Numéro,Adresse de courriel\nAnn,Lee,1,ann@example.edu"
    assert bring([f"Ann Lee_4_{FILE}/a.ipynb"], [roster])[1].keys() == {"ann"}
