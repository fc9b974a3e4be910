"""The distances that trained models put between the image of a query and the concepts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.batch_arguments import Shortlist
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.queries import Queries, as_batch, as_steps, backward, forward
from distrolearn.estimators.lre.reasoner import Reasoner
from distrolearn.estimators.lre.rows import HEAD, FactIds, distinct
from distrolearn.model import Model
from distrolearn.parts.relation import Relation
from distrolearn.parts.relation_maps import RelationMaps

_CELLS_AT_ONCE = 1 << 23
_ANSWERS_AT_ONCE = 512  # Each is scored against the others' queries too, which goes unused.


class Embedding:
    """The squared distances `d = ‖R·a − v‖²`, averaged over some models of the same facts.

    Ranks, radii and the mean all need the distances themselves, so they are read from the models'
    graphs. A barred concept is infinitely far. With a `reasoner`, each distance includes its
    penalty.
    """

    def __init__(
        self, facts: Facts, models: Sequence[Model], reasoner: Reasoner | None = None
    ) -> None:
        self.facts = facts
        self.models = models
        self.reasoner = reasoner

    def distances(self, queries: Queries, among: IntArray | None = None) -> FloatArray:
        """(queries, concepts), or only to the distinct concepts `among`."""
        table = self._between_vectors(queries, among)
        steps = queries.matrix if self.facts.inverse else 2 * queries.matrix
        if self.reasoner and self.reasoner.has_a_say(steps):
            penalties = self.reasoner.penalties(queries.arguments[:, HEAD], steps)
            table += penalties if among is None else penalties[:, among]
        return table

    def answer_distances(self, queries: Queries) -> FloatArray:
        """(queries,): the distance to each one's own answer."""
        found = np.empty(len(queries))
        order = queries.matrix.argsort(kind="stable")  # So that a run needs few matrices.
        for run in np.array_split(order, math.ceil(len(queries) / _ANSWERS_AT_ONCE)):
            answers, columns = np.unique(queries.answer[run], return_inverse=True)
            table = self.distances(queries.take(run), among=answers)
            found[run] = table[np.arange(len(run)), columns]
        return found

    def distances_in_column(self, ids: FactIds, column: int) -> FloatArray:
        """(facts, concepts): each fact's distance with each concept put in this column."""
        if column == ids.answer_column:
            return self.distances(forward(self.facts, ids))
        table = self._from_arguments(ids, column)
        sources, steps = as_steps(ids, column)
        if self.reasoner and self.reasoner.has_a_say(steps):
            table += self.reasoner.penalties(sources, steps)
        return table

    def maps(self, relations: IntArray) -> RelationMaps:
        """The best model's maps for some relations of one arity."""
        facts = self.facts
        model = self.models[0]
        part = model.parts[facts.distinct_arities.index(facts.arities[relations[0]])]
        assert isinstance(part, Relation)
        relation_vectors = model.vectors("relation")[relations * facts.directions]
        return part.maps(model.weights_of(part), relation_vectors)

    def runs(self, count: int) -> Iterator[slice]:
        """Cut so many rows into runs whose tables of distances are of bounded size."""
        size = max(_CELLS_AT_ONCE // len(self.facts.concepts), 1)
        return (slice(start, start + size) for start in range(0, count, size))

    def _between_vectors(self, queries: Queries, among: IntArray | None = None) -> FloatArray:
        """`distances` without the rules."""
        batch = as_batch(self.facts, queries.arguments, queries.matrix)
        if among is not None:
            batch.shortlist = Shortlist(among, np.ones(len(among)))
        best, *others = self.models
        total = _scores(best, batch)
        for model in others:
            total += _scores(model, batch)
        if others:
            total /= len(self.models)
        return np.negative(total, out=total)

    def _from_arguments(self, ids: FactIds, column: int) -> FloatArray:
        """`distances_in_column` for a column of arguments, without the rules."""
        facts = self.facts
        has_inverse = facts.has_inverse[ids.relation]
        if has_inverse.all():
            return self._between_vectors(backward(facts, ids))
        table = np.empty((len(ids), len(facts.concepts)))
        if has_inverse.any():
            table[has_inverse] = self._between_vectors(backward(facts, ids.take(has_inverse)))
        # With no inverse, each concept must be tried as the argument.
        concepts = np.arange(len(facts.concepts))
        rest = np.flatnonzero(~has_inverse)
        # Facts that differ only in their answers have the same trials.
        _, groups = distinct(np.delete(ids.table[rest], [column, ids.answer_column], axis=1))
        for group in range(groups.max() + 1):
            rows = rest[groups == group]
            trials = forward(facts, ids.variants(rows[0], column, concepts))
            answers, places = np.unique(ids.answer[rows], return_inverse=True)
            table[rows] = self._between_vectors(trials, among=answers).T[places]
        return table


def _scores(model: Model, batch: Batch) -> FloatArray:
    """(queries, concepts), in an array of their own."""
    return np.concatenate([graph.unary() for graph in model.graphs(batch)])
