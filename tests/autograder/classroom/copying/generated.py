"""A generated class of 100, of whom 10 hand in one disguised copy."""

import json
import random
import runpy

from autograder import Right
from autograder.classroom.folder import CourseFolder
from autograder.classroom.masters import Master
from autograder.lessons.catalog import installed_course
from autograder.lessons.rehearsal import solution_texts
from autograder.lessons.stubs import solution_of
from tests.autograder.classroom.copying.disguises import disguised
from tests.autograder.classroom.copying.honest import Student
from tests.autograder.classroom.kit import cell, lay_out

FIRST, ANY_SHAPE, METAL = "build-first", "build-any-shape", "build-metal"
LESSONS = ("25_a_whole_matmul", "26_ragged_edges_and_transposes", "41_kernels_in_cpp")


def published(exercise):
    lesson = installed_course().lesson_of(exercise)
    return solution_texts(
        lesson, next(it for it in lesson.cells if it.role == "check" and it.id == exercise)
    )


def generated_class(seed, is_rewritten=False):
    """Each student's cells by exercise, and whom each copier copied: "" is the solution."""
    rng, work = random.Random(seed), {}
    for name in (f"s{number:03}" for number in range(100)):
        student = Student(rng)
        work[name] = {FIRST: [student.matmul()], METAL: student.metal()}
    plain = {name: own[FIRST] for name, own in work.items()}
    names = rng.sample(sorted(work), 16)
    others = runpy.run_path(str(installed_course().lesson_of(FIRST).folder / "wrong.py"))["ANSWERS"]
    unusual = next(it.code for it in others if isinstance(it, Right) and it.code)
    sources = dict(zip(names[:10], [""] * 5 + names[10:15], strict=True))
    for (copier, source), exercise in zip(
        sources.items(), [FIRST, METAL, FIRST, FIRST, METAL] * 2, strict=True
    ):
        cells = work[source][exercise] if source else published(exercise)
        plain[copier] = cells if exercise == FIRST else plain[copier]
        work[copier][exercise] = [disguised(it, rng, is_rewritten) for it in cells]
    for name, own in work.items():
        # One in four takes the course's working answer, as the lesson offers.
        start = published(FIRST) if rng.random() < 0.25 else plain[name]
        text = Student(rng).any_shape(start[0])
        own[ANY_SHAPE] = [text if plain[name] == own[FIRST] else disguised(text, rng)]
    work[names[15]][FIRST] = [unusual]
    return work, sources


def hand_in(room, work, step="autograded"):
    """As if graded. To every other exercise, everyone has hit on exactly the published answer."""
    for lesson in LESSONS:
        master, answers = Master(CourseFolder(room.root), lesson), {}
        for check in (it.name for it in master.cells if it.role == "check"):
            answers[check] = [master.cells[at] for at in master.answers_to(check)]
        notebook = room.blank(lesson)
        for student, own in work.items():
            for check, cells in answers.items():
                is_long = check in (FIRST, ANY_SHAPE, METAL)
                usual = [it.released if is_long else solution_of(it.node.source) for it in cells]
                for it, text in zip(cells, own.get(check, usual), strict=True):
                    cell(notebook, it.node.id)["source"] = text
            room.file("submitted", student, lesson).parent.mkdir(parents=True, exist_ok=True)
            lay_out(room.root, {room.file(step, student, lesson): json.dumps(notebook)})
