"""Kernels over the bytes of a file. A span is `data[start:end]`, and spans come as two arrays.

Indices are unsigned in the inner loops, which spares numba's test for negative ones.
"""

import numpy as np

from distrolearn.inference.compiling import Array, inlined, kernel

TAB, LF, CR, SPACE, BAR, BLANK = b"\t\n\r |_"
NOT_A_NUMBER, NOT_A_WORD = -1, -2


@inlined
def _is_space(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == CR) | (byte == LF)


@kernel
def split_cells(data: Array, begin: int, by_spaces: bool, marks: Array, rows: Array) -> int:
    """Cut `data[begin:]` into lines and cells, and return the number of lines.

    marks: (bytes + 3,) is filled so that cell `c` lies between `marks[c]` and `marks[c + 1]`.
    rows: (2, at least lines) is filled with each line's first cell and its number of cells, not
    counting blank ones at its end.
    """
    size, one = np.uint64(len(data)), np.uint64(1)
    marks[0] = begin - 1
    count = one
    # Every position is stored and few are kept: a branch here would be mispredicted at each cell.
    if by_spaces:
        after_space = True
        for at in range(np.uint64(begin), size):
            byte = data[at]
            marks[count] = at
            count += np.uint64((byte == LF) | (byte == CR) | (_is_space(byte) & ~after_space))
            after_space = _is_space(byte)
    else:
        for at in range(np.uint64(begin), size):
            marks[count] = at
            count += np.uint64(data[at] <= CR)
    marks[count] = size

    lines = first = kept = 0
    for mark in range(one, count + one):
        stop = np.int64(marks[mark])
        byte = data[np.uint64(stop)] if stop < len(data) else LF
        if not _is_space(byte):  # A form feed or the like is part of its cell.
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
        rows[0, lines], rows[1, lines] = first, last - first
        lines += 1
        first = kept
    return lines


@kernel
def trim_cells(data: Array, marks: Array, cells: Array, starts: Array, ends: Array) -> None:
    """Fill the spans of `cells` (n,), without the spaces around them."""
    for at in range(len(cells)):
        start, end = marks[cells[at]] + 1, marks[cells[at] + 1] + 0
        while start < end and _is_space(data[start]):
            start += 1
        while start < end and _is_space(data[end - 1]):
            end -= 1
        starts[at], ends[at] = start, end


@kernel
def read_numbers(data: Array, starts: Array, ends: Array, numbers: Array) -> None:
    """Fill `numbers` with each span's value, NOT_A_WORD for 3-4 or 3.1, or NOT_A_NUMBER."""
    for span in range(len(starts)):
        start, end = starts[span], ends[span]
        number = joints = 0
        valid = 0 < end - start < 18
        for at in range(start, end):
            byte = data[at]
            if 48 <= byte <= 57:
                number = 10 * number + byte - 48
            else:
                joints += 1
                valid &= (byte == 45 or byte == 46) and joints == 1 and start < at < end - 1
        numbers[span] = NOT_A_NUMBER if not valid else NOT_A_WORD if joints else number


@kernel
def narrow_to_key(data: Array, starts: Array, ends: Array, prefix: Array) -> None:
    """Shrink each span `a=1|b=2` to the item that `prefix` begins, or to nothing at its end."""
    for span in range(len(starts)):
        start, end = starts[span] + 0, ends[span]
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
