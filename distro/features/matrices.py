"""Rows of the user's own numbers, sparse or dense."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, Features, SparseFeatures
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

    def feature_names(self) -> list[str]:
        """Columns count from 0, as numpy's do."""
        return [f"column {index}" for index in range(self.width)]

    def learn(self, X: Any, gold: Array, *, extend: bool = False) -> tuple[Self, Batch]:
        if not X.shape[1]:
            raise ValueError("there is nothing to train on: X has no columns")
        if extend:
            new = self
        elif isinstance(X, np.ndarray):
            new = replace(self, width=X.shape[1], standardiser=Standardiser.of(X), scale=1.0)
        else:
            length = np.sqrt(np.square(X.data, dtype=np.float64).sum() / X.shape[0])
            new = replace(self, width=X.shape[1], standardiser=None, scale=1 / float(length or 1))
        return new, new.encode(X)

    def encode(self, X: Any) -> Batch:
        if isinstance(X, list):
            if X:
                raise ValueError("this classifier was trained on a matrix, but X holds texts")
            X = np.empty((0, self.width), np.float32)
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, but training had {self.width}")
        features: Features
        if self.standardiser:
            dense = X if isinstance(X, np.ndarray) else X.toarray()
            features = DenseFeatures(self.standardiser(dense))
        else:
            from scipy.sparse import csr_array

            rows = csr_array(X)
            features = SparseFeatures.from_rows(rows.indptr, rows.indices, rows.data * self.scale)
        return Batch(np.ones(X.shape[0], np.int64), dict.fromkeys(self.widths, features))
