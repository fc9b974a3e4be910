"""Which words of two analyses of one text stand for each other (Zeman et al., 2018, section 4)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.document.document import Document
from distrolearn.document.gaps import BLANKS

_CHARACTERS_TO_QUOTE = 20


class Placed(NamedTuple):
    """A word, and the span of its token."""

    start: int
    end: int
    is_in_multiword: bool
    form: str


class Positions:
    """Where a document's units lie among its characters, when blanks are not counted.

    Attributes:
        tokens: Their spans.
        sentences: Their spans.
    """

    def __init__(self, document: Document) -> None:
        segmentation = document.segmentation
        forms = [BLANKS.sub("", form) for form in document.spelling.token_forms]
        bounds = offsets_of(lengths_of(forms))
        self.characters = "".join(forms)
        self.tokens = list(pairwise(bounds.tolist()))
        self.sentences = list(pairwise(bounds[segmentation.first_tokens].tolist()))
        self.words = []
        for token, (form, span) in enumerate(zip(forms, self.tokens, strict=True)):
            words = segmentation.expansions.get(token, (form,))
            self.words += [Placed(*span, len(words) > 1, word.lower()) for word in words]


def aligned_words(gold: Positions, predicted: Positions) -> list[tuple[int, int]]:
    """The indices of each gold word and its predicted one.

    Words align if their spans are equal. Where either side has a multiword token, they have no
    spans of their own, and align by the longest common subsequence of their forms.
    """
    _check_same_text(gold.characters, predicted.characters)
    sides = gold.words, predicted.words
    pairs = []
    left = right = 0
    while left < len(gold.words) and right < len(predicted.words):
        gold_word, word = gold.words[left], predicted.words[right]
        if gold_word.is_in_multiword or word.is_in_multiword:
            lefts, rights = _stretch(sides, left, right)
            gold_forms = [gold.words[index].form for index in lefts]
            forms = [predicted.words[index].form for index in rights]
            pairs += [(lefts[i], rights[j]) for i, j in _common_subsequence(gold_forms, forms)]
            left, right = lefts.stop, rights.stop
        elif (gold_word.start, gold_word.end) == (word.start, word.end):
            pairs.append((left, right))
            left += 1
            right += 1
        elif gold_word.start <= word.start:
            left += 1
        else:
            right += 1
    return pairs


def _check_same_text(gold: str, predicted: str) -> None:
    if gold != predicted:
        place = len(list(takewhile(bool, map(eq, gold, predicted))))
        quoted = slice(place, place + _CHARACTERS_TO_QUOTE)
        raise ValueError(
            f"the tokens do not spell the gold text: after {place:,} characters that are not "
            f"blank, it has {gold[quoted]!r} and they have {predicted[quoted]!r}"
        )


def _stretch(sides: Sequence[list[Placed]], *firsts: int) -> list[range]:
    """Each side's words in the shortest stretch from here that cuts no multiword token."""
    fronts = [side[first] for side, first in zip(sides, firsts, strict=True)]
    opening = next(word for word in fronts if word.is_in_multiword)
    starts = [
        first + (not word.is_in_multiword and word.start < opening.start)
        for first, word in zip(firsts, fronts, strict=True)
    ]
    stops = list(starts)
    end = opening.end
    while True:
        waiting = {
            side: words[stops[side]] for side, words in enumerate(sides) if stops[side] < len(words)
        }
        if not any(_lies_before(word, end) for word in waiting.values()):
            return list(map(range, starts, stops))
        earliest = min(waiting, key=lambda side: waiting[side].start)
        stops[earliest] += 1
        if waiting[earliest].is_in_multiword:
            end = max(end, waiting[earliest].end)


def _lies_before(word: Placed, end: int) -> bool:
    """A multiword token need only begin there, since the stretch then grows to hold it."""
    return word.start < end if word.is_in_multiword else word.end <= end


def _common_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    """The places in both of the items of a longest common subsequence."""
    longest = np.zeros((len(first) + 1, len(second) + 1), np.int64)  # From each two places on.
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            if first[i] == second[j]:
                longest[i, j] = longest[i + 1, j + 1] + 1
            else:
                longest[i, j] = max(longest[i + 1, j], longest[i, j + 1])
    i = j = 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            yield i, j
            i += 1
            j += 1
        elif longest[i + 1, j] == longest[i, j]:
            i += 1
        else:
            j += 1
