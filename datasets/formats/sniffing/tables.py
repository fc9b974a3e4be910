"""Recognise tagged text saved from a spreadsheet: one word a row, often with sentence ids."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.cells import SEPARATORS, split_row, without_empty_tail
from distrolearn.datasets.formats.clues import (
    HALF,
    MOST,
    TITLE_ROWS,
    Line,
    bare,
    looks_like_tags,
    share,
)
from distrolearn.datasets.formats.column_kinds import Kind, columns_of
from distrolearn.datasets.formats.headers import WORD_NAME, HeaderHints
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.messages import quote

# What a header may call each kind of column, once `bare` has simplified it.
_SENTENCE_NAME = re.compile(r"(sentence|sent|s(?=id))(id|idx|index|no|nr|num|number)?")
_TAG_NAME = re.compile(r"(ner|pos|chunk|gold)?(tag|label)s?|[ux]?pos|ner|chunk|lemma|entity|text")

_QUOTED_TABBED_ROW = re.compile(r'"[^"\t]+"(\t"[^"\t]+")+')
_SAME_ID_SHARE = 1 / 3  # Of neighbouring rows. It is low, since sentences may be very short.


def find_table(
    path: str, lines: Sequence[Line], hints: HeaderHints, *, forced: bool
) -> Layout | None:
    """The layout of the table that these lines begin, if they begin one.

    `forced` says that the user calls the file a table, so that weak signs will do.
    """
    top = lines[:TITLE_ROWS]
    separators = [mark for mark in SEPARATORS if any(mark in line.text for line in top)]
    if all("|" in line.text and not re.search(r"\s", line.text) for line in top):
        separators.append("|")  # With spaces, the bars more likely join words to their tags.
    for separator in separators if hints.stated is not False else ():
        if table := _table_with_header(path, lines, separator, forced):
            return table
    # Where tabs are common, commas and semicolons are more likely words than separators.
    if share("\t" in line.text for line in lines) >= HALF:
        separators = ["\t"]
    for separator in separators:
        if table := _other_table(path, lines, separator, hints, forced):
            return table
    return None


def has_usual_names(names: Sequence[str]) -> bool:
    """Whether these cells name the words and something else that tagged text has."""
    if find_words(names) is None:
        return False
    return _find(_SENTENCE_NAME, names) is not None or _find(_TAG_NAME, names) is not None


def _table_with_header(
    path: str, lines: Sequence[Line], separator: str, forced: bool
) -> Layout | None:
    """A table in which one of the first lines names the column of words."""
    rows = [without_empty_tail(split_row(line.text, separator)) for line in lines[:TITLE_ROWS]]
    for index, row in enumerate(rows):
        names = tuple(cell.lower() for cell in row)
        word_column = find_words(names)
        if word_column is None or not (has_usual_names(names) or (forced and len(row) > 1)):
            continue
        id_column = _find(_SENTENCE_NAME, names)
        # A row above that is as wide as this one is data, and then so is this. Only above a header
        # that names sentence ids too may one such row be a title.
        wide_rows_above = sum(len(above) == len(row) for above in rows[:index])
        most_wide_titles = 0 if id_column is None else 1
        if wide_rows_above > most_wide_titles:
            continue
        if id_column is None:
            below = [split_row(line.text, separator) for line in lines[index + 1 :]]
            id_column = _first_id_column(below, before=word_column)
        line = lines[index].number
        return Layout(path, "csv", len(row), line, separator, names, word_column, id_column)
    return None


def _other_table(
    path: str, lines: Sequence[Line], separator: str, hints: HeaderHints, forced: bool
) -> Layout | None:
    """A table with a header of its own, or with none: sentence ids if any, then the words."""
    lines = [line for line in lines if any(split_row(line.text, separator))]
    rows = [without_empty_tail(split_row(line.text, separator)) for line in lines]
    header = _find_own_header(rows, hints)
    if header is not None:
        lines = lines[header:]
        rows = rows[header:]
    if not rows or separator not in lines[0].text:
        return None
    names = () if header is None else tuple(cell.lower() for cell in rows[0])
    width = len(rows[0])
    line = lines[0].number
    start = 1 if names and len(rows) > 1 else 0
    body = rows[start:]

    id_column = _find(_SENTENCE_NAME, names) or 0
    least_width = 2 if forced else 3  # The ids, the words and, unless the user insists, tags.
    if width < least_width or not _holds_ids(body, id_column):
        is_named = separator != "\t" and width > 1 and any(name in hints.names for name in names)
        if forced or is_named or _is_table_without_ids(lines[start:], body, separator):
            return Layout(path, "csv", width, line, separator, names, find_words(names) or 0)
        return None

    word_column = 1 if id_column == 0 else 0
    table = Layout(path, "csv", width, line, separator, names, word_column, id_column)
    if forced or not looks_like_tags(row[word_column] for row in body if len(row) > word_column):
        return table
    # Tags stand where the words should. The words are elsewhere, or else the numbers are words.
    if _find(_SENTENCE_NAME, names) is None:
        return None
    columns = columns_of(body, width)
    if not hints.names and not any(column.kind is Kind.WORDS for column in columns):
        cause = f"found the header {quote(lines[0].text)}; expected a column named word in it"
        raise DataError(path, line, cause)
    return table


def _find_own_header(rows: list[list[str]], hints: HeaderHints) -> int | None:
    """The index of the header, which may have narrower rows above it as a title."""
    if not rows or hints.stated is False:
        return None
    ((width, _),) = Counter(map(len, rows)).most_common(1)
    widths = [len(row) for row in rows[:TITLE_ROWS]]
    index = next((index for index, own in enumerate(widths) if own >= width), 0)
    first, *below = rows[index:]
    names_ids = not any(map(str.isdecimal, first[0])) and _holds_ids(below, 0)
    return index if names_ids or hints.finds_header(first, below) else None


def _is_table_without_ids(lines: Sequence[Line], rows: list[list[str]], separator: str) -> bool:
    """Whether rows of words and tags are surely a table, not a column file or prose with commas."""
    if separator == "\t":  # Only quotes set this apart from a column file.
        return bool(_QUOTED_TABBED_ROW.fullmatch(lines[0].text))
    width = len(rows[0])
    if width == 1 or len(rows) == 1 or share(" " in line.text for line in lines) > HALF:
        return False
    last_cells = [row[-1] for row in rows if len(row) == width]
    return len(last_cells) / len(rows) >= MOST and looks_like_tags(last_cells)


def find_words(names: Sequence[str]) -> int | None:
    """The column of words in a header. Beside sentence ids, "text" can only mean the words."""
    column = _find(WORD_NAME, names)
    if column is None and "text" in names and any(re.fullmatch("sent.*id", name) for name in names):
        return names.index("text")
    return column


def _find(pattern: re.Pattern[str], names: Sequence[str]) -> int | None:
    """The first column whose name matches."""
    for column, name in enumerate(names):
        if pattern.fullmatch(bare(name)):
            return column
    return None


def _first_id_column(rows: list[list[str]], *, before: int) -> int | None:
    return next((column for column in range(before) if _holds_ids(rows, column)), None)


def _holds_ids(rows: list[list[str]], column: int) -> bool:
    """Whether a column holds numbers that often stay the same, or are left out, in the next row."""
    ids = [row[column] for row in rows if len(row) > column and any(row)]
    if len(ids) < 2 or not ids[0]:
        return False
    stays = share(later in ("", earlier) for earlier, later in pairwise(ids))
    return stays >= _SAME_ID_SHARE and all(re.search(r"\d", cell) for cell in ids if cell)
