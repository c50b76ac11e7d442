"""The work behind `komorebi-grade`, in nbgrader's own folders and gradebook.

The files here are what its four folders share. They import none of the four.
"""

import sys

# jsonschema takes two seconds to build this optional checker of IRIs, which no notebook needs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

# Every course folder's nbgrader_config.py imports from here, also one from version 0.1.0.
from autograder.classroom import buttons  # noqa: E402, F401
