"""The atoms of words and of proposed lemmas, in the columns that `templates` names."""

import zlib
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import KeyTable, Slots, number_of
from distrolearn.features.lemmas.edits import Edit
from distrolearn.features.lemmas.letters import EMPTY, Letters, ending_keys, grown
from distrolearn.features.lemmas.proposing import Proposals
from distrolearn.features.lemmas.templates import (
    ATTRIBUTES,
    BEGINNINGS,
    ENDINGS,
    LEMMA_ENDINGS,
    WORD_ATOMS,
)
from distrolearn.features.lemmas.words import TagSet, Words

# Lengths past these are not told apart.
_LONGEST_WORD = 12
_LONGEST_LEMMA = 8

_SHORTEST_TAIL = 3  # Most words end in some shorter lemma by chance.
_IS_THE_WORD_ITSELF = 2  # A third value of "is_form", since in training that always is one.
_SHARE_OF_BORROWED_TAGS = 0.25
_TAG_SETS_TO_REMEMBER = 8192


def word_atoms(words: Words) -> Keys:
    """(words, `WORD_ATOMS`)."""
    of_tags = np.frombuffer(b"".join(map(_tag_atoms, words.tags)), np.uint32)
    return _side_by_side(
        ending_keys(words.letters, len(ENDINGS)),
        _beginnings(words.letters),
        of_tags.reshape(len(words.tags), -1),
        words.casings,
        np.minimum(np.diff(words.letters.bounds), _LONGEST_WORD),
    )


def with_mistaken_tags(atoms: Keys) -> Keys:
    """`word_atoms` in which some words have the tags of another that ends alike.

    A tagger errs in that way on the words that it has not seen, which are those that need a rule.
    A model that saw only true tags would trust them too far.
    """
    generator = np.random.default_rng(0)
    endings = atoms[:, WORD_ATOMS.index("end2")]
    order = np.lexsort((generator.random(len(atoms)), endings))
    words = order[:-1]
    neighbours = order[1:]
    is_drawn = generator.random(len(words)) < _SHARE_OF_BORROWED_TAGS
    is_drawn &= endings[words] == endings[neighbours]
    tags = slice(WORD_ATOMS.index("coarse"), WORD_ATOMS.index(ATTRIBUTES[-1]) + 1)
    mistaken = atoms.copy()
    mistaken[words[is_drawn], tags] = atoms[neighbours[is_drawn], tags]
    return mistaken


def edit_atoms(edits: Sequence[Edit]) -> IntArray:
    """(edits, 5): the atoms from "edit" to "is_same"."""

    def numbered(part_of: Callable[[Edit], Hashable]) -> list[int]:
        numbers: dict[Hashable, int] = {}
        return [numbers.setdefault(part_of(edit), len(numbers)) for edit in edits]

    own_numbers = np.arange(len(edits))
    suffixes = numbered(lambda edit: edit.suffix)
    added = numbered(lambda edit: edit.suffix[1])
    stem_changes = numbered(Edit.without_suffix)
    return np.column_stack([own_numbers, suffixes, added, stem_changes, own_numbers == 0])


def lemma_atoms(found: Proposals, of_edits: IntArray, forms: KeyTable, lemmas: KeyTable) -> Keys:
    """(proposals, `LEMMA_ATOMS` but "casing"), given the folded forms and lemmas of training."""
    endings = ending_keys(found.lemmas, len(LEMMA_ENDINGS))
    is_form = forms.find(endings[:, 0].copy()) >= 0
    tails = np.zeros(len(endings), np.uint64)
    _fill_tails(found.lemmas, lemmas.slots, tails)
    return _side_by_side(
        endings,
        np.minimum(np.diff(found.lemmas.bounds), _LONGEST_LEMMA),
        of_edits.take(found.edits, 0),
        np.where(found.edits == 0, _IS_THE_WORD_ITSELF, is_form),
        tails,
    )


def _side_by_side(*columns: IntArray) -> Keys:
    """`np.column_stack` would take signed and unsigned integers together as floats."""
    matrices = [column.reshape(len(column), -1) for column in columns]
    return np.concatenate(matrices, axis=1, dtype=np.uint64, casting="unsafe")


def _beginnings(letters: Letters) -> Keys:
    """(strings, 2): the keys of the first letters. A short string repeats its last."""
    places = letters.bounds[:-1, None] + np.arange(len(BEGINNINGS))
    codes = letters.codes[np.minimum(places, letters.bounds[1:, None] - 1)].astype(np.uint64)
    bits_of_a_code = 21
    keys: Keys = (codes << np.arange(len(BEGINNINGS), dtype=np.uint64) * bits_of_a_code).cumsum(1)
    return keys


@lru_cache(maxsize=_TAG_SETS_TO_REMEMBER)
def _tag_atoms(tags: TagSet) -> bytes:
    """The coarse tag, all tags together, and the first attributes, such as `Case=Ine`."""
    joined = "|".join(tag for tag in tags if tag != "_")
    coarse, *attributes = joined.split("|")
    attributes += [""] * len(ATTRIBUTES)
    texts = [coarse, joined, *attributes[: len(ATTRIBUTES)]]
    keys = [zlib.crc32(text.encode(errors="surrogatepass")) for text in texts]
    return np.array(keys, np.uint32).tobytes()  # Bytes are the quickest to join.


@in_place
def _fill_tails(lemmas: Letters, known: Slots, tails: Keys) -> None:
    """(lemmas,): the length of the longest known lemma that is a proper ending."""
    for lemma in range(len(tails)):
        stop = lemmas.bounds[lemma + 1]
        key = EMPTY
        for size in range(1, stop - lemmas.bounds[lemma]):
            key = grown(key, lemmas.codes[stop - size])
            if size >= _SHORTEST_TAIL and number_of(known, key) >= 0:
                tails[lemma] = min(size, _LONGEST_LEMMA)
