"""CSV files, as spreadsheets save them and as they will safely open them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from autograder.errors import ClassroomError
from autograder.files import write_whole

Table = list[list[str]]

_TITLE_ROWS = 20
_FORMULA_OPENINGS = ("=", "+", "-", "@", "\t", "\r")


def read_table(file: Path, fit: Callable[[Table], int], needs: str) -> Table:
    """The header and the rows under it, from the early row at which `fit` scores them highest."""
    content = file.read_bytes()
    if content.startswith(b"PK"):
        raise ClassroomError(f"{file.name} is a workbook or a zip. Save it as CSV UTF-8.")
    try:
        text = content.decode(json.detect_encoding(content))
        readings = [
            [row for row in _rows(text, delimiter) if any(map(str.strip, row))]
            for delimiter in ",;\t|"
        ]
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise ClassroomError(
            f"{file.name}, line {line}, is not UTF-8. Save it as CSV UTF-8."
        ) from None
    except csv.Error as error:
        raise ClassroomError(f"{file.name} is not a CSV file: {error}") from None
    tables = [rows[at:] for rows in readings for at in range(min(len(rows), _TITLE_ROWS))]
    best = max(tables, key=fit, default=None)
    if not best or not fit(best):
        raise ClassroomError(f"{file.name} has no header row with {needs}.")
    header = best[0]
    for row in best[1:]:
        if any(map(str.strip, row[len(header) :])):
            raise ClassroomError(
                f"{file.name}: the row {row} has more cells than the header. "
                "Put quotes around a value that holds a comma."
            )
    return [(row + [""] * len(header))[: len(header)] for row in best]


def heading(text: str) -> str:
    """`E-mail address` and `email_address` are one heading."""
    return re.sub(r"[\W_]", "", text).casefold()


def write_table(
    file: Path,
    rows: Iterable[Sequence[str | float | None]],
    encoding: str = "utf-8-sig",
    is_quoted: bool = False,
) -> None:
    """Without a byte order mark, Excel misreads accented names."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if is_quoted else csv.QUOTE_MINIMAL)
    writer.writerows([_cell(value) for value in row] for row in rows)
    write_whole(file, text.getvalue().encode(encoding))


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        is_formula = value.lstrip(" ").startswith(_FORMULA_OPENINGS) and value != "-"
        return f"'{value}" if is_formula else value
    return "" if value is None else f"{round(value, 5):.10g}"
