"""The kernel that tries edits on words."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.features.hashing import Slots, number_of
from distrolearn.features.lemmas.edits import NEAREST
from distrolearn.features.lemmas.letters import EMPTY, Codes, Letters, grown, key_of

LONGEST_ENDING = 12
MOST_PROPOSALS = 16
MOST_GUESSES = 12  # Of lemmas that training did not see. The other places are kept for known ones.


class Tables(NamedTuple):
    """An `EditIndex` as the kernel reads it.

    Attributes:
        bounds: (edits + 1,): where the changes of each start. Its suffix is the first, and its
            prefix the last.
        gaps: (changes,).
        letters: The old letters of each change, then its new ones.
    """

    endings: Slots
    list_bounds: IntArray
    listed: IntArray
    may_guess: BoolArray
    lemmas: Slots
    bounds: IntArray
    gaps: IntArray
    letters: Letters


class Proposals(NamedTuple):
    """Distinct folded lemmas for each word. The word itself is always the first.

    Attributes:
        counts: (words,): how many each has.
        edits: (proposals,): the number of the edit that made each.
    """

    counts: IntArray
    edits: IntArray
    lemmas: Letters


def propose(tables: Tables, words: Letters, growth: int) -> Proposals:
    """What the listed edits make of folded words. No edit adds more than `growth` letters."""
    count = len(words.bounds) - 1
    most = count * MOST_PROPOSALS
    codes = np.empty(MOST_PROPOSALS * len(words.codes) + most * growth, np.uint32)
    bounds = np.zeros(most + 1, np.int64)
    found = Proposals(np.empty(count, np.int64), np.empty(most, np.int32), Letters(codes, bounds))
    ending_keys = np.empty(LONGEST_ENDING + 1, np.uint64)
    lemma_keys = np.empty(MOST_PROPOSALS, np.uint64)
    total = _fill(tables, words, MOST_GUESSES, found, ending_keys, lemma_keys)
    return Proposals(found.counts, found.edits[:total], Letters(codes, bounds[: total + 1]))


@in_place
def _fill(
    tables: Tables,
    words: Letters,
    most_guesses: int,
    found: Proposals,
    ending_keys: Keys,
    lemma_keys: Keys,
) -> int:
    """Fill `found`, and return the number of proposals. The keys are room to work in."""
    codes, bounds = found.lemmas
    total = 0
    for word in range(len(found.counts)):
        start = words.bounds[word]
        stop = words.bounds[word + 1]
        bounds[total + 1] = _copy(words.codes, start, stop, codes, bounds[total])
        lemma_keys[0] = key_of(words.codes, start, stop)
        found.edits[total] = 0
        count = 1
        guesses = 0

        longest = min(stop - start, LONGEST_ENDING)
        ending_keys[0] = EMPTY
        for size in range(1, longest + 1):
            ending_keys[size] = grown(ending_keys[size - 1], words.codes[stop - size])

        for size in range(longest, -1, -1):  # A longer ending says more, so its edits go first.
            ending = number_of(tables.endings, ending_keys[size])
            if ending < 0:
                continue
            for entry in range(tables.list_bounds[ending], tables.list_bounds[ending + 1]):
                if count == len(lemma_keys):
                    break
                edit = tables.listed[entry]
                first = bounds[total + count]
                last = _apply(tables, edit, words.codes, start, stop, codes, first)
                if last <= first:
                    continue
                key = key_of(codes, first, last)
                is_guess = number_of(tables.lemmas, key) < 0
                if is_guess and (guesses == most_guesses or not tables.may_guess[entry]):
                    continue
                if _is_among(key, lemma_keys, count):
                    continue
                guesses += is_guess
                lemma_keys[count] = key
                found.edits[total + count] = edit
                count += 1
                bounds[total + count] = last
        found.counts[word] = count
        total += count
    return total


@phase
def _apply(
    tables: Tables, edit: int, word: Codes, start: int, stop: int, lemma: Codes, first: int
) -> int:
    """`Edit.apply` on `word[start:stop]`, into `lemma` from `first`. Returns its end, or -1."""
    codes, bounds = tables.letters
    suffix = tables.bounds[edit]
    prefix = tables.bounds[edit + 1] - 1
    stem_start = start + bounds[2 * prefix + 1] - bounds[2 * prefix]
    end = stop - (bounds[2 * suffix + 1] - bounds[2 * suffix])
    if stem_start > end:
        return -1
    if not _stands_at(tables.letters, 2 * prefix, word, start):
        return -1
    if not _stands_at(tables.letters, 2 * suffix, word, end):
        return -1

    # The lemma is written backwards, as the changes are made, and then turned round.
    last = _copy_backwards(codes, bounds[2 * suffix + 1], bounds[2 * suffix + 2], lemma, first)
    for change in range(suffix + 1, prefix):
        old = 2 * change
        size = bounds[old + 1] - bounds[old]
        if tables.gaps[change] == NEAREST:
            place = end - 1 - size
            while place > stem_start and not _stands_at(tables.letters, old, word, place):
                place -= 1
        else:
            place = end - tables.gaps[change] - size
        if place <= stem_start or not _stands_at(tables.letters, old, word, place):
            return -1
        last = _copy_backwards(word, place + size, end, lemma, last)
        last = _copy_backwards(codes, bounds[old + 1], bounds[old + 2], lemma, last)
        end = place
    last = _copy_backwards(word, stem_start, end, lemma, last)
    last = _copy_backwards(codes, bounds[2 * prefix + 1], bounds[2 * prefix + 2], lemma, last)
    for step in range((last - first) // 2):
        left = first + step
        right = last - 1 - step
        lemma[left], lemma[right] = lemma[right], lemma[left]
    return last


@phase
def _stands_at(letters: Letters, string: int, word: Codes, place: int) -> bool:
    first = letters.bounds[string]
    for step in range(letters.bounds[string + 1] - first):
        if word[place + step] != letters.codes[first + step]:
            return False
    return True


@phase
def _is_among(key: np.uint64, keys: Keys, count: int) -> bool:
    for index in range(count):  # noqa: SIM110
        if keys[index] == key:
            return True
    return False


@phase
def _copy(source: Codes, start: int, stop: int, target: Codes, first: int) -> int:
    for step in range(stop - start):
        target[first + step] = source[start + step]
    return first + stop - start


@phase
def _copy_backwards(source: Codes, start: int, stop: int, target: Codes, first: int) -> int:
    for step in range(stop - start):
        target[first + step] = source[stop - 1 - step]
    return first + stop - start
