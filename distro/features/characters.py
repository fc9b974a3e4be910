"""The lower case and the kind of each character, as traits read them.

Saved models hold keys that were made from this table, so it may never change.
"""

from functools import cache

import numpy as np

from distrolearn.base.types import IntArray

LOWER_CASE, KIND = range(2)
"""The columns of the `character_table`."""

# A kind is a code point. A character that is of none of these kinds is its own.
UPPER = ord("X")
LETTER = ord("x")
DIGIT = ord("d")
_PICTOGRAPH = ord("😀")
_DANDA = ord("।")

_CODE_POINTS = 0x20000  # Up to the end of the emoji. Later characters count as letters.
_PICTOGRAPHS = slice(0x2600, 0x27C0), slice(0x1F000, 0x1FB00)
_COMBINING_ACCENTS = slice(0x300, 0x370)
_INDIC_SCRIPTS = slice(0x900, 0xF00)  # From Devanagari to Lao. Their vowel signs are marks.
_DANDAS = slice(0x964, 0x966)  # The full stops among them.


@cache
def character_table() -> IntArray:
    """(code points, 2) int32: the LOWER_CASE and the KIND of each. Any digit's lower case is 0."""
    codes = np.arange(_CODE_POINTS, dtype=np.int32)
    characters = codes.view("U1")
    is_digit = np.strings.isdecimal(characters)
    is_upper = np.strings.isupper(characters)

    lower = codes.copy()
    lower[is_digit] = ord("0")
    lower[is_upper] = [ord(chr(code).lower()[0]) for code in codes[is_upper].tolist()]

    kinds = codes.copy()
    for block in _PICTOGRAPHS:
        kinds[block] = _PICTOGRAPH
    kinds[_COMBINING_ACCENTS] = LETTER  # Marks are no letters to Unicode, but belong to a word.
    kinds[_INDIC_SCRIPTS] = LETTER
    kinds[_DANDAS] = _DANDA
    kinds[np.strings.isalpha(characters)] = LETTER
    kinds[is_digit] = DIGIT
    kinds[is_upper] = UPPER
    return np.stack([lower, kinds], axis=1)
