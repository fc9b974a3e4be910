"""Search alone, on a trained model's score tables and on generated ones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.benchmarks.speed import decoders
from distrolearn.benchmarks.speed.scores import Scores, flat_scores, peaked_scores, trained_scores
from distrolearn.benchmarks.speed.timing import OURS, Call, Row, Tables, race, speeds
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.estimators.tagger.defaults import MOST_LABELS_FOR_EXACT_ORDER_2
from distrolearn.inference import forward_backward, viterbi
from distrolearn.inference.chain import second_order

FLAT = "flat"
PEAKED = "peaked"
HMMLEARN = "hmmlearn"
TEXTBOOK = "textbook numba"
NUMPY = "numpy"

_FLAT_LABELS = (17, 49, 444)  # As many as the three standard corpora have.
_SWEPT_LABELS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000)
_SWEPT_LENGTHS = (1, 5, 20, 100, 1000, 10_000)
_LABELS_FOR_LENGTHS = 17

_MOST_TOKENS = 20_000
_MOST_TOKENS_IN_A_QUICK_RUN = 5000
_MOST_TOKENS_AT_ORDER_2 = 5000
# A plain decoder takes L² steps a token. These keep each of its calls short.
_MOST_STEPS = 200_000_000
_MOST_STEPS_IN_A_QUICK_RUN = 20_000_000
_MOST_EMISSIONS = 4_000_000


def decoding(work: Workload) -> Tables:
    """`viterbi` beside other exact decoders, whose paths must score the same."""
    rows = []
    for name, scores in score_tables(work):
        calls = _compiled_decoders(work, scores)
        calls[NUMPY] = partial(decoders.numpy_viterbi, *scores)
        timings = race(calls)
        best = scores.of(timings[OURS].result)
        for system, speed in speeds(timings, scores.tokens).items():
            # Scores are compared, not labels: rounding may break a near tie either way.
            agrees = np.allclose(scores.of(timings[system].result), best, rtol=1e-6, atol=1e-4)
            rows.append({"tables": name, "labels": scores.labels, **speed, "agrees": agrees})
    return {"viterbi": rows}


def marginals(work: Workload) -> Tables:
    """`forward_backward` beside hmmlearn's, and exact decoding at order 2 beside order 1."""
    tables: Tables = {"forward_backward": [], "second_order": []}
    for name, all_scores in score_tables(work):
        scores = all_scores.first(_affordable_tokens(work, all_scores.labels))
        heading = {"tables": name, "labels": scores.labels}
        tables["forward_backward"] += [heading | row for row in _forward_backward(work, scores)]
        if scores.labels <= MOST_LABELS_FOR_EXACT_ORDER_2:
            row = _second_order(scores.first(_MOST_TOKENS_AT_ORDER_2))
            tables["second_order"].append(heading | row)
    return tables


def sweep_labels(work: Workload) -> list[Row]:
    """Tokens a second as the labels grow. The others take as long on any table."""
    rows = []
    for labels in _SWEPT_LABELS:
        flat = flat_scores(labels, _affordable_tokens(work, labels))
        peaked = peaked_scores(labels, min(_MOST_TOKENS, _MOST_EMISSIONS // labels))
        calls = _compiled_decoders(work, flat)
        calls[PEAKED] = partial(_our_labels, peaked)
        timings = race(calls, rounds=5, patience=0.3)
        row: Row = {
            "labels": labels,
            PEAKED: peaked.tokens / timings.pop(PEAKED).seconds,
            FLAT: flat.tokens / timings.pop(OURS).seconds,
        }
        for peer, timing in timings.items():
            row[peer] = flat.tokens / timing.seconds
        rows.append(row)
    return rows


def sweep_lengths() -> list[Row]:
    """Tokens a second as the sentences grow."""
    rows = []
    for length in _SWEPT_LENGTHS:
        tables = {
            PEAKED: peaked_scores(_LABELS_FOR_LENGTHS, _MOST_TOKENS, length),
            FLAT: flat_scores(_LABELS_FOR_LENGTHS, _MOST_TOKENS, length),
        }
        calls = {name: partial(viterbi, *scores) for name, scores in tables.items()}
        row: Row = {"length": length}
        for name, timing in race(calls, rounds=3).items():
            row[name] = tables[name].tokens / timing.seconds
        rows.append(row)
    return rows


def score_tables(work: Workload) -> Iterator[tuple[str, Scores]]:
    """Those of each corpus's test set and then flat ones, with their names."""
    for corpus in work.corpora:
        yield corpus.name, trained_scores(corpus.tagger.model_, corpus.test.words)
    for labels in _FLAT_LABELS:
        yield FLAT, flat_scores(labels, _affordable_tokens(work, labels))


def _compiled_decoders(work: Workload, scores: Scores) -> dict[str, Callable[[], IntArray]]:
    calls: dict[str, Callable[[], IntArray]] = {OURS: partial(_our_labels, scores)}
    if work.has(HMMLEARN, "hmmlearn"):
        calls[HMMLEARN] = decoders.hmmlearn_viterbi(scores)
    calls[TEXTBOOK] = partial(decoders.textbook_viterbi, *scores)
    return calls


def _our_labels(scores: Scores) -> IntArray:
    labels, _ = viterbi(*scores)
    return labels


def _our_marginals(scores: Scores) -> FloatArray:
    probabilities, _ = forward_backward(*scores)
    return probabilities


def _forward_backward(work: Workload, scores: Scores) -> Iterator[Row]:
    calls: dict[str, Callable[[], FloatArray]] = {OURS: partial(_our_marginals, scores)}
    if work.has(HMMLEARN, "hmmlearn"):
        calls[HMMLEARN] = decoders.hmmlearn_marginals(scores)
    timings = race(calls)
    for system, speed in speeds(timings, scores.tokens).items():
        agrees = np.allclose(timings[system].result, timings[OURS].result, atol=1e-3)
        yield {**speed, "agrees": agrees}


def _second_order(scores: Scores) -> Row:
    """With generated triples whose spread is half that of the pairs."""
    pairs = scores.transitions
    noise = np.random.default_rng(0).standard_normal((scores.labels,) * 3, np.float32)
    triples = noise * pairs[np.isfinite(pairs)].std() / 2
    by_order: dict[int, Call] = {
        2: partial(second_order.best, scores.emissions, pairs, triples, scores.lengths),
        1: partial(viterbi, *scores),
    }
    timings = race(by_order, rounds=3)
    slowdown = timings[2].seconds / timings[1].seconds
    return {**timings[2].speed(scores.tokens), "times_order_1": slowdown}


def _affordable_tokens(work: Workload, labels: int) -> int:
    """How many a decoder that takes L² steps for each gets through in good time."""
    if work.full:
        return min(_MOST_TOKENS, _MOST_STEPS // labels**2)
    return min(_MOST_TOKENS_IN_A_QUICK_RUN, _MOST_STEPS_IN_A_QUICK_RUN // labels**2)
