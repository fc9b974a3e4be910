"""Where the words and their cells lie among the bytes of tagged text."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, ByteArray, IntArray
from distrolearn.datasets.formats import scanning


class ByteRanges(NamedTuple):
    """Range `i` of a text is `text[starts[i]:ends[i]]`."""

    starts: IntArray
    ends: IntArray


def cell_ranges(text: ByteArray, marks: IntArray, cells: IntArray) -> ByteRanges:
    """The ranges of these cells, without the spaces around them."""
    starts, ends = np.empty((2, len(cells)), np.int64)
    scanning.trim_cells(text, marks, cells, starts, ends)
    return ByteRanges(starts, ends)


@dataclass(frozen=True)
class WordPositions:
    """The words of whole sentences. Column `c` of word `w` is cell `first_cells[w] + c`.

    Attributes:
        text: (bytes,) the file's own, but for a table its cells without their quotes.
        marks: (cells + 1,) a cell lies in `text` between its own mark and the next.
        first_cells: (words,) the first cell of each word.
        lines: (words,) the line number of each word.
        lengths: (sentences,) the number of words in each sentence.
        row_ends: (words,) for a table, where each word's row ends in the file.
        heading_ends: where each header or document mark ends in the file. They gain a column
            whenever the rows do.
        widths: (words,) the number of cells in each word's row, if rows differ in that.
    """

    text: ByteArray
    marks: IntArray
    first_cells: IntArray
    lines: IntArray
    lengths: IntArray
    row_ends: IntArray | None = None
    heading_ends: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    widths: IntArray | None = None

    def column(self, column: int) -> ByteRanges:
        """Each word's cell in this column. A row that ends before it has an empty one there."""
        if self.widths is None:
            return cell_ranges(self.text, self.marks, self.first_cells + column)
        columns = np.minimum(column, self.widths - 1)
        starts, ends = cell_ranges(self.text, self.marks, self.first_cells + columns)
        return ByteRanges(np.where(columns < column, ends, starts), ends)

    def last_column(self, width: int) -> ByteRanges:
        """Each word's last cell. `width` is that of the rows, unless they differ."""
        widths = width if self.widths is None else self.widths
        return cell_ranges(self.text, self.marks, self.first_cells + widths - 1)

    def is_blank(self, cells: ByteRanges) -> BoolArray:
        """Whether each cell is "_"."""
        starts, ends = cells
        blank: BoolArray = (ends - starts == 1) & (self.text[ends - 1] == scanning.UNDERSCORE)
        return blank

    def items(self, misc: ByteRanges, key: str) -> ByteRanges:
        """The `key=value` in each cell of MISC, or else an empty range at the cell's end."""
        items = ByteRanges(misc.starts.copy(), misc.ends.copy())
        prefix = np.frombuffer(f"{key}=".encode(), np.uint8)
        scanning.narrow_to_item(self.text, items.starts, items.ends, prefix)
        return items
