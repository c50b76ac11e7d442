"""What an install brings."""

import subprocess
import sys
import tomllib

import yaml

from tests.places import ROOT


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
