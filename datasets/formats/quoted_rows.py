"""The rows of a table whose quoted cells may span lines, or of TSV that has no quoting at all."""

import csv
from collections import deque
from collections.abc import Iterator

from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.opening import MAX_LINE_BYTES


class QuotedRows:
    """Gives each row's first line and its cells, trimmed. A blank line has no cells.

    Args:
        width: That of the table, by which a stray quote is told from one that opens a cell.
        is_sample: The lines may end within a cell, and the width is a guess.
    """

    def __init__(
        self,
        path: PathLike,
        lines: Iterator[tuple[int, str]],
        separator: str,
        width: int,
        *,
        is_sample: bool = False,
    ) -> None:
        self._path = path
        self._lines = lines
        self._separator = separator
        self._width = width
        self._is_sample = is_sample
        self._has_ended = False
        self._taken: list[tuple[int, str]] = []  # The lines of the row at hand.
        self._put_back: deque[tuple[int, str]] = deque()  # Lines that a stray quote swallowed.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

    def __iter__(self) -> Iterator[tuple[int, list[str]] | BrokenRowError]:
        cells_span_lines = False
        while True:
            self._taken.clear()
            rows = csv.reader(
                self._feed(), delimiter=self._separator, strict=True, skipinitialspace=True
            )
            cells: list[str] | None
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                if self._is_sample and self._has_ended and cells_span_lines:
                    return
                cells = self._first_line_unquoted()
            else:
                if len(self._taken) > 1 and all(self._is_tsv_row(text) for _, text in self._taken):
                    cells = self._first_line_unquoted()
                elif len(self._taken) > 1:
                    cells_span_lines = True
            number, text = self._taken[0]
            if cells is None:
                cause = 'a quote in this row does not close where a cell ends; write "" for one'
                yield BrokenRowError(self._path, number, f"{cause} within")
            elif self._width == 1 and any(cells[1:]):  # One column needs no separator.
                yield number, [text.strip(" \t")]
            else:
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
        self._has_ended = True

    def _next_line(self) -> tuple[int, str] | None:
        if self._put_back:
            return self._put_back.popleft()
        return next(self._lines, None)

    def _first_line_unquoted(self) -> list[str] | None:
        """The cells of the row's first line, if its quotes can be ordinary characters."""
        (_, text), *swallowed = self._taken
        self._put_back.extendleft(reversed(swallowed))
        if self._is_tsv_row(text) or (self._is_sample and self._separator == "\t"):
            return text.split("\t")
        return [text] if self._width == 1 and not swallowed else None

    def _is_tsv_row(self, text: str) -> bool:
        return self._separator == "\t" and text.count("\t") + 1 == self._width > 1
