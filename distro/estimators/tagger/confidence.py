"""Probabilities from a chain's scores: marginals, k-best paths and the temperature."""

import math
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.graph import Graph, Table
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.inference import k_best
from distrolearn.metrics.labels import LabelMetrics
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import transitions

_MOST_LABELS_FOR_ORDER_2_PATHS = 64


class Path(NamedTuple):
    """One way to tag a sentence."""

    tags: list[Any]
    score: float
    probability: float


def tag_marginals(structure: Structure, graph: Graph, tagset: Tagset) -> Array:
    """(tokens, tags): the probability of each of the user's tags."""
    marginals = structure.label_marginals(graph)[1]
    if not tagset.scheme:
        return marginals
    tags = np.eye(len(tagset.names), dtype=graph.dtype)
    if tagset.scheme != "IOB1":
        summed: Array = marginals @ tags[tagset.stands_for.argmax(1)]
        return summed
    # Here a tag depends on the label before it too.
    (alone, after), seconds = tagset.answers, graph.batch.windows((0, 1))[:, 1]
    probe = Table(np.zeros((len(seconds), *after.shape), graph.dtype), (0, 0))
    pairs = structure.marginals(graph.plus([probe]), np.ones(len(graph.batch.lengths)))[1][-1]
    result: Array = marginals @ tags[alone]
    if len(seconds):
        result[seconds] = pairs.reshape(len(seconds), after.size) @ tags[after.ravel()]
    return result


def best_paths(
    structure: Structure, graph: Graph, tagset: Tagset, k: int, temperature: float
) -> list[list[Path]]:
    """Each sentence's k best paths, or all if it has fewer."""
    lengths, size = graph.batch.lengths, graph.sizes[0]
    emissions, pairs, start = graph.unary(), transitions(graph), None
    if any(len(table.sets) == 3 for table in graph.tables):
        emissions, pairs, start = _over_pairs(emissions, pairs, transitions(graph, 3))
    paths, scores = k_best(emissions, pairs, lengths, k=k, start=start)
    totals = structure.log_partition(graph.divided(temperature))
    return [
        [
            Path(
                tagset.spell(tagset.answer(path % size, lengths[index : index + 1])),
                score,
                math.exp(min(score / temperature - totals[index], 0)),
            )
            for path, score in zip(paths[index], scores[index].tolist(), strict=True)
        ]
        for index in range(len(lengths))
    ]


def _over_pairs(emissions: Array, pairs: Array, triples: Array) -> tuple[Array, Array, Array]:
    """A chain of order 2 as one of order 1, whose states are (previous or none, current)."""
    size = len(triples)
    if size > _MOST_LABELS_FOR_ORDER_2_PATHS:
        raise ValueError(
            f"k-best paths at order 2 stop at {_MOST_LABELS_FOR_ORDER_2_PATHS} labels, and this "
            f"model has {size}: train it with order 1"
        )
    moves = np.full((size + 1, size, size + 1, size), -np.inf, emissions.dtype)
    for label in range(size):
        moves[:size, label, label], moves[size, label, label] = triples[:, label], 0
    states = emissions[:, None].repeat(size + 1, 1)
    states[:, :size] += pairs
    start = np.where(np.arange((size + 1) * size) < size * size, -np.inf, 0)
    return states.reshape(len(states), len(start)), moves.reshape(len(start), -1), start


def calibrate(structure: Structure, graphs: list[Graph]) -> dict[str, float]:
    """The "temperature" that gives held-out gold labels the highest mean log marginal.

    Also the "calibration_error" that is left on the same tokens.
    """
    gold = np.concatenate([graph.batch.gold[0] for graph in graphs])  # type: ignore[index]
    labelled = np.flatnonzero(gold >= 0)
    if not len(labelled):
        return {}

    def marginals(log_temperature: float) -> Array:
        divided = [graph.divided(math.exp(log_temperature)) for graph in graphs]
        return np.concatenate([structure.label_marginals(graph)[1] for graph in divided])

    def loss(log_temperature: float) -> float:
        surprise = -np.log(marginals(log_temperature)[labelled, gold[labelled]] + 1e-6).sum()
        # The prior keeps a few tokens that are all right from making the model certain.
        return float(surprise + 2 * log_temperature**2)

    # Parabolic steps: importing scipy's optimisers takes as long as training a small model.
    best = 0.0
    for step in (0.7, 0.3, 0.1):
        below, here, above = loss(best - step), loss(best), loss(best + step)
        move = step * (below - above) / (2 * max(below + above - 2 * here, 1e-9))
        best += min(max(move, -2 * step), 2 * step)
    final, tally = marginals(best), LabelMetrics(spans=False)
    names, ones = list(map(str, range(final.shape[1]))), np.ones(len(gold), np.int64)
    tally.add(names, np.maximum(gold, -1), names, final.argmax(1), ones, confidence=final.max(1))
    return {"temperature": math.exp(best), "calibration_error": tally.report()["calibration_error"]}
