"""The arguments of `Batch`, of which several are shorthands for its target and its masks."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray
from distrolearn.core.features import Features
from distrolearn.core.targets import Masks, Target


class Answers(NamedTuple):
    """Several true labels a position: `counts` (positions,) cuts `labels` into groups.

    `weights` multiplies each answer's loss. By default the k of a group have 1/k each.
    """

    counts: IntArray
    labels: IntArray
    weights: FloatArray | None = None


class Shortlist(NamedTuple):
    """Some distinct `labels`, each of which stands for `counts` labels of the whole set."""

    labels: IntArray
    counts: FloatArray


@dataclass(eq=False)
class _Arguments:
    lengths: IntArray
    features: dict[str, Features] = field(default_factory=dict)
    columns: dict[str, Array] = field(default_factory=dict)
    gold: IntArray | None = None
    candidates: dict[int, BoolArray] = field(default_factory=dict)
    answers: Answers | None = None
    weights: FloatArray | None = None
    costs: FloatArray | None = None
    allowed: BoolArray | Masks | None = None
    shortlist: Shortlist | None = None


class BatchArguments(_Arguments):
    """Keeps `gold`, `candidates` and `answers` in `target`, and `allowed` in `masks`.

    The rest of the core reads only those two.
    """

    target: Target | None = None
    masks: Masks
    _early_candidates: dict[int, BoolArray]  # They may be given before the gold that they narrow.

    @property
    def gold(self) -> IntArray | None:
        """(predicted sets, positions) label ids, or `OFF` or `UNKNOWN`."""
        if self.target is None or self.target.has_several:
            return None
        return self.target.labels

    @gold.setter
    def gold(self, labels: IntArray | None) -> None:
        if labels is not None:
            self.target = Target(labels, self.candidates)
        elif self.gold is not None:
            self.target = None

    @property
    def candidates(self) -> dict[int, BoolArray]:
        """For a set's index, (positions, labels) booleans: what an unknown label may be."""
        if self.target is not None:
            return self.target.possible
        return getattr(self, "_early_candidates", {})

    @candidates.setter
    def candidates(self, masks: dict[int, BoolArray]) -> None:
        self._early_candidates = masks
        if self.target is not None:
            self.target = replace(self.target, possible=masks)

    @property
    def answers(self) -> Answers | None:
        """In place of `gold`, for queries of which all of several answers are true."""
        if self.target is None or self.target.counts is None:
            return None
        return Answers(self.target.counts, self.target.labels[0], self.target.shares)

    @answers.setter
    def answers(self, answers: Answers | None) -> None:
        if answers is not None:
            counts, labels, shares = Answers(*answers)
            self.target = Target(np.asarray(labels)[None], counts=counts, shares=shares)
        elif self.answers is not None:
            self.target = None

    @property
    def allowed(self) -> BoolArray | Masks | None:
        """(positions, labels) booleans: all that the first set may be. Or else all the masks."""
        if self.masks.keys() == {(0,)}:
            return self.masks[0,]
        return self.masks or None

    @allowed.setter
    def allowed(self, allowed: BoolArray | Masks | None) -> None:
        if allowed is None:
            self.masks = {}
        elif isinstance(allowed, dict):
            self.masks = allowed
        else:
            self.masks = {(0,): allowed}
