"""Rows of the user's own numbers, sparse or dense."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, Features, SparseFeatures
from distrolearn.features.column_names import places_of_columns
from distrolearn.features.rows import Matrix, Rows, values_of
from distrolearn.features.value_ranges import ValueRanges
from distrolearn.features.vectors import Standardiser, bounded

# A sparse column that is this many times the size of the median one would drown the rest. Counts
# and tf-idf weights seldom differ so much.
_DROWNING = 100
_SMALLEST = 1e-290  # The inverse of less could overflow.


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixEncoder(Encoder):
    """Brings rows to a mean squared length of 1, so that one learning rate suits any units.

    Attributes:
        names: Those of the columns, if training had a data frame.
        standardiser: For a dense matrix, centres and scales each column.
        scale: For a sparse one, multiplies all of it. That keeps its zeros, and any weighting of
            its columns such as tf-idf.
        odd_columns, odd_units: The sparse columns that are far larger than most or have no zeros,
            and what first brings them to the size of the others.
    """

    width: int = 0
    standardiser: Standardiser | None = None
    scale: float = 1.0
    names: Sequence[str] | None = None
    odd_columns: IntArray | None = None
    odd_units: Standardiser | None = None

    def __post_init__(self) -> None:
        if self.standardiser and len(self.standardiser.mean) != self.width:
            raise ValueError("the mean of the columns does not match their number")
        if self.names is not None and len(self.names) != self.width:
            raise ValueError("the names of the columns do not match their number")
        if not 0 < self.scale < np.inf:
            raise ValueError(f"the scale of the matrix must be positive, not {self.scale!r}")
        odd = np.zeros(0, int) if self.odd_columns is None else self.odd_columns
        count = len(self.odd_units.mean) if self.odd_units else 0
        if (
            odd.shape != (count,)
            or odd.dtype.kind != "i"
            or ((odd < 0) | (odd >= self.width)).any()
        ):
            raise ValueError("the odd columns do not match the matrix")

    @property
    def widths(self) -> dict[str, int]:
        return {"dense" if self.standardiser else "sparse": self.width}

    def feature_names(self) -> list[str | None]:
        """A data frame's, or else columns counted from 0, as numpy's are."""
        if self.names is not None:
            return list(self.names)
        return [f"column {index}" for index in range(self.width)]

    def learn(
        self, X: Rows | Matrix, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        matrix = values_of(X)
        _, width = matrix.shape
        if not width:
            raise ValueError("there is nothing to train on: X has no columns")
        if extend:
            return self, self.encode(X)
        new = type(self)(width=width, names=X.names if isinstance(X, Rows) else None)
        if isinstance(matrix, np.ndarray):
            new = replace(new, standardiser=Standardiser.of(matrix))
        else:
            odd_columns, odd_units = _odd_columns(matrix)
            new = replace(new, odd_columns=odd_columns, odd_units=odd_units)
            new = replace(new, scale=_inverse_length(new._evened(matrix)))  # noqa: SLF001
        return new, new.encode(X)

    def encode(self, X: Rows | Matrix) -> Batch:
        matrix = values_of(X)
        if isinstance(matrix, list):
            if matrix:
                raise ValueError("this classifier was trained on a matrix, but X holds texts")
            matrix = np.empty((0, self.width), np.float32)
        if self.names is not None and isinstance(X, Rows) and X.names is not None:
            places = places_of_columns(self.names, X.names)
            matrix = matrix if places is None else matrix[:, places]
        rows, width = matrix.shape
        if width != self.width:
            raise ValueError(f"X has {width} columns, but training had {self.width}")
        (name,) = self.widths
        return Batch(np.ones(rows, np.int64), {name: self._features(matrix)})

    def _features(self, X: Matrix) -> Features:
        if self.standardiser:
            dense = X if isinstance(X, np.ndarray) else X.toarray()
            return DenseFeatures(self.standardiser(dense))
        with np.errstate(over="ignore"):
            sparse = self._evened(X)
            values = bounded(sparse.data * self.scale)
        return SparseFeatures.from_rows(sparse.indptr, sparse.indices, values)

    def _evened(self, X: Matrix) -> Matrix:
        """The matrix in float64, with its odd columns in the units of the others."""
        from scipy.sparse import csr_array  # It is slow to import, and seldom needed.

        sparse = csr_array(X, dtype=np.float64)
        if self.odd_columns is None:
            return sparse
        origins, factors = self._units
        every_row = csr_array(np.ones((sparse.shape[0], 1)))
        shifted = sparse - every_row @ csr_array(origins[None])
        shifted.data *= factors[shifted.indices]
        return shifted

    @cached_property
    def _units(self) -> tuple[FloatArray, FloatArray]:
        """The origin and the factor of every column, both (width,)."""
        assert self.odd_units
        origins = np.zeros(self.width)
        factors = np.ones(self.width)
        origins[self.odd_columns] = self.odd_units.mean
        factors[self.odd_columns] = self.odd_units.scale
        return origins, factors


def _odd_columns(X: Matrix) -> tuple[IntArray, Standardiser] | tuple[None, None]:
    """The `odd_columns` of a sparse matrix and their `odd_units`, if it has any."""
    entries = X.tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if not entries.nnz:
        return None, None
    rows, width = X.shape
    ranges = ValueRanges.of(entries.indices, entries.data, width)
    # A column with no zeros loses nothing by being centred.
    is_shifted = (ranges.occurrences == rows) & (ranges.lowest < ranges.highest)
    origins = np.where(is_shifted, ranges.middle, 0)
    sizes = np.maximum(ranges.largest(origins), _SMALLEST)
    usual = np.quantile(sizes[ranges.occurrences > 0], 0.5, method="lower")
    odd = np.flatnonzero(is_shifted | (sizes > _DROWNING * usual))
    if not len(odd):
        return None, None
    return odd, Standardiser(origins[odd], usual / sizes[odd])


def _inverse_length(sparse: Matrix) -> float:
    """What brings the rows to a mean squared length of 1."""
    largest = np.abs(sparse.data).max(initial=0)
    if largest < _SMALLEST:
        return 1.0
    squares = np.square(sparse.data / largest).sum()  # Those of tiny values would underflow.
    return float(1 / (largest * np.sqrt(squares / sparse.shape[0])))
