"""Tagged text saved from a spreadsheet: one word a row, with a column of sentence ids."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from distrolearn.datasets.layout import Layout
from distrolearn.datasets.text import LINE_END, DataError, split_lines

SEPARATORS = "\t,;"
TITLE_ROWS = 10  # How far down a header is looked for.

_WORD = re.compile(r"(word|token|form|wordform)s?")
_SENTENCE = re.compile(r"(sentence|sent|s(?=id))(id|idx|index|no|nr|num|number)?")
_OTHER = re.compile(r"(ner|pos|chunk|gold)?(tag|label)s?|[ux]?pos|ner|chunk|lemma|entity|text")


def split_row(line: str, separator: str, width: int | None = None) -> list[str]:
    """The cells of a one-line row, trimmed.

    Spreadsheets quote cells and scripts often do not, so a quote that CSV's rules cannot explain
    is an ordinary character.
    """
    cells = line.split(separator)
    if '"' in line:
        try:
            rows = csv.reader(
                [line.rstrip(" ")], delimiter=separator, strict=True, skipinitialspace=True
            )
            unquoted = next(rows)
            cells = cells if len(unquoted) != width == len(cells) else unquoted
        except csv.Error:
            pass
    return [cell.strip(" \t") for cell in cells]


def without_empty_tail(cells: list[str]) -> list[str]:
    """A row without the empty cells that pad it to the width of the sheet."""
    filled = [column for column, cell in enumerate(cells) if cell]
    return cells[: filled[-1] + 1] if filled else []


def bare(name: str) -> str:
    """A header's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def find_table(path: str, lines: Sequence[tuple[int, str]], *, forced: bool) -> Layout | None:
    """The layout of the table that these numbered, non-blank lines begin, if they begin one."""
    for number, line in lines[:TITLE_ROWS]:
        for separator in SEPARATORS:
            names = [cell.lower() for cell in without_empty_tail(split_row(line, separator))]
            word, counter = _column(_WORD, names), _column(_SENTENCE, names)
            if word is None and counter is not None and "text" in names:
                word = names.index("text")
            known = counter is not None or _column(_OTHER, names) is not None
            if word is not None and len(names) > 1 and (known or forced):
                if counter is None and "id" in names:
                    below = [split_row(row, separator) for at, row in lines if at > number]
                    counter = names.index("id") if _repeats(below, names.index("id")) else None
                return Layout(
                    path, "csv", len(names), number, separator, tuple(names), word, counter
                )
    for separator in SEPARATORS:
        if separator not in lines[0][1]:
            continue
        rows = [row for _, line in lines if (row := without_empty_tail(split_row(line, separator)))]
        counted = all(row[0].isdecimal() and len(row) > 1 for row in rows) and _repeats(rows, 0)
        if rows and (forced or (counted and len(rows[0]) > 2)):
            word, counter = (1, 0) if counted else (0, None)
            return Layout(path, "csv", len(rows[0]), lines[0][0], separator, (), word, counter)
    return None


def _column(pattern: re.Pattern[str], names: list[str]) -> int | None:
    return next((at for at, name in enumerate(names) if pattern.fullmatch(bare(name))), None)


def _repeats(rows: list[list[str]], column: int) -> bool:
    """Whether a column stays the same from most rows to the next, as sentence ids do."""
    same = [a[column : column + 1] == b[column : column + 1] for a, b in pairwise(rows)]
    return any(same) and 3 * sum(same) >= len(same)


def word_rows(
    layout: Layout, data: bytes, first_line: int
) -> Iterator[tuple[int, bool, list[str], int]]:
    """Each word's line number, whether it opens a sentence, its cells, and where they end.

    The header is among them, with no cells. A sentence ends where the id changes; an empty id
    continues it. In a table without ids, an empty row ends it.
    """
    start, sentence = 0, None
    next_starts = [*(end.end() for end in LINE_END.finditer(data)), len(data)]
    for number, (raw, following) in enumerate(
        zip(split_lines(data), next_starts, strict=False), first_line
    ):
        line = raw.decode().removeprefix("\ufeff") if number == 1 else raw.decode()
        cells = split_row(line, layout.separator, layout.width)
        padding = cells[layout.width :]
        end = start + len(raw.rstrip(b" ").removesuffix(layout.separator.encode() * len(padding)))
        start = following
        if layout.names and number <= layout.line:
            if number == layout.line:
                yield number, False, [], end
        elif not any(cells):
            sentence = sentence if layout.counter is not None else None
        elif len(cells) < layout.width or any(padding):
            found = len(without_empty_tail(cells))
            cause = f"found {found} columns where line {layout.line} has {layout.width}"
            advice = "a cell that holds the separator needs quotes, and cannot span lines"
            raise DataError(layout.path, number, f"{cause}; {advice}")
        elif cells[layout.word].lower() != "".join(layout.names[layout.word : layout.word + 1]) or (
            tuple(cell.lower() for cell in cells[: layout.width]) != layout.names
        ):
            name = "" if layout.counter is None else cells[layout.counter]
            opens = sentence is None or name not in ("", sentence)
            sentence = name if opens else sentence
            yield number, opens, cells[: layout.width], end
        else:  # The header again, where two files were joined.
            sentence = None


def last_sentence_start(layout: Layout, data: bytes) -> int:
    """Where a late sentence surely starts among these whole lines, or 0."""
    start, cut, later = len(data), 0, None
    for raw in reversed(data.splitlines(keepends=True)):
        cells = split_row(
            raw.decode(errors="replace").rstrip("\r\n"), layout.separator, layout.width
        )
        if layout.counter is None:
            if raw.endswith(b"\n") and raw.strip(b"\r\n") and not any(cells):
                return start
        elif len(cells) >= layout.width and (name := cells[layout.counter]):
            if later not in (None, name):
                return cut
            cut, later = start - len(raw), name
        start -= len(raw)
    return 0
