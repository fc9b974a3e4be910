"""The candidate spans of some sentences."""

from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.inference.validation import InferenceError

NO_LABEL = -1
"""Stands where no span is: at a word outside them all, or beyond an end of the sentence."""


class CandidateSpans(NamedTuple):
    """The spans of each sentence in order of start, end to end. Kernels trust them: use `checked`.

    Attributes:
        offsets: (sentences + 1,) int64: each sentence's first span, and then the number of all.
        starts, stops: (spans,) int32 boundaries, counted within the sentence.
        lengths: (sentences,) int64: the last boundary that a span of each reaches.
    """

    offsets: IntArray
    starts: IntArray
    stops: IntArray
    lengths: IntArray

    @classmethod
    def checked(cls, offsets: IntArray, starts: IntArray, stops: IntArray) -> Self:
        """From `offsets` that are known to rise from 0."""
        starts = np.ascontiguousarray(starts, np.int32)
        stops = np.ascontiguousarray(stops, np.int32)
        if not starts.shape == stops.shape == (offsets[-1],):
            raise InferenceError(f"each of {offsets[-1]} spans needs one start and one stop")
        if starts.min(initial=0) < 0 or (stops <= starts).any():
            raise InferenceError("a span must start at 0 or later, and stop after its start")
        has_spans = offsets[1:] > offsets[:-1]
        firsts = offsets[:-1][has_spans]
        goes_back = starts[1:] < starts[:-1]
        goes_back[firsts[1:] - 1] = False
        if goes_back.any():
            raise InferenceError("a sentence's spans must be in order of start")
        lengths = np.zeros(len(has_spans), np.int64)
        lengths[has_spans] = np.maximum.reduceat(stops, firsts)
        return cls(offsets, starts, stops, lengths)
