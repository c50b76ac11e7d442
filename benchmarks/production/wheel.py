"""The ttnn wheel's C++ sources (Apache-2.0), fetched once into the cache."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from komorebi_lite.cpp.compiler import cache_folder

VERSION = "0.81.1"
SHA256 = "cc6df66162c8b5f5a5eb7347fe687b6095bf57bd64f9ba1be3d9b7f42e01d64f"
_DOWNLOAD = """
    -m pip download --quiet --no-deps --only-binary :all: --require-hashes -r wanted.txt
    --python-version 3.12 --platform manylinux_2_34_x86_64
""".split()  # noqa: SIM905
_SOURCES = "ttnn/ttnn/cpp/"


def include_path() -> Path:
    """The folder from which the kernels include each other's headers."""
    kept = cache_folder() / f"ttnn-{VERSION}-{SHA256[:8]}"
    if not kept.is_dir():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as name:
            _fetch(Path(name))
            # Another process may have got there first.
            if not kept.is_dir():
                Path(name, _SOURCES).rename(kept)
    return kept


def operations() -> Path:
    return include_path() / "ttnn" / "operations"


def _fetch(folder: Path) -> None:
    (folder / "wanted.txt").write_text(f"ttnn=={VERSION} --hash=sha256:{SHA256}\n", "utf-8")
    subprocess.run([sys.executable, *_DOWNLOAD], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder, [it for it in wheel.namelist() if it.startswith(_SOURCES)])
