"""The number of epochs that "auto" stands for."""

import math
from typing import Literal, NamedTuple, TypeAlias

Epochs: TypeAlias = int | Literal["auto"]


class AutoEpochs(NamedTuple):
    """`effort / √size` epochs, from `fewest` to `most`: more data needs fewer passes."""

    effort: float
    fewest: int
    most: int

    def resolve(self, epochs: Epochs, size: int) -> int:
        """The user's number, or for "auto" the one that suits so many tokens or rows."""
        if epochs != "auto":
            return epochs
        unbounded = round(self.effort / math.sqrt(max(size, 1)))
        return min(max(unbounded, self.fewest), self.most)
