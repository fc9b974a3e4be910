"""Any wiring of parts over any label sets, searched exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.base.validation import OneOf, settle
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.inference.graph import solving as search
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import Chain, chain_for
from distrolearn.structures.k_best import KBest


@dataclass(frozen=True, kw_only=True)
class FactorGraph(Structure):
    """An instance that is too large for the method is refused, with its size in the message.

    Attributes:
        method: "eliminate" for variable elimination, whose cost is exponential in the graph's
            width; "enumerate" to score every output; or "auto" for a `Chain`'s faster kernels on
            each batch that is one, and elimination on the rest.
    """

    method: search.Method | Literal["auto"] = "eliminate"
    has_optional_positions = False

    def __post_init__(self) -> None:
        settle(self, {"method": OneOf(("auto", "eliminate", "enumerate"))})

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not part.scored:
                raise ValueError(f"{type(part).__name__} scores no label, which only a Tree allows")

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        if chain := self._chain(graph):
            return chain.argmax(graph)
        labels, scores = search.best(*_as_variables(graph), self._solver)
        by_position = labels.reshape(-1, len(graph.sizes))
        return np.ascontiguousarray(by_position.T, np.int32), scores

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        if chain := self._chain(graph):
            return chain.marginals(graph, weights)
        return search.marginals(*_as_variables(graph), weights, self._solver)

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        if chain := self._chain(graph):
            return chain.k_best(graph, k)
        return super().k_best(graph, k)

    @property
    def _solver(self) -> search.Method:
        return "eliminate" if self.method == "auto" else self.method

    def _chain(self, graph: Graph) -> Chain | None:
        return chain_for(graph) if self.method == "auto" else None


def _as_variables(graph: Graph) -> tuple[IntArray, IntArray, search.Factors]:
    """The variables' sizes, the instances' offsets among them, and the factors.

    The variables of one position, one for each predicted set, lie side by side.
    """
    sets = len(graph.sizes)
    factors = [(graph.positions(table) * sets + table.sets, table.scores) for table in graph.tables]
    return np.tile(graph.sizes, graph.batch.size), graph.batch.offsets * sets, factors
