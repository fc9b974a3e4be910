"""Semi-Markov search on generated scores, beside numpy and an integer program."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, race, speeds
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.core.spans import every_span, spans_of
from distrolearn.inference.segments.forward_backward import span_marginals
from distrolearn.inference.segments.spans import CandidateSpans
from distrolearn.inference.segments.viterbi import best_spans

NUMPY = "numpy"
BATCHED_NUMPY = "numpy, batched"
HIGHS = "HiGHS"

_LABELS = (4, 18)  # The entity types of CoNLL and of OntoNotes.
_LENGTH = 30
_LONGEST = 8
_SENTENCES = 200
_SENTENCES_FOR_HIGHS = 2


class _Scores(NamedTuple):
    """Sentences of one length, with `of_spans` (spans, L) and `transitions` (L, L).

    `by_stop` lists, for each word of a sentence, the spans that end with it.
    """

    spans: CandidateSpans
    of_spans: FloatArray
    transitions: FloatArray
    by_stop: list[IntArray]

    @property
    def tokens(self) -> int:
        return int(self.spans.lengths.sum())

    def by_sentence(self) -> FloatArray:
        """(sentences, spans of each, L)."""
        return self.of_spans.reshape(len(self.spans.lengths), -1, len(self.transitions))


_Search = Callable[[_Scores], FloatArray]


def segments(work: Workload) -> Tables:
    """The best score beside numpy and HiGHS, and the log-partition beside numpy."""
    tables: Tables = {"segments": [], "segment_marginals": []}
    for labels in _LABELS:
        many = _normal_scores(labels, _SENTENCES)
        few = _normal_scores(labels, _SENTENCES_FOR_HIGHS)
        tables["segments"] += _race(many, {OURS: _our_best, **_numpy_searches(np.max)})
        _, of_highs = _race(few, {OURS: _our_best, HIGHS: highs_best})
        tables["segments"].append(of_highs)
        summing = {OURS: _our_log_partition, **_numpy_searches(_log_sum_exp)}
        tables["segment_marginals"] += _race(many, summing)
    return tables


def _numpy_searches(combine: Callable[..., FloatArray]) -> dict[str, _Search]:
    """A sentence at a time; and all at once, which takes sentences of one length."""

    def one_by_one(scores: _Scores) -> FloatArray:
        sentences = scores.by_sentence()[:, None]
        return np.concatenate([numpy_totals(combine, scores, own) for own in sentences])

    def batched(scores: _Scores) -> FloatArray:
        return numpy_totals(combine, scores, scores.by_sentence())

    return {NUMPY: one_by_one, BATCHED_NUMPY: batched}


def numpy_totals(
    combine: Callable[..., FloatArray], scores: _Scores, of_spans: FloatArray
) -> FloatArray:
    """(sentences,): the forward pass alone, over `of_spans` (sentences, spans of each, L)."""
    sentences, count, size = of_spans.shape
    starts = scores.spans.starts[:count]
    by_span = np.ascontiguousarray(of_spans.transpose(1, 2, 0))  # Sentences make the inner loop.
    steps = np.zeros((size + 1, size + 1, 1), by_span.dtype)  # The last label is for no span.
    steps[:size, :size, 0] = scores.transitions

    entering = np.zeros((_LENGTH + 1, size + 1, sentences), by_span.dtype)
    for boundary, spans in enumerate(scores.by_stop, 1):
        ending = combine(entering[starts[spans], :size] + by_span[spans], axis=0)
        states = np.concatenate([ending, entering[boundary - 1, size:]])
        entering[boundary] = combine(states[:, None] + steps, axis=0)
    totals: FloatArray = entering[_LENGTH, size]
    return totals


def highs_best(scores: _Scores) -> FloatArray:
    """(sentences,): each as a longest path, a linear program that needs no branching.

    A boundary has a node for each label that may end there, and one for each that may start.
    """
    # These are slow to import, and no other section needs them.
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    of_spans = scores.by_sentence()
    _, count, size = of_spans.shape
    starts = scores.spans.starts[:count]
    stops = scores.spans.stops[:count]
    states = size + 1  # The last is for a word in no span.
    ending, starting = np.arange(2 * (_LENGTH + 1) * states).reshape(2, -1, states)
    steps = np.pad(scores.transitions, (0, 1))

    # The edges: labelled spans, words outside them, and transitions.
    tails = [starting[starts, :size], starting[:-1, size], ending.repeat(states, 1)]
    heads = [ending[stops, :size], ending[1:, size], np.tile(starting, states)]
    other_gains = np.concatenate([np.zeros(_LENGTH), np.tile(steps.ravel(), _LENGTH + 1)])
    nodes = np.concatenate([*tails, *heads], axis=None)
    edges = np.arange(len(nodes) // 2)
    outflow = coo_array((np.repeat([1.0, -1.0], len(edges)), (nodes, np.tile(edges, 2))))
    supply = np.zeros(outflow.shape[0])
    supply[[ending[0, size], starting[-1, size]]] = 1, -1
    conserved = LinearConstraint(outflow.tocsc(), supply, supply)

    best = []
    for own in of_spans:
        gains = np.concatenate([own.ravel(), other_gains])
        # Presolving would cost it a quarter of its speed.
        result = milp(
            -gains, constraints=conserved, bounds=Bounds(0, 1), options={"presolve": False}
        )
        loss = result.fun
        best.append(np.nan if loss is None else -loss)
    return np.array(best)


def _race(scores: _Scores, searches: Mapping[str, _Search]) -> list[Row]:
    timings = race({name: partial(search, scores) for name, search in searches.items()}, rounds=5)
    rows = []
    for system, speed in speeds(timings, scores.tokens).items():
        agrees = np.allclose(timings[system].result, timings[OURS].result, rtol=1e-5)
        rows.append({"labels": len(scores.transitions), **speed, "agrees": agrees})
    return rows


def _normal_scores(labels: int, sentences: int) -> _Scores:
    generator = np.random.default_rng(0)
    batch = every_span(np.full(sentences, _LENGTH), _LONGEST)
    stops = batch["stop"][: batch.lengths[0]]
    return _Scores(
        spans_of(batch),
        generator.standard_normal((batch.size, labels), np.float32),
        generator.standard_normal((labels, labels), np.float32),
        [np.flatnonzero(stops == stop) for stop in range(1, _LENGTH + 1)],
    )


def _our_best(scores: _Scores) -> FloatArray:
    return best_spans(scores.spans, scores.of_spans, scores.transitions).scores


def _our_log_partition(scores: _Scores) -> FloatArray:
    weights = np.ones(len(scores.spans.lengths))
    return span_marginals(scores.spans, scores.of_spans, scores.transitions, weights).log_partition


def _log_sum_exp(scores: FloatArray, axis: int) -> FloatArray:
    """Several times as fast as scipy's, which allows for infinities."""
    peak = scores.max(axis, keepdims=True)
    total: FloatArray = np.log(np.exp(scores - peak).sum(axis)) + peak.squeeze(axis)
    return total
