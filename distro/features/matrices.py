"""Rows of the user's own numbers, sparse or dense."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, Features, SparseFeatures
from distrolearn.features.rows import Matrix, Rows, values_of
from distrolearn.features.vectors import Standardiser


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixEncoder(Encoder):
    """Brings rows to a mean squared length of 1, so that one learning rate suits any units.

    Attributes:
        standardiser: For a dense matrix, centres and scales each column.
        scale: For a sparse one, multiplies all of it. That keeps its zeros, and any weighting of
            its columns such as tf-idf.
    """

    width: int = 0
    standardiser: Standardiser | None = None
    scale: float = 1.0

    def __post_init__(self) -> None:
        if self.standardiser and len(self.standardiser.mean) != self.width:
            raise ValueError("the mean of the columns does not match their number")
        if not 0 < self.scale < np.inf:
            raise ValueError(f"the scale of the matrix must be positive, not {self.scale!r}")

    @property
    def widths(self) -> dict[str, int]:
        return {"dense" if self.standardiser else "sparse": self.width}

    def feature_names(self) -> list[str | None]:
        """Columns count from 0, as numpy's do."""
        return [f"column {index}" for index in range(self.width)]

    def learn(
        self, X: Rows | Matrix, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        X = values_of(X)
        rows, width = X.shape
        if not width:
            raise ValueError("there is nothing to train on: X has no columns")
        if extend:
            new = self
        elif isinstance(X, np.ndarray):
            new = replace(self, width=width, standardiser=Standardiser.of(X), scale=1.0)
        else:
            length = float(np.sqrt(np.square(X.data, dtype=np.float64).sum() / rows))
            new = replace(self, width=width, standardiser=None, scale=1 / (length or 1))
        return new, new.encode(X)

    def encode(self, X: Rows | Matrix) -> Batch:
        X = values_of(X)
        if isinstance(X, list):
            if X:
                raise ValueError("this classifier was trained on a matrix, but X holds texts")
            X = np.empty((0, self.width), np.float32)
        rows, width = X.shape
        if width != self.width:
            raise ValueError(f"X has {width} columns, but training had {self.width}")
        (name,) = self.widths
        return Batch(np.ones(rows, np.int64), {name: self._features(X)})

    def _features(self, X: Matrix) -> Features:
        if self.standardiser:
            dense = X if isinstance(X, np.ndarray) else X.toarray()
            return DenseFeatures(self.standardiser(dense))
        from scipy.sparse import csr_array  # It is slow to import, and seldom needed.

        sparse = csr_array(X)
        return SparseFeatures.from_rows(sparse.indptr, sparse.indices, sparse.data * self.scale)
