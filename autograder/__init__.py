"""Exercises, their checks and the instructor's commands. It knows no lesson."""

from autograder.judging.exercises import Clue, Failure, Guess, Settled, Trial, exercise
from autograder.judging.variants import Right, Wrong

__all__ = ["Clue", "Failure", "Guess", "Right", "Settled", "Trial", "Wrong", "exercise"]
