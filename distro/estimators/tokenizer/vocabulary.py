"""The words of a treebank, as evidence that what is left of a token without clitics is a word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.types import BoolArray, Keys
from distrolearn.features.hashing import KeyTable

_SEVERAL = 0


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words, and in `sources` (words,) the form of the tokens that hold each, if they agree."""

    words: KeyTable
    sources: Keys

    def __post_init__(self) -> None:
        if self.sources.shape != (len(self.words),) or not len(self.words):
            raise ValueError("its vocabulary is malformed")

    @classmethod
    def learn(cls, words: Keys, forms: Keys) -> Self:
        """From each word's key (words,), and that of its token."""
        distinct, firsts, numbers = np.unique(words, return_index=True, return_inverse=True)
        sources = forms[firsts]
        sources[numbers[forms != sources[numbers]]] = _SEVERAL
        return cls(KeyTable(distinct, exact=True), sources)

    def knows(self, words: Keys, forms: Keys) -> BoolArray:
        """Whether each word was seen outside its own form, which for a new form is anywhere."""
        numbers = self.words.find(np.ascontiguousarray(words))
        is_known: BoolArray = (numbers >= 0) & (self.sources[numbers] != forms)
        return is_known
