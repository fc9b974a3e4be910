"""Readable names for hashed features, recovered from the words that have them.

`-1:suffix=ing` is a trait of the word before. `tags(hunt)` is what the lexicon says of "hunt",
and so of every word with the same tags. `&` joins the members of a pair.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from distrolearn.base.types import Array
from distrolearn.features.hashing import hash_strings, intern
from distrolearn.features.packing import Packed
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.features.tokens.lexicon import BOUNDARIES
from distrolearn.features.tokens.templates import COLUMN
from distrolearn.features.tokens.windows import REACH, SLOTS
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.features.traits import MOST_CHARACTERS, Trait, character_table

Named = tuple[str, int, float]
"""A feature's name, its row of the weights or -1, and its value."""

_WORDS_AT_ONCE = 10_000
_EDGES = {"\x02": "<start>", "\x03": "<end>"}


def feature_names(encoder: TokenEncoder) -> list[str | None]:
    """A name for each row of the "sparse" weights.

    It is None for a feature that no word of the lexicon has by itself, such as a pair of words.
    """
    words = encoder.words
    if words is None:
        return list(unpack(encoder.names))
    lexicon, templates = words.lexicon, words.traits.tolist()
    spellings = unpack(lexicon.text)
    names: list[str | None] = [None] * len(words.table)
    unnamed = np.append(np.ones(len(names), np.bool_), False)  # The last serves row -1.
    for start in range(0, len(spellings), _WORDS_AT_ONCE):
        some = lexicon.words[start : start + _WORDS_AT_ONCE]
        starts, keys, _, origins = words.describe(lexicon.text, some, lexicon.entries, trace=True)
        rows, places = np.unique(words.table.find(keys), return_index=True)
        rows, places = rows[unnamed[rows]], places[unnamed[rows]]
        unnamed[rows] = False
        owners = start + (starts.searchsorted(places, "right") - 1) // SLOTS
        found = zip(rows.tolist(), owners.tolist(), origins[places].tolist(), strict=True)
        for row, owner, (template, first, last) in found:
            names[row] = _name(templates[template], spellings[owner], first, last)
    return names


def features_at(encoder: TokenEncoder, text: Packed, positions: Array) -> Iterator[list[Named]]:
    """All the sparse features of some tokens of one sentence."""
    if encoder.words is None:
        assert text.named
        assert encoder.table is not None
        starts, packed, values = text.named
        rows = encoder.table.find(hash_strings(packed, len(values))[0])
        values = encoder.scaled(rows, values)
        features = list(zip(unpack(packed), rows.tolist(), values.tolist(), strict=True))
        yield from (features[starts[at] : starts[at + 1]] for at in positions)
        return
    before, after = unpack(BOUNDARIES)
    columns = [[before] * REACH + unpack(column) + [after] * REACH for column in text.columns]
    singles = encoder.words.encode(text).singles
    for at in positions:
        windows = [column[at : at + SLOTS] for column in columns]
        names = [_pair_name(pair, windows) for pair in encoder.words.pairs.tolist()]
        pairs = [(name, row, 1.0) for name, row in zip(names, singles[at].tolist(), strict=True)]
        yield [*_window_features(encoder.words, windows[0]), *pairs]


def unpack(packed: bytes) -> list[str]:
    """Strings that each end in a NUL byte."""
    return packed.decode(errors="surrogatepass").split("\0")[:-1]


def _window_features(words: WordFeatures, window: Sequence[str]) -> Iterator[Named]:
    for slot, word in enumerate(window):
        text = word.encode(errors="surrogatepass") + b"\0"
        found = intern(text, 1, words.lexicon.table.slots, 0)[1]
        starts, keys, _, origins = words.describe(text, found, words.lexicon.entries, trace=True)
        own = slice(starts[slot], starts[slot + 1])
        rows = words.table.find(keys[own]).tolist()
        for row, (template, first, last) in zip(rows, origins[own].tolist(), strict=True):
            yield _name(words.traits[template].tolist(), word, first, last), row, 1.0


def _pair_name(pair: list[list[int]], windows: list[list[str]]) -> str:
    names = []
    for offset, trait, n in pair:
        if trait == COLUMN:
            value = windows[n + 1][REACH + offset]
            names.append(f"{_place(offset)}input{n + 1}={_EDGES.get(value, value)}")
        elif trait >= 0:
            first = -n if trait in (Trait.SUFFIX, Trait.CASED_SUFFIX) else 0
            last = n if trait == Trait.PREFIX else MOST_CHARACTERS
            names.append(_name([offset, trait, n], windows[0][REACH + offset], first, last))
    return " & ".join(names)


def _place(offset: int) -> str:
    return f"{offset:+}:" if offset else ""


def _name(template: list[int], word: str, first: int, last: int) -> str:
    """The name of a trait that was read from the characters `first:last` of a word."""
    offset, trait, n = template[0], Trait(template[1]), template[2]
    title = _place(offset) + trait.name.lower()
    if trait == Trait.BIAS:
        return title
    if trait in (Trait.TAGS, Trait.LOWER_TAGS):
        return f"{title if n else title[:-1]}({_EDGES.get(word, word)})"
    if trait == Trait.WORD or word in _EDGES:
        return f"{title}={_EDGES.get(word, word)}"
    lower, kinds = _as_read(word)
    if trait in (Trait.STEM_TAGS, Trait.HEAD_TAGS):
        return f"{title[:-1]}({lower[:last]})+{lower[last:]}"
    if trait in (Trait.TAIL_TAGS, Trait.PIECE_TAGS):
        return f"{title[:-1]}({lower[first:last]})"
    if trait == Trait.SHAPE:
        shape = "".join("".join(run)[:n] for _, run in groupby(kinds))
        return f"{title}{n}={shape}"
    if trait == Trait.LENGTH:
        return f"{title}={min(len(lower), n)}"
    if trait == Trait.KINDS:
        return f"{title}={kinds[first:last]}"
    return f"{title}={f'{kinds[:1]}…' * (trait == Trait.CASED_SUFFIX)}{lower[first:last]}"


def _as_read(word: str) -> tuple[str, str]:
    """The word in lower case and the kinds of its characters. A long one loses its middle."""
    half, table = MOST_CHARACTERS // 2, character_table()
    tail = word[half:][-half:]
    while len(tail[1:].encode(errors="surrogatepass")) >= half:
        tail = tail[1:]
    codes = map(ord, word[:half] + tail)
    pairs = [table[code].tolist() if code < len(table) else (code, ord("x")) for code in codes]
    return "".join(chr(code) for code, _ in pairs), "".join(chr(kind) for _, kind in pairs)
