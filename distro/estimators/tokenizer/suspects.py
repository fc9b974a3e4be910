"""A quick test of which tokens may hold several words, which spares the rest any Python."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.estimators.tokenizer.tokens import Tokens
from distrolearn.features.hashing import Key, KeyTable, mix
from distrolearn.features.text import kinds
from distrolearn.features.text.graphemes import Graphemes, kind_at
from distrolearn.features.text.kinds import KIND_MASK

_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_AFFIX = 4
# The columns of a token's keys. Affixes have from 1 to `_AFFIX` graphemes.
WHOLE = 0
PREFIXES = range(1, 1 + _AFFIX)
SUFFIXES = range(1 + _AFFIX, 1 + 2 * _AFFIX)
SHAPE = 1 + 2 * _AFFIX
_FIRST_PREFIX = PREFIXES[0]
_FIRST_SUFFIX = SUFFIXES[0]

# An affix is a clue if this share of the forms that have it are expanded. Those that a strong clue
# explains do not count for a weak one, or `'s` would make every plural a suspect.
_SHARES_OF_CLUES = (0.5, 0.05)
_LEAST_FORMS = 2
_LEAST_TIMES_PLAIN = 3
_LONGEST = 200  # In characters.


def token_keys(tokens: Tokens, chosen: IntArray | None = None) -> Keys:
    """(chosen, columns): the keys of folded forms, affixes and shapes. By default, of all."""
    if chosen is None:
        chosen = np.arange(len(tokens.ends_sentence))
    keys = np.empty((len(chosen), SHAPE + 1), np.uint64)
    _fill(tokens.graphemes, tokens.bounds, chosen, keys)
    return keys


@dataclass(frozen=True, eq=False)
class Suspects:
    """A suspect's form or one of its affixes is among `clues`, and its form is not `plain`."""

    clues: KeyTable
    plain: KeyTable

    @classmethod
    def learn(cls, tokens: Tokens, is_expanded: BoolArray) -> Self:
        """From tokens, and whether each (tokens,) has several words."""
        keys = token_keys(tokens)
        forms, firsts, counts = np.unique(keys[:, WHOLE], return_index=True, return_counts=True)
        ever_expanded = np.isin(forms, keys[is_expanded, WHOLE])
        affixes, numbers = np.unique(keys[firsts, WHOLE + 1 : SHAPE], return_inverse=True)
        numbers = numbers.reshape(len(forms), -1)
        totals = np.bincount(numbers.ravel())

        is_clue = np.zeros(len(affixes), np.bool_)
        for share in _SHARES_OF_CLUES:
            unexplained = ever_expanded & ~is_clue[numbers].any(1)
            hits = np.bincount(numbers[unexplained].ravel(), minlength=len(affixes))
            is_clue |= hits >= np.maximum(share * totals, _LEAST_FORMS)
        is_plain = ~ever_expanded & (counts >= _LEAST_TIMES_PLAIN)
        clues = np.union1d(affixes[is_clue], forms[ever_expanded])
        return cls(KeyTable(clues, exact=True), KeyTable(forms[is_plain], exact=True))

    def find(self, tokens: Tokens) -> IntArray:
        """The indices of the suspects among these tokens."""
        forms = np.empty(len(tokens.ends_sentence), np.uint64)
        _fill_forms(tokens.graphemes, tokens.bounds, forms)
        (rare,) = np.nonzero(self.plain.find(forms) < 0)
        keys = token_keys(tokens, rare)
        (hits,) = np.nonzero(self.clues.find(keys.ravel()) >= 0)
        found = rare[np.flatnonzero(np.bincount(hits // keys.shape[1]))]
        text = tokens.graphemes
        firsts = tokens.bounds[found]
        is_word = text.categories[firsts] & KIND_MASK < kinds.EMOJI
        is_short = text.ends[tokens.bounds[found + 1] - 1] - text.starts[firsts] <= _LONGEST
        suspects: IntArray = found[is_word & is_short]
        return suspects


@phase
def _form(text: Graphemes, first: int, stop: int) -> Key:
    key = np.uint64(stop - first)
    for place in range(first, stop):
        key = (key + np.uint64(text.folded[unsigned(place)])) * _FACTOR
    return mix(WHOLE, key)


@in_place
def _fill_forms(text: Graphemes, bounds: IntArray, forms: Keys) -> None:
    for token in range(len(forms)):
        forms[token] = _form(text, bounds[token], bounds[token + 1])


@in_place
def _fill(text: Graphemes, bounds: IntArray, chosen: IntArray, keys: Keys) -> None:
    for row in range(len(chosen)):
        first = bounds[chosen[row]]
        stop = bounds[chosen[row] + 1]
        keys[row, WHOLE] = _form(text, first, stop)
        prefix = np.uint64(_FIRST_PREFIX)
        suffix = np.uint64(_FIRST_SUFFIX)
        for depth in range(_AFFIX):
            is_inside = depth < stop - first
            prefix = mix(prefix, text.folded[first + depth] if is_inside else 0)
            suffix = mix(suffix, text.folded[stop - 1 - depth] if is_inside else 0)
            keys[row, _FIRST_PREFIX + depth] = prefix
            keys[row, _FIRST_SUFFIX + depth] = suffix
        keys[row, SHAPE] = mix(mix(SHAPE, kind_at(text, first)), kind_at(text, stop - 1))
