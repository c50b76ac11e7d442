"""What a notebook may use, and the words for having used more."""

import signal
from dataclasses import dataclass

MOST_PROCESSES = 32
MOST_FILE_MEGABYTES = 1024
OUT_OF_MEMORY, TOO_MANY_PROCESSES, TOO_MANY_FILES = 201, 202, 203
"""A session's end is reported as one of these, or as the signal that killed it."""


@dataclass(frozen=True)
class Limits:
    cell_seconds: float
    memory_megabytes: int

    @property
    def too_slow(self) -> str:
        return f"ran past the limit of {self.cell_seconds:g} seconds"

    @property
    def too_large(self) -> str:
        return f"ran past the limit of {self.memory_megabytes} MB of memory"

    def words_for(self, *ends: int | None) -> str:
        known = {
            signal.SIGPROF: self.too_slow,
            OUT_OF_MEMORY: self.too_large,
            TOO_MANY_PROCESSES: f"started more than {MOST_PROCESSES} processes",
            TOO_MANY_FILES: f"wrote more than {MOST_FILE_MEGABYTES} MB of files",
        }
        return next((known[end] for end in ends if end in known), "ended the Python process")
