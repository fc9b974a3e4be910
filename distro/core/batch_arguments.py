"""The arguments of `Batch`, of which several are shorthands for its target and its masks."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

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


@dataclass(eq=False, init=False)
class _Fields:
    """What `dataclasses.replace` copies of a batch."""

    lengths: IntArray
    features: dict[str, Features]
    columns: dict[str, Array]
    gold: IntArray | None
    candidates: dict[int, BoolArray]
    answers: Answers | None
    weights: FloatArray | None
    costs: FloatArray | None
    allowed: BoolArray | Masks | None
    shortlist: Shortlist | None


class BatchArguments(_Fields):
    """Keeps `gold`, `candidates` and `answers` in `target`, and `allowed` in `masks`.

    The rest of the core reads only those two.
    """

    def __init__(
        self,
        lengths: IntArray,
        features: dict[str, Features] | None = None,
        columns: dict[str, Array] | None = None,
        gold: IntArray | None = None,
        candidates: dict[int, BoolArray] | None = None,
        answers: Answers | None = None,
        weights: FloatArray | None = None,
        costs: FloatArray | None = None,
        allowed: BoolArray | Masks | None = None,
        shortlist: Shortlist | None = None,
    ) -> None:
        self.lengths = lengths
        self.features = {} if features is None else features
        self.columns = {} if columns is None else columns
        self.weights = weights
        self.costs = costs
        self.shortlist = shortlist
        self.target: Target | None = None
        self.masks: Masks = {}
        # These may be given before the gold that they narrow.
        self._early_candidates = {} if candidates is None else candidates
        if gold is not None:
            self.gold = gold
        if answers is not None:
            self.answers = answers
        if allowed is not None:
            self.allowed = allowed

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. An earlier release kept the shorthands themselves."""
        if "target" in state:
            vars(self).update(state)
        else:
            BatchArguments.__init__(self, *(state[field.name] for field in fields(self)))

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
        return self._early_candidates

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
