"""The protocol of features that read what the model itself made of the other instances.

Such a model searches twice. Its first pass has every feature but these, so both passes share one
batch and one set of weights.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds
from distrolearn.core.encoder import Encoder, Instances
from distrolearn.core.features import Features, Gradient, Scatter
from distrolearn.core.part import Part


class SecondPassEncoder(Encoder):
    """A part's own encoder, whose matrix is `Unread` until there has been a first pass.

    Attributes:
        reach: No feature of a token depends on one that lies more tokens than this away.
    """

    reach: int

    @abstractmethod
    def for_labels(self, names: Sequence[Label], *, extend: bool) -> Self:
        """An encoder that can read a first pass in these labels. It comes before `learn`."""

    @abstractmethod
    def folds(self, X: Instances, count: int) -> IntArray:
        """(instances,): a fold below `count` for each, such that few folds read one another."""

    @abstractmethod
    def read(self, X: Instances, first: LabelIds, folds: IntArray | None = None) -> Features:
        """The matrix, given the first pass's labels (tokens,), which are negative for none.

        With `folds`, an instance reads only those of its own fold.
        """


def reach_of(parts: Sequence[Part]) -> int:
    """The longest `reach` of their encoders, or 0 if none needs a second pass."""
    encoders = [part.features for part in parts]
    return max((own.reach for own in encoders if isinstance(own, SecondPassEncoder)), default=0)


@dataclass(slots=True)
class Unread(Features):
    """A matrix of zeros, which stands in during the first pass.

    Attributes:
        instances: What is to be read after it. A piece of a batch has none, and stays unread.
    """

    size: int
    instances: Instances | None = None

    def take(self, positions: IntArray | slice) -> "Unread":
        if isinstance(positions, slice):
            return Unread(len(range(self.size)[positions]))
        return Unread(len(positions))

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        def scatter(gradient: FloatArray) -> Gradient:
            return Gradient(weights[:0], np.zeros(0, np.int32))

        return np.zeros((self.size, weights.shape[1]), weights.dtype), scatter
