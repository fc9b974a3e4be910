"""Kernels over the bytes of a file: cutting it into cells, reading them, and replacing them.

A range is `data[start:end]`, and ranges come as two arrays. A mark is the position of a byte that
ends a cell: cell `c` lies between `marks[c]` and `marks[c + 1]`.

Indices are unsigned in the inner loops, which spares numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.simd import BYTES_AT_ONCE, bytes_equal, copy_bytes, count_bits
from distrolearn.base.types import ByteArray, IntArray

TAB = ord("\t")
LF = ord("\n")
CR = ord("\r")
SPACE = ord(" ")
HASH = ord("#")
DASH = ord("-")
DOT = ord(".")
ZERO = ord("0")
NINE = ord("9")
UNDERSCORE = ord("_")
BAR = ord("|")

NOT_A_NUMBER = -1
NOT_A_WORD = -2  # The id of a range (3-4) or of an empty node (3.1).
SKIPPED = -1  # As a line's number of cells: it holds no word, but does not end the sentence.
NONE = -1  # In place of a column or a line.

SPARE_MARKS = 16  # `cut_lines` writes so many at a time, which covers most groups.

_ONE = np.uint64(1)  # In numba, a uint64 and a plain 1 make a float.
_LAST_BIT = np.uint64(BYTES_AT_ONCE - 1)
_SHORT = 32  # So many bytes are copied in one step, which beats asking how few would do.
PADDING = bytes(_SHORT)  # After a text, it lets the last bytes be copied in that way too.
_MOST_DIGITS = 17  # These fit in an int64.


@phase
def _is_space(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == CR) | (byte == LF)  # `or` would branch.


class Flags(NamedTuple):
    """A bit for each byte of a text and for its end, in groups of 64: (groups,) uint64.

    Attributes:
        marks: The bytes that end a cell.
        line_ends: Those of them that may end a line too.
    """

    marks: NDArray[np.uint64]
    line_ends: NDArray[np.uint64]


def flag_marks(data: ByteArray, by_spaces: bool) -> tuple[Flags, int, int]:
    """The flags of `data`, and how many of each kind are set.

    Testing bytes one by one is slow, and mispredicts a branch at every cell. They are tested a
    group at a time, which leaves `cut_lines` to visit only the bits that are set.
    """
    groups, left_over = divmod(len(data), BYTES_AT_ONCE)
    last_group = np.zeros(BYTES_AT_ONCE, np.uint8)
    last_group[:left_over] = data[groups * BYTES_AT_ONCE :]
    last_group[left_over] = LF
    last_group.flags.writeable = data.flags.writeable  # To numba that is part of the type.
    flags = Flags(*np.empty((2, groups + 1), np.uint64))
    return flags, *_fill_flags(data, last_group, by_spaces, flags)


@in_place
def _fill_flags(
    data: ByteArray, last_group: ByteArray, by_spaces: bool, flags: Flags
) -> tuple[int, int]:
    mark_count = 0
    line_count = 0
    ends_in_cell = np.uint64(0)  # Whether the last byte of the group before is part of a cell.
    for group in range(len(flags.marks)):
        is_last = group == len(flags.marks) - 1
        text = last_group if is_last else data
        start = 0 if is_last else group * BYTES_AT_ONCE
        line_ends = bytes_equal(text, start, LF) | bytes_equal(text, start, CR)
        separators = bytes_equal(text, start, TAB)
        if by_spaces:
            separators |= bytes_equal(text, start, SPACE)
            in_cells = ~(separators | line_ends)
            separators &= in_cells << _ONE | ends_in_cell  # Only the first space after a cell.
            ends_in_cell = in_cells >> _LAST_BIT
        flags.marks[group] = separators | line_ends
        flags.line_ends[group] = line_ends
        mark_count += count_bits(separators | line_ends)
        line_count += count_bits(line_ends)
    return mark_count, line_count


@phase
def _comes_before_lf(data: ByteArray, position: np.int64) -> bool:
    """Whether the CR here is part of CR LF or CR CR LF, and so no more than a trailing space."""
    after = position + 1
    if after < len(data) and data[after] == CR:
        after += 1
    return bool(after < len(data) and data[after] == LF)


@phase
def _count_filled_cells(data: ByteArray, marks: IntArray, first: int, stop: int) -> int:
    """How many of a line's cells, `first` up to `stop`, are left without blank ones at its end."""
    end = np.int64(marks[stop])
    while end > marks[first] + 1 and _is_space(data[end - 1]):
        end -= 1
    while stop > first and marks[stop - 1] + 1 >= end:
        stop -= 1
    return stop - first


@in_place
def cut_lines(
    data: ByteArray, flags: Flags, marks: IntArray, first_cells: IntArray, cell_counts: IntArray
) -> int:
    """Cut `data` into lines and cells at the bits of `flag_marks`. Return the number of lines.

    marks: (marks + 1 + SPARE_MARKS,) is filled with the marks, after one of -1.
    first_cells: (line ends,) is filled with each line's first cell.
    cell_counts: (line ends,) is filled with each line's number of cells, less blank last ones.
    """
    lines = 0
    cells = 0
    first = 0  # The first cell of the line at hand.
    marks[0] = -1
    for group in range(len(flags.marks)):
        start = BYTES_AT_ONCE * group
        own_marks = flags.marks[group]

        # A loop that stopped at the last mark would be mispredicted. This one overshoots.
        bits = own_marks
        cell = cells
        while bits:
            for _ in range(SPARE_MARKS):
                cell += 1
                marks[np.uint64(cell)] = start + np.int64(trailing_zeros(bits))
                bits &= bits - _ONE  # Clears the lowest bit.

        bits = flags.line_ends[group]
        while bits:
            position = start + np.int64(trailing_zeros(bits))
            stop = cells + count_bits(own_marks & (bits ^ (bits - _ONE)))  # Up to the lowest bit.
            bits &= bits - _ONE
            is_cr = position < len(data) and data[np.uint64(position)] == CR
            if is_cr and _comes_before_lf(data, position):
                continue
            first_cells[lines] = first
            cell_counts[lines] = _count_filled_cells(data, marks, first, stop)
            lines += 1
            first = stop
        cells += count_bits(own_marks)
    return lines


@phase
def _trimmed(data: ByteArray, marks: IntArray, cell: int) -> tuple[np.int64, np.int64]:
    """The range of a cell without the spaces around it."""
    start = np.int64(marks[cell]) + 1
    end = np.int64(marks[cell + 1])
    while start < end and _is_space(data[np.uint64(start)]):
        start += 1
    while start < end and _is_space(data[np.uint64(end - 1)]):
        end -= 1
    return start, end


@phase
def _number(data: ByteArray, start: np.int64, end: np.int64) -> int:
    """The whole number in a range, NOT_A_WORD for 3-4 or 3.1, or else NOT_A_NUMBER."""
    number = 0
    non_digits = 0
    valid = 0 < end - start <= _MOST_DIGITS
    for position in range(start, end):
        byte = data[np.uint64(position)]
        if ZERO <= byte <= NINE:
            number = 10 * number + byte - ZERO
        else:
            non_digits += 1
            joins_two_numbers = ((byte == DASH) | (byte == DOT)) and start < position < end - 1
            valid &= joins_two_numbers and non_digits == 1
    if not valid:
        return NOT_A_NUMBER
    return NOT_A_WORD if non_digits else number


@in_place
def collect_words(
    data: ByteArray,
    marks: IntArray,
    first_cells: IntArray,
    cell_counts: IntArray,
    least_width: int,
    most_width: int,
    id_column: int,
    first_id: int,
    word_lines: IntArray,
    word_cells: IntArray,
    lengths: IntArray,
) -> tuple[int, int, int, int]:
    """Pick the lines that are words, and check their widths and ids. A blank line ends a sentence.

    id_column: the column of word ids, or NONE. If it is the first, "#" begins a comment.
    word_lines, word_cells: (lines,) are filled with each word's line and its first cell.
    lengths: (lines,) is filled with each sentence's number of words.

    Returns the number of words, the number of sentences, the first broken line or NONE, and the id
    that this line should have had.
    """
    words = 0
    sentences = 0
    length = 0  # Of the sentence at hand.
    for line in range(len(first_cells)):
        first = first_cells[line]
        count = cell_counts[line]
        if count == 0:
            length = 0
            continue
        if count == SKIPPED:
            continue

        expected_id = first_id + length
        word_id = expected_id
        if id_column != NONE and id_column < count:
            start, end = _trimmed(data, marks, first + id_column)
            if id_column == 0 and start < end and data[start] == HASH:
                continue
            word_id = _number(data, start, end)
        is_ragged = count < least_width or count > most_width
        if is_ragged or (word_id != expected_id and word_id != NOT_A_WORD):
            return words, sentences, line, expected_id
        if word_id == NOT_A_WORD:
            continue

        if length == 0:
            sentences += 1
        length += 1
        lengths[sentences - 1] = length
        word_lines[words] = line
        word_cells[words] = first
        words += 1
    return words, sentences, NONE, 0


@in_place
def trim_cells(
    data: ByteArray, marks: IntArray, cells: IntArray, starts: IntArray, ends: IntArray
) -> None:
    """Fill the ranges of `cells`, (n,), without the spaces around them."""
    for i in range(len(cells)):
        starts[i], ends[i] = _trimmed(data, marks, cells[i])


@in_place
def read_numbers(data: ByteArray, starts: IntArray, ends: IntArray, numbers: IntArray) -> None:
    """Fill `numbers` with each range's value, NOT_A_WORD for 3-4 or 3.1, or NOT_A_NUMBER."""
    for i in range(len(starts)):
        numbers[i] = _number(data, starts[i], ends[i])


@phase
def _starts_with(data: ByteArray, start: int, end: int, prefix: ByteArray) -> bool:
    same = 0
    while same < min(len(prefix), end - start) and data[start + same] == prefix[same]:
        same += 1
    return same == len(prefix)


@in_place
def narrow_to_item(data: ByteArray, starts: IntArray, ends: IntArray, prefix: ByteArray) -> None:
    """Shrink each range `a=1|b=2` to the item that `prefix` begins, or to nothing at its end."""
    for i in range(len(starts)):
        item_start = starts[i]
        end = ends[i]
        while item_start < end:
            item_end = item_start
            while item_end < end and data[item_end] != BAR:
                item_end += 1
            if _starts_with(data, item_start, item_end, prefix):
                ends[i] = item_end
                break
            item_start = item_end + 1
        starts[i] = min(item_start, end)


@phase
def _append(source: ByteArray, start: int, end: int, target: ByteArray, size: int) -> int:
    """Copy a range to follow the first `size` bytes of `target`, and return the new size.

    What lies further on in `target` may be overwritten.
    """
    has_room = (start + _SHORT <= len(source)) & (size + _SHORT <= len(target))
    if has_room & (end - start <= _SHORT):
        copy_bytes(source, start, target, size, _SHORT)
    else:
        copy_bytes(source, start, target, size, end - start)
    return size + end - start


@in_place
def gather(
    data: ByteArray, starts: IntArray, ends: IntArray, closers: ByteArray, packed: ByteArray
) -> int:
    """Copy each range, or "_" for an empty one, and then its closing byte. Return the size."""
    size = 0
    for i in range(len(starts)):
        size = _append(data, starts[i], ends[i], packed, size)
        packed[size] = UNDERSCORE  # It stays only after an empty range, which spares a branch.
        size += starts[i] == ends[i]
        packed[size] = closers[i]
        size += 1
    return size


@in_place
def splice(
    data: ByteArray,
    starts: IntArray,
    ends: IntArray,
    text_ids: IntArray,
    texts: ByteArray,
    text_offsets: IntArray,
    out: ByteArray,
) -> None:
    """Copy `data` to `out` with each of the sorted ranges replaced by a text.

    text_ids: (ranges,) picks the texts. Text `t` is `texts[text_offsets[t]:text_offsets[t + 1]]`.
    """
    read = 0
    size = 0
    for i in range(len(starts)):
        text = text_ids[i]
        size = _append(data, read, starts[i], out, size)
        size = _append(texts, text_offsets[text], text_offsets[text + 1], out, size)
        read = ends[i]
    _append(data, read, len(data), out, size)
