"""The features of a candidate lemma. A template joins a few atoms, each of which is a key.

Saved models hold the joined keys, so neither these lists nor the atoms' meanings may change.
"""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.compiling import in_place
from distrolearn.base.types import IntArray, Keys
from distrolearn.features.hashing import mix

ENDINGS = ("end1", "end2", "end3", "end4", "end5")
BEGINNINGS = ("start1", "start2")
ATTRIBUTES = tuple(f"attribute{place}" for place in range(8))
LEMMA_ENDINGS = ("lemma_end1", "lemma_end2", "lemma_end3", "lemma_end4")

WORD_ATOMS = ("form", *ENDINGS, *BEGINNINGS, "coarse", "tags", *ATTRIBUTES, "shape", "length")
"""`form` is folded, and `shape` is the casing that it had. `tags` is all of them together."""

LEMMA_ATOMS = (
    *("lemma", *LEMMA_ENDINGS, "lemma_length"),
    *("edit", "suffix", "added", "stem_change", "is_same"),
    "is_form",  # Whether the lemma is a word of training.
    "tail_length",  # Of the longest known lemma that it ends in, as a compound does.
    "casing",
)

COUNTED = {
    "n_lemma": "lemma",
    "n_tagged_lemma": "lemma coarse",
    "n_cased_lemma": "lemma casing",
    "n_pair": "form lemma",
    "n_cased_pair": "form shape lemma casing",
    "n_suffix": "suffix",
    "n_tagged_suffix": "suffix tags",
}
"""Further atoms: roughly how many entries of the training lexicon share this with a candidate."""

OF_WORDS = (
    *("", *ENDINGS, "start2", "length", "coarse", "tags", *ATTRIBUTES, "shape coarse"),
    *("coarse end2", "coarse end3", "tags end2"),
)
"""Each has a vector, which meets that of the candidate's edit."""

OF_CANDIDATES = (
    *("suffix coarse", "suffix tags", "added tags", "stem_change coarse", "stem_change n_lemma"),
    *("casing shape coarse", "casing shape length"),
    *("lemma_end3 coarse", "lemma_end4 coarse", "lemma_length is_same"),
    *("is_form coarse", "tail_length is_same"),
    *("n_lemma n_tagged_lemma is_same", "n_pair n_cased_pair is_same"),
    *("n_cased_lemma n_lemma casing shape", "n_cased_lemma casing coarse"),
    "n_suffix n_tagged_suffix is_same",
)
"""Each has one weight."""

_COLUMNS = {name: column for column, name in enumerate([*WORD_ATOMS, *LEMMA_ATOMS, *COUNTED])}
_MOST_ATOMS = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


def columns_of(templates: Sequence[str]) -> IntArray:
    """(templates, 4): the atoms of each, numbered on from the word's to the candidate's, or -1."""
    columns = np.full((len(templates), _MOST_ATOMS), -1, np.int64)
    for row, template in zip(columns, templates, strict=True):
        atoms = [_COLUMNS[name] for name in template.split()]
        row[: len(atoms)] = atoms
    return columns


def join(columns: IntArray, of_words: Keys, owners: IntArray, own: Keys) -> Keys:
    """(rows, templates): the key of each template at each row.

    Args:
        of_words: (words, word atoms).
        owners: (rows,): the word of each.
        own: (rows, further atoms).
    """
    keys = np.empty((len(owners), len(columns)), np.uint64)
    atoms = np.zeros(len(_COLUMNS) + 1, np.uint64)  # The last is the 0 that pads a template.
    _join(columns, of_words, owners, own, atoms, keys)
    return keys


@in_place
def _join(
    columns: IntArray, of_words: Keys, owners: IntArray, own: Keys, atoms: Keys, keys: Keys
) -> None:
    first_own = of_words.shape[1]
    for row in range(len(keys)):
        if row == 0 or owners[row] != owners[row - 1]:
            for column in range(first_own):
                atoms[column] = of_words[owners[row], column]
        for column in range(own.shape[1]):
            atoms[first_own + column] = own[row, column]
        for template in range(len(columns)):
            # A polynomial and one `mix` take a third of the time of a `mix` for each atom.
            key = np.uint64(template)
            for place in range(_MOST_ATOMS):
                key = key * _ODD + atoms[columns[template, place]]
            keys[row, template] = mix(key, _ODD)
