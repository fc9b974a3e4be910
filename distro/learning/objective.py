"""What an optimiser is handed at each step: the loss and gradient of one minibatch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.threads import Team
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.bound_part import Gradients, Terms, Weights
from distrolearn.core.features import Gradient
from distrolearn.core.summing import Term, add_into, add_terms, as_gradient
from distrolearn.learning.problem import Piece, Problem

Frozen = Mapping[str, bool | BoolArray]
"""For some weights, True, or booleans that mark the rows that must not change."""

Support = Mapping[str, BoolArray]
"""For some weights, booleans of their shape that mark those which may differ from 0."""

_MOST_TERMS = 8  # More are summed as they come, or all the data's gradients would be held at once.


@dataclass(slots=True)
class Objective:
    """The summed loss of a minibatch, as a function of the weights.

    Attributes:
        instances: The indices of all instances that this epoch learns from.
        alpha, decays, frozen, support: As the stage sets them.
        team: The threads that share the step.
        pieces: The minibatch. A large one is in several, whose gradients are summed in order.
        memo: For an optimiser to keep work in. On all the data, it lasts for the whole stage.
    """

    problem: Problem
    instances: IntArray
    alpha: float
    decays: bool
    frozen: Frozen
    support: Support
    team: Team
    pieces: Sequence[Piece]
    memo: dict[str, Any] = field(default_factory=dict)

    def __call__(self, weights: Weights) -> tuple[float, Gradients]:
        """The loss and its gradients, without weight decay and without what is frozen."""
        loss, terms = self.in_terms(weights)
        return loss, {key: as_gradient(term) for key, term in terms.items()}

    def in_terms(self, weights: Weights) -> tuple[float, Terms]:
        """The same, with sparse gradients that may be yet to be summed by row."""
        team = self.team if self.problem.thread_safe else Team()
        total = 0.0
        terms: dict[str, list[Term]] = {}
        for loss, gradients in team.map(partial(self._evaluate, weights), self.pieces):
            total += loss
            for key, gradient in gradients.items():
                own = terms.setdefault(key, [])
                if len(own) == _MOST_TERMS:
                    own[:] = [as_gradient(add_terms(own, weights[key]))]
                own.append(gradient)
        return total, {key: add_terms(own, weights[key]) for key, own in terms.items()}

    def add_gradients(self, weights: Weights, totals: Weights) -> float:
        """Add the gradients to arrays like the weights, and return the loss.

        On all the data this is the faster way. It also fills the cells that are not `free`.
        """
        if "runs" not in self.memo:
            instances = np.concatenate([piece.instances for piece in self.pieces])
            self.memo["runs"] = self.problem.for_many_passes(instances)
        team = self.team if self.problem.thread_safe else Team()
        total = 0.0
        for loss, terms in team.map(partial(self._all_terms, weights), self.memo["runs"]):
            total += loss
            for key in totals.keys() & terms.keys():
                add_into(totals[key], terms[key])
        return total

    @property
    def share(self) -> float:
        """The minibatch's share of the epoch's instances."""
        return sum(len(piece.instances) for piece in self.pieces) / len(self.instances)

    @property
    def keys(self) -> list[str]:
        """The weights that may change."""
        return [key for key in self.problem.scorer.parameters if self.frozen.get(key) is not True]

    def is_by_feature(self, key: str) -> bool:
        """Whether these weights have a row for each feature."""
        return key in self.problem.scorer.matrices

    def rate(self, key: str) -> float:
        """What multiplies the learning rate of these weights."""
        return self.problem.scorer.parameters[key].rate

    def decay(self, key: str) -> float:
        """The `λ` of these weights' term `λ / 2 · ‖w‖²` in the loss of a whole epoch."""
        if not self.decays:
            return 0.0
        own = self.problem.scorer.parameters[key].decay
        return float(self.problem.learner.l2 if own is None else own)

    def l1(self, key: str) -> float:
        """The `λ` of their term `λ · ‖w‖₁`. Weights that have a decay of their own have none."""
        has_own_decay = self.problem.scorer.parameters[key].decay is not None
        return self.problem.learner.l1 if self.decays and not has_own_decay else 0.0

    def free(self, key: str) -> BoolArray | None:
        """Booleans like these weights, which mark those that may change. None stands for all."""
        frozen = self.frozen.get(key)
        support = self.support.get(key)
        if not isinstance(frozen, np.ndarray):
            return support
        shape = self.problem.scorer.parameters[key].shape
        free = np.ones(shape, np.bool_) if support is None else support.copy()
        free[frozen] = False
        return free

    def with_decay(self, key: str, array: FloatArray, gradient: Gradient | None) -> FloatArray:
        """The gradient shaped like the array, with this minibatch's share of the decay's."""
        values = np.asarray(array * (self.share * self.decay(key)))
        if gradient is not None:
            gradient.add_to(values)
        frozen = self.frozen.get(key)
        if isinstance(frozen, np.ndarray):
            values[frozen] = 0
        return values

    def _all_terms(self, weights: Weights, piece: Piece) -> tuple[float, Terms]:
        problem = self.problem
        with Renumbering(piece.instances):
            graph, backward = problem.scorer.forward_to_terms(weights, piece.batch, piece.dropout)
            loss, residuals = problem.learner(problem.structure, graph, self.alpha)
        if not math.isfinite(loss):
            raise problem.fault(weights, self.instances)
        return loss, backward(residuals)

    def _evaluate(self, weights: Weights, piece: Piece) -> tuple[float, Terms]:
        loss, gradients = self._all_terms(weights, piece)
        for key in self.support.keys() & gradients.keys():
            values, rows = as_gradient(gradients[key])
            support = self.support[key] if rows is None else self.support[key].take(rows, 0)
            gradients[key] = Gradient(values * support.reshape(values.shape), rows)
        if not self.frozen:
            return loss, gradients
        free = [key for key in gradients if self.frozen.get(key) is not True]
        return loss, {key: self._without_frozen_rows(key, gradients[key]) for key in free}

    def _without_frozen_rows(self, key: str, term: Term) -> Term:
        frozen = self.frozen.get(key)
        if not isinstance(frozen, np.ndarray):
            return term
        gradient = as_gradient(term)
        rows = np.arange(len(frozen), dtype=np.int32) if gradient.rows is None else gradient.rows
        free = ~frozen[rows]
        return Gradient(gradient.values[free], rows[free])
