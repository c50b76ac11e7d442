"""Take the README's picture again: `python -m docs.pictures.screenshot`. It needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

import nbformat
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from autograder.lessons import notebooks
from course import COURSE
from tests.course.lab import cell_with, command, jupyter_lab

LESSON, EXERCISE = "21_the_matrix_unit", "matmul-one-tile"
RIGHT_ORDER, SWAPPED = "0, 1, 0)", "1, 0, 0)"


def with_a_mistake() -> nbformat.NotebookNode:
    notebook = notebooks.solved(COURSE, COURSE.lessons[LESSON])
    answer = next(cell for cell in notebook.cells if cell.id == f"{EXERCISE}-answer")
    answer.source = answer.source.replace(RIGHT_ORDER, SWAPPED)
    return notebook


def screenshot(place: Path) -> bytes:
    (place / "lessons").mkdir()
    nbformat.write(with_a_mistake(), place / "lessons" / f"{LESSON}.ipynb")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with jupyter_lab(browser, place) as open_notebook:
            page, _ = open_notebook(LESSON)
            page.set_viewport_size({"width": 1000, "height": 1100})
            page.get_by_role("button", name="No", exact=True).click()  # to Jupyter's news
            command(page, "application:toggle-left-area")
            page.evaluate(
                "async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }"
            )
            expect(cell_with(page, f'check("{EXERCISE}"')).to_contain_text("That is B × A")
            # The notebook goes on scrolling to its last cell for a moment.
            page.wait_for_timeout(2000)
            heading = page.locator(".jp-Notebook h3", has_text="Exercise 1")
            heading.evaluate("it => { it.style.scrollMargin = '12px'; it.scrollIntoView() }")
            page.wait_for_timeout(1000)
            return page.screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        picture = Image.open(io.BytesIO(screenshot(Path(folder)))).convert("RGB")
    small = picture.quantize(256, Image.Quantize.FASTOCTREE)
    small.save(Path(__file__).with_name("lesson.png"), optimize=True)
