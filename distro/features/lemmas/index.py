"""Finding, among thousands of edits, the few that are worth trying on a word."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.types import IntArray
from distrolearn.features.hashing import KeyTable
from distrolearn.features.lemmas.edits import IDENTITY, Edit
from distrolearn.features.lemmas.letters import Letters, keys_of, letters_of
from distrolearn.features.lemmas.proposing import LONGEST_ENDING, Proposals, Tables, propose

_LONGEST_LIST = 200  # Bounds the time for a word where most edits only insert, as vowels in Arabic.
_FEWEST_WORDS_OF_A_COMMON_EDIT = 3
_ENDING_OF_A_RARE_EDIT = 2  # At the least. Under one letter, they would crowd out the common ones.
_STEM_CHANGES_TO_CROSS = 8


@dataclass(frozen=True, eq=False)
class EditIndex:
    """Edits, listed under the endings of the words that they were seen on.

    Attributes:
        fields: Those of each `Edit`. The identity is first.
        seen: How many of the edits training saw. Each of the rest joins the suffix of one to the
            other changes of another.
        endings: Numbers the lists.
        list_bounds: (endings + 1,): where each list starts in `listed`.
        listed: The numbers of edits, with the commonest first in each list.
        lemmas: The keys of the folded lemmas of training.
    """

    fields: Sequence[tuple[Any, ...]]
    seen: int
    endings: KeyTable
    list_bounds: IntArray
    listed: IntArray
    lemmas: KeyTable

    @classmethod
    def of(cls, words: Sequence[str], lemmas: Sequence[str], edits: Sequence[Edit]) -> Self:
        """From folded words, their folded lemmas and the edits between them."""
        uses = [use for use in dict.fromkeys(zip(words, edits, strict=True)) if use[1] != IDENTITY]
        lists = _lists_by_ending(uses)
        seen = dict.fromkeys([IDENTITY, *chain.from_iterable(lists.values())])
        ranked = _with_crossed_edits(lists.values(), [edit for _, edit in uses])
        in_order = seen | dict.fromkeys(chain.from_iterable(ranked))
        numbers = {edit: number for number, edit in enumerate(in_order)}
        return cls(
            list(map(tuple, numbers)),
            len(seen),
            KeyTable(keys_of(list(lists)), exact=True),
            offsets_of(lengths_of(ranked)),
            np.array([numbers[edit] for edit in chain.from_iterable(ranked)], np.int32),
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
        if not np.isin(self.listed, np.arange(len(self.edits))).all():
            raise ValueError("it lists an edit that it lacks")
        if self.edits[:1] != [IDENTITY] or self._tables.gaps.min() < -1:
            raise ValueError("its edits are damaged")

    @cached_property
    def _tables(self) -> Tables:
        by_edit = [[(0, *edit.suffix), *edit.inner, (0, *edit.prefix)] for edit in self.edits]
        changes = list(chain.from_iterable(by_edit))
        # An inner change fits very many words, so an unseen edit with one needs a lemma's backing.
        may_guess = np.array([not edit.inner for edit in self.edits])
        may_guess[: self.seen] = True
        return Tables(
            self.endings.slots,
            self.list_bounds,
            self.listed,
            self.lemmas.slots,
            may_guess,
            offsets_of(lengths_of(by_edit)),
            np.array([gap for gap, _, _ in changes], np.int64),
            letters_of([text for _, old, new in changes for text in (old, new)]),
        )

    @cached_property
    def _most_growth(self) -> int:
        new_letters = np.diff(self._tables.letters.bounds)[1::2]
        return int(np.add.reduceat(new_letters, self._tables.bounds[:-1]).max())


def _lists_by_ending(uses: Sequence[tuple[str, Edit]]) -> dict[str, list[Edit]]:
    """From distinct words and their edits. An ending is at least the letters that are stripped."""
    counts = Counter(edit for _, edit in uses)
    lists: defaultdict[str, Counter[Edit]] = defaultdict(Counter)
    for word, edit in uses:
        is_common = counts[edit] >= _FEWEST_WORDS_OF_A_COMMON_EDIT
        size = max(len(edit.suffix[0]), 1 if is_common else _ENDING_OF_A_RARE_EDIT)
        lists[word[-min(size, LONGEST_ENDING) :]][edit] += 1
    return {
        ending: [edit for edit, _ in edits.most_common(_LONGEST_LIST)]
        for ending, edits in lists.items()
    }


def _with_crossed_edits(lists: Collection[list[Edit]], used: Sequence[Edit]) -> list[list[Edit]]:
    """Each list, and then its suffixes with the commonest changes to the rest of a word.

    A prefix or an umlaut goes with many suffixes, of which training shows only some.
    """
    stem_changes = Counter(edit.without_suffix() for edit in used)
    del stem_changes[IDENTITY]
    common = [
        change
        for change, count in stem_changes.most_common(_STEM_CHANGES_TO_CROSS)
        if count >= _FEWEST_WORDS_OF_A_COMMON_EDIT
    ]
    suffix_counts = Counter(edit.suffix for edit in used)
    longer = []
    for edits in lists:
        crossed = dict.fromkeys(edits)
        for suffix in dict.fromkeys(edit.suffix for edit in edits):
            changes = [IDENTITY, *common] if suffix_counts[suffix] > 1 else [IDENTITY]
            crossed |= dict.fromkeys(change._replace(suffix=suffix) for change in changes)
        crossed.pop(IDENTITY, None)
        longer.append(list(crossed)[:_LONGEST_LIST])
    return longer
