"""What the values of a column look like."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from itertools import filterfalse

from distrolearn.datasets.formats.clues import NEARLY_ALL, looks_like_tags

PLACEHOLDERS = frozenset(("", "_", "-", "*", "?"))
"""What people write in a cell that has no value."""


class Kind(Enum):
    """Each value is what a message calls such a column's content."""

    BLANK = "no values"
    SPAN_TAGS = "span tags"
    NUMBERS = "numbers or offsets"
    TAGS = "tags"
    IDS = "ids"
    PROSE = "texts"
    WORDS = "words"


_SPAN_TAG = re.compile(r"O|[BIESLUM]([-_].+)?|.+[-_][BIESLUM]")
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,:e+-]*")
_ID = re.compile(r"[^\s\d]*\d\S*")
_PROSE = re.compile(r"\S+\s+\S+\s+\S.*", re.DOTALL)  # Three words or more.


class Column:
    """A sample of one column.

    Attributes:
        counts: How often each value occurs.
    """

    def __init__(self, values: Iterable[str]) -> None:
        self.counts = Counter(values)

    @cached_property
    def kind(self) -> Kind:
        """What nearly all its values are, placeholders aside."""
        filled = [value for value in self.counts if value not in PLACEHOLDERS]
        if not filled:
            return Kind.BLANK
        if self._nearly_all(_SPAN_TAG, filled):
            return Kind.SPAN_TAGS
        if self._nearly_all(_NUMBER, filled):
            return Kind.NUMBERS
        if looks_like_tags({value: self.counts[value] for value in filled}):
            return Kind.TAGS
        if self._nearly_all(_ID, filled):
            return Kind.IDS
        return Kind.PROSE if self._nearly_all(_PROSE, filled) else Kind.WORDS

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.counts.total()

    @property
    def variety(self) -> int:
        """The number of distinct values."""
        return len(self.counts)

    def commonest(self, most: int) -> list[str]:
        """Its values, from the commonest down."""
        return [value for value, _ in self.counts.most_common(most)]

    def share_of(self, values: Iterable[str]) -> float:
        """The fraction of the cells that hold one of these distinct values."""
        return sum(self.counts[value] for value in values) / self.size

    def _nearly_all(self, pattern: re.Pattern[str], values: list[str]) -> bool:
        misses_left = (1 - NEARLY_ALL) * sum(map(self.counts.__getitem__, values))
        for value in filterfalse(pattern.fullmatch, values):
            misses_left -= self.counts[value]
            if misses_left < 0:  # Most columns fail most tests, within a few values.
                return False
        return True


def columns_of(rows: Iterable[list[str]], width: int) -> list[Column]:
    """The columns of those rows that have this width. There are none if no row has."""
    full = [row for row in rows if len(row) == width]
    return [Column(values) for values in zip(*full, strict=True)]
