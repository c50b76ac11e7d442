import itertools

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import workgroups as wg
from komorebi_lite.workgroups import launch as launching


def scripted(item, memory, script):
    for phase in script[item.get_global_id(0)]:
        for writes, place in phase:
            if writes:
                memory[place] = 1
            else:
                memory[place]
        item.barrier()


@pytest.mark.parametrize("traced", [0, 10_000])
def test_a_race_is_reported_exactly_when_two_unordered_accesses_conflict(traced, monkeypatch):
    monkeypatch.setattr(launching, "TRACED_STEPS", traced)
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(400):
        # By item, phase and access: whether it writes, and where.
        size = (4, 3, 2)
        script = np.stack([rng.random(size) < 0.08, rng.integers(0, 8, size)], axis=-1)
        accesses = [(*at[:2], *script[at]) for at in np.ndindex(size)]
        racy = any(
            one != two and p == q and (w or v) and (one // 2 != two // 2 or s == t)
            for (one, s, w, p), (two, t, v, q) in itertools.combinations(accesses, 2)
        )
        arguments = {"memory": np.zeros(8), "script": script.tolist()}
        launch = wg.parallel_for(wg.nd_range(4, 2), scripted, stop_at_fault=False, **arguments)
        assert ("race" in launch.faults) == racy
        verdicts.append(racy)
    assert 50 < sum(verdicts) < 350


def test_ids_follow_sycl_in_three_dimensions():
    def kernel(item, out):
        place = tuple(map(item.get_global_id, range(3)))
        for d in range(3):
            out[*place, d] = item.get_group(d) * 10 + item.get_local_id(d)
            assert item.get_group_range(d) * item.get_local_range(d) == item.get_global_range(d)

    out = np.zeros((2, 6, 4, 3), int)
    wg.parallel_for(wg.nd_range((2, 6, 4), (1, 3, 2)), kernel, out=out)
    assert out[1, 5, 2].tolist() == [10, 12, 10]


def test_local_memory_is_new_for_each_group_and_a_failed_launch_changes_nothing():
    def kernel(item, out, slot):
        if item.get_group(0) == 0:
            slot[0] = 5
        out[item.get_group(0)] = slot[0]

    out = np.zeros(2)
    with pytest.raises(km.KernelFault, match=r"Item 1 reads slot\[0\], which no item"):
        wg.parallel_for(wg.nd_range(2, 1), kernel, out=out, slot=wg.local_accessor(1))
    assert not out.any()


def test_two_branches_with_a_barrier_each_diverge():
    def kernel(item):
        if item.get_local_id(0):
            item.barrier()
            return
        item.barrier()

    with pytest.raises(km.KernelFault, match="(?s)1 of 4 wait.*3 of 4 wait"):
        wg.parallel_for(wg.nd_range(4, 4), kernel)


def copy(item, source, out, index=None):
    out[item.get_id(0)] = source[item.get_id(0) if index is None else index]


ROW = np.zeros(4)


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: wg.nd_range((8, 10), (4, 4)), km.ProgramError, "10 is not a multiple of 4"),
        (lambda: wg.nd_range((8, 8), 4), km.ProgramError, "as many dimensions"),
        (lambda: wg.nd_range((64, 64), (64, 64)), km.ProgramError, "up to 1,024 items"),
        (lambda: wg.range(8 / 2), km.ProgramError, "whole numbers"),
        (lambda: wg.range((4096, 4096)), km.Unsupported, "up to 262,144"),
        (lambda: wg.parallel_for(4, copy), km.ProgramError, "a range or an nd_range"),
        (lambda: wg.parallel_for(wg.range(4), lambda i: i.barrier()), km.KernelFault, "no groups"),
    ],
)
def test_a_bad_launch_is_refused(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"source": wg.local_accessor(4)}, km.ProgramError, "kernel_argument"),
        ({"index": -1}, km.KernelFault, r"item 0 reads source\[-1\]"),
        ({"index": slice(2)}, TypeError, "It happened in item 0"),
        ({"out": ROW}, km.Unsupported, "overlaps"),
    ],
)
def test_a_bad_argument_or_index_is_refused(changes, error, words):
    with pytest.raises(error, match=words):
        wg.parallel_for(wg.range(4), copy, **{"source": ROW, "out": np.zeros(4)} | changes)
