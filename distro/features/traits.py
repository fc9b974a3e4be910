"""Traits of word types, such as suffixes and shapes, hashed from code points in one kernel.

Nothing here knows a language. Saved models name traits by number and hold their keys, so a trait
may be added but never changed.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from distrolearn.base.compiling import inlined, kernel
from distrolearn.base.types import Array, Keys
from distrolearn.features.hashing import KeyTable, intern, mix, number_of


class Trait(IntEnum):
    """Each takes a number n. All but WORD read the word in lower case, with digits as 0."""

    BIAS = 0
    WORD = 1
    LOWER = 2
    PREFIX = 3  # The first n characters.
    SUFFIX = 4
    STEM = 5  # All but the last n.
    GRAMS = 6  # Every inner run of n.
    PIECES = 7  # The runs of letters between other characters: 0 all, 1 the first, 2 the last.
    SHAPE = 8  # "McDonald-2" is "XxXx-d", with runs cut to n.
    LENGTH = 9  # Up to n.
    KINDS = 10  # Each kind of character that occurs.
    CASED_SUFFIX = 11  # The last n, and the kind of the first character.
    TAGS = 12  # What the lexicon says of this spelling, in detail n; see `_entry`.
    LOWER_TAGS = 13  # The same over all spellings that differ only in case.
    STEM_TAGS = 14  # The last n, and the commonest tag of the word without them.
    TAIL_TAGS = 15  # The commonest tag of the longest known word, of n or more, that ends this one.
    HEAD_TAGS = 16  # The same for one that starts it, and the rest of this one.
    PIECE_TAGS = 17  # The commonest tag of the first (1) or the last (2) piece.


MOST_CHARACTERS = 40  # A longer word is read as its two ends.
_BASE = np.uint64(0x100000001B3F)
_UPPER, _LETTER, _DIGIT = ord("X"), ord("x"), ord("d")


@cache
def character_table() -> Array:
    """(code points, 2): the lower case and the kind of each, up to the end of the emoji."""
    table = np.arange(0x20000, dtype=np.int32).repeat(2).reshape(-1, 2)
    characters = np.arange(len(table), dtype=np.uint32).view("U1")
    table[0x1F000:0x1FB00, 1] = table[0x2600:0x27C0, 1] = 0x1F600  # Pictographs are of one kind.
    table[0x300:0x370, 1] = table[0x900:0xF00, 1] = _LETTER  # So are marks, which join letters.
    table[0x964:0x966, 1] = 0x964
    table[np.strings.isalpha(characters), 1] = _LETTER
    table[np.strings.isdecimal(characters)] = ord("0"), _DIGIT
    upper = np.flatnonzero(np.strings.isupper(characters))
    table[upper, 0], table[upper, 1] = (
        [ord(chr(code).lower()[0]) for code in upper.tolist()],
        _UPPER,
    )
    return table


@inlined
def _read(text: bytes, start: int, stop: int, table: Array, kinds: Array, sums: Array) -> Any:
    """Decode a word's UTF-8 into the kinds of its characters and the hashes of its prefixes."""
    length, exact = 0, np.uint64(0)
    while start < stop:
        code: Any = np.int64(text[start])
        extra = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)
        code &= 0xFF >> (extra + 1)
        for index in range(start + 1, min(start + 1 + extra, stop)):
            code = code << 6 | text[index] & 0x3F
        start += 1 + extra
        exact = exact * _BASE + np.uint64(code + 1)
        if length < MOST_CHARACTERS // 2 or stop - start < MOST_CHARACTERS // 2:
            known = code < len(table)
            kinds[length] = table[code, 1] if known else _LETTER
            sums[length + 1] = sums[length] * _BASE + np.uint64(table[code, 0] if known else code)
            length += 1
    return length, exact


@inlined
def _entry(entries: Array, row: int, detail: int) -> Any:
    """A lexicon entry's key: 0 its commonest tag, 1 all its tags, 2 also how rare it is."""
    if row < 0 or entries[row, 0] < 0:
        return np.uint64(0)
    key = np.uint64(entries[row, 0] + 1)
    for column in range(1, 1 if detail == 0 else 2 + detail):
        key = key * _BASE + np.uint64(entries[row, column] + 1)
    return key


@kernel
def describe(
    text: bytes, words: Array, templates: Array, slots: int, table: Array, lexicon: Any, trace: bool
) -> tuple[Array, Array, Array, Array]:
    """Hash the traits of some words.

    Args:
        words: (words, 3), each one's start and stop in the UTF-8 text, and its row in the lexicon.
        templates: (templates, 3) of (slot, trait, n), in order of slot. Those below `slots` make
            a bundle of features each. Each later one makes one attribute, for pairs to join.
        table: The `character_table`.
        lexicon: Its entries by word, its entries by lower-case word, and the latter's slots.
        trace: Whether to say where each feature came from.

    Returns:
        The starts (words * slots + 1,) of the bundles; their keys (features,); the attributes
        (words, attributes); and (features, 3) of template, first and last character.
    """
    entries, lower_entries, lower_slots = lexicon
    features, several = 0, 0
    while features < len(templates) and templates[features, 0] < slots:
        trait = templates[features, 1]
        features += 1
        several += trait in (
            Trait.GRAMS.value,
            Trait.PIECES.value,
            Trait.KINDS.value,
            Trait.PIECE_TAGS.value,
        )
    room = len(words) * features
    for word in range(len(words)):
        room += several * min(words[word, 1] - words[word, 0], MOST_CHARACTERS)
    starts, keys = np.zeros(len(words) * slots + 1, np.int64), np.empty(room, np.uint64)
    attributes = np.zeros((len(words), len(templates) - features), np.uint64)
    origins = np.empty((room if trace else 0, 3), np.int32)
    if not len(words):
        return starts, keys, attributes, origins
    kinds = np.zeros(MOST_CHARACTERS + 1, np.int64)
    sums, powers, values = np.zeros((3, MOST_CHARACTERS + 1), np.uint64)
    spans = np.zeros((MOST_CHARACTERS + 1, 2), np.int64)
    powers[0] = 1
    for index in range(MOST_CHARACTERS):
        powers[index + 1] = powers[index] * _BASE

    def piece(first: int, last: int) -> Any:
        return sums[last] - sums[first] * powers[last - first]

    count = 0
    found: Any
    for word in range(len(words)):
        length, exact = _read(text, words[word, 0], words[word, 1], table, kinds, sums)
        lower = number_of(lower_slots, mix(1, sums[length]))
        for template in range(len(templates)):
            slot, trait, n = templates[template, 0], templates[template, 1], templates[template, 2]
            found, first, last, value = 1, 0, length, np.uint64(0)
            if trait == Trait.SUFFIX or trait == Trait.CASED_SUFFIX:
                first, found = max(length - n, 0), n <= length or template >= features
                value = piece(first, length)
                if trait == Trait.CASED_SUFFIX:
                    value = value * _BASE + np.uint64(kinds[0] if length else 0)
            elif trait == Trait.PREFIX:
                last, found = min(n, length), n <= length or template >= features
                value = sums[last]
            elif trait == Trait.LOWER:
                value = sums[length]
            elif trait == Trait.WORD:
                value = exact
            elif trait == Trait.STEM:
                last, found = max(length - n, 0), length - n >= 3
                value, n = sums[last], 0  # Stems match whatever was cut from them.
            elif trait == Trait.SHAPE:
                run = 0
                for index in range(length):
                    run = run + 1 if index and kinds[index] == kinds[index - 1] else 1
                    if run <= n:
                        value = value * _BASE + np.uint64(kinds[index])
            elif trait == Trait.LENGTH:
                value = np.uint64(min(length, n))
            elif trait == Trait.TAGS:
                value = _entry(entries, words[word, 2], n)
                if value == 0:  # An unseen spelling may be known in another case.
                    value = _entry(lower_entries, lower, 0) * _BASE * _BASE * _BASE * _BASE
                    value += np.uint64(kinds[0] if length else 0) << np.uint64(40)
            elif trait == Trait.LOWER_TAGS:
                value = _entry(lower_entries, lower, n) * _BASE
                value += np.uint64(kinds[0] if length else 0)
            elif trait == Trait.STEM_TAGS:
                last = max(length - n, 0)
                value = _entry(lower_entries, number_of(lower_slots, mix(1, sums[last])), 0)
                found, value = last >= 3 and value != 0, mix(value, piece(last, length))
            elif trait == Trait.TAIL_TAGS or trait == Trait.HEAD_TAGS:
                found = 0
                for size in range(length - 1, n - 1, -1):
                    first = length - size if trait == Trait.TAIL_TAGS else 0
                    last = first + size
                    row = number_of(lower_slots, mix(1, piece(first, last)))
                    value = _entry(lower_entries, row, 0)
                    if value != 0:
                        found, value = 1, mix(value, piece(last, length))
                        break
            elif trait != Trait.BIAS:
                kind = Trait.PIECES.value if trait == Trait.PIECE_TAGS else trait
                found = _several(kind, n, length, kinds, sums, powers, values, spans)
                for index in range(found if trait == Trait.PIECE_TAGS else 0):
                    row = number_of(lower_slots, mix(1, values[index]))
                    values[index] = _entry(lower_entries, row, 0)
                first = -1
            if first >= 0:
                values[0], spans[0, 0], spans[0, 1] = value, first, last
            if template >= features:
                attributes[word, template - features] = mix(1, values[0]) * np.uint64(found > 0)
                continue
            salt = mix(np.uint64(trait + 1), np.uint64(slot << 16 | n)) if found else np.uint64(0)
            for index in range(found):
                keys[count] = mix(salt, values[index])
                if trace:
                    origins[count, 0] = template
                    origins[count, 1], origins[count, 2] = spans[index, 0], spans[index, 1]
                count += 1
            starts[word * slots + slot + 1] = count
    for index in range(1, len(starts)):  # A slot with no template is empty.
        starts[index] = max(starts[index], starts[index - 1])
    return starts, keys[:count], attributes, origins[:count]


@inlined
def _several(
    trait: int,
    n: int,
    length: int,
    kinds: Array,
    sums: Array,
    powers: Array,
    values: Array,
    spans: Array,
) -> int:
    """Fill `values` and `spans` for a trait that a word may have many of; return how many."""
    found, first = 0, 0
    for index in range(length):
        last, wanted = index + 1, False
        if trait == Trait.GRAMS:
            first, last = index, index + n
            wanted = index > 0 and last < length
        elif trait == Trait.KINDS:
            first, wanted = index, True
            for earlier in range(found):
                wanted &= values[earlier] != np.uint64(kinds[index])
        elif kinds[index] != _UPPER and kinds[index] != _LETTER and kinds[index] != _DIGIT:
            first = last
        elif last == length or not (
            kinds[last] == _UPPER or kinds[last] == _LETTER or kinds[last] == _DIGIT
        ):
            wanted = last - first < length and not (n == 1 and found)
            found *= not (n == 2 and wanted)
        if wanted:
            spans[found, 0], spans[found, 1] = first, last
            values[found] = sums[last] - sums[first] * powers[last - first]
            if trait == Trait.KINDS:
                values[found] = kinds[index]
            found += 1
    return found


def spelling_keys(words: bytes, traits: Iterable[tuple[Trait, int]]) -> Keys:
    """(words, traits): a key for each (trait, n) of some packed words, with no lexicon."""
    no_slots = KeyTable().slots
    no_entries = np.empty((0, 4), np.int32)
    types, spans = intern(words, words.count(0), no_slots, 0)
    templates = np.array([(0, trait, n) for trait, n in traits], np.int64)
    lexicon = no_entries, no_entries, no_slots
    keys = describe(words, spans, templates, 0, character_table(), lexicon, False)[2]
    return keys.take(types, 0)
