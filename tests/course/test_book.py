"""The course as one book, read without running it."""

import json
import re
from collections import Counter

import pytest

from course import COURSE, NOTEBOOKS
from course.building import course_files, is_stale, terms_of

LESSONS = list(COURSE.lessons.values())
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)


def prose(lesson):
    return "\n\n".join(cell.text for cell in lesson.cells if cell.role in ("text", "terms"))


def test_the_course_is_whole_and_no_id_is_used_twice():
    assert [lesson.number for lesson in LESSONS][:42] == list(range(1, 43))
    ids = Counter(cell.id for lesson in LESSONS for cell in lesson.cells if cell.points)
    assert max(ids.values()) == 1
    assert sum(len(lesson.points) for lesson in LESSONS) >= 126


@each_lesson
def test_a_lesson_has_its_heading_exercises_hints_pictures_and_close(lesson):
    roles = Counter(cell.role for cell in lesson.cells)
    assert f"lesson {lesson.number} of " in lesson.cells[0].text
    assert roles["check"] >= 3
    assert roles["hints"] >= 1
    assert any("views." in cell.text for cell in lesson.cells if cell.role == "demo")
    assert "## Common mistakes" in prose(lesson)
    assert roles["written"] == (lesson.number in (7, 11, 23, 32, 38, 42))


def test_each_lesson_links_to_the_next():
    for lesson, following in zip(LESSONS[:41], LESSONS[1:], strict=False):
        assert f"({following.name}.ipynb)" in lesson.cells[-1].text, lesson.name


def test_links_resolve_and_name_the_lesson_that_they_lead_to():
    for file in NOTEBOOKS.glob("*.ipynb"):
        text = "".join(line for c in json.loads(file.read_bytes())["cells"] for line in c["source"])
        for label, target in re.findall(r"\[([^\]]*)\]\(([^)#]+\.ipynb)", text):
            assert (NOTEBOOKS / target).exists(), f"{file.name} links to {target}"
            for number in re.findall(r"[Ll]esson\s(\d+)", label):
                assert int(number) == int(target[:2]), f"{file.name}: {label}"


def test_no_solution_hidden_test_or_output_reaches_a_student():
    for file in NOTEBOOKS.glob("*.ipynb"):
        text = file.read_text(encoding="utf-8")
        assert not re.search(r"SOLUTION|STARTER|HIDDEN TESTS|output_type|\{\{", text), file.name


def test_the_glossary_is_current_and_defines_each_term_once():
    terms = [term.split("**")[1].lower() for lesson in LESSONS for term in terms_of(lesson)]
    assert [term for term, count in Counter(terms).items() if count > 1] == []
    assert [file.name for file, text in course_files().items() if is_stale(file, text)] == []


def test_no_paragraph_appears_in_two_lessons():
    paragraphs = Counter(
        paragraph
        for lesson in LESSONS
        for paragraph in {" ".join(text.split()) for text in prose(lesson).split("\n\n")}
        if len(paragraph.split()) > 12
    )
    assert [paragraph for paragraph, count in paragraphs.items() if count > 1] == []
