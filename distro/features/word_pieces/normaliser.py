"""What a tokeniser does to a word before it splits it, as other spellings of single characters.

An uncased BERT spells "É" as "e", and "-" as " - ". A model holds these spellings, so that a later
version of Unicode does not change its answers.
"""

import string
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

_CODE_POINTS = 0x20000  # Up to the end of the emoji. Later characters keep their spelling.
_IDEOGRAPHS = range(0x3400, 0x4DC0), range(0x4E00, 0xA000), range(0xF900, 0xFB00)


class Normaliser(NamedTuple):
    """What is done to a word before it is split."""

    compatibility: bool = False  # Unicode's NFKC.
    lower_case: bool = False
    strip_accents: bool = False
    strip_controls: bool = False
    isolate_punctuation: bool = False
    isolate_ideographs: bool = False


@cache
def respellings(normaliser: Normaliser) -> Mapping[str, str]:
    """The characters that the normaliser changes, and what each becomes."""
    spellings = {}
    for character in map(chr, range(1, _CODE_POINTS)):
        if unicodedata.category(character) in ("Cn", "Cs", "Co"):  # Not in use.
            continue
        spelling = _normalised(character, normaliser)
        if spelling != character:
            spellings[character] = spelling
    return spellings


def _normalised(character: str, normaliser: Normaliser) -> str:
    if character.isspace():
        return " "
    if normaliser.strip_controls and unicodedata.category(character) in ("Cc", "Cf"):
        return ""
    text = character
    if normaliser.compatibility:
        text = unicodedata.normalize("NFKC", text)
    if normaliser.lower_case:
        text = text.lower()
    if normaliser.strip_accents:
        letters_and_marks = unicodedata.normalize("NFD", text)
        text = "".join(each for each in letters_and_marks if unicodedata.category(each) != "Mn")
    if normaliser.isolate_punctuation and _is_punctuation(character):
        return f" {text} "
    if normaliser.isolate_ideographs and any(ord(character) in block for block in _IDEOGRAPHS):
        return f" {text} "
    return text


def _is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")
