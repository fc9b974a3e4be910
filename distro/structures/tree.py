"""Labelled dependency trees: each position is a candidate arc, with a relation or `OFF`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import first_true
from distrolearn.base.compiling import kernel
from distrolearn.base.errors import InstanceError, UnsupportedError
from distrolearn.base.softmax import softmax
from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds, Outputs
from distrolearn.base.validation import Boolean, Number, settle
from distrolearn.core.arcs import arcs_of, every_arc
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part
from distrolearn.core.targets import OFF
from distrolearn.inference.tree.arcs import is_projective, is_tree
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds
from distrolearn.inference.tree.eisner import eisner, eisner_marginals
from distrolearn.inference.tree.hill_climbing import hill_climb
from distrolearn.inference.tree.matrix_tree import matrix_tree_marginals
from distrolearn.structures import tree_lists
from distrolearn.structures.base import Structure

MOST_WORDS = 1000  # With every arc a candidate, such a sentence has a million positions.


@dataclass(frozen=True, kw_only=True)
class Tree(Structure):
    """Trees in which exactly one word is under the root.

    In `y`, each word has a pair (head, relation). Words count from 1, and 0 is the root.

    A batch lists each sentence's candidate arcs in its columns "head" and "dependent", in order
    of head and then of dependent. A part scores an arc's label; or, with `scored = ()`, a bare arc
    or a pair of adjacent siblings, the inner one first.

    Attributes:
        projective: Whether arcs may not cross. Search is then exact with siblings too. Otherwise
            siblings are searched by hill-climbing, and have no marginals.
        least_gain: What a change of head must add to the score for hill-climbing to make it.
            Climbing starts from the best projective tree, so more lets fewer arcs cross. It has
            no effect without a part over siblings, since search is then exact.
    """

    projective: bool = False
    least_gain: float = 0.0
    position_kind = "arc"
    has_optional_positions = False  # Each word needs a head.

    def __post_init__(self) -> None:
        settle(self, {"projective": Boolean(), "least_gain": Number(0)})

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if len(part.scored) > 1:
                raise ValueError(
                    f"Tree scores one label at a time, but {type(part).__name__} scores "
                    f"{len(part.scored)}"
                )
            if part.site_width > 2:
                raise _too_wide(part.site_width)
        sets = {name for part in parts for name in part.scored}
        if len(sets) != 1:
            raise ValueError(f"Tree needs parts that score one label set, not {sorted(sets)}")

    def check_marginals(self, parts: Sequence[Part]) -> None:
        has_siblings = any(not part.scored and part.site_width == 2 for part in parts)
        if has_siblings and not self.projective:
            raise _no_sibling_marginals()

    def is_exact(self, graph: Graph) -> bool:
        return self.projective or not any(map(_scores_siblings, graph.tables))

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        # An arc's best relation does not depend on the rest of the tree.
        arcs = arcs_of(graph.batch)
        labelled = graph.unary()
        relations = labelled.argmax(1)
        arc_scores = _bare_scores(graph) + labelled[np.arange(len(relations)), relations]
        siblings = _sibling_scores(graph)
        if self.projective:
            chosen, scores = eisner(arcs, arc_scores, siblings=siblings)
        elif siblings is not None:
            chosen, scores = hill_climb(
                arcs, arc_scores, siblings=siblings, least_gain=self.least_gain
            )
        else:
            chosen, scores = chu_liu_edmonds(arcs, arc_scores)
        chosen = chosen[chosen >= 0]
        assignment = np.full((1, len(arcs)), OFF, np.int32)
        assignment[0, chosen] = relations[chosen]
        return assignment, scores

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        # Sum over each arc's relations, and then over the trees of arcs.
        arcs = arcs_of(graph.batch)
        arc_weights = weights[graph.batch.owners]
        log_sums, of_relations = _sum_relations(graph.unary(), arc_weights)
        arc_scores = _bare_scores(graph) + log_sums
        siblings = _sibling_scores(graph)
        if self.projective:
            of_arcs, of_pairs, log_partition = eisner_marginals(arcs, arc_scores, siblings=siblings)
        elif siblings is not None:
            raise _no_sibling_marginals()
        else:
            of_arcs, log_partition = matrix_tree_marginals(arcs, arc_scores)
        of_arcs[of_arcs < np.finfo(graph.dtype).eps] = 0  # Denormals would slow later products.
        of_relations *= of_arcs[:, None]

        marginals = []
        for table in graph.tables:
            if table.sets:
                values = graph.spread(table, of_relations)
            elif not _scores_siblings(table):
                values = graph.spread(table, of_arcs * arc_weights)
            else:
                outer_arcs = graph.positions(table)[:, 1]
                values, of_pairs = np.split(of_pairs, [len(outer_arcs)])
                values = values * arc_weights[outer_arcs]
                if len(values) != len(table.scores):
                    values = values.sum(keepdims=True)
            marginals.append(values.astype(graph.dtype, copy=False))
        return log_partition, marginals

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        """A pair of siblings counts only if no other child of their head lies between them."""
        cells = super().selected_cells(graph, table, assignments)
        if _scores_siblings(table):
            relations = np.ascontiguousarray(assignments[:, 0], np.int32)
            _drop_separated(cells, graph.positions(table), relations)
        return cells

    def lay_out(self, lengths: IntArray) -> Batch:
        sentence = first_true(lengths > MOST_WORDS)
        if sentence is not None:
            raise InstanceError(
                sentence,
                f"{{}} has {lengths[sentence]:,} words, and a Tree over all arcs takes at most "
                f"{MOST_WORDS:,}: split it, or use Parser",
            )
        return every_arc(lengths)

    def read_y(self, y: Outputs, batch: Batch) -> list[Any]:
        return tree_lists.read_trees(y, batch)

    def write_y(self, labels: list[Any], batch: Batch) -> list[Any]:
        return tree_lists.write_trees(labels, batch)

    def write_marginals(self, marginals: list[dict[Label, float]], batch: Batch) -> list[Any]:
        return tree_lists.write_marginals(marginals, batch)

    def outputs(self, graph: Graph) -> LabelIds:
        arcs = arcs_of(graph.batch)
        is_valid = is_projective if self.projective else is_tree
        incoming = [np.flatnonzero(arcs.words == word) for word in range(arcs.lengths[0])]
        outputs = []
        for chosen in map(list, product(*incoming)):
            if not is_valid(arcs.heads[chosen])[0]:
                continue
            for relations in product(range(graph.sizes[0]), repeat=len(chosen)):
                output = np.full(len(arcs), OFF, np.int32)
                output[chosen] = relations
                outputs.append(output)
        return np.array(outputs, np.int32).reshape(len(outputs), 1, len(arcs))


class _SiblingScores(NamedTuple):
    """`pairs` (pairs, 2) of an inner and an outer arc, and their `scores` (pairs,)."""

    pairs: IntArray
    scores: FloatArray


def _scores_siblings(table: Table) -> bool:
    if table.sets or table.positions is None:
        return False
    width: int = table.positions.shape[1]
    if width > 2:
        raise _too_wide(width)
    return width == 2


def _too_wide(width: int) -> ValueError:
    return ValueError(f"Tree scores one arc or two siblings at a site, but a part has {width} arcs")


def _sum_relations(scores: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The `softmax` of scores (arcs, relations). Unlabelled trees have one, and need no powers."""
    if scores.shape[1] == 1:
        return scores[:, 0], weights.astype(scores.dtype)[:, None]
    return softmax(scores, weights)


def _bare_scores(graph: Graph) -> FloatArray:
    """(arcs,): the sum of the tables that score an arc whatever its relation."""
    total = np.zeros(graph.batch.size)
    for table in graph.tables:
        if not table.sets and not _scores_siblings(table):
            arcs = graph.positions(table)[:, 0]
            total += np.bincount(arcs, np.broadcast_to(table.scores, len(arcs)), len(total))
    return total


def _sibling_scores(graph: Graph) -> _SiblingScores | None:
    """The tables over siblings, end to end."""
    pairs = []
    scores = []
    for table in filter(_scores_siblings, graph.tables):
        pairs.append(graph.positions(table))
        scores.append(np.broadcast_to(table.scores, len(pairs[-1])))
    return _SiblingScores(np.concatenate(pairs), np.concatenate(scores)) if pairs else None


def _no_sibling_marginals() -> UnsupportedError:
    return UnsupportedError(
        "non-projective trees have no tractable marginals under sibling scores: use "
        'Tree(projective=True), or the learner "svm"'
    )


@kernel
def _drop_separated(cells: IntArray, pairs: IntArray, relations: LabelIds) -> None:
    """Set `cells` (assignments, pairs) to -1 where an arc between the pair's two is on."""
    for index in range(len(cells)):
        for site in range(len(pairs)):
            if cells[index, site] < 0:
                continue
            first = min(pairs[site, 0], pairs[site, 1])
            last = max(pairs[site, 0], pairs[site, 1])
            for between in range(first + 1, last):
                if relations[index, between] >= 0:
                    cells[index, site] = -1
