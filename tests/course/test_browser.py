"""A student's first hour, in real JupyterLab."""

import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from autograder.lessons import notebooks
from course import COURSE, START_PAGE, folder
from course.updating import outdated
from tests.course.editions import FILE, LESSON, as_bytes, cell, fresh, texts
from tests.course.lab import cell_with, command, jupyter_lab
from tests.places import DATA

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.fixture
def lab(browser, tmp_path):
    with jupyter_lab(browser, tmp_path) as open_notebook:
        yield open_notebook


def test_a_wrong_kernel_is_explained_and_a_right_one_passes(lab, tmp_path):
    page, errors = lab("21_the_matrix_unit")
    command(page, "notebook:run-all-cells")
    expect(cell_with(page, 'check("matmul-largest-exact"')).to_contain_text("Not attempted")
    expect(page.get_by_text("Jupyter news")).to_have_count(0)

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
    assert errors == []


def start_page(lab):
    page, errors = lab(START_PAGE)
    command(page, "notebook:run-all-cells")
    expect(page.get_by_role("button", name="Pack my work")).to_be_visible()
    return page, errors


def restore_with_the_button(page, packed):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Restore a zip").click()
    chooser.value.set_files(packed)


def test_work_outlives_its_folder_through_the_start_pages_buttons(lab, tmp_path):
    place, packed = tmp_path / "lessons", tmp_path / "work.zip"
    with zipfile.ZipFile(DATA / "0.1.0/student-folder.zip") as recorded:
        old = Path(recorded.extract("21_the_matrix_unit.ipynb", place))
    old_answer = cell(json.loads(old.read_bytes()), "matmul-one-tile-answer")["source"]
    data = random.Random(0).randbytes(50_000_000)
    (place / "data.bin").write_bytes(data)
    blank = fresh()
    blank["cells"] = [it for it in blank["cells"] if it["metadata"]["komorebi"]["role"] != "demo"]
    (place / FILE).write_bytes(as_bytes(blank))

    page, errors = lab(LESSON)
    answer = cell(notebooks.solved(COURSE, COURSE.lessons[LESSON]), "partition-extras-last-answer")
    at = blank["cells"].index(cell(blank, answer.id))
    page.locator(".jp-Notebook:visible .jp-Cell").nth(at).locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(answer.source)
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(cell_with(page, 'check("partition-extras-last"')).to_contain_text("✓ Passed")
    page.evaluate("async () => { await jupyterapp.commands.execute('docmanager:save') }")

    page, errors = start_page(lab)
    page.get_by_role("button", name="Pack my work").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download komorebi-lessons.zip").click()
    download.value.save_as(packed)
    assert packed.stat().st_size > len(data)

    # As on a new Binder, the folder holds nothing but fresh lessons.
    for lost in place.iterdir():
        shutil.rmtree(lost) if lost.is_dir() else lost.unlink()
    folder.fill(place)
    page, errors = start_page(lab)
    progress, buttons = cell_with(page, "progress()"), cell_with(page, "keep_my_work()")
    expect(progress.locator("b")).to_have_text(re.compile("^0 of"))
    for outcome in ("restored", "already here"):
        restore_with_the_button(page, packed)
        expect(buttons).to_contain_text(f"data.bin: {outcome}")
        expect(buttons).to_contain_text(f"{FILE}: {outcome}")
        expect(buttons.get_by_role("status")).to_be_empty()
    expect(progress).to_contain_text("Out of date")
    page.screenshot(path=tmp_path / "restored.png")

    page.get_by_role("button", name="Update my notebooks").click()
    expect(buttons).to_contain_text(f"{old.name}: updated")
    expect(progress).not_to_contain_text("Out of date")
    expect(progress.locator("b")).to_have_text(re.compile("^4 of"))
    page.screenshot(path=tmp_path / "updated.png")
    assert outdated(place) == []
    assert (place / "data.bin").read_bytes() == data
    assert answer.source in texts(json.loads((place / FILE).read_bytes()))
    assert "".join(old_answer) in texts(json.loads(old.read_bytes()))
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


def test_a_matmul_is_carried_into_the_next_lesson_and_onto_the_start_page(lab, tmp_path):
    lesson = COURSE.lessons["25_a_whole_matmul"]
    answer = "# my own\n" + cell(notebooks.solved(COURSE, lesson), "build-first-answer").source
    page, errors = lab(lesson.name)
    cell_with(page, "def matmul").locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(answer)
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(cell_with(page, 'check("build-first"')).to_contain_text("✓ Passed")
    cell_with(page, "mine.chart").screenshot(path=tmp_path / "chart.png")
    page.evaluate("async () => { await jupyterapp.commands.execute('docmanager:save') }")

    page, errors = lab("26_ragged_edges_and_transposes")
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(cell_with(page, "# my own")).to_contain_text("now holds your answer to build-first")
    cell_with(page, 'check("build-any-shape"').scroll_into_view_if_needed()
    page.screenshot(path=tmp_path / "carried.png")

    page, errors = start_page(lab)
    expect(cell_with(page, "progress()")).to_contain_text("Your best matmul")
    assert errors == []
