"""Which words are the same but for their case, and how each is written."""

from functools import cache

import numpy as np

from distrolearn.base.types import IntArray, Keys
from distrolearn.features.context import slots
from distrolearn.features.packing import Packed
from distrolearn.features.traits import Trait, spelling_keys

_TRAITS = (Trait.LOWER, 0), (Trait.CASED_SUFFIX, 0), (Trait.SHAPE, 1)
_LOWER, _INITIAL, _SHAPE = range(3)


def check_has_words(text: Packed) -> None:
    """Refuse tokens that are only the user's own features."""
    if text.size and not text.columns:
        raise ValueError(f"context needs words, but each token here is {text.kind}")


def words_and_cases(text: Packed) -> tuple[Keys, IntArray]:
    """Both (tokens,): the key of each word in lower case, and its case."""
    keys = spelling_keys(text.columns[0] if text.size else b"", _TRAITS)
    small, capital = _keys_of_letters()
    cases = np.full(len(keys), slots.UNCASED, np.int8)
    cases[keys[:, _INITIAL] == small[_INITIAL]] = slots.LOWER
    cases[keys[:, _INITIAL] == capital[_INITIAL]] = slots.CAPITALISED
    cases[keys[:, _SHAPE] == capital[_SHAPE]] = slots.CAPITALS
    return np.ascontiguousarray(keys[:, _LOWER]), cases


@cache
def _keys_of_letters() -> Keys:
    """(2, traits): those of a small letter, and of a capital."""
    return spelling_keys(b"a\0A\0", _TRAITS)
