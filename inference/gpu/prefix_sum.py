"""Filling the header from lengths that are on the device. Each thread takes a strip of them."""

import numpy as np

from distrolearn.inference.gpu.runtime import DeviceArray, cuda, device_function, gpu_kernel
from distrolearn.inference.gpu.status import (
    BOUNDS,
    FINE,
    LAST_PLACE,
    LENGTH,
    NO_SENTENCE,
    STATUS,
    TOTAL,
    complaint,
)


@gpu_kernel
def add_strips(lengths: DeviceArray, width: int, tokens: int, totals: DeviceArray) -> None:
    """Fill `totals` (strips,) with the sum of each strip of `width` lengths."""
    strip = cuda.grid(1)
    if strip >= len(totals):
        return
    total = np.int64(0)
    for sentence in range(strip * width, min((strip + 1) * width, len(lengths))):
        total += _counted(lengths[sentence], tokens)
    totals[strip] = total


@gpu_kernel
def fill_header(
    lengths: DeviceArray, width: int, tokens: int, totals: DeviceArray, header: DeviceArray
) -> None:
    """Write the bounds of each strip's sentences. The last thread sets the status word."""
    strip = cuda.grid(1)
    if strip >= len(totals):
        return
    total = np.int64(0)
    for earlier in range(strip):
        total += _counted(totals[earlier], tokens)
    for sentence in range(strip * width, min((strip + 1) * width, len(lengths))):
        header[BOUNDS + sentence] = total
        total += _counted(lengths[sentence], tokens)
    if strip == len(totals) - 1:
        header[BOUNDS + len(lengths)] = total
        header[STATUS] = FINE if total == tokens else _explain_total(lengths, tokens)


@device_function
def _counted(length: int, tokens: int) -> np.int64:
    """A length, or if it is bad a number that spoils the total."""
    return np.int64(length) if 0 <= np.int64(length) <= tokens else np.int64(tokens) + 1


@device_function
def _explain_total(lengths: DeviceArray, tokens: int) -> np.int64:
    """The complaint about lengths that do not add up."""
    for sentence in range(len(lengths)):
        if _counted(lengths[sentence], tokens) > tokens:
            return complaint(NO_SENTENCE, sentence, LENGTH)
    return complaint(NO_SENTENCE, LAST_PLACE, TOTAL)
