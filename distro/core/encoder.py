"""The protocol by which inputs become batches."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch


class Encoder(ABC):
    """Numbers the features of some kind of input. An encoder never changes once it is made."""

    @property
    @abstractmethod
    def widths(self) -> Mapping[str, int]:
        """The number of features in each feature matrix that it makes."""

    @abstractmethod
    def learn(self, X: Any, gold: Array, *, extend: bool = False) -> tuple[Self, Batch]:
        """An encoder with these settings that knows the features of `X`, and `X` as a batch.

        Args:
            gold: (positions,) label ids, negative where there is none.
            extend: Keep what this encoder knows, with each feature's number unchanged.
        """

    @abstractmethod
    def encode(self, X: Any) -> Batch:
        """`X` as a batch. Features that were not learned are left out."""

    def keeping(self, name: str, kept: Array) -> Self | None:
        """An encoder with only the `kept` (booleans) features of one matrix, if it can drop any."""
        return None
