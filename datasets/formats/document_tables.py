"""Documents in CSV or TSV: finding the table and its header, and reading the rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.cells import SEPARATORS, split_row, without_empty_tail
from distrolearn.datasets.formats.clues import (
    ENOUGH_TO_REPEAT,
    HALF,
    NEARLY_ALL,
    TITLE_ROWS,
    Line,
    share,
)
from distrolearn.datasets.formats.column_kinds import Column, Kind, columns_of
from distrolearn.datasets.formats.document_columns import (
    ID_NAMES,
    Fields,
    Request,
    find_name,
    has_words,
    is_prose,
)
from distrolearn.datasets.formats.headers import is_header
from distrolearn.datasets.formats.quoted_rows import QuotedRows
from distrolearn.datasets.messages import quote, quote_all, warn, wrong_width

_SEPARATORS = {None: SEPARATORS, "csv": ",;", "tsv": "\t"}  # By format.
_MOST_WORDS_IN_A_NAME = 2  # A longer cell is a text, and its row no header.
_ROWS_A_LABEL = 4  # Where labels average more rows than this, a first one that is unique is odd.
_ONE_NAME = re.compile(r"[^\W\d][\w.-]*(?<!\.)")
_LEAST_TEXTS = 5  # Below fewer, a first line of one word is not odd.
_NO_NAMES = (Kind.NUMBERS, Kind.IDS, Kind.TAGS)  # A word above such values is hardly one of them.
_IF_PLAIN = "for plain text, pass --format lines"


class DocumentTable(NamedTuple):
    """How a table of documents is laid out. It begins at the line of its `fields`."""

    separator: str
    fields: Fields
    text_column: int
    label_column: int | None


class _Grid(NamedTuple):
    """One way to cut a sample into columns.

    Attributes:
        fit: The share of the rows that are as wide as the first.
        is_header_doubtful: Whether the names may as well be a short text and a rare label.
    """

    separator: str
    fields: Fields
    fit: float
    is_header_doubtful: bool = False


def find_table(request: Request, sample: list[Line]) -> DocumentTable | None:
    """The layout of the table that these lines begin, if they begin one."""
    try:
        return _find_table(request, sample)
    except DataError as error:
        if not request.may_be_plain:
            raise
        raise DataError(error.path, error.line, f"{error.cause}; {_IF_PLAIN}") from None


def _find_table(request: Request, sample: list[Line]) -> DocumentTable | None:
    options = request.options
    separators = _SEPARATORS[options.format]
    if options.header is not False and (grid := _below_known_names(request, sample, separators)):
        return _table(grid)
    if options.header:
        return _table(_below_first_row(request, sample, separators))

    first_line = sample[0].text
    grids = [grid for mark in separators if (grid := _find_grid(request, sample, mark))]
    grids.sort(key=lambda grid: _merit(grid, first_line), reverse=True)
    refusal = None
    for grid in grids:
        if request.may_be_plain and not _is_surely_a_table(grid, first_line):
            continue
        try:
            return _table(grid)
        except DataError as error:
            if grid.fields.names:
                raise
            refusal = refusal or error
    if request.may_be_plain:
        return None
    if refusal:
        raise refusal
    if request.labelled and not options.column_names:
        return None
    return _table(_grid(request, sample, separators[0], sample[0].number, width=1))


def _merit(grid: _Grid, first_line: str) -> tuple[bool, float, bool, bool, int]:
    """Of grids that fit equally, the best is the least likely to have cut up a text."""
    return (
        bool(grid.fields.names),
        grid.fit,
        grid.separator == "\t",
        not _is_punctuation(grid.separator, first_line),
        -len(grid.fields.columns),
    )


def _is_punctuation(separator: str, line: str) -> bool:
    """In prose, a space follows a comma or a semicolon. Tables seldom have one there."""
    return f"{separator} " in line and '"' not in line


def _table(grid: _Grid) -> DocumentTable:
    fields = grid.fields
    text, label = fields.choose()
    if grid.is_header_doubtful:
        found = f"line {fields.line} ({quote_all(fields.names)}) is read as a header"
        warn(fields.request.path, f"{found}; pass --header if it is, or --no-header if it is not")
    elif not fields.names and fields.request.options.header is None:
        _check_first_row(fields, label)
    return DocumentTable(grid.separator, fields, text, label)


def _below_first_row(request: Request, sample: list[Line], separators: str) -> _Grid:
    """The table whose header is the first row, whatever that holds."""
    first = sample[0]
    grids = []
    for separator in separators:
        rows = _sample_rows(request, sample, separator, width=2)
        names = without_empty_tail(rows[0][1]) if rows and rows[0][0] == first.number else []
        if len(names) > 1:
            grids.append(_grid(request, sample, separator, first.number, len(names), names))
    if grids:
        return max(grids, key=lambda grid: _merit(grid, first.text))
    separator = _likeliest_separator(first.text, separators)
    return _grid(request, sample, separator, first.number, 1, split_row(first.text, separator)[:1])


def _below_known_names(request: Request, sample: list[Line], separators: str) -> _Grid | None:
    """A table in which one of the first lines has the stated names, or else usual ones."""
    for index, line in enumerate(sample[:TITLE_ROWS]):
        separator = _likeliest_separator(line.text, separators)
        names = without_empty_tail(split_row(line.text, separator))
        stated = find_name(sorted(request.options.column_names), names) is not None
        # One usual name is weak evidence, so it counts only in the very first line.
        words = [name for name in names if not name.isdigit()]  # A remembered "0" shows nothing.
        usual = find_name(request.text_names, words) is not None and (
            index == 0 or find_name(request.label_names, names) is not None
        )
        known = request.known.names if request.known else ()
        is_short = _are_short(name for name in names if name.lower() not in known)
        if (stated or (usual and is_short)) and (len(names) > 1 or not request.labelled):
            return _grid(request, sample, separator, line.number, len(names), names)
    return None


def _likeliest_separator(line: str, separators: str) -> str:
    """The one that gives most cells. A tie goes to the commonest, and then to the comma."""

    def evidence(mark: str) -> tuple[int, int, bool]:
        return len(without_empty_tail(split_row(line, mark))), line.count(mark), mark == ","

    return max(separators, key=evidence)


def _find_grid(request: Request, sample: list[Line], separator: str) -> _Grid | None:
    """The table that this separator gives, if most rows are equally wide."""
    rows = _sample_rows(request, sample, separator, width=2)
    for index, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        first = without_empty_tail(cells)
        width = len(first)
        below = [cells[:width] for _, cells in rows[index + 1 :] if _fits(cells, width)]
        if width < 2:
            continue
        is_named = find_name((*ID_NAMES, *request.label_names), first) is not None
        # Unquoted texts that hold the separator do not make a named table plain text.
        wide_enough = share(len(cells) >= width for _, cells in rows[index:]) > HALF
        if len(below) + 1 <= HALF * len(rows[index:]) and not (is_named and wide_enough):
            continue
        if request.options.header is None and _is_header(first, below, is_named=is_named):
            grid = _grid(request, sample, separator, line, width, first)
            is_sure = is_named or _has_a_name_above_codes(first, below)
            return grid._replace(is_header_doubtful=not is_sure)
        if len(below) + 1 > HALF * len(rows):
            return _grid(request, sample, separator, sample[0].number, width)
    return None


def _is_header(first: list[str], below: list[list[str]], *, is_named: bool) -> bool:
    if not _are_short(first):
        return False
    columns = columns_of((row for row in below if row != first), len(first))
    if any(name and name in column.counts for name, column in zip(first, columns, strict=False)):
        return False
    if is_named:
        return True
    is_one_word_each = all(map(_ONE_NAME.fullmatch, first))
    has_many_rows = len(below) >= _LEAST_TEXTS
    if is_header(first, below, ()):
        return is_one_word_each or has_many_rows or _has_a_name_above_codes(first, below)
    # Some texts are one word, and some labels are rare, but seldom both in the first row.
    others = [column for column in columns if not is_prose(column)]
    has_texts_and_labels = len(others) < len(columns) and all(map(_may_be_labels, others))
    return is_one_word_each and has_many_rows and has_texts_and_labels


def _has_a_name_above_codes(first: list[str], below: list[list[str]]) -> bool:
    columns = columns_of((row for row in below if row != first), len(first))
    return any(
        column.kind in _NO_NAMES and Column([name]).kind is not column.kind
        for name, column in zip(first, columns, strict=False)
    )


def _may_be_labels(column: Column) -> bool:
    repeats = column.size >= ENOUGH_TO_REPEAT and column.variety <= HALF * column.size
    return repeats or _has_few_values(column)


def _has_few_values(column: Column) -> bool:
    return column.size > _ROWS_A_LABEL * column.variety


def _grid(
    request: Request,
    sample: list[Line],
    separator: str,
    line: int,
    width: int,
    names: Sequence[str] = (),
) -> _Grid:
    """The table that begins at a line, which is its header if it has `names`."""
    lines = [each for each in sample if each.number >= line]
    rows = [cells for _, cells in _sample_rows(request, lines, separator, width)]
    full = [cells for cells in rows if _fits(cells, width) and cells[:width] != names]
    columns = [Column(cells[column] for cells in full) for column in range(width)]
    fit = share(_fits(cells, width) for cells in rows)
    return _Grid(separator, Fields(request, line, names, columns), fit)


def _sample_rows(
    request: Request, sample: list[Line], separator: str, width: int
) -> list[tuple[int, list[str]]]:
    rows = QuotedRows(request.path, iter(sample), separator, width, is_sample=True)
    return [row for row in rows if not isinstance(row, BrokenRowError) and any(row[1])]


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(cells[width:])


def _are_short(cells: Iterable[str]) -> bool:
    return all(len(cell.split()) <= _MOST_WORDS_IN_A_NAME for cell in cells)


def _is_surely_a_table(grid: _Grid, first_line: str) -> bool:
    """Whether this is no plain text, which has commas too, and short lines that look like names."""
    fields = grid.fields
    spans_lines = any("\n" in cell for column in fields.columns for cell in column.counts)
    if grid.separator == "\t" or spans_lines or fields.remembered_text() is not None:
        return bool(fields.names) or grid.fit >= NEARLY_ALL
    request = fields.request
    if _is_punctuation(grid.separator, first_line) and find_name(ID_NAMES, fields.names) is None:
        return False
    if not fields.names:
        return request.options.header is False and grid.fit >= NEARLY_ALL
    is_named = find_name((*ID_NAMES, *request.label_names), fields.names) is not None
    has_other_data = not all(has_words(column, 2) for column in fields.columns)
    is_one_word_each = not any(" " in name for name in fields.names)
    has_many_rows = fields.columns[0].size >= _LEAST_TEXTS
    return is_named or (
        grid.fit >= NEARLY_ALL and (has_other_data or (is_one_word_each and has_many_rows))
    )


def _check_first_row(fields: Fields, label_column: int | None) -> None:
    """Doubt a first row that numbers the columns, or whose label no other row has."""
    request = fields.request
    first = [next(iter(column.counts), "") for column in fields.columns]
    rare = [
        cell
        for place, (cell, column) in enumerate(zip(first, fields.columns, strict=True))
        if label_column in (None, place)
        and _has_few_values(column)
        and cell
        and column.counts[cell] == 1
    ]
    numbers = list(map(str, range(len(first))))  # As pandas names columns, after its index or not.
    if len(first) > 1 and first in (numbers, ["", *numbers[:-1]]):
        cause = "the row numbers its columns"
    elif rare:
        cause = f"the label {quote(rare[0])} is on no row nearby"
    else:
        return
    cause += ", so this may be a header; pass --header if it is, or --no-header if it is not"
    if request.labelled and request.options.label is None:
        raise DataError(request.path, fields.line, cause)
    warn(request.path, f"line {fields.line}: {cause}")


def warn_of_a_header(request: Request, sample: list[Line]) -> None:
    """Warn if a file of one text a line begins with what may be the name of its only column."""
    first, *rest = sample
    name = first.text.strip(' \t"')
    are_texts = share(" " in line.text.strip() for line in rest) >= NEARLY_ALL
    if _ONE_NAME.fullmatch(name) and len(rest) >= _LEAST_TEXTS and are_texts:
        advice = "pass --header if it is a header, or --no-header if it is not"
        warn(request.path, f"line {first.number} is read as a document; {advice}")


def read_table(
    lines: Iterator[tuple[int, str]], table: DocumentTable, *, keep_empty: bool
) -> Iterator[tuple[int, str, str] | BrokenRowError]:
    """Each document's first line, its text, and its label or "" if none is needed.

    With `keep_empty`, a row of empty cells is a document, unless only such rows follow it.
    """
    fields = table.fields
    path = fields.request.path
    width = len(fields.columns)
    below_title = ((number, text) for number, text in lines if number >= fields.line)
    header = None
    empty_rows: list[int] = []
    for row in QuotedRows(path, below_title, table.separator, width):
        if not isinstance(row, BrokenRowError):
            number, cells = row
            # The header recurs where files were joined.
            if fields.names and (header is None or (cells == header and width > 1)):
                header = cells
                continue
            # A lone "" is how CSV spells an empty text, and a blank line is no row of a wide table.
            if not any(cells) and not (width == len(cells) == 1):
                if keep_empty and (width == 1 or len(cells) > 1):
                    empty_rows.append(number)
                continue
        yield from ((empty, "", "") for empty in empty_rows)
        empty_rows.clear()
        yield row if isinstance(row, BrokenRowError) else _document(table, *row)


def _document(
    table: DocumentTable, line: int, cells: list[str]
) -> tuple[int, str, str] | BrokenRowError:
    fields = table.fields
    width = len(fields.columns)
    if _fits(cells, width):
        label = "" if table.label_column is None else cells[table.label_column]
        return line, cells[table.text_column], label
    cause = wrong_width(len(without_empty_tail(cells)), fields.line, width)
    if len(cells) > width:
        cause += "; a text that holds the separator needs quotes"
    if fields.request.may_be_plain:
        cause += f"; {_IF_PLAIN}"
    return BrokenRowError(fields.request.path, line, cause)
