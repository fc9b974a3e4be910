"""Tell apart the formats that have no fixed width and need no header.

These are "columns", "numbered", "word/tag" and its like, "words" and "sentences". Each is first
read as if it were columns.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.datasets.column_specs import is_small_number
from distrolearn.datasets.formats.cells import split_at_spaces, split_columns
from distrolearn.datasets.formats.clues import (
    ENOUGH_TO_REPEAT,
    HALF,
    MOST,
    NEARLY_ALL,
    WORD_ID,
    Line,
    looks_like_tags,
    share,
)
from distrolearn.datasets.formats.headers import HeaderHints
from distrolearn.datasets.formats.layout import TAG_MARKS, Layout
from distrolearn.datasets.formats.sniffing.tables import find_words, has_usual_names

_TOO_NARROW_FOR_PROSE = 3  # If most lines have this many cells or fewer, they are hardly sentences.
_MOST_PARTS_OF_A_WORD = 5  # In some languages, such as Vietnamese, a word holds spaces.
_STRAY_SENTENCES = 0.02  # In a list of words, a smaller share of the lines may look like sentences.
_MOST_SLASHES_BY_CHANCE = 2  # A line with more tokens that hold a slash is no list of URLs.
_WIDE = 6  # In narrower rows, a change of width more likely means that a column is missing.
_SENTENCE_ENDS = (".", "?", "!")


class _Rows(NamedTuple):
    """A sample cut into cells."""

    cells: list[list[str]]
    full: list[list[str]]  # The rows that are of the commonest width.
    blocks: int  # How many runs of rows there are between blank lines.

    @property
    def all_full(self) -> bool:
        return len(self.full) == len(self.cells)

    @property
    def mostly_full(self) -> bool:
        return len(self.full) / len(self.cells) >= MOST

    @property
    def has_tag_column(self) -> bool:
        columns = list(zip(*self.full, strict=True))
        return any(looks_like_tags(column) for column in columns[1:])


def as_columns(path: str, rows: Sequence[Line]) -> Layout:
    """The layout that these rows have if they are columns: that of their commonest width."""
    is_tabbed = share("\t" in row.text.lstrip(" \t") for row in rows) >= HALF
    separator = "\t" if is_tabbed else " "
    cells = [split_columns(row.text, separator) for row in rows]
    widths = [len(row) for row in cells]
    width, _ = Counter(widths).most_common(1)[0]
    least_width = None
    if _widens_by_sentence(rows, widths):
        width = min(widths)
        least_width = _WIDE
    line = rows[widths.index(width)].number
    tags = frozenset(row[-1] for row in cells if len(row) == width)
    return Layout(path, "columns", width, line, separator, tags=tags, least_width=least_width)


def _widens_by_sentence(rows: Sequence[Line], widths: list[int]) -> bool:
    """Whether rows are wide, and each sentence has its own width, as with a column a predicate."""
    within_sentences = [
        above_width == width
        for (above, above_width), (row, width) in pairwise(zip(rows, widths, strict=True))
        if row.number == above.number + 1
    ]
    is_uneven = _WIDE <= min(widths) < max(widths)
    return is_uneven and bool(within_sentences) and all(within_sentences)


def with_header(columns: Layout, rows: Sequence[Line], hints: HeaderHints) -> Layout:
    """The same columns, with their names if the first row is a header."""
    first, *below = (split_columns(row.text, columns.separator) for row in rows)
    is_alone = columns.width == 1 and not hints.stated  # Any name may be a word too.
    if len(first) != columns.width or is_alone or hints.stated is False:
        return columns
    own_names = tuple(cell.lower() for cell in first)
    is_usual = own_names[0] in ("word", "token") and has_usual_names(own_names)
    if not (is_usual or hints.finds_header(first, below)):
        return columns
    return replace(
        columns, names=own_names, header=tuple(first), word_column=find_words(own_names) or 0
    )


def in_format(format: str, columns: Layout, lines: Sequence[Line], first_row: Line) -> Layout:
    """The layout in `format` of a file that as columns has the layout `columns`."""
    path = columns.path
    if format in TAG_MARKS:
        return Layout(path, format, _parts_of_a_token(format, lines), lines[0].number, " ")
    if format == "sentences":
        return Layout(path, format, width=1, line=lines[0].number, separator=" ")
    if format == "numbered":
        if columns.width == 1:
            raise DataError(path, columns.line, "found 1 column; expected a word id and a word")
        first_id = 0 if split_columns(first_row.text, columns.separator)[0] == "0" else 1
        word_column = columns.word_column or 1
        return replace(
            columns, format=format, word_column=word_column, id_column=0, first_id=first_id
        )
    if format == "words" or columns.width == 1:
        return Layout(path, "words", 1, columns.line, names=columns.names, header=columns.header)
    return columns


def _parts_of_a_token(format: str, lines: Sequence[Line]) -> int:
    """Only bars may part several tags, as in word|POS|B-NP. Words often hold the other marks."""
    if TAG_MARKS[format] != "|":
        return 2
    bars = sorted(token.count("|") for line in lines for token in split_at_spaces(line.text))
    return 1 + max(bars[len(bars) // 2], 1)


def guess_format(lines: Sequence[Line], columns: Layout, labelled: bool) -> str:
    """The likeliest of these formats. `labelled` says that the file ought to hold labels."""
    for format, mark in TAG_MARKS.items():
        if _has_marked_tags(lines, mark, labelled):
            return format

    cells = [split_columns(line.text, columns.separator) for line in lines]
    if columns.least_width:
        cells = [row[: columns.width] for row in cells]
    full = [row for row in cells if len(row) == columns.width]
    gaps = sum(below.number > above.number + 1 for above, below in pairwise(lines))
    rows = _Rows(cells, full, blocks=gaps + 1)

    is_tabbed = columns.separator == "\t"
    least_width = 3 if labelled else 2  # The ids, the words and perhaps labels.
    if columns.width >= least_width and (is_tabbed or rows.all_full) and _has_word_ids(rows):
        return "numbered"
    if is_tabbed:
        return "columns"
    if labelled:
        return "columns" if _may_be_columns(rows, columns) else "sentences"
    if _must_be_columns(rows, columns):
        return "columns"
    return "words" if _is_list_of_words(rows) else "sentences"


def _has_marked_tags(lines: Sequence[Line], mark: str, labelled: bool) -> bool:
    """Whether most tokens read word/TAG, with this mark for the slash."""
    if sum(mark in line.text for line in lines) < HALF * len(lines):  # The usual case, and quick.
        return False
    sentences = [split_at_spaces(line.text) for line in lines]
    # A column of tags such as NP/N has slashes too, but not in the first token of a line.
    if share(mark in tokens[0][1:-1] for tokens in sentences) < HALF:
        return False
    marked = [[token for token in tokens if mark in token[1:-1]] for tokens in sentences]
    marked_share = sum(map(len, marked)) / sum(map(len, sentences))
    tags = [token.rpartition(mark)[2] for tokens in marked for token in tokens]
    if mark == "_":  # It also joins the parts of a word, in tokenised text and in ids.
        return marked_share >= NEARLY_ALL and looks_like_tags(tags)
    if marked_share <= HALF:
        return False
    return labelled or max(map(len, marked)) > _MOST_SLASHES_BY_CHANCE or looks_like_tags(tags)


def _has_word_ids(rows: _Rows) -> bool:
    """Whether the first column mostly counts 1, 2, 3... (or from 0) through each sentence."""
    firsts = [row[0] for row in rows.cells]
    if firsts[0] not in ("0", "1") or rows.blocks == len(rows.cells):
        return False
    if share(map(WORD_ID.fullmatch, firsts)) < NEARLY_ALL:
        return False
    ids = [int(cell) for cell in firsts if is_small_number(cell)]
    counts_or_restarts = share(later in (earlier + 1, ids[0]) for earlier, later in pairwise(ids))
    # If tags come next, the numbers are the words.
    tags_follow = looks_like_tags([row[1] for row in rows.cells if len(row) > 1])
    return counts_or_restarts >= NEARLY_ALL and not tags_follow


def _may_be_columns(rows: _Rows, columns: Layout) -> bool:
    """Where labels are expected, one sign of columns is enough."""
    if rows.has_tag_column or columns.width <= _TOO_NARROW_FOR_PROSE:
        return True
    return rows.mostly_full and len(rows.cells) > 1


def _must_be_columns(rows: _Rows, columns: Layout) -> bool:
    """Text to be tagged is columns only on good evidence, since all but one of them go unread."""
    count = len(rows.cells)
    is_one_sentence = count == 1 and columns.width > 2
    if columns.width == 1 or not rows.mostly_full or is_one_sentence:
        return False
    if rows.has_tag_column or columns.tags == {"_"}:
        return True
    # Tags of an unusual spelling show in how the rows are grouped, or in how few of them there are.
    ends_in_punctuation = not any(map(str.isalnum, "".join(columns.tags)))
    is_in_blocks = rows.all_full and 1 < rows.blocks < count
    last_column_repeats = count >= ENOUGH_TO_REPEAT and len(columns.tags) / count <= HALF
    return not ends_in_punctuation and (is_in_blocks or last_column_repeats)


def _is_list_of_words(rows: _Rows) -> bool:
    """Whether each line is one word, and not a sentence."""
    lone_tokens = [row[0] for row in rows.cells if len(row) == 1]
    mostly_lone = len(lone_tokens) / len(rows.cells) > HALF
    has_lone_punctuation = any(token in (",", *_SENTENCE_ENDS) for token in lone_tokens)
    if not (mostly_lone or has_lone_punctuation):
        return False
    return share(map(_looks_like_sentence, rows.cells)) < _STRAY_SENTENCES


def _looks_like_sentence(tokens: list[str]) -> bool:
    return len(tokens) > _MOST_PARTS_OF_A_WORD or (len(tokens) > 1 and tokens[-1] in _SENTENCE_ENDS)
