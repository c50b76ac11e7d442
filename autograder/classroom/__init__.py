"""The work behind `komorebi-grade`, in nbgrader's own folders and gradebook.

The files here are what its four folders share. They import none of the four.
"""
