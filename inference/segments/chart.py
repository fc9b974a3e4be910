"""The scores of a sentence's prefixes, which Viterbi maximises and forward-backward sums.

Rows of labels are padded to whole SIMD vectors. All is in float64, in which the sums of a long
sentence stay precise.
"""

from typing import NamedTuple, Self

import numpy as np

from distrolearn.base import simd
from distrolearn.base.compiling import phase
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray
from distrolearn.inference.segments.spans import CandidateSpans
from distrolearn.inference.validation import InferenceError


class Scores(NamedTuple):
    """`labels` (spans, L), and `transitions` (1, L, L) or (spans, L, L), as kernels take them."""

    labels: FloatArray
    transitions: FloatArray

    @classmethod
    def checked(cls, spans: CandidateSpans, labels: FloatArray, transitions: FloatArray) -> Self:
        """Copies of one type, so that each kernel is compiled once. (L, L) becomes (1, L, L)."""
        count = len(spans.starts)
        if labels.ndim != 2 or len(labels) != count:
            raise InferenceError(f"scores must have shape ({count}, labels), not {labels.shape}")
        pair = (labels.shape[1],) * 2
        if transitions.shape not in (pair, (count, *pair)):
            raise InferenceError(
                f"transitions must have shape {pair} or {(count, *pair)}, not {transitions.shape}"
            )
        tables = transitions[None] if transitions.ndim == 2 else transitions
        return cls(np.array(labels, np.float64, order="C"), np.array(tables, np.float64, order="C"))


class Chart(NamedTuple):
    """Room for any one sentence: the scores of the words before a boundary.

    Attributes:
        outside: (boundaries + 1,), if no span ends there. The last is that of the whole sentence.
        ending: (boundaries, padded L), if one with this label does.
        entering: (entries, padded L), with the transition into each label. See `entry_of`.
    """

    outside: FloatArray
    ending: FloatArray
    entering: FloatArray

    @classmethod
    def empty(cls, spans: CandidateSpans, scores: Scores) -> Self:
        """For the longest of these sentences."""
        size = scores.labels.shape[1]
        boundaries = int(spans.lengths.max(initial=0)) + 1
        entries = np.diff(spans.offsets).max() if len(scores.transitions) > 1 else boundaries
        return cls(
            np.empty(boundaries + 1),
            simd.padded_rows(boundaries, size, np.float64),
            simd.padded_rows(entries, size, np.float64),
        )


def flag_bad_scores(
    spans: CandidateSpans, scores: FloatArray, transitions: FloatArray, totals: FloatArray
) -> None:
    """Make `totals` (sentences,) NaN where a score is NaN or +inf, which kernels may pass over."""
    if scores.max(initial=0) < np.inf and transitions.max(initial=0) < np.inf:
        return
    is_sound = (scores < np.inf).all(-1) & (transitions < np.inf).all((-2, -1))
    totals[spans.offsets.searchsorted(np.flatnonzero(~is_sound), "right") - 1] = np.nan


@phase
def table_of(scores: Scores, span: int) -> int:
    """The index of the transitions into a span."""
    return span if len(scores.transitions) > 1 else 0


@phase
def entry_of(spans: CandidateSpans, scores: Scores, sentence: int, span: int) -> int:
    """A span's row of `entering`, which those with the same start and transitions share."""
    if len(scores.transitions) > 1:
        return int(span - spans.offsets[sentence])
    return int(spans.starts[span])


@phase
def opens_entry(spans: CandidateSpans, scores: Scores, sentence: int, span: int) -> bool:
    """Whether a span is the first of those that share its `entry_of`."""
    if len(scores.transitions) > 1 or span == spans.offsets[sentence]:
        return True
    return bool(spans.starts[span - 1] != spans.starts[span])


@phase
def fill_rows(rows: FloatArray, count: int, value: float) -> None:
    """Set the first rows of a padded array."""
    for row in range(count):
        for block in range(0, rows.shape[1], LANES):
            simd.store_whole(rows, (row, block), simd.splat(value))


@phase
def after_label(
    chart: Chart, scores: Scores, boundary: int, table: int, earlier: int, block: int
) -> simd.Vector:
    """The score of entering each label of a block, from a span with the `earlier` one."""
    transitions = simd.load_row(scores.transitions, (table, earlier, block), -np.inf)
    return simd.splat(chart.ending[boundary, earlier]) + transitions


@phase
def best_entering(
    chart: Chart, scores: Scores, boundary: int, table: int, block: int
) -> simd.Vector:
    """The highest score of entering each label of a block, from any span or from none."""
    best = simd.splat(chart.outside[boundary])
    for earlier in range(scores.labels.shape[1]):
        best = simd.maximum(after_label(chart, scores, boundary, table, earlier, block), best)
    return best


@phase
def through_span(chart: Chart, scores: Scores, entry: int, span: int, block: int) -> simd.Vector:
    """The score of the words up to a span's stop, if it has each label of a block."""
    own = simd.load_row(scores.labels, (span, block), -np.inf)
    return simd.load_whole(chart.entering, (entry, block)) + own
