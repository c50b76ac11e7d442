from collections import Counter
from itertools import accumulate

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.judges.probes import Probes

SKETCH, COLOUR, MUSIC = ((0, 5), 400_000), ((3, 6), 200_000), ((9, 3), 550_000)
PREMIERE = [(3, 600), (5, 400), (4, 300), (2, 300), (2, 300), (4, 200), (1, 200)]
RENTED_CORES = 12
PROBES = {
    "The list has one time for each scene. A scene on a free core ends after its own cycles.": (
        [((0, 1), 10)],
    ),
    "All the cores of a group work at the same time, each for the scene's cycles.": (
        [((0, 3), 10)],
    ),
    "A group is (first, count), not (first, last): this one is cores 4 and 5.": ([((4, 2), 10)],),
    "A scene ends when its own cores do. Take the latest of those, not of the whole card.": (
        [((0, 2), 30), ((5, 2), 10)],
    ),
    "The card has 120 cores, numbered 0 to 119. Keep a time for each.": ([((118, 2), 10)],),
    "A core does its scenes one after another, so their cycles add up.": (
        [((0, 2), 10), ((0, 2), 20), ((0, 2), 5)],
    ),
    "A group (first, count) ends at core first + count − 1.": (
        [((2, 2), 30), ((4, 2), 10), ((3, 1), 1)],
    ),
    "Every core of a group gets the work, and the scene ends with the latest of them.": (
        [((3, 2), 30), ((2, 4), 10), ((5, 1), 1)],
    ),
}


def artist(core):
    for command in core.commands():
        core.spin(command.a0)


def shoot(trial, scenes, depth):
    with km.Session() as session:
        run = session.load(km.Program("studio", {"writer": artist}, depth=depth))
        events = run.wait([run.submit(1, group, [cycles], flag) for group, cycles, flag in scenes])
    trial.show(lambda: km.views.timeline(run.trace))
    return events


def times(scenes, together=False, too_wide=0):
    free_at, done = {}, []
    for (first, count), time in scenes:
        starts = {core: free_at.get(core, 0) for core in range(first, first + count + too_wide)}
        latest = max(starts.values())
        free_at |= {core: (latest if together else at) + time for core, at in starts.items()}
        done.append(latest + time)
    return done


@exercise(
    "side-finish-times",
    {
        "side by side": {"groups": [(0, 4), (4, 3), (7, 5)]},
        "one behind another": {"groups": [(2, 4), (2, 4), (0, 8)]},
        "a chain of overlaps": {"groups": [(0, 4), (3, 4), (6, 4), (1, 2)]},
        "too many to run": {"groups": None},
    },
)
@Probes.of("finish_times", times, PROBES)
def finish_times(trial, answer, groups):
    if groups:
        offset = int(trial.rng.integers(0, 100))
        cycles = (1000 * trial.rng.choice(range(10, 99), len(groups), replace=False)).tolist()
    else:
        # Short scenes, so that an answer which steps through the cycles is still quick.
        offset, cycles = 0, trial.rng.integers(1, 10, 500).tolist()
        groups = trial.rng.integers((0, 60), (20, 100), (len(cycles), 2)).tolist()
    scenes = [((offset + first, n), time) for (first, n), time in zip(groups, cycles, strict=True)]
    suspects = {
        "A core that is in two groups does one scene after the other.": cycles,
        "A free core starts at once. It does not wait for the rest of its group.": times(
            scenes, True
        ),
        "Groups that share no core run at the same time.": (list(accumulate(cycles))),
        "Each group is one core too wide: its last is first + count − 1.": times(
            scenes, too_wide=1
        ),
    }
    shown = scenes if len(scenes) < 10 else f"[{scenes[0]}, and {len(scenes) - 1} more]"
    expect_value(answer(list(scenes)), times(scenes), f"finish_times({shown})", suspects)


@exercise("side-colour", {"the film": {}})
def colour(trial, film):
    scenes = [(tuple(group), cycles) for group, cycles, _ in film]
    if sorted(scenes) != sorted([SKETCH, COLOUR, MUSIC]):
        raise Failure("These are not the three scenes.", cause="Keep their groups and cycles.")
    events = dict(zip(scenes, shoot(trial, film, depth=4), strict=True))
    spins = [span for span in events[SKETCH].trace.spans if span.call == "spin"]
    sketched = max(span.end for span in spins if span.end - span.start == SKETCH[1])
    early = min(
        (span for span in spins if span.end - span.start == COLOUR[1]), key=lambda s: s.start
    )
    if early.start < sketched:
        cause = "The colour is not exclusive. The flag goes on the command that has to wait."
        if scenes.index(COLOUR) < scenes.index(SKETCH):
            cause = "A command waits only for earlier ones. Put the colour after the sketch."
        raise Failure(
            f"Core {early.core} starts to colour at cycle {early.start:,}, but the sketch is not "
            f"finished until {sketched:,}.",
            cause=cause,
        )
    advice = (
        "The music is held up behind the colour, which is waiting. Commands start in the order "
        "of the list, so the music must come earlier."
    )
    if scenes.index(MUSIC) < scenes.index(COLOUR):
        advice = "Only the colour has to wait. No other scene needs the exclusive flag."
    trial.budget(max(event.end for event in events.values()), advice=advice)


@exercise("side-premiere", {"seven scenes": {}})
def premiere(trial, scenes, depth):
    given = Counter((n, cycles) for (_, n), cycles, _ in scenes)
    wanted = Counter((n, 1000 * cycles) for n, cycles in PREMIERE)
    for n, cycles in given - wanted:
        raise Failure(
            f"You have a scene of {cycles:,} cycles on {n} cores that is not one of the seven.",
            cause="A group is (first core, number of cores). Change only its first number.",
        )
    for n, cycles in wanted - given:
        raise Failure(f"The scene of {cycles:,} cycles on {n} cores is missing. Keep all seven.")
    for group, _, _ in scenes:
        if sum(group) > RENTED_CORES:
            raise Failure(f"Group {group} reaches core {sum(group) - 1}. The studio has 0 to 11.")
    end = max(event.end for event in shoot(trial, scenes, depth))
    loads = [
        sum(t for (first, n), t, _ in scenes if 0 <= core - first < n)
        for core in range(RENTED_CORES)
    ]
    advice = (
        f"Core {loads.index(max(loads))} has {max(loads):,} cycles of work to do, and core "
        f"{loads.index(min(loads))} only {min(loads):,}. Move scenes until all have the same."
    )
    if max(loads) == min(loads):
        advice = (
            f"The work is evenly shared, but a depth of {depth} lets only {depth} scenes be on "
            "the card at once. The others wait, even if their cores are free. Raise the depth."
        )
        if any(flag for *_, flag in scenes):
            advice = "An exclusive scene holds up all behind it. These scenes need no flag."
    trial.budget(end, slack=0.08, advice=advice)
