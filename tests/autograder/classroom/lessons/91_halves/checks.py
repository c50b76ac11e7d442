from autograder import Failure, exercise


@exercise("halve", {"an even number": {}})
def halve(trial, answer):
    x = int(trial.rng.integers(1, 10**6))
    if answer(2 * x) != x:
        raise Failure("That is not half.")
