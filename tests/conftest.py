import os
import shutil

import pytest

# Tests run side by side, and a pool of threads in each would only fight the others.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def browser():
    """Headless Chromium, found on PATH."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.fail("the browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
