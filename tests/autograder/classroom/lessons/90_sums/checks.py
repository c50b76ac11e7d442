from autograder import Failure, exercise

SIZES = {"a small number": {"least": 3}, "a large number": {"least": 1000}}


def expect(got, wanted, cause=""):
    if got != wanted:
        raise Failure(f"It gave {got}, not {wanted}.", cause)


@exercise("double", SIZES)
def double(trial, answer, least):
    x = least + int(trial.rng.integers(10**6))
    expect(answer(x), 2 * x)


@exercise("square", SIZES)
def square(trial, answer, least):
    x = least + int(trial.rng.integers(10**6))
    got = answer(x)
    expect(got, x**2, "That is twice x." if got == 2 * x else "")


@exercise("total", {"five values": {"count": 5}})
def total(trial, answer, count):
    values = trial.rng.integers(10**6, size=count).tolist()
    expect(answer(values), sum(values))
