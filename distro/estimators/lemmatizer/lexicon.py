"""The lemmas that training gave each word."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from distrolearn.base.strings import join_packed, split_packed
from distrolearn.base.types import IntArray
from distrolearn.estimators.lemmatizer.inputs import NONE
from distrolearn.features.lemmas.words import Tagged

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class LemmaLexicon:
    """An entry for each distinct word, tags and lemma.

    Attributes:
        words, lemmas: Those of the entries, packed.
        tag_sets: The distinct tuples of tags.
        tags: (entries,): the number of each one's tuple.
        counts: (entries,): how often training had it.
    """

    words: bytes
    lemmas: bytes
    tag_sets: Sequence[tuple[str, ...]]
    tags: IntArray
    counts: IntArray

    @classmethod
    def of(cls, counts: Mapping[tuple[Tagged, str], int]) -> Self:
        """From how often each tagged word had each lemma."""
        tag_sets: dict[tuple[str, ...], int] = {}
        tags = [tag_sets.setdefault(word[1:], len(tag_sets)) for word, _ in counts]
        return cls(
            join_packed(word[0] for word, _ in counts),
            join_packed(lemma for _, lemma in counts),
            list(tag_sets),
            np.array(tags),
            np.array(list(counts.values())),
        )

    @cached_property
    def by_token(self) -> dict[Tagged | str, str]:
        """The commonest lemma of each token as training had it: a tuple, or a bare word."""
        return self._commonest(lambda word: word if len(word) > 1 else word[0])

    @cached_property
    def coarse_tags(self) -> frozenset[str]:
        """Those that training had, with `NONE` for a bare word."""
        return frozenset(tags[0] if tags else NONE for tags in self.tag_sets)

    def find(self, word: Tagged) -> str | None:
        """Its commonest lemma under all its tags, or else its coarse one.

        If training never had that tag, any will do.
        """
        coarse = coarse_tag_of(word)
        if coarse not in self.coarse_tags:
            return self._by_word.get(word[0])
        return self.by_token.get(word) or self._by_coarse_tag.get((word[0], coarse))

    def __post_load__(self) -> None:
        shape = (self.words.count(0),)
        if not self.tags.shape == self.counts.shape == (self.lemmas.count(0),) == shape:
            raise ValueError("its lexicon's columns differ in length")
        if not np.isin(self.tags, np.arange(len(self.tag_sets))).all():
            raise ValueError("its lexicon names tags that it lacks")

    @cached_property
    def _by_coarse_tag(self) -> dict[tuple[str, str], str]:
        return self._commonest(lambda word: (word[0], coarse_tag_of(word)))

    @cached_property
    def _by_word(self) -> dict[str, str]:
        return self._commonest(lambda word: word[0])

    @cached_property
    def _entries(self) -> list[tuple[Tagged, str, int]]:
        tags = [self.tag_sets[number] for number in self.tags.tolist()]
        words = [(word, *own) for word, own in zip(split_packed(self.words), tags, strict=True)]
        return list(zip(words, split_packed(self.lemmas), self.counts.tolist(), strict=True))

    def _commonest(self, key_of: Callable[[Tagged], Key]) -> dict[Key, str]:
        totals: Counter[tuple[Key, str]] = Counter()
        for word, lemma, count in self._entries:
            totals[key_of(word), lemma] += count
        return dict(pair for pair, _ in reversed(totals.most_common()))


def coarse_tag_of(word: Tagged) -> str:
    """Its first tag, or `NONE`."""
    return word[1] if len(word) > 1 else NONE
