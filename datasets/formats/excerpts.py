"""Cut a large file of tagged text into excerpts, which processes can read apart.

Each cut is one that a reader of the whole file would make between two chunks. So the excerpts
hold the very chunks of the whole, and no batch of sentences differs.
"""

from itertools import count
from typing import BinaryIO

from distrolearn.base.urls import open_binary
from distrolearn.datasets.formats.cutting import sentence_boundary
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.word_finding import MAX_SENTENCE_BYTES
from distrolearn.datasets.opening import (
    BLOCK_BYTES,
    Excerpt,
    count_lines,
    end_of_whole_lines,
    read_between,
)


def find_excerpt(
    path: str, layout: Layout, size: int, start: int, stop: int
) -> tuple[int, int, int] | None:
    """Move both ends of a range of a plain UTF-8 file to the ends of sentences.

    Args:
        size: That of the blocks in which the file is read.

    Returns:
        The new start and stop, and the count of lines between them. None if no sentence ends near.
    """
    with open_binary(path) as file:
        first = _cut_near(file, layout, size, start)
        last = _cut_near(file, layout, size, stop)
        if first is None or last is None:
            return None
        return first, last, count_lines_between(file, first, last, size)


def excerpt_before(path: str, layout: Layout, excerpt: Excerpt, size: int) -> Excerpt:
    """Whole sentences that end where an excerpt starts: about `size` bytes, or more if need be."""
    with open_binary(path) as file:
        start = None
        while start is None or start >= excerpt.start > 0:
            start = _cut_near(file, layout, size, max(excerpt.start - size, 0))
            size *= 2
        lines = count_lines_between(file, start, excerpt.start, size)
    return Excerpt(start, excerpt.start, excerpt.first_line - lines, is_last=False)


def excerpt_after(path: str, excerpt: Excerpt) -> Excerpt:
    """The rest of the file."""
    with open_binary(path) as file:
        lines = count_lines_between(file, excerpt.start, excerpt.stop, BLOCK_BYTES)
        return Excerpt(excerpt.stop, file.seek(0, 2), excerpt.first_line + lines, is_last=True)


def _cut_near(file: BinaryIO, layout: Layout, size: int, position: int) -> int | None:
    """The first sure cut from the block before `position` on. The file's ends count as cuts."""
    end = file.seek(0, 2)
    if position == 0 or position >= end:
        return min(position, end)
    for number in count(max(position // size - 1, 0)):
        if (number + 1) * size >= end:  # The last block is never cut.
            return end
        if number * size > position + MAX_SENTENCE_BYTES:
            break
        start, block = _block(file, number, size)
        # Whether a shorter block is cut depends on what came before it.
        if len(block) > size // 2 and (cut := sentence_boundary(layout, block)):
            return start + cut
    return None


def _block(file: BinaryIO, number: int, size: int) -> tuple[int, bytes]:
    """Where a block of `TextFile` starts, and its lines. It has none if either end is unsure."""
    start = number * size
    file.seek(max(start - size, 0))
    before = file.read(size if number else 0)
    own = file.read(size)
    first = end_of_whole_lines(before)
    last = end_of_whole_lines(own)
    if (number and not first) or not last:
        return start, b""
    return start - len(before) + first, before[first:] + own[:last]


def count_lines_between(file: BinaryIO, start: int, stop: int, size: int) -> int:
    """The line ends in a range of a file, which is read `size` bytes at a time."""
    lines = 0
    rest = b""  # What follows the last sure line end.
    for piece in read_between(file, start, stop, size):
        text = rest + piece
        whole = end_of_whole_lines(text)
        lines += count_lines(text[:whole])
        rest = text[max(whole, len(text) - 2) :]  # No byte before these can end a line.
    return lines + count_lines(rest)
