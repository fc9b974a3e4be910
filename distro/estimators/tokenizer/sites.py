"""From graphemes to the sites that the model labels: the junctions where there is a choice."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.types import BoolArray, ByteArray, IntArray, Keys, LabelIds
from distrolearn.estimators.tokenizer import defaults
from distrolearn.estimators.tokenizer.screening import OPEN, Screen
from distrolearn.estimators.tokenizer.treebanks import LabelledText
from distrolearn.features.text.conventions import LABELS
from distrolearn.features.text.graphemes import Graphemes
from distrolearn.features.text.junctions import Junctions, as_masks
from distrolearn.features.text.known_tokens import KnownTokens
from distrolearn.features.text.pieces import Pieces, find_pieces
from distrolearn.features.text.templates import check_templates, compile_templates, junction_keys
from distrolearn.model import Model

# By the bits of a set of labels: its only label, or OPEN if it has several.
_ONLY_LABEL = np.full(1 << len(LABELS), OPEN, np.int32)
_ONLY_LABEL[1 << np.arange(len(LABELS))] = np.arange(len(LABELS))


class Examples(NamedTuple):
    """Sites with their `keys` (sites, templates), `allowed` (sites, labels) and `gold` (sites,)."""

    keys: Keys
    allowed: BoolArray
    gold: LabelIds


@dataclass(frozen=True, eq=False)
class SiteFinder:
    """Finds a text's sites and their features.

    Args:
        templates: As `compile_templates` makes them.
    """

    junctions: Junctions
    known_tokens: KnownTokens
    screen: Screen
    templates: IntArray

    def __post_init__(self) -> None:
        check_templates(self.templates)

    @classmethod
    def learn(cls, treebank: LabelledText) -> tuple[Self, Examples]:
        """A finder for texts like this one, and the sites to train on."""
        graphemes = treebank.respaced()
        gold = treebank.labels
        junctions = Junctions.learn(graphemes, gold)
        pieces = find_pieces(graphemes, junctions.possible(graphemes))
        lasts = pieces.bounds[1:] - 1
        known_tokens = KnownTokens.learn(pieces.traits, gold[lasts], treebank.tags[lasts])
        known_tokens.describe(pieces, jackknife=True)
        sites = _teaching_sites(pieces, gold[lasts])
        screen = Screen.learn(pieces.traits, sites, gold[lasts[sites]])
        finder = cls(junctions, known_tokens, screen, compile_templates(defaults.TEMPLATES))
        return finder, finder._examples(pieces, gold)

    def examples(self, graphemes: Graphemes, gold: LabelIds) -> Examples:
        """The sites of a text that was not learned from."""
        return self._examples(self.pieces(graphemes, self.junctions.possible(graphemes)), gold)

    def pieces(self, graphemes: Graphemes, possible: ByteArray) -> Pieces:
        """The pieces with all their traits, given the labels that may follow each grapheme."""
        pieces = find_pieces(graphemes, possible)
        self.known_tokens.describe(pieces)
        return pieces

    def label(self, model: Model, pieces: Pieces) -> LabelIds:
        """(pieces,): the best label after each."""
        labels = _ONLY_LABEL[pieces.possible]
        (sites,) = np.nonzero(labels == OPEN)
        screened = self.screen.label(pieces.traits, sites)
        is_settled = (screened != OPEN) & _allow(pieces.possible[sites], screened)
        labels[sites[is_settled]] = screened[is_settled]
        sites = sites[~is_settled]
        for start in range(0, len(sites), defaults.SITES_AT_ONCE):
            some = sites[start : start + defaults.SITES_AT_ONCE]
            batch = model.encoder.encode(junction_keys(pieces.traits, some, self.templates))
            batch.allowed = as_masks(pieces.possible[some])
            (labels[some],) = model.decode(batch)
        return labels

    def _examples(self, pieces: Pieces, gold: LabelIds) -> Examples:
        labels = gold[pieces.bounds[1:] - 1]
        sites = _teaching_sites(pieces, labels)
        keys = junction_keys(pieces.traits, sites, self.templates)
        return Examples(keys, as_masks(pieces.possible[sites]), labels[sites])


class LearnedLabels(NamedTuple):
    """The `Labeller` of a trained tokeniser."""

    sites: SiteFinder
    model: Model

    def possible(self, graphemes: Graphemes) -> ByteArray:
        return self.sites.junctions.possible(graphemes)

    def label(self, graphemes: Graphemes, possible: ByteArray) -> tuple[IntArray, LabelIds]:
        pieces = self.sites.pieces(graphemes, possible)
        return pieces.bounds, self.sites.label(self.model, pieces)


def _teaching_sites(pieces: Pieces, gold: LabelIds) -> IntArray:
    """The pieces after which there is a choice, and the true label (pieces,) is not ruled out."""
    is_possible = _allow(pieces.possible, gold)
    is_site = is_possible & (_ONLY_LABEL[pieces.possible] == OPEN)
    # A very regular text leaves no question open, but a model needs some data.
    return np.flatnonzero(is_site if is_site.any() else is_possible)


def _allow(sets: ByteArray, labels: LabelIds) -> BoolArray:
    is_allowed: BoolArray = ((sets >> labels) & 1) == 1
    return is_allowed
