"""Any wiring of parts over any label sets, searched exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.base.validation import OneOf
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
        OneOf(("eliminate", "enumerate")).check("method", self.method)

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not part.scored:
                raise ValueError(f"{type(part).__name__} scores no label, which only a Tree allows")

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        labels, scores = search.best(*_as_variables(graph), self.method)
        by_position = labels.reshape(-1, len(graph.sizes))
        return np.ascontiguousarray(by_position.T, np.int32), scores

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        return search.marginals(*_as_variables(graph), weights, self.method)


def _as_variables(graph: Graph) -> tuple[IntArray, IntArray, search.Factors]:
    """The variables' sizes, the instances' offsets among them, and the factors.

    The variables of one position, one for each predicted set, lie side by side.
    """
    sets = len(graph.sizes)
    factors = [(graph.positions(table) * sets + table.sets, table.scores) for table in graph.tables]
    return np.tile(graph.sizes, graph.batch.size), graph.batch.offsets * sets, factors
