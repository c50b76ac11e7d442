"""What the grader tells the instructor about one submission."""

from typing import NamedTuple

TAMPERING, LOOK, LIMIT, REPAIRED = "tampering", "look", "limit", "repaired"


class Note(NamedTuple):
    kind: str
    text: str
