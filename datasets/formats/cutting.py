"""Cut tagged text between sentences, without parsing it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from distrolearn.datasets.formats import table_rows
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.sniffing.choosing import SAMPLE_BYTES
from distrolearn.datasets.formats.word_finding import (
    MAX_SENTENCE_BYTES,
    MAX_SENTENCE_WORDS,
    sentence_too_long,
)
from distrolearn.datasets.opening import LINE_END, MAX_LINE_BYTES, Block, count_lines

# The start of a line, spaces at most, and a line end.
_BLANK_LINE = re.compile(rb"(?:^|\n|\r(?!\r?\n))[ \t]*(?:\r{0,2}\n|\r)")
_TAILS = (512, 4096)  # A block mostly has a blank line within so many bytes of its end.


def take_head(blocks: Iterator[Block]) -> list[Block]:
    """Enough blocks to tell the layout by, not counting blank ones before the first word."""
    head = []
    sampled = 0
    total = 0
    for block in blocks:
        head.append(block)
        sampled += len(block.data if sampled else block.data.lstrip())
        total += len(block.data)
        if sampled >= SAMPLE_BYTES or total >= MAX_LINE_BYTES:
            break
    return head


def cut_between_sentences(
    layout: Layout, blocks: Iterable[Block], size: int, first_line: int = 1
) -> Iterator[Block]:
    """Blocks end between lines. Move each cut back to the end of a sentence."""
    pending: list[bytes] = []  # What has been read and is in no chunk yet.
    pending_bytes = 0
    for block in blocks:
        is_enough = pending_bytes > size // 2  # A block of whole lines falls short of `size`.
        cut = sentence_boundary(layout, pending[-1]) if is_enough else 0
        if cut:
            *earlier, last = pending
            yield Block(first_line, b"".join([*earlier, memoryview(last)[:cut]]))
            rest = last[cut:]
            pending = [rest]
            pending_bytes = len(rest)
            first_line = block.first_line - count_lines(rest)
        # Lines only bound the words loosely, as some are comments. Parsing has the exact test.
        pending_lines = block.first_line - first_line
        if pending_bytes > MAX_SENTENCE_BYTES or pending_lines > 2 * MAX_SENTENCE_WORDS:
            raise sentence_too_long(layout, first_line)
        pending.append(block.data)
        pending_bytes += len(block.data)
    yield Block(first_line, b"".join(pending))


def sentence_boundary(layout: Layout, data: bytes) -> int:
    """A position near the end of these whole lines that no sentence spans, or 0."""
    if layout.has_sentence_a_line:
        return len(data)
    if layout.format == "csv":
        cut = table_rows.last_sentence_start(layout, data)
        if cut or layout.id_column is not None:  # With ids, a blank line ends no sentence.
            return cut
    for tail in (*_TAILS, len(data)):
        blank_lines = list(_BLANK_LINE.finditer(data, max(len(data) - tail, 0)))
        if blank_lines:
            end = blank_lines[-1].end()
            # Matches cannot share a line end, so the second of two blank lines is none.
            second = _BLANK_LINE.match(data[end:])
            return end + second.end() if second else end
    return 0


def sentences_of(layout: Layout, block: Block) -> list[Block]:
    """Each sentence by itself, however broken its rows are. Together they are the whole block."""
    first_line, data = block
    if layout.format == "csv":
        starts = table_rows.sentence_starts(layout, data, first_line)
    else:
        ending = LINE_END if layout.has_sentence_a_line else _BLANK_LINE
        starts = [end.end() for end in ending.finditer(data)]
    sentences = []
    for start, stop in pairwise(sorted({0, *starts, len(data)})):
        sentences.append(Block(first_line, data[start:stop]))
        first_line += count_lines(data[start:stop])
    return sentences
