"""The names that a cell defines, found by pattern, since a student's cell may not parse."""

import re

_DEFINITIONS = re.compile(
    r"(?<=^def )\w+|(?<=^class )\w+|(?<=^%%kernel )\w+|(?<=import ).+|^\w[\w, ]*(?=(?::.*)?=[^=])",
    re.MULTILINE,
)


def defined_names(text: str) -> set[str]:
    return {name for found in _DEFINITIONS.findall(text) for name in re.findall(r"\w+", found)}
