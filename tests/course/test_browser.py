"""A student's first hour, in real JupyterLab."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
import zipfile
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from autograder import notebooks
from course import COURSE

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)
KERNEL_IS_READY = """name => {
    const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return session?.path === name && session.isReady && session.kernelDisplayStatus === "idle";
}"""


@pytest.fixture
def lab(browser, tmp_path):
    """A function that opens a notebook in the JupyterLab that `komorebi-course start` serves."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = tmp_path / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    # Otherwise the cells that are off screen are not in the page.
    settings.write_text('{"windowingMode": "none"}')
    offline = {"news_url": None, "check_for_updates_class": "jupyterlab.NeverCheckForUpdate"}
    config = {"LabApp": {"open_browser": False, "expose_app_in_browser": True, **offline}}
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(config))
    environment = {
        "JUPYTER_PORT": str(port),
        "JUPYTER_TOKEN": "test",
        "JUPYTER_CONFIG_DIR": str(tmp_path),
        "JUPYTERLAB_SETTINGS_DIR": str(tmp_path / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(tmp_path / "workspaces"),
    }
    command = [sys.executable, "-c", "from course.cli import app; app()", "start", "lessons"]
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment)
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.set_default_timeout(120_000)
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def open_notebook(name):
        page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}.ipynb?token=test&reset")
        page.wait_for_function(KERNEL_IS_READY, arg=f"{name}.ipynb")
        errors.clear()
        return page, errors

    try:
        for _ in range(600):
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/api").close()
                break
            time.sleep(0.2)
        yield open_notebook
    finally:
        page.screenshot(path=tmp_path / "last.png")
        page.close()
        server.terminate()
        server.wait()


def command(page, name):
    page.evaluate("name => { window.jupyterapp.commands.execute(name) }", name)


def cell_with(page, text):
    return page.locator(".jp-CodeCell", has=page.locator(".jp-InputArea", has_text=text))


def test_a_wrong_kernel_is_explained_a_right_one_passes_and_the_work_can_be_kept(lab, tmp_path):
    page, errors = lab("21_the_matrix_unit")
    command(page, "notebook:run-all-cells")
    expect(cell_with(page, 'check("matmul-largest-exact"')).to_contain_text("Not attempted")

    solved = notebooks.solved(COURSE, COURSE.lessons["21_the_matrix_unit"])
    right = next(cell.source for cell in solved.cells if cell.id == "matmul-one-tile-answer")
    panel = cell_with(page, 'check("matmul-one-tile"')
    for kernel, words in (
        (right.replace("core.cb_pop_front(LEFT, 2)", ""), "never popped"),
        (right.replace("0, 1, 0)", "1, 0, 0)"), "That is B × A"),
        (right, "✓ Passed"),
    ):
        cell_with(page, "def one_buffer").locator(".cm-content").click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(kernel)
        page.keyboard.press("Shift+Enter")
        panel.locator(".cm-content").click()
        page.keyboard.press("Shift+Enter")
        expect(panel).to_contain_text(words)
        panel.screenshot(path=tmp_path / f"{words.split()[-1]}.png")
    page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    assert errors == []

    page, errors = lab("00_start_here")
    command(page, "notebook:run-all-cells")
    expect(cell_with(page, "progress()")).to_contain_text("still open: matmul-repair-startup")
    page.get_by_role("button", name="Pack my work").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download komorebi-lessons.zip").click()
    download.value.save_as(tmp_path / "work.zip")
    assert "21_the_matrix_unit.ipynb" in zipfile.ZipFile(tmp_path / "work.zip").namelist()

    (tmp_path / "lessons/21_the_matrix_unit.ipynb").unlink()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Restore a zip").click()
    chooser.value.set_files(tmp_path / "work.zip")
    expect(cell_with(page, "keep_my_work()")).to_contain_text("21_the_matrix_unit.ipynb: restored")
    page.screenshot(path=tmp_path / "start.png")
    assert b"LEFT, 0, 1, 0)" in (tmp_path / "lessons/21_the_matrix_unit.ipynb").read_bytes()
    assert errors == []


def test_moving_the_stepper_changes_its_picture(lab):
    page, errors = lab("20_computing_on_a_tile")
    command(page, "notebook:run-all-cells")
    stepper = cell_with(page, "views.stepper")
    picture = stepper.locator(".jp-OutputArea img")
    before = picture.get_attribute("src")
    stepper.locator(".noUi-base").click()
    expect(picture).not_to_have_attribute("src", before)
    assert errors == []
