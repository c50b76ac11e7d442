"""The manual's examples run, its links lead somewhere, and its lists are the code's."""

import ast
import pkgutil
import re
import runpy
import subprocess
import sys

import pytest
import typer.main

import komorebi_lite as km
from tests.places import DOCS, ROOT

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


def quoted(text):
    """The pieces of code in a text, without its fenced examples."""
    return re.findall(r"`([^`]+)`", re.sub(r"(?s)```.*?```", "", text))


def section(page, heading):
    return PAGES[DOCS / page].split(f"\n## {heading}\n")[1].split("\n## ")[0]


def table(text, first_heading):
    """The cells of each row of the table that begins so."""
    rows = text.split(f"\n| {first_heading} |")[1].split("\n\n")[0].splitlines()[2:]
    return [row.strip("| ").split(" | ") for row in rows]


def first_column(text, first_heading):
    return {name for row in table(text, first_heading) for name in quoted(row[0])}


def test_links_to_headings_resolve():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text):
            headings = re.findall(r"(?m)^#+ (.+)", PAGES[page.parent / target if target else page])
            anchors = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_every_path_and_dotted_name_of_ours_exists():
    folders = "komorebi_lite|autograder|course|tests|benchmarks|docs|binder"
    made_up = re.compile("NN_slug|43_|VERSION|NAME")
    for page, text in PAGES.items():
        for code in (it for it in quoted(text) if not made_up.search(it)):
            for path in re.findall(rf"(?<![\w/])(?:{folders})/[\w./]*", code):
                assert (ROOT / path).exists(), f"{page.name} names {path}"
            if name := re.match(r"(km|komorebi_lite|autograder|course)(\.\w+)+", code):
                pkgutil.resolve_name(re.sub("^km", "komorebi_lite", name[0]))
        for module in re.findall(r"python -m ((?:benchmarks|docs)[\w.]+)", text):
            path = ROOT / module.replace(".", "/")
            assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@pytest.mark.parametrize("package", ["komorebi_lite", "autograder", "course"])
def test_the_architecture_says_what_each_folder_holds(package):
    listed = first_column(PAGES[DOCS / "architecture.md"], f"In `{package}/`")
    assert all((ROOT / package / folder).is_dir() for folder in listed)
    assert {f"{it.parent.name}/" for it in (ROOT / package).glob("*/__init__.py")} <= listed


def test_the_files_that_a_call_passes_through_exist():
    steps = table(section("architecture.md", "One `matmul_tiles` call"), "Step")
    files = [ROOT / "komorebi_lite" / file for _, files in steps for file in quoted(files)]
    assert files and [file for file in files if not file.exists()] == []


def test_the_picture_of_the_folders_is_drawn_from_the_contracts():
    drawn = runpy.run_path(DOCS / "pictures/draw.py")["folders"]().svg
    kept = (DOCS / "pictures/folders.svg").read_text("utf-8")
    assert drawn == kept, "run: python docs/pictures/draw.py"


def rules_in(source):
    """A rule is a `rule=`, a default for `rule`, or a lone word handed to a `fault` function."""
    for node in ast.walk(ast.parse(source)):
        given = []
        if isinstance(node, ast.keyword) and node.arg == "rule":
            given = [node.value]
        elif isinstance(node, ast.FunctionDef) and "rule" in [it.arg for it in node.args.args]:
            given = node.args.defaults
        elif isinstance(node, ast.Call) and re.search(r"(\b|_)fault$", ast.unparse(node.func)):
            given = node.args[:2]
        words = (it.value for it in given if isinstance(it, ast.Constant))
        yield from (word for word in words if re.fullmatch("[a-z-]+", str(word)))


@pytest.mark.parametrize(
    ("folders", "page", "heading", "column"),
    [
        (["card", "cpp", "library"], "mistakes.md", "Broken rules", "Rule"),
        (["workgroups"], "other-machines.md", "Work-groups", "`KernelFault.rule`"),
        (["tensor_core"], "other-machines.md", "Tensor cores", "`KernelFault.rule`"),
        (["cube"], "other-machines.md", "The cube core", "`KernelFault.rule`"),
    ],
)
def test_a_machines_rules_are_those_that_its_page_lists(folders, page, heading, column):
    files = [it for folder in folders for it in (ROOT / "komorebi_lite" / folder).rglob("*.py")]
    raised = {rule for file in files for rule in rules_in(file.read_text("utf-8"))}
    assert first_column(section(page, heading), column) == raised


def test_the_errors_are_those_that_the_reference_lists():
    exported = {name: getattr(km, name) for name in km.__all__}
    errors = {n for n, it in exported.items() if isinstance(it, type) and issubclass(it, Exception)}
    assert first_column(PAGES[DOCS / "calls.md"], "Error") == errors


def test_the_reference_lists_the_compute_settings_and_says_which_are_never_read():
    said = dict(table(PAGES[DOCS / "calls.md"], "Argument of `Program`"))["`compute`"]
    settings = set(km.Program("any", {"writer": print}).compute)
    assert {name for name in quoted(said) if name.islower()} == settings
    source = "".join(it.read_text("utf-8") for it in (ROOT / "komorebi_lite").rglob("*.py"))
    idle = [
        quoted(sentence) for sentence in said.split(". ") if re.search("changes? nothing", sentence)
    ]
    assert set().union(*idle) == {name for name in settings if f'["{name}"]' not in source}


def test_the_views_are_those_that_their_page_lists():
    named = {code.split("(")[0] for code in quoted(section("views.md", "The views"))}
    views = {name for name in km.views.__all__ if name.islower()}
    tabled = {call.split("(")[0] for call in first_column(PAGES[DOCS / "views.md"], "Call")}
    assert tabled <= views <= named


@pytest.mark.parametrize(
    ("program", "app", "pages"),
    [
        ("komorebi-course", "course.cli:app", ["students.md", "authors.md"]),
        ("komorebi-grade", "autograder.cli:app", ["instructors.md"]),
    ],
)
def test_a_programs_commands_and_options_are_those_of_its_pages(program, app, pages):
    commands = typer.main.get_command(pkgutil.resolve_name(app)).commands
    everywhere = "\n".join(PAGES.values())
    assert set(re.findall(rf"{program} +(\w+)", everywhere)) == set(commands)
    text = "\n".join(PAGES[DOCS / page] for page in pages)
    text = re.sub(r"\b(sudo|mkdir|nbgrader collect|wsl) [^`\n]*", "", text)
    written = set(re.findall(r"(?<=[ `])(?<!python )--?[a-z][a-z-]*", text))
    options = [
        {*it.opts, *it.secondary_opts}
        for command in commands.values()
        for it in command.params
        if it.param_type_name == "option"
    ]
    assert [spellings for spellings in options if not spellings & written] == []
    assert written <= set().union(*options)
