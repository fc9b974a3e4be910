"""Features that are rows of a table of vectors, which many positions may share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distrolearn.base.grouping import sum_by_group
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.features import Features, Gradient, Scatter
from distrolearn.features.vectors import Standardiser

_ROWS_TO_STANDARDISE_BY = 20_000
_VALUES_OF_A_BYTE = 256


def standardiser_of(table: FloatArray, rows: IntArray) -> Standardiser:
    """The one that suits these rows, by an even sample of them."""
    sample = rows[:: len(rows) // _ROWS_TO_STANDARDISE_BY + 1]
    return Standardiser.of(table[sample].astype(np.float32))


@dataclass(slots=True)
class VectorRows(Features):
    """The `rows` (positions,) of a table that may be on disk, read a minibatch at a time."""

    table: FloatArray
    rows: IntArray
    standardiser: Standardiser

    def take(self, positions: IntArray | slice) -> Self:
        return replace(self, rows=self.rows[positions])

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        # All the arcs into a word share its row, which is multiplied only once.
        distinct, places = np.unique(self.rows, return_inverse=True)
        values = self.table[distinct].astype(np.float32)
        values -= self.standardiser.mean.astype(np.float32)
        scale = self.standardiser.scale.astype(np.float32)
        if dropout:  # A byte for each draw takes a fraction of the time that a float does.
            draws = np.frombuffer(np.random.default_rng(seed).bytes(values.size), np.uint8)
            dropped = int(dropout * _VALUES_OF_A_BYTE)
            values *= draws.reshape(values.shape) >= dropped
            scale /= 1 - dropped / _VALUES_OF_A_BYTE
        values *= scale

        def scatter(gradient: FloatArray) -> Gradient:
            return Gradient(values.T @ sum_by_group(gradient, places, len(distinct)))

        return (values @ weights)[places], scatter
