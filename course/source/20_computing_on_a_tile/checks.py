from autograder import exercise
from course.kit.judges.pairs import PAIR_CASES, judge_pairs

# bfloat16 holds any product of two numbers up to this, even with their difference added.
LARGEST = 12


@exercise("tile-change", PAIR_CASES)
def change(trial, compute, batches):
    suspects = {
        "That is left minus right. Name the RIGHT buffer first.": lambda a, b: [a - b],
        "That is the sum of the two tiles.": lambda a, b: [a + b],
    }
    judge_pairs(trial, compute, batches, lambda a, b: [b - a], suspects, ["sub"], LARGEST)


@exercise("tile-repair-round", PAIR_CASES)
def repair_round(trial, compute, batches):
    suspects = {"mul_tiles ran twice, and adds to its register.": lambda a, b: [2 * a * b]}
    judge_pairs(trial, compute, batches, lambda a, b: [a * b], suspects, ["mul"], LARGEST)


@exercise("tile-two-results", PAIR_CASES)
def two_results(trial, compute, batches):
    suspects = {
        "mul_tiles added to the register that held the difference. Give it one of its own.": (
            lambda a, b: [a - b + a * b] * 2
        ),
        "The product came first, and the difference should. Tiles leave in the order in which "
        "their registers are packed.": lambda a, b: [a * b, a - b],
        "That is right minus left.": lambda a, b: [b - a, a * b],
    }
    judge_pairs(trial, compute, batches, lambda a, b: [a - b, a * b], suspects, [], LARGEST)
