"""Semi-Markov forward-backward for scores of any size, at the cost of an exponential a term.

The backward pass hands each probability back to the terms of the sum that it came from.
"""

import math
from typing import NamedTuple

import numpy as np

from distrolearn.base import simd
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray
from distrolearn.inference.segments.chart import (
    Chart,
    Scores,
    after_label,
    best_entering,
    entry_of,
    fill_rows,
    opens_entry,
    table_of,
    through_span,
)
from distrolearn.inference.segments.spans import CandidateSpans

_LOG_NEGLIGIBLE = math.log(1e-16)  # Such a share is lost in the rounding of a float64 sum.


class _Sums(NamedTuple):
    """Room for one sentence, beside its chart of log-sums. The probabilities are weighted.

    Attributes:
        masses: (boundaries, padded L). Until a log-sum is whole, it is `ending + log(masses)`.
        ends: (boundaries, padded L): the probability that a span with this label ends there.
        enters: (1, padded L): that of all the spans of the entry at hand.
        lanes: (LANES,), through which a vector's lanes are read one by one.
    """

    masses: FloatArray
    ends: FloatArray
    enters: FloatArray
    lanes: FloatArray


def log_space_marginals(
    spans: CandidateSpans, scores: Scores, weights: FloatArray
) -> tuple[FloatArray, Scores]:
    """The log-partition (sentences,), and the marginals under `weights` (sentences,) float64."""
    chart = Chart.empty(spans, scores)
    size = scores.labels.shape[1]
    sums = _Sums(
        masses=simd.padded_rows(len(chart.ending), size, np.float64),
        ends=simd.padded_rows(len(chart.ending), size, np.float64),
        enters=np.zeros((1, simd.padded_width(size))),
        lanes=np.empty(LANES),
    )
    log_partition = np.empty(len(weights))
    found = Scores(np.empty_like(scores.labels), np.zeros_like(scores.transitions))
    _forward_backward(spans, scores, weights, chart, sums, log_partition, found)
    return log_partition, found


@in_place
def _forward_backward(
    spans: CandidateSpans,
    scores: Scores,
    weights: FloatArray,
    chart: Chart,
    sums: _Sums,
    log_partition: FloatArray,
    found: Scores,
) -> None:
    for sentence in range(len(weights)):
        _forward(spans, scores, sentence, chart, sums)
        log_partition[sentence] = chart.outside[spans.lengths[sentence] + 1]
        _backward(spans, scores, sentence, weights[sentence], chart, sums, found)


@phase
def _forward(
    spans: CandidateSpans, scores: Scores, sentence: int, chart: Chart, sums: _Sums
) -> None:
    size = scores.labels.shape[1]
    boundaries = spans.lengths[sentence] + 1
    fill_rows(chart.ending, boundaries, -np.inf)
    fill_rows(sums.masses, boundaries, 0.0)
    chart.outside[0] = 0
    span = spans.offsets[sentence]
    for boundary in range(boundaries):
        for label in range(size):
            chart.ending[boundary, label] += math.log(sums.masses[boundary, label])
        _sum_outside(chart, boundary)
        while span < spans.offsets[sentence + 1] and spans.starts[span] == boundary:
            entry = entry_of(spans, scores, sentence, span)
            if opens_entry(spans, scores, sentence, span):
                _sum_entering(chart, scores, boundary, table_of(scores, span), entry, sums.lanes)
            for block in range(0, size, LANES):
                through = through_span(chart, scores, entry, span, block)
                _add_ending(chart, sums, spans.stops[span], block, through)
            span += 1


@phase
def _sum_outside(chart: Chart, boundary: int) -> None:
    """The next word may lie outside, whatever ends here."""
    peaks = simd.splat(chart.outside[boundary])
    for block in range(0, chart.ending.shape[1], LANES):
        peaks = simd.maximum(simd.load_whole(chart.ending, (boundary, block)), peaks)
    peak = simd.largest(peaks)
    mass = math.exp(chart.outside[boundary] - peak)
    for block in range(0, chart.ending.shape[1], LANES):
        ending = simd.load_whole(chart.ending, (boundary, block))
        mass += simd.total(_share(ending, simd.splat(peak)))
    chart.outside[boundary + 1] = peak + math.log(mass)


@phase
def _sum_entering(
    chart: Chart, scores: Scores, boundary: int, table: int, entry: int, lanes: FloatArray
) -> None:
    size = scores.labels.shape[1]
    for block in range(0, size, LANES):
        peaks = best_entering(chart, scores, boundary, table, block)
        masses = _share(simd.splat(chart.outside[boundary]), peaks)
        for earlier in range(size):
            after = after_label(chart, scores, boundary, table, earlier, block)
            masses = masses + _share(after, peaks)
        simd.store_whole(lanes, 0, masses)
        for lane in range(min(LANES, size - block)):
            lanes[lane] = math.log(lanes[lane])
        simd.store_whole(chart.entering, (entry, block), peaks + simd.load_whole(lanes, 0))


@phase
def _add_ending(chart: Chart, sums: _Sums, boundary: int, block: int, terms: simd.Vector) -> None:
    """Add terms to log-sums, whose masses are always measured from the largest term so far."""
    place = (boundary, block)
    old_peaks = simd.load_whole(chart.ending, place)
    masses = simd.load_whole(sums.masses, place)
    peaks = simd.maximum(terms, old_peaks)
    lesser = _share(simd.where_above(terms, old_peaks, old_peaks, terms), peaks)
    masses = simd.where_above(terms, old_peaks, masses * lesser + simd.splat(1.0), masses + lesser)
    simd.store_whole(chart.ending, place, peaks)
    simd.store_whole(sums.masses, place, masses)


@phase
def _backward(
    spans: CandidateSpans,
    scores: Scores,
    sentence: int,
    weight: float,
    chart: Chart,
    sums: _Sums,
    found: Scores,
) -> None:
    span = spans.offsets[sentence + 1] - 1
    is_outside = weight  # The probability that the word after the boundary is in no span.
    for boundary in range(spans.lengths[sentence], -1, -1):
        is_outside = _hand_back_outside(chart, boundary, is_outside, sums)
        while span >= spans.offsets[sentence] and spans.starts[span] == boundary:
            entry = entry_of(spans, scores, sentence, span)
            _hand_back_ending(chart, scores, spans.stops[span], entry, span, sums, found.labels)
            if opens_entry(spans, scores, sentence, span):
                table = table_of(scores, span)
                is_outside += _hand_back_entering(
                    chart, scores, boundary, table, entry, sums, found.transitions
                )
            span -= 1


@phase
def _hand_back_outside(chart: Chart, boundary: int, probability: float, sums: _Sums) -> float:
    """Undo `_sum_outside`. Returns the share of the word before the boundary lying outside."""
    total = chart.outside[boundary + 1]
    for block in range(0, chart.ending.shape[1], LANES):
        shares = _share(simd.load_whole(chart.ending, (boundary, block)), simd.splat(total))
        simd.store_whole(sums.ends, (boundary, block), simd.splat(probability) * shares)
    return probability * math.exp(chart.outside[boundary] - total)


@phase
def _hand_back_ending(
    chart: Chart, scores: Scores, stop: int, entry: int, span: int, sums: _Sums, found: FloatArray
) -> None:
    """Give a span its share of the probability that one ends at its `stop`."""
    size = scores.labels.shape[1]
    for block in range(0, size, LANES):
        through = through_span(chart, scores, entry, span, block)
        shares = _share(through, simd.load_whole(chart.ending, (stop, block)))
        probabilities = simd.load_whole(sums.ends, (stop, block)) * shares
        enters = simd.load_whole(sums.enters, (0, block)) + probabilities
        simd.store_whole(sums.enters, (0, block), enters)
        simd.store_row(found, (span, block), probabilities)


@phase
def _hand_back_entering(
    chart: Chart,
    scores: Scores,
    boundary: int,
    table: int,
    entry: int,
    sums: _Sums,
    found: FloatArray,
) -> float:
    """Undo `_sum_entering`. Returns the share of the word before the boundary lying outside."""
    size = scores.labels.shape[1]
    is_outside = 0.0
    for block in range(0, size, LANES):
        totals = simd.load_whole(chart.entering, (entry, block))
        enters = simd.load_whole(sums.enters, (0, block))
        simd.store_whole(sums.enters, (0, block), simd.splat(0.0))
        is_outside += simd.total(enters * _share(simd.splat(chart.outside[boundary]), totals))
        for earlier in range(size):
            after = after_label(chart, scores, boundary, table, earlier, block)
            probabilities = enters * _share(after, totals)
            sums.ends[boundary, earlier] += simd.total(probabilities)
            place = (table, earlier, block)
            simd.store_row(found, place, simd.load_row(found, place, 0) + probabilities)
    return is_outside


@phase
def _share(terms: simd.Vector, totals: simd.Vector) -> simd.Vector:
    """`exp(terms − totals)`, but 0 where that is negligible or both are -inf."""
    exponents = terms - totals
    least = simd.splat(_LOG_NEGLIGIBLE)
    # Raised first, since arithmetic on a result that underflows is slow.
    shares = simd.exp(simd.maximum(exponents, least))
    return simd.where_above(exponents, least, shares, simd.splat(0.0))
