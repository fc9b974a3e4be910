"""The set of answers that some facts give to each question, and samples of questions.

A question is a row of `FactIds` with one column asked for. What that column holds is ignored.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.arrays import ranges
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre.rows import FactIds, distinct

# Of the questions that have no answer, all are listed unless they outnumber the sample this much.
_TOO_MANY_TO_LIST = 4


class Sample(NamedTuple):
    """Some `questions`, drawn evenly from a `population` of so many."""

    questions: FactIds
    population: float

    @property
    def weight(self) -> float:
        """How many questions each one stands for."""
        return self.population / max(len(self.questions), 1)


class AnswerSets:
    """Looks up the concepts that complete a question to one of some facts.

    Args:
        column: The one that is asked for.
        concepts: How many there are.
    """

    def __init__(self, ids: FactIds, column: int, concepts: int) -> None:
        self._column = column
        self._concepts = concepts
        table, _ = distinct(ids.table[ids.table[:, column] != OFF])
        keys = self._keys_of(FactIds(table))
        order = keys.argsort(kind="stable")
        self._keys = keys[order]
        self._facts = FactIds(table[order])
        is_first = np.ones(len(table), np.bool_)
        is_first[1:] = self._keys[1:] != self._keys[:-1]
        self._answered = self._facts.take(is_first)

    def answered(self, relation: int | None = None) -> FactIds:
        """Each question that has an answer, once; perhaps only those of one relation."""
        if relation is None:
            return self._answered
        return self._answered.take(self._answered.relation == relation)

    def counts(self, questions: FactIds) -> IntArray:
        """(questions,): how many answers each has."""
        _, counts = self._spans(questions)
        return counts

    def holds(self, ids: FactIds) -> BoolArray:
        """(facts,): whether each is one of these."""
        _, places = distinct(self._facts.plus(ids).table)
        own = len(self._facts)
        return np.isin(places[own:], places[:own])

    def table(self, questions: FactIds) -> BoolArray:
        """(questions, concepts): whether the concept is an answer."""
        starts, counts = self._spans(questions)
        rows = np.arange(len(questions)).repeat(counts)
        table = np.zeros((len(questions), self._concepts), np.bool_)
        table[rows, self._facts.table[ranges(starts, counts), self._column]] = True
        return table

    def unanswered(self, relation: int, most: int, generator: np.random.Generator) -> Sample:
        """Up to `most` of the questions with no answer, of a relation that has some facts."""
        answered = self.answered(relation)
        given = [*range(answered.arity[0]), answered.answer_column]
        given.remove(self._column)
        population = self._concepts ** len(given) - len(answered)
        if population <= _TOO_MANY_TO_LIST * (most + len(answered)):
            names = np.array(list(product(range(self._concepts), repeat=len(given))))
        else:  # Most draws have no answer, so twice as many are enough.
            names = generator.integers(self._concepts, size=(2 * most, len(given)))
        table = np.tile(answered.table[0], (len(names), 1))
        table[:, given] = names
        questions = FactIds(table)
        unanswered = questions.take(self.counts(questions) == 0)
        return Sample(sample_of(unanswered, most, generator).questions, float(population))

    def _spans(self, questions: FactIds) -> tuple[IntArray, IntArray]:
        """Where each question's facts start, and how many they are."""
        keys = self._keys_of(questions)
        starts = self._keys.searchsorted(keys)
        return starts, self._keys.searchsorted(keys, side="right") - starts

    def _keys_of(self, questions: FactIds) -> NDArray[np.void]:
        """(questions,): the other columns as one string of bytes, which sorts at any width."""
        others = np.delete(questions.table, self._column, axis=1)
        others = np.ascontiguousarray(others, np.int32)
        return others.view(f"V{others.itemsize * others.shape[1]}").ravel()


def sample_of(questions: FactIds, most: int, generator: np.random.Generator) -> Sample:
    """All the questions, or else `most` of them. Their order is kept."""
    chosen = np.sort(generator.permutation(len(questions))[:most])
    return Sample(questions.take(chosen), len(questions))
