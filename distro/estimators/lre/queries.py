"""Facts as the queries that a model answers, and as the batches that it learns from."""

from dataclasses import dataclass

import numpy as np

from distrolearn.base.arrays import offsets_of, places_in_groups
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.targets import OFF, Target
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.rows import HEAD, FactIds, distinct
from distrolearn.parts.relation import BARRED


@dataclass(frozen=True, eq=False)
class Queries:
    """Facts in the direction in which one matrix reads them.

    Attributes:
        arguments: (queries, most arguments) concept ids, padded with `OFF`.
        matrix: (queries,), the id of the matrix that maps them.
        answer: (queries,), the concept that they should be mapped to, if that is known.
    """

    arguments: IntArray
    matrix: IntArray
    answer: IntArray

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: IntArray | BoolArray) -> "Queries":
        """These queries alone."""
        return Queries(self.arguments[rows], self.matrix[rows], self.answer[rows])

    def distinct(self) -> tuple["Queries", IntArray]:
        """One query for each pair of arguments and matrix, sorted, and each one's place there."""
        keys, places = distinct(np.column_stack([self.arguments, self.matrix]))
        representatives = np.empty(len(keys), np.int64)
        representatives[places] = np.arange(len(self))
        return self.take(representatives), places


def forward(facts: Facts, ids: FactIds) -> Queries:
    """Each fact as a query for its answer."""
    return Queries(ids.arguments, ids.relation * facts.directions, ids.answer)


def backward(facts: Facts, ids: FactIds) -> Queries:
    """Each fact as a query for its head. Its relation must have an inverse."""
    arguments = ids.arguments.copy()
    arguments[:, HEAD] = ids.answer
    return Queries(arguments, ids.relation * facts.directions + 1, ids.head)


def both_ways(facts: Facts, ids: FactIds) -> tuple[Queries, IntArray]:
    """The facts in each direction that the model has, and the fact that each query came from."""
    invertible = np.flatnonzero(facts.has_inverse[ids.relation])
    there = forward(facts, ids)
    back = backward(facts, ids.take(invertible))
    queries = Queries(
        np.concatenate([there.arguments, back.arguments]),
        np.concatenate([there.matrix, back.matrix]),
        np.concatenate([there.answer, back.answer]),
    )
    return queries, np.concatenate([np.arange(len(ids)), invertible])


def as_steps(questions: FactIds, column: int) -> tuple[IntArray, IntArray]:
    """The concept from which path rules answer each question, and the step that they take."""
    if column == questions.answer_column:
        return questions.head, 2 * questions.relation
    return questions.answer, 2 * questions.relation + 1


def as_batch(facts: Facts, arguments: IntArray, matrix: IntArray, length: int = 1) -> Batch:
    """A position for each query, and an instance for each run of `length`."""
    columns = {"concept": arguments, "relation": matrix}
    if facts.no_self:
        irreflexive = facts.irreflexive[matrix // facts.directions]
        columns[BARRED] = np.where(irreflexive, arguments[:, HEAD], OFF)
    return Batch(np.full(len(matrix) // length, length, np.int64), columns=columns)


def training_batch(
    facts: Facts,
    weights: FloatArray | None = None,
    *,
    balance: float = 1.0,
    every_relation: bool = False,
    most_answers: int | None = None,
) -> Batch:
    """The facts as a batch in which equal queries are one position, with all their answers.

    Args:
        weights: (facts,). A fact that is repeated has the largest of its weights.
        balance: Each of a query's k answers weighs `1 / k ** balance` (equation 1).
        every_relation: Make an instance of each tuple of arguments, with a query for every matrix.
        most_answers: Repeat a query that has more, with some of them each time. That spreads them
            over the minibatches, and leaves the sum of a CRF's losses as it is. It has no effect
            with `every_relation`.
    """
    queries, answer_weights = _without_repeats(facts, weights)
    positions: IntArray  # Of each answer's query.
    if every_relation:
        arguments, instances = distinct(queries.arguments)
        matrices, places_in_instance = np.unique(queries.matrix, return_inverse=True)
        length = len(matrices)
        every_matrix = np.tile(matrices, len(arguments))
        batch = as_batch(facts, arguments.repeat(length, axis=0), every_matrix, length)
        positions = instances * length + places_in_instance
    else:
        asked, positions = queries.distinct()
        batch = as_batch(facts, asked.arguments, asked.matrix)
    counts = np.bincount(positions, minlength=batch.size)
    shares = answer_weights / counts[positions] ** balance
    target = Target(queries.answer[None], counts=counts, shares=shares)
    if most_answers is not None and not every_relation:
        origins, target = _in_pieces(target, most_answers)
        batch = batch.take(origins)
    batch.target = target
    return batch


def _in_pieces(target: Target, most_answers: int) -> tuple[IntArray, Target]:
    """Deal each query's answers in turn to as few pieces as can hold them.

    Returns:
        The query that each piece came from, (pieces,), and the pieces' target.
    """
    assert target.counts is not None
    copies = np.ceil(target.counts / most_answers).astype(np.int64)
    origins = np.arange(len(copies)).repeat(copies)
    query = target.positions  # Of each answer.
    piece = offsets_of(copies)[query] + places_in_groups(target.counts) % copies[query]
    order = piece.argsort(kind="stable")
    shares = target.entry_weights[order]
    return origins, Target(target.labels[:, order], counts=np.bincount(piece), shares=shares)


def _without_repeats(facts: Facts, weights: FloatArray | None) -> tuple[Queries, FloatArray]:
    """The facts' queries, sorted so that equal ones have their answers together, and weights."""
    queries, origins = both_ways(facts, facts.ids)
    table, places = distinct(np.column_stack([queries.arguments, queries.matrix, queries.answer]))
    largest_weights = np.zeros(len(table))
    np.maximum.at(largest_weights, places, 1.0 if weights is None else weights[origins])
    rows = FactIds(table)  # With matrices in the place of relations.
    return Queries(rows.arguments, rows.relation, rows.answer), largest_weights
