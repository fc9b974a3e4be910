"""Search alone, on a trained model's score tables and on generated ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from distrolearn.benchmarks.speed import decoders
from distrolearn.benchmarks.speed.decoders import Scores, flat_scores, peaked_scores
from distrolearn.benchmarks.speed.timing import OURS, Call, Row, race, speeds
from distrolearn.benchmarks.speed.workload import Corpus, Tables, Workload
from distrolearn.inference import forward_backward, viterbi
from distrolearn.inference.chain import second_order
from distrolearn.structures.chain import transitions

FLAT, PEAKED, HMMLEARN = "flat", "peaked", "hmmlearn"

_FLAT_LABELS = (17, 49, 444)
_SWEPT_LABELS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000)
_SWEPT_LENGTHS = (1, 5, 20, 100, 1000, 10_000)


def decoding(work: Workload) -> Tables:
    """`viterbi` beside other exact decoders, whose paths must score the same."""
    rows = []
    for name, scores in _tables(work):
        calls = _decoders(work, scores) | {"numpy": partial(decoders.numpy_viterbi, *scores)}
        timings = race(calls)
        best = scores.of(timings[OURS].result)
        for system, row in speeds(timings, len(scores.emissions)).items():
            # Scores are compared, not labels: rounding may break a near tie either way.
            agrees = np.allclose(scores.of(timings[system].result), best, rtol=1e-6, atol=1e-4)
            rows.append({**_named(name, scores), **row, "agrees": bool(agrees)})
    return {"viterbi": rows}


def marginals(work: Workload) -> Tables:
    """`forward_backward` beside hmmlearn's, and exact decoding at order 2 beside order 1."""
    first: list[Row] = []
    second: list[Row] = []
    for name, scores in _tables(work):
        labels = len(scores.transitions)
        scores = _head(scores, _affordable(work, labels))
        calls: dict[str, Call] = {OURS: partial(lambda own: forward_backward(*own)[0], scores)}
        if work.has(HMMLEARN, HMMLEARN):
            calls[HMMLEARN] = decoders.hmmlearn_marginals(scores)
        timings, tokens = race(calls), len(scores.emissions)
        for system, row in speeds(timings, tokens).items():
            agrees = np.allclose(timings[system].result, timings[OURS].result, atol=1e-3)
            first.append({**_named(name, scores), **row, "agrees": bool(agrees)})
        if labels <= 64:  # Beyond this, a tagger searches a shortlist.
            second.append({**_named(name, scores), **_second_order(_head(scores, 5000))})
    return {"forward_backward": first, "second_order": second}


def sweep_labels(work: Workload) -> list[Row]:
    """Tokens a second as the labels grow. The others take as long on any table."""
    rows = []
    for labels in _SWEPT_LABELS:
        few = flat_scores(labels, _affordable(work, labels))
        many = peaked_scores(labels, min(20_000, 4_000_000 // labels))
        calls = _decoders(work, few) | {PEAKED: partial(viterbi, *many)}
        timings = race(calls, rounds=5, patience=0.3)
        row = {"labels": labels, PEAKED: len(many.emissions) / timings.pop(PEAKED).seconds}
        timings = {FLAT: timings.pop(OURS), **timings}
        rows.append(row | {name: len(few.emissions) / t.seconds for name, t in timings.items()})
    return rows


def sweep_lengths() -> list[Row]:
    """Tokens a second as the sentences grow, with 17 labels."""
    rows = []
    for length in _SWEPT_LENGTHS:
        tables = {PEAKED: peaked_scores(17, 20_000, length), FLAT: flat_scores(17, 20_000, length)}
        timings = race({name: partial(viterbi, *own) for name, own in tables.items()}, rounds=3)
        rows.append({"length": length} | {name: 20_000 / t.seconds for name, t in timings.items()})
    return rows


def _decoders(work: Workload, scores: Scores) -> dict[str, Call]:
    calls: dict[str, Call] = {OURS: lambda: viterbi(*scores)[0]}
    if work.has(HMMLEARN, HMMLEARN):
        calls[HMMLEARN] = decoders.hmmlearn_viterbi(scores)
    return calls | {"textbook numba": partial(decoders.textbook_viterbi, *scores)}


def _second_order(scores: Scores) -> Row:
    """With generated triples whose spread is half that of the pairs."""
    emissions, pairs, lengths = scores
    noise = np.random.default_rng(0).standard_normal((len(pairs),) * 3, np.float32)
    triples = noise * pairs[np.isfinite(pairs)].std() / 2
    calls: dict[str, Call] = {
        "second": partial(second_order.best, emissions, pairs, triples, lengths),
        "first": partial(viterbi, *scores),
    }
    second, first = race(calls, rounds=3).values()
    return {**second.speed(len(emissions)), "times_order_1": second.seconds / first.seconds}


def _tables(work: Workload) -> Iterator[tuple[str, Scores]]:
    for corpus in work.corpora:
        yield corpus.name, _trained(corpus)
    for labels in _FLAT_LABELS:
        yield FLAT, flat_scores(labels, _affordable(work, labels))


def _trained(corpus: Corpus) -> Scores:
    """What the corpus's tagger searches when it tags the test set."""
    model = corpus.tagger.model_
    batch = model.encoder.encode(corpus.test[0])
    graphs = list(model.graphs(batch))
    emissions = np.concatenate([graph.unary() for graph in graphs])
    return Scores(emissions, transitions(graphs[0]), batch.lengths)


def _affordable(work: Workload, labels: int) -> int:
    """How many tokens a decoder that takes L² steps for each gets through in good time."""
    most, steps = (20_000, 200_000_000) if work.full else (5000, 20_000_000)
    return min(most, steps // labels**2)


def _head(scores: Scores, tokens: int) -> Scores:
    lengths = scores.lengths[: np.searchsorted(scores.lengths.cumsum(), tokens) + 1]
    return Scores(scores.emissions[: lengths.sum()], scores.transitions, lengths)


def _named(name: str, scores: Scores) -> Row:
    return {"tables": name, "labels": len(scores.transitions)}
