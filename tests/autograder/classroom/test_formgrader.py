"""Formgrader's buttons, in a browser."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.autograder.classroom.kit import PROGRAMS, SUMS, WRONG
from tests.autograder.classroom.leaks import files_with, pages, prying, seeds, was_confined
from tests.course.lab import await_server, free_port

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


def press(page, row, button, words):
    page.locator("tr", has_text=row).locator(f".{button} a").click()
    expect(page.locator("#success-modal")).to_contain_text(words)
    page.locator("#success-modal .modal-footer button").click()
    expect(page.locator(".modal")).to_have_count(0)


def test_the_buttons_give_the_marks_and_pages_of_the_commands(new_class, browser, tmp_path):
    typed, pressed = new_class(), new_class()
    for room in (typed, pressed):
        room.hand_in("ann", prying(room, room.work(square=WRONG["square"])))
        room.hand_in("bob", {"sums (1).ipynb": room.work()})
    typed.run("autograde")
    typed.run("feedback")
    site, page = f"http://127.0.0.1:{(port := free_port())}", browser.new_page()
    own = {"JUPYTER_PORT": str(port), "JUPYTER_TOKEN": "test", "JUPYTER_CONFIG_DIR": str(tmp_path)}
    command = [PROGRAMS / "jupyter-lab", "--no-browser", "--allow-root"]
    with subprocess.Popen(command, cwd=pressed.root, env=os.environ | own) as server:
        try:
            await_server(server, f"{site}/api")
            page.goto(f"{site}/lab?token=test")
            page.goto(f"{site}/formgrader/manage_submissions/{SUMS}")
            for student in ("ann", "bob"):
                press(page, student, "autograde", "1 graded")
            expect(page.locator("tr", has_text="ann").locator(".score")).to_have_text("5 / 15")
            press(page, "ann", "generate-feedback", "1 pages")
            assert pages(pressed) == {n: it for n, it in pages(typed).items() if "ann" in n}
            page.locator("tr", has_text="ann").locator(".student-name a").click()
            page.get_by_role("link", name=SUMS).last.click()
            expect(page.get_by_text("FileNotFoundError")).to_be_visible()
            page.goto(f"{site}/formgrader/manage_assignments")
            press(page, SUMS, "generate-feedback", "2 pages")
        finally:
            page.screenshot(path=tmp_path / "last.png")
            server.terminate()
    assert pressed.scores() == typed.scores() == {"ann": 5, "bob": 7}
    assert pages(pressed) == pages(typed)
    assert was_confined(pressed)
    assert not files_with(pressed, "feedback", seeds(pressed))
