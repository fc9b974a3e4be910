"""Runs of sentences that have left their file, as the margins of a chunk hold them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import IntArray

if TYPE_CHECKING:
    from distrolearn.datasets.formats.parsed_chunk import ParsedChunk


class Passage(NamedTuple):
    """Consecutive sentences.

    Attributes:
        lengths: (sentences,) the number of words in each.
        documents: (sentences,) the number of each one's document.
        lines: (sentences,) the line of each one's first word.
        columns: The words, then any inputs, as `ParsedChunk.column` packs them.
    """

    lengths: IntArray
    documents: IntArray
    lines: IntArray
    columns: Sequence[bytes]

    @classmethod
    def of(cls, parsed: "ParsedChunk", columns: Sequence[str], documents: IntArray) -> "Passage":
        """All of a chunk, with the columns of these specs."""
        if not len(parsed.lines):
            return cls.empty(len(columns))
        return cls(parsed.lengths, documents, parsed.first_lines, [*map(parsed.column, columns)])

    @classmethod
    def empty(cls, columns: int) -> "Passage":
        """No sentences, in so many columns."""
        nothing = np.zeros(0, np.int64)
        return cls(nothing, nothing, nothing, [b""] * columns)

    @classmethod
    def joined(cls, passages: Sequence["Passage"]) -> "Passage":
        """At least one, end to end."""
        lengths, documents, lines, columns = zip(*passages, strict=True)
        return cls(
            np.concatenate(lengths),
            np.concatenate(documents),
            np.concatenate(lines),
            [b"".join(pieces) for pieces in zip(*columns, strict=True)],
        )

    @classmethod
    def first(cls, words: int, passages: Iterable["Passage"], columns: int) -> "Passage":
        """The `head` of some passages end to end, of which no more are read than it needs."""
        heads = [cls.empty(columns)]
        for passage in passages:
            heads.append(passage.head(words))
            words -= passage.size
            if words <= 0:
                break
        return cls.joined(heads)

    @property
    def size(self) -> int:
        """The number of words."""
        return int(self.lengths.sum())

    def head(self, words: int) -> "Passage":
        """The fewest first sentences that hold so many words, or else all."""
        stop = int(offsets_of(self.lengths).searchsorted(words))
        size = int(self.lengths[:stop].sum())
        columns = [
            column[: len(column) - len(column.split(b"\0", size)[-1])] for column in self.columns
        ]
        return Passage(self.lengths[:stop], self.documents[:stop], self.lines[:stop], columns)

    def tail(self, words: int) -> "Passage":
        """The fewest last sentences that hold so many words, or else all."""
        start = int(offsets_of(self.lengths).searchsorted(self.size - words, "right")) - 1
        if start <= 0:
            return self
        size = int(self.lengths[start:].sum())
        columns = [column[len(column.rsplit(b"\0", size + 1)[0]) + 1 :] for column in self.columns]
        return Passage(self.lengths[start:], self.documents[start:], self.lines[start:], columns)


class Margins(NamedTuple):
    """The text on either side of a chunk, and the `documents` (sentences,) of its own sentences."""

    before: Passage
    documents: IntArray
    after: Passage
