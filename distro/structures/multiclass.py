"""One label for each instance, found by enumerating the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.inference.compiling import Array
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
        return _by_instance(graph, [total for total, _ in results]), marginals


def softmax(scores: Array, weights: Array) -> tuple[Array, Array]:
    """The log-partition (rows,) of scores (rows, labels), and their weighted probabilities."""
    top = np.maximum(scores.max(1), np.finfo(scores.dtype).min)
    shares = scores - top[:, None]
    # Denormal numbers would slow every later product a hundredfold.
    floor = np.log(np.finfo(scores.dtype).tiny) / 2
    np.exp(np.maximum(shares, floor, out=shares), out=shares)
    shares -= np.exp(floor)
    np.maximum(shares, 0, out=shares)
    totals = shares.sum(1)
    shares *= (weights / np.maximum(totals, 1)).astype(scores.dtype)[:, None]
    with np.errstate(divide="ignore"):
        return top + np.log(totals, dtype=np.float64), shares


def _by_instance(graph: Graph, values: list[Array]) -> Array:
    return np.bincount(graph.batch.owners, sum(values), len(graph.batch.lengths))
