"""Answers that are alike beyond names and comments. No code of a student's is run here."""
