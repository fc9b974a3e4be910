"""Training on some sentences without their context.

The other features must do by themselves in the first pass, and on a sentence that comes alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.features import Features, Scatter, SparseFeatures
from distrolearn.features.hashing import mix

_SHARE_DROPPED = 0.25
_HIGHEST_DROPPED_KEY = np.uint64(_SHARE_DROPPED * 2**64)


@dataclass(slots=True)
class DroppedBySentence(Features):
    """Features whose dropout, whatever the model's rate, takes whole sentences at each step.

    Attributes:
        features: With only `singles`.
        sentences: (positions,): the number of each one's sentence.
    """

    features: SparseFeatures
    sentences: IntArray

    def take(self, positions: IntArray | slice) -> "DroppedBySentence":
        return DroppedBySentence(self.features.take(positions), self.sentences[positions])

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        keys = np.asarray(mix(self.sentences.astype(np.uint64), seed))
        kept = self.features.take(slice(None))
        kept.singles = np.where(keys[:, None] < _HIGHEST_DROPPED_KEY, np.int32(-1), kept.singles)
        return kept.gather(weights)

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        return self.features.project(weights, memo)
