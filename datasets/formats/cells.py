"""Cut one line into cells."""

import csv
import re

SEPARATORS = "\t,;"  # Those of tables, in order of preference.

_SPACES = re.compile(r"[ \t]+")


def split_at_spaces(line: str) -> list[str]:
    """The cells between runs of spaces and tabs. A no-break space parts none."""
    return _SPACES.split(line.strip(" \t"))


def split_columns(line: str, separator: str) -> list[str]:
    """The cells of a row that knows no quoting, trimmed. `separator` is a tab or a space."""
    if separator == "\t":
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return split_at_spaces(line)


def split_row(line: str, separator: str, width: int | None = None) -> list[str]:
    """The cells of a table's row, trimmed and unquoted.

    Spreadsheets quote cells and scripts often do not. So quotes are ordinary characters if CSV's
    rules cannot explain them, or if only then the row has the expected `width`.
    """
    cells = line.split(separator)
    if '"' in line:
        unquoted = _split_as_csv(line, separator)
        if unquoted is not None and (len(unquoted) == width or len(cells) != width):
            cells = unquoted
    return [cell.strip(" \t") for cell in cells]


def _split_as_csv(line: str, separator: str) -> list[str] | None:
    rows = csv.reader([line.rstrip(" ")], delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(rows)
    except csv.Error:
        return None


def without_empty_tail(cells: list[str]) -> list[str]:
    """A row without the empty cells that pad it to the width of a spreadsheet."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]
