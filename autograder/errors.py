"""Mistakes that an author or an instructor must put right. The message says what."""


class LessonError(ValueError):
    """A lesson's source is not as docs/authors.md describes."""


class ClassroomError(ValueError):
    """A course folder, a download or a command's options cannot be used as they are."""
