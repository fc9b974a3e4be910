"""A padded batch of chains, as the layer hands it to the code that searches it.

Tensors keep the caller's order of axes, which docstrings write as `grid`: (sentences, positions) or
(positions, sentences). A sentence's *tokens* are its positions at which the mask is on.
"""

from typing import NamedTuple

from torch import Tensor

from distrolearn.base.types import IntArray


class Scores(NamedTuple):
    """The score tables of a batch, or the gradients for them. They share a precision."""

    emissions: Tensor  # (*grid, L)
    transitions: Tensor  # (L, L), indexed [previous, next].
    start: Tensor  # (L,)
    end: Tensor  # (L,)


class Tokens(NamedTuple):
    """What the kernels read of the mask and the tags: sentences end to end, on the host."""

    places: IntArray  # (tokens,): where each lies in the flattened grid.
    lengths: IntArray  # (sentences,), none of them 0.
    tags: IntArray | None = None  # (tokens,)


class Chains(NamedTuple):
    """The arguments of a call, once they are checked."""

    scores: Scores
    batch_first: bool
    mask: Tensor  # (*grid), of any type.
    tokens: Tokens | None  # None if values cannot be read, as in a trace.
    tags: Tensor | None = None  # (*grid): a path through each sentence.

    def swapped(self, tensor: Tensor) -> Tensor:
        """From the caller's order of axes to sentences first, or back."""
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def by_sentence(self, tensor: Tensor) -> Tensor:
        """Tags or a mask with sentences first, on the device of the scores."""
        return self.swapped(tensor).to(self.scores.emissions.device)

    def is_token(self) -> Tensor:
        """The mask as booleans (sentences, positions)."""
        return self.by_sentence(self.mask) != 0
