"""Completing facts: the probability of each name that may stand for a `?`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.dont_know import DontKnow
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.queries import forward
from distrolearn.estimators.lre.rows import ASKED, HEAD, TRIPLET, FactIds, Question, Row
from distrolearn.learning.abstention import DONT_KNOW, from_log_odds


class Completion(NamedTuple):
    """The `probabilities` of the `names`, and after them that of "don't know"."""

    names: Sequence[str]
    probabilities: FloatArray

    @property
    def dont_know(self) -> float:
        """The probability of "don't know"."""
        return float(self.probabilities[DONT_KNOW])

    def best(self, count: int) -> dict[str, float]:
        """The most probable names, in order."""
        probabilities = self.probabilities[:DONT_KNOW]
        count = min(count, len(probabilities))
        top = np.sort(np.argpartition(-probabilities, count - 1)[:count])
        in_order = top[np.argsort(-probabilities[top], kind="stable")]
        return {self.names[index]: float(probabilities[index]) for index in in_order}

    def answers(self) -> dict[str, float]:
        """The names that beat "don't know", best first."""
        count = int((self.probabilities[:DONT_KNOW] > self._threshold()).sum())
        return self.best(count) if count else {}

    def filled(self, row: Sequence[str]) -> Row:
        """The row with its `?` replaced by the best answer, if there is one."""
        best = int(self.probabilities.argmax())
        answer = self.names[best] if best < len(self.names) else ASKED
        return tuple(answer if name == ASKED else name for name in row)

    def _threshold(self) -> float:
        return self.dont_know


class _WithinAFixedRadius(Completion):
    """Such a radius may be far too wide, so names that are negligible beside the best go."""

    __slots__ = ()

    def _threshold(self) -> float:
        best = float(self.probabilities[:DONT_KNOW].max())
        return max(self.dont_know, defaults.NEGLIGIBLE_SHARE * best)


def completions(
    embedding: Embedding, dont_know: DontKnow, questions: Sequence[Question]
) -> Iterator[Completion]:
    """A completion for each question, in order. Those for one column are scored together."""
    for run in embedding.runs(len(questions)):
        ids = FactIds(np.array([question.ids for question in questions[run]], np.int32))
        columns = np.array([question.column for question in questions[run]])
        by_place: dict[int, Completion] = {}
        for column in set(columns.tolist()):
            places = np.flatnonzero(columns == column)
            if column == ids.relation_column:
                found = _complete_relations(embedding, dont_know, ids.take(places))
            else:
                found = _complete_concepts(embedding, dont_know, ids.take(places), column)
            by_place.update(zip(places.tolist(), found, strict=True))
        yield from (by_place[place] for place in range(len(ids)))


def completed_triplets(embedding: Embedding, dont_know: DontKnow) -> IntArray:
    """(triplets, 3) ids: every answer to every query of one argument, known facts included."""
    facts = embedding.facts
    concepts = np.arange(len(facts.concepts))
    found = [np.empty((0, TRIPLET), np.int32)]
    for relation in np.flatnonzero(facts.arities == 1):
        example = int((facts.ids.relation == relation).argmax())
        every_query = facts.ids.variants(example, HEAD, concepts)
        column = every_query.answer_column
        for run in embedding.runs(len(every_query)):
            queries = every_query.take(run)
            distances = embedding.distances_in_column(queries, column)
            rows, answers = dont_know.answers(distances, queries, column).nonzero()
            triplets = [queries.head[rows], queries.relation[rows], answers]
            found.append(np.column_stack(triplets).astype(np.int32))
    return np.concatenate(found)


def _complete_concepts(
    embedding: Embedding, dont_know: DontKnow, ids: FactIds, column: int
) -> Iterator[Completion]:
    distances = embedding.distances_in_column(ids, column)
    table = dont_know.probabilities(distances, ids, column)
    is_fixed = dont_know.has_fixed_radius(ids, column)
    for probabilities, fixed in zip(table, is_fixed, strict=True):
        kind = _WithinAFixedRadius if fixed else Completion
        yield kind(embedding.facts.concepts, probabilities)


def _complete_relations(
    embedding: Embedding, dont_know: DontKnow, ids: FactIds
) -> Iterator[Completion]:
    """All relations of the right arity compete."""
    facts = embedding.facts
    for index, arity in enumerate(ids.arity):
        relations = np.flatnonzero(facts.arities == arity)
        names = [facts.relations[relation] for relation in relations.tolist()]
        trials = ids.variants(index, ids.relation_column, relations)
        if dont_know.has_fixed_radius(trials, trials.answer_column).all():
            yield _WithinAFixedRadius(names, _under_the_nearest(embedding, dont_know, trials))
        else:
            yield Completion(names, _by_their_own_odds(embedding, dont_know, trials))


def _under_the_nearest(embedding: Embedding, dont_know: DontKnow, trials: FactIds) -> FloatArray:
    """(trials + 1,): their probabilities under the radius and variance of the nearest."""
    queries = forward(embedding.facts, trials)
    distances = embedding.answer_distances(queries)
    nearest = queries.matrix[distances.argmin()]
    probabilities: FloatArray = dont_know.fixed.probabilities(distances[None], nearest)[0]
    return probabilities


def _by_their_own_odds(embedding: Embedding, dont_know: DontKnow, trials: FactIds) -> FloatArray:
    """(trials + 1,): each has the odds that its answer has when that is asked for."""
    column = trials.answer_column
    log_odds = np.empty((1, len(trials)))
    for run in embedding.runs(len(trials)):
        queries = trials.take(run)
        table = dont_know.log_odds(embedding.distances_in_column(queries, column), queries, column)
        log_odds[0, run] = table[np.arange(len(queries)), queries.answer]
    probabilities: FloatArray = from_log_odds(log_odds)[0]
    return probabilities
