"""Named lists of phrases, in the sorted form that a model holds and searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.strings import split_packed
from distrolearn.base.types import Array, BoolArray, IntArray
from distrolearn.features.gazetteers import matching
from distrolearn.features.gazetteers.matching import Entries, Strings, Words
from distrolearn.features.gazetteers.spelling import forms_of
from distrolearn.features.hashing import GrowingTable, KeyTable, first_uses, hash_strings
from distrolearn.features.packing import Packed, pack_strings, select_packed

_PHRASES_AT_ONCE = 1 << 16  # This bounds the memory that folding and joining take.
_TOO_FEW_TO_REPEAT = 64  # Looking up so many words takes less time than numbering them does.


class Matches(NamedTuple):
    """Runs of tokens that are phrases, in order. Each array is (matches,).

    Attributes:
        starts, stops: Positions among all tokens of the text.
        entries: Equal for the matches of one phrase in one list.
        lists: As in `PhraseLists`.
        are_as_listed: Whether the case and the accents are those of the list too.
        are_lower_case: Whether the first token is.
    """

    starts: IntArray
    stops: IntArray
    entries: IntArray
    lists: IntArray
    are_as_listed: BoolArray
    are_lower_case: BoolArray

    def take(self, chosen: BoolArray) -> "Matches":
        """Some of them."""
        columns: list[Array] = [column[chosen] for column in self]
        return Matches(*columns)

    def tokens(self) -> IntArray:
        """The positions within each, end to end."""
        return ranges(self.starts, self.stops - self.starts)

    def are_nested(self, tokens: int) -> BoolArray:
        """(matches,): whether each lies within a longer one, in a text of so many tokens."""
        reach = np.zeros(tokens + 1, np.int64)
        np.maximum.at(reach, self.starts + 1, self.stops)
        reach = np.maximum.accumulate(reach)  # The farthest stop of all that start earlier.
        return (reach[self.starts] >= self.stops) | (reach[self.starts + 1] > self.stops)


@dataclass(frozen=True, eq=False, repr=False)
class PhraseLists:
    """An entry for each spelling of each phrase of each list. The other fields are `Entries`.

    Attributes:
        names: Of the lists.
        lists: (entries,): an index into `names`. Past those come as many lists again, each of
            which holds the single words of its owner's longer phrases.
    """

    is_saved_once: ClassVar[bool] = True

    names: Sequence[str]
    folded: bytes
    lists: IntArray
    spellings: IntArray

    def __post_init__(self) -> None:
        # The kernel trusts these, and they may come from a file.
        shape = (self.folded.count(0),)
        has_types = self.lists.dtype == np.int32 and self.spellings.dtype == np.uint32
        if not has_types or self.lists.shape != shape or self.spellings.shape != shape:
            raise ValueError("the gazetteer's phrases do not match their lists")
        if self.lists.min(initial=0) < 0 or self.lists.max(initial=0) >= 2 * len(self.names):
            raise ValueError("the gazetteer has a phrase in a list that it lacks")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return PhraseLists, (self.names, self.folded, self.lists, self.spellings)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It never changes, so copies of a tagger share it, in memory and in a file."""
        return self

    @classmethod
    def of(cls, by_name: Mapping[str, Sequence[str]]) -> Self:
        """From the phrases of each list. Their order and their repeats make no difference."""
        names = sorted(by_name)
        contents = [by_name[name] for name in names]
        contents += [_words_of(phrases) for phrases in contents]
        folded: list[bytes] = []
        keys = []
        for phrases in contents:
            for start in range(0, len(phrases), _PHRASES_AT_ONCE):
                forms = forms_of(pack_strings(phrases[start : start + _PHRASES_AT_ONCE]))
                folded += forms.folded.split(b"\0")[:-1]
                keys.append(matching.spelling_keys(Strings.of(forms.spelled)))
        spellings = np.concatenate(keys)
        lists = np.arange(len(contents), dtype=np.int32).repeat(list(map(len, contents)))

        order = np.lexsort((spellings, lists)).tolist()
        order.sort(key=folded.__getitem__)
        in_order = np.array(folded, object)[order]
        lists = lists[order]
        spellings = spellings[order]

        kept = in_order != b""  # Such a phrase is all spaces and dashes.
        is_same_list = lists[1:] == lists[:-1]
        is_same_spelling = spellings[1:] == spellings[:-1]
        kept[1:] &= ~(is_same_list & is_same_spelling & (in_order[1:] == in_order[:-1]))
        return cls(names, _packed(in_order[kept].tolist()), lists[kept], spellings[kept])

    @cached_property
    def sizes(self) -> IntArray:
        """(lists,): the number of phrases in each, with the spellings of one counted once."""
        keys, _ = hash_strings(self.folded, len(self.lists))
        is_first = np.ones(len(keys), np.bool_)
        is_first[1:] = (keys[1:] != keys[:-1]) | (self.lists[1:] != self.lists[:-1])
        return np.bincount(self.lists[is_first], minlength=len(self.names))[: len(self.names)]

    def owners(self, lists: IntArray) -> IntArray:
        """The index into `names` for each of some lists, of phrases or of their words."""
        return lists % len(self.names)

    def find(self, text: Packed) -> Matches:
        """Every phrase in the text's words, whether or not it overlaps another."""
        distinct, of_token = _distinct_words(text)
        forms = forms_of(distinct)
        words = Words(Strings.of(forms.folded), Strings.of(forms.spelled), of_token)
        found = matching.find_matches(self._entries, words, text.lengths)
        starts, stops, entries, as_listed = found.T
        is_lower = np.fromiter(map(str.islower, split_packed(distinct)), np.bool_)
        lists = self.lists[entries]
        return Matches(starts, stops, entries, lists, as_listed > 0, is_lower[of_token[starts]])

    @cached_property
    def _entries(self) -> Entries:
        return Entries(Strings.of(self.folded), self.lists, self.spellings)


def _distinct_words(text: Packed) -> tuple[bytes, IntArray]:
    """Those words packed, and (tokens,) int32 which each token is. A short text keeps repeats."""
    if text.size <= _TOO_FEW_TO_REPEAT:
        return text.columns[0], np.arange(text.size, dtype=np.int32)
    keys, _ = hash_strings(text.columns[0], text.size)
    of_token = GrowingTable(KeyTable()).add(keys)
    return select_packed(text.columns[0], first_uses(of_token, 0)), of_token


def _packed(strings: Sequence[bytes]) -> bytes:
    starts = range(0, len(strings), _PHRASES_AT_ONCE)
    return b"".join(b"\0".join([*strings[at : at + _PHRASES_AT_ONCE], b""]) for at in starts)


def _words_of(phrases: Sequence[str]) -> list[str]:
    """The distinct words of those phrases that have several."""
    words = set()
    for phrase in phrases:
        own = phrase.replace("_", " ").split()
        if len(own) > 1:
            words.update(own)
    return list(words)
