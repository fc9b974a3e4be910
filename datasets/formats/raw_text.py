"""Read raw text in chunks of bounded size, however long its lines and paragraphs are.

A chunk ends soon after a mark, which is a multiple of the chunks' size. Only the `REACH` bytes
after the mark decide where. So any process finds the same cuts, wherever it begins to read.
"""

import codecs
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.urls import open_binary
from distrolearn.datasets.formats.excerpts import count_lines_between
from distrolearn.datasets.opening import (
    BLOCK_BYTES,
    Excerpt,
    TextFile,
    count_lines,
    decode,
    without_cut_character,
)

REACH = 1 << 15
MAX_BLANK_BYTES = 4 << 20

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # No character of UTF-8 begins with one.


class Cut(NamedTuple):
    """Where a chunk begins within some text."""

    offset: int
    opens_paragraph: bool = False
    splits_sentence: bool = False


START_OF_FILE = Cut(0, opens_paragraph=True)


class TextChunk(NamedTuple):
    """Raw text in UTF-8 that is not yet checked, and the `cut` at which it begins."""

    path: str
    first_line: int
    data: bytes
    cut: Cut
    is_last: bool = False

    def text(self) -> str:
        """Its characters."""
        return decode(self.data, self.path, self.first_line)


class RawTextFile:
    """A file of raw text, which can be read once.

    Args:
        find_cut: Chooses a place in a stretch of text, after its first character. None says that
            the stretch is mostly blank.
        size: About how many bytes a chunk has.
    """

    def __init__(self, file: TextFile, find_cut: Callable[[str], Cut | None], size: int) -> None:
        self.path = display_name(file.path)
        self._file = file
        self._find_cut = find_cut
        self._size = max(size, REACH)  # So that each cut lies before the next mark.
        self._excerpt: Excerpt | None = None

    def find_excerpt(self, start: int, stop: int) -> tuple[int, int, int] | None:
        """Where `chunks` cuts near both ends of a range of bytes, and the lines between."""
        with open_binary(self._file.path) as file:
            first = self._cut_near(file, start)
            last = self._cut_near(file, stop)
            if first is None or last is None:
                return None
            return first, last, count_lines_between(file, first, last, BLOCK_BYTES)

    def narrow_to(self, excerpt: Excerpt) -> None:
        """Have `chunks` give only what lies between two cuts of `find_excerpt`."""
        self._excerpt = excerpt

    def chunks(self) -> Iterator[TextChunk]:
        """At least one. Together they are the whole text, less a byte order mark."""
        excerpt = self._excerpt
        position = excerpt.start if excerpt else 0
        line = excerpt.first_line if excerpt else 1
        opening = self._opening_cut(position)
        mark = self._mark_before(position) + self._size
        pending = bytearray()  # What has been read from `position` on.

        def chunk(size: int, *, is_last: bool = False) -> TextChunk:
            data = bytes(pending[:size])
            data = data if position else data.removeprefix(codecs.BOM_UTF8)
            return TextChunk(self.path, line, data, opening, is_last)

        for piece in self._file.pieces(BLOCK_BYTES, excerpt):
            pending += piece
            while (before := mark - position) + REACH <= len(pending):
                mark += self._size
                if cut := self._cut_in(bytes(pending[before : before + REACH])):
                    finished = chunk(before + cut.offset)
                    yield finished
                    del pending[: before + cut.offset]
                    position += before + cut.offset
                    line += count_lines(finished.data)
                    opening = cut
                elif before > MAX_BLANK_BYTES:
                    raise _too_blank(chunk(before))
        yield chunk(len(pending), is_last=excerpt is None or excerpt.is_last)

    def _mark_before(self, position: int) -> int:
        return position - position % self._size

    def _opening_cut(self, position: int) -> Cut:
        if position == 0:
            return START_OF_FILE
        with open_binary(self._file.path) as file:
            file.seek(self._mark_before(position))
            cut = self._cut_in(file.read(REACH))
        if cut is None:
            raise DataError(self.path, None, "the file changed while it was read; run again")
        return cut

    def _cut_near(self, file: BinaryIO, position: int) -> int | None:
        """The first cut from the mark before `position` on. The file's ends count as cuts."""
        end = file.seek(0, 2)
        first_mark = self._mark_before(position)
        if position >= end or first_mark == 0:
            return end if position >= end else 0
        for mark in range(first_mark, first_mark + MAX_BLANK_BYTES, self._size):
            if mark + REACH > end:
                return end
            file.seek(mark)
            if cut := self._cut_in(file.read(REACH)):
                return mark + cut.offset
        return None

    def _cut_in(self, window: bytes) -> Cut | None:
        """Its offset counts bytes."""
        whole = window.lstrip(_CONTINUATION_BYTES)
        try:
            text = whole.decode()
        except UnicodeDecodeError as error:  # If that is a fault, its chunk will say so.
            text = whole[: error.start].decode()
        cut = self._find_cut(text)
        if cut is None:
            return None
        return cut._replace(offset=len(window) - len(whole) + len(text[: cut.offset].encode()))


def _too_blank(chunk: TextChunk) -> DataError:
    # Text in a wrong encoding has no cuts either.
    decode(without_cut_character(chunk.data), chunk.path, chunk.first_line)
    limit = f"the limit of {MAX_BLANK_BYTES >> 20} MB"
    cause = f"a run of blanks below here is longer than {limit}; squeeze it, as `tr -s` does"
    return DataError(chunk.path, chunk.first_line, cause)
