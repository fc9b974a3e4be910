"""Features for multi-label models, in which a row has a position for each label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray, Token
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder, Instances
from distrolearn.core.features import DenseFeatures, Features, Gradient, Scatter
from distrolearn.core.targets import UNKNOWN
from distrolearn.features.rows import Rows


class RepeatedRows(Instances):
    """Rows as instances of `labels` positions each."""

    def __init__(self, rows: Rows, labels: int) -> None:
        self.rows = rows
        self.labels = labels
        self.lengths = np.full(len(rows), labels, np.int64)

    def tokens(self) -> Sequence[Token]:
        return [row for row in self.rows.tokens() for _ in range(self.labels)]


@dataclass(frozen=True, eq=False)
class PerLabelEncoder(Encoder):
    """Gives each label its own copy of a row's features, and under "bias" of a constant.

    Attributes:
        inner: The encoder of the rows.
        labels: The number of labels.
    """

    inner: Encoder
    labels: int

    @property
    def widths(self) -> dict[str, int]:
        of_a_row = {**self.inner.widths, "bias": 1}
        return {name: width * self.labels for name, width in of_a_row.items()}

    @property
    def rows_per_feature(self) -> int:  # type: ignore[override]
        return self.labels

    def learn(self, X: RepeatedRows, gold: IntArray, *, extend: bool = False) -> tuple[Self, Batch]:
        no_single_label = np.full(len(X.rows), UNKNOWN, np.int32)
        inner, rows = self.inner.learn(X.rows, no_single_label, extend=extend)
        return replace(self, inner=inner), self._repeated(rows)

    def encode(self, X: RepeatedRows) -> Batch:
        if not isinstance(X, RepeatedRows):
            raise ValueError("this Model takes its rows from a MultiLabelClassifier: call that")
        return self._repeated(self.inner.encode(X.rows))

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        if name == "bias":
            return None
        inner = self.inner.keeping(name, kept[:: self.labels])
        return None if inner is None else replace(self, inner=inner)

    def _repeated(self, rows: Batch) -> Batch:
        matrices = {**rows.features, "bias": DenseFeatures(np.ones((rows.size, 1), np.float32))}
        features: dict[str, Features] = {
            name: _PerLabel(matrix, self.labels) for name, matrix in matrices.items()
        }
        return Batch(np.full(rows.size, self.labels, np.int64), features)


@dataclass(slots=True)
class _PerLabel(Features):
    """The Kronecker product of a matrix (rows, features) and the identity (labels, labels).

    It is never formed: one product of the matrix with the weights serves all labels.
    """

    matrix: Features
    labels: int

    def take(self, positions: IntArray | slice) -> "_PerLabel":
        """The positions must be those of whole rows, as a batch takes them."""
        if isinstance(positions, slice):
            rows = slice(positions.start // self.labels, positions.stop // self.labels)
            return _PerLabel(self.matrix.take(rows), self.labels)
        return _PerLabel(self.matrix.take(positions[:: self.labels] // self.labels), self.labels)

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        width = weights.shape[1]
        side_by_side = weights.reshape(-1, self.labels * width)
        by_row, scatter_by_row = self.matrix.gather(side_by_side, dropout, seed)

        def scatter(gradient: FloatArray) -> Gradient:
            values, features = scatter_by_row(gradient.reshape(by_row.shape))
            if features is not None:
                copies = np.arange(self.labels, dtype=features.dtype)
                features = (features[:, None] * self.labels + copies).ravel()
            return Gradient(values.reshape(-1, width), features)

        return by_row.reshape(-1, width), scatter
