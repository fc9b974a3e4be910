"""Finding, among thousands of edits, the few that are worth trying on a word."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.features.hashing import KeyTable
from distrolearn.features.lemmas.edits import IDENTITY, Edit
from distrolearn.features.lemmas.letters import Letters, keys_of, letters_of
from distrolearn.features.lemmas.proposing import LONGEST_ENDING, Proposals, Tables, propose

_LONGEST_LIST = 200  # Bounds the time for a word where most edits only insert, as vowels in Arabic.
_FEWEST_WORDS_OF_A_COMMON_EDIT = 3
_ENDING_OF_A_RARE_EDIT = 2  # At the least. Under one letter, they would crowd out the common ones.
_LEAST_SHARE_TO_GUESS = 0.01  # Of the words with an ending.
_MOST_TO_CROSS = 6
_LEAST_SHARE_TO_CROSS = 0.005  # Of the words that change. Each stem change slows every search.


@dataclass(frozen=True, eq=False)
class EditIndex:
    """Edits, listed under the endings of the words that they were seen on.

    Attributes:
        fields: Those of each `Edit`. The identity is first.
        endings: Numbers the lists.
        list_bounds: (endings + 1,): where each list starts in `listed`.
        listed: The numbers of edits, with the commonest first in each list.
        may_guess: (listed,): whether each may propose a lemma that is not among `lemmas`.
        lemmas: The keys of the folded lemmas of training.
    """

    fields: Sequence[tuple[Any, ...]]
    endings: KeyTable
    list_bounds: IntArray
    listed: IntArray
    may_guess: BoolArray
    lemmas: KeyTable

    @classmethod
    def of(cls, words: Sequence[str], lemmas: Sequence[str], edits: Sequence[Edit]) -> Self:
        """From folded words, their folded lemmas and the edits between them."""
        uses = [use for use in dict.fromkeys(zip(words, edits, strict=True)) if use[1] != IDENTITY]
        by_ending = _counts_by_ending(uses)
        sizes = range(1, LONGEST_ENDING + 1)
        endings = Counter(word[-size:] for word in set(words) for size in sizes[: len(word)])
        endings[""] = len(set(words))
        stem_changes = _common_stem_changes([edit for _, edit in uses])
        lists = [_listed(own, endings[ending], stem_changes) for ending, own in by_ending.items()]
        listed = list(chain.from_iterable(lists))
        numbers = {edit: number for number, edit in enumerate(dict.fromkeys([IDENTITY, *listed]))}
        return cls(
            list(map(tuple, numbers)),
            KeyTable(keys_of(list(by_ending)), exact=True),
            offsets_of(lengths_of(lists)),
            np.array([numbers[edit] for edit in listed], np.int32),
            np.array([flag for own in lists for flag in own.values()], np.bool_),
            KeyTable(np.unique(keys_of(lemmas)), exact=True),
        )

    @cached_property
    def edits(self) -> list[Edit]:
        """By number."""
        return [Edit(*fields) for fields in self.fields]

    def propose(self, words: Letters) -> Proposals:
        """The lemmas that the listed edits make of folded words."""
        return propose(self._tables, words, self._most_growth)

    def __post_load__(self) -> None:
        """The kernel reads all this unchecked."""
        bounds = self.list_bounds
        cuts_lists = bounds.shape == (len(self.endings) + 1,) and bounds[0] == 0
        if not cuts_lists or bounds[-1] != len(self.listed) or (np.diff(bounds) < 0).any():
            raise ValueError("its lists of edits do not fit their endings")
        if self.may_guess.shape != self.listed.shape:
            raise ValueError("its lists of edits differ in length")
        if not np.isin(self.listed, np.arange(len(self.edits))).all():
            raise ValueError("it lists an edit that it lacks")
        if self.edits[:1] != [IDENTITY] or self._tables.gaps.min() < -1:
            raise ValueError("its edits are damaged")

    @cached_property
    def _tables(self) -> Tables:
        by_edit = [[(0, *edit.suffix), *edit.inner, (0, *edit.prefix)] for edit in self.edits]
        changes = list(chain.from_iterable(by_edit))
        return Tables(
            self.endings.slots,
            self.list_bounds,
            self.listed,
            self.may_guess,
            self.lemmas.slots,
            offsets_of(lengths_of(by_edit)),
            np.array([gap for gap, _, _ in changes], np.int64),
            letters_of([text for _, old, new in changes for text in (old, new)]),
        )

    @cached_property
    def _most_growth(self) -> int:
        new_letters = np.diff(self._tables.letters.bounds)[1::2]
        return int(np.add.reduceat(new_letters, self._tables.bounds[:-1]).max())


def _counts_by_ending(uses: Sequence[tuple[str, Edit]]) -> dict[str, Counter[Edit]]:
    """From distinct words and their edits. An ending is at least the letters that are stripped."""
    counts = Counter(edit for _, edit in uses)
    by_ending: defaultdict[str, Counter[Edit]] = defaultdict(Counter)
    for word, edit in uses:
        is_common = counts[edit] >= _FEWEST_WORDS_OF_A_COMMON_EDIT
        size = max(len(edit.suffix[0]), 1 if is_common else _ENDING_OF_A_RARE_EDIT)
        by_ending[word[-min(size, LONGEST_ENDING) :]][edit] += 1
        if is_common and not any(edit.suffix):  # A prefix, say, goes with any ending.
            by_ending[""][edit] += 1
    return by_ending


def _common_stem_changes(used: Sequence[Edit]) -> list[Edit]:
    counts = Counter(edit.without_suffix() for edit in used)
    del counts[IDENTITY]
    fewest = max(_FEWEST_WORDS_OF_A_COMMON_EDIT, _LEAST_SHARE_TO_CROSS * len(used))
    return [change for change, count in counts.most_common(_MOST_TO_CROSS) if count >= fewest]


def _listed(counts: Counter[Edit], words: int, stem_changes: Sequence[Edit]) -> dict[Edit, bool]:
    """The edits of an ending that so many words have, and whether each may guess.

    After those that were seen come their suffixes with each of the stem changes, since a prefix or
    an umlaut goes with many suffixes, of which training shows only some.
    """
    fewest = min(_LEAST_SHARE_TO_GUESS * words, max(counts.values()))
    may_guess = {}
    for edit, count in counts.most_common():
        strips_a_prefix = bool(edit.prefix[0])  # Few of the words have it, so it is seldom tried.
        may_guess[edit] = count >= fewest or (strips_a_prefix and count > 1)
    for edit, is_likely in list(may_guess.items()):
        for change in [IDENTITY, *stem_changes]:
            # An inner change fits very many words, so it needs the backing of a known lemma.
            may_guess.setdefault(
                change._replace(suffix=edit.suffix), is_likely and not change.inner
            )
    may_guess.pop(IDENTITY, None)
    return dict(islice(may_guess.items(), _LONGEST_LIST))
