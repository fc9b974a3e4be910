"""Tokens as runs of graphemes."""

from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.types import BoolArray, IntArray, LabelIds
from distrolearn.features.text.conventions import JOIN, SENTENCE_END
from distrolearn.features.text.graphemes import PAGE_BREAK, Graphemes, read_graphemes


class Tokens(NamedTuple):
    """Consecutive tokens of a text.

    Attributes:
        bounds: (tokens + 1,) each one's first grapheme, then one past the last's last.
        ends_sentence: (tokens,).
    """

    text: str
    graphemes: Graphemes
    bounds: IntArray
    ends_sentence: BoolArray

    @classmethod
    def of(cls, text: str, graphemes: Graphemes, bounds: IntArray, labels: LabelIds) -> Self:
        """From the bounds (runs + 1,) of smaller runs, and the label (runs,) after each."""
        (lasts,) = np.nonzero(labels != JOIN)
        token_bounds = np.append(bounds[0], bounds[lasts + 1])
        return cls(text, graphemes, token_bounds, labels[lasts] == SENTENCE_END)

    @classmethod
    def apart(cls, forms: list[str]) -> Self:
        """Some forms, each as a sentence of one token."""
        text = PAGE_BREAK.join(forms)
        graphemes = read_graphemes(text)
        bounds = graphemes.starts.searchsorted(offsets_of(lengths_of(forms) + len(PAGE_BREAK)))
        return cls(text, graphemes, bounds, np.ones(len(forms), np.bool_))

    @property
    def starts(self) -> IntArray:
        """(tokens,) offsets into the text."""
        return self.graphemes.starts[self.bounds[:-1]]

    @property
    def ends(self) -> IntArray:
        """(tokens,)."""
        return self.graphemes.ends[self.bounds[1:] - 1]

    def spellings(self, tokens: IntArray) -> list[str]:
        """These tokens as the text has them."""
        starts = self.graphemes.starts[self.bounds[tokens]].tolist()
        ends = self.graphemes.ends[self.bounds[tokens + 1] - 1].tolist()
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]
