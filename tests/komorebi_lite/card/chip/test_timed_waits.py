import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, program


def timed_out(wait, **bodies):
    with km.Session() as session, pytest.raises(km.CommandTimeout) as caught:
        run = session.load(program(**bodies), wait=wait)
        run.wait(run.submit("go", (0, 1)))
    return caught.value


@pytest.mark.parametrize(("wait", "reason"), [(0.001, "limit"), (2.0, "stop")])
def test_a_wait_that_nothing_ends_gives_false(wait, reason):
    seen = []
    error = timed_out(wait, writer=lambda core, _: seen.append(core.wait_front(IN, 1)))
    assert seen == [False]
    assert str(error).endswith(f"writer gave up ({reason}) in data")


def test_a_page_that_comes_too_late_does_not_count_unless_more_time_is_asked():
    def late(core, _):
        core.spin(2_000_000)
        core.reserve(IN, 1)
        core.cb_push_back(IN, 1)

    def writer(core, _):
        seen.append(core.wait_front(IN, 1, times))
        if seen[-1]:
            core.cb_pop_front(IN, 1)

    seen, times = [], 2
    with km.Session() as session:
        run = session.load(program(reader=late, writer=writer), wait=0.001)
        run.wait(run.submit("go", (0, 1)))
    times = 1
    assert "(limit)" in str(timed_out(0.001, reader=late, writer=writer))
    assert seen == [True, False]


def test_a_kernel_that_ignores_false_still_times_out_at_its_wait():
    def careless(core, _):
        core.wait_front(IN, 1)
        core.cb_pop_front(IN, 1)

    def stubborn(core, _):
        while not core.wait_front(IN, 1):
            pass

    for writer in (careless, stubborn):
        assert "core.wait_front(IN, 1)" in timed_out(0.001, writer=writer).__notes__[0]
