"""Readable names for the hashed features of words, recovered from the words that have them.

`-1:suffix=ing` is a trait of the word before. `tags(hunt)` is what the lexicon says of "hunt",
and so of every word with the same tags. `&` joins the terms of one template.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.strings import join_packed, split_packed
from distrolearn.base.types import IntArray
from distrolearn.features.characters import KIND, LETTER, LOWER_CASE, character_table
from distrolearn.features.hashing import intern
from distrolearn.features.packing import Packed
from distrolearn.features.tokens.lexicon import BOUNDARIES
from distrolearn.features.tokens.templates import COLUMN, REACH, Template, Term, offset_prefix
from distrolearn.features.tokens.windows import SLOTS
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.features.traits import (
    COMMONEST_TAG,
    MOST_CHARACTERS,
    Description,
    Trait,
    describe,
    plan_templates,
)

_WORDS_AT_ONCE = 10_000  # This bounds the memory that tracing takes.
_BEFORE, _AFTER = split_packed(BOUNDARIES)
_BOUNDARY_NAMES = {_BEFORE: "<start>", _AFTER: "<end>"}
# As a term of a joined template, these have a value for every word and read its end or its start.
_SUFFIXES = (Trait.SUFFIX, Trait.CASED_SUFFIX)
_WHOLE_WORD = (Trait.BIAS, Trait.WORD, Trait.LOWER, Trait.SHAPE, Trait.LENGTH)
_OWN_TAGS = (Trait.TAGS, Trait.LOWER_TAGS)


class Named(NamedTuple):
    """A feature of one token: its name, its row of the weights or -1, and its value."""

    name: str
    row: int
    value: float = 1.0


def names_from_lexicon(words: WordFeatures) -> list[str | None]:
    """A name for each feature that some word of the lexicon has by itself, and None for others."""
    lexicon = words.lexicon
    spellings = split_packed(lexicon.text)
    names: list[str | None] = [None] * len(words.table)
    unnamed = np.append(np.ones(len(names), np.bool_), False)  # The last serves row -1.
    for start in range(0, len(spellings), _WORDS_AT_ONCE):
        some = lexicon.words[start : start + _WORDS_AT_ONCE]
        described = words.describe(lexicon.text, some, lexicon.entries, trace=True)
        rows, places = np.unique(words.table.find(described.keys), return_index=True)
        is_new = unnamed[rows]
        rows = rows[is_new]
        places = places[is_new]
        unnamed[rows] = False

        bundles = described.starts.searchsorted(places, "right") - 1
        owners = start + bundles // SLOTS
        found = zip(rows.tolist(), owners.tolist(), described.origins[places].tolist(), strict=True)
        for row, owner, (template, first, last) in found:
            term = words.bundled_terms[template]
            names[row] = _trait_name(term, spellings[owner], slice(first, last))
    return names


class TextNames:
    """Names the features of the tokens of one text.

    Args:
        text: With the columns that `words` reads.
        column_names: What templates call the columns after the word.
    """

    def __init__(self, words: WordFeatures, text: Packed, column_names: Sequence[str]) -> None:
        self._words = words
        self._columns = [split_packed(column) for column in text.columns]
        self._column_names = column_names
        self._offsets = offsets_of(text.lengths)

    def at(self, position: int, singles: IntArray) -> list[Named]:
        """All the features of a token, given the rows (joins,) of its joined ones."""
        features: list[Named] = []
        for offset in range(-REACH, REACH + 1):
            features += self._bundle(self._string(0, position, offset), offset)
        for template, row in zip(self._words.joined_templates, singles.tolist(), strict=True):
            features.append(Named(self.joined(template, position), row))
        return features

    def joined(self, template: Template, position: int) -> str:
        """The name of the feature that a joined template gives a token."""
        return " & ".join(self._term_name(term, position) for term in template)

    def _string(self, column: int, position: int, offset: int) -> str:
        """What a column holds at an offset from a token, or the boundary that stands there."""
        sentence = self._offsets.searchsorted(position, "right") - 1
        if position + offset < self._offsets[sentence]:
            return _BEFORE
        if position + offset >= self._offsets[sentence + 1]:
            return _AFTER
        return self._columns[column][position + offset]

    def _bundle(self, word: str, offset: int) -> Iterator[Named]:
        """The features that a word gives the token from which it lies at this offset."""
        words = self._words
        described = words.describe(*self._locate(word), words.lexicon.entries, trace=True)
        slot = REACH + offset
        own = slice(described.starts[slot], described.starts[slot + 1])
        rows = words.table.find(described.keys[own]).tolist()
        for row, (template, first, last) in zip(rows, described.origins[own].tolist(), strict=True):
            yield Named(_trait_name(words.bundled_terms[template], word, slice(first, last)), row)

    def _term_name(self, term: Term, position: int) -> str:
        if term.trait == COLUMN:
            value = self._string(term.n + 1, position, term.offset)
            title = offset_prefix(term.offset) + self._column_names[term.n]
            return f"{title}={_BOUNDARY_NAMES.get(value, value)}"
        word = self._string(0, position, term.offset)
        if term.trait in _SUFFIXES:
            return _trait_name(term, word, slice(-term.n, None))
        if term.trait == Trait.PREFIX:
            return _trait_name(term, word, slice(term.n))
        if term.trait in _WHOLE_WORD + _OWN_TAGS:
            return _trait_name(term, word, slice(None))
        origins = self._trace(term, word).origins.tolist()
        if not origins:
            return f"{_title(term)}=<none>"
        _, first, last = origins[0]
        return _trait_name(term, word, slice(first, last))

    def _trace(self, term: Term, word: str) -> Description:
        """One trait of one word."""
        templates = plan_templates([(0, term.trait, term.n)], slots=1)
        return describe(*self._locate(word), templates, self._words.lexicon.entries, trace=True)

    def _locate(self, word: str) -> tuple[bytes, IntArray]:
        """The first two arguments of `describe`, for one word."""
        text = join_packed([word])
        _, place = intern(text, 1, self._words.lexicon.table.slots, 0)
        return text, place


def _title(term: Term) -> str:
    """The offset and the trait. "tags" becomes "tag" where only the commonest is read."""
    title = offset_prefix(term.offset) + Trait(term.trait).name.lower()
    reads_all_tags = term.trait in _OWN_TAGS and term.n != COMMONEST_TAG
    if term.trait >= Trait.TAGS and not reads_all_tags:
        return title.removesuffix("s")
    return title


def _trait_name(term: Term, word: str, read: slice) -> str:
    """The name of a trait that was read from these characters of a word."""
    title = _title(term)
    trait = term.trait
    if trait == Trait.BIAS:
        return title
    if trait in _OWN_TAGS:
        return f"{title}({_BOUNDARY_NAMES.get(word, word)})"
    if trait == Trait.WORD or word in _BOUNDARY_NAMES:
        return f"{title}={_BOUNDARY_NAMES.get(word, word)}"

    lower, kinds = _as_read(word)
    if trait in (Trait.STEM_TAGS, Trait.HEAD_TAGS):
        return f"{title}({lower[read]})+{lower[read.stop :]}"
    if trait in (Trait.TAIL_TAGS, Trait.PIECE_TAGS):
        return f"{title}({lower[read]})"
    if trait == Trait.SHAPE:
        shape = "".join("".join(run)[: term.n] for _, run in groupby(kinds))
        return f"{title}{term.n}={shape}"
    if trait == Trait.LENGTH:
        return f"{title}={min(len(lower), term.n)}"
    if trait == Trait.KINDS:
        return f"{title}={kinds[read]}"
    if trait == Trait.CASED_SUFFIX:
        return f"{title}={kinds[:1]}…{lower[read]}"
    return f"{title}={lower[read]}"


def _as_read(word: str) -> tuple[str, str]:
    """The word in lower case and the kinds of its characters, as `describe` reads them."""
    # A long word loses its middle. Its start is measured in characters, and its end in bytes.
    half = MOST_CHARACTERS // 2
    end = word[half:][-half:]
    while len(end[1:].encode(errors="surrogatepass")) >= half:
        end = end[1:]

    table = character_table()
    lower = ""
    kinds = ""
    for code in map(ord, word[:half] + end):
        listed = code < len(table)
        lower += chr(table.item(code, LOWER_CASE) if listed else code)
        kinds += chr(table.item(code, KIND) if listed else LETTER)
    return lower, kinds
