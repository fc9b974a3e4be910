"""Semi-Markov Viterbi (Sarawagi and Cohen 2004), in O(spans · L + words · L²).

Transitions that vary by span make that O(spans · L²).
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base import simd
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.inference.segments.chart import (
    Chart,
    Scores,
    best_entering,
    entry_of,
    fill_rows,
    flag_bad_scores,
    opens_entry,
    table_of,
    through_span,
)
from distrolearn.inference.segments.spans import NO_LABEL, CandidateSpans


class BestSpans(NamedTuple):
    """`labels` (spans,), with `NO_LABEL` for those left out, and `scores` (sentences,)."""

    labels: LabelIds
    scores: FloatArray


def best_spans(spans: CandidateSpans, scores: FloatArray, transitions: FloatArray) -> BestSpans:
    """The best output of each sentence. In a tie, a word stays outside."""
    checked = Scores.checked(spans, scores, transitions)
    best = BestSpans(np.full(len(scores), NO_LABEL, np.int32), np.empty(len(spans.lengths)))
    _viterbi(spans, checked, Chart.empty(spans, checked), best)
    flag_bad_scores(spans, scores, transitions, best.scores)
    return best


def best_prefixes(spans: CandidateSpans, scores: Scores) -> tuple[FloatArray, FloatArray]:
    """The best scores of the first words of one sentence.

    Returns:
        Its chart's `outside`, and (spans, L) those of the prefixes that end in each labelled span.
    """
    count, size = scores.labels.shape
    chart = Chart.empty(spans, scores)
    _viterbi(spans, scores, chart, BestSpans(np.empty(count, np.int32), np.empty(1)))
    entering = chart.entering if len(scores.transitions) > 1 else chart.entering[spans.starts]
    return chart.outside, entering[:, :size] + scores.labels


@in_place
def _viterbi(spans: CandidateSpans, scores: Scores, chart: Chart, best: BestSpans) -> None:
    for sentence in range(len(spans.lengths)):
        _fill_chart(spans, scores, sentence, chart)
        best.scores[sentence] = chart.outside[spans.lengths[sentence] + 1]
        _trace_back(spans, scores, sentence, chart, best.labels)


@phase
def _fill_chart(spans: CandidateSpans, scores: Scores, sentence: int, chart: Chart) -> None:
    """Carry each boundary's scores over the spans that start there."""
    size = scores.labels.shape[1]
    boundaries = spans.lengths[sentence] + 1
    fill_rows(chart.ending, boundaries, -np.inf)
    chart.outside[0] = 0
    span = spans.offsets[sentence]
    for boundary in range(boundaries):
        best = simd.splat(chart.outside[boundary])
        for block in range(0, size, LANES):
            best = simd.maximum(simd.load_whole(chart.ending, (boundary, block)), best)
        chart.outside[boundary + 1] = simd.largest(best)

        while span < spans.offsets[sentence + 1] and spans.starts[span] == boundary:
            entry = entry_of(spans, scores, sentence, span)
            if opens_entry(spans, scores, sentence, span):
                for block in range(0, size, LANES):
                    entering = best_entering(chart, scores, boundary, table_of(scores, span), block)
                    simd.store_whole(chart.entering, (entry, block), entering)
            for block in range(0, size, LANES):
                place = (spans.stops[span], block)
                through = through_span(chart, scores, entry, span, block)
                ending = simd.maximum(through, simd.load_whole(chart.ending, place))
                simd.store_whole(chart.ending, place, ending)
            span += 1


@phase
def _trace_back(
    spans: CandidateSpans, scores: Scores, sentence: int, chart: Chart, labels: LabelIds
) -> None:
    """Finding each span again by its score costs less than keeping pointers for them all."""
    span = spans.offsets[sentence + 1] - 1
    boundary = spans.lengths[sentence]
    later = NO_LABEL
    while boundary > 0:
        label = _best_before(chart, scores, boundary, table_of(scores, span), later)
        if label == NO_LABEL:
            boundary -= 1
        else:
            while not _ends_best_prefix(spans, scores, sentence, chart, boundary, span, label):
                span -= 1
            labels[span] = label
            boundary = spans.starts[span]
        later = label


@phase
def _best_before(chart: Chart, scores: Scores, boundary: int, table: int, later: int) -> int:
    """The best label to end at a boundary that `later` follows. Either may be `NO_LABEL`."""
    best_label = NO_LABEL
    best = chart.outside[boundary]
    if later == NO_LABEL and best == chart.outside[boundary + 1]:
        return NO_LABEL
    for label in range(scores.labels.shape[1]):
        score = chart.ending[boundary, label]
        if later != NO_LABEL:
            score += scores.transitions[table, label, later]
        if score > best:
            best_label = label
            best = score
    return best_label


@phase
def _ends_best_prefix(
    spans: CandidateSpans,
    scores: Scores,
    sentence: int,
    chart: Chart,
    boundary: int,
    span: int,
    label: int,
) -> bool:
    """Whether this span gave `ending[boundary, label]` its score."""
    if spans.stops[span] != boundary:
        return False
    entering = chart.entering[entry_of(spans, scores, sentence, span), label]
    return bool(entering + scores.labels[span, label] == chart.ending[boundary, label])
