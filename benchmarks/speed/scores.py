"""Score tables to search: generated ones, and those of a trained tagger."""

from typing import NamedTuple

import numpy as np

from distrolearn import Model
from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import FloatArray, IntArray, Sentences
from distrolearn.structures.chain import transitions

_SENTENCE_LENGTH = 20
_LEADS = (3, 1)  # Of a token's best and second labels, where all other scores lie in [0, 1).


class Scores(NamedTuple):
    """The arguments of `viterbi`: (tokens, L), (L, L) and (sentences,)."""

    emissions: FloatArray
    transitions: FloatArray
    lengths: IntArray

    @property
    def tokens(self) -> int:
        return len(self.emissions)

    @property
    def labels(self) -> int:
        return len(self.transitions)

    def of(self, paths: IntArray) -> FloatArray:
        """The score (sentences,) of the labels `paths` (tokens,), in float64."""
        starts = offsets_of(self.lengths)[:-1]
        previous = np.roll(paths, 1)
        by_token = self.transitions[previous, paths].astype(np.float64)
        by_token[starts] = 0  # No transition leads to a sentence's first token.
        by_token += self.emissions[np.arange(self.tokens), paths]
        return np.add.reduceat(by_token, starts)

    def first(self, tokens: int) -> "Scores":
        """The fewest whole sentences from the start that hold so many tokens, or all."""
        sentences = np.searchsorted(self.lengths.cumsum(), tokens) + 1
        lengths = self.lengths[:sentences]
        return Scores(self.emissions[: lengths.sum()], self.transitions, lengths)


def flat_scores(labels: int, tokens: int, length: int = _SENTENCE_LENGTH) -> Scores:
    """Emissions no more decisive than the transitions, so that pruning has little to go on."""
    generator = np.random.default_rng(0)
    sentences = max(tokens // length, 1)
    return Scores(
        generator.random((sentences * length, labels), np.float32),
        generator.random((labels, labels), np.float32),
        np.full(sentences, length),
    )


def peaked_scores(labels: int, tokens: int, length: int = _SENTENCE_LENGTH) -> Scores:
    """Like `flat_scores`, but with one or two labels far ahead at a token, as training leaves."""
    scores = flat_scores(labels, tokens, length)
    generator = np.random.default_rng(1)
    for lead in _LEADS:
        leaders = generator.integers(labels, size=scores.tokens)
        scores.emissions[np.arange(scores.tokens), leaders] += lead
    return scores


def trained_scores(model: Model, sentences: Sentences) -> Scores:
    """What a first-order chain searches when it tags these sentences."""
    batch = model.encode(sentences)
    graphs = list(model.graphs(batch))
    emissions = np.concatenate([graph.unary() for graph in graphs])
    return Scores(emissions, transitions(graphs[0]), batch.lengths)
