"""Exercises, and the verdict on an answer. It imports nothing else of the project."""
