"""One label for each instance, found by enumerating the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import (
    LANES,
    exp,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    where_above,
)
from distrolearn.base.types import Array
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.structures.base import Structure


@dataclass(frozen=True)
class Multiclass(Structure):
    """Labels that do not depend on each other."""

    flat = True

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if len(part.scored) != 1:
                raise ValueError(
                    f"Multiclass scores one label at a time, but {type(part).__name__} scores "
                    f"{len(part.scored)}: use Chain or FactorGraph"
                )

    def argmax(self, graph: Graph) -> tuple[Array, Array]:
        scores = [graph.unary(index) for index in range(len(graph.sizes))]
        labels = np.array([table.argmax(1) for table in scores], np.int32)
        return labels, _by_instance(graph, [table.max(1) for table in scores])

    def marginals(self, graph: Graph, weights: Array) -> tuple[Array, list[Array]]:
        each = weights[graph.batch.owners]
        results = [softmax(graph.unary(index), each) for index in range(len(graph.sizes))]
        marginals = [graph.spread(table, results[table.sets[0]][1]) for table in graph.tables]
        return _by_instance(graph, [totals for totals, _ in results]), marginals


def softmax(scores: Array, weights: Array) -> tuple[Array, Array]:
    """The log-partition (rows,) of scores (rows, labels), and their weighted probabilities."""
    limits, shares = np.finfo(scores.dtype), np.empty(scores.shape, scores.dtype)
    # Denormal numbers would slow every later product a hundredfold.
    floor = np.sqrt(limits.tiny)
    weights = np.ascontiguousarray(weights, np.float64)
    return _softmax(np.ascontiguousarray(scores), weights, limits.min, floor, shares), shares


@kernel
def _softmax(scores: Array, weights: Array, lowest: float, floor: float, shares: Array) -> Array:
    """A row stays in the cache for its three passes, which a large table would not."""
    real, width, totals = scores.dtype.type, scores.shape[1], np.empty(len(scores))
    zero = splat(real(0))
    for row in range(len(scores)):
        start, end = row * width, (row + 1) * width
        tops, sums = splat(lowest), zero
        for at in range(start, end, LANES):
            tops = maximum(load(scores, at, end - at, lowest), tops)
        top = largest(tops)
        for at in range(start, end, LANES):
            powers = exp(load(scores, at, end - at, -np.inf) - splat(top))
            powers = where_above(splat(floor), powers, zero, powers)
            sums = sums + powers
            store(shares, at, end - at, powers)
        totals[row] = top + np.log(np.float64(total(sums)))
        scale = splat(real(weights[row] / max(total(sums), 1)))
        for at in range(start, end, LANES):
            store(shares, at, end - at, load(shares, at, end - at, 0) * scale)
    return totals


def _by_instance(graph: Graph, values: list[Array]) -> Array:
    return np.bincount(graph.batch.owners, sum(values), len(graph.batch.lengths))
