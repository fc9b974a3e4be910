"""The first words of a file as they were read, with all their columns."""

from collections.abc import Sequence
from functools import cached_property

from distrolearn.base.arrays import offsets_of
from distrolearn.base.strings import split_packed
from distrolearn.datasets.formats.column_kinds import Column
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.messages import shorten

_LABELLED_WORDS = 20_000  # Enough for even rare spans to occur.
_BARE_WORDS = 1_000  # Enough to tell words by, which is all that text to be tagged has.
_TABLES = ("columns", "csv")
_EXAMPLES = 8
_EXAMPLES_BEFORE = 2  # The words that are shown before the first unusual label.


class WordSample:
    """Filled a chunk at a time.

    Args:
        label: The spec of the labels, if they are read.
        inputs: Those of the other columns that are read.
    """

    def __init__(self, layout: Layout, label: str | None, inputs: Sequence[str]) -> None:
        self.layout = layout
        self.label = label
        self.inputs = inputs
        self.size = 0
        self._most = _LABELLED_WORDS if label else _BARE_WORDS
        self._pieces: list[tuple[ParsedChunk, int]] = []  # Each with how many of its words count.

    @property
    def is_full(self) -> bool:
        """Whether it takes no more words."""
        return self.size == self._most

    def add(self, parsed: ParsedChunk) -> None:
        """Take as many of these words as there is room for."""
        count = min(len(parsed.lines), self._most - self.size)
        if count:
            self._pieces.append((parsed, count))
            self.size += count

    @property
    def sentences(self) -> int:
        """How many sentences the words are from."""
        starts = (offsets_of(parsed.lengths)[:-1] < count for parsed, count in self._pieces)
        return sum(int(is_sampled.sum()) for is_sampled in starts)

    @property
    def first_line(self) -> int:
        """That of the first word."""
        parsed, _ = self._pieces[0]
        return int(parsed.lines[0])

    def column(self, column: int) -> Column:
        """One column by its place from 0."""
        return Column(self._values(column))

    @cached_property
    def columns(self) -> list[Column]:
        """All of them, once nothing more is added."""
        return [self.column(column) for column in range(self.layout.width)]

    @cached_property
    def labels(self) -> list[str]:
        """Each word's, once nothing more is added."""
        spec = self.label or "word"
        packed = b"".join(parsed.column(spec) for parsed, _ in self._pieces)
        return split_packed(packed)[: self.size]

    def pieces(self) -> list[str]:
        """What lies between spaces in any column, since prose may have been read as a table."""
        columns = range(self.layout.width) if self.layout.format in _TABLES else [0]
        return [piece for at in columns for value in self._values(at) for piece in value.split()]

    def examples(self) -> str:
        """Some words with their labels, around the first label that is not the commonest."""
        (commonest,) = Column(self.labels).commonest(1)
        unusual = next((i for i, label in enumerate(self.labels) if label != commonest), 0)
        start = max(unusual - _EXAMPLES_BEFORE, 0)
        shown = slice(start, start + _EXAMPLES)
        pairs = zip(self._values(self.layout.word_column)[shown], self.labels[shown], strict=True)
        return "  ".join(f"{shorten(word)}/{shorten(label)}" for word, label in pairs)

    def known_layout(self) -> KnownLayout | None:
        """What a model that learns from this file remembers of it, if its format leaves a doubt."""
        layout = self.layout
        words = layout.word_column
        if layout.has_sentence_a_line or (layout.is_conll and layout.names[words] == "word"):
            return None
        label_column = layout.find(self.label) if self.label else None
        known = KnownLayout.of(layout.format, layout.names, self.columns, words, label_column)
        return known._replace(sentence_column=layout.id_column if layout.format == "csv" else None)

    def _values(self, column: int) -> list[str]:
        return [value for parsed, count in self._pieces for value in parsed.sample(column, count)]
