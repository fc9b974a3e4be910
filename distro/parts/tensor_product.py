"""DISTRO's parts, which score `w · vec(φ(x) ⊗ A[y₀] ⊗ … ⊗ A[yₖ])` (Srikumar and Manning)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from distrolearn.base.products import product_backward
from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Number, plain
from distrolearn.core.encoder import Encoder
from distrolearn.core.part import Backward, Operands, Parameter, Part, as_names, as_offsets

_StepBack = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
"""From the gradient of a contraction to those of its tensor and its vectors."""


class TensorProduct(Part):
    """A tensor product of any label vectors, with or without input features.

    The core's axes are those of the labels scored, then those of the labels given. Modes are
    contracted one at a time, so the product itself is never formed. Override `wire` to apply
    it elsewhere than at `offsets`.

    Args:
        scored: The label set of each label to score.
        given: The label set of each observed label.
        features: "sparse" or "dense" for the tokens' features, an `Encoder` such as
            `WordTemplates` for features of the part's own, or None for no input.
        offsets: The relative positions of the labels scored; (0, 0) joins two sets at one token.
        rate: Multiplies the learning rate of this part's weights.
    """

    def __init__(
        self,
        scored: str | Sequence[str] = "label",
        *,
        given: str | Sequence[str] = (),
        features: str | Encoder | None = None,
        offsets: Sequence[int] | None = None,
        rate: float = 1.0,
    ) -> None:
        features = plain(features)
        if not isinstance(features, str | Encoder | None):
            raise ValueError(
                f'features must be a name such as "sparse", an Encoder or None, not {features!r}'
            )
        if not Number(0).holds(rate):
            raise ValueError(f"rate must be a number from 0 up, not {rate!r}")
        self.scored = as_names(scored)
        self.given = as_names(given)
        self.features = features
        self.offsets = as_offsets(offsets, self.scored)
        self.rate = float(rate)

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        shape = tuple(dimensions[name] for name in self.scored + self.given)
        return {"core": Parameter(shape, rate=self.rate)}

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        tensor = operands.core
        given_steps = []
        for vector in reversed(operands.given):
            tensor, step = _contract_given(tensor, vector)
            given_steps.append(step)
        scored_steps = []
        for vectors in reversed(operands.scored):
            tensor, step = _contract_scored(tensor, vectors)
            scored_steps.append(step)

        def backward(residual: FloatArray) -> Operands:
            d_tensor = residual
            d_scored = []
            for step in reversed(scored_steps):
                d_tensor, d_vectors = step(d_tensor)
                d_scored.append(d_vectors)
            d_given = []
            for step in reversed(given_steps):
                d_tensor, d_vector = step(d_tensor)
                d_given.append(d_vector)
            if len(operands.core) != len(d_tensor):  # All sites share one core.
                d_tensor = d_tensor.sum(0, keepdims=True)
            return Operands(d_tensor, tuple(d_scored), tuple(d_given))

        return np.ascontiguousarray(tensor), backward


def _contract_given(tensor: FloatArray, vector: FloatArray) -> tuple[FloatArray, _StepBack]:
    """(sites, …, d) and each site's vector (sites, d) to (sites, …)."""

    def backward(d_result: FloatArray) -> tuple[FloatArray, FloatArray]:
        label_axes = tuple(range(1, d_result.ndim))
        d_vector = (d_result[..., None] * tensor).sum(label_axes)
        return np.einsum("n...,nd->n...d", d_result, vector), d_vector

    return np.einsum("n...d,nd->n...", tensor, vector), backward


def _contract_scored(tensor: FloatArray, vectors: FloatArray) -> tuple[FloatArray, _StepBack]:
    """(sites, …, d) and all vectors (labels, d) to (sites, labels, …).

    Modes are contracted from the last, so moving each new axis to the front leaves them in order.
    """
    if len(tensor) == 1:
        return _contract_shared(tensor, vectors)
    labels, dimension = vectors.shape
    last = tensor.ndim - 1
    rows = tensor.reshape(-1, dimension)

    def backward(d_result: FloatArray) -> tuple[FloatArray, FloatArray]:
        d_product = d_result.transpose(0, *range(2, last + 1), 1)
        d_rows, d_vectors = product_backward(d_product.reshape(-1, labels), rows, vectors)
        return d_rows.reshape(tensor.shape), d_vectors

    product = (rows @ vectors.T).reshape(*tensor.shape[:-1], labels)
    return product.transpose(0, last, *range(1, last)), backward


def _contract_shared(tensor: FloatArray, vectors: FloatArray) -> tuple[FloatArray, _StepBack]:
    """The same for one site, where the product taken the other way needs no transposing."""
    labels, dimension = vectors.shape
    rows = tensor.reshape(-1, dimension)

    def backward(d_result: FloatArray) -> tuple[FloatArray, FloatArray]:
        d_vectors, d_rows = product_backward(d_result.reshape(labels, len(rows)), vectors, rows)
        return d_rows.reshape(tensor.shape), d_vectors

    return (vectors @ rows.T).reshape(1, labels, *tensor.shape[1:-1]), backward
