"""Sentences cut out of tagged text, so that they can stand in another order in another file."""

import codecs
import re

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.normalising import normalised
from distrolearn.base.strings import split_packed
from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.layout import JSON, Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.messages import counted
from distrolearn.datasets.opening import split_lines
from distrolearn.estimators.doubt import most_doubtful
from distrolearn.files.picks import Pick, Picks

_DECLARATION = re.compile(rb"# *global\.columns")  # The first line of CoNLL-U Plus.


def pick_sentences(parsed: ParsedChunk, written: bytes, doubts: FloatArray, n: int) -> Picks:
    """The n of a chunk's sentences that have the greatest doubts (sentences,).

    Args:
        written: What `predict` writes for the chunk.
    """
    layout = parsed.layout
    offsets = offsets_of(parsed.lengths).tolist()
    words = split_packed(parsed.column("word"))
    rows = _rows_of(parsed)
    lines = _lines_of(written, layout)
    header = _take_header(layout, lines, parsed.first_line)
    ids = []
    if layout.format == "csv" and layout.id_column is not None:
        ids = parsed.sample(layout.id_column, len(words))

    def words_of(sentence: int) -> str:
        return normalised("\0".join(words[offsets[sentence] : offsets[sentence + 1]]))

    picks = []
    for sentence in most_doubtful(doubts, words_of, n):
        first, stop = offsets[sentence], offsets[sentence + 1]
        free = rows[first - 1] + 1 if first else 0
        own = _with_comments(layout, lines, rows[first:stop], free)
        output = b"".join(line + b"\n" for line in own).decode() + _ending(layout)
        sentence_id = ids[first] if ids else None
        picks.append(Pick(doubts[sentence], words_of(sentence), output, sentence_id))
    return Picks(picks, layout.path, _described(layout), header)


def _described(layout: Layout) -> str:
    """All that two files must share, for their sentences to be read from one."""
    if layout.format == JSON:
        return "JSON Lines of words"
    facts = [", ".join(layout.names) or counted(layout.width, "column")]
    if not layout.is_conll and layout.width > 1:
        separator = {"\t": "tabs", " ": "spaces"}.get(layout.separator, repr(layout.separator))
        facts += [f"parted by {separator}", f"words in column {layout.word_column + 1}"]
    return f"{layout.format} ({'; '.join(facts)})"


def _take_header(layout: Layout, lines: list[bytes], first_line: int) -> str:
    """The line that names the columns, if it is among these. It goes, as a byte order mark does."""
    has_mark = bool(lines) and first_line == 1 and lines[0].startswith(codecs.BOM_UTF8)
    if has_mark:
        lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
    row = layout.line - first_line
    if layout.format == JSON or not 0 <= row < len(lines):
        return ""
    is_table = layout.format == "csv"
    if not (layout.header or (is_table and layout.names) or _DECLARATION.match(lines[row])):
        return ""
    header, lines[row] = lines[row], b""
    return ((codecs.BOM_UTF8 if has_mark and is_table else b"") + header + b"\n").decode()


def _rows_of(parsed: ParsedChunk) -> list[int]:
    """For each word, its line among those that are written. JSON loses its blank ones."""
    rows = parsed.lines - parsed.first_line
    if parsed.layout.format == JSON:
        lines = split_lines(parsed.data.removeprefix(codecs.BOM_UTF8))
        rows = np.cumsum([bool(line.strip()) for line in lines], dtype=np.int64)[rows] - 1
    listed: list[int] = rows.tolist()
    return listed


def _lines_of(written: bytes, layout: Layout) -> list[bytes]:
    """In UTF-8, without their ends."""
    is_utf8 = layout.encoding == "utf-8"
    return split_lines(written if is_utf8 else written.decode(layout.encoding).encode())


def _with_comments(layout: Layout, lines: list[bytes], rows: list[int], free: int) -> list[bytes]:
    """The lines of the words in `rows`, and those that go with them, none of which is above `free`.

    Where words have ids, those are also the lines of multiword tokens and of empty nodes.
    """
    if layout.format == "csv":
        return [lines[row] for row in rows]
    start, stop = rows[0], rows[-1] + 1
    if layout.has_sentence_a_line:
        return lines[start:stop]

    def belongs(line: bytes) -> bool:
        return line.startswith(b"#") or (layout.id_column == 0 and line[:1].isdigit())

    while start > free and belongs(lines[start - 1]):
        start -= 1
    while stop < len(lines) and belongs(lines[stop]):
        stop += 1
    return lines[start:stop]


def _ending(layout: Layout) -> str:
    """What follows the lines of a sentence."""
    if layout.format == "csv":
        return layout.separator * layout.width + "\n" if layout.id_column is None else ""
    return "" if layout.has_sentence_a_line else "\n"
