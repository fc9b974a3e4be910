"""The first pass, which scores arcs, guesses a tree and keeps each word's likely heads."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.arcs import arcs_of
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.core.targets import OFF, Target
from distrolearn.estimators.parser import defaults
from distrolearn.estimators.parser.sieve import passing, sift
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import BELIEF, DEPENDENT, SentenceArcs, arcs_within
from distrolearn.inference.tree.arcs import CandidateArcs
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds
from distrolearn.inference.tree.eisner import eisner
from distrolearn.model import Model

# The bounds between the bands of the measure "belief". The lowest band is wide, or it would give
# away the gold arcs that training adds. Saved models depend on them.
_BELIEF_BOUNDS = (0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
_WORDS_AT_ONCE = 1 << 11


class FirstPass(NamedTuple):
    """A `sieve`, and a `model` of unlabelled trees over the arcs that pass it.

    An arc is kept only if the model gives it `least_probability`.
    """

    sieve: BoolArray
    model: Model
    least_probability: float = defaults.LEAST_PROBABILITY


class PrunedArcs(NamedTuple):
    """The arcs that the first pass kept.

    Attributes:
        counts, sites: As in `SentenceArcs`.
        guessed_heads: (words,).
        is_gold: (arcs,). In training, it marks the arcs of the tree to be learned.
    """

    counts: IntArray
    sites: IntArray
    guessed_heads: IntArray
    is_gold: BoolArray

    @classmethod
    def joined(cls, pieces: Iterable["PrunedArcs"]) -> "PrunedArcs":
        """Those of several runs of sentences, end to end."""
        fields = zip(*pieces, strict=True)
        return cls(*map(np.concatenate, fields))

    def instances(self, nodes: Nodes) -> SentenceArcs:
        """What the second pass scores."""
        return SentenceArcs(nodes.guessing(self.guessed_heads), self.counts, self.sites)

    def target(self, relations: IntArray) -> Target:
        """What the second pass learns, given each word's relation (words,)."""
        gold_arcs = np.flatnonzero(self.is_gold)
        by_word = gold_arcs[np.argsort(self.sites[gold_arcs, DEPENDENT])]
        labels = np.full((1, len(self.sites)), OFF, np.int32)
        labels[0, by_word] = relations
        return Target(labels)


def all_arcs(nodes: Nodes, gold_heads: IntArray | None = None) -> SentenceArcs:
    """Every arc within reach."""
    return arcs_within(nodes, _reach(nodes, gold_heads))


def sifted_arcs(sieve: BoolArray, nodes: Nodes, gold_heads: IntArray | None) -> SentenceArcs:
    """What the first pass scores: the arcs that pass the sieve, and any that are gold."""
    return sift(sieve, nodes, _reach(nodes, gold_heads), gold_heads)


def _reach(nodes: Nodes, gold_heads: IntArray | None) -> IntArray:
    """(sentences,): the longest arc of each. Longer ones among `gold_heads` (words,) stretch it."""
    reach = np.full(len(nodes.lengths), defaults.REACH)
    if gold_heads is not None:
        spans = np.abs(nodes.rows_of(gold_heads) - nodes.words)
        spans[gold_heads == 0] = 0
        sentences = np.arange(len(reach)).repeat(nodes.lengths)
        np.maximum.at(reach, sentences, spans)
    return reach


def prune(
    first_pass: FirstPass, nodes: Nodes, gold_heads: IntArray | None = None, *, projective: bool
) -> PrunedArcs:
    """The arcs worth scoring again. They hold a tree, and that of any `gold_heads` (words,)."""
    starts = offsets_of(nodes.lengths)
    pieces = []
    for first, stop in pairwise(cuts(nodes.lengths, _WORDS_AT_ONCE)):
        heads = None if gold_heads is None else gold_heads[starts[first] : starts[stop]]
        with Renumbering(range(first, stop)):
            run = nodes.take(slice(first, stop))
            pieces.append(_prune_run(first_pass, run, heads, projective))
    return PrunedArcs.joined(pieces)


def _prune_run(
    first_pass: FirstPass, nodes: Nodes, gold_heads: IntArray | None, projective: bool
) -> PrunedArcs:
    sieve, pruner, least_probability = first_pass
    unpruned = sifted_arcs(sieve, nodes, gold_heads)
    batch = pruner.encode(unpruned)
    if gold_heads is not None:
        # A gold arc that the sieve stops must get no belief, as in new text.
        batch.masks = {(0,): passing(sieve, unpruned)[:, None]}
    arcs = arcs_of(batch)
    beliefs = _marginals(pruner, batch)
    kept = _likeliest(arcs, beliefs, least_probability)

    # The guess is the tree with the most heads right, in expectation.
    search = eisner if projective else chu_liu_edmonds
    guess, _ = search(arcs, beliefs)
    kept[guess] = True

    is_gold = np.zeros(len(arcs), np.bool_)
    if gold_heads is not None:
        gold = _projectivised(arcs, gold_heads, beliefs) if projective else arcs.find(gold_heads)
        is_gold[gold] = True
        kept[gold] = True

    pruned = unpruned.only(kept)
    pruned.sites[:, BELIEF] = 1 + np.searchsorted(_BELIEF_BOUNDS, beliefs[kept])
    return PrunedArcs(pruned.counts, pruned.sites, arcs.heads[guess], is_gold[kept])


def _marginals(pruner: Model, batch: Batch) -> FloatArray:
    """(arcs,): the probability that each is in the tree."""

    def of_run(graph: Graph) -> FloatArray:
        weights = np.ones(len(graph.batch.lengths))
        _, (of_only_part, *_) = pruner.structure.marginals(graph, weights)
        return of_only_part.ravel()

    return np.concatenate(list(pruner.map_graphs(batch, of_run)))


def _likeliest(arcs: CandidateArcs, beliefs: FloatArray, least_probability: float) -> BoolArray:
    """(arcs,): those that are likely enough, up to a number for each word."""
    kept: BoolArray = beliefs >= least_probability
    likely = np.flatnonzero(kept)
    likely_words = arcs.words[likely]
    crowded = likely[np.bincount(likely_words)[likely_words] > defaults.MOST_HEADS]
    by_word_then_belief = crowded[np.lexsort((-beliefs[crowded], arcs.words[crowded]))]
    words = arcs.words[by_word_then_belief]
    ranks = np.arange(len(words)) - words.searchsorted(words)
    kept[by_word_then_belief] = ranks < defaults.MOST_HEADS
    return kept


def _projectivised(arcs: CandidateArcs, gold_heads: IntArray, beliefs: FloatArray) -> IntArray:
    """(words,): the arcs of the projective tree that has the gold root and most gold arcs."""
    longest = arcs.lengths.max()
    scores = beliefs / longest  # A tree's beliefs then sum to at most 1, so they only break ties.
    scores[arcs.find(gold_heads)] += np.where(gold_heads == 0, longest, 1)
    chosen, _ = eisner(arcs, scores)
    return chosen
