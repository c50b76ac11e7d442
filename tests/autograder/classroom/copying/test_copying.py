"""The report shows disguised copies, and leaves honest agreement out."""

import json
import random

import pytest

from autograder.classroom.copying.likeness import FEWEST_LINES
from autograder.classroom.copying.traits import traits_of
from autograder.classroom.folder import DOWNLOADS, CourseFolder
from autograder.classroom.results.alike import Alike
from tests.autograder.classroom.copying.disguises import disguised
from tests.autograder.classroom.copying.generated import (
    ANY_SHAPE,
    FIRST,
    LESSONS,
    METAL,
    generated_class,
    hand_in,
    published,
)
from tests.autograder.classroom.copying.honest import Student
from tests.autograder.classroom.kit import Class, cell, insert, lay_out

MATMUL = LESSONS[0]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("copying")
    Class(root).run("init", ".", "--lessons", ",".join(LESSONS))
    return root


@pytest.fixture
def room(course, tmp_path):
    return Class(lay_out(tmp_path, Class(course).files()))


def found(room):
    return Alike(CourseFolder(room.root), LESSONS).groups


def named(room):
    return {it for group in found(room) if not group.is_usual for it in group.students}


def own_matmul(seed):
    return Student(random.Random(seed)).matmul()


@pytest.mark.parametrize("seed", [1000, 1001])
def test_nine_of_ten_copies_are_found_in_a_class_of_100_and_at_most_two_others_named(room, seed):
    work, sources = generated_class(seed)
    hand_in(room, work)
    students = named(room)
    assert len(students & sources.keys()) >= 9
    assert len(students - sources.keys() - set(sources.values())) <= 2


def test_a_disguise_leaves_every_trait_of_python_and_of_cpp():
    for text in [*published(FIRST), *published(METAL)]:
        traits = traits_of([text]).keys()
        assert len(traits) >= 5
        for seed in range(10):
            assert traits <= traits_of([disguised(text, random.Random(seed))]).keys()


def test_another_operation_is_another_trait():
    for text, old, new in [
        (*published(FIRST), "k * Nt", "k * Kt"),
        (published(METAL)[0], "+", "-"),
    ]:
        assert traits_of([text]).keys() - traits_of([text.replace(old, new)]).keys()


@pytest.mark.parametrize(
    "text",
    [
        "def f(:",
        "x = 1\0",
        "(" * 5000,
        "x" + " + x" * 20_000,
        "%%kernel k\nkernel_main" + "{" * 5000,
    ],
    ids=range(5),
)
def test_a_cell_that_cannot_be_read_has_no_traits_and_spoils_no_other(text):
    assert traits_of([text, own_matmul(0)]).keys() == traits_of([own_matmul(0)]).keys()


def test_short_answers_repairs_and_the_step_that_a_cell_starts_from_are_left_out(room):
    start = {ANY_SHAPE: published(ANY_SHAPE)}
    hand_in(room, {"ada": start, "bob": start})
    assert not found(room)


def test_a_copy_is_told_where_it_was_made_and_not_again_in_the_next_step(room):
    work = {FIRST: [own_matmul(1)], ANY_SHAPE: [Student(random.Random(1)).any_shape(own_matmul(1))]}
    hand_in(room, {"ada": work, "bob": work, "eve": {FIRST: [own_matmul(2)]}})
    assert [(it.question.exercise, it.students) for it in found(room)] == [(FIRST, ["ada", "bob"])]


def test_a_groups_members_are_not_copies_of_each_other(room):
    hand_in(room, {it: {FIRST: [own_matmul(1)]} for it in ("ada", "bob")})
    for student in ("ada", "bob"):
        room.file("submitted", student, MATMUL).with_name(DOWNLOADS).write_text('{"group": "A"}')
    assert not found(room)


def test_what_the_whole_class_shares_is_counted_and_names_nobody(room):
    hand_in(room, {f"s{it}": {FIRST: published(FIRST)} for it in range(60)})
    told = "\n".join(Alike(CourseFolder(room.root), LESSONS).lines())
    assert "60 students are like the published solution" in told and "s59" not in told


def test_the_report_shows_copies_as_text_wherever_they_were_put_and_changes_no_mark(room):
    (solution,) = published(FIRST)
    copies = {
        "ada": disguised(solution, random.Random(0)) + "\n# </pre><script>alert(1)</script>",
        "bob": "from mine import matmul",
        "eve": "matmul = matmul",
        "ian": own_matmul(3),
    }
    for student, text in copies.items():
        notebook = room.blank(MATMUL)
        cell(notebook, f"{FIRST}-answer")["source"] = text
        if student == "eve":
            insert(notebook, f"{FIRST}-answer", solution)
        room.hand_in(student, {f"{MATMUL}.ipynb": notebook, "mine.py": solution}, MATMUL)
    room.hand_in("zoe", json.dumps(notebook)[:900].encode(), MATMUL)
    room.run("autograde")
    marks = room.scores(MATMUL)
    assert f"{FIRST}, like the published solution: ada, bob, eve.\n" in room.run("report")
    page = (room.root / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count('class="sides"') == 3 and page.count("<mark>") > 6 * FEWEST_LINES
    assert room.scores(MATMUL) == marks


@pytest.mark.slow
def test_the_generated_answers_and_the_disguised_copies_are_right_answers(room):
    work, sources = generated_class(1000)
    hand_in(room, {it: work[it] for it in [*list(sources)[4:6], "s000"]}, "submitted")
    room.run("autograde")
    room.run("export")
    assert all(own[it] for own in room.marks().values() for it in (FIRST, ANY_SHAPE, METAL))
