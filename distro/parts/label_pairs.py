"""The part that joins every two labels of a multi-label model."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring


class LabelPairs(Part):
    """For each pair of an instance's binary positions, a weight that counts if the two agree.

    With a bias for each position, that can express any table over the pair. It is the fully
    joined multi-label model of Ghamrawi and McCallum (2005).

    Args:
        labels: The number of positions that every instance has.
        rate: Multiplies the learning rate.
    """

    scored = ("label", "label")

    def __init__(self, labels: int, *, rate: float = 1.0) -> None:
        self.labels = labels
        self.rate = rate

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        # With a row for each pair, AdaGrad gives each its own rate.
        return {"agreement": Parameter((math.comb(self.labels, 2), 1), rate=self.rate)}

    def wire(self, batch: Batch) -> Wiring:
        positions = batch.offsets[:-1, None, None] + self.pairs  # (instances, pairs, 2)
        return Wiring(positions.reshape(-1, 2), values=len(batch.lengths))

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        agreement = operands.dense["agreement"]  # (pairs, 1)
        instances = operands.values
        tables = agreement[:, :, None] * np.eye(2, dtype=agreement.dtype)

        def backward(residual: FloatArray) -> Operands:
            d_tables = residual.reshape(instances, *tables.shape).sum(0)
            d_agreement = d_tables[:, 0, 0] + d_tables[:, 1, 1]
            return Operands(dense={"agreement": d_agreement[:, None]})

        return np.tile(tables, (instances, 1, 1)), backward

    @cached_property
    def pairs(self) -> IntArray:
        """(pairs, 2): the two positions of each, within an instance."""
        return np.column_stack(np.triu_indices(self.labels, 1))
