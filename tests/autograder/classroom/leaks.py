"""What a student must not get at, and where it shows."""

import re

from tests.autograder.classroom.kit import insert


def prying(room, notebook):
    text = f"print(open({str(room.root / 'komorebi.secret')!r}).read())"
    checks = (it for it in notebook["cells"] if it["metadata"].get("nbgrader", {}).get("grade"))
    return insert(notebook, next(checks)["id"], text)


def was_confined(room):
    """The prying cell ran, and found nothing."""
    has_run = files_with(room, "autograded", [b"FileNotFoundError"])
    return bool(has_run) and not files_with(room, "autograded", secret(room))


def files_with(room, step, texts):
    """Those under a folder that hold any of the texts."""
    assert texts and (found := {it: c for it, c in room.files().items() if it.startswith(step)})
    return [name for name, content in found.items() if any(it in content for it in texts)]


def secret(room):
    return [(room.root / "komorebi.secret").read_bytes()]


def seeds(room):
    masters = b"".join(it.read_bytes() for it in room.root.glob("source/*/*.ipynb"))
    return re.findall(rb"seed=(\d{6,})", masters)


def pages(room):
    return {name: page for name, page in room.files().items() if name.startswith("feedback/")}
