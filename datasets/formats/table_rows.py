"""The rows of tagged text saved from a spreadsheet: one word a row, often with sentence ids.

A sentence ends where the id changes, and an empty id continues it. In a table without ids, an empty
row ends it. Cells may be quoted, so unlike the other formats a table is read by Python.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.cells import split_row, without_empty_tail
from distrolearn.datasets.formats.clues import METADATA
from distrolearn.datasets.formats.formulas import unguarded
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.messages import wrong_width
from distrolearn.datasets.opening import LINE_END, split_lines


@dataclass
class TableRows:
    """The rows that hold words. A row's end is the byte at which a further cell would be added."""

    cells: list[str] = field(default_factory=list)  # Those of all rows, end to end.
    lines: list[int] = field(default_factory=list)  # The line number of each row.
    ends: list[int] = field(default_factory=list)  # The end of each row.
    sentence_starts: list[int] = field(default_factory=list)  # The rows that open a sentence.
    header_ends: list[int] = field(default_factory=list)  # One, if the header is in this stretch.


def read_table_rows(layout: Layout, data: bytes, first_line: int) -> TableRows:
    """The rows in whole sentences of UTF-8."""
    rows = TableRows()
    width = layout.width
    separator = layout.separator.encode()
    header_line = layout.line if layout.names else 0
    sentence_id = None  # Of the open sentence, if there is one.
    for number, (raw, start) in enumerate(_lines_with_starts(data), first_line):
        text = raw.decode("utf-8-sig") if number == 1 else raw.decode()
        padded = split_row(text, layout.separator, width)
        cells = padded[:width]
        padding = padded[width:]
        end = start + len(raw.rstrip(b" ").removesuffix(separator * len(padding)))
        if number < header_line:
            continue  # A title.
        if number == header_line:
            rows.header_ends.append(end)
        elif not any(padded):
            if layout.id_column is None:
                sentence_id = None
        elif METADATA.match(text):
            continue
        elif len(cells) < width or any(padding):
            raise _ragged(layout, number, padded)
        elif layout.names and tuple(map(str.lower, cells)) == layout.names:
            sentence_id = None  # The header again, where two files were joined.
        else:
            row_id = "" if layout.id_column is None else cells[layout.id_column]
            if sentence_id is None or row_id not in ("", sentence_id):
                sentence_id = row_id
                rows.sentence_starts.append(len(rows.lines))
            rows.cells += _without_guards(cells, layout) if "'" in text else cells
            rows.lines.append(number)
            rows.ends.append(end)
    return rows


def _lines_with_starts(data: bytes) -> Iterator[tuple[bytes, int]]:
    starts = [0, *(line_end.end() for line_end in LINE_END.finditer(data))]
    return zip(split_lines(data), starts, strict=False)


def _without_guards(cells: list[str], layout: Layout) -> list[str]:
    """Labels read back as they were before `predict` wrote them. Words stay as they are spelled."""
    return [
        cell if column == layout.word_column else unguarded(cell)
        for column, cell in enumerate(cells)
    ]


def _ragged(layout: Layout, line: int, cells: list[str]) -> BrokenRowError:
    cause = wrong_width(len(without_empty_tail(cells)), layout.line, layout.width)
    advice = "a cell that holds the separator needs quotes, and cannot span lines"
    return BrokenRowError(layout.path, line, f"{cause}; {advice}", formats=("columns", "sentences"))


def sentence_starts(layout: Layout, data: bytes, first_line: int) -> list[int]:
    """The bytes at which the header and each sentence start, even where rows are broken."""
    starts = []
    sentence_id = None
    for number, (raw, start) in enumerate(_lines_with_starts(data), first_line):
        cells = split_row(raw.decode("utf-8-sig", "replace"), layout.separator, layout.width)
        if not any(cells):
            if layout.id_column is None:
                sentence_id = None
            continue
        # A row that is too short to have an id belongs to the sentence above it.
        has_id = layout.id_column is not None and len(cells) > max(layout.id_column, 1)
        row_id = cells[layout.id_column or 0] if has_id else ""
        if sentence_id is None or row_id not in ("", sentence_id):
            starts.append(start)
            sentence_id = row_id
        if layout.names and number <= layout.line:
            sentence_id = None
    return starts


def last_sentence_start(layout: Layout, data: bytes) -> int:
    """The byte at which a late sentence surely starts among these whole lines, or 0."""
    end = len(data)  # Of the line at hand, going backwards.
    later_id = None  # The nearest id below that line,
    later_start = 0  # and where its row starts.
    for raw in reversed(data.splitlines(keepends=True)):
        start = end - len(raw)
        text = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
        cells = split_row(text, layout.separator, layout.width)
        if layout.id_column is None:
            # Only a row of separators is sure: an empty line may be the rest of a CR CR LF.
            if raw.endswith(b"\n") and raw.strip(b"\r\n") and not any(cells):
                return end
        elif len(cells) >= layout.width and (row_id := cells[layout.id_column]):
            if later_id not in (None, row_id):
                return later_start
            later_id = row_id
            later_start = start
        end = start
    return 0
