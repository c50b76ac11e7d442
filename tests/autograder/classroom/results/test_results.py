"""What comes out: the export, the feedback, the report and Formgrader."""

import os
import re
import socket
import subprocess
import time

import pytest

from autograder.classroom.folder import CourseFolder
from tests.autograder.classroom.kit import HALVES, PROGRAMS, SUMS, WRONG, cell, lay_out

SCRIPT = "<script>document.title = 'ran'</script>"
ROSTER = (
    "Username,First name,Last name,Email,Student ID,Canvas ID\n"
    f"ann,=1+1,{SCRIPT},ann@example.edu,007,101\nbob,Bob,Ödegaard,bob@example.edu,008,102\n"
    "cy,Cy,Absent,cy@example.edu,009,103\n"
)


@pytest.fixture(scope="module")
def graded(new_class):
    room = new_class()
    room.run("import", "--roster", lay_out(room.root, {"roster.csv": ROSTER}) / "roster.csv")
    seed = CourseFolder(room.root).seed_of("total")
    telling = f"def total(values):\n    raise ValueError({seed}, {SCRIPT!r})"
    room.hand_in("ann", room.work(square=WRONG["square"], total=telling))
    room.hand_in("bob", room.work(square=WRONG["square"]))
    room.hand_in("bob", room.work(HALVES), HALVES)
    room.run("autograde")
    return room


def test_the_export_has_each_exercise_and_the_layouts_that_each_lms_imports(graded):
    graded.run("export")
    assert [row[2:6] for row in graded.exported("exercises.csv") if row[0] == "bob"] == [
        [SUMS, "double", "1", "1"],
        [SUMS, "square", "0", "2"],
        [SUMS, "total", "4", "4"],
        [SUMS, "why", "0", "8"],
        [HALVES, "halve", "3", "3"],
    ]
    header, possible, _, bob, cy = graded.exported("canvas.csv")
    assert header == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", SUMS, HALVES]
    assert possible == ["Points Possible", "", "", "", "", "15", "3"]
    assert bob == ["Ödegaard, Bob", "102", "008", "bob", "", "5", "3"]
    assert cy[-2:] == ["", ""]
    assert graded.exported("moodle.csv")[2] == [
        "Bob",
        "Ödegaard",
        "008",
        "bob@example.edu",
        "5",
        "3",
    ]


def test_no_exported_cell_is_a_formula(graded):
    graded.run("export")
    files = [file.name for file in (graded.root / "export").iterdir()]
    cells = {text for file in files for row in graded.exported(file) for text in row}
    assert "'=1+1" in cells
    assert not any(text.startswith("=") for text in cells)


def test_moodles_worksheet_is_filled_in_its_own_language_and_scale(graded, tmp_path):
    sheet = "ID;Name;E-Mail;Bewertung;Bestwertung\nTeilnehmer/in5;B;bob@example.edu;;90,00\n"
    options = ["--worksheet", lay_out(tmp_path, {"w.csv": sheet}) / "w.csv"]
    assert "no row for ann" in graded.run("export", 90, *options)
    assert "no row for ann" in graded.run("export", 90, *options, "--grade-column", "Bewertung")
    row = graded.exported("moodle-worksheet.csv")[1]
    assert row == ["Teilnehmer/in5", "B", "bob@example.edu", "30", "90,00"]


def test_feedback_gives_case_and_cause_but_no_seed_solution_script_or_link(graded):
    graded.run("feedback")
    seed = CourseFolder(graded.root).seed_of("total")
    for file in ("ann.html", f"ann/{SUMS}/{SUMS}.html"):
        page = (graded.root / "feedback" / file).read_text(encoding="utf-8")
        assert "a large number" in page and "That is twice x." in page and "ValueError" in page
        assert not re.search(rf"{seed}|x \* x|Each step rounds|<script|src=|href=|Bob", page)


def test_answers_that_await_a_mark_are_not_reported_as_failures(room):
    notebook = room.work()
    cell(notebook, "why")["source"] = "Each step rounds."
    room.hand_in("ann", notebook)
    room.run("autograde")
    assert "why: none marked yet" in room.run("report")


def test_the_report_counts_passes_and_mistakes_and_names_the_absent(graded):
    said = graded.run("report", 90)
    assert "double: 2 of 2 (100%)" in said
    assert "square: 0 of 2 (0%)\n      2 × That is twice x." in said
    assert f"{SUMS}: nothing from cy" in said
    assert "<script" not in (graded.root / "report.html").read_text(encoding="utf-8")


@pytest.fixture
def jupyter(room, tmp_path):
    """The address of a server that runs in the course folder."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [PROGRAMS / "jupyter-lab", "--no-browser", "--allow-root", f"--port={port}"]
    command += ["--ip=127.0.0.1", "--IdentityProvider.token=test"]
    home = {"HOME": str(tmp_path)}
    with subprocess.Popen(command, cwd=room.root, env=os.environ | home) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.mark.slow
def test_a_mark_given_in_formgrader_reaches_the_export_and_the_feedback(room, jupyter, browser):
    notebook = room.work(square=WRONG["square"])
    cell(notebook, "why")["source"] = f"Sums round. {SCRIPT}"
    room.hand_in("ann", notebook)
    room.run("autograde")
    assert "still to mark in Formgrader count 0: 1" in room.run("export")
    page = browser.new_page()
    page.set_default_timeout(60_000)
    # Formgrader asks a CDN for MathJax.
    page.route(lambda url: not url.startswith(jupyter), lambda route: route.abort())
    page.goto(f"{jupyter}/api/status?token=test")
    page.goto(f"{jupyter}/formgrader/gradebook/{SUMS}/{SUMS}")
    page.goto(jupyter + page.get_by_role("link", name="Submission #1").get_attribute("href"))
    page.wait_for_function("document.querySelector('input#total').placeholder == '4'")
    assert "That is twice x." in page.inner_text("body")
    assert page.title() != "ran"
    for field, text in {"input#why": "6.5", "#why-comment": "Say where."}.items():
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.fill(field, text)
            page.locator(field).blur()
    room.run("autograde", "--force")
    assert "still to mark" not in room.run("export")
    assert room.exported("exercises.csv")[-1][3:] == ["why", "6.5", "8", "by hand"]
    assert room.exported("totals.csv")[1][3] == "11.5"
    room.run("feedback")
    page = browser.new_context(offline=True).new_page()
    page.goto((room.root / "feedback/ann.html").as_uri())
    assert "Say where." in page.inner_text("body")


@pytest.mark.slow
def test_the_exchange_brings_work_in_and_takes_feedback_back(room, tmp_path):
    exchange, home = tmp_path / "exchange", tmp_path / "home"
    exchange.mkdir()
    lay_out(home, {f"{SUMS}/{SUMS}.ipynb": room.work(square=WRONG["square"])})
    options = [
        f"--Exchange.root={exchange}",
        f"--Exchange.cache={tmp_path}/cache",
        "--course=class",
    ]

    def nbgrader(command, folder):
        subprocess.run([PROGRAMS / "nbgrader", command, SUMS, *options], cwd=folder, check=True)

    nbgrader("release_assignment", room.root)
    nbgrader("submit", home)
    nbgrader("collect", room.root)
    room.run("autograde")
    room.run("feedback")
    nbgrader("release_feedback", room.root)
    nbgrader("fetch_feedback", home)
    (page,) = home.rglob("*.html")
    assert "That is twice x." in page.read_text(encoding="utf-8")
