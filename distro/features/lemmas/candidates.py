"""A word's candidate lemmas: each proposal of an edit, in each casing that it may take."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.features.hashing import KeyTable
from distrolearn.features.lemmas import templates
from distrolearn.features.lemmas.atoms import edit_atoms, lemma_atoms, word_atoms
from distrolearn.features.lemmas.casing import CASINGS, LOWER, casing_of, fold, unfold
from distrolearn.features.lemmas.edits import edits_of
from distrolearn.features.lemmas.index import EditIndex
from distrolearn.features.lemmas.letters import Letters, keys_of, strings_of
from distrolearn.features.lemmas.words import Words

_LEAST_SHARE_OF_A_CASING = 0.02  # Each that is offered is as many candidates again to score.


class Candidates(NamedTuple):
    """The candidates of some words, end to end.

    Attributes:
        owners: (candidates,): the word of each.
        proposals: (candidates,): its number among the folded `lemmas`.
        word_atoms: (words, `WORD_ATOMS`).
        atoms: (candidates, `LEMMA_ATOMS` and `COUNTED`). The counts are left for the encoder.
    """

    words: Words
    owners: IntArray
    proposals: IntArray
    lemmas: Letters
    word_atoms: Keys
    atoms: Keys

    def atom(self, name: str) -> Keys:
        """(candidates,): one of `LEMMA_ATOMS`."""
        return self.atoms[:, templates.LEMMA_ATOMS.index(name)]

    def keys(self, columns: IntArray) -> Keys:
        """(candidates, templates), for templates as `columns_of` gives them."""
        return templates.join(columns, self.word_atoms, self.owners, self.atoms)

    def spell(self, chosen: IntArray) -> list[str]:
        """The lemmas of one candidate for each word. They may be decomposed."""
        lemmas = list(self.words.forms)
        casings = self.atom("casing")[chosen]
        changed = np.flatnonzero((self.atom("edit")[chosen] > 0) | (casings != self.words.casings))
        folded = strings_of(self.lemmas, self.proposals[chosen[changed]])
        for word, lemma, casing in zip(
            changed.tolist(), folded, casings[changed].tolist(), strict=True
        ):
            lemmas[word] = unfold(lemma, casing, lemmas[word])
        return lemmas


@dataclass(frozen=True, eq=False)
class LemmaRules:
    """All the rules of a treebank. A rule is an edit and then a casing.

    Attributes:
        casings: (casings, casings): for that of a word, those that its lemma may take.
        forms: The keys of the folded words of training.
    """

    index: EditIndex
    casings: BoolArray
    forms: KeyTable

    @classmethod
    def of(cls, words: Words) -> Self:
        """Those that words and their lemmas show."""
        lemmas = list(map(fold, words.lemmas))
        edits = edits_of(list(zip(words.folded, lemmas, strict=True)))
        counts = np.zeros((len(CASINGS), len(CASINGS)))
        np.add.at(counts, (words.casings, np.array(list(map(casing_of, words.lemmas)))), 1)
        casings = counts > _LEAST_SHARE_OF_A_CASING * counts.sum(1, keepdims=True)
        np.fill_diagonal(casings, True)
        casings[:, LOWER] = True
        forms = KeyTable(np.unique(keys_of(words.folded)), exact=True)
        return cls(EditIndex.of(words.folded, lemmas, edits), casings, forms)

    def candidates(self, words: Words) -> Candidates:
        """At least one for each word."""
        found = self.index.propose(words.letters)
        owners = np.arange(len(found.counts)).repeat(found.counts)
        proposals, casings = self.casings.take(words.casings[owners], 0).nonzero()
        of_lemmas = lemma_atoms(found, self._edit_atoms, self.forms, self.index.lemmas)
        width = len(templates.LEMMA_ATOMS) + len(templates.COUNTED)
        atoms = np.zeros((len(proposals), width), np.uint64)
        atoms[:, : of_lemmas.shape[1]] = of_lemmas.take(proposals, 0)
        atoms[:, of_lemmas.shape[1]] = casings
        of_words = word_atoms(words)
        return Candidates(words, owners[proposals], proposals, found.lemmas, of_words, atoms)

    def are_right(self, found: Candidates) -> BoolArray:
        """(candidates,): at most one of each word. A casing not on offer counts as the word's."""
        words = found.words
        lemmas = keys_of(list(map(fold, words.lemmas)))
        casings = np.array(list(map(casing_of, words.lemmas)))
        casings = np.where(self.casings[words.casings, casings], casings, words.casings)
        has_letters = found.atom("lemma") == lemmas[found.owners]
        are_right: BoolArray = has_letters & (found.atom("casing") == casings[found.owners])
        return are_right

    def __post_load__(self) -> None:
        if self.casings.shape != (len(CASINGS), len(CASINGS)) or not self.casings.any(1).all():
            raise ValueError("its casings are damaged")

    @cached_property
    def _edit_atoms(self) -> IntArray:
        return edit_atoms(self.index.edits)
