"""What Unicode says of each character. Saved models depend on it, so it may not change."""

import sys
import unicodedata
import zlib

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray
from distrolearn.document.gaps import BLANKS

# The kinds of grapheme. Words are made of those up to DIGIT. 0 marks a row that is not filled yet.
LOWER, UPPER, CASELESS, DIGIT = range(1, 5)
PERIOD, TERMINAL, COMMA, APOSTROPHE, DASH, OPENING, CLOSING, QUOTE = range(5, 13)
PUNCTUATION, SYMBOL, EMOJI, ADDRESS = range(13, 17)
# The kinds of character that join the one before.
MARK, FORMAT, JOINER, EMOJI_MODIFIER, FLAG_LETTER = range(17, 22)
# The kinds of blank.
SPACE, LINE_END, PARAGRAPH_END = range(22, 25)

CATEGORY, FOLDED = range(2)
"""The columns of the table: the kind plus a letter's script, and the plainest look-alike."""
KIND_MASK = 31
_SCRIPT_MASK = 2**31 - 1 - KIND_MASK

_KINDS_BY_CHARACTER = {
    ".": PERIOD,
    "?": TERMINAL,
    "!": TERMINAL,
    ",": COMMA,
    "'": APOSTROPHE,
    '"': QUOTE,
    "_": PUNCTUATION,
    "\u200d": JOINER,
    "\ufe0f": EMOJI_MODIFIER,  # Asks for the picture of a character such as ©.
    "\u20e3": EMOJI_MODIFIER,  # A keycap.
    **dict.fromkeys("\n\r\x85\u2028", LINE_END),
    **dict.fromkeys("\f\u2029", PARAGRAPH_END),
}
_KINDS_BY_RANGE = (
    (range(0x1F1E6, 0x1F200), FLAG_LETTER),
    (range(0x1F3FB, 0x1F400), EMOJI_MODIFIER),  # Skin tones.
    (range(0x1F000, 0x1FB00), EMOJI),
    (range(0x2600, 0x2768), EMOJI),
    (range(0x2795, 0x27C0), EMOJI),
    (range(0x2B1B, 0x2B56), EMOJI),
    (range(0x231A, 0x231C), EMOJI),
    (range(0x23E9, 0x23FB), EMOJI),
    # Letters that compose with the one before: Hangul's vowels and finals, and Kirat Rai's vowels.
    (range(0x1160, 0x1200), MARK),
    (range(0xD7B0, 0xD800), MARK),
    (range(0x16D63, 0x16D6B), MARK),
)
_KINDS_BY_CATEGORY = {
    "Ll": LOWER,
    "Lu": UPPER,
    "Lt": UPPER,
    "Lo": CASELESS,
    "Lm": CASELESS,
    "Nl": CASELESS,
    "Cn": CASELESS,  # Most of what a later Unicode adds is letters.
    "Nd": DIGIT,
    "Pd": DASH,
    "Ps": OPENING,
    "Pe": CLOSING,
    "Po": PUNCTUATION,
    "Pc": PUNCTUATION,
    "Mn": MARK,
    "Mc": MARK,
    "Me": MARK,
    "Cf": FORMAT,
}
# A treebank often has only one way to write each of these, and texts have them all.
_LOOK_ALIKES = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
}
_MARKS_BY_NAME = {
    "FULL STOP": ".",
    "DANDA": ".",
    "QUESTION MARK": "?",
    "EXCLAMATION MARK": "!",
    "COMMA": ",",
}

# Asking Unicode about every code point takes seconds, so rows are filled when they are first met.
_TABLE = np.zeros((sys.maxunicode + 1, 2), np.int32)


def code_points(text: str) -> IntArray:
    """(characters,) int32."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def table_for(codes: IntArray) -> IntArray:
    """(code points, 2) int32: the CATEGORY and FOLDED of at least these characters."""
    place = _next_missing(_TABLE, codes, 0)
    while place < len(codes):
        character = chr(codes[place])
        row = _TABLE[codes[place]]
        row[FOLDED] = ord("0" if character.isdecimal() else fold(character))
        row[CATEGORY] = _category(character)  # Last, since another thread may be reading.
        place = _next_missing(_TABLE, codes, place)
    return _TABLE


@in_place
def _next_missing(table: IntArray, codes: IntArray, place: int) -> int:
    while place < len(codes) and table[codes[place], CATEGORY]:
        place += 1
    return place


def fold(character: str) -> str:
    """The one character that stands for all its cases, widths and typographic variants."""
    plain = _plain(character)
    name = unicodedata.name(plain, "")
    if unicodedata.category(plain) == "Po" and not name.startswith("INVERTED"):
        for ending, mark in _MARKS_BY_NAME.items():
            if name.endswith(ending):
                return mark
    return _LOOK_ALIKES.get(plain, plain.lower()[0])


def _plain(character: str) -> str:
    """A full-width or styled character as the ordinary one. An ellipsis becomes a full stop."""
    plain = unicodedata.normalize("NFKC", character)
    return plain[0] if len(set(plain)) == 1 else character


def _category(character: str) -> int:
    kind = _kind(character)
    if kind > CASELESS:
        return kind
    script, _, _ = unicodedata.name(_plain(character), "").partition(" ")
    return kind | zlib.crc32(script.encode()) & _SCRIPT_MASK


def _kind(character: str) -> int:
    if character in _KINDS_BY_CHARACTER:
        return _KINDS_BY_CHARACTER[character]
    if BLANKS.match(character):
        return SPACE
    for codes, kind in _KINDS_BY_RANGE:
        if ord(character) in codes:
            return kind
    folded = fold(character)
    if folded == "." and _plain(character) != ".":  # Another script's ends only sentences.
        return TERMINAL
    by_category = _KINDS_BY_CATEGORY.get(unicodedata.category(character), SYMBOL)
    return _KINDS_BY_CHARACTER.get(folded, by_category)
