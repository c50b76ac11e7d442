"""Draw the manual's pictures again: `python docs/pictures/draw.py`."""

import configparser
from pathlib import Path

import numpy as np

from course.given import naive
from komorebi_lite import views
from komorebi_lite.views.colours import AMBER, BLUE, PANEL, PURPLE, RULE, TINT
from komorebi_lite.views.drawing import MARGIN, RIGHT, WIDTH, Drawing

ROOT = Path(__file__).parents[2]
PANEL_WIDTH, BOX_WIDTH, BOX_HEIGHT, GAP = 350, 80, 24, 22


def timeline() -> views.Picture:
    outcome = naive.run(np.ones((32, 96)), np.ones((96, 64)))
    return views.timeline(outcome, title="Six tile products on one core")


def layers_of(package: str) -> list[list[str]]:
    """The package's folders, top layer first, as its contract in `.importlinter` has them."""
    contracts = configparser.ConfigParser()
    contracts.read(ROOT / ".importlinter", encoding="utf-8")
    (layers,) = (it["layers"] for it in contracts.values() if it.get("containers") == package)
    place = ROOT.joinpath(*package.split("."))
    rows = [
        [name for name in line.replace("|", " ").split() if (place / name / "__init__.py").exists()]
        for line in layers.splitlines()
    ]
    return [row for row in rows if row]


def draw_package(drawing: Drawing, package: str, x: float, top: float, hue: str) -> float:
    """Gives the height of the panel's lower edge."""
    rows, middle = layers_of(package), x + PANEL_WIDTH / 2
    height = 24 + len(rows) * (BOX_HEIGHT + GAP)
    drawing.rect(x, top, PANEL_WIDTH, height, PANEL, stroke=RULE, radius=6)
    drawing.text(x + 10, top + 16, package.replace(".", "/") + "/", bold=True)
    for depth, row in enumerate(rows):
        y = top + 34 + depth * (BOX_HEIGHT + GAP)
        if depth:
            drawing.arrow([(middle, y - GAP + 3), (middle, y - 3)])
        for place, name in enumerate(row):
            left = middle + (place - len(row) / 2) * (BOX_WIDTH + 4) + 2
            drawing.box(left, y, BOX_WIDTH, BOX_HEIGHT, name, hue, TINT)
    return top + height


def folders() -> views.Picture:
    drawing = Drawing("The folders", "Each may import those below it, and none beside it.")
    below = draw_package(drawing, "course", (WIDTH - PANEL_WIDTH) / 2, drawing.y, PURPLE)
    columns = [
        ("komorebi_lite", "card", MARGIN, BLUE),
        ("autograder", "classroom", RIGHT - PANEL_WIDTH, AMBER),
    ]
    for package, opened, x, hue in columns:
        middle = x + PANEL_WIDTH / 2
        drawing.arrow([((middle + WIDTH / 2) / 2, below + 3), (middle, below + 33)])
        bottom = draw_package(drawing, package, x, below + 36, hue)
        drawing.text(x + 10, bottom + 22, f"Inside {opened}:")
        bottom = draw_package(drawing, f"{package}.{opened}", x, bottom + 34, hue)
        drawing.y = max(drawing.y, bottom + 8)
    return drawing.finish("course imports komorebi_lite and autograder, which are independent.")


if __name__ == "__main__":
    for draw in (timeline, folders):
        draw().save(Path(__file__).with_name(f"{draw.__name__}.svg"))
