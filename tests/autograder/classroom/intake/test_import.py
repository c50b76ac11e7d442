import json

import pytest

from autograder.classroom.intake import archives
from autograder.classroom.roster import read_listing
from autograder.errors import ClassroomError
from tests.autograder.classroom.kit import HALVES, SUMS, WRONG, Class, as_bytes, lay_out, zipped

ROSTER = "First name,Last name,Email address,ID number\nZoë,Müller,zoe@example.edu,007\n"
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n    Points Possible,,,,,10\n"
    '"Müller, Zoë",101,007,zm1,A,9\n"Lee, Sam",102,008,sl2,B,\n"Student, Test",999,,,A,\n'
)


def read_roster(file):
    return [person for person, _ in read_listing(file).students]


@pytest.fixture
def bring(room, tmp_path):
    """Imports the first of some files."""

    def run(files, *options, **expectation):
        first = lay_out(tmp_path, files) / next(iter(files)).split("/")[0]
        return room.run("import", first, *options, **expectation)

    return run


def hand_in_zip(name, **notebooks):
    files = {f"{key}.ipynb": notebook for key, notebook in notebooks.items()}
    return zipped({"manifest.json": {"format": 1, "name": name}, **files})


def test_a_canvas_zip_is_placed_by_content_and_left_untouched(room, bring, tmp_path):
    download = zipped(
        {
            "mullerzoe_101_5001_homework.ipynb": room.work(),
            "leesam_LATE_102_5002_komorebi-lessons.zip": hand_in_zip("S", a=room.work(HALVES)),
            "leesam_LATE_102_5003_essay.pdf": b"%PDF\xff",
            "__MACOSX/._mullerzoe_101_5001_homework.ipynb": b"\0",
        }
    )
    lay_out(tmp_path, {"grades.csv": CANVAS})
    said = bring({"submissions.zip": download}, "--roster", tmp_path / "grades.csv")
    assert room.submitted() == {("zm1", SUMS), ("sl2", HALVES)}
    assert room.file("submitted", "zm1").read_bytes() == as_bytes(room.work())
    assert (tmp_path / "submissions.zip").read_bytes() == download
    assert "sl2, 91_halves: Canvas marks it late" in said
    assert said.count("Not placed") == 1
    report = room.run("report")
    assert "essay.pdf: it is no notebook; if it is meant as the work, ask for the .ipynb" in report
    assert "not autograded as handed in: zm1. Run `autograde`." in report


@pytest.mark.parametrize("layout", ["file/a.ipynb", "file_/a.ipynb", "file_a.ipynb"])
def test_a_moodle_student_is_one_person_across_assignments(room, bring, layout):
    bring({"week1.zip": zipped({f"Zoë Müller_11_assignsubmission_{layout}": room.work()})})
    bring({"week2.zip": zipped({f"Zoë Müller_57_assignsubmission_{layout}": room.work(HALVES)})})
    assert room.submitted() == {("zoe-muller", SUMS), ("zoe-muller", HALVES)}


@pytest.mark.parametrize(
    "form", ["Sam Lee_{}_assignsubmission_file/a.ipynb", "leesam_{}_9_a.ipynb"]
)
def test_namesakes_stay_apart(room, bring, form):
    bring({"all.zip": zipped({form.format(number): room.work() for number in (11, 12)})})
    assert len(room.submitted()) == 2


@pytest.mark.parametrize("logins", [("a1", "a2"), ("z1", "z2")])
def test_a_worksheet_sorts_out_namesakes_whom_a_roster_could_not(room, bring, tmp_path, logins):
    work = {11: room.work(), 12: room.work(HALVES)}
    rows = [f"Sam Lee,{login}@example.edu" for login in logins]
    numbered = [f"Participant {number},{row}" for number, row in zip(work, rows, strict=True)]
    lay_out(tmp_path, {"roster.csv": "\n".join(["Name,Email", *rows])})
    lay_out(tmp_path, {"sheet.csv": "\n".join(["Identifier,Full name,Email address", *numbered])})
    files = {f"Sam Lee_{n}_assignsubmission_file/a.ipynb": it for n, it in work.items()}
    assert "import this again" in bring(
        {"in.zip": zipped(files)}, "--roster", tmp_path / "roster.csv"
    )
    bring({"in.zip": zipped(files)}, "--roster", tmp_path / "sheet.csv")
    assert {(logins[0], SUMS), (logins[1], HALVES)} <= room.submitted()
    with room.gradebook() as gradebook:
        assert sorted(it.id for it in gradebook.students if it.email) == list(logins)


@pytest.mark.parametrize("written", ["Seán O'Brien, Jr.", "Seán O'Brien", "O'Brien, Seán"])
def test_a_comma_before_a_suffix_does_not_turn_a_name_round(tmp_path, written):
    (one,) = read_roster(lay_out(tmp_path, {"roster.csv": f'Name\n"{written}"'}) / "roster.csv")
    assert (one.first_name, one.last_name.removesuffix(", Jr.")) == ("Seán", "O'Brien")


def test_a_command_in_a_subfolder_names_the_folder_to_run_it_in(room):
    assert f"Run this in {room.root}." in Class(room.root / "source").run("report", fails=True)


@pytest.mark.parametrize(
    "form",
    [
        "{}/90_sums.ipynb",
        "{}/week 1/mine.ipynb",
        "submitted/{}/90_sums/90_sums.ipynb",
        "Class of 2027/{}/Untitled.ipynb",
        "{}_90_sums.ipynb",
        "{} (1).ipynb",
    ],
)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_plain_folder_names_its_students(room, bring, form, is_zipped):
    files = {form.format(name): room.work() for name in ("ann", "bob")}
    bring({"in.zip": zipped(files)} if is_zipped else {f"in/{it}": files[it] for it in files})
    assert room.submitted() == {("ann", SUMS), ("bob", SUMS)}


def test_a_hand_in_zip_is_named_by_its_manifest_or_else_by_its_file(room, bring):
    said = bring(
        {
            "in/komorebi-lessons (1).zip": hand_in_zip("../Ann Lee", a=room.work()),
            "in/bob.zip": hand_in_zip("", a=room.work()),
            "in/komorebi-lessons.zip": hand_in_zip("", a=room.work()),
        }
    )
    assert room.submitted() == {("ann-lee", SUMS), ("bob", SUMS)}
    assert "komorebi-lessons.zip/a.ipynb: it names no student; use --student" in said
    bring({"komorebi-lessons.zip": hand_in_zip("", a=room.work())}, "--student", "cy")
    bring({"mine.zip": hand_in_zip("Di", a=room.work(), b=room.work(HALVES))}, "--lessons", 91)
    assert room.submitted() == {("ann-lee", SUMS), ("bob", SUMS), ("cy", SUMS), ("di", HALVES)}


def test_of_two_uploads_the_later_counts_unless_it_is_blank(room, bring):
    uploads = {"ann_1_501_a.ipynb": room.work(square=WRONG["square"])}
    uploads |= {"ann_1_502_a-1.ipynb": room.work(), "ann_1_503_a-2.ipynb": room.blank()}
    assert bring({"in.zip": zipped(uploads)}).count("Not placed") == 2
    assert json.loads(room.file("submitted", "ann").read_bytes()) == room.work()


def test_a_new_hand_in_keeps_the_old_and_an_unchanged_one_keeps_its_date(room, bring):
    first, stamp = (
        room.work(square=WRONG["square"]),
        room.root / f"submitted/ann/{SUMS}/timestamp.txt",
    )
    bring({"in/ann/a.ipynb": first}, "--received", "2027-03-01T10:00Z")
    date = stamp.read_bytes()
    assert "1 unchanged" in bring({"in/ann/a.ipynb": first}, "--received", "2027-04-01T10:00Z")
    assert "it is blank" in bring({"in/ann/a.ipynb": room.blank()})
    assert stamp.read_bytes() == date
    bring({"in/ann/a.ipynb": room.work()}, "--received", "2027-04-01T10:00Z")
    assert stamp.read_bytes() != date
    assert [it.read_bytes() for it in room.root.glob("replaced/ann/*")] == [as_bytes(first)]


def test_paths_that_escape_and_broken_zips_cost_nobody_else(room, bring):
    paths = ("../eve/a.ipynb", "/eve/a.ipynb", "C:\\eve\\a.ipynb", "eve\\..\\..\\a.ipynb")
    files = {path: room.work() for path in (*paths, "ann/a.ipynb")}
    said = bring({"in.zip": zipped({**files, "bob.zip": b"PK cut short"})})
    assert said.count("leads out of the archive") == len(paths)
    assert "bob.zip: the zip was refused" in said
    assert room.submitted() == {("ann", SUMS)}


def test_an_archive_past_the_limit_is_refused_before_anything_is_placed(room, bring, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_DOWNLOAD_BYTES", 10**6)
    download = zipped({"ann/a.ipynb": room.work(), "zeros": bytes(10**6)})
    assert "over 1 MB" in bring({"in.zip": download}, fails=True)
    assert room.submitted() == set()


def test_a_roster_that_comes_late_joins_the_students_already_there(room, bring, tmp_path):
    bring({"in.zip": zipped({"mullerzoe_101_5001_a.ipynb": room.work()})})
    room.run("import", "--roster", lay_out(tmp_path, {"roster.csv": ROSTER}) / "roster.csv")
    with room.gradebook() as gradebook:
        assert [(it.id, it.email) for it in gradebook.students] == [
            ("mullerzoe", "zoe@example.edu")
        ]


@pytest.mark.parametrize(
    "saved",
    [
        ROSTER.encode("utf-8-sig"),
        ROSTER.replace("007", "007.0").replace("ë", "e\N{COMBINING DIAERESIS}") + "---,---\n",
        ROSTER.replace(",", "\t").encode("utf-16"),
        "sep=;\r\n" + ROSTER.replace(",", ";").replace("\n", "\r\n"),
        "Spring term,,,\n\n" + ROSTER + ",,,\n",
        ROSTER.replace("\n", "\r").replace(",", " , "),
        'E-mail,Student ID,NAME\nzoe@example.edu,007,"Müller, Zoë"',
    ],
)
def test_a_roster_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, saved):
    (zoe,) = read_roster(lay_out(tmp_path, {"roster.csv": saved}) / "roster.csv")
    assert (zoe.name, zoe.email, zoe.number) == ("Zoë Müller", "zoe@example.edu", "007")


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (ROSTER.encode("cp1252"), "line 2, is not UTF-8"),
        (ROSTER.replace("007", "1.23457E+11"), "rounded an ID"),
        (ROSTER.partition("\n")[2], "no header row"),
        ("Name,Email\nMüller, Zoë,zoe@example.edu", "more cells than the header"),
        ("Bewertung,ID,E-Mail\n,Teilnehmer/in7,a@example.edu", "looks like Moodle's worksheet"),
        (zipped({"sheet.xml": ""}), "Save it as CSV"),
    ],
)
def test_an_ambiguous_roster_is_refused_with_its_cause(tmp_path, saved, said):
    with pytest.raises(ClassroomError, match=said):
        read_roster(lay_out(tmp_path, {"roster.csv": saved}) / "roster.csv")
