"""Find the words in a stretch of tagged text, and refuse what is broken."""

import codecs

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.errors import DataError
from distrolearn.base.strings import join_packed
from distrolearn.base.types import BoolArray, ByteArray, IntArray
from distrolearn.datasets.formats import scanning
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.cells import split_columns
from distrolearn.datasets.formats.comments import is_comment
from distrolearn.datasets.formats.layout import DOCUMENT_MARK, JSON, TAG_MARKS, Layout
from distrolearn.datasets.formats.table_rows import read_table_rows
from distrolearn.datasets.formats.word_positions import ByteRanges, WordPositions, cell_ranges
from distrolearn.datasets.messages import quote, wrong_width
from distrolearn.datasets.opening import MAX_LINE_BYTES, decode

MAX_SENTENCE_WORDS = 1_000_000
MAX_SENTENCE_BYTES = 4 * MAX_LINE_BYTES  # A chunk must stay well within int32, for its marks.

_HIGH_BITS = np.uint64(0x8080808080808080)  # Of eight bytes. ASCII sets none.


def find_words(layout: Layout, data: bytes, first_line: int) -> WordPositions:
    """Parse whole sentences of UTF-8, which begin on `first_line` of their file."""
    _check_utf8(layout, data, first_line)
    if layout.format == "csv":
        words = _words_of_table(layout, data, first_line)
    elif layout.format == JSON:
        words = _words_of_json(layout, data, first_line)
    elif layout.has_sentence_a_line:
        words = _Grid(layout, data, first_line).sentence_a_line()
    else:
        words = _Grid(layout, data, first_line).word_a_line()
    if words.lengths.max(initial=0) > MAX_SENTENCE_WORDS:
        first_word = offsets_of(words.lengths)[words.lengths.argmax()]
        raise sentence_too_long(layout, words.lines[first_word])
    return words


def sentence_too_long(layout: Layout, line: int) -> DataError:
    """The refusal of a sentence that is past the limits."""
    if layout.format == "csv":
        ending = "a new sentence id"
    elif layout.has_sentence_a_line:
        ending = "a line end"
    else:
        ending = "a blank line"
    limit = f"{MAX_SENTENCE_WORDS:,} words or {MAX_SENTENCE_BYTES >> 20} MB"
    cause = f"the sentence is longer than the limit of {limit}; end each sentence with {ending}"
    return DataError(layout.path, line, cause)


def _check_utf8(layout: Layout, data: bytes, first_line: int) -> None:
    """Decoding holds the GIL, so leave out the stretches of plain ASCII, eight bytes at a time."""
    groups = np.frombuffer(data, np.uint64, len(data) // 8)
    tail = data[groups.nbytes :]
    kept = (groups & _HIGH_BITS) != 0
    kept[1:] |= kept[:-1].copy()  # What follows a byte sequence shows whether it was cut short.
    try:
        (groups[kept].tobytes() + tail).decode()
    except UnicodeDecodeError:
        decode(data, layout.path, first_line)  # Raises an error that names the line.


def _words_of_table(layout: Layout, data: bytes, first_line: int) -> WordPositions:
    rows = read_table_rows(layout, data, first_line)
    words = len(rows.lines)
    text = np.frombuffer(join_packed(rows.cells), np.uint8)
    sentence_offsets: IntArray = np.array([*rows.sentence_starts, words], np.int64)
    return WordPositions(
        text,
        marks=np.append(-1, np.flatnonzero(text == 0)).astype(np.int32),
        first_cells=np.arange(words, dtype=np.int64) * layout.width,
        lines=np.array(rows.lines, np.int64),
        lengths=np.diff(sentence_offsets),
        row_ends=np.array(rows.ends, np.int64),
        heading_ends=np.array(rows.header_ends, np.int64),
    )


def _words_of_json(layout: Layout, data: bytes, first_line: int) -> WordPositions:
    from distrolearn.datasets.formats.token_rows import read_token_rows

    rows = read_token_rows(layout, data, first_line)
    lengths = np.array(rows.lengths, np.int64)
    text = np.frombuffer(join_packed(rows.cells), np.uint8)
    return WordPositions(
        text,
        marks=np.append(-1, np.flatnonzero(text == 0)).astype(np.int32),
        first_cells=np.arange(lengths.sum(), dtype=np.int64) * layout.width,
        lines=np.array(rows.lines, np.int64).repeat(lengths),
        lengths=lengths,
    )


class _Grid:
    """Lines cut into cells. Row `r` is line `first_line + r` of the file.

    Attributes:
        marks: (cells + 1,) as in `WordPositions`.
        first_cells: (rows,) the first cell of each row.
        cell_counts: (rows,) the number of cells in each row. A row of none ends a sentence.
    """

    def __init__(self, layout: Layout, data: bytes, first_line: int) -> None:
        self.layout = layout
        self.data = data
        self.first_line = first_line
        self.text = np.frombuffer(data, np.uint8)

        has_bom = first_line == 1 and data.startswith(codecs.BOM_UTF8)
        body = self.text[len(codecs.BOM_UTF8) :] if has_bom else self.text
        flags, cells, most_rows = scanning.flag_marks(body, by_spaces=layout.separator == " ")
        marks = np.empty(cells + 1 + scanning.SPARE_MARKS, np.int32)
        first_cells, cell_counts = np.empty((2, most_rows), np.int64)
        rows = scanning.cut_lines(body, flags, marks, first_cells, cell_counts)
        self.marks = marks[: cells + 1]
        self.first_cells = first_cells[:rows]
        self.cell_counts = cell_counts[:rows]
        if has_bom:
            self.marks += len(codecs.BOM_UTF8)

    def sentence_a_line(self) -> WordPositions:
        """The words if each cell is a token."""
        if self.cell_counts.max() > MAX_SENTENCE_WORDS:  # Before arrays of that size are made.
            raise sentence_too_long(self.layout, self.first_line + int(self.cell_counts.argmax()))
        rows = np.flatnonzero(self.cell_counts)
        lengths = self.cell_counts[rows]
        cells = ranges(self.first_cells[rows], lengths)
        lines = np.repeat(rows, lengths) + self.first_line
        tokens = WordPositions(self.text, self.marks, cells, lines, lengths)
        return self._cut_off_tags(tokens) if self.layout.format in TAG_MARKS else tokens

    def word_a_line(self) -> WordPositions:
        """The words if each cell is a column."""
        layout = self.layout
        heading_ends: IntArray = np.zeros(0, np.int64)
        # Where ids come first, the kernel can tell a comment.
        if layout.id_column != 0 or layout.header:
            heading_ends = self._drop_headings_and_comments()
        word_rows, word_cells, lengths = np.empty((3, len(self.cell_counts)), np.int64)
        words, sentences, broken_row, expected_id = scanning.collect_words(
            self.text,
            self.marks,
            self.first_cells,
            self.cell_counts,
            layout.least_width or layout.width,
            len(self.marks) if layout.least_width else layout.width,
            scanning.NONE if layout.id_column is None else layout.id_column,
            layout.first_id,
            word_rows,
            word_cells,
            lengths,
        )
        if broken_row != scanning.NONE:
            cause = self._why_broken(broken_row, expected_id)
            formats = self._other_formats(broken_row)
            raise BrokenRowError(layout.path, self.first_line + broken_row, cause, formats)
        return WordPositions(
            self.text,
            self.marks,
            first_cells=word_cells[:words],
            lines=word_rows[:words] + self.first_line,
            lengths=lengths[:sentences].copy(),  # Callers keep it, and a view would keep all three.
            heading_ends=heading_ends,
            widths=self.cell_counts[word_rows[:words]] if layout.least_width else None,
        )

    def _cut_off_tags(self, tokens: WordPositions) -> WordPositions:
        """Make cells of the parts of each word/TAG. The word keeps any marks that are over."""
        layout = self.layout
        mark = TAG_MARKS[layout.format]
        tag_count = layout.width - 1
        starts, ends = tokens.column(0)
        all_cuts = np.append(np.full(tag_count, -1), np.flatnonzero(self.text == ord(mark)))
        past_last_cuts = np.searchsorted(all_cuts, ends)
        cuts = all_cuts[past_last_cuts[:, None] + np.arange(-tag_count, 0)]  # (tokens, tags)
        untagged = (cuts[:, 0] <= starts) | (cuts[:, -1] == ends - 1)
        if untagged.any():
            word = int(untagged.argmax())
            line = tokens.lines[word]
            place = np.count_nonzero(tokens.lines[: word + 1] == line)
            token = quote(self.data[starts[word] : ends[word]])
            cause = f"token {place} ({token}) has no {f'{mark}TAG' * tag_count}"
            raise BrokenRowError(layout.path, line, cause, formats=("sentences",))
        # A token's marks: before the word, at each cut, and after the last tag.
        marks = np.column_stack([starts - 1, cuts, ends]).ravel().astype(np.int32)
        first_cells = np.arange(0, len(marks), layout.width + 1, dtype=np.int64)
        return WordPositions(self.text, marks, first_cells, tokens.lines, tokens.lengths)

    def _drop_headings_and_comments(self) -> IntArray:
        """Take out the rows of a column file that are no words. Return where its headings end."""
        layout = self.layout
        rows = np.flatnonzero(self.cell_counts)
        openings = cell_ranges(self.text, self.marks, self.first_cells[rows])

        is_heading = self._spell(openings, DOCUMENT_MARK)
        if layout.header:  # It recurs where files were joined.
            for index in np.flatnonzero(self._spell(openings, layout.header[0])):
                cells = split_columns(self._line(rows[index]).rstrip("\r"), layout.separator)
                is_heading[index] = tuple(cells) == layout.header
        headings = rows[is_heading]
        full_headings = headings[self.cell_counts[headings] == layout.width]
        self.cell_counts[headings] = 0

        self._skip_comments(rows[self._may_be_comment(rows, openings.starts)])
        last_cells = self.first_cells[full_headings] + layout.width - 1
        return cell_ranges(self.text, self.marks, last_cells).ends

    def _spell(self, cells: ByteRanges, text: str) -> BoolArray:
        """Whether each cell is this text."""
        mark = np.frombuffer(text.encode(), np.uint8)
        matches: BoolArray = cells.ends - cells.starts == len(mark)
        spellings = self.text[cells.starts[matches, None] + np.arange(len(mark))]
        matches[matches] = (spellings == mark).all(axis=1)
        return matches

    def _may_be_comment(self, rows: IntArray, starts: IntArray) -> BoolArray:
        """A quick test of rows that start at these bytes, which leaves few for `is_comment`."""
        doubtful: BoolArray = self._bytes_at(starts) == scanning.HASH
        if self.layout.separator == "\t" and self.layout.width > 1:  # "#tag<TAB>X" is a word.
            space_follows = self._bytes_at(starts + 1) == scanning.SPACE
            doubtful &= space_follows | (self.cell_counts[rows] != self.layout.width)
        return doubtful

    def _bytes_at(self, positions: IntArray) -> ByteArray:
        return self.text.take(positions, mode="clip")

    def _skip_comments(self, doubtful_rows: IntArray) -> None:
        last_leading = -1  # The last comment that came before its sentence's first word.
        for row in doubtful_rows.tolist():
            in_sentence = row - 1 != last_leading and self.cell_counts[row - 1] != 0
            if is_comment(self._line(row), self.layout, in_sentence=in_sentence):
                self.cell_counts[row] = scanning.SKIPPED
                if not in_sentence:
                    last_leading = row

    def _why_broken(self, row: int, expected_id: int) -> str:
        if self._line(row).startswith("\ufeff"):
            return "found a byte order mark, as where two files were joined; delete it"
        if self.layout.id_column is None or self._is_ragged(row):
            return self._why_ragged(row)
        cell = self.first_cells[row] + self.layout.id_column
        found = self._cells(cell, cell + 1).strip()
        cause = f"found word id {quote(found)}, expected {expected_id}"
        if found == b"%d" % self.layout.first_id:
            return f"{cause}; the ids restart, so a blank line is missing above"
        if found.isdigit():
            return f"{cause}; a line is missing above, or a blank line is out of place"
        return cause

    def _is_ragged(self, row: int) -> bool:
        least = self.layout.least_width
        count = int(self.cell_counts[row])
        return count < least if least else count != self.layout.width

    def _other_formats(self, row: int) -> tuple[str, ...]:
        """The formats that this one is mistaken for, in which a broken row may be sound."""
        if self.layout.id_column is None:
            return (*TAG_MARKS, "sentences") if self.layout.separator == " " else ()
        return ("numbered", "columns") if self._is_ragged(row) else ("columns",)

    def _why_ragged(self, row: int) -> str:
        layout = self.layout
        found = self.cell_counts[row]
        by_spaces = len(self._line(row).split())
        if layout.separator == "\t" and found == 1 and by_spaces == layout.width:
            kind = "CoNLL-U" if layout.is_conll else "this file"
            return (
                f"no tabs on the line: {kind} needs {layout.width} tab-separated columns, "
                f"and this line has {by_spaces} separated by spaces"
            )
        if layout.is_conll:
            least = layout.least_width or layout.width
            return f"expected {least} tab-separated columns, found {found}"
        cause = wrong_width(found, layout.line, layout.width)
        if layout.separator == "\t":
            return f"{cause}; every word needs all its columns, with _ for no value"
        return cause

    def _line(self, row: int) -> str:
        first = self.first_cells[row]
        return self._cells(first, first + self.cell_counts[row]).decode()

    def _cells(self, first: int, stop: int) -> bytes:
        """The cells from `first` up to `stop`, as they stand in the file."""
        return self.data[self.marks[first] + 1 : self.marks[stop]]
