"""Find the words in a stretch of tagged text, and refuse what is broken."""

import codecs
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats import scanning
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.sniffing import DOCUMENT_MARK, is_comment
from distrolearn.datasets.formats.tables import word_rows
from distrolearn.datasets.opening import MAX_LINE_BYTES, columns, decode, quote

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


def _table(layout: Layout, data: bytes, first_line: int) -> Words:
    found = list(word_rows(layout, data, first_line))
    rows = [row for row in found if row[2]]
    text = np.frombuffer("".join("\0".join(row[2]) + "\0" for row in rows).encode(), np.uint8)
    lines, opens, ends = (np.array([row[at] for row in rows], np.int64) for at in (0, 1, 3))
    marks = np.append(-1, np.flatnonzero(text == 0)).astype(np.int32)
    headings = np.array([row[3] for row in found if not row[2]], np.int64)
    cells = np.arange(len(rows), dtype=np.int64) * layout.width
    lengths = np.diff(np.flatnonzero(opens), append=len(opens))
    return Words(text, marks, cells, lines, lengths, ends, headings)


class _Grid:
    """Lines cut into cells. Row `r` is line `first_line + r` of the file."""

    def __init__(self, layout: Layout, data: bytes, first_line: int) -> None:
        self.layout, self.data, self.first_line = layout, data, first_line
        self.text = np.frombuffer(data, np.uint8)
        begin = 3 if first_line == 1 and data.startswith(codecs.BOM_UTF8) else 0
        body = self.text[begin:]
        bits, count = scanning.flag_marks(body, layout.separator == " ")
        self.marks, rows = np.empty(count + 1, np.int32), np.empty((2, count), np.int64)
        self.firsts, self.counts = rows[:, : scanning.find_rows(body, bits, self.marks, *rows)]
        if begin:
            self.marks += begin

    def sentence_a_line(self) -> Words:
        if self.counts.max() > MAX_SENTENCE_WORDS:  # Before arrays of that size are made.
            raise too_long(self.layout, self.first_line + int(self.counts.argmax()))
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
        headings = _NOTHING if layout.counter == 0 else self._skip_other_lines()
        counter = -1 if layout.counter is None else layout.counter
        found = np.empty((3, len(self.counts)), np.int64)
        shape = (layout.width, counter, layout.first_id)
        words, sentences, broken = scanning.collect_words(
            self.text, self.marks, self.firsts, self.counts, shape, found
        )
        if broken >= 0:
            ragged = self.counts[broken] != layout.width
            expected = found[2, sentences] + layout.first_id
            cause = self._ragged(broken) if ragged else self._wrong_id(broken, counter, expected)
            if self._line(broken).startswith("\ufeff"):
                cause = "found a byte order mark, as where two files were joined; delete it"
            raise DataError(layout.path, self.first_line + broken, cause)
        lines, lengths = found[0, :words] + self.first_line, found[2, :sentences].copy()
        return Words(self.text, self.marks, found[1, :words], lines, lengths, headings=headings)

    def _skip_other_lines(self) -> Array:
        """Take out a column file's comments, document marks and header. Return `Words.headings`."""
        layout, counts = self.layout, self.counts
        rows = np.flatnonzero(counts)
        starts, ends = _trim(self.text, self.marks, self.firsts[rows])
        mark = np.frombuffer(DOCUMENT_MARK.encode(), np.uint8)
        heading = ends - starts == len(mark)
        heading[heading] = (self.text[starts[heading, None] + np.arange(len(mark))] == mark).all(1)
        if layout.format == "columns" and layout.names:
            heading |= rows + self.first_line == layout.line
        full = rows[heading & (counts[rows] == layout.width)]
        counts[rows[heading]] = 0

        doubtful = self.text[np.minimum(starts, len(self.text) - 1)] == ord("#")
        if layout.separator == "\t" and layout.width > 1:
            spaced = self.text[np.minimum(starts + 1, len(self.text) - 1)] == ord(" ")
            doubtful &= spaced | (counts[rows] != layout.width)
        opening = -1  # The last comment that came before a sentence's first word.
        for row in rows[doubtful].tolist():
            inside = row - 1 != opening and counts[row - 1] != 0
            if is_comment(self._line(row), layout, inside=inside):
                counts[row] = -1
                opening = opening if inside else row
        return _trim(self.text, self.marks, self.firsts[full] + layout.width - 1)[1]

    def _wrong_id(self, row: int, counter: int, expected: int) -> str:
        cell = self.firsts[row] + counter
        found = self.data[self.marks[cell] + 1 : self.marks[cell + 1]].strip()
        advice = "if the first column holds the words, pass --format columns"
        if found == b"%d" % self.layout.first_id:
            advice = "the ids restart, so a blank line is missing above"
        elif found.isdigit():
            advice = "is a line missing above, or a blank line out of place?"
        return f"found word id {quote(found)}, expected {expected}; {advice}"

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
        cause = f"found {columns(found)} where line {layout.line} has {layout.width}"
        if layout.separator == "\t":
            return f"{cause}; every word needs all its columns, with _ for no value"
        return f"{cause}; if each line is a sentence, pass --format sentences or --format word/tag"

    def _line(self, row: int) -> str:
        first = self.firsts[row]
        return self.data[self.marks[first] + 1 : self.marks[first + self.counts[row]]].decode()
