"""Facts of a knowledge graph, one a row: head, relation, tail."""

import re
from collections import Counter
from collections.abc import Callable

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.tables import (
    SEPARATORS,
    TITLE_ROWS,
    bare,
    split_row,
    without_empty_tail,
)
from distrolearn.datasets.formats.trees import BRACKETED
from distrolearn.datasets.opening import quote, read_lines

Row = tuple[str, ...]

_FORMATS = {None: SEPARATORS + " ", "tsv": "\t", "csv": ",;", "spaces": " "}
_OTHER_DATA = {
    "JSON": re.compile(r'\s*\{\s*".*'),
    "bracketed trees": BRACKETED,
    "CoNLL": re.compile(r"[\d.-]+(?=.*\t_)(\t[^\t]+){9}"),
    "N-Triples": re.compile(r"<[^>]*> <[^>]*> .+ \."),
}
_HEAD = re.compile(r"(head|subject|subj|source|from|lhs)(entity|id|name)?|(entity|concept|e)1")
_RELATION = re.compile(r"(relation|relationship|rel|predicate|pred|property|edge)(type|id|name)?")
_TAIL = re.compile(
    r"(tail|object|obj|target|to|rhs|answer|result)(entity|id|name)?|(entity|concept|e)2"
)


def read_triplets(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None
) -> list[Row]:
    """Read `(head, relation, tail)` rows; a wider one is `(*arguments, relation, answer)`.

    A header is optional, and may name the three columns in any order. `format` is "tsv", "csv" or
    "spaces", and is told from the content by default.

    Raises:
        DataError: a row is broken; the message holds `file:line`.
    """
    return numbered_triplets(path, encoding=encoding, format=format)[0]


def numbered_triplets(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None
) -> tuple[list[Row], list[int]]:
    """The rows of `read_triplets`, and the line number of each."""
    if format not in _FORMATS:
        cause = f"unknown --format {quote(str(format))} for triplets; choose tsv, csv or spaces"
        raise DataError(path, None, cause)
    lines = [(number, line) for number, line in read_lines(path, encoding) if line.strip(" \t")]
    sample = [line for _, line in lines[:200] if not line.startswith("# ")]
    for kind, pattern in _OTHER_DATA.items():
        if format is None and sample and all(map(pattern.fullmatch, sample)):
            cause = f"found {kind}; expected rows of head, relation and tail"
            raise DataError(path, lines[0][0], f"{cause} (if they are, pass --format)")
    separator = _separator(sample, _FORMATS[format])
    rows, numbers = [], []
    names: dict[str, str] = {}  # Each name is stored once, however often it occurs.
    for number, line in lines:
        cells = _cells(line, separator)
        if cells and not (line.startswith("# ") and (separator != "\t" or len(cells) < 3)):
            rows.append(tuple(map(names.setdefault, cells, cells)))
            numbers.append(number)
    rows, numbers = _below_header(path, rows, numbers)
    if not rows:
        raise DataError(path, 1, "the file is empty; expected rows of head, relation and tail")
    for row, number in zip(rows, numbers, strict=True):
        if len(row) < 3:
            cause = f"found {len(row)} of the 3 columns head, relation and tail"
            raise DataError(
                path, number, f"{cause}; --format tsv, csv or spaces sets the separator"
            )
        if "" in row:
            cause = f"column {row.index('') + 1} is empty; expected a name, or ? to ask for one"
            raise DataError(path, number, cause)
    _check_arities(path, rows, numbers)
    return rows, numbers


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.split(r"[ \t]+", line.strip(" \t"))
    return without_empty_tail(split_row(line, separator, 3))


def _separator(sample: list[str], choices: str) -> str:
    """Tabs if they are common, else the mark that cuts most lines in three or more, else spaces."""
    if "\t" in choices and 2 * sum("\t" in line.strip() for line in sample) >= len(sample):
        return "\t"
    votes = {mark: sum(len(split_row(line, mark)) > 2 for line in sample) for mark in choices}
    votes.pop(" ", None)
    best = max(votes, key=votes.__getitem__, default=" ")
    return best if " " not in choices or 2 * votes.get(best, 0) >= len(sample) else " "


def _below_header(
    path: PathLike, rows: list[Row], numbers: list[int]
) -> tuple[list[Row], list[int]]:
    """The rows after the header, if there is one, with their columns put in order."""
    for at, header in enumerate(rows[:TITLE_ROWS]):
        if order := _order(header):
            kept = [index for index in range(at + 1, len(rows)) if rows[index] != header]
            if order == list(range(len(header))):
                return [rows[index] for index in kept], [numbers[index] for index in kept]
            for index in kept:
                if not max(order) < len(rows[index]) <= len(header):
                    cause = f"found {len(rows[index])} columns where line {numbers[at]} has"
                    raise DataError(path, numbers[index], f"{cause} {len(header)}")
            ordered = [tuple(rows[index][column] for column in order) for index in kept]
            return ordered, [numbers[index] for index in kept]
        if len(header) > 2 and at + 1 < len(rows) and len(rows[at + 1]) == len(header):
            break  # These are facts already, not a title.
    return rows, numbers


def _order(row: Row) -> list[int]:
    """The columns to keep if this row is a header, and none if it is not."""
    names = [bare(cell) for cell in row]
    if names in (["h", "r", "t"], ["s", "p", "o"]):
        return [0, 1, 2]

    def find(matches: Callable[[str], object]) -> list[int]:
        return [column for column, name in enumerate(names) if matches(name)]

    head, relation, tail = (find(pattern.fullmatch) for pattern in (_HEAD, _RELATION, _TAIL))
    if len(names) > 2 and relation == [len(names) - 2] and tail[-1:] == [len(names) - 1]:
        kept = find(lambda name: name not in ("", "id", "index", "row"))
        return kept if len(kept) > 2 else list(range(len(names)))
    return head + relation + tail if len(head) == len(relation) == len(tail) == 1 else []


def _check_arities(path: PathLike, rows: list[Row], numbers: list[int]) -> None:
    """Rows may differ in width, but a row that lost or gained a cell is no new relation."""
    widths = Counter(map(len, rows))
    if len(widths) == 1:
        return
    roles: dict[str, tuple[int, int, bool]] = {}  # A name's first line, its width, and its role.
    for at in sorted(range(len(rows)), key=lambda at: -widths[len(rows[at])]):
        row = rows[at]
        for column, name in enumerate(row):
            is_relation = column == len(row) - 2
            line, width, was_relation = roles.setdefault(name, (numbers[at], len(row), is_relation))
            if width != len(row) and (is_relation or was_relation) and name != "?":
                cause = f"found {len(row)} columns where line {line}, also with {quote(name)},"
                advice = "every row of a relation is equally wide, and ends in relation and answer"
                raise DataError(path, numbers[at], f"{cause} has {width}; {advice}")
