"""What a student's commands and an instructor's must agree on about a folder of work."""

MANIFEST = "manifest.json"
BEFORE_UPDATE = "before-update"
"""The folder in which `komorebi-course update` keeps old files. They are not work to count."""
