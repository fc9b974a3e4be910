"""Any wiring of parts over any label sets, searched exactly wherever that can be afforded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.base.validation import OneOf, Seconds, settle
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part
from distrolearn.inference.graph import solving as search
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import are_chains, chain_for
from distrolearn.structures.k_best import KBest
from distrolearn.structures.subgraph import Subgraph

_RANGES = {"method": OneOf(search.METHODS), "time_limit": Seconds()}


@dataclass(frozen=True, kw_only=True)
class FactorGraph(Structure):
    """Searches any parts over any label sets. Hard constraints hold whatever the method.

    Attributes:
        method: "auto" picks for each instance and connected component: a `Chain`'s kernels,
            elimination, or message passing where that would cost too much. "eliminate" and
            "enumerate" are exact, and refuse an instance that is too large. "propagate" always
            passes messages. "ilp" finds the best output by integer programming, and marginals
            as "auto" does.
        time_limit: The seconds that integer programming may spend on one instance. "auto" and
            "propagate" turn to it if message passing finds no possible output, and "auto" gives
            each connected component that long.
    """

    method: search.Method = "auto"
    time_limit: float = search.TIME_LIMIT
    has_optional_positions = False

    def __post_init__(self) -> None:
        settle(self, _RANGES)

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if not part.scored:
                raise ValueError(f"{type(part).__name__} scores no label, which only a Tree allows")

    @property
    def may_approximate(self) -> bool:
        return self.method in ("auto", "ilp")

    def is_exact(self, graph: Graph) -> bool:
        if self.method in ("eliminate", "enumerate"):
            return True
        if self.method == "propagate":
            return False
        is_chain = self._are_chains(graph)
        return bool(is_chain.all() or (is_chain | search.is_narrow(*as_variables(graph))).all())

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        assignment, scores, _ = self._best(graph)
        return assignment, scores

    def bounded_argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        return self._best(graph)

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        is_chain = self._are_chains(graph)
        if not is_chain.any():
            return search.marginals(*as_variables(graph), weights, self.method)
        if np.shape(weights) != is_chain.shape:
            raise ValueError(f"weights must have shape {is_chain.shape}, not {np.shape(weights)}")
        if _is_plain_chain(graph, is_chain):
            return chain_for(graph).marginals(graph, weights)
        log_partition = np.empty(len(is_chain))
        marginals = [np.zeros_like(table.scores) for table in graph.tables]
        for subgraph, structure in self._split(graph, is_chain):
            own_weights = np.asarray(weights)[subgraph.instances]
            with Renumbering(subgraph.instances):
                own_log_partition, own = structure.marginals(subgraph.graph, own_weights)
            log_partition[subgraph.instances] = own_log_partition
            subgraph.add_marginals(own, marginals)
        return log_partition, marginals

    def log_partition(self, graph: Graph) -> FloatArray:
        return self._unless_impossible(graph, super().log_partition(graph))

    def label_marginals(self, graph: Graph, index: int = 0) -> tuple[FloatArray, FloatArray]:
        log_partition, probabilities = super().label_marginals(graph, index)
        return self._unless_impossible(graph, log_partition), probabilities

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        is_chain = self._are_chains(graph)
        if not is_chain.any():
            return super().k_best(graph, k)
        found: dict[int, KBest] = {}
        for subgraph, structure in self._split(graph, is_chain):
            with Renumbering(subgraph.instances):
                own = structure.k_best(subgraph.graph, k)
            found.update(zip(subgraph.instances.tolist(), own, strict=True))
        return [found[instance] for instance in range(len(is_chain))]

    def _best(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        """`bounded_argmax`, which a subclass with an `argmax` of its own does not inherit."""
        is_chain = self._are_chains(graph)
        if not is_chain.any():
            found = search.solve(*as_variables(graph), self.method, time_limit=self.time_limit)
            by_position = found.labels.reshape(-1, len(graph.sizes))
            return np.ascontiguousarray(by_position.T, np.int32), found.scores, found.bounds
        if _is_plain_chain(graph, is_chain):
            return chain_for(graph).bounded_argmax(graph)
        assignment = np.empty((1, graph.batch.size), np.int32)
        scores = np.empty(len(is_chain))
        bounds = np.empty(len(is_chain))
        for subgraph, structure in self._split(graph, is_chain):
            with Renumbering(subgraph.instances):
                own_assignment, own_scores, own_bounds = structure.bounded_argmax(subgraph.graph)
            assignment[:, subgraph.positions] = own_assignment
            scores[subgraph.instances] = own_scores
            bounds[subgraph.instances] = own_bounds
        return assignment, scores, bounds

    def _are_chains(self, graph: Graph) -> BoolArray:
        """(instances,): whether each is to be searched by a chain's kernels."""
        if self.method == "auto":
            return are_chains(graph)
        return np.zeros(len(graph.batch.lengths), np.bool_)

    def _split(self, graph: Graph, is_chain: BoolArray) -> list[tuple[Subgraph, Structure]]:
        """The instances that are chains and any that are not, each with its search."""
        chains = Subgraph(graph, is_chain)
        searches: list[tuple[Subgraph, Structure]] = [(chains, chain_for(chains.graph))]
        if not is_chain.all():
            searches.append((Subgraph(graph, ~is_chain), FactorGraph(time_limit=self.time_limit)))
        return searches

    def _unless_impossible(self, graph: Graph, log_partition: FloatArray) -> FloatArray:
        """-inf where no output is possible, which an estimate of the log-partition may miss."""
        has_constraints = any((table.scores == -np.inf).any() for table in graph.tables)
        if not has_constraints or self.is_exact(graph):
            return log_partition
        _, scores = self.argmax(graph)
        return np.where(scores == -np.inf, -np.inf, log_partition)


def as_variables(graph: Graph) -> tuple[IntArray, IntArray, search.Factors]:
    """The variables' sizes, the instances' offsets among them, and the factors.

    The variables of one position, one for each predicted set, lie side by side.
    """
    sets = len(graph.sizes)
    factors = []
    for table in graph.tables:
        variables = graph.positions(table) * sets
        for axis, index in enumerate(table.sets):  # Broadcasting over so short an axis is slow.
            if index:
                variables[:, axis] += index
        factors.append((variables, table.scores))
    return np.tile(graph.sizes, graph.batch.size), graph.batch.offsets * sets, factors


def _is_plain_chain(graph: Graph, is_chain: BoolArray) -> bool:
    """Whether a chain can take the graph as it is. A table with no site would slow or stop it."""
    return bool(is_chain.all()) and all(len(graph.positions(table)) for table in graph.tables)
