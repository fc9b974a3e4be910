"""The encoder for inputs that come as the keys of their features."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, Keys, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import NO_BUNDLES, SparseFeatures, of_width
from distrolearn.features.hashing import GrowingTable, KeyTable


@dataclass(frozen=True, eq=False)
class KeyEncoder(Encoder):
    """Numbers keys (positions, templates), and makes each position an instance."""

    table: KeyTable = field(default_factory=KeyTable)

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.table)}

    def learn(self, X: Keys, gold: LabelIds, *, extend: bool = False) -> tuple[Self, Batch]:
        table = GrowingTable(self.table if extend else KeyTable())
        # A template at a time, since the table makes room as if all that it is given were new.
        numbers = np.column_stack([table.add(np.ascontiguousarray(keys)) for keys in X.T])
        return replace(self, table=table.table()), _batch(numbers, len(table))

    def encode(self, X: Keys) -> Batch:
        return _batch(self.table.find(X.ravel()).reshape(X.shape), len(self.table))

    def keeping(self, name: str, kept: BoolArray) -> Self:
        return replace(self, table=self.table.keeping(kept))


def _batch(numbers: IntArray, width: int) -> Batch:
    no_members = np.empty((len(numbers), 0), np.int32)
    features = of_width(SparseFeatures(NO_BUNDLES, no_members, numbers), width)
    return Batch(np.ones(len(numbers), np.int64), {"sparse": features})
