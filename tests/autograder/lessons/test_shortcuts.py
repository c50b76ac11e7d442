"""Each kind of shortcut, planted in a small check, is found, and a sound check has none."""

import inspect
from types import SimpleNamespace

import pytest

import komorebi_lite as km
from autograder import Failure, exercise
from autograder.lessons.shortcuts import public_functions, shortcuts
from course import SHIPPED
from course.given import ladder, naive


def area(width, height):
    return width * height


def check_of(draw):
    @exercise("area", {"one": {}, "two": {}})
    def judge(trial, answer):
        width, height = draw(trial.rng)
        if answer(width, height) != width * height:
            raise Failure("wrong")

    return lambda answers, seed: judge.attempt(answers, {}, seed).verdict.status == "passed"


def drawn(rng):
    return rng.integers(2, 1000, 2).tolist()


def found(draw, *ready_made):
    return list(shortcuts(check_of(draw), [area], [...], ready_made, (1, 2)))


def test_a_sound_check_has_no_shortcut():
    assert found(drawn, lambda a, b: a + b, lambda a: a, lambda a, b: 1 // 0) == []


def test_a_ready_made_function_is_found_as_it_is():
    def times(a: int, b: int, scale: int = 1):
        return a * b * scale

    (problem,) = found(drawn, times)
    assert "times, already supplied" in problem


@pytest.mark.parametrize("name", ["values", "cycles"])
def test_a_ready_made_function_is_found_behind_a_wrapper(name):
    def run(a, b):
        return SimpleNamespace(**{"values": 0, "cycles": 0, name: a * b})

    (problem,) = found(drawn, run)
    assert f"run(...).{name}" in problem


def test_a_table_is_found_when_the_cases_are_not_drawn():
    (problem,) = found(lambda rng: (3, 4))
    assert "area is a table of the visible ones, looked up by its arguments" in problem


def test_a_table_is_found_when_what_is_drawn_does_not_matter():
    (problem,) = found(lambda rng: (int(rng.integers(1000)), 0))
    assert "argument 2 alone" in problem


def test_a_function_that_is_given_nothing_has_no_table():
    assert not list(shortcuts(lambda it, seed: it[0]() == 7, [lambda: 7], [...], [], (1,)))


def test_kernels_from_different_modules_are_tried_together():
    def reader(core: km.Reader):
        naive.reader(core)

    def passes(kernels, seed):
        @exercise("kernels", {"one": {}})
        def judge(trial, reader, compute):
            a = trial.rng.integers(-1, 2, (32, 32))
            if (naive.run(a, a, reader=reader, compute=compute).values != a @ a).any():
                raise Failure("wrong")

        return judge.attempt(kernels, {}, seed).verdict.status == "passed"

    ready_made = [reader, naive.compute, naive.writer]
    (problem,) = shortcuts(passes, [naive.reader, naive.compute], [..., ...], ready_made, (1,))
    assert "reader, course.given.naive.compute" in problem


def test_the_sweep_holds_the_librarys_public_functions_and_the_courses():
    shipped = public_functions(SHIPPED)
    library = [it for it in map(vars(km).get, km.__all__) if inspect.isfunction(it)]
    assert {*library, naive.reader, ladder.result} - {km.recording} <= set(shipped)
