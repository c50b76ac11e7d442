"""Loads `autograder.classroom.buttons` in any process that loads nbgrader.

A script that uses nbgrader's API reads no course folder's configuration, nor does a student's
server, and nbgrader has no entry points. So the .pth file beside this one has Python import it at
each start. Keep it this light.
"""

import sys


class _Finder:
    def find_spec(self, name, path=None, target=None):
        if name != "nbgrader":
            return None
        from importlib.machinery import PathFinder

        if not (spec := PathFinder.find_spec(name, path)) or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_and_guard(module):
            load(module)
            __import__("autograder.classroom.buttons")

        spec.loader.exec_module = load_and_guard
        return spec


sys.meta_path.insert(0, _Finder())
