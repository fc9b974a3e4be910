"""Which concepts beat "don't know". It reads only tables of distances, whatever made them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.rows import FactIds
from distrolearn.learning.abstention import Abstention, from_log_odds

UNANSWERED = 0
ANSWERED = 1
KINDS = (UNANSWERED, ANSWERED)
"""The kinds of question: those to which the training facts give no answer, and the others."""


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """The default rule: a concept is an answer if its `remoteness` is below a limit.

    Attributes:
        limits: (relations, slots, kinds). The slot is that of the column asked for.
        is_calibrated: (matrices,), whether a fixed radius takes the place of the rule.
        is_relative: Which measure of remoteness the limits are in.
    """

    limits: FloatArray
    is_calibrated: BoolArray
    is_relative: bool

    def __post_init__(self) -> None:
        if not np.isfinite(self.limits).all() or self.is_calibrated.dtype != np.bool_:
            raise ValueError("cutoffs must be finite, and each matrix calibrated or not")

    def suit(self, facts: Facts) -> bool:
        """Whether there is a limit for every question about these facts."""
        has_all_limits = self.limits.shape == shape_of_limits(facts)
        return has_all_limits and self.is_calibrated.shape == (facts.matrix_count,)

    def with_calibrated(self, matrices: IntArray) -> "Cutoffs":
        """The rule for all matrices but these."""
        is_calibrated = self.is_calibrated.copy()
        is_calibrated[matrices] = True
        return replace(self, is_calibrated=is_calibrated)


@dataclass(frozen=True)
class DontKnow:
    """Judges the concepts for questions that all ask for one `column`.

    Each method takes `distances`, (questions, concepts).

    Attributes:
        fixed: Each matrix's variance, and its radius if it is calibrated.
        cutoffs: None in a model of an earlier release, all of whose radii are fixed.
    """

    facts: Facts
    fixed: Abstention
    cutoffs: Cutoffs | None

    def has_fixed_radius(self, questions: FactIds, column: int) -> BoolArray:
        """(questions,): whether the paper's model judges it, and not the cutoffs."""
        if self.cutoffs is None:
            return np.ones(len(questions), np.bool_)
        return self.cutoffs.is_calibrated[self.facts.matrices_for(questions, column)]

    def log_odds(self, distances: FloatArray, questions: FactIds, column: int) -> FloatArray:
        """(questions, concepts): those of each concept against "don't know"."""
        matrices = self.facts.matrices_for(questions, column)
        sharpness = self.fixed.sharpness[matrices, None]
        radii = self.fixed.radii[matrices]
        if self.cutoffs is None:
            return sharpness * (radii[:, None] - distances)

        is_fixed = self.has_fixed_radius(questions, column)
        is_known = self.facts.answer_sets(column).table(questions)
        kinds = np.where(is_known.any(1), ANSWERED, UNANSWERED)
        limits = self.cutoffs.limits[questions.relation, slot_of(questions, column), kinds]
        offsets = _offsets(distances, relative=self.cutoffs.is_relative)
        radii = np.where(is_fixed, radii, limits - offsets)
        log_odds: FloatArray = radii[:, None] - distances
        log_odds *= sharpness
        # Adding to the odds, unlike a floor under them, keeps the training facts in their order.
        is_known[is_fixed] = False
        log_odds[is_known] = np.logaddexp(log_odds[is_known], defaults.LOG_ODDS_OF_A_KNOWN_FACT)
        return log_odds

    def probabilities(self, distances: FloatArray, questions: FactIds, column: int) -> FloatArray:
        """(questions, concepts + 1). The last is that of "don't know"."""
        if self.cutoffs is None:  # The same, but to the last bit as it was when it was saved.
            return self.fixed.probabilities(distances, self.facts.matrices_for(questions, column))
        return from_log_odds(self.log_odds(distances, questions, column))

    def answers(self, distances: FloatArray, questions: FactIds, column: int) -> BoolArray:
        """(questions, concepts): whether `complete` returns the concept."""
        log_odds = self.log_odds(distances, questions, column)
        negligible = log_odds.max(1) + math.log(defaults.NEGLIGIBLE_SHARE)
        is_fixed = self.has_fixed_radius(questions, column)
        least = np.where(is_fixed, np.maximum(negligible, 0), 0)
        return log_odds > least[:, None]


def remoteness(distances: FloatArray, *, relative: bool) -> FloatArray:
    """(questions, concepts): the distances, made comparable from one question to another.

    They are raised where the image is near to no concept at all. But in a sparse graph, decay
    draws rare concepts together, and their distances say little. So if it is `relative`, a
    concept's remoteness is minus the logarithm of its probability among the concepts.
    """
    return distances + _offsets(distances, relative=relative)[:, None]


def slot_of(questions: FactIds, column: int) -> int:
    """The answer's is 0 and the arguments' follow, so that wider facts only add slots."""
    return 0 if column == questions.answer_column else 1 + column


def shape_of_limits(facts: Facts) -> tuple[int, int, int]:
    """A slot for each column but that of the relation."""
    return len(facts.relations), facts.ids.width - 1, len(KINDS)


def _offsets(distances: FloatArray, *, relative: bool) -> FloatArray:
    """(questions,): what `remoteness` adds to the distances of each."""
    nearest: FloatArray = np.nan_to_num(distances.min(1), posinf=0)  # If all are barred.
    if not relative:
        return defaults.WEIGHT_OF_THE_NEAREST * nearest
    total = np.exp(nearest[:, None] - distances).sum(1)
    offsets: FloatArray = np.log(np.maximum(total, 1)) - nearest
    return offsets
