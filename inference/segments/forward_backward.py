"""The log-partition and marginals of a semi-Markov model (Sarawagi and Cohen 2004).

The forward pass sums products of potentials, and divides its sums whenever they grow large. The
backward pass is its derivative. Leaving all words outside always has the potential 1, so whatever
underflows is negligible. Only scores high enough to overflow need the search in log space.

Loops over labels are kept scalar, since there are seldom enough to fill a vector.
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
    entry_of,
    fill_rows,
    flag_bad_scores,
    opens_entry,
    table_of,
)
from distrolearn.inference.segments.log_space_forward_backward import log_space_marginals
from distrolearn.inference.segments.spans import CandidateSpans
from distrolearn.inference.validation import InferenceError

# Before it is divided, a sum may meet two spans and two transitions. float64 holds up to e^709.
_HIGHEST_SCORE = 120.0
_LARGEST_SUM = math.exp(100)


class SpanMarginals(NamedTuple):
    """`log_partition` (sentences,), and weighted marginals shaped like the scores of each kind."""

    log_partition: FloatArray
    labels: FloatArray
    transitions: FloatArray


class _Slopes(NamedTuple):
    """The weighted derivatives of one sentence's log-partition by the sums in its chart.

    Attributes:
        ending: (boundaries, padded L).
        entering: (L,), for the entry at hand.
    """

    ending: FloatArray
    entering: FloatArray


class _Scaling(NamedTuple):
    """How one sentence's sums were kept small.

    Attributes:
        divisors: (boundaries,): what divided all sums beyond each boundary. Most are 1.
        longest: The most words in a span, and so how far beyond it any sum had begun.
    """

    divisors: FloatArray
    longest: int


def span_marginals(
    spans: CandidateSpans, scores: FloatArray, transitions: FloatArray, weights: FloatArray
) -> SpanMarginals:
    """`weights` (sentences,) multiply the marginals. Those of shared transitions are summed."""
    if np.shape(weights) != spans.lengths.shape:
        raise InferenceError(
            f"weights must have shape {spans.lengths.shape}, not {np.shape(weights)}"
        )
    weights = np.array(weights, np.float64)
    checked = Scores.checked(spans, scores, transitions)
    if all(own.max(initial=0) <= _HIGHEST_SCORE for own in (scores, transitions)):
        log_partition, marginals = _scaled_marginals(spans, checked, weights)
    else:
        log_partition, marginals = log_space_marginals(spans, checked, weights)
        flag_bad_scores(spans, scores, transitions, log_partition)
    of_transitions = marginals.transitions.reshape(transitions.shape)
    return SpanMarginals(log_partition, marginals.labels, of_transitions)


def _scaled_marginals(
    spans: CandidateSpans, potentials: Scores, weights: FloatArray
) -> tuple[FloatArray, Scores]:
    """`potentials` holds the scores at first. Fresh memory would cost as much as the search."""
    for scores in potentials:
        _exponentiate(scores.ravel())
    chart = Chart.empty(spans, potentials)
    slopes = _Slopes(np.empty_like(chart.ending), np.zeros(potentials.labels.shape[1]))
    longest = int((spans.stops - spans.starts).max(initial=0))
    scaling = _Scaling(np.empty(len(chart.ending)), longest)
    log_partition = np.empty(len(weights))
    of_transitions = np.zeros_like(potentials.transitions)
    _forward_backward(
        spans, potentials, weights, chart, slopes, scaling, log_partition, of_transitions
    )
    return log_partition, Scores(potentials.labels, of_transitions * potentials.transitions)


@in_place
def _exponentiate(scores: FloatArray) -> None:
    highest = simd.splat(_HIGHEST_SCORE)  # `simd.exp` takes nothing above 0.
    factor = simd.splat(math.exp(_HIGHEST_SCORE))
    for block in range(0, len(scores), LANES):
        lowered = simd.load_row(scores, block, 0) - highest
        simd.store_row(scores, block, simd.exp(lowered) * factor)


@in_place
def _forward_backward(
    spans: CandidateSpans,
    potentials: Scores,
    weights: FloatArray,
    chart: Chart,
    slopes: _Slopes,
    scaling: _Scaling,
    log_partition: FloatArray,
    d_transitions: FloatArray,
) -> None:
    """The marginals of the labels replace their potentials."""
    for sentence in range(len(weights)):
        log_partition[sentence] = _forward(spans, potentials, sentence, chart, scaling)
        weight = weights[sentence]
        _backward(spans, potentials, sentence, weight, chart, slopes, scaling, d_transitions)


@phase
def _forward(
    spans: CandidateSpans, potentials: Scores, sentence: int, chart: Chart, scaling: _Scaling
) -> float:
    """Returns the log-partition."""
    size = potentials.labels.shape[1]
    boundaries = spans.lengths[sentence] + 1
    fill_rows(chart.ending, boundaries, 0.0)
    chart.outside[0] = 1
    log_scale = 0.0
    span = spans.offsets[sentence]
    for boundary in range(boundaries):
        while span < spans.offsets[sentence + 1] and spans.starts[span] == boundary:
            entering = chart.entering[entry_of(spans, potentials, sentence, span)]
            if opens_entry(spans, potentials, sentence, span):
                transitions = potentials.transitions[table_of(potentials, span)]
                _enter(chart, boundary, transitions, entering)
            ending = chart.ending[spans.stops[span]]
            for label in range(size):
                simd.keep_scalar()
                ending[label] += entering[label] * potentials.labels[span, label]
            span += 1

        total = chart.outside[boundary]
        for label in range(size):
            simd.keep_scalar()
            total += chart.ending[boundary, label]
        scaling.divisors[boundary] = 1
        if total > _LARGEST_SUM:
            scaling.divisors[boundary] = total
            _divide_beyond(chart.ending, boundary, boundaries, scaling)
            log_scale += math.log(total)
            total = 1.0
        chart.outside[boundary + 1] = total
    return log_scale + math.log(chart.outside[boundaries])


@phase
def _enter(chart: Chart, boundary: int, transitions: FloatArray, entering: FloatArray) -> None:
    """Sum the ways into each label, under the potentials `transitions` (L, L)."""
    for block in range(0, len(transitions), LANES):
        total = simd.splat(chart.outside[boundary])
        for earlier in range(len(transitions)):
            row = simd.load_row(transitions, (earlier, block), 0)
            total = total + simd.splat(chart.ending[boundary, earlier]) * row
        simd.store_whole(entering, block, total)


@phase
def _backward(
    spans: CandidateSpans,
    potentials: Scores,
    sentence: int,
    weight: float,
    chart: Chart,
    slopes: _Slopes,
    scaling: _Scaling,
    d_transitions: FloatArray,
) -> None:
    size = potentials.labels.shape[1]
    boundaries = spans.lengths[sentence] + 1
    d_outside = weight / chart.outside[boundaries]
    span = spans.offsets[sentence + 1] - 1
    for boundary in range(boundaries - 1, -1, -1):
        if scaling.divisors[boundary] != 1:
            d_outside /= scaling.divisors[boundary]
            _divide_beyond(slopes.ending, boundary, boundaries, scaling)
        for label in range(size):
            simd.keep_scalar()
            slopes.ending[boundary, label] = d_outside

        while span >= spans.offsets[sentence] and spans.starts[span] == boundary:
            entering = chart.entering[entry_of(spans, potentials, sentence, span)]
            d_ending = slopes.ending[spans.stops[span]]
            for label in range(size):
                simd.keep_scalar()
                slope = potentials.labels[span, label] * d_ending[label]
                slopes.entering[label] += slope
                potentials.labels[span, label] = entering[label] * slope
            if opens_entry(spans, potentials, sentence, span):
                table = table_of(potentials, span)
                d_outside += _enter_backward(
                    chart, boundary, potentials.transitions[table], slopes, d_transitions[table]
                )
            span -= 1


@phase
def _enter_backward(
    chart: Chart, boundary: int, transitions: FloatArray, slopes: _Slopes, d_transitions: FloatArray
) -> float:
    """Pass on the slopes of `entering`, and clear them. Returns what they give `outside`."""
    size = len(transitions)
    for earlier in range(size):
        ending = chart.ending[boundary, earlier]
        d_ending = 0.0
        for label in range(size):
            d_ending += transitions[earlier, label] * slopes.entering[label]
            d_transitions[earlier, label] += ending * slopes.entering[label]
        slopes.ending[boundary, earlier] += d_ending
    d_outside = 0.0
    for label in range(size):
        simd.keep_scalar()
        d_outside += slopes.entering[label]
        slopes.entering[label] = 0
    return d_outside


@phase
def _divide_beyond(rows: FloatArray, boundary: int, boundaries: int, scaling: _Scaling) -> None:
    """Divide the rows of the boundaries that a span may reach from this one."""
    divisor = simd.splat(scaling.divisors[boundary])
    for row in range(boundary + 1, min(boundary + scaling.longest + 1, boundaries)):
        for block in range(0, rows.shape[1], LANES):
            simd.store_whole(rows, (row, block), simd.load_whole(rows, (row, block)) / divisor)
