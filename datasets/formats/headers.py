"""Tell a header from a first row of data, whatever names it uses."""

import difflib
import re
from collections.abc import Collection, Sequence

from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, bare
from distrolearn.datasets.formats.column_kinds import Column, Kind, columns_of

WORD_NAME = re.compile(r"(word|token|form|wordform)s?")
"""What a header may call the words, once `bare` has simplified it."""

_NAME = re.compile(r"(?=.*[^\W\d_])(?=.{2,40}$)\S+( \S+)?|")  # pandas leaves its index unnamed.
_LEAST_ROWS = 2  # One row shows nothing of what a column holds.


def is_header(first: list[str], below: Sequence[list[str]], names: Collection[str]) -> bool:
    """Whether the first row names the columns of the rows below it.

    It does if it holds one of `names`, which are in lower case, or if a cell is of another kind
    than its column: a name above numbers, say. It does not if it holds a value of its column.
    """
    # The header recurs where files were joined.
    columns = columns_of((row for row in below if row != first), len(first))
    is_named = any(cell.lower() in names for cell in first)
    if len(first) == 1 or not columns:
        return is_named
    # The most varied column holds words, among which any name may be.
    words = max(columns, key=lambda column: column.variety)
    others = [pair for pair in zip(first, columns, strict=True) if pair[1] is not words]
    if is_named:
        return not any(cell and cell in column.counts for cell, column in others)

    if words.size < _LEAST_ROWS or not all(map(_NAME.fullmatch, first)):
        return False
    if any(_resembles_a_value(cell, column) for cell, column in others):
        return False
    if words.size >= ENOUGH_TO_REPEAT and any(WORD_NAME.fullmatch(bare(cell)) for cell in first):
        return True
    return any(map(_is_of_another_kind, first, columns))


def _resembles_a_value(cell: str, column: Column) -> bool:
    """A mistyped tag is no name. An id, though, may well be spelled like the name above it."""
    if column.kind in (Kind.NUMBERS, Kind.IDS):
        return cell in column.counts
    return bool(difflib.get_close_matches(cell.lower(), map(str.lower, column.counts), n=1))


def _is_of_another_kind(cell: str, column: Column) -> bool:
    if column.kind in (Kind.WORDS, Kind.BLANK):
        return False
    # All values must be of the one kind, or else this cell may be merely a rare one.
    kinds = {Column([value]).kind for value in column.counts} - {Kind.BLANK}
    if column.kind is Kind.TAGS:  # Punctuation is its own tag, and some tags are one letter.
        kinds = {Column([value, "TAG"]).kind for value in column.counts} | {Kind.SPAN_TAGS}
    own = Column([cell]).kind
    return Kind.WORDS not in kinds and own not in kinds and own is not Kind.BLANK
