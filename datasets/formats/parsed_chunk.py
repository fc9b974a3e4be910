"""Parsed sentences: read their columns, and write them back with predictions."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError
from distrolearn.base.strings import split_packed
from distrolearn.base.types import Array, ByteArray, IntArray
from distrolearn.datasets.column_specs import ALL_TAGS, CONLLU_NAMES, Spec, join_values
from distrolearn.datasets.formats import scanning
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.layout import JSON, Layout
from distrolearn.datasets.formats.passages import Margins
from distrolearn.datasets.formats.sniffing.conll import named_layout
from distrolearn.datasets.formats.word_finding import find_words
from distrolearn.datasets.formats.word_positions import ByteRanges
from distrolearn.datasets.formats.writing import Predictions, insert_predictions
from distrolearn.datasets.messages import quote
from distrolearn.datasets.opening import count_lines

NO_NUMBER = "\0"
UNNUMBERED = f"# sent_id = {NO_NUMBER}\n".encode()
"""Begins each sentence of new CoNLL-U, until whoever joins the chunks can count them.

No input holds a NUL byte.
"""

_BARE_CONLLU_ROW = b"%d\t%b" + b"\t_" * (len(CONLLU_NAMES) - 2) + b"\n"  # An id and a word.
_REPEATED_SPACE = re.compile(r"\s{2,}")


class ParsedChunk:
    """Whole sentences of one file, held as its bytes and the positions of their cells.

    Args:
        layout: that of the file.
        data: the sentences in UTF-8.
        first_line: the number of their first line.
        lines: (words,) the lines for messages to name, if `data` was made from another text.
        skip: find no words, and keep `data` only to write it back.

    Attributes:
        lengths: (sentences,) the number of words in each sentence.
        lines: (words,) the line on which each word stands.
        margins: the text on either side, if its reader was asked for that.
    """

    margins: Margins | None = None

    def __init__(
        self,
        layout: Layout,
        data: bytes,
        first_line: int,
        *,
        lines: IntArray | None = None,
        skip: bool = False,
    ) -> None:
        self.layout = layout
        self.data = data
        self.first_line = first_line
        self._words = find_words(layout, b"" if skip else data, first_line)
        if lines is not None:
            self._words = replace(self._words, lines=lines)
        self.lengths = self._words.lengths
        self.lines = self._words.lines
        self._filled: dict[int, ByteRanges] = {}  # The columns that are known to lack no value.

    @classmethod
    def of_conllu(cls, path: str, data: bytes, *, lines: IntArray | None = None) -> "ParsedChunk":
        """A chunk of what is known to be CoNLL-U."""
        layout = named_layout(path, "conllu", CONLLU_NAMES, line=1)
        return cls(layout, data, first_line=1, lines=lines)

    @property
    def first_lines(self) -> IntArray:
        """(sentences,): the line of each one's first word."""
        return self.lines[offsets_of(self.lengths)[:-1]]

    def require(self, spec: Spec) -> None:
        """Refuse a row that has nothing in this column."""
        for column in self.layout.locate(spec).columns:
            self._filled_cells(column)

    def has_values(self, column: int) -> bool:
        """Whether any word's cell in a column is neither empty nor "_"."""
        return any(value != "_" for value in self.sample(column, len(self.lines)))

    def sample(self, column: int, words: int) -> list[str]:
        """The first words' values in a column, with "_" for none."""
        starts, ends = self._words.column(column)
        cells = ByteRanges(starts[:words], ends[:words])
        return split_packed(self._pack(cells, closers=np.zeros(len(cells.starts), np.uint8)))

    def column(self, spec: Spec) -> bytes:
        """The values of a column in UTF-8, each followed by a NUL byte.

        A key that MISC lacks reads "_". In a joined column, a second part of "_" is left out.
        """
        columns, key = self.layout.locate(spec)
        if len(columns) == len(ALL_TAGS):
            rows = zip(*(split_packed(self.column(name)) for name in ALL_TAGS), strict=True)
            return "".join(f"{join_values(row, ALL_TAGS)}\0" for row in rows).encode()
        cells = self._filled_cells(columns[0])
        if len(columns) == 2:
            return self._pack_joined(cells, self._filled_cells(columns[1]))
        if key is not None:
            items = self._words.items(cells, key)
            value_starts = np.minimum(items.starts + len(f"{key}=".encode()), items.ends)
            cells = ByteRanges(value_starts, items.ends)
        return self._pack(cells, closers=np.zeros(len(self.lines), np.uint8))

    def numbers(self, spec: Spec) -> IntArray:
        """The values of a column as integers, (words,); negative where a value is not one."""
        cells = self._words.column(self.layout.locate(spec).columns[0])
        numbers = np.empty(len(self.lines), np.int64)
        scanning.read_numbers(self._words.text, cells.starts, cells.ends, numbers)
        return numbers

    def write(self, predictions: Predictions) -> bytes:
        """These sentences as they stood in the file, in its encoding, with predictions put in.

        `predictions` maps a spec to label names and their ids, (words,). In CoNLL-U and CoNLL-X
        they replace that column; elsewhere each is added to its word, in order.
        """
        if self.layout.format == JSON and predictions:
            from distrolearn.datasets.formats.token_rows import with_predictions

            rows = with_predictions(self.layout, self.data, self.first_line, predictions)
            return self._in_own_encoding(rows)
        # Two keys of MISC would edit the same cell, so all but the first wait for another round.
        misc_keys = [spec for spec in predictions if self._is_misc_key(spec)]
        later = {spec: predictions[spec] for spec in misc_keys[1:]}
        now = {spec: labels for spec, labels in predictions.items() if spec not in later}
        data = insert_predictions(self.layout, self.data, self._words, now)
        if later:
            return ParsedChunk(self.layout, data, self.first_line).write(later)
        return self._in_own_encoding(data)

    def as_conllu(self, *, trim: bool = False) -> "ParsedChunk":
        """These words in a chunk that has columns for a tree: itself, or new CoNLL-U in UTF-8.

        With `trim`, new rows lose the white space that the standard forbids in a word.
        """
        if self.layout.is_conll:
            return self
        column = self.column("word").replace(b"\t", b" ")
        words = map(_trimmed, split_packed(column)) if trim else iter(column.split(b"\0"))
        rows = []
        for length in self.lengths.tolist():
            sentence = list(islice(words, length))
            rows += [UNNUMBERED, b"# text = %b\n" % b" ".join(sentence)]
            rows += [_BARE_CONLLU_ROW % row for row in enumerate(sentence, 1)]
            rows.append(b"\n")
        return self.of_conllu(self.layout.path, b"".join(rows), lines=self.lines)

    def _is_misc_key(self, spec: str) -> bool:
        return self.layout.is_conll and self.layout.locate(spec).key is not None

    def _filled_cells(self, column: int) -> ByteRanges:
        """Each word's cell in a column, after checking that none is empty."""
        if column in self._filled:
            return self._filled[column]
        cells = self._words.column(column)
        empty = np.flatnonzero(cells.starts == cells.ends)
        if len(empty):
            expected = "a word" if column == self.layout.word_column else "a value, or _ for none"
            cause = f"column {column + 1} is empty; expected {expected}"
            if self.layout.format == JSON:
                key = quote(self.layout.header[column])
                cause = f"{key} needs a list with a value for each word, and no empty string"
            raise BrokenRowError(self.layout.path, self.lines[empty[0]], cause)
        self._filled[column] = cells
        return cells

    def _pack_joined(self, first: ByteRanges, second: ByteRanges) -> bytes:
        """Pack `first|second` for each word, or only `first` where the second is blank."""
        has_second = ~self._words.is_blank(second)
        kept = _interleave(np.ones_like(has_second), has_second)
        starts = _interleave(first.starts, second.starts)[kept]
        ends = _interleave(first.ends, second.ends)[kept]
        after_first = np.where(has_second, np.uint8(scanning.BAR), np.uint8(0))
        closers = _interleave(after_first, np.zeros_like(after_first))[kept]
        return self._pack(ByteRanges(starts, ends), closers)

    def _pack(self, ranges: ByteRanges, closers: ByteArray) -> bytes:
        """The ranges end to end, each followed by its closing byte."""
        starts, ends = ranges
        room = (ends - starts).sum() + 2 * len(starts)  # For the closer, and a "_" if it is empty.
        packed = np.empty(room, np.uint8)
        size = scanning.gather(self._words.text, starts, ends, closers, packed)
        return packed[:size].tobytes()

    def _in_own_encoding(self, data: bytes) -> bytes:
        encoding = self.layout.encoding
        if encoding == "utf-8":
            return data
        try:
            return data.decode().encode(encoding)
        except UnicodeEncodeError as error:
            line = self.first_line + count_lines(error.object[: error.start].encode())
            character = quote(error.object[error.start])
            cause = f"a label holds {character}, which {encoding} cannot write"
            raise DataError(self.layout.path, line, f"{cause}; convert the file to UTF-8") from None


def _trimmed(word: str) -> bytes:
    return _REPEATED_SPACE.sub(" ", word.strip()).encode() or b"_"


def _interleave(first: Array, second: Array) -> Array:
    return np.stack([first, second], axis=1).ravel()
