"""Choosing on held-out facts how much the rules count beside the embedding.

A CRF picks each held-out answer from a shortlist, by the embedding's distance, the rules' score and
whether another fact joins the pair. Its weights, over that of the distance, are the reasoner's.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.features import SparseFeatures
from distrolearn.core.labels import LabelSet
from distrolearn.core.targets import OFF
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.answer_sets import AnswerSets, sample_of
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.queries import as_steps
from distrolearn.estimators.lre.reasoner import Reasoner
from distrolearn.estimators.lre.rows import HEAD, FactIds
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.learning.losses import CRF
from distrolearn.learning.optimisers.full_batch import LBFGS
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.structures.choice import Choice

# The CRF's features. Two for each step follow, which let it depart from the shared weights.
_NEARNESS = 0
_SCORE = 1
_LINKED = 2
_SHARED = 3
_TO_BREAK_TIES = 1e-3  # Of the distance, among concepts that the rules score alike.
_LEAST_WEIGHT_OF_THE_DISTANCE = 0.05  # Even where it says nothing, "don't know" needs it.


class _Shortlists(NamedTuple):
    """The likeliest answers to some questions, end to end. One of each question's is right.

    Attributes:
        lengths: (questions,). The other arrays are (candidates,).
    """

    lengths: IntArray
    steps: IntArray
    distances: FloatArray
    scores: FloatArray
    linked: BoolArray
    is_right: BoolArray


def weighed_on_dev(reasoner: Reasoner, embedding: Embedding, dev: FactIds) -> Reasoner:
    """The reasoner with weights that suit these facts, if that clearly ranks them better."""
    facts = embedding.facts
    true = facts.ids.plus(dev)
    dev = dev.take((dev.arity == 1) & ~facts.holds(dev))
    dev = sample_of(dev, defaults.DEV_FACTS_FOR_RULES, np.random.default_rng(0)).questions
    dev = dev.take(dev.relation.argsort(kind="stable"))  # So that a run needs few matrices.
    pieces = list(_shortlists(reasoner, embedding, dev, true))
    if not any(len(piece.lengths) for piece in pieces):
        return reasoner
    shortlists = _Shortlists(*map(np.concatenate, zip(*pieces, strict=True)))

    weighed = _fitted(reasoner, shortlists)
    changes = _reciprocal_ranks(weighed, shortlists) - _reciprocal_ranks(reasoner, shortlists)
    standard_error = np.sqrt(np.sum(changes**2))  # Of their sum, if neither were better.
    is_clear = changes.sum() > defaults.STANDARD_ERRORS_OF_A_CLEAR_GAIN * standard_error
    return weighed if is_clear else reasoner


def _shortlists(
    reasoner: Reasoner, embedding: Embedding, dev: FactIds, true: FactIds
) -> Iterator[_Shortlists]:
    """For each fact in both directions, what either expert puts first. Some miss the answer."""
    for column in (dev.answer_column, HEAD):
        true_answers = AnswerSets(true, column, len(embedding.facts.concepts))
        for run in embedding.runs(len(dev)):
            questions = dev.take(run)
            sources, steps = as_steps(questions, column)
            is_right = np.zeros((len(questions), len(embedding.facts.concepts)), np.bool_)
            is_right[np.arange(len(questions)), questions.table[:, column]] = True

            distances = embedding.distances_in_column(questions, column)
            distances[true_answers.table(questions) & ~is_right] = np.inf
            scores = reasoner.scores(sources, steps)
            is_listed = _least(distances) | _least(_TO_BREAK_TIES * distances - scores)
            is_listed &= np.isfinite(distances)

            is_usable = (is_listed & is_right).any(1)
            is_listed[~is_usable] = False
            lengths = is_listed.sum(1)
            yield _Shortlists(
                lengths=lengths[is_usable],
                steps=steps.repeat(lengths),
                distances=distances[is_listed],
                scores=scores[is_listed],
                linked=reasoner.linked(sources, steps)[is_listed],
                is_right=is_right[is_listed],
            )


def _least(table: FloatArray) -> BoolArray:
    """Marks the few least of each row."""
    count = min(defaults.SHORTLIST_OF_AN_EXPERT, table.shape[1])
    is_least = np.zeros(table.shape, np.bool_)
    np.put_along_axis(is_least, table.argpartition(count - 1)[:, :count], True, axis=1)
    return is_least


def _fitted(reasoner: Reasoner, shortlists: _Shortlists) -> Reasoner:
    step_count = len(reasoner.gains)
    model = Model(
        [Emission("chosen")],
        Choice(),
        labels={"chosen": LabelSet(dim="one-hot", names=["chosen"])},
        learner=CRF(l2=defaults.GAIN_L2),
        encoder=MatrixEncoder(width=_SHARED + 2 * step_count),
        stages=[Stage(optimiser=LBFGS(), epochs=1)],
        dtype="float64",
    )
    gold = np.where(shortlists.is_right, 0, OFF).astype(np.int32)
    features = _features(reasoner, shortlists)
    model.train(Batch(shortlists.lengths, {"sparse": features}, gold=gold[None]))

    weights = model.weights_of(model.parts[0])["core"].ravel()
    weights = weights / max(weights[_NEARNESS], _LEAST_WEIGHT_OF_THE_DISTANCE)
    own_scores, own_links = defaults.SCALE_OF_A_STEP * weights[_SHARED:].reshape(2, step_count)
    has_rules = np.isin(np.arange(step_count), reasoner.part.conclusions)
    gains = np.maximum(reasoner.gains + weights[_SCORE] + own_scores, 0)
    link_costs = -(weights[_LINKED] + own_links)
    return replace(reasoner, gains=gains * has_rules, link_costs=link_costs * has_rules)


def _features(reasoner: Reasoner, shortlists: _Shortlists) -> SparseFeatures:
    """The first holds the reasoner's present gains, so that decay draws the weights to those."""
    steps = shortlists.steps
    by_feature: list[tuple[int | IntArray, Array]] = [
        (_NEARNESS, _nearness(reasoner, shortlists)),
        (_SCORE, shortlists.scores),
        (_LINKED, shortlists.linked),
        (_SHARED + steps, defaults.SCALE_OF_A_STEP * shortlists.scores),
        (_SHARED + len(reasoner.gains) + steps, defaults.SCALE_OF_A_STEP * shortlists.linked),
    ]
    numbers = np.column_stack([np.broadcast_to(number, len(steps)) for number, _ in by_feature])
    values = np.column_stack([value for _, value in by_feature])
    starts = len(by_feature) * np.arange(len(steps) + 1)
    return SparseFeatures.from_rows(starts, numbers.ravel(), values.ravel())


def _nearness(reasoner: Reasoner, shortlists: _Shortlists) -> FloatArray:
    """(candidates,): minus the distance with its penalty, but for a constant of each question."""
    support = reasoner.gains[shortlists.steps] * shortlists.scores
    link_costs = reasoner.link_costs[shortlists.steps] * shortlists.linked
    nearness: FloatArray = support - link_costs - shortlists.distances
    return nearness


def _reciprocal_ranks(reasoner: Reasoner, shortlists: _Shortlists) -> FloatArray:
    """(questions,): that of each right answer within its shortlist."""
    nearness = _nearness(reasoner, shortlists)
    of_the_answer = nearness[shortlists.is_right].repeat(shortlists.lengths)
    starts = offsets_of(shortlists.lengths)[:-1]
    ranks: IntArray = np.add.reduceat(nearness >= of_the_answer, starts, dtype=np.int64)
    return 1 / ranks
