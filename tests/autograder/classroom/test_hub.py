"""The manual's steps for JupyterHub, taken from the manual and run on a hub."""

import json
import os
import re
import textwrap

import pytest
from playwright.sync_api import expect

from autograder.lessons import notebooks
from autograder.lessons.catalog import installed_course
from tests.autograder.classroom.hub import PASSWORD, Machine
from tests.autograder.classroom.kit import Class, cell, lay_out
from tests.autograder.classroom.leaks import files_with, secret, seeds
from tests.course.lab import command
from tests.places import DOCS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="a hub needs root to become its users"),
]
expect.set_options(timeout=120_000)
LESSON = "21_the_matrix_unit"


def steps_of_the_manual():
    text = (DOCS / "instructors.md").read_text("utf-8")
    section = text.split("\n## A large class on JupyterHub\n")[1].split("\n## ")[0]
    return map(textwrap.dedent, re.findall(r"(?s)```\w+\n(.*?) *```", section))


def log_in(browser, site, user, panel):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(f"{site}/hub/login")
    page.fill("[name=username]", user)
    page.fill("[name=password]", PASSWORD)
    page.click("#login_submit")
    page.wait_for_selector(".jp-Launcher")
    command(page, f"nbgrader:open-{panel}")
    return page


def answer(file, exercises):
    course, notebook = installed_course(), json.loads(file.read_bytes())
    solved = notebooks.solved(course, course.lessons[LESSON])
    for id in (f"{exercise}-answer" for exercise in exercises):
        cell(notebook, id)["source"] = cell(solved, id).source
    file.write_text(json.dumps(notebook), encoding="utf-8")


def test_a_week_on_a_hub(browser, tmp_path):
    machine, room = Machine(tmp_path), Class(tmp_path / "home/teacher/spring")
    exchange, config, create, release, grade = steps_of_the_manual()
    machine.shell("root", exchange.removeprefix("sudo "))
    lay_out(tmp_path / "srv/etc/jupyter", {"nbgrader_config.py": config})
    machine.shell("teacher", create + release)
    assert "denied" in machine.shell("ann", "ls /home/teacher/spring/source", fails=True)
    points = installed_course().lessons[LESSON].points
    work = {"ann": list(points), "bob": list(points)[:1]}
    with machine.hub() as site:
        pages = {student: log_in(browser, site, student, "assignment-list") for student in work}
        for student, page in pages.items():
            page.get_by_role("button", name="Fetch", exact=True).click()
            page.locator("#fetched_assignments_list").get_by_text(LESSON).first.click()
            if student == "bob":
                # His first try is blank, and is collected early. The second must replace it.
                page.get_by_role("button", name="Submit").click()
                expect(page.locator("#submitted_assignments_list")).to_contain_text(LESSON)
                machine.shell("teacher", f"cd ~/spring; nbgrader collect {LESSON}")
                page.locator("#fetched_assignments_list").get_by_text(LESSON).first.click()
            answer(tmp_path / "home" / student / LESSON / f"{LESSON}.ipynb", work[student])
            page.get_by_role("button", name="Validate").last.click()
            words = "Success! Your notebook passes" if student == "ann" else "following cell failed"
            expect(page.locator(".jp-Dialog")).to_contain_text(words)
            page.locator(".jp-Dialog .jp-mod-accept").click()
            with page.expect_response("**/assignments/submit*"):
                page.get_by_role("button", name="Submit").click()
        machine.shell("teacher", grade)
        earned = {student: sum(points[it] for it in work[student]) for student in work}
        assert room.scores(LESSON) == earned
        for student, page in pages.items():
            page.get_by_role("button", name="Fetch Feedback").click()
            expect(page.get_by_text("view feedback")).to_be_visible()
            (file,) = (tmp_path / "home" / student).rglob("feedback/*/*.html")
            assert re.search(
                f"(?s)for {student}<.*: {earned[student]:g} /", file.read_text("utf-8")
            )
            page.screenshot(path=tmp_path / f"{student}.png")
        page = log_in(browser, site, "teacher", "formgrader")
        frame = page.frame_locator("iframe")
        frame.locator("tr", has_text=LESSON).locator(".num-submissions a").click()
        frame.locator("tr", has_text="bob").locator(".autograde a").click()
        expect(frame.locator("#success-modal")).to_contain_text("1 graded")
        page.screenshot(path=tmp_path / "teacher.png", animations="disabled")
    assert room.scores(LESSON) == earned
    assert not files_with(room, "feedback", seeds(room) + secret(room))
