"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from tests.places import ROOT

PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page, text in sorted(PAGES.items())
    if (blocks := re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_a_pages_examples_run_in_order(page, tmp_path):
    (tmp_path / "examples.py").write_text(EXAMPLES[page], encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_links_between_pages_resolve_and_the_readme_lists_every_page():
    for page, text in PAGES.items():
        # In code, a C++ lambda looks just like a link.
        prose = re.sub(r"(?s)(`+).*?\1", "", text)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
        assert page.name == "README.md" or f"docs/{page.name}" in PAGES[ROOT / "README.md"]
