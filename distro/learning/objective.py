"""What an optimiser is handed at each step: the loss and gradient of one minibatch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.bound_part import Dropout, Gradients, Weights
from distrolearn.core.features import Gradient
from distrolearn.learning.problem import Piece, Problem

Frozen = Mapping[str, bool | BoolArray]
"""For some weights, True, or booleans that mark the rows that must not change."""


@dataclass(slots=True)
class Objective:
    """The summed loss of a minibatch, as a function of the weights.

    Attributes:
        instances: The indices of all instances that this epoch learns from.
        alpha, decays, frozen: As the stage sets them.
        pieces: The minibatch. It is in several only if it is too large to score at once.
    """

    problem: Problem
    instances: IntArray
    alpha: float
    decays: bool
    frozen: Frozen
    pieces: Sequence[Piece]
    dropout: Dropout

    def __call__(self, weights: Weights) -> tuple[float, Gradients]:
        """The loss and its gradients, without weight decay and without what is frozen."""
        total = 0.0
        summed: Gradients = {}
        for piece in self.pieces:
            loss, gradients = self._evaluate(weights, piece)
            total += loss
            for key, gradient in gradients.items():
                if key in summed:
                    values = _densified(summed[key], np.zeros_like(weights[key]))
                    summed[key] = Gradient(_densified(gradient, values))
                elif self.frozen.get(key) is not True:
                    summed[key] = gradient
        if not self.frozen:
            return total, summed
        return total, {key: self._without_frozen_rows(key, own) for key, own in summed.items()}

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

    def with_decay(self, key: str, array: FloatArray, gradient: Gradient | None) -> FloatArray:
        """The gradient shaped like the array, with this minibatch's share of the decay's."""
        values = np.asarray(array * (self.share * self.decay(key)))
        if gradient is not None:
            _densified(gradient, values)
        frozen = self.frozen.get(key)
        if isinstance(frozen, np.ndarray):
            values[frozen] = 0
        return values

    def _evaluate(self, weights: Weights, piece: Piece) -> tuple[float, Gradients]:
        problem = self.problem
        with Renumbering(piece.instances):
            graph, backward = problem.scorer.forward(weights, piece.batch, *self.dropout)
            loss, residuals = problem.learner(problem.structure, graph, self.alpha)
        if not math.isfinite(loss):
            raise problem.fault(weights, self.instances)
        return loss, backward(residuals)

    def _without_frozen_rows(self, key: str, gradient: Gradient) -> Gradient:
        frozen = self.frozen.get(key)
        if not isinstance(frozen, np.ndarray):
            return gradient
        rows = np.arange(len(frozen), dtype=np.int32) if gradient.rows is None else gradient.rows
        free = ~frozen[rows]
        return Gradient(gradient.values[free], rows[free])


def _densified(gradient: Gradient, into: FloatArray) -> FloatArray:
    """Add a gradient to an array shaped like its weights, and return that."""
    if gradient.rows is None:
        into += gradient.values.reshape(into.shape)
    else:
        into[gradient.rows] += gradient.values.reshape(len(gradient.rows), *into.shape[1:])
    return into
