"""Facts of a knowledge graph, one a row: head, relation, tail."""

import re
from collections import Counter
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.cells import (
    SEPARATORS,
    split_at_spaces,
    split_row,
    without_empty_tail,
)
from distrolearn.datasets.formats.clues import HALF, TITLE_ROWS, bare, share
from distrolearn.datasets.messages import quote, unknown_format, wrong_width
from distrolearn.datasets.opening import read_lines

Row = tuple[str, ...]

_LEAST_WIDTH = 3  # Head, relation and tail.
_SAMPLE_LINES = 200
_SEPARATORS = {None: SEPARATORS + " ", "tsv": "\t", "csv": ",;", "spaces": " "}  # By format.
_OTHER_DATA = {
    "JSON": re.compile(r'\s*\{\s*".*'),
    "bracketed trees": re.compile(r"\s*\((?=.*\w)[^\t,;/]*\)\s*"),
    "CoNLL": re.compile(r"[\d.-]+(?=.*\t_)(\t[^\t]+){9}"),
    "N-Triples": re.compile(r"<[^>]*> <[^>]*> .+ \."),
}

# What a header may call each column, once `bare` has simplified it.
_INDEX = ("", "id", "index", "row")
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
    rows, _ = numbered_triplets(path, encoding=encoding, format=format)
    return rows


def numbered_triplets(
    path: PathLike, *, encoding: str = "utf-8", format: str | None = None
) -> tuple[list[Row], list[int]]:
    """The rows of `read_triplets`, and the line number of each."""
    if format not in _SEPARATORS:
        raise unknown_format(path, format, "triplets", "tsv, csv or spaces")
    lines = [(number, line) for number, line in read_lines(path, encoding) if line.strip(" \t")]
    sample = [line for _, line in lines[:_SAMPLE_LINES] if not line.startswith("# ")]
    if format is None and sample:
        first_line, _ = lines[0]
        _refuse_other_data(path, first_line, sample)
    rows, numbers = _split_lines(lines, _choose_separator(sample, _SEPARATORS[format]))
    rows, numbers = _below_header(path, rows, numbers)
    if not rows:
        raise DataError(path, 1, "the file is empty; expected rows of head, relation and tail")
    _check_cells(path, rows, numbers)
    _check_arities(path, rows, numbers)
    return rows, numbers


def _refuse_other_data(path: PathLike, first_line: int, sample: list[str]) -> None:
    for kind, pattern in _OTHER_DATA.items():
        if all(map(pattern.fullmatch, sample)):
            cause = f"found {kind}; expected rows of head, relation and tail"
            raise DataError(path, first_line, f"{cause} (if they are, pass --format)")


def _choose_separator(sample: list[str], choices: str) -> str:
    """Tabs if they are common, else the mark that cuts most lines in three or more, else spaces."""
    if len(choices) == 1:
        return choices
    if "\t" in choices and share("\t" in line.strip() for line in sample) >= HALF:
        return "\t"

    def fit(mark: str) -> float:
        return share(len(split_row(line, mark)) >= _LEAST_WIDTH for line in sample)

    best = max(choices.replace(" ", ""), key=fit)
    return " " if " " in choices and fit(best) < HALF else best


def _split_lines(lines: list[tuple[int, str]], separator: str) -> tuple[list[Row], list[int]]:
    """The rows that are neither empty nor comments, and their line numbers."""
    rows = []
    numbers = []
    names: dict[str, str] = {}  # Each name is stored once, however often it occurs.
    for number, line in lines:
        if separator == " ":
            cells = split_at_spaces(line)
        else:
            cells = without_empty_tail(split_row(line, separator, _LEAST_WIDTH))
        # Tabs show that "# 1" is a name.
        is_comment = line.startswith("# ") and (separator != "\t" or len(cells) < _LEAST_WIDTH)
        if cells and not is_comment:
            rows.append(tuple(map(names.setdefault, cells, cells)))
            numbers.append(number)
    return rows, numbers


def _below_header(
    path: PathLike, rows: list[Row], numbers: list[int]
) -> tuple[list[Row], list[int]]:
    """The rows after the header, if there is one, with their columns put in order."""
    place = _find_header(rows)
    if place is None:
        return rows, numbers
    header = rows[place]
    header_line = numbers[place]
    # The header recurs where files were joined.
    kept = [index for index in range(place + 1, len(rows)) if rows[index] != header]
    rows = [rows[index] for index in kept]
    numbers = [numbers[index] for index in kept]

    columns = _named_columns(header)
    if columns == list(range(len(header))):
        return rows, numbers
    ordered = []
    for row, number in zip(rows, numbers, strict=True):
        if not max(columns) < len(row) <= len(header):
            raise DataError(path, number, wrong_width(len(row), header_line, len(header)))
        ordered.append(tuple(row[column] for column in columns))
    return ordered, numbers


def _find_header(rows: list[Row]) -> int | None:
    """The index of the header, which may have a title above it."""
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if _named_columns(row):
            return index
        next_is_as_wide = index + 1 < len(rows) and len(rows[index + 1]) == len(row)
        if len(row) >= _LEAST_WIDTH and next_is_as_wide:
            return None  # These are facts already, not a title.
    return None


def _named_columns(row: Row) -> list[int]:
    """The columns to keep, in order, if this row is a header, and none if it is not."""
    names = [bare(cell) for cell in row]
    if names in (["h", "r", "t"], ["s", "p", "o"]):
        return [0, 1, 2]

    def find(pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(names) if pattern.fullmatch(name)]

    heads = find(_HEAD)
    relations = find(_RELATION)
    tails = find(_TAIL)
    last = len(names) - 1
    if len(names) >= _LEAST_WIDTH and relations == [last - 1] and last in tails:
        # The columns are in order, and all before the relation are arguments but for an index.
        kept = [column for column, name in enumerate(names) if name not in _INDEX]
        return kept if len(kept) >= _LEAST_WIDTH else list(range(len(names)))
    if len(heads) == len(relations) == len(tails) == 1:
        return heads + relations + tails
    return []


def _check_cells(path: PathLike, rows: list[Row], numbers: list[int]) -> None:
    for row, number in zip(rows, numbers, strict=True):
        if len(row) < _LEAST_WIDTH:
            cause = f"found {len(row)} of the 3 columns head, relation and tail"
            advice = "--format tsv, csv or spaces sets the separator"
            raise DataError(path, number, f"{cause}; {advice}")
        if "" in row:
            cause = f"column {row.index('') + 1} is empty; expected a name, or ? to ask for one"
            raise DataError(path, number, cause)


class _Use(NamedTuple):
    """One occurrence of a name."""

    line: int
    width: int
    is_relation: bool


def _check_arities(path: PathLike, rows: list[Row], numbers: list[int]) -> None:
    """Rows may differ in width, but a row that lost or gained a cell is no new relation."""
    rows_of_width = Counter(map(len, rows))
    if len(rows_of_width) == 1:
        return
    # The commonest width goes first, so that the odd row out takes the blame.
    order = sorted(range(len(rows)), key=lambda index: -rows_of_width[len(rows[index])])
    first_uses: dict[str, _Use] = {}
    for index in order:
        row = rows[index]
        relation_column = len(row) - 2
        for column, name in enumerate(row):
            is_relation = column == relation_column
            if name not in first_uses:
                first_uses[name] = _Use(numbers[index], len(row), is_relation)
            first = first_uses[name]
            if first.width != len(row) and (is_relation or first.is_relation) and name != "?":
                cause = (
                    f"found {len(row)} columns where line {first.line}, also with {quote(name)}, "
                    f"has {first.width}; every row of a relation is equally wide, "
                    "and ends in relation and answer"
                )
                raise DataError(path, numbers[index], cause)
