"""The points that an exercise's heading shows."""

import re

HEADING = re.compile(r"(?m)^### Exercise.*$")
HEADING_WITH_POINTS = re.compile(r"(?m)^(### Exercise.*)\([\d.]+ points?\)$")


def with_points_added(text: str, points: float) -> str:
    return HEADING.sub(rf"\g<0> {_worth(points)}", text)


def with_points_changed(text: str, points: float) -> str:
    """A heading that shows no points is left so."""
    return HEADING_WITH_POINTS.sub(rf"\1{_worth(points)}", text)


def _worth(points: float) -> str:
    return f"({points:g} point{'' if points == 1 else 's'})"
