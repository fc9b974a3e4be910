"""The filtered ranks by which link prediction is judged."""

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import BoolArray, FloatArray, IntArray, Report
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.rows import FactIds, distinct

_HITS_AT = (1, 3, 10)


class FilteredRanking:
    """Asks for each concept of each test fact in turn. Other true answers are no rivals.

    Args:
        known: Further facts that are true.
    """

    def __init__(self, test: FactIds, known: FactIds) -> None:
        seen = test.known()
        true = seen.plus(known.known())
        self._count = len(test)
        self._unseen = len(test) - len(seen)
        self._heads = [_ColumnRanking(seen, true, column) for column in range(seen.relation_column)]
        self._tail = _ColumnRanking(seen, true, seen.answer_column)

    def mrr(self, embedding: Embedding) -> float:
        """The mean reciprocal rank, as `report` gives it."""
        return float(self.report(embedding)["mrr"])

    def report(self, embedding: Embedding) -> Report:
        """MRR and hits, in which a fact with an unseen name counts as missed."""
        head_ranks = np.concatenate([head.ranks(embedding) for head in self._heads])
        tail_ranks = self._tail.ranks(embedding)
        ranks = np.concatenate([head_ranks, tail_ranks])
        share_seen = 1 - self._unseen / max(self._count, 1)
        return {
            "mrr": share_seen * _mean(1 / ranks),
            **{f"hits_at_{k}": share_seen * _mean(ranks <= k) for k in _HITS_AT},
            "head_mrr": share_seen * _mean(1 / head_ranks),
            "tail_mrr": share_seen * _mean(1 / tail_ranks),
            "seen_mrr": _mean(1 / ranks),
            "triplets": self._count,
            "unseen": self._unseen,
        }


class _ColumnRanking:
    """Asks for one column of the test facts that have a concept in it.

    Args:
        true: The test facts, and then any others.
    """

    def __init__(self, test: FactIds, true: FactIds, column: int) -> None:
        asked = np.flatnonzero(test.table[:, column] != OFF)
        asked = asked[test.relation[asked].argsort(kind="stable")]  # So a run needs few matrices.
        self._column = column
        self._facts = test.take(asked)

        # Each copy of a repeated fact would list all the others, in memory that is quadratic.
        table, places = distinct(true.table)
        # Facts that agree in all other columns are a group, and hold each other's true answers.
        _, groups = distinct(np.delete(table, column, axis=1))
        sizes = np.bincount(groups)
        own_groups = groups[places[asked]]
        self._true_answers = table[groups.argsort(), column]
        self._starts = offsets_of(sizes)[own_groups]
        self._counts = sizes[own_groups]

    def ranks(self, embedding: Embedding) -> FloatArray:
        """From 1 up. Ties have their mean rank."""
        ranks = np.empty(len(self._facts))
        for run in embedding.runs(len(self._facts)):
            facts = self._facts.take(run)
            table = embedding.distances_in_column(facts, self._column)
            own = table[np.arange(len(facts)), facts.table[:, self._column], None]
            table[self._true_cells(run)] = np.nan  # Neither nearer than the answer, nor as near.
            nearer = (table < own).sum(1)
            at_least_as_near = (table <= own).sum(1)
            ranks[run] = 1 + (nearer + at_least_as_near) / 2
        return ranks

    def _true_cells(self, run: slice) -> tuple[IntArray, IntArray]:
        """The rows and columns of all true answers in the run's table."""
        counts = self._counts[run]
        rows = np.arange(len(counts)).repeat(counts)
        return rows, self._true_answers[ranges(self._starts[run], counts)]


def _mean(values: FloatArray | BoolArray) -> float:
    return float(values.mean()) if len(values) else 0.0
