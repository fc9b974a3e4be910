"""Completing facts: the probability of each name that may stand for a `?`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.queries import forward
from distrolearn.estimators.lre.rows import ASKED, HEAD, FactIds, Question, Row
from distrolearn.learning.abstention import DONT_KNOW, Abstention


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
        """The names that beat "don't know", unless they are negligible beside the best."""
        probabilities = self.probabilities[:DONT_KNOW]
        threshold = max(self.dont_know, defaults.NEGLIGIBLE_SHARE * probabilities.max())
        count = int((probabilities > threshold).sum())
        return self.best(count) if count else {}

    def filled(self, row: Sequence[str]) -> Row:
        """The row with its `?` replaced by the best answer, if there is one."""
        best = int(self.probabilities.argmax())
        answer = self.names[best] if best < len(self.names) else ASKED
        return tuple(answer if name == ASKED else name for name in row)


def completions(
    embedding: Embedding, abstention: Abstention, questions: Sequence[Question]
) -> Iterator[Completion]:
    """A completion for each question, in order. Those for one column are scored together."""
    for run in embedding.runs(len(questions)):
        ids = FactIds(np.array([question.ids for question in questions[run]], np.int32))
        columns = np.array([question.column for question in questions[run]])
        by_place: dict[int, Completion] = {}
        for column in set(columns.tolist()):
            places = np.flatnonzero(columns == column)
            if column == ids.relation_column:
                found = _complete_relations(embedding, abstention, ids.take(places))
            else:
                found = _complete_concepts(embedding, abstention, ids.take(places), column)
            by_place.update(zip(places.tolist(), found, strict=True))
        yield from (by_place[place] for place in range(len(ids)))


def _complete_concepts(
    embedding: Embedding, abstention: Abstention, ids: FactIds, column: int
) -> Iterator[Completion]:
    facts = embedding.facts
    matrices = ids.relation * facts.directions
    if column == HEAD:  # A relation's inverse, where it has one, is the next matrix.
        matrices += facts.has_inverse[ids.relation]
    distances = embedding.distances_in_column(ids, column)
    for probabilities in abstention.probabilities(distances, matrices):
        yield Completion(facts.concepts, probabilities)


def _complete_relations(
    embedding: Embedding, abstention: Abstention, ids: FactIds
) -> Iterator[Completion]:
    """All relations of the right arity compete, under the radius and variance of the nearest."""
    facts = embedding.facts
    for index, arity in enumerate(ids.arity):
        relations = np.flatnonzero(facts.arities == arity)
        trials = forward(facts, ids.variants(index, ids.relation_column, relations))
        distances = embedding.answer_distances(trials)
        nearest = trials.matrix[distances.argmin()]
        (probabilities,) = abstention.probabilities(distances[None], nearest)
        names = [facts.relations[relation] for relation in relations.tolist()]
        yield Completion(names, probabilities)
