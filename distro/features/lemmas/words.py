"""Words with their tags, as the rules for lemmas take them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.features.lemmas.casing import LOWER, casing_of, fold
from distrolearn.features.lemmas.letters import Letters, letters_of

TagSet: TypeAlias = tuple[str, ...]
"""The tags of one word, of which the coarse one is first. There may be none."""


class Words:
    """Words in normal form C, none of which is empty or holds a line break.

    Attributes:
        lemmas: One for each, in training.
    """

    def __init__(
        self, forms: Sequence[str], tags: Sequence[TagSet], lemmas: Sequence[str] = ()
    ) -> None:
        self.forms = forms
        self.tags = tags
        self.lemmas = lemmas

    @cached_property
    def folded(self) -> list[str]:
        """The forms as edits see them."""
        return fold("\n".join(self.forms)).split("\n")

    @cached_property
    def letters(self) -> Letters:
        """Those of `folded`."""
        return letters_of(self.folded)

    @cached_property
    def casings(self) -> IntArray:
        """(words,)."""
        casings = np.full(len(self.forms), LOWER)
        are_lower = np.fromiter(map(str.islower, self.forms), np.bool_, len(self.forms))
        others = np.flatnonzero(~are_lower)
        casings[others] = [casing_of(self.forms[word]) for word in others.tolist()]
        return casings
