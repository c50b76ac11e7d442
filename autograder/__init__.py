"""Exercises, their checks and the instructor's commands. It knows no lesson."""

from autograder.judging.exercises import Failure, Trial, exercise
from autograder.judging.variants import Right, Wrong

__all__ = ["Failure", "Right", "Trial", "Wrong", "exercise"]
