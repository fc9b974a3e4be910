"""Labelled dependency trees: each position is a candidate arc, with a relation or `OFF`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.arcs import arcs_of
from distrolearn.core.batch import OFF
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part
from distrolearn.inference.tree.arcs import is_projective, is_tree
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds, hill_climb
from distrolearn.inference.tree.eisner import eisner, eisner_marginals
from distrolearn.inference.tree.matrix_tree import matrix_tree_marginals
from distrolearn.structures.base import Structure, possible_gold
from distrolearn.structures.multiclass import softmax


@dataclass(frozen=True, kw_only=True)
class Tree(Structure):
    """Trees in which exactly one word is under the root.

    A batch lists each sentence's candidate arcs in its columns "head" and "dependent", in order
    of head and then of dependent. Words count from 1, and 0 is the root. A part scores an arc's
    label; or, with `scored = ()`, a bare arc or a pair of adjacent siblings, the inner one first.

    Attributes:
        projective: Whether arcs may not cross. Search is then exact with siblings too. Otherwise
            siblings are searched by hill-climbing, and have no marginals.
    """

    projective: bool = False

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if len(part.scored) > 1:
                raise ValueError(
                    f"Tree scores one label at a time, but {type(part).__name__} scores "
                    f"{len(part.scored)}"
                )
        if len(sets := {name for part in parts for name in part.scored}) != 1:
            raise ValueError(f"Tree needs parts that score one label set, not {sorted(sets)}")

    def argmax(self, graph: Graph) -> tuple[Array, Array]:
        arcs, labelled = arcs_of(graph.batch), graph.unary()
        labels = labelled.argmax(1)
        bare, siblings = _unlabelled(graph)
        scores = bare + labelled[np.arange(len(labels)), labels]
        if self.projective:
            chosen, totals = eisner(arcs, scores, siblings=siblings)
        elif siblings:
            chosen, totals = hill_climb(arcs, scores, siblings=siblings)
        else:
            chosen, totals = chu_liu_edmonds(arcs, scores)
        assignment, chosen = np.full((1, len(arcs)), OFF, np.int32), chosen[chosen >= 0]
        assignment[0, chosen] = labels[chosen]
        return assignment, totals

    def marginals(self, graph: Graph, weights: Array) -> tuple[Array, list[Array]]:
        arcs, each = arcs_of(graph.batch), weights[graph.batch.owners]
        sums, labels = softmax(graph.unary(), each)
        bare, siblings = _unlabelled(graph)
        if self.projective:
            used, paired, totals = eisner_marginals(arcs, bare + sums, siblings=siblings)
        elif siblings:
            raise ValueError(
                "non-projective trees have no tractable marginals under sibling scores: use "
                'Tree(projective=True), or the learner "svm"'
            )
        else:
            used, totals = matrix_tree_marginals(arcs, bare + sums)
        used[used < np.finfo(graph.dtype).eps] = 0  # Denormals would slow every later product.
        labels *= used[:, None]
        marginals, start = [], 0
        for table in graph.tables:
            if table.sets:
                values = graph.spread(table, labels)
            elif (positions := graph.positions(table)).shape[1] == 1:
                values = graph.spread(table, used * each)
            else:
                values = paired[start : (start := start + len(positions))] * each[positions[:, 1]]
                values = values if len(values) == len(table.scores) else values.sum(keepdims=True)
            marginals.append(values.astype(graph.dtype, copy=False))
        return totals, marginals

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        """`margin` for each word whose head or relation is wrong."""
        cost = np.multiply(~possible_gold(graph, 0), margin, dtype=graph.dtype)
        if graph.batch.costs is not None:
            cost *= graph.batch.costs[:, None]
        return [Table(cost, (0,))]

    def outputs(self, graph: Graph) -> Array:
        arcs, outputs = arcs_of(graph.batch), []
        valid = is_projective if self.projective else is_tree
        for chosen in product(*(np.flatnonzero(arcs.words == w) for w in range(arcs.lengths[0]))):
            if valid(arcs.heads[list(chosen)])[0]:
                for labels in product(range(graph.sizes[0]), repeat=len(chosen)):
                    outputs.append(np.full(len(arcs), OFF, np.int32))
                    outputs[-1][list(chosen)] = labels
        return np.array(outputs, np.int32).reshape(len(outputs), 1, len(arcs))


def _unlabelled(graph: Graph) -> tuple[Array, tuple[Array, Array] | None]:
    """The summed scores of bare arcs (arcs,), and any sibling pairs with their scores."""
    bare, pairs, pair_scores = np.zeros(graph.batch.size), [], []
    for table in (table for table in graph.tables if not table.sets):
        positions = graph.positions(table)
        scores = np.broadcast_to(table.scores, len(positions))
        if positions.shape[1] == 1:
            bare += np.bincount(positions[:, 0], scores, len(bare))
        else:
            pairs.append(positions)
            pair_scores.append(scores)
    return bare, (np.concatenate(pairs), np.concatenate(pair_scores)) if pairs else None
