"""Sequences in which each label depends on the one or two before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import is_

import numpy as np

from distrolearn.base.errors import SettingError
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.base.validation import Whole, settle
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part, is_consecutive, wires_itself
from distrolearn.inference import k_best
from distrolearn.inference.chain import second_order
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.viterbi import Decoder, decode_varying
from distrolearn.structures.base import Structure
from distrolearn.structures.k_best import KBest

_MOST_LABELS_AT_ORDER_2 = 256
_MOST_LABELS_FOR_PAIR_STATES = 64  # The table of moves between pairs has labels⁴ scores.


@dataclass(frozen=True, kw_only=True)
class Chain(Structure):
    """A chain over one label set, searched by Viterbi and forward-backward.

    A part over several labels may have a `wire` of its own, if each site is a run of neighbours.

    Attributes:
        order: 1 or 2, the number of earlier labels that a part may read.
        candidates: At order 2, search only this many labels a token: those likeliest under the
            first-order scores. None searches all, and is exact.
    """

    order: int = 1
    candidates: int | None = None
    has_optional_positions = False

    def __post_init__(self) -> None:
        if not Whole(1, 2).holds(self.order):
            raise ValueError(f"a Chain's order is 1 or 2, not {self.order!r}: use FactorGraph")
        if self.candidates is not None and (self.order == 1 or not Whole(1).holds(self.candidates)):
            raise ValueError("candidates is a number from 1 up, for a Chain of order 2")
        settle(self, {"order": Whole(1), "candidates": Whole(1, also=(None,))})

    def check(self, parts: Sequence[Part]) -> None:
        if len({name for part in parts for name in part.scored}) != 1:
            raise ValueError("a Chain predicts exactly one label set: use FactorGraph for several")
        for part in parts:
            name = type(part).__name__
            scope = len(part.scored)
            skips = scope > 1 and not wires_itself(part) and not is_consecutive(part)
            if scope == 0 or skips:
                raise _not_a_chain(name)
            if scope > self.order + 1:
                remedy = "Chain(order=2)" if scope == 3 else "FactorGraph"
                raise ValueError(f"{name} scores {scope} labels at once, which needs {remedy}")

    def check_sizes(self, sizes: Sequence[int]) -> None:
        if self.order == 2 and sizes[0] > _MOST_LABELS_AT_ORDER_2:
            raise SettingError(
                f"order 2 with {sizes[0]} labels needs a table of {sizes[0] ** 3:,} scores, and "
                f"stops at {_MOST_LABELS_AT_ORDER_2} labels: use order 1",
                "order",
            )

    def is_exact(self, graph: Graph) -> bool:
        return self.candidates is None or self.candidates >= graph.sizes[0]

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        emissions = graph.unary()
        lengths = graph.batch.lengths
        if self.order == 2:
            pairs = transitions(graph)
            triples = transitions(graph, 3)
            candidates = self._likeliest(graph, emissions, pairs)
            labels, scores = second_order.best(emissions, pairs, triples, lengths, candidates)
        elif decoder := _shared_decoder(graph):
            labels, scores = decoder.decode(emissions, lengths)
        else:
            labels, scores = decode_varying(emissions, transitions(graph), lengths)
        return labels[None], scores

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        emissions = graph.unary()
        pairs = transitions(graph)
        lengths = graph.batch.lengths
        if np.shape(weights) != lengths.shape:
            raise ValueError(f"weights must have shape {lengths.shape}, not {np.shape(weights)}")
        if self.order == 2:
            triples = transitions(graph, 3)
            candidates = self._likeliest(graph, emissions, pairs)
            log_partition, *by_scope = second_order.marginals(
                emissions, pairs, triples, lengths, weights, candidates
            )
        else:
            log_partition, *by_scope = chain_marginals(emissions, pairs, lengths, weights)
        marginals = []
        for table in graph.tables:
            values = by_scope[len(table.sets) - 1]
            summed_over_sites = values.ndim == len(table.sets)
            marginals.append(values[None] if summed_over_sites else graph.spread(table, values))
        return log_partition, marginals

    def label_marginals(self, graph: Graph, index: int = 0) -> tuple[FloatArray, FloatArray]:
        """At order 1, the marginals of pairs are left out, which saves a third of the work."""
        if self.order == 2 or index or type(self).marginals is not Chain.marginals:
            return super().label_marginals(graph, index)
        lengths = graph.batch.lengths
        log_partition, probabilities, _ = chain_marginals(
            graph.unary(), transitions(graph), lengths, np.ones(len(lengths)), pairs=False
        )
        return log_partition, probabilities

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        emissions = graph.unary()
        pairs = transitions(graph)
        start = None
        (size,) = graph.sizes
        if any(len(table.sets) == 3 for table in graph.tables):
            triples = transitions(graph, 3)
            if triples.ndim > 3 or size > _MOST_LABELS_FOR_PAIR_STATES:
                return super().k_best(graph, k)
            emissions, pairs, start = _over_pair_states(emissions, pairs, triples)
        paths, scores = k_best(emissions, pairs, graph.batch.lengths, k=k, start=start)
        # A pair state's remainder is its current label.
        return [
            KBest((states % size).astype(np.int32)[:, None], own)
            for states, own in zip(paths, scores, strict=True)
        ]

    def _likeliest(self, graph: Graph, emissions: FloatArray, pairs: FloatArray) -> IntArray | None:
        """The labels to search at each position, or None for all."""
        if self.candidates is None or self.is_exact(graph):
            return None
        # Gold gets no help. Where it is pruned, the update raises it until it no longer is.
        return second_order.best_candidates(emissions, pairs, graph.batch.lengths, self.candidates)


def are_chains(graph: Graph) -> BoolArray:
    """(instances,): whether each is a chain that an exact `Chain` can search."""
    has_links = any(len(table.sets) > 1 for table in graph.tables)
    is_chain = np.full(len(graph.batch.lengths), len(graph.sizes) == 1 and has_links)
    if not is_chain.any():
        return is_chain
    widest_scope = 3 if graph.sizes[0] <= _MOST_LABELS_AT_ORDER_2 else 2
    for table in graph.tables:
        if len(table.sets) > widest_scope:
            misfits = graph.positions(table)
        elif len(table.sets) > 1 and table.positions is not None:
            misfits = table.positions[(np.diff(table.positions, axis=1) != 1).any(1)]
        else:
            continue
        is_chain[graph.batch.owners[misfits[:, 0]]] = False
    return is_chain


def chain_for(graph: Graph) -> Chain:
    """The exact chain for a graph whose instances `are_chains`, and whose tables all have sites."""
    has_triples = any(len(table.sets) == 3 for table in graph.tables)
    return Chain(order=2 if has_triples else 1)


def transitions(graph: Graph, scope: int = 2) -> FloatArray:
    """The sum of the tables over `scope` neighbours: (labels, …), or (positions, labels, …)."""
    tables = [table for table in graph.tables if len(table.sets) == scope]
    shape = graph.sizes * scope
    if not tables:
        return np.zeros(shape, graph.dtype)
    if all(len(table.scores) == 1 and table.positions is None for table in tables):
        shared: FloatArray = reduce(np.add, [table.scores[0] for table in tables])
        return shared
    total = np.zeros((graph.batch.size, *shape), graph.dtype)
    for table in tables:
        positions = graph.positions(table)
        if table.positions is None:
            total[positions[:, -1]] += table.scores
        elif _are_neighbours(positions):
            np.add.at(total, positions[:, -1], table.scores)  # A site may be listed twice.
        else:
            raise _not_a_chain("a part")
    return total


def _are_neighbours(positions: IntArray) -> bool:
    """Whether each of the sites (sites, scope) is a run of neighbours, from left to right."""
    return bool((np.diff(positions, axis=1) == 1).all())


def _not_a_chain(part: str) -> ValueError:
    return ValueError(
        f"a Chain takes parts over neighbouring labels, from left to right, but {part} is wired "
        "otherwise: use FactorGraph"
    )


def _shared_decoder(graph: Graph) -> Decoder | None:
    """The decoder of the graph's transitions, unless they vary from one position to the next.

    A trained model's decoder keeps what it learns about pruning from call to call.
    """
    tables = [table for table in graph.tables if len(table.sets) == 2]
    kept: tuple[list[Table], Decoder] | None = graph.memo.get("decoder")
    if kept is not None:
        known, decoder = kept
        if len(known) == len(tables) and all(map(is_, known, tables)):
            return decoder
    if any(len(table.scores) != 1 or table.positions is not None for table in tables):
        return None
    decoder = Decoder(transitions(graph))
    graph.memo["decoder"] = tables, decoder
    return decoder


def _over_pair_states(
    emissions: FloatArray, pairs: FloatArray, triples: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A chain of order 2 as one of order 1, whose states are (previous or none, current).

    Returns:
        The states' scores (positions, states), the moves (states, states) and the start (states,).
    """
    size = len(triples)
    none = size  # The previous label of a sentence's first.
    states = (size + 1) * size
    scores = emissions[:, None].repeat(size + 1, 1)
    scores[:, :none] += pairs
    moves = np.full((size + 1, size, size + 1, size), -np.inf, emissions.dtype)
    for label in range(size):
        moves[:none, label, label] = triples[:, label]
        moves[none, label, label] = 0
    start = np.full((size + 1, size), -np.inf)
    start[none] = 0
    return scores.reshape(len(scores), states), moves.reshape(states, states), start.ravel()
