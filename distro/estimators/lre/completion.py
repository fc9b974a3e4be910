"""Completing facts: the probability of each name that may stand for a `?`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre.facts import ASKED, Row
from distrolearn.estimators.lre.ranking import Embedding
from distrolearn.learning.abstention import Abstention, fit_sharpness, maximise_f

# With one of two answers unseen, R·a lies near the other, and the first is well beyond the radius.
_REACH, _LEEWAY = 2.5, 0.04
_FACTS_FOR_RADII = 20_000
_CELLS_FOR_SHARPNESS = 1 << 22
_NEGLIGIBLE = 0.001


class Completion(NamedTuple):
    """The `probabilities` of the `names`, and after them that of "don't know"."""

    names: Sequence[str]
    probabilities: Array

    def best(self, count: int) -> dict[str, float]:
        """The most probable names, in order."""
        shares = self.probabilities[:-1]
        top = np.argpartition(-shares, min(count, len(shares)) - 1)[:count]
        return {self.names[at]: float(shares[at]) for at in top[np.lexsort((top, -shares[top]))]}

    def answers(self) -> dict[str, float]:
        """The names that beat "don't know", unless they are negligible beside the best."""
        shares = self.probabilities[:-1]
        count = int((shares > max(self.probabilities[-1], _NEGLIGIBLE * shares.max())).sum())
        return self.best(count) if count else {}

    def filled(self, row: Sequence[str]) -> Row:
        """The row with its `?` replaced by the best answer, if there is one."""
        at = int(self.probabilities.argmax())
        answer = self.names[at] if at < len(self.names) else ASKED
        return tuple(answer if name == ASKED else name for name in row)


def completions(
    embedding: Embedding, outliers: Abstention, questions: Sequence[tuple[Array, int]]
) -> Iterator[Completion]:
    """A completion for each row of ids and the column that it asks for, in order."""
    facts = embedding.facts
    for run in embedding.runs(len(questions)):
        rows, columns = map(np.array, zip(*questions[run], strict=True))
        found: dict[Any, Completion] = {}
        for column in np.unique(columns).tolist():
            places = np.flatnonzero(columns == column)
            if column == rows.shape[1] - 2:
                found |= {at: _relation(embedding, outliers, rows[at]) for at in places}
                continue
            relations = rows[places, -2]
            turned = facts.turnable(relations) & (column == 0)
            distances = embedding.candidates(rows[places], column)
            table = outliers.probabilities(distances, relations * facts.stride + turned)
            found |= {
                at: Completion(facts.concepts, p) for at, p in zip(places, table, strict=True)
            }
        yield from (found[at] for at in range(len(rows)))


def _relation(embedding: Embedding, outliers: Abstention, row: Array) -> Completion:
    facts = embedding.facts
    relations = np.flatnonzero(facts.arities == (row[:-2] != OFF).sum())
    rows = np.tile(row, (len(relations), 1))
    rows[:, -2] = relations * facts.stride
    distances = embedding.misses(rows)
    probabilities = outliers.probabilities(distances[None], rows[distances.argmin(), -2])[0]
    return Completion([facts.relations[relation] for relation in relations.tolist()], probabilities)


def default_outliers(embedding: Embedding, dev: Array) -> Abstention:
    """Radii beyond each relation's farthest known answer, and variances to suit them.

    Args:
        dev: Held-out rows of ids, if any. They count as known, and alone set the variance.
    """
    facts, generator = embedding.facts, np.random.default_rng(0)
    radii = np.zeros(facts.stride * len(facts.relations))
    for table in (facts.table, dev):
        if not len(table):
            continue
        rows = facts.directed(table)[0]
        # Of a large graph, an equal sample from each relation.
        rows = rows[np.lexsort((generator.random(len(rows)), rows[:, -2]))]
        ordinals = np.arange(len(rows)) - rows[:, -2].searchsorted(rows[:, -2].copy())
        sample = rows[ordinals < max(_FACTS_FOR_RADII // len(radii), 20)]
        misses = np.nan_to_num(embedding.misses(sample), posinf=0)
        np.maximum.at(radii, sample[:, -2], misses)
    radii = _REACH * radii + _LEEWAY
    rows = rows[generator.permutation(len(rows))[: 1 + _CELLS_FOR_SHARPNESS // len(facts.concepts)]]
    sharpness = fit_sharpness(embedding.distances(rows[:, :-1]), radii[rows[:, -2]], rows[:, -1])
    # A narrow radius needs a narrow Gaussian, or a perfect answer would barely beat "don't know".
    return Abstention(np.maximum(sharpness, 5 / radii), radii)


def published_outliers(embedding: Embedding, earlier: Abstention, rows: Array) -> Abstention:
    """Maximise F for each relation in `rows`, whose answer is negative where there is none."""
    sharpness, radii = earlier.sharpness.copy(), earlier.radii.copy()
    rows = embedding.facts.forward(rows)
    for matrix in np.unique(rows[:, -2]):
        own = rows[rows[:, -2] == matrix]
        queries, places = np.unique(own[:, :-1], axis=0, return_inverse=True)
        targets = np.zeros((len(queries), len(embedding.facts.concepts) + 1))
        targets[places.ravel(), np.maximum(own[:, -1], -1)] = 1
        targets /= targets.sum(1, keepdims=True)
        sharpness[matrix], radii[matrix] = maximise_f(embedding.distances(queries), targets)
    return Abstention(sharpness, radii)
