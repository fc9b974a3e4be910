"""Tell apart the formats that have no fixed width and need no header.

These are "columns", "numbered", "word/tag", "words" and "sentences". Each is first read as if it
were columns.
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
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.sniffing.tables import is_header

_TOO_NARROW_FOR_PROSE = 3  # If most lines have this many cells or fewer, they are hardly sentences.
_MOST_PARTS_OF_A_WORD = 5  # In some languages, such as Vietnamese, a word holds spaces.
_STRAY_SENTENCES = 0.02  # In a list of words, a smaller share of the lines may look like sentences.
_MOST_SLASHES_BY_CHANCE = 2  # A line with more tokens that hold a slash is no list of URLs.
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
    line = rows[widths.index(width)].number
    tags = frozenset(row[-1] for row in cells if len(row) == width)
    return Layout(path, "columns", width, line, separator, tags=tags)


def with_header(columns: Layout, first_row: Line) -> Layout | None:
    """The same columns with their names, if the first row is a header such as `word tag`."""
    names = tuple(cell.lower() for cell in split_columns(first_row.text, columns.separator))
    if len(names) == columns.width and names[0] in ("word", "token") and is_header(names):
        return replace(columns, names=names)
    return None


def in_format(format: str, columns: Layout, *, first_line: Line, first_row: Line) -> Layout:
    """The layout in `format` of a file that as columns has the layout `columns`."""
    path = columns.path
    if format == "word/tag":
        return Layout(path, format, width=2, line=first_line.number, separator=" ")
    if format == "sentences":
        return Layout(path, format, width=1, line=first_line.number, separator=" ")
    if format == "numbered":
        if columns.width == 1:
            raise DataError(path, columns.line, "found 1 column; expected a word id and a word")
        first_id = 0 if split_columns(first_row.text, columns.separator)[0] == "0" else 1
        return replace(columns, format=format, word_column=1, id_column=0, first_id=first_id)
    if format == "words" or columns.width == 1:
        return Layout(path, "words", width=1, line=columns.line)
    return columns


def guess_format(lines: Sequence[Line], columns: Layout, labelled: bool) -> str:
    """The likeliest of these formats. `labelled` says that the file ought to hold labels."""
    if _has_slashed_tags(lines, labelled):
        return "word/tag"

    cells = [split_columns(line.text, columns.separator) for line in lines]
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


def _has_slashed_tags(lines: Sequence[Line], labelled: bool) -> bool:
    """Whether most tokens read word/TAG."""
    sentences = [split_at_spaces(line.text) for line in lines]
    # A column of tags such as NP/N has slashes too, but not in the first token of a line.
    if share(_has_inner_slash(tokens[0]) for tokens in sentences) < HALF:
        return False
    slashed = [list(filter(_has_inner_slash, tokens)) for tokens in sentences]
    if sum(map(len, slashed)) / sum(map(len, sentences)) <= HALF:
        return False
    if labelled or max(map(len, slashed)) > _MOST_SLASHES_BY_CHANCE:
        return True
    return looks_like_tags([token.rpartition("/")[2] for tokens in slashed for token in tokens])


def _has_inner_slash(token: str) -> bool:
    return "/" in token[1:-1]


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
    if rows.has_tag_column:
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
