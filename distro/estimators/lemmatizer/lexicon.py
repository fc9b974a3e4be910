"""The lemmas that training gave each word."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.strings import join_packed, split_packed
from distrolearn.base.types import IntArray
from distrolearn.estimators.lemmatizer import defaults
from distrolearn.estimators.lemmatizer.inputs import NONE
from distrolearn.features.lemmas.words import TagSet

_ANY_TAGS: TagSet = ()


class Entry(NamedTuple):
    """A word with its tags and its lemma."""

    word: str
    tags: TagSet
    lemma: str


@dataclass(frozen=True, eq=False)
class LemmaLexicon:
    """A word's commonest lemma under all its tags, under its coarse tag, and under any.

    Attributes:
        words, lemmas: Packed. The first are the words that are `settled`, and each of the rest
            has one of `tags`.
        tags: (unsettled entries,): a number among `tag_sets`.
        tag_sets: Whole ones, coarse tags alone, and the empty one that stands for any.
        coarse_tags: Those that training had, with `NONE` for a bare word.
    """

    words: bytes
    lemmas: bytes
    tags: IntArray
    tag_sets: Sequence[TagSet]
    coarse_tags: frozenset[str]

    @classmethod
    def of(cls, counts: Mapping[Entry, int]) -> Self:
        """From how often training had each entry."""
        by_word: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in counts:
            by_word[entry.word].append(entry)
        settled = []
        others = []
        for word, entries in by_word.items():
            is_common = sum(map(counts.__getitem__, entries)) >= defaults.USES_TO_SETTLE_A_WORD
            if is_common and len({entry.lemma for entry in entries}) == 1:
                settled.append(Entry(word, _ANY_TAGS, entries[0].lemma))
            else:
                others += _commonest(word, {entry: counts[entry] for entry in entries})
        tag_sets: dict[TagSet, int] = {}
        tags = [tag_sets.setdefault(entry.tags, len(tag_sets)) for entry in others]
        return cls(
            join_packed(entry.word for entry in settled + others),
            join_packed(entry.lemma for entry in settled + others),
            np.array(tags, np.int64),
            list(tag_sets),
            frozenset(_coarse_tag_of(entry.tags) for entry in counts),
        )

    @cached_property
    def settled(self) -> dict[str, str]:
        """The lemmas of the words that were common and only ever had one, whatever their tags."""
        count = self.words.count(0) - len(self.tags)
        return dict(zip(split_packed(self.words)[:count], split_packed(self.lemmas), strict=False))

    def find(self, words: Sequence[str], tags: Sequence[TagSet]) -> list[str | None]:
        """Each one's lemma under its tags, or else its coarse one. If that is new, under any."""
        found = list(map(self.settled.get, words))
        by_tags = list(map(self._unsettled.get, words))
        for place, lemmas in compress(enumerate(by_tags), by_tags):
            assert lemmas is not None
            own = tags[place] or (NONE,)
            if own[0] in self.coarse_tags:
                found[place] = lemmas.get(own) or lemmas.get(own[:1])
            else:
                found[place] = lemmas.get(_ANY_TAGS) or next(iter(lemmas.values()))
        return found

    def __post_load__(self) -> None:
        if not self.words.count(0) == self.lemmas.count(0) >= len(self.tags):
            raise ValueError("its lexicon's columns differ in length")
        if not np.isin(self.tags, np.arange(len(self.tag_sets))).all():
            raise ValueError("its lexicon names tags that it lacks")

    @cached_property
    def _unsettled(self) -> dict[str, dict[TagSet, str]]:
        first = self.words.count(0) - len(self.tags)
        words = split_packed(self.words)[first:]
        lemmas = split_packed(self.lemmas)[first:]
        by_word: defaultdict[str, dict[TagSet, str]] = defaultdict(dict)
        for word, tags, lemma in zip(words, self.tags.tolist(), lemmas, strict=True):
            by_word[word][self.tag_sets[tags]] = lemma
        return dict(by_word)


def _coarse_tag_of(tags: TagSet) -> str:
    return tags[0] if tags else NONE


def _commonest(word: str, counts: Mapping[Entry, int]) -> list[Entry]:
    """The entries that `find` needs for one word."""
    totals: Counter[tuple[TagSet, str]] = Counter()
    for (_, tags, lemma), count in counts.items():
        for key in dict.fromkeys([_ANY_TAGS, (_coarse_tag_of(tags),), tags]):
            totals[key, lemma] += count
    best: dict[TagSet, str] = {}
    for (tags, lemma), _ in totals.most_common():
        best.setdefault(tags, lemma)
    if len(set(best.values())) == 1:
        del best[_ANY_TAGS]
    return [
        Entry(word, tags, lemma)
        for tags, lemma in best.items()
        if len(tags) < 2 or lemma != best[tags[:1]]
    ]
