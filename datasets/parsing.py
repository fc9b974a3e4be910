"""Find the words in a stretch of tagged text, and refuse what is broken."""

import codecs
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrolearn.datasets import scanning
from distrolearn.datasets.layout import Layout
from distrolearn.datasets.sniffing import DOCUMENT_MARK, is_comment
from distrolearn.datasets.tables import word_rows
from distrolearn.datasets.text import MAX_LINE_BYTES, DataError, count_lines, decode, quote

Array = NDArray[Any]
Spans = tuple[Array, Array]

MAX_SENTENCE_WORDS = 1_000_000
_NOTHING = np.zeros(0, np.int64)


@dataclass
class Words:
    """Where the words are. Column `c` of word `w` is cell `cells[w] + c` of `text`."""

    text: Array  # (bytes,): the file's own, but for a table its cells without their quotes
    marks: Array  # (all cells + 1,): a cell lies between its mark and the next
    cells: Array  # (words,)
    lines: Array  # (words,)
    lengths: Array  # (sentences,)
    row_ends: Array | None = None  # (words,): where a table's rows end in the file
    # Where each header or document mark ends, to widen it along with the rows.
    headings: Array = field(default_factory=_NOTHING.copy)

    def spans(self, column: int) -> Spans:
        """Each word's cell in this column."""
        return _trim(self.text, self.marks, self.cells + column)


def _trim(text: Array, marks: Array, cells: Array) -> Spans:
    starts, ends = np.empty((2, len(cells)), np.int64)
    scanning.trim_cells(text, marks, cells, starts, ends)
    return starts, ends


def find_words(layout: Layout, data: bytes, first_line: int) -> Words:
    """Parse whole sentences of UTF-8."""
    _check_utf8(layout, data, first_line)
    if layout.format == "csv":
        words = _table(layout, data, first_line)
    elif layout.format in ("word/tag", "sentences"):
        words = _Grid(layout, data, first_line).sentence_a_line()
    else:
        words = _Grid(layout, data, first_line).word_a_line()
    if words.lengths.max(initial=0) > MAX_SENTENCE_WORDS:
        longest = words.lengths.argmax()
        raise too_long(layout, words.lines[words.lengths[:longest].sum()])
    return words


def too_long(layout: Layout, line: int) -> DataError:
    """The refusal of a sentence that is past the limits."""
    cause = f"the sentence is longer than the limit of {MAX_SENTENCE_WORDS:,} words"
    ends = {"csv": "a new sentence id", "word/tag": "a line end", "sentences": "a line end"}
    advice = f"end each sentence with {ends.get(layout.format, 'a blank line')}"
    return DataError(layout.path, line, f"{cause} or {4 * MAX_LINE_BYTES >> 20} MB; {advice}")


def _check_utf8(layout: Layout, data: bytes, first_line: int) -> None:
    """Decoding holds the GIL, so leave out the stretches of plain ASCII, eight bytes at a time."""
    groups = np.frombuffer(data, np.uint64, len(data) // 8)
    kept = (groups & np.uint64(0x8080808080808080)) != 0
    kept[1:] |= kept[:-1].copy()  # What follows a byte sequence shows whether it was cut short.
    try:
        (groups[kept].tobytes() + data[8 * len(groups) :]).decode()
    except UnicodeDecodeError:
        decode(data, layout.path, first_line)


def _lengths(opens: Array) -> Array:
    return np.diff(np.flatnonzero(opens), append=len(opens)).astype(np.int64, copy=False)


def _table(layout: Layout, data: bytes, first_line: int) -> Words:
    found = list(word_rows(layout, data, first_line))
    rows = [row for row in found if row[2]]
    text = np.frombuffer("".join("\0".join(row[2]) + "\0" for row in rows).encode(), np.uint8)
    lines, opens, ends = (np.array([row[at] for row in rows], np.int64) for at in (0, 1, 3))
    marks = np.append(-1, np.flatnonzero(text == 0)).astype(np.int32)
    headings = np.array([row[3] for row in found if not row[2]], np.int64)
    cells = np.arange(len(rows), dtype=np.int64) * layout.width
    return Words(text, marks, cells, lines, _lengths(opens), ends, headings)


class _Grid:
    """Lines cut into cells. Row `r` is line `first_line + r` of the file."""

    def __init__(self, layout: Layout, data: bytes, first_line: int) -> None:
        self.layout, self.data, self.first_line = layout, data, first_line
        self.text = np.frombuffer(data, np.uint8)
        begin = 3 if first_line == 1 and data.startswith(codecs.BOM_UTF8) else 0
        self.marks = np.empty(len(data) + 3, np.int32)
        rows = np.empty((2, count_lines(data) + 1), np.int64)
        size = scanning.split_cells(self.text, begin, layout.separator == " ", self.marks, rows)
        self.firsts, self.counts = rows[:, :size]

    def sentence_a_line(self) -> Words:
        rows = np.flatnonzero(self.counts)
        lengths = self.counts[rows]
        positions = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        cells = np.repeat(self.firsts[rows], lengths) + positions
        lines = np.repeat(rows, lengths) + self.first_line
        if self.layout.format == "sentences":
            return Words(self.text, self.marks, cells, lines, lengths)
        starts, ends = _trim(self.text, self.marks, cells)
        slashes = np.append(-1, np.flatnonzero(self.text == ord("/")))
        cuts = slashes[np.searchsorted(slashes, ends) - 1]
        for word in np.flatnonzero((cuts <= starts) | (cuts == ends - 1))[:1]:
            token = f"token {positions[word] + 1} ({quote(self.data[starts[word] : ends[word]])})"
            cause = f"{token} has no /TAG; if the file is plain text, pass --format sentences"
            raise DataError(self.layout.path, lines[word], cause)
        marks = np.stack([starts - 1, cuts, ends], axis=1).ravel().astype(np.int32)
        return Words(self.text, marks, 3 * np.arange(len(cuts), dtype=np.int64), lines, lengths)

    def word_a_line(self) -> Words:
        layout = self.layout
        rows = np.flatnonzero(self.counts)
        starts, ends = _trim(self.text, self.marks, self.firsts[rows])
        initials = self.text[np.minimum(starts, len(self.text) - 1)]
        breaks = self.counts == 0
        headings = _NOTHING
        if layout.counter == 0:
            rows = rows[initials != ord("#")]
        else:
            marks = rows[self._document_marks(starts, ends)]
            breaks[marks] = True
            full = marks[self.counts[marks] == layout.width]
            headings = _trim(self.text, self.marks, self.firsts[full] + layout.width - 1)[1]
            comments = self._comments(rows[initials == ord("#")], breaks)
            rows = np.setdiff1d(rows, [*marks, *comments], assume_unique=True)
        for row in rows[self.counts[rows] != layout.width][:1]:
            raise self._error(row, self._ragged(row))

        if layout.counter is not None:
            ids = np.empty(len(rows), np.int64)
            spans = _trim(self.text, self.marks, self.firsts[rows] + layout.counter)
            scanning.read_numbers(self.text, *spans, ids)
            is_word = ids != scanning.NOT_A_WORD
            rows, ids = rows[is_word], ids[is_word]
        opens = np.diff(breaks.cumsum()[rows], prepend=-1) != 0
        if layout.counter is not None:
            self._check_ids(rows, ids, opens, layout.counter)
        lines, cells = rows + self.first_line, self.firsts[rows]
        return Words(self.text, self.marks, cells, lines, _lengths(opens), headings=headings)

    def _document_marks(self, starts: Array, ends: Array) -> Array:
        mark = np.frombuffer(DOCUMENT_MARK.encode(), np.uint8)
        fitting = np.flatnonzero(ends - starts == len(mark))
        cells = self.text[starts[fitting, None] + np.arange(len(mark))]
        return np.extract((cells == mark).all(axis=1), fitting)

    def _comments(self, candidates: Array, breaks: Array) -> list[int]:
        if self.layout.separator == "\t" and self.layout.width > 1:
            candidates = candidates[self.counts[candidates] != self.layout.width]
        comments: list[int] = []
        heading = -1  # The last comment that came before a sentence's first word.
        for row in candidates.tolist():
            inside = row - 1 != heading and not breaks[row - 1]
            if is_comment(self._line(row), self.layout, inside=inside):
                comments.append(row)
                heading = heading if inside else row
        return comments

    def _check_ids(self, rows: Array, ids: Array, opens: Array, column: int) -> None:
        expected = np.where(opens, 1, np.roll(ids, 1) + 1)
        for word in np.flatnonzero(ids != expected)[:1]:
            cell = self.firsts[rows[word]] + column
            found = quote(self.data[self.marks[cell] + 1 : self.marks[cell + 1]])
            advice = "if the first column holds the words, pass --format columns"
            if ids[word] == 1:
                advice = "the ids restart, so a blank line is missing above"
            elif ids[word] > 1:
                advice = "is a line missing above, or a blank line out of place?"
            raise self._error(
                rows[word], f"found word id {found}, expected {expected[word]}; {advice}"
            )

    def _ragged(self, row: int) -> str:
        layout, found, line = self.layout, self.counts[row], self._line(row)
        spaced = len(line.split())
        if layout.separator == "\t" and found == 1 and spaced == layout.width:
            kind = "CoNLL-U" if layout.is_conll else "this file"
            needs = f"{kind} needs {layout.width} tab-separated columns"
            return f"no tabs on the line: {needs}, and this line has {spaced} separated by spaces"
        if layout.is_conll:
            cause = f"expected {layout.width} tab-separated columns, found {found}"
            return f"{cause}; if the file is not CoNLL, pass --format numbered or --format columns"
        columns = "1 column" if found == 1 else f"{found} columns"
        cause = f"found {columns} where line {layout.line} has {layout.width}"
        if layout.separator == "\t":
            return f"{cause}; every word needs all its columns, with _ for no value"
        return f"{cause}; if each line is a sentence, pass --format sentences or --format word/tag"

    def _line(self, row: int) -> str:
        first = self.firsts[row]
        return self.data[self.marks[first] + 1 : self.marks[first + self.counts[row]]].decode()

    def _error(self, row: int, cause: str) -> DataError:
        return DataError(self.layout.path, self.first_line + row, cause)
