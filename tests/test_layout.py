"""The project's shape: which package may import which, and what an install brings."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
BASE = {"komorebi_lite.engine", "komorebi_lite.numerics"}
MACHINES = {"komorebi_lite.workgroups", "komorebi_lite.cube", "komorebi_lite.tensor_core"}
MAY_IMPORT = {
    "komorebi_lite.engine": set(),
    "komorebi_lite.numerics": set(),
    "komorebi_lite.card": BASE,
    "komorebi_lite.cpp": BASE | {"komorebi_lite.card"},
    "komorebi_lite.views": BASE | MACHINES | {"komorebi_lite.card"},
    "autograder": set(),
    **dict.fromkeys(MACHINES, BASE),
}
MAY_IMPORT_IN_A_FUNCTION = {
    "komorebi_lite.card": {"komorebi_lite.cpp", "komorebi_lite.views"},
    **{machine: {"komorebi_lite.views"} for machine in MACHINES},
}


def part_of(module):
    words = module.split(".")
    return ".".join(words[:2]) if words[0] == "komorebi_lite" else words[0]


def imported_parts(node, in_function=False):
    if isinstance(node, ast.Import):
        yield from ((part_of(alias.name), in_function) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        yield from ((part_of(f"{node.module}.{a.name}"), in_function) for a in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported_parts(child, in_function or isinstance(node, ast.FunctionDef))


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_imports_run_one_way(part):
    place = ROOT.joinpath(*part.split("."))
    files = list(place.rglob("*.py")) if place.is_dir() else [place.with_suffix(".py")]
    forbidden = [
        f"{file.relative_to(ROOT)} imports {other}"
        for file in files
        for other, in_function in imported_parts(ast.parse(file.read_text(encoding="utf-8")))
        if other.startswith(("komorebi_lite", "autograder", "course"))
        and other not in MAY_IMPORT[part] | {part}
        and not (in_function and other in MAY_IMPORT_IN_A_FUNCTION.get(part, ()))
    ]
    assert files
    assert forbidden == []


def test_importing_the_emulator_loads_only_three_libraries():
    script = (
        "import sys; before = set(sys.modules); import komorebi_lite;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    public = {name for name in loaded.split() if not name.startswith(("_", "cython"))}
    assert public == {"komorebi_lite", "numpy", "ml_dtypes", "greenlet"}


def test_binder_and_conda_users_get_the_same_environment():
    # Binder ignores the root file once there is a binder folder.
    assert (ROOT / "binder/environment.yml").read_text() == (ROOT / "environment.yml").read_text()


def test_the_conda_environment_holds_what_pip_would_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    *conda, from_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = {name.replace("-base", "") for name in conda if not name.startswith(("python", "pip"))}
    assert listed == set(project["dependencies"])
    assert from_pip["pip"] == project["optional-dependencies"]["cpp"]
