"""Tell a header from a first row of data, whatever names it uses."""

import difflib
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from distrolearn.datasets.formats.clues import bare, is_spelled_as_a_tag
from distrolearn.datasets.formats.column_kinds import PLACEHOLDERS, Column, Kind, columns_of

WORD_NAME = re.compile(r"(word|token|form|wordform)s?")
"""What a header may call the words, once `bare` has simplified it."""

_NAME = re.compile(r"(?=.*[^\W\d_])(?=.{2,40}$)\S+( \S+)?|")  # pandas leaves its index unnamed.
_LEAST_ROWS = 2  # One row shows nothing of what a column holds.
_LEAST_ROWS_OF_TAGS = 6


class HeaderHints(NamedTuple):
    """What is known of a file's header before it is read.

    Attributes:
        stated: Whether there is one, if the user has said.
        names: In lower case, those that flags give or a model remembers.
    """

    stated: bool | None
    names: Collection[str]

    def finds_header(self, first: list[str], below: Sequence[list[str]]) -> bool:
        """What was stated, or else `is_header`."""
        return is_header(first, below, self.names) if self.stated is None else self.stated


def is_header(first: list[str], below: Sequence[list[str]], names: Collection[str]) -> bool:
    """Whether the first row names the columns of the rows below it.

    It does if it holds one of `names`, which are in lower case, or if a cell is of another kind
    than its column: a name above numbers, say. It does not if its cells recur in their columns.
    """
    # The header recurs where files were joined.
    columns = columns_of((row for row in below if row != first), len(first))
    named = sum(cell.lower() in names for cell in first)
    if len(first) == 1 or not columns:
        return named > 0
    # The most varied column holds words, among which any name may be.
    words = max(columns, key=lambda column: column.variety)
    others = [pair for pair in zip(first, columns, strict=True) if pair[1] is not words]
    if named:
        unnamed = [(cell, column) for cell, column in others if cell and cell.lower() not in names]
        return named > sum(cell in column.counts for cell, column in unnamed)

    if words.size < _LEAST_ROWS or not all(map(_NAME.fullmatch, first)):
        return False
    if any(_resembles_a_value(cell, column) for cell, column in others):
        return False
    if any(Column([cell]).kind is Kind.SPAN_TAGS for cell in first):
        return False
    names_words = any(WORD_NAME.fullmatch(bare(cell)) for cell in first)
    # Some tag sets mix Art with N and V, which only more rows would show.
    trusts_tags = names_words or words.size >= _LEAST_ROWS_OF_TAGS
    return any(
        _is_of_another_kind(cell, column)
        for cell, column in zip(first, columns, strict=True)
        if trusts_tags or column.kind is not Kind.TAGS
    )


def _resembles_a_value(cell: str, column: Column) -> bool:
    """A mistyped tag is no name. An id, though, may well be spelled like the name above it."""
    if column.kind in (Kind.NUMBERS, Kind.IDS):
        return cell in column.counts
    return bool(difflib.get_close_matches(cell.lower(), map(str.lower, column.counts), n=1))


def _is_of_another_kind(cell: str, column: Column) -> bool:
    """All values must be of the one kind, or else this cell may be merely a rare one."""
    if column.kind in (Kind.WORDS, Kind.BLANK) or not cell:
        return False
    values = set(column.counts) - PLACEHOLDERS
    if column.kind in (Kind.TAGS, Kind.SPAN_TAGS) and len(values) == 1:
        return False  # Below a bare type of span there may be nothing but O.
    if column.kind is Kind.TAGS:
        return all(map(is_spelled_as_a_tag, values)) and not is_spelled_as_a_tag(cell)
    kinds = {Column([value]).kind for value in values}
    return Kind.WORDS not in kinds and Column([cell]).kind not in kinds
