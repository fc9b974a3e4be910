"""Distances from a trained model, and the filtered ranks of link prediction."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array
from distrolearn.core.batch_arguments import Shortlist
from distrolearn.core.targets import OFF, UNKNOWN
from distrolearn.estimators.lre.facts import Facts, distinct
from distrolearn.model import Model

_CELLS_AT_ONCE = 1 << 23


class Embedding:
    """The squared distances `d = ‖R·a − v‖²`, averaged over some models of the same facts."""

    def __init__(self, facts: Facts, models: Sequence[Model]) -> None:
        self.facts, self.models = facts, models

    def distances(self, queries: Array, among: Array | None = None) -> Array:
        """(queries, concepts), or only to the distinct concepts `among`. A barred one is at inf."""
        batch = self.facts.batch(queries)
        if among is not None:
            batch.shortlist = Shortlist(among, np.ones(len(among)))
        tables = [np.concatenate([g.unary() for g in model.graphs(batch)]) for model in self.models]
        return np.mean(tables, 0) * -1 if len(tables) > 1 else np.negative(tables[0], tables[0])  # type: ignore[no-any-return]

    def misses(self, rows: Array) -> Array:
        """(rows,): the distance of each directed row's own answer."""
        misses = np.empty(len(rows))
        order = rows[:, -2].argsort(kind="stable")  # So that a run needs few matrices.
        for run in np.array_split(order, -(-len(rows) // 512)):
            answers, places = np.unique(rows[run, -1], return_inverse=True)
            misses[run] = self.distances(rows[run, :-1], answers)[np.arange(len(run)), places]
        return misses

    def candidates(self, rows: Array, column: int) -> Array:
        """(rows, concepts): the distance that each concept gives in this column of each row."""
        facts = self.facts
        if column == rows.shape[1] - 1:
            return self.distances(facts.forward(rows)[:, :-1])
        table = np.empty((len(rows), len(facts.concepts)))
        turned = facts.turnable(rows[:, -2])
        if turned.all():
            return self.distances(facts.backward(rows)[:, :-1])
        if turned.any():
            table[turned] = self.candidates(rows[turned], column)
        for index in np.flatnonzero(~turned):
            queries = np.tile(facts.forward(rows[[index]])[:, :-1], (len(facts.concepts), 1))
            queries[:, column] = np.arange(len(queries))
            table[index] = self.distances(queries, rows[index, -1:])[:, 0]
        return table

    def matrix(self, relation: int) -> Array:
        """A relation's matrix in the first model."""
        model, arguments = self.models[0], self.facts.arities[relation]
        index = [len(part.given) - 1 for part in model.parts].index(arguments)
        mix = model.vectors("relation")[relation * self.facts.stride]
        return np.tensordot(mix, model.weights_[f"{index}.matrices"], 1)

    def runs(self, count: int) -> Iterator[slice]:
        """Runs of rows whose tables are of bounded size."""
        bounds = [*range(0, count, max(_CELLS_AT_ONCE // len(self.facts.concepts), 1)), count]
        return (slice(*run) for run in pairwise(bounds))


class FilteredRanking:
    """Asks for each concept of each test fact in turn. Other true answers are no rivals.

    Args:
        test: Rows of ids, in which unseen names are `UNKNOWN`.
        known: Further true rows.
    """

    def __init__(self, test: Array, known: Array) -> None:
        seen = (test != UNKNOWN).all(1)
        self.count, self.unseen, test = len(test), int((~seen).sum()), test[seen]
        true, width = np.vstack([test, known[(known != UNKNOWN).all(1)]]), test.shape[1]
        self._asked = []
        for column in (*range(width - 2), width - 1):
            places = distinct(np.delete(true, column, 1))[1]
            rows = np.flatnonzero(test[:, column] != OFF)
            rows = rows[test[rows, -2].argsort(kind="stable")]
            offsets, answers = offsets_of(np.bincount(places)), true[places.argsort(), column]
            starts, counts = offsets[places[rows]], np.diff(offsets)[places[rows]]
            self._asked.append((column, test[rows], starts, counts, answers))

    def ranks(self, embedding: Embedding) -> list[Array]:
        """For each column, its ranks from 1 up. Ties have their mean rank."""
        found = []
        for column, rows, starts, counts, answers in self._asked:
            found.append(ranks := np.empty(len(rows)))
            for run in embedding.runs(len(rows)):
                table = embedding.candidates(rows[run], column)
                each = np.arange(len(table))
                own = table[each, rows[run, column]][:, None]
                table[each.repeat(counts[run]), answers[ranges(starts[run], counts[run])]] = np.nan
                ranks[run] = 1 + ((table < own).sum(1) + (table <= own).sum(1)) / 2
        return found

    def report(self, embedding: Embedding) -> dict[str, Any]:
        """MRR and hits, in which a fact with an unseen name counts as missed."""
        *heads, tails = self.ranks(embedding)
        head_ranks, share = np.concatenate(heads), 1 - self.unseen / max(self.count, 1)
        ranks = np.concatenate([head_ranks, tails])

        def mean(values: Array) -> float:
            return float(values.mean()) if len(values) else 0.0

        return {
            "mrr": share * mean(1 / ranks),
            **{f"hits_at_{k}": share * mean(ranks <= k) for k in (1, 3, 10)},
            "head_mrr": share * mean(1 / head_ranks),
            "tail_mrr": share * mean(1 / tails),
            "seen_mrr": mean(1 / ranks),
            "triplets": self.count,
            "unseen": self.unseen,
        }
