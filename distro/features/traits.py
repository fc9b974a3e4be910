"""Traits of word types, such as suffixes and shapes, hashed from code points in one kernel.

Nothing here knows a language. Saved models name traits by number and hold their keys, so a trait
may be added but never changed.

A run of characters c₁ … cₙ hashes to the polynomial `Σ cᵢ · BASEⁿ⁻ⁱ`, modulo 2⁶⁴. So the hashes of
a word's prefixes give that of any run within it in one step.

A template's *slot* is a place in a token's window. The type `Slots` is a hash table.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.compiling import in_place, inlined, phase, unsigned
from distrolearn.base.simd import keep_scalar
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.characters import DIGIT, KIND, LETTER, LOWER_CASE, UPPER, character_table
from distrolearn.features.hashing import (
    ROW,
    START,
    STOP,
    Key,
    Slots,
    empty_slots,
    intern,
    mix,
    number_of,
    prefetch_slot,
)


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
    # The rest ask the lexicon.
    TAGS = 12  # Of this spelling: 0 its commonest tag, 1 all its tags, 2 also how rare it is.
    LOWER_TAGS = 13  # The same over all spellings that differ only in case.
    STEM_TAGS = 14  # The last n, and the commonest tag of the word without them.
    TAIL_TAGS = 15  # The commonest tag of the longest known word, of n or more, that ends this one.
    HEAD_TAGS = 16  # The same for one that starts it, and the rest of this one.
    PIECE_TAGS = 17  # The commonest tag of the first (1) or the last (2) piece.


ALL_PIECES, FIRST_PIECE, LAST_PIECE = range(3)
COMMONEST_TAG, ALL_TAGS, TAGS_AND_RARITY = range(3)

MOST_CHARACTERS = 40  # A longer word is read as its two ends.
MOST_TAGS = 3  # A lexicon's entry has a column for each of this many tags,
RARITY = MOST_TAGS  # and then this one.

_SLOT, _TRAIT, _N, _SALT = range(4)  # The columns of the table of `Templates`.
_TEMPLATE, _FIRST, _LAST = range(3)  # The columns of a feature's origin.
_SHORTEST_STEM = 3
_USUAL_RUN = 1  # Most templates of shapes cut runs to this, so that shape is read only once.
_BASE = np.uint64(0x100000001B3F)
_POWERS = np.array([pow(int(_BASE), n, 2**64) for n in range(MOST_CHARACTERS + 1)], np.uint64)
_UNKNOWN = np.uint64(0)  # The key of a word that the lexicon lacks.
_ATTRIBUTE_SALT = np.uint64(
    1
)  # All attributes share it, so that one is the key of its value alone.
_SLOT_SHIFT = 16  # Keeps a template's slot clear of the bits of its n.
_INITIAL_SHIFT = np.uint64(40)  # Keeps a character's kind clear of the bits of a tag.

_EntryKeys: TypeAlias = tuple[Key, Key, Key]
"""A word's entry in the lexicon, hashed as COMMONEST_TAG, ALL_TAGS and TAGS_AND_RARITY."""


class Entries(NamedTuple):
    """What a lexicon says of its words.

    Attributes:
        by_word: (words, 4) int32: the commonest tags or -1, then the RARITY.
        by_lower: The same for each word in lower case.
        lower_slots: The table that numbers the rows of `by_lower`.
    """

    by_word: IntArray
    by_lower: IntArray
    lower_slots: Slots


class Description(NamedTuple):
    """The hashed traits of some words.

    Attributes:
        starts: (words * slots + 1,): where each word's bundle for each slot starts in `keys`.
        keys: (features,)
        attributes: (words, attributes), 0 where a word lacks the trait.
        origins: (features, 3), if traced: each one's template, and the first and last (exclusive)
            character that it read.
    """

    starts: IntArray
    keys: Keys
    attributes: Keys
    origins: IntArray


class _Spelling(NamedTuple):
    """What several templates read of the word at hand."""

    length: int
    exact: Key  # The hash of its characters as they are.
    initial: Key  # The kind of the first.
    shape: Key  # With runs cut to _USUAL_RUN.
    of_spelling: _EntryKeys
    of_lower: _EntryKeys


class Scratch(NamedTuple):
    """Room for `fill_description` to work in.

    Attributes:
        kinds, prefixes: For the word at hand, each character's kind and each prefix's hash.
        values, spans: For the template at hand, the values that the word has, and where each was
            read. `spans` has the columns of `origins`.
    """

    kinds: IntArray
    prefixes: Keys
    values: Keys
    spans: IntArray


def new_scratch() -> Scratch:
    """Threads cannot share one."""
    return Scratch(
        kinds=np.zeros(MOST_CHARACTERS + 1, np.int64),
        prefixes=np.zeros(MOST_CHARACTERS + 1, np.uint64),
        values=np.zeros(MOST_CHARACTERS + 1, np.uint64),
        spans=np.zeros((MOST_CHARACTERS + 1, 3), np.int64),
    )


class Templates(NamedTuple):
    """What to read of each word. Those of one slot make a bundle of features.

    Attributes:
        table: (templates, 4) of (slot, trait, n, salt), in order of slot.
        slots: The number of bundles. The templates of the next slot make attributes, for joining.
        bundled: How many of the templates make bundles.
        with_several: How many of those may give a word a feature for each of its characters.
    """

    table: IntArray
    slots: int
    bundled: int
    with_several: int


def plan_templates(templates: Iterable[tuple[int, int, int]], slots: int) -> Templates:
    """From the (slot, trait, n) of each, in order of slot."""
    rows = np.array(list(templates), np.int64).reshape(-1, 3)
    slot, trait, n = rows.T
    # A salt tells the keys of a template from another's. Stems match whatever was cut off.
    place = slot << _SLOT_SHIFT | np.where(trait == Trait.STEM, 0, n)
    of_bundles = mix((trait + 1).astype(np.uint64), place.astype(np.uint64))
    salts = np.where(slot < slots, of_bundles, _ATTRIBUTE_SALT)
    table = np.ascontiguousarray(np.column_stack([rows, salts.astype(np.int64)]))
    bundled_traits = trait[slot < slots].tolist()
    return Templates(table, slots, len(bundled_traits), sum(map(_has_several, bundled_traits)))


def spelling_keys(words: bytes, traits: Iterable[tuple[Trait, int]]) -> Keys:
    """(words, traits): a key for each (trait, n) of some packed words, with no lexicon."""
    no_rows = np.empty((0, RARITY + 1), np.int32)
    no_entries = Entries(no_rows, no_rows, empty_slots(0))
    types, distinct = intern(words, words.count(0), no_entries.lower_slots, 0)
    described = describe(words, distinct, _as_attributes(tuple(traits)), no_entries)
    return described.attributes.take(types, 0)


@cache
def _as_attributes(traits: tuple[tuple[Trait, int], ...]) -> Templates:
    return plan_templates([(0, trait, n) for trait, n in traits], slots=0)


def describe(
    text: bytes, words: IntArray, templates: Templates, lexicon: Entries, *, trace: bool = False
) -> Description:
    """Hash the traits of some words.

    Args:
        words: (words, 3): each one's START and STOP in the UTF-8 text, and its ROW in the lexicon.
        trace: Whether to say where each feature came from.
    """
    characters = min(len(text), len(words) * MOST_CHARACTERS)
    room = empty_description(templates, len(words), characters, trace=trace)
    count = fill_description(
        text, words, templates, character_table(), lexicon, new_scratch(), room
    )
    return Description(room.starts, room.keys[:count], room.attributes, room.origins[:count])


def empty_description(
    templates: Templates, words: int, characters: int, *, trace: bool = False
) -> Description:
    """Room for so many words, which have at most so many characters in all."""
    features = words * templates.bundled + characters * templates.with_several
    return Description(
        starts=np.empty(words * templates.slots + 1, np.int64),
        keys=np.empty(features, np.uint64),
        attributes=np.empty((words, len(templates.table) - templates.bundled), np.uint64),
        origins=np.empty((features if trace else 0, 3), np.int32),
    )


@in_place
def fill_description(
    text: bytes,
    words: IntArray,
    templates: Templates,
    characters: IntArray,
    lexicon: Entries,
    scratch: Scratch,
    description: Description,
) -> int:
    """`describe`, given the `character_table`. Returns the number of features."""
    table, slots, bundled, _ = templates
    by_word, by_lower, lower_slots = lexicon
    kinds, prefixes, values, spans = scratch
    starts, keys, attributes, origins = description

    count = 0
    starts[0] = 0
    for word in range(len(words)):
        start, stop = words[word, START], words[word, STOP]
        length, exact = _decode(text, start, stop, characters, kinds, prefixes)
        _prefetch_parts(length, prefixes, lower_slots)
        spelling = _Spelling(
            length,
            exact,
            np.uint64(kinds[0] if length else 0),
            _read_shape(_USUAL_RUN, length, kinds),
            _hash_entry(by_word, words[word, ROW]),
            _hash_entry(by_lower, _lower_row(lower_slots, prefixes[length])),
        )

        slot = 0
        for template in range(len(table)):
            while slot < table[template, _SLOT]:
                slot += 1
                starts[unsigned(word * slots + slot)] = count
            trait = table[template, _TRAIT]
            n = table[template, _N]
            salt = np.uint64(table[template, _SALT])
            is_attribute = template >= bundled

            # Most traits have one value, or none.
            if not _has_several(trait):
                has, value, first, last = _read_one(
                    trait, n, is_attribute, spelling, scratch, lexicon
                )
                if is_attribute:
                    attributes[word, template - bundled] = mix(salt, value) if has else _UNKNOWN
                    continue
                keys[unsigned(count)] = mix(salt, value)  # The next overwrites it unless `has`.
                _note_origin(origins, count, template, first, last)
                count += has
                continue

            found = _read_several(trait, n, length, scratch, lexicon)
            if is_attribute:
                attributes[word, template - bundled] = mix(salt, values[0]) if found else _UNKNOWN
                continue
            for index in range(found):
                keys[unsigned(count)] = mix(salt, values[index])
                _note_origin(origins, count, template, spans[index, _FIRST], spans[index, _LAST])
                count += 1
                keep_scalar()
        while slot < slots:
            slot += 1
            starts[unsigned(word * slots + slot)] = count
    return count


@phase
def _read_one(
    trait: int, n: int, is_attribute: bool, word: _Spelling, scratch: Scratch, lexicon: Entries
) -> tuple[bool, Key, int, int]:
    """Whether the word has a trait of one value, that value, and the characters that it read.

    A word that is too short for an affix has none, but as an attribute stands for it whole.
    """
    prefixes = scratch.prefixes
    has = True
    value = np.uint64(0)
    first, last = 0, word.length
    if trait == Trait.SUFFIX or trait == Trait.CASED_SUFFIX:
        has = (n <= last) | is_attribute
        first = max(last - n, 0)
        value = _hash_run(prefixes, first, last)
        if trait == Trait.CASED_SUFFIX:
            value = value * _BASE + word.initial
    elif trait == Trait.PREFIX:
        has = (n <= last) | is_attribute
        last = min(n, last)
        value = prefixes[unsigned(last)]
    elif trait == Trait.LOWER:
        value = prefixes[unsigned(last)]
    elif trait == Trait.WORD:
        value = word.exact
    elif trait == Trait.STEM:
        last = max(last - n, 0)
        has = last >= _SHORTEST_STEM
        value = prefixes[unsigned(last)]
    elif trait == Trait.LENGTH:
        value = np.uint64(min(last, n))
    elif trait == Trait.SHAPE:
        value = word.shape if n == _USUAL_RUN else _read_shape(n, last, scratch.kinds)
    elif trait == Trait.TAGS or trait == Trait.LOWER_TAGS:
        value = _read_own_tags(trait, n, word)
    elif trait != Trait.BIAS:
        has, value, first, last = _read_known_part(trait, n, last, prefixes, lexicon)
    return has, value, first, last


@phase
def _read_several(trait: int, n: int, length: int, scratch: Scratch, lexicon: Entries) -> int:
    """Fill the `values` and `spans` of a trait that may have several. Return how many."""
    kinds, prefixes, values, spans = scratch
    if trait == Trait.KINDS:
        return _read_kinds(length, kinds, values, spans)
    if trait == Trait.GRAMS:
        return _read_grams(n, length, prefixes, values, spans)
    found = _read_pieces(n, length, kinds, prefixes, values, spans)
    if trait == Trait.PIECE_TAGS:
        for index in range(found):
            values[index] = _commonest_tag(lexicon, values[index])
    return found


@inlined
def _note_origin(origins: IntArray, feature: int, template: int, first: int, last: int) -> None:
    if len(origins):
        origins[feature, _TEMPLATE] = template
        origins[feature, _FIRST] = first
        origins[feature, _LAST] = last


@phase
def _prefetch_parts(length: int, prefixes: Keys, lower_slots: Slots) -> None:
    """Ask for the lexicon's slots of the word's heads and tails, which later traits look up."""
    for size in range(_SHORTEST_STEM, length + 1):
        prefetch_slot(lower_slots, mix(_ATTRIBUTE_SALT, prefixes[size]))
        prefetch_slot(lower_slots, mix(_ATTRIBUTE_SALT, _hash_run(prefixes, length - size, length)))


@phase
def _has_several(trait: int) -> bool:
    return trait in (
        Trait.GRAMS.value,
        Trait.PIECES.value,
        Trait.KINDS.value,
        Trait.PIECE_TAGS.value,
    )


@phase
def _decode(
    text: bytes, start: int, stop: int, characters: IntArray, kinds: IntArray, prefixes: Keys
) -> tuple[int, Key]:
    """Fill `kinds` and `prefixes` from a word's UTF-8. Return its length and its exact hash."""
    length = 0
    exact = np.uint64(0)
    while start < stop:
        code: int = np.int64(text[start])  # type: ignore[assignment]
        continuing = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)  # Bytes after the first.
        code &= 0xFF >> (continuing + 1)
        for index in range(start + 1, min(start + 1 + continuing, stop)):
            code = code << 6 | text[index] & 0x3F
        start += 1 + continuing

        exact = exact * _BASE + np.uint64(code + 1)
        near_an_end = length < MOST_CHARACTERS // 2 or stop - start < MOST_CHARACTERS // 2
        if near_an_end:
            listed = code < len(characters)
            lower = characters[code, LOWER_CASE] if listed else code
            kinds[length] = characters[code, KIND] if listed else LETTER
            prefixes[length + 1] = prefixes[length] * _BASE + np.uint64(lower)
            length += 1
    return length, exact


@phase
def _hash_run(prefixes: Keys, first: int, last: int) -> Key:
    """The hash of the characters `first:last`."""
    key: Key = (
        prefixes[unsigned(last)] - prefixes[unsigned(first)] * _POWERS[unsigned(last - first)]
    )
    return key


@phase
def _read_shape(longest_run: int, length: int, kinds: IntArray) -> Key:
    """The hash of the characters' kinds, with each run of one kind cut to `longest_run`."""
    value = np.uint64(0)
    run = 0
    for index in range(length):
        run = run + 1 if index and kinds[index] == kinds[index - 1] else 1
        if run <= longest_run:
            value = value * _BASE + np.uint64(kinds[index])
    return value


@phase
def _read_grams(n: int, length: int, prefixes: Keys, values: Keys, spans: IntArray) -> int:
    """Fill `values` and `spans` with the runs of n that touch neither end; return how many."""
    found = 0
    for first in range(1, length - n):
        values[found] = _hash_run(prefixes, first, first + n)
        spans[found, _FIRST], spans[found, _LAST] = first, first + n
        found += 1
        keep_scalar()
    return found


@phase
def _read_kinds(length: int, kinds: IntArray, values: Keys, spans: IntArray) -> int:
    """The same with each kind of character, where it first occurs."""
    found = 0
    for index in range(length):
        kind = np.uint64(kinds[index])
        is_new = True
        for earlier in range(found):
            is_new &= values[earlier] != kind
            keep_scalar()
        if is_new:
            values[found] = kind
            spans[found, _FIRST], spans[found, _LAST] = index, index + 1
            found += 1
    return found


@phase
def _read_pieces(
    which: int, length: int, kinds: IntArray, prefixes: Keys, values: Keys, spans: IntArray
) -> int:
    """The same with the runs of letters and digits. The whole word is no piece."""
    found = 0
    first = 0
    for last in range(length + 1):
        kind = kinds[last]
        if last < length and ((kind == UPPER) | (kind == LETTER) | (kind == DIGIT)):
            continue
        if 0 < last - first < length and not (which == FIRST_PIECE and found):
            if which == LAST_PIECE:
                found = 0
            values[found] = _hash_run(prefixes, first, last)
            spans[found, _FIRST], spans[found, _LAST] = first, last
            found += 1
        first = last + 1
    return found


@phase
def _lower_row(lower_slots: Slots, run: Key) -> int:
    """The row of `by_lower` for the word whose characters hash to `run`, or -1."""
    return number_of(lower_slots, mix(_ATTRIBUTE_SALT, run))  # `spelling_keys` made its keys.


@phase
def _hash_entry(entries: IntArray, row: int) -> _EntryKeys:
    """The keys of a row of the lexicon, which are _UNKNOWN for -1 or a word with no tags."""
    commonest = all_tags = with_rarity = _UNKNOWN
    if row >= 0 and entries[row, 0] >= 0:
        commonest = np.uint64(entries[row, 0] + 1)
        all_tags = commonest
        for column in range(1, MOST_TAGS):
            all_tags = all_tags * _BASE + np.uint64(entries[row, column] + 1)
        with_rarity = all_tags * _BASE + np.uint64(entries[row, RARITY] + 1)
    return commonest, all_tags, with_rarity


@phase
def _commonest_tag(lexicon: Entries, run: Key) -> Key:
    """The key of the commonest tag of the word whose characters hash to `run`, or _UNKNOWN."""
    row = _lower_row(lexicon.lower_slots, run)
    return np.uint64(lexicon.by_lower[row, 0] + 1) if row >= 0 else _UNKNOWN


@phase
def _read_own_tags(trait: int, detail: int, word: _Spelling) -> Key:
    """The value of TAGS or LOWER_TAGS."""
    if trait == Trait.LOWER_TAGS:
        return word.of_lower[detail] * _BASE + word.initial
    value = word.of_spelling[detail]
    if value == _UNKNOWN:  # An unseen spelling may be known in another case.
        # The power keeps this apart from the key of any entry of a spelling's own.
        value = word.of_lower[COMMONEST_TAG] * _POWERS[RARITY + 1]
        value += word.initial << _INITIAL_SHIFT
    return value


@phase
def _read_known_part(
    trait: int, n: int, length: int, prefixes: Keys, lexicon: Entries
) -> tuple[bool, Key, int, int]:
    """Like `_read_one`, for the tag of the longest known stem, head or tail of the word.

    The value joins that tag to the characters that follow the known part.
    """
    if trait == Trait.STEM_TAGS:
        longest = length - n
        shortest = max(longest, _SHORTEST_STEM)
    else:
        longest = length - 1
        shortest = n
    for size in range(longest, shortest - 1, -1):
        first = length - size if trait == Trait.TAIL_TAGS else 0
        last = first + size
        tag = _commonest_tag(lexicon, _hash_run(prefixes, first, last))
        if tag != _UNKNOWN:
            return True, mix(tag, _hash_run(prefixes, last, length)), first, last
    return False, _UNKNOWN, 0, length
