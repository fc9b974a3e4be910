"""Fitting each matrix's variance, and its fixed radius: a wide one, or one as published."""

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.queries import Queries, both_ways, forward
from distrolearn.estimators.lre.rows import FactIds
from distrolearn.learning.abstention import DONT_KNOW, Abstention, fit_sharpness, maximise_f

# On a large graph, the wide radii come from samples of these sizes.
_QUERIES_FOR_RADII = 20_000
_FEWEST_QUERIES_FOR_A_RADIUS = 20
_CELLS_FOR_SHARPNESS = 1 << 22


def wide_abstention(embedding: Embedding, dev: FactIds | None = None) -> Abstention:
    """Radii beyond each matrix's farthest known answer, and variances to suit them.

    Args:
        dev: Held-out facts. They count as known, and alone set the variance.
    """
    facts = embedding.facts
    generator = np.random.default_rng(0)
    queries = _shuffled_by_matrix(embedding, facts.ids, generator)
    farthest = _farthest_answers(embedding, queries)
    if dev is not None:
        queries = _shuffled_by_matrix(embedding, dev, generator)
        farthest = np.maximum(farthest, _farthest_answers(embedding, queries))
    radii = defaults.REACH * farthest + defaults.LEEWAY

    sample_size = 1 + _CELLS_FOR_SHARPNESS // len(facts.concepts)
    sample = queries.take(generator.permutation(len(queries))[:sample_size])
    sharpness = fit_sharpness(embedding.distances(sample), radii[sample.matrix], sample.answer)
    least_sharpness = defaults.LEAST_LOG_ODDS_OF_A_PERFECT_ANSWER / radii
    return Abstention(np.maximum(sharpness, least_sharpness), radii)


def published_abstention(embedding: Embedding, earlier: Abstention, ids: FactIds) -> Abstention:
    """Maximise F for the relations of these facts, whose answer is `UNKNOWN` if there is none."""
    sharpness = earlier.sharpness.copy()
    radii = earlier.radii.copy()
    queries = forward(embedding.facts, ids)
    for matrix in np.unique(queries.matrix):
        own = queries.take(queries.matrix == matrix)
        asked, rows = own.distinct()
        targets = np.zeros((len(asked), len(embedding.facts.concepts) + 1))
        targets[rows, np.where(own.answer >= 0, own.answer, DONT_KNOW)] = 1
        targets /= targets.sum(1, keepdims=True)
        sharpness[matrix], radii[matrix] = maximise_f(embedding.distances(asked), targets)
    return Abstention(sharpness, radii)


def extended_abstention(embedding: Embedding, earlier: Abstention) -> Abstention:
    """The earlier rule for the matrices that it knows, and wide radii for new ones."""
    wide = wide_abstention(embedding)
    known = len(earlier.radii)
    sharpness = np.concatenate([earlier.sharpness, wide.sharpness[known:]])
    radii = np.concatenate([earlier.radii, wide.radii[known:]])
    return Abstention(sharpness, radii)


def _shuffled_by_matrix(
    embedding: Embedding, ids: FactIds, generator: np.random.Generator
) -> Queries:
    """The facts' queries, sorted by matrix and otherwise in random order."""
    queries, _ = both_ways(embedding.facts, ids)
    return queries.take(np.lexsort((generator.random(len(queries)), queries.matrix)))


def _farthest_answers(embedding: Embedding, queries: Queries) -> FloatArray:
    """(matrices,): the largest distance among the first queries of each. They must be sorted."""
    matrices = embedding.facts.matrix_count
    quota = max(_QUERIES_FOR_RADII // matrices, _FEWEST_QUERIES_FOR_A_RADIUS)
    first_of_matrix = queries.matrix.searchsorted(queries.matrix)
    sample = queries.take(np.arange(len(queries)) - first_of_matrix < quota)
    distances = np.nan_to_num(embedding.answer_distances(sample), posinf=0)  # If it is barred.
    farthest = np.zeros(matrices)
    np.maximum.at(farthest, sample.matrix, distances)
    return farthest
