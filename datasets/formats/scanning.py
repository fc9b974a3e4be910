"""Kernels over the bytes of a file. A span is `data[start:end]`, and spans come as two arrays.

Indices are unsigned in the inner loops, which spares numba's test for negative ones.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array

TAB, LF, CR, SPACE, BAR, BLANK, HASH, DASH, DOT, ZERO, NINE = b"\t\n\r |_#-.09"
NOT_A_NUMBER, NOT_A_WORD = -1, -2


@inlined
def _is_space(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == CR) | (byte == LF)


def flag_marks(data: Array, by_spaces: bool) -> tuple[Array, int]:
    """A bit for each byte that may end a cell, and for the end of `data`; and how many are set.

    Testing bytes one by one is slow, and mispredicts a branch at every cell. numpy tests them a
    vector at a time, which leaves `find_rows` to visit only the bits that are set.
    """
    flags = np.zeros(len(data) // 64 * 64 + 64, bool)
    flags[len(data)] = True
    inside = flags[: len(data)]
    if by_spaces:
        spaces, line_ends = (data == SPACE) | (data == TAB), (data == LF) | (data == CR)
        inside[1:] = spaces[1:] & ~(spaces | line_ends)[:-1]
        inside |= line_ends
    else:
        np.less_equal(data, CR, out=inside)
    return np.packbits(flags, bitorder="little").view("<u8"), int(np.count_nonzero(flags))


@kernel
def find_rows(data: Array, bits: Array, marks: Array, firsts: Array, counts: Array) -> int:
    """Cut `data` into lines and cells at the set `bits`, and return the number of lines.

    marks: (set bits + 1,) is filled so that cell `c` lies between `marks[c]` and `marks[c + 1]`.
    firsts, counts: (set bits,) are filled with each line's first cell and its number of cells,
    not counting blank ones at its end.
    """
    lines = first = kept = 0
    marks[0] = -1
    for group in range(len(bits)):
        left = bits[group]
        while left:
            stop = 64 * group + np.int64(trailing_zeros(left))
            left &= left - np.uint64(1)
            byte = data[np.uint64(stop)] if stop < len(data) else LF
            if byte != TAB and not _is_space(byte):  # A form feed is part of its cell.
                continue
            kept += 1
            marks[np.uint64(kept)] = stop
            if byte == CR:  # Before LF or CR LF, it is only a trailing space.
                after = stop + 1
                after += after < len(data) and data[after] == CR
                if after < len(data) and data[after] == LF:
                    continue
            elif byte != LF:
                continue
            end, last = stop, kept
            while end > marks[first] + 1 and _is_space(data[end - 1]):
                end -= 1
            while last > first and marks[last - 1] + 1 >= end:
                last -= 1
            firsts[lines], counts[lines] = first, last - first
            lines += 1
            first = kept
    return lines


@inlined
def _span(data: Array, marks: Array, cell: int) -> tuple[int, int]:
    start, end = marks[cell] + 1, marks[cell + 1] + 0  # The sum widens to 64 bits.
    while start < end and _is_space(data[np.uint64(start)]):
        start += 1
    while start < end and _is_space(data[np.uint64(end - 1)]):
        end -= 1
    return start, end


@inlined
def _number(data: Array, start: int, end: int) -> int:
    number = joints = 0
    valid = 0 < end - start < 18
    for at in range(start, end):
        byte = data[np.uint64(at)]
        if ZERO <= byte <= NINE:
            number = 10 * number + byte - ZERO
        else:
            joints += 1
            valid &= ((byte == DASH) | (byte == DOT)) and joints == 1 and start < at < end - 1
    return NOT_A_NUMBER if not valid else NOT_A_WORD if joints else number


@kernel
def collect_words(
    data: Array,
    marks: Array,
    firsts: Array,
    counts: Array,
    shape: tuple[int, int, int],
    found: Array,
) -> tuple[int, int, int]:
    """Pick the lines that are words. A line of no cells ends a sentence; one of -1 is skipped.

    shape: the number of columns, the column of word ids or -1, and the id of a first word. If
    the ids come first, "#" begins a comment.
    found: (3, lines) is filled with each word's line and first cell, and each sentence's length.
    Returns the number of words and of sentences, and the first broken line or -1. After a broken
    line, one more length says how many words of its sentence came before it.
    """
    width, counter, first_id = shape
    words = sentences = length = 0
    for line in range(len(firsts)):
        first, count = firsts[line], counts[line]
        if count == 0:
            length = 0
        if count <= 0:
            continue
        number = length + first_id
        if counter >= 0 and count > counter:
            start, end = _span(data, marks, first + counter)
            if counter == 0 and start < end and data[start] == HASH:
                continue
            number = _number(data, start, end)
        if count != width or (number != length + first_id and number != NOT_A_WORD):
            found[2, sentences] = length
            return words, sentences, line
        if number != NOT_A_WORD:
            sentences += length == 0
            length += 1
            found[0, words], found[1, words], found[2, sentences - 1] = line, first, length
            words += 1
    return words, sentences, -1


@kernel
def trim_cells(data: Array, marks: Array, cells: Array, starts: Array, ends: Array) -> None:
    """Fill the spans of `cells`, (n,), without the spaces around them."""
    for at in range(len(cells)):
        starts[at], ends[at] = _span(data, marks, cells[at])


@kernel
def read_numbers(data: Array, starts: Array, ends: Array, numbers: Array) -> None:
    """Fill `numbers` with each span's value, NOT_A_WORD for 3-4 or 3.1, or NOT_A_NUMBER."""
    for span in range(len(starts)):
        numbers[span] = _number(data, starts[span], ends[span])


@kernel
def narrow_to_key(data: Array, starts: Array, ends: Array, prefix: Array) -> None:
    """Shrink each span `a=1|b=2` to the item that `prefix` begins, or to nothing at its end."""
    for span in range(len(starts)):
        start, end = starts[span], ends[span]
        while start < end:
            stop = start
            while stop < end and data[stop] != BAR:
                stop += 1
            same = 0
            while same < min(len(prefix), stop - start) and data[start + same] == prefix[same]:
                same += 1
            if same == len(prefix):
                ends[span] = stop
                break
            start = stop + 1
        starts[span] = min(start, end)


@inlined
def _copy(source: Array, start: int, end: int, target: Array, at: int) -> int:
    offset, into = np.uint64(start), np.uint64(at)
    for step in range(np.uint64(end - start)):
        target[into + step] = source[offset + step]
    return at + end - start


@kernel
def gather(data: Array, starts: Array, ends: Array, closers: Array, packed: Array) -> int:
    """Copy each span, or "_" for an empty one, and then its closing byte. Return the size."""
    size = 0
    for span in range(len(starts)):
        packed[size] = BLANK
        size = max(_copy(data, starts[span], ends[span], packed, size), size + 1)
        packed[size] = closers[span]
        size += 1
    return size


@kernel
def splice(
    data: Array, starts: Array, ends: Array, ids: Array, texts: Array, bounds: Array, out: Array
) -> None:
    """Copy `data` to `out` with each of the sorted spans replaced by a text.

    ids: (spans,) picks the texts; text `i` is `texts[bounds[i]:bounds[i + 1]]`.
    """
    done = size = 0
    for span in range(len(starts)):
        size = _copy(data, done, starts[span], out, size)
        size = _copy(texts, bounds[ids[span]], bounds[ids[span] + 1], out, size)
        done = ends[span]
    _copy(data, done, len(data), out, size)
