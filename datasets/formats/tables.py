"""Tagged text saved from a spreadsheet: one word a row, with a column of sentence ids."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.opening import LINE_END, columns, quote, split_lines

SEPARATORS = "\t,;"
TITLE_ROWS = 10  # How far down a header is looked for.

_WORD = re.compile(r"(word|token|form|wordform)s?")
_SENTENCE = re.compile(r"(sentence|sent|s(?=id))(id|idx|index|no|nr|num|number)?")
_TAG_NAME = re.compile(r"(ner|pos|chunk|gold)?(tag|label)s?|[ux]?pos|ner|chunk|lemma|entity|text")
_TAG = re.compile(r"[BIESLU]-.+|[A-Z][A-Z\d$_+:-]*([|=].+)?|[\W_]+|-[A-Z]+-")

Lines = Sequence[tuple[int, str]]  # Non-blank lines with their numbers.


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
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return cells[:width]


def bare(name: str) -> str:
    """A header's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def looks_like_tags(values: Collection[str]) -> bool:
    """Whether nearly all values are spelled as tags usually are: NOUN, B-PER, Case=Ine, a comma."""
    tags = [value for value in values if _TAG.fullmatch(value)]
    lettered = sum(any(map(str.isupper, tag)) for tag in tags)
    return 10 * len(tags) >= 9 * len(values) and 2 * lettered >= len(values)


def is_header(names: Sequence[str]) -> bool:
    """Whether these cells name the words and something else that tagged text has."""
    others = (_column(_SENTENCE, names), _column(_TAG_NAME, names))
    return word_column(names) is not None and others != (None, None)


def word_column(names: Sequence[str]) -> int | None:
    """The column of words in a header."""
    word = _column(_WORD, names)
    if word is None and "text" in names and any(re.fullmatch("sent.*id", name) for name in names):
        return names.index("text")
    return word


def find_table(path: str, lines: Lines, *, forced: bool) -> Layout | None:
    """The layout of the table that these lines begin, if they begin one."""
    separators = [mark for mark in SEPARATORS if any(mark in row for _, row in lines[:TITLE_ROWS])]
    for separator in separators:
        rows = [without_empty_tail(split_row(line, separator)) for _, line in lines[:TITLE_ROWS]]
        for at, row in enumerate(rows):
            names = tuple(cell.lower() for cell in row)
            word, counter = word_column(names), _column(_SENTENCE, names)
            # Rows above that are as wide as this one are data, unless it is surely a header.
            titled = sum(len(above) == len(row) for above in rows[:at]) <= (counter is not None)
            if word is not None and titled and (is_header(names) or (forced and len(row) > 1)):
                if counter is None:
                    below = [split_row(line, separator) for _, line in lines[at + 1 :]]
                    counter = next((each for each in range(word) if _are_ids(below, each)), None)
                return Layout(path, "csv", len(row), lines[at][0], separator, names, word, counter)
    tabbed = 2 * sum("\t" in line for _, line in lines) >= len(lines)
    for separator in ["\t"] if tabbed else separators:
        if separator in lines[0][1] and (table := _unnamed_table(path, lines, separator, forced)):
            return table
    return None


def _unnamed_table(path: str, lines: Lines, separator: str, forced: bool) -> Layout | None:
    """A table with no header that we know: sentence ids if any, then the words."""
    rows = [row for _, line in lines if (row := without_empty_tail(split_row(line, separator)))]
    if not rows:
        return None
    width, (line, opening) = len(rows[0]), lines[0]
    header = not any(map(str.isdecimal, rows[0][0])) and _are_ids(rows[1:], 0)
    if (header or _are_ids(rows, 0)) and width > 2 - forced:
        names = tuple(cell.lower() for cell in rows[0]) if header else ()
        if looks_like_tags([row[1] for row in rows[header:] if len(row) > 1]) and not forced:
            if header and _column(_SENTENCE, names) == 0:
                cause = f"found the header {quote(opening)}; expected a column named word in it"
                raise DataError(path, line, cause)
            return None  # The numbers are words.
        return Layout(path, "csv", width, line, separator, names, 1, 0)
    if separator == "\t":  # Only quotes set this apart from a column file.
        certain = bool(re.fullmatch(r'"[^"\t]+"(\t"[^"\t]+")+', opening))
    else:
        last = [row[-1] for row in rows if len(row) == width > 1]
        spaced = 2 * sum(" " in line for _, line in lines) > len(lines)
        certain = len(rows) > 1 and 4 * len(last) >= 3 * len(rows) and looks_like_tags(last)
        certain &= not spaced
    return Layout(path, "csv", width, line, separator) if forced or certain else None


def _column(pattern: re.Pattern[str], names: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(names) if pattern.fullmatch(bare(name))), None)


def _are_ids(rows: list[list[str]], column: int) -> bool:
    """Whether a column holds numbers that often stay the same from one row to the next."""
    ids = [row[column] for row in rows if len(row) > column and any(row)]
    same = sum(later in ("", earlier) for earlier, later in pairwise(ids))
    numbered = all(re.search(r"\d", name) for name in ids if name)
    return same > 0 and 3 * same >= len(ids) - 1 and numbered and bool(ids[0])


def word_rows(
    layout: Layout, data: bytes, first_line: int
) -> Iterator[tuple[int, bool, list[str], int]]:
    """Each word's line number, whether it opens a sentence, its cells, and where they end.

    The header is among them, with no cells. A sentence ends where the id changes; an empty id
    continues it. In a table without ids, an empty row ends it.
    """
    start, sentence = 0, None
    line_ends = LINE_END.finditer(data)
    for number, raw in enumerate(split_lines(data), first_line):
        line = raw.decode().removeprefix("\ufeff") if number == 1 else raw.decode()
        cells = split_row(line, layout.separator, layout.width)
        padding = cells[layout.width :]
        end = start + len(raw.rstrip(b" ").removesuffix(layout.separator.encode() * len(padding)))
        start = line_end.end() if (line_end := next(line_ends, None)) else len(data)
        if layout.names and number <= layout.line:
            if number == layout.line:
                yield number, False, [], end
        elif not any(cells):
            sentence = sentence if layout.counter is not None else None
        elif len(cells) < layout.width or any(padding):
            found = len(without_empty_tail(cells))
            cause = f"found {columns(found)} where line {layout.line} has {layout.width}"
            advice = "a cell that holds the separator needs quotes, and cannot span lines"
            raise DataError(layout.path, number, f"{cause}; {advice}")
        elif layout.names and tuple(map(str.lower, cells[: layout.width])) == layout.names:
            sentence = None  # The header again, where two files were joined.
        else:
            name = "" if layout.counter is None else cells[layout.counter]
            opens = sentence is None or name not in ("", sentence)
            sentence = name if opens else sentence
            yield number, opens, cells[: layout.width], end


def last_sentence_start(layout: Layout, data: bytes) -> int:
    """Where a late sentence surely starts among these whole lines, or 0."""
    start, cut, later = len(data), 0, None
    for raw in reversed(data.splitlines(keepends=True)):
        line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
        cells = split_row(line, layout.separator, layout.width)
        if layout.counter is None:
            if raw.endswith(b"\n") and raw.strip(b"\r\n") and not any(cells):
                return start
        elif len(cells) >= layout.width and (name := cells[layout.counter]):
            if later not in (None, name):
                return cut
            cut, later = start - len(raw), name
        start -= len(raw)
    return 0
