"""A C++ kernel as Python's syntax tree, closely enough to compare two of them."""

import ast
import re
import warnings
from collections.abc import Iterator

_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|^[ \t]*[#%].*""", re.M)
_KEYWORDS = "and|as|def|del|from|global|in|is|lambda|pass|with|yield"
_RESPELLINGS = [
    (re.compile(pattern), instead)
    for pattern, instead in [
        (r"\b\w+_cast\s*<[^<>]*>|\((?:u?int\w*|unsigned|float|size_t)\)", ""),
        (r"<(\s*[\w:]+\s*|[\w.]+\(\))>(?=\s*\()", ""),
        (r"\b(0x[\da-fA-F]+|\d[\d.']*)[uUlLf]*\b", r"\1"),
        # Other numbers are all alike, but an argument is known by its place, as in Python.
        (r"\bget_arg_val\s*\(\s*(\d+)\s*\)", r"vars()[\1]"),
        (rf"\b({_KEYWORDS})\b", r"\1_"),
        (r"::|->", "."),
        (r"&&", " and "),
        (r"\|\|", " or "),
        (r"!(?!=)", " not "),
        (r"\?", " and "),
        (r":", " or "),
        (r"^(?:\+\+|--)\s*(\w+)$|^(\w+)\s*(?:\+\+|--)$", r"\1\2 += 1"),
        # The type before a name that is declared.
        (r"^(?!return\b)(?:[\w.]+[\s*&]+)+(?=\w+\s*(?:=|,|$))", ""),
    ]
]
_CONTROL = re.compile(r"(for|while|if|else)\b")
_LONGEST_STATEMENT = 1000
Piece = tuple[str, int]


def as_python(text: str) -> list[ast.stmt]:
    """A statement that has no Python form is left out."""
    code = _NOT_CODE.sub(lambda it: "0" if it[0][0] == '"' else "\n" * it[0].count("\n"), text)
    return _block(_pieces(code))


def _pieces(code: str) -> Iterator[Piece]:
    """Each statement, heading and brace, with its line."""
    start, depth, line = 0, 0, 1
    for mark in re.finditer(r"[;{}()]|\belse\b", code):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth > 0:
            continue
        text = code[start : mark.end()]
        if mark[0] == ")" and not _CONTROL.match(text.lstrip()):
            continue
        start, opening = mark.end(), line + text[: -len(text.lstrip())].count("\n")
        line += text.count("\n")
        yield " ".join(text.rstrip(";}").split())[:_LONGEST_STATEMENT], opening
        if mark[0] == "}":
            yield "}", line


def _block(pieces: Iterator[Piece]) -> list[ast.stmt]:
    body: list[ast.stmt] = []
    for text, line in pieces:
        if text == "}":
            break
        body += _statement(text, line, pieces)
    return body


def _statement(text: str, line: int, pieces: Iterator[Piece]) -> list[ast.stmt]:
    inside = text.partition("(")[2].rpartition(")")[0]
    if text.endswith("{"):
        if not text.rstrip(" {").endswith(")"):
            return _block(pieces)
        names = ", ".join(re.findall(r"(\w+)\s*(?:,|$)", _respelt(f"({inside}")))
        return _around(f"def function({names})", line, _block(pieces))
    if not (control := _CONTROL.match(text)):
        declared = re.sub(r",\s*(?=\w+\s*=[^=])", "; ", _respelt(text))
        return _parsed(declared, line)
    body = _statement(*next(pieces, ("", line)), pieces)
    if control[1] == "else":
        return _around("if otherwise", line, body)
    if control[1] != "for":
        return _around(f"{control[1]} {_respelt(inside)}", line, body)
    first, test, *_ = [*(_respelt(it.strip()) for it in inside.split(";")), ""]
    name, _, start = first.partition("=")
    stop = re.split(r"[<>]=?|not =|!=", test)[-1]
    return _around(f"for {name} in range({start}, {stop})", line, body)


def _respelt(text: str) -> str:
    for pattern, instead in _RESPELLINGS:
        text = pattern.sub(instead, text)
    return text.strip()


def _around(heading: str, line: int, body: list[ast.stmt]) -> list[ast.stmt]:
    match _parsed(f"{heading}: pass", line):
        case [ast.For() | ast.While() | ast.If() | ast.FunctionDef() as node]:
            node.body = body
            return [node]
    return body


def _parsed(python: str, line: int) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.increment_lineno(ast.parse(python), line - 1).body
    except SyntaxError:
        return []
