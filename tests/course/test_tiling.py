"""Part 4's ladder of matmuls, and the judge of its exercises."""

import runpy
from collections import Counter
from functools import partial

import numpy as np
import pytest

from autograder import Failure, Right, Trial
from autograder.lessons.rehearsal import answer_cells, answers_from, solution_texts
from autograder.lessons.stubs import stub_of
from course import COURSE
from course.given import blocked, grid, ladder, matmul, multicast, naive, ragged
from course.given.matmul import LEFT, OUT, RIGHT, Job
from course.kit.judges.matmul import judge_product, operands, tiles_read
from komorebi_lite import SrcOrder

STEPS = {
    "naive": naive.run,
    "ragged": lambda a, b, **options: ragged.run(a, b.T, **options),
    "blocked": partial(blocked.run, block=(3, 2)),
    "grid": partial(grid.run, shape=(2, 3)),
    "grid in blocks": partial(grid.run, shape=(2, 7), block=(2, 1)),
    "multicast": partial(multicast.run, shape=(3, 4)),
    "multicast of A": partial(multicast.run, shape=(2, 3), read=multicast.read_sharing_a),
}
# 5 x 3 x 7 tiles, which none of those blocks or grids divides.
RAGGED = (150, 70, 200)


def trial():
    return Trial("a case", np.random.default_rng(0), limits={})


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("shape", [RAGGED, (1, 1, 1), (33, 130, 7)])
def test_every_step_equals_numpy_on_any_shape_and_leaves_nothing_behind(step, shape):
    a, b = operands(np.random.default_rng(1), shape)
    outcome = STEPS[step](a, b, commands=3)
    np.testing.assert_array_equal(outcome.values, a @ b)
    assert outcome.trace.notes == []


def test_operands_that_do_not_fit_together_are_refused():
    with pytest.raises(ValueError, match="A has 40 columns and B has 50 rows"):
        naive.run(np.ones((32, 40)), np.ones((50, 32)))


@pytest.mark.parametrize(
    ("step", "passes_over_a", "passes_over_b"),
    [("naive", 7, 5), ("blocked", 4, 2), ("grid", 3, 2), ("multicast of A", 1, 2)],
)
def test_traffic_equals_the_lessons_formula(step, passes_over_a, passes_over_b):
    outcome = judge_product(trial(), STEPS[step], RAGGED)
    reads = 5 * 3 * passes_over_a, 3 * 7 * passes_over_b
    assert (tiles_read(outcome, "A"), tiles_read(outcome, "B")) == reads
    assert outcome.trace.dram_bytes == 2048 * (sum(reads) + 5 * 7)


def test_with_multicast_each_input_tile_leaves_dram_once():
    trace = judge_product(trial(), STEPS["multicast"], RAGGED).trace
    sources = [span.subject[0] for span in trace.spans if span.state == "transfer"]
    reads = Counter((place.holder, place.page) for place in sources if place.memory == "dram")
    assert list(reads.values()) == [1] * (5 * 3 + 3 * 7)


@pytest.mark.slow
def test_each_main_step_beats_the_last_and_multicast_beats_the_first_twenty_times():
    runs = list(ladder.results(32).values())
    for outcome in runs:
        np.testing.assert_array_equal(outcome.values, ladder.A @ ladder.B)
    cycles = [outcome.cycles for outcome in runs]
    assert cycles == sorted(set(cycles), reverse=True)
    assert ladder.floor(60) < ladder.result(31).cycles <= ladder.result(25).cycles / 20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "exercise"),
    [
        (27, "bytes-fewer-barriers"),
        (28, "blocks-best-fit"),
        (29, "grid-tune"),
        (32, "precision-tune"),
    ],
)
def test_a_budget_is_missed_by_the_previous_step_and_met_in_two_ways(number, exercise):
    lesson = next(lesson for lesson in COURSE.lessons.values() if lesson.number == number)
    check = next(cell for cell in lesson.cells if (cell.role, cell.id) == ("check", exercise))

    def verdict(texts):
        answers, limits = answers_from(lesson, check, texts), lesson.budgets.get(exercise, {})
        return lesson.exercises[exercise].attempt(answers, limits).verdict

    # A tuning exercise's starter is the previous step.
    starter = verdict([stub_of(cell.text) for cell in answer_cells(lesson, check)])
    failed = [case for case in starter.cases if case.message]
    assert all(case.message.startswith("Over budget") for case in failed)
    assert starter.status == "failed"
    solution = solution_texts(lesson, check)
    variants = runpy.run_path(str(lesson.folder / "wrong.py"))["ANSWERS"]
    other = next(v for v in variants if isinstance(v, Right) and v.exercise == exercise)
    assert verdict(solution).status == verdict(other.applied_to(solution)).status == "passed"


def reader_of(pages):
    def reader(core):
        for command in core.commands():
            job = Job(*command.args)
            for m, n, k in np.ndindex(job.Mt, job.Nt, job.Kt):
                a_page, b_page = pages(job, m, n, k)
                naive.fetch_pair(core, job.a, a_page, job.b, b_page)

    return {"reader": reader}


def compute_of(order=(LEFT, RIGHT), first_step=0):
    def compute(core):
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=SrcOrder.Reverse)
        core.matmul_init(LEFT, RIGHT)
        for command in core.commands():
            job = Job(*command.args)
            for _ in range(job.Mt * job.Nt):
                core.tile_regs_acquire()
                for k in range(job.Kt):
                    core.cb_wait_front(LEFT, 1)
                    core.cb_wait_front(RIGHT, 1)
                    if k >= first_step:
                        core.matmul_tiles(*order, 0, 0, 0)
                    core.cb_pop_front(LEFT, 1)
                    core.cb_pop_front(RIGHT, 1)
                naive.send_registers(core, 1)

    return {"compute": compute}


def writer_by_columns(core):
    for command in core.commands():
        job = Job(*command.args)
        for n, m in np.ndindex(job.Nt, job.Mt):
            naive.store(core, job.out, m * job.Nt + n)


def reader_by_columns(job, m, n, k):
    n, m = divmod(m * job.Nt + n, job.Mt)
    return m * job.Kt + k, k * job.Nt + n


@pytest.mark.parametrize(
    ("kernels", "first_wrong", "cause"),
    [
        (compute_of(order=(RIGHT, LEFT)), "tile 0 ", "operands are swapped"),
        (compute_of(first_step=2), "tile 0 ", "only the last K step"),
        (reader_of(reader_by_columns), "tile 1 ", "in the wrong order"),
        ({"writer": writer_by_columns}, "tile 1 ", "in the wrong order"),
        (reader_of(lambda j, m, n, k: (m * j.Kt + k, k * j.Kt + n)), "tile 0 ", "Nt tiles wide"),
        (reader_of(lambda j, m, n, k: (m * j.Nt + k, k * j.Nt + n)), "page 15 ", "wrong stride"),
    ],
)
def test_a_failure_names_the_first_wrong_tile_and_its_classic_cause(kernels, first_wrong, cause):
    with pytest.raises(Failure, match=first_wrong) as caught:
        judge_product(trial(), partial(naive.run, **kernels), RAGGED)
    assert cause in caught.value.cause


def test_a_part_filled_tile_counts_as_one():
    assert matmul.tile_counts(np.ones((33, 64)), np.ones((64, 1))) == (2, 2, 1)
