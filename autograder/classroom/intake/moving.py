"""Work that lies under a stand-in or the wrong student goes to its owners, with its marks."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from nbgrader.api import Gradebook, SubmittedAssignment

from autograder.classroom.allowances import pass_on
from autograder.classroom.folder import CourseFolder
from autograder.classroom.people import People
from autograder.files import unused_name


def retire(folder: CourseFolder, people: People, stood_for: Mapping[str, str]) -> Iterator[str]:
    """For the stand-ins whom a roster has explained."""
    for stand_in, student in stood_for.items():
        old, new = people.by_id[stand_in], people.by_id[student]
        new.participants = sorted({*new.participants, *old.participants})
        new.canvas_id = new.canvas_id or old.canvas_id
        pass_on(folder, stand_in, student)
        for lesson in folder.assignments():
            if stand_in in folder.submitters(lesson):
                yield move_work(folder, people, lesson, stand_in, [student])
        if stand_in in people.by_id:
            people.remove(stand_in)


def move_work(
    folder: CourseFolder, people: People, lesson: str, holder: str, owners: Sequence[str]
) -> str:
    """An owner's own hand-in stays. The holder's is kept in `replaced` in any case."""
    held = folder.place("submitted", lesson, holder)
    for owner in owners:
        if not (place := folder.place("submitted", lesson, owner)).exists():
            shutil.copytree(held, place, symlinks=True)
    work = folder.handed_in(lesson, holder)
    heirs = [it for it in owners if folder.handed_in(lesson, it) == work]
    _move_marks(folder, people.gradebook, lesson, holder, heirs)
    kept = unused_name(folder.root / "replaced" / holder / lesson, "moved")
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(held, kept)
    for step in ("submitted", "autograded", "feedback"):
        shutil.rmtree(place := folder.place(step, lesson, holder), ignore_errors=True)
        with suppress(OSError):
            place.parent.rmdir()
    (folder.root / folder.layout.feedback_directory / f"{holder}.html").unlink(missing_ok=True)
    has_work = any(holder in folder.submitters(it) for it in folder.assignments())
    if not has_work and not people.by_id[holder].on_roster:
        people.remove(holder)
    said = f"{lesson}: the work under {holder} belongs to {', '.join(owners)}"
    if heirs:
        return f"{said}, and was moved."
    return f"{said}, who has other work there. It is kept in {kept.relative_to(folder.root)}."


def _move_marks(
    folder: CourseFolder, gradebook: Gradebook, lesson: str, holder: str, heirs: Sequence[str]
) -> None:
    entries = {it.student_id: it for it in gradebook.assignment_submissions(lesson)}
    if holder not in entries:
        return
    for heir in heirs:
        if heir in entries:
            _copy_manual_marks(entries[holder], entries[heir])
    if ungraded := [it for it in heirs if it not in entries]:
        heir = ungraded[0]
        if (graded := folder.place("autograded", lesson, holder)).exists():
            shutil.copytree(graded, folder.place("autograded", lesson, heir), dirs_exist_ok=True)
        entries[holder].student = gradebook.find_student(heir)
        gradebook.db.commit()
        return
    if any(it.manual_score is not None for it in entries[holder].notebooks[0].grades):
        folder.keep_gradebook()
    gradebook.remove_submission(lesson, holder)


def _copy_manual_marks(source: SubmittedAssignment, target: SubmittedAssignment) -> None:
    scores = {it.name: it.manual_score for it in source.notebooks[0].grades}
    comments = {it.name: it.manual_comment for it in source.notebooks[0].comments}
    for grade in target.notebooks[0].grades:
        if grade.manual_score is None and scores.get(grade.name) is not None:
            grade.manual_score, grade.needs_manual_grade = scores[grade.name], False
    for comment in target.notebooks[0].comments:
        comment.manual_comment = comment.manual_comment or comments.get(comment.name)
