"""The keys of the features that a span has as a whole. Saved models hold them, so none may change.

| Feature | Of "Bank of New York" in "the Bank of New York said" |
|---|---|
| length | 4 |
| phrase | bank of new york |
| shape | Xx x Xx Xx |
| pattern: the words in lower case, and the shapes of the rest, with runs cut to one | Xx of Xx |
| first and last word | bank, york |
| words on both sides | the, said |
| pattern, with the shapes on both sides | x, Xx of Xx, x |
| pattern, with the word before; with the word after | the, Xx of Xx; Xx of Xx, said |
| pattern, with the first word; with the last | bank, Xx of Xx; Xx of Xx, york |
"""

from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import mix
from distrolearn.features.packing import Packed
from distrolearn.features.traits import Trait, spelling_keys

TEMPLATES = 11

_LOWER, _SHAPE = range(2)
_TRAITS = ((Trait.LOWER, 0), (Trait.SHAPE, 1))
_EDGE = np.uint64(1)  # Stands for every trait of a word beyond the sentence.
_EMPTY = np.uint64(2)  # The key of a run of no words.


class Words(NamedTuple):
    """What spans read of a text, which has one more word before and after each sentence.

    Attributes:
        lower, shapes, patterns: (words + 2 · sentences,) keys.
        places: (words,): where each word of the text itself lies in those.
    """

    lower: Keys
    shapes: Keys
    patterns: Keys
    places: IntArray

    @classmethod
    def of(cls, text: Packed) -> Self:
        """From the text's first column."""
        padded_lengths = text.lengths + 2
        places = ranges(padded_lengths.cumsum() - padded_lengths + 1, text.lengths)
        traits = np.full((len(_TRAITS), padded_lengths.sum()), _EDGE)
        # One more word shows the shape of those in lower case.
        keys = spelling_keys(text.columns[0] + b"a\0", _TRAITS)
        traits[:, places] = keys[:-1].T
        lower, shapes = traits
        patterns = np.where(shapes == keys[-1, _SHAPE], lower, shapes)
        return cls(lower, shapes, patterns, places)

    def keys(self, firsts: IntArray, lengths: IntArray) -> Keys:
        """(spans, TEMPLATES), for spans by their first words among all and their lengths."""
        keys = np.empty((len(firsts), TEMPLATES), np.uint64)
        _fill_keys(self, firsts, lengths, keys)
        return keys


@in_place
def _fill_keys(words: Words, firsts: IntArray, lengths: IntArray, keys: Keys) -> None:
    lower, shapes, patterns, places = words
    # The keys of the words `start:stop`, which a longer span from the same start extends.
    phrase = shape = pattern = _EMPTY
    start = 0
    stop = 0
    for span in range(len(firsts)):
        first = places[firsts[span]]
        last = first + lengths[span] - 1
        if first != start or stop > last + 1:
            phrase = shape = pattern = _EMPTY
            start = first
            stop = first
        while stop <= last:
            phrase = mix(phrase, lower[stop])
            shape = mix(shape, shapes[stop])
            if stop == first or patterns[stop] != patterns[stop - 1]:
                pattern = mix(pattern, patterns[stop])
            stop += 1

        values = (
            np.uint64(lengths[span]),
            phrase,
            shape,
            pattern,
            mix(lower[first], lower[last]),
            mix(lower[first - 1], lower[last + 1]),
            mix(mix(pattern, shapes[first - 1]), shapes[last + 1]),
            mix(pattern, lower[first - 1]),
            mix(pattern, lower[last + 1]),
            mix(pattern, lower[first]),
            mix(pattern, lower[last]),
        )
        for template in range(TEMPLATES):
            keys[span, template] = mix(mix(_EMPTY, template), values[template])
