"""Finding every phrase of a sorted list in some sentences.

The phrases that begin with the same bytes are one range of the list, so the list serves as a trie
that needs no building: each word of a sentence narrows the range by binary search.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.types import ByteArray, IntArray

START, STOP, ENTRY, IS_AS_LISTED = range(4)
"""The columns of a match: its tokens, its entry, and whether case and accents match too."""

# Of the 32-bit FNV-1a hash, which tells one spelling of a phrase from its others.
_EMPTY_KEY = 0x811C9DC5
_PRIME = 0x01000193
_KEY_MASK = 0xFFFFFFFF


class Strings(NamedTuple):
    """Strings that each end in a NUL byte, and (strings + 1,) where each begins."""

    text: ByteArray
    bounds: IntArray

    @classmethod
    def of(cls, packed: bytes) -> "Strings":
        """From their bytes."""
        text = np.frombuffer(packed, np.uint8)
        (ends,) = (text == 0).nonzero()
        bounds = np.zeros(len(ends) + 1, np.int64)
        bounds[1:] = ends + 1
        return cls(text, bounds)


class Entries(NamedTuple):
    """Phrases, in order of their folded bytes and then of their lists.

    Attributes:
        lists: (entries,) int32.
        spellings: (entries,) uint32: the `spelling_keys` of their spelled forms.
    """

    folded: Strings
    lists: IntArray
    spellings: IntArray


class Words(NamedTuple):
    """The forms of a text's distinct words, and (tokens,) which of them each token is."""

    folded: Strings
    spelled: Strings
    of_token: IntArray


def spelling_keys(spelled: Strings) -> IntArray:
    """(strings,) uint32: a hash of each."""
    keys = np.empty(len(spelled.bounds) - 1, np.uint32)
    _fill_spelling_keys(spelled, keys)
    return keys


def find_matches(entries: Entries, words: Words, lengths: IntArray) -> IntArray:
    """(matches, 4): every run of tokens within a sentence that is a phrase, once for each list.

    A run begins and ends with a token whose folded form is not empty. The runs come in order. Of
    a list's entries for one phrase, a match names the first.
    """
    first_ranges = np.empty((len(words.folded.bounds) - 1, 2), np.int64)
    room = len(words.of_token)
    while True:
        matches = np.empty((room, 4), np.int64)
        count = _fill_matches(entries, words, lengths, first_ranges, matches)
        if count <= room:
            return matches[:count]
        room = count


@in_place
def _fill_spelling_keys(spelled: Strings, keys: IntArray) -> None:
    for index in range(len(keys)):
        keys[index] = _extend_key(_EMPTY_KEY, spelled, index)


@in_place
def _fill_matches(
    entries: Entries, words: Words, lengths: IntArray, first_ranges: IntArray, matches: IntArray
) -> int:
    """Fill as many `matches` as there is room for, and return how many there are.

    Args:
        first_ranges: (distinct words, 2): room for the entries that begin with each.
    """
    phrases = entries.folded
    for word in range(len(first_ranges)):
        low, high = _narrow(phrases, 0, len(entries.lists), 0, words.folded, word)
        first_ranges[word, 0] = low
        first_ranges[word, 1] = high if _size(words.folded, word) else low

    count = 0
    end = 0
    for sentence in range(len(lengths)):
        begin = end
        end += lengths[sentence]
        for start in range(begin, end):
            word = words.of_token[start]
            low = first_ranges[word, 0]
            high = first_ranges[word, 1]
            depth = 0
            for last in range(start, end):
                word = words.of_token[last]
                size = _size(words.folded, word)
                if last > start and size:
                    low, high = _narrow(phrases, low, high, depth, words.folded, word)
                if low == high:
                    break
                depth += size
                if size and _size(phrases, low) == depth:
                    count = _add_matches(entries, words, low, high, start, last + 1, matches, count)
    return count


@phase
def _add_matches(
    entries: Entries,
    words: Words,
    low: int,
    high: int,
    start: int,
    stop: int,
    matches: IntArray,
    count: int,
) -> int:
    """Add one for each list that has the phrase with which the range of entries begins."""
    key = _EMPTY_KEY
    for token in range(start, stop):
        key = _extend_key(key, words.spelled, words.of_token[token])
    size = _size(entries.folded, low)
    for entry in range(low, high):
        if _size(entries.folded, entry) != size:
            break
        if entry == low or entries.lists[entry] != entries.lists[entry - 1]:
            if count < len(matches):
                matches[count, START] = start
                matches[count, STOP] = stop
                matches[count, ENTRY] = entry
                matches[count, IS_AS_LISTED] = 0
            count += 1
        if entries.spellings[entry] == key and count <= len(matches):
            matches[count - 1, IS_AS_LISTED] = 1
    return count


@phase
def _narrow(
    phrases: Strings, low: int, high: int, depth: int, words: Strings, word: int
) -> tuple[int, int]:
    """Of a range of phrases that agree in `depth` bytes, those in which the word comes next."""
    low = _first_from(0, phrases, low, high, depth, words, word)
    # There are mostly few, so steps that double find their end sooner than halving the range.
    end = low
    step = 1
    while end + step <= high and not _compare(phrases, end + step - 1, depth, words, word):
        end += step
        step *= 2
    return low, _first_from(1, phrases, end, min(end + step - 1, high), depth, words, word)


@phase
def _first_from(
    least: int, phrases: Strings, low: int, high: int, depth: int, words: Strings, word: int
) -> int:
    """The first phrase of the range for which `_compare` gives at least `least`."""
    while low < high:
        middle = (low + high) // 2
        if _compare(phrases, middle, depth, words, word) < least:
            low = middle + 1
        else:
            high = middle
    return low


@phase
def _compare(phrases: Strings, phrase: int, depth: int, words: Strings, word: int) -> int:
    """0 if the phrase goes on with the word after `depth` bytes, and else the sign of their order.

    The phrase's NUL differs from any byte of a word, so nothing past it is read.
    """
    at = phrases.bounds[unsigned(phrase)] + min(depth, _size(phrases, phrase))
    first = words.bounds[unsigned(word)]
    for offset in range(_size(words, word)):
        listed = np.int64(phrases.text[unsigned(at + offset)])
        difference = listed - np.int64(words.text[unsigned(first + offset)])
        if difference:
            return int(difference)
    return 0


@phase
def _size(strings: Strings, index: int) -> int:
    size: int = strings.bounds[unsigned(index + 1)] - strings.bounds[unsigned(index)] - 1
    return size


@phase
def _extend_key(key: int, strings: Strings, index: int) -> int:
    first = strings.bounds[unsigned(index)]
    for offset in range(_size(strings, index)):
        key = ((key ^ int(strings.text[unsigned(first + offset)])) * _PRIME) & _KEY_MASK
    return key
