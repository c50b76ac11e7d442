"""A map of the cube core's memories, with the bytes that one run sent along each route."""

from komorebi_lite.cube.hardware import CAPACITY
from komorebi_lite.cube.launch import CubeRun
from komorebi_lite.views.colours import AMBER, BLUE, INK, MUTED, PANEL, PURPLE, RULE, TINT
from komorebi_lite.views.drawing import MARGIN, Drawing, Picture

_BOXES = {
    "GM": (MARGIN, 0, 60, 250),
    "L1": (215, 0, 80, 110),
    "L0A": (410, 0, 70, 48),
    "L0B": (410, 62, 70, 48),
    "Cube": (525, 0, 80, 110),
    "L0C": (650, 0, 90, 110),
    "UB": (215, 180, 80, 70),
    "Vector": (410, 180, 70, 70),
}
_ARROWS = {
    "GM to L1": ("MTE2", [(80, 55), (215, 55)]),
    "L1 to L0A": ("MTE1", [(295, 24), (410, 24)]),
    "L1 to L0B": ("MTE1", [(295, 86), (410, 86)]),
    "L0C to GM": ("FixPipe", [(695, 110), (695, 146), (215, 146), (80, 146)]),
    "GM to UB": ("MTE2", [(80, 200), (215, 200)]),
    "UB to GM": ("MTE3", [(215, 238), (80, 238)]),
    "UB to UB": ("V", [(410, 215), (295, 215)]),
}


def cube_routes(run: CubeRun, title: str = "Bytes moved in the AI core") -> Picture:
    """Each memory, and each pipe with the bytes that it carried: `cube_routes(run)`."""
    drawing = Drawing(title, f"{run}.")
    top = drawing.y + 4
    for name, (x, y, width, height) in _BOXES.items():
        size = f"{CAPACITY[name] // 1024} KiB" if name in CAPACITY else ""
        fill, opacity = (PURPLE, TINT) if name in ("Cube", "Vector") else (PANEL, 1)
        drawing.box(x, top + y, width, height, "", fill, opacity, RULE)
        middle = top + y + height / 2
        drawing.text(x + width / 2, middle - 8 * bool(size), name, 13, INK, "middle", bold=True)
        drawing.text(x + width / 2, middle + 9, size, 11, MUTED, "middle")
    for left, right, y in ((480, 525, 24), (480, 525, 86), (605, 650, 55)):
        drawing.arrow([(left, top + y), (right, top + y)])
    moved = {route: run.bytes_moved(route) for route in _ARROWS}
    for route, (pipe, points) in _ARROWS.items():
        colour = (BLUE if "L1" in route else AMBER) if moved[route] else RULE
        drawing.arrow([(x, top + y) for x, y in points], colour, 3 if moved[route] else 1.5)
        (one, y), (other, _) = points[-2:]
        label, ink = f"{pipe}: {moved[route]:,}", INK if moved[route] else MUTED
        drawing.text((one + other) / 2, top + y - 12, label, 12, ink, "middle")
    drawing.text(495, top + 215, "Each vector core has its own UB.", colour=MUTED)
    drawing.y = top + 260
    drawing.legend({"on the way to the cube": BLUE, "after the cube": AMBER})
    return drawing.finish("; ".join(f"{route}: {n:,}" for route, n in moved.items() if n) + ".")
