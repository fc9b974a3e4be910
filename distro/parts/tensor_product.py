"""DISTRO's parts, which score `w · vec(φ(x) ⊗ A[y₀] ⊗ … ⊗ A[yₖ])` (Srikumar and Manning)."""

from collections.abc import Mapping, Sequence

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.part import Backward, Operands, Parameter, Part, as_names, as_offsets


class TensorProduct(Part):
    """A tensor product of any label vectors, with or without input features.

    The core's axes are those of the labels scored, then those of the labels given. Modes are
    contracted one at a time, so the product itself is never formed. Override `wire` to apply
    it elsewhere than at `offsets`.

    Args:
        scored: The label set of each label to score.
        given: The label set of each observed label.
        features: "sparse" or "dense" for the tokens' features, or None for no input.
        offsets: The relative positions of the labels scored; (0, 0) joins two sets at one token.
        rate: Multiplies the learning rate of this part's weights.
    """

    def __init__(
        self,
        scored: str | Sequence[str] = "label",
        *,
        given: str | Sequence[str] = (),
        features: str | None = None,
        offsets: Sequence[int] | None = None,
        rate: float = 1.0,
    ) -> None:
        self.scored, self.given = as_names(scored), as_names(given)
        self.features, self.rate = features, rate
        self.offsets = as_offsets(offsets, self.scored)
        if not isinstance(features, str | None):
            raise ValueError(f'features must be a name such as "sparse", or None, not {features!r}')
        if not 0 <= rate < np.inf:
            raise ValueError(f"rate must be a number from 0 up, not {rate!r}")

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        shape = tuple(dimensions[name] for name in self.scored + self.given)
        return {"core": Parameter(shape, rate=self.rate)}

    def score(self, operands: Operands) -> tuple[Array, Backward]:
        tensor, order = operands.core, len(operands.scored)
        before_given, before_scored = [], []
        for vector in reversed(operands.given):
            before_given.append(tensor)
            tensor = np.einsum("n...d,nd->n...", tensor, vector)
        for vectors in reversed(operands.scored):
            # Each new axis of labels moves to the front, so that they end up in order.
            before_scored.append(tensor.reshape(-1, vectors.shape[1]))
            tensor = (before_scored[-1] @ vectors.T).reshape(*tensor.shape[:-1], len(vectors))
            tensor = tensor.transpose(0, order, *range(1, order))

        def backward(residual: Array) -> Operands:
            d_scored, d_given = [], []
            for vectors, before in zip(operands.scored, reversed(before_scored), strict=True):
                residual = residual.transpose(0, *range(2, order + 1), 1)
                flat = residual.reshape(-1, len(vectors))
                d_scored.append(flat.T @ before)
                residual = (flat @ vectors).reshape(*residual.shape[:-1], vectors.shape[1])
            for vector, before in zip(operands.given, reversed(before_given), strict=True):
                d_given.append((residual[..., None] * before).sum(tuple(range(1, residual.ndim))))
                residual = np.einsum("n...,nd->n...d", residual, vector)
            if len(operands.core) != len(residual):
                residual = residual.sum(0, keepdims=True)
            return Operands(residual, tuple(d_scored), tuple(d_given))

        return np.ascontiguousarray(tensor), backward
