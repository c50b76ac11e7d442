"""What the grader tells the instructor about one submission."""

from typing import NamedTuple

TAMPERING, LOOK, LIMIT, REPAIRED = "tampering", "look", "limit", "repaired"
"""Nothing is noted as tampering now that none can change a mark, but stored records hold it."""


class Note(NamedTuple):
    kind: str
    text: str
