"""Any wiring of parts over any label sets, searched exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.inference.graph import solving as search
from distrolearn.structures.base import Structure


@dataclass(frozen=True, kw_only=True)
class FactorGraph(Structure):
    """An instance that is too large for the method is refused, with its size in the message.

    Attributes:
        method: "eliminate" for variable elimination, whose cost is exponential in the graph's
            width, or "enumerate" to score every output.
    """

    method: search.Method = "eliminate"

    def __post_init__(self) -> None:
        if self.method not in ("eliminate", "enumerate"):
            raise ValueError(f'method must be "eliminate" or "enumerate", not {self.method!r}')

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not part.scored:
                raise ValueError(f"{type(part).__name__} scores no label, which only a Tree allows")

    def argmax(self, graph: Graph) -> tuple[Array, Array]:
        labels, scores = search.best(*_flat(graph), self.method)
        return np.ascontiguousarray(labels.reshape(-1, len(graph.sizes)).T, np.int32), scores

    def marginals(self, graph: Graph, weights: Array) -> tuple[Array, list[Array]]:
        return search.marginals(*_flat(graph), weights, self.method)


def _flat(graph: Graph) -> tuple[Array, Array, search.Factors]:
    """Sizes, offsets and factors, with the variables of one position side by side."""
    count = len(graph.sizes)
    factors = [(graph.positions(t) * count + t.sets, t.scores) for t in graph.tables]
    return np.tile(graph.sizes, graph.batch.size), graph.batch.offsets * count, factors
