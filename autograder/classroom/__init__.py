"""The work behind `komorebi-grade`, in nbgrader's own folders and gradebook."""

OWN_CHECKS = "checks"
"""The folder, beside its notebook, that holds the checks of an instructor's own lesson."""


class ClassroomError(ValueError):
    """Something that the instructor must put right. The message says what."""
