"""Documents in CSV or TSV: finding the columns of texts and labels, and reading the rows."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.cells import SEPARATORS, split_row, without_empty_tail
from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, HALF, TITLE_ROWS, Line, bare
from distrolearn.datasets.messages import quote, wrong_width
from distrolearn.datasets.opening import MAX_LINE_BYTES

# What a header or a JSON key may call each field, in order of preference.
TEXT_NAMES = (
    "text",
    "document",
    "sentence",
    "content",
    "body",
    "message",
    "review",
    "comment",
    "tweet",
)
LABEL_NAMES = ("label", "class", "category", "target", "topic", "sentiment", "intent", "tag")

_SEPARATORS = {None: SEPARATORS, "csv": ",;", "tsv": "\t"}  # By format.
_MOST_WORDS_IN_A_NAME = 2  # A longer cell is a text, and its row no header.
_ROWS_A_LABEL = 4  # Where labels average more rows than this, a first one that is unique is odd.


class DocumentTable(NamedTuple):
    """How a table of documents is laid out."""

    separator: str
    width: int
    text_column: int
    label_column: int | None
    line: int  # The header, or else the first row.
    has_header: bool


def find_name(wanted: Sequence[str], header: Sequence[str]) -> int | None:
    """Where the header has the earliest of the `wanted` names, in any case and punctuation."""
    names = [bare(name) for name in header]
    return next((names.index(name) for name in wanted if name in names), None)


def find_table(
    path: PathLike, sample: list[Line], format: str | None, labelled: bool
) -> DocumentTable | None:
    """The layout of the table that these lines begin, if they begin one."""
    separators = _SEPARATORS[format]
    if table := _table_with_header(sample, separators, labelled):
        return table
    if format is None and not labelled:
        separators = "\t"  # Plain text has commas too.
    for separator in separators:
        if table := _table_of_pairs(path, sample, separator):
            return table
    return None


def _table_with_header(sample: list[Line], separators: str, labelled: bool) -> DocumentTable | None:
    """A table in which one of the first lines names the column of texts."""
    for index, line in enumerate(sample[:TITLE_ROWS]):
        separator = _likeliest_separator(line.text, separators)
        names = without_empty_tail(split_row(line.text, separator))
        text_column = find_name(TEXT_NAMES, names)
        if text_column is None or any(len(name.split()) > _MOST_WORDS_IN_A_NAME for name in names):
            continue
        label_column = find_name(LABEL_NAMES, names)
        if label_column is None:
            # One known name is weak evidence, so it counts only in the very first line.
            if index > 0 or (labelled and len(names) != 2):
                continue
            if labelled:
                label_column = 1 - text_column
        return DocumentTable(
            separator, len(names), text_column, label_column, line.number, has_header=True
        )
    return None


def _likeliest_separator(line: str, separators: str) -> str:
    """The one that gives most cells. A tie goes to the commonest, and then to the comma."""

    def evidence(mark: str) -> tuple[int, int, bool]:
        return len(without_empty_tail(split_row(line, mark))), line.count(mark), mark == ","

    return max(separators, key=evidence)


def _table_of_pairs(path: PathLike, sample: list[Line], separator: str) -> DocumentTable | None:
    """Two columns, of which no header names the texts. The labels are the values that repeat."""
    rows = [without_empty_tail(split_row(line.text, separator, width=2)) for line in sample]
    pairs = [row for row in rows if len(row) == 2]
    first_row = rows[0]
    first_line = sample[0].number
    if len(first_row) != 2 or len(pairs) / len(rows) <= HALF:
        return None
    if find_name(("id", "index"), first_row) is not None:
        return None

    columns = list(zip(*pairs, strict=True))
    label_column = min((0, 1), key=lambda column: _variety(columns[column]))
    labels = columns[label_column]
    distinct = len(set(labels))
    if len(pairs) >= ENOUGH_TO_REPEAT and distinct / len(pairs) > HALF:
        return None

    named_column = find_name(LABEL_NAMES, first_row)
    if named_column is not None:
        label_column = named_column
    elif len(pairs) > _ROWS_A_LABEL * distinct and labels.count(labels[0]) == 1:
        cause = f"the label {quote(labels[0])} is on no row nearby, so this may be a header"
        raise DataError(path, first_line, f"{cause}; begin with one that names text and label")
    has_header = named_column is not None
    return DocumentTable(separator, 2, 1 - label_column, label_column, first_line, has_header)


def _variety(values: Sequence[str]) -> tuple[int, int]:
    """How many distinct values there are and, to break a tie, how long they are."""
    return len(set(values)), sum(map(len, values))


def read_table(
    path: PathLike, lines: Iterator[tuple[int, str]], table: DocumentTable
) -> Iterator[tuple[int, str, str]]:
    """Each document's first line, its text, and its label or "" if the table has none."""
    header = None
    below_title = ((number, text) for number, text in lines if number >= table.line)
    for number, cells in _RowReader(path, below_title, table).rows():
        if table.has_header and header in (None, cells):  # It recurs where files were joined.
            header = cells
            continue
        if not any(cells):
            continue
        if len(cells) < table.width or any(cells[table.width :]):
            cause = wrong_width(len(without_empty_tail(cells)), table.line, table.width)
            raise DataError(path, number, f"{cause}; a text that holds the separator needs quotes")
        label = "" if table.label_column is None else cells[table.label_column]
        yield number, cells[table.text_column], label


class _RowReader:
    """Reads rows whose quoted cells may span lines, and also TSV that has no quoting at all."""

    def __init__(
        self, path: PathLike, lines: Iterator[tuple[int, str]], table: DocumentTable
    ) -> None:
        self._path = path
        self._lines = lines
        self._table = table
        self._taken: list[tuple[int, str]] = []  # The lines of the row at hand.
        self._put_back: deque[tuple[int, str]] = deque()  # Lines that a stray quote swallowed.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line and its cells, trimmed."""
        separator = self._table.separator
        while True:
            self._taken.clear()
            rows = csv.reader(self._feed(), delimiter=separator, strict=True, skipinitialspace=True)
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                cells = self._first_line_unquoted()
            else:
                if len(self._taken) > 1 and all(self._is_tsv_row(text) for _, text in self._taken):
                    cells = self._first_line_unquoted()
            number, _ = self._taken[0]
            yield number, [cell.strip(" \t") for cell in cells]

    def _feed(self) -> Iterator[str]:
        """Lines for the csv module, for as long as it asks for more."""
        quotes = 0
        while line := self._next_line():
            self._taken.append(line)
            _, text = line
            quotes += text.count('"')
            if quotes % 2 == 0:  # Spaces after a closing quote are an error to the csv module.
                text = text.rstrip(" ")
            yield text + "\n"

    def _next_line(self) -> tuple[int, str] | None:
        if self._put_back:
            return self._put_back.popleft()
        return next(self._lines, None)

    def _first_line_unquoted(self) -> list[str]:
        """The cells of the row's first line if its quotes are ordinary characters."""
        (number, text), *swallowed = self._taken
        if not self._is_tsv_row(text):
            cause = 'a quote in this row does not close where a cell ends; write "" for one within'
            raise DataError(self._path, number, cause)
        self._put_back.extendleft(reversed(swallowed))
        return text.split("\t")

    def _is_tsv_row(self, text: str) -> bool:
        return self._table.separator == "\t" and text.count("\t") + 1 == self._table.width
