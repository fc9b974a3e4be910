"""The k best sets of spans, by the detours of `inference.chain.k_best`.

An output is a walk from the sentence's end to its start, each step of which passes over a labelled
span or a word outside them. Viterbi's prefixes rank the steps that may come next.
"""

import heapq
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.inference.segments.chart import Scores, table_of
from distrolearn.inference.segments.spans import NO_LABEL, CandidateSpans
from distrolearn.inference.segments.viterbi import best_prefixes

_NO_SPAN = -1


class _Walk(NamedTuple):
    """An output from some boundary on: the span that starts there, if any, and then the `rest`."""

    boundary: int
    span: int
    label: int
    rest: "_Walk | None"


class _Step(NamedTuple):
    """A way on towards the start, and how far it puts an output behind the best way on."""

    lag: float
    boundary: int
    span: int
    label: int


def k_best_spans(
    spans: CandidateSpans, scores: FloatArray, transitions: FloatArray, k: int
) -> list[tuple[LabelIds, FloatArray]]:
    """For each sentence, up to k outputs' labels (n, its spans) and their scores (n,)."""
    checked = Scores.checked(spans, scores, transitions)
    found = []
    for first, stop in pairwise(spans.offsets):
        own = slice(first, stop)
        offsets = np.array([0, stop - first])
        sentence = CandidateSpans.checked(offsets, spans.starts[own], spans.stops[own])
        tables = checked.transitions[own] if transitions.ndim == 3 else checked.transitions
        steps = _Steps(sentence, Scores(checked.labels[own], tables))
        walks, lags = _best_walks(steps, int(sentence.lengths[0]), k)
        labels = np.full((len(walks), stop - first), NO_LABEL, np.int32)
        for row, walk in zip(labels, walks, strict=True):
            _fill_labels(walk, row)
        found.append((labels, steps.best_score - np.array(lags)))
    return found


class _Steps:
    """Ranks the steps back from any place in one sentence."""

    def __init__(self, spans: CandidateSpans, scores: Scores) -> None:
        self._starts = spans.starts
        self._scores = scores
        self._outside, self._prefixes = best_prefixes(spans, scores)
        self._by_stop = np.argsort(spans.stops, kind="stable")
        self._bounds = offsets_of(np.bincount(spans.stops))
        self.best_score = float(self._outside[-1])
        self.ranked = cache(self._rank)

    def _rank(self, boundary: int, later_span: int, later_label: int) -> list[_Step]:
        """The possible steps, best first. Ties fall as they do in `best_spans`."""
        ending = self._by_stop[self._bounds[boundary] : self._bounds[boundary + 1]]
        scores = self._prefixes[ending]
        if later_span != _NO_SPAN:
            scores += self._scores.transitions[table_of(self._scores, later_span), :, later_label]
        outside = float(self._outside[boundary])
        best = max(outside, float(scores.max(initial=-np.inf)))

        steps = [_Step(best - outside, boundary - 1, _NO_SPAN, NO_LABEL)]
        for span, by_label in zip(ending.tolist(), scores.tolist(), strict=True):
            start = int(self._starts[span])
            for label, score in enumerate(by_label):
                if score > -np.inf:
                    steps.append(_Step(best - score, start, span, label))
        return sorted(steps, key=lambda step: (step.lag, step.label, -step.span))


def _best_walks(steps: _Steps, length: int, k: int) -> tuple[list[_Walk], list[float]]:
    """Whole walks, best first, and how far each is behind the first."""
    arrivals = count()  # Breaks ties, so that walks are never compared.
    # Each holds its lag, a walk so far, and the rank of the step by which to carry that on.
    detours = [(0.0, next(arrivals), _Walk(length, _NO_SPAN, NO_LABEL, None), 0)]
    walks: list[_Walk] = []
    lags = []
    while detours and len(walks) < k:
        lag, _, walk, rank = heapq.heappop(detours)
        while walk.boundary > 0:
            ranked = steps.ranked(walk.boundary, walk.span, walk.label)
            step = ranked[rank]
            if rank + 1 < len(ranked):
                next_lag = lag + (ranked[rank + 1].lag - step.lag)
                heapq.heappush(detours, (next_lag, next(arrivals), walk, rank + 1))
            walk = _Walk(step.boundary, step.span, step.label, walk)
            rank = 0
        walks.append(walk)
        lags.append(lag)
    return walks, lags


def _fill_labels(walk: _Walk | None, labels: LabelIds) -> None:
    while walk is not None:
        if walk.span != _NO_SPAN:
            labels[walk.span] = walk.label
        walk = walk.rest
