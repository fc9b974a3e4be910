"""Sequences in which each label depends on the one or two before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import is_

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.graph import Graph
from distrolearn.core.part import Part, is_consecutive
from distrolearn.inference.chain import second_order
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.viterbi import Decoder, decode_varying
from distrolearn.structures.base import Structure

_MOST_LABELS_AT_ORDER_2 = 256


@dataclass(frozen=True, kw_only=True)
class Chain(Structure):
    """A chain over one label set, searched by Viterbi and forward-backward.

    Attributes:
        order: 1 or 2, the number of earlier labels that a part may read.
        candidates: At order 2, search only this many labels a token: those likeliest under the
            first-order scores. None searches all, and is exact.
    """

    order: int = 1
    candidates: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.order, int | np.integer) or self.order not in (1, 2):
            raise ValueError(f"a Chain's order is 1 or 2, not {self.order!r}: use FactorGraph")
        count = self.candidates
        whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
        if count is not None and (self.order == 1 or not whole or count < 1):
            raise ValueError("candidates is a number from 1 up, for a Chain of order 2")

    def check(self, parts: Sequence[Part]) -> None:
        if len({name for part in parts for name in part.scored}) != 1:
            raise ValueError("a Chain predicts exactly one label set: use FactorGraph for several")
        for part in parts:
            name, scope = type(part).__name__, len(part.scored)
            if scope != 1 and not (scope and is_consecutive(part)):
                raise ValueError(
                    f"a Chain takes parts over neighbouring labels, but {name} is wired "
                    "otherwise: use FactorGraph"
                )
            if scope > self.order + 1:
                remedy = "Chain(order=2)" if scope == 3 else "FactorGraph"
                raise ValueError(f"{name} scores {scope} labels at once, which needs {remedy}")

    def check_sizes(self, sizes: Sequence[int]) -> None:
        if self.order == 2 and sizes[0] > _MOST_LABELS_AT_ORDER_2:
            raise ValueError(
                f"order 2 with {sizes[0]} labels needs a table of {sizes[0] ** 3:,} scores, and "
                f"stops at {_MOST_LABELS_AT_ORDER_2} labels: use order 1 (--order 1)"
            )

    def argmax(self, graph: Graph) -> tuple[Array, Array]:
        emissions, lengths = graph.unary(), graph.batch.lengths
        if self.order == 2:
            tables = emissions, transitions(graph), transitions(graph, 3)
            labels, scores = second_order.best(
                *tables, lengths, self._shortlist(graph, *tables[:2])
            )
            return labels[None], scores
        # A trained model's decoder keeps what it learns about pruning from call to call.
        sources = [table.scores for table in graph.tables if len(table.sets) == 2]
        known, decoder = graph.memo.get("decoder", ((), None))
        if decoder is None or len(known) != len(sources) or not all(map(is_, known, sources)):
            pairs = transitions(graph)
            if pairs.ndim == 3:
                labels, scores = decode_varying(emissions, pairs, lengths)
                return labels[None], scores
            graph.memo["decoder"] = sources, (decoder := Decoder(pairs))
        labels, scores = decoder.decode(emissions, lengths)
        return labels[None], scores

    def marginals(self, graph: Graph, weights: Array) -> tuple[Array, list[Array]]:
        emissions, pairs, lengths = graph.unary(), transitions(graph), graph.batch.lengths
        if self.order == 2:
            shortlist = self._shortlist(graph, emissions, pairs)
            triples = transitions(graph, 3)
            totals, *by_scope = second_order.marginals(
                emissions, pairs, triples, lengths, weights, shortlist
            )
        else:
            totals, *by_scope = chain_marginals(emissions, pairs, lengths, weights)
        marginals = []
        for table in graph.tables:
            values = by_scope[len(table.sets) - 1]
            shared = values.ndim == len(table.sets)
            marginals.append(values[None] if shared else graph.spread(table, values))
        return totals, marginals

    def _shortlist(self, graph: Graph, emissions: Array, pairs: Array) -> Array | None:
        if self.candidates is None or self.candidates >= graph.sizes[0]:
            return None
        # Gold gets no help. Where it is pruned, the update raises it until it no longer is.
        return second_order.best_candidates(emissions, pairs, graph.batch.lengths, self.candidates)


def transitions(graph: Graph, scope: int = 2) -> Array:
    """The sum of the tables over `scope` neighbours: (labels, …), or (positions, labels, …)."""
    tables = [table for table in graph.tables if len(table.sets) == scope]
    shape = graph.sizes * scope
    if all(len(table.scores) == 1 for table in tables):
        scores = [table.scores[0] for table in tables] or [np.zeros(shape, graph.dtype)]
        shared: Array = reduce(np.add, scores)
        return shared
    total = np.zeros((graph.batch.size, *shape), graph.dtype)
    for table in tables:
        total[graph.positions(table)[:, -1]] += table.scores
    return total
