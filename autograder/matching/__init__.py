"""Saved notebooks against a lesson's, for the grader and for `update`. It knows no nbgrader."""
