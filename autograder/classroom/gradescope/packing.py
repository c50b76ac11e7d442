"""`gradescope`: a zip of two scripts, the lessons' masters, and this package as it is installed."""

import base64
import hashlib
import io
import json
import stat
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib import metadata, resources
from pathlib import Path

from autograder.classroom.folder import FORMAT, SETTINGS, CourseFolder, files_in
from autograder.classroom.masters import Master
from autograder.files import write_whole
from autograder.matching.reference import Reference
from autograder.sandbox.limits import Limits

COURSE = "course"
"""The zip's course folder. It needs no secret, since each master holds its own seeds."""
_DISTRIBUTION, _PACKAGES = "komorebi-lite", ("autograder", "course", "komorebi_lite")
_PINNED = ("numpy", "ml_dtypes", "greenlet", "ipython", "nbgrader", "ziglang", "unicorn")
_SCRIPTS = ("setup.sh", "run_autograder")
_FOR_THIS_MACHINE = (".so", ".pyd")
_WHEEL = "Wheel-Version: 1.0\nGenerator: komorebi-grade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_autograder(
    folder: CourseFolder, names: Sequence[str], limits: Limits, to: Path
) -> Iterator[str]:
    """Write the zip, and say what to set in Gradescope."""
    masters = [Master(folder, name) for name in names]
    files = {name: Path(__file__).with_name(name).read_text("utf-8").encode() for name in _SCRIPTS}
    files["python-version.txt"] = f"{sys.version_info.major}.{sys.version_info.minor}\n".encode()
    files["constraints.txt"] = "".join(_installed_requirements()).encode()
    files |= {f"{COURSE}/{name}": it for name, it in _course_files(folder, names, limits).items()}
    write_whole(to, _zipped(files | _wheel()))
    yield f"{to} grades {', '.join(names)}. It holds the hidden seeds: keep it from students."
    points = sum(sum(points_of(master, "check").values()) for master in masters)
    yield f"In Gradescope, set Autograder Points to {points:g}."
    if written := [it for master in masters for it in points_of(master, "written").items()]:
        listed = ", ".join(f"{name} ({worth:g})" for name, worth in written)
        yield f"Enable manual grading, and add a question for each written answer: {listed}."


def points_of(master: Reference, role: str) -> dict[str, float]:
    return {cell.name: master.points[cell.name] for cell in master.cells if cell.role == role}


def _course_files(folder: CourseFolder, names: Sequence[str], limits: Limits) -> dict[str, bytes]:
    files, editions = {}, []
    for name in names:
        source = folder.place("source", name)
        for file in files_in(source):
            files[f"source/{name}/{file.relative_to(source).as_posix()}"] = file.read_bytes()
        earlier = (folder.root / "replaced" / "source").glob(f"{name}-*.ipynb")
        for file in sorted(earlier, key=lambda file: file.stat().st_mtime_ns):
            editions.append(f"replaced/source/{file.name}")
            files[editions[-1]] = file.read_bytes()
    settings = {
        "format": FORMAT,
        "version": folder.settings["version"],
        "lessons": list(names),
        "lost": {name: folder.lost(name) for name in names},
        "limits": asdict(limits),
        "oldest_first": editions,
    }
    return files | {SETTINGS: json.dumps(settings, indent=1).encode()}


def _installed_requirements() -> Iterator[str]:
    """Another NumPy or compiler could give other numbers, and so other marks."""
    for name in _PINNED:
        for found in metadata.distributions(name=name):
            yield f"{found.name}=={found.version.partition('+')[0]}\n"
            break


def _wheel() -> dict[str, bytes]:
    """No index has this package, and an installed one has no project file to build from."""
    installed, files = metadata.distribution(_DISTRIBUTION), {}
    for package in _PACKAGES:
        root = Path(str(resources.files(package)))
        for file in files_in(root):
            if file.suffix not in _FOR_THIS_MACHINE:
                files[file.relative_to(root.parent).as_posix()] = file.read_bytes()
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{installed.version}"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(it)},{len(it)}\n" for name, it in files.items()]
    files[f"{stem}.dist-info/RECORD"] = f"{''.join(record)}{stem}.dist-info/RECORD,,\n".encode()
    return {f"{stem}-py3-none-any.whl": _zipped(files)}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _zipped(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the modes count wherever the zip is made.
            entry.external_attr = (stat.S_IFREG | (0o755 if name in _SCRIPTS else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
