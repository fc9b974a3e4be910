"""Words with their tags, as the encoder of lemmas takes them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.features.lemmas.casing import casing_of, fold
from distrolearn.features.lemmas.letters import Letters, letters_of

Tagged = tuple[str, ...]
"""A word in normal form C, and then any tags, of which the coarse one is first."""


class Words:
    """Tagged words, each of which is an instance by itself.

    Attributes:
        lemmas: One for each, in training.
    """

    def __init__(self, tagged: Sequence[Tagged], lemmas: Sequence[str] = ()) -> None:
        self.tagged = tagged
        self.lemmas = lemmas
        self.forms = [word[0] for word in tagged]

    @cached_property
    def folded(self) -> list[str]:
        """The forms as edits see them."""
        return list(map(fold, self.forms))

    @cached_property
    def letters(self) -> Letters:
        """Those of `folded`."""
        return letters_of(self.folded)

    @cached_property
    def casings(self) -> IntArray:
        """(words,)."""
        return np.array(list(map(casing_of, self.forms)), np.int64)
