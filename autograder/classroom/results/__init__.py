"""From the gradebook to pages and CSV files. It imports neither `intake` nor `grading`."""
