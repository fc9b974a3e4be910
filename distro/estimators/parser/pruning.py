"""The first pass, which scores every arc, guesses a tree and keeps each word's likely heads."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of, ranges
from distrolearn.base.types import Array
from distrolearn.core.arcs import arcs_of
from distrolearn.features.arcs.encoder import Arcs
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.inference.tree.arcs import CandidateArcs
from distrolearn.inference.tree.chu_liu_edmonds import chu_liu_edmonds
from distrolearn.inference.tree.eisner import eisner
from distrolearn.model import Model

REACH = 100  # No arc is longer, except the root's.
_MOST_HEADS = 8
_LEAST_PROBABILITY = 0.005
# The bounds of the measure "belief". Its lowest band is wide, or it would give away the gold arcs
# that training adds. Saved models depend on them.
_BELIEFS = (0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
_WORDS_AT_ONCE = 1 << 11


class Shortlist(NamedTuple):
    """The `counts` and `sites` of the arcs kept, and the guessed heads (words,).

    In training, `gold` (arcs,) marks the arcs of the tree to be learned.
    """

    counts: Array
    sites: Array
    guess: Array
    gold: Array

    @classmethod
    def joined(cls, pieces: Iterable["Shortlist"]) -> "Shortlist":
        """Shortlists end to end."""
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def arcs(self, nodes: Nodes) -> Arcs:
        """What the second pass scores."""
        return Arcs(nodes.guessing(self.guess), self.counts, self.sites)


def all_arcs(nodes: Nodes, heads: Array | None = None) -> Arcs:
    """Every arc within reach. Gold `heads` (words,) stretch the reach of their sentences."""
    sizes = nodes.lengths + 1
    reach = np.full(len(sizes), REACH)
    if heads is not None:
        spans = np.abs(heads - ranges(np.ones_like(sizes), nodes.lengths)) * (heads > 0)
        np.maximum.at(reach, np.arange(len(sizes)).repeat(nodes.lengths), spans)
    rows, roots = ranges(nodes.roots, sizes), nodes.roots.repeat(sizes)
    last, reach = roots + nodes.lengths.repeat(sizes), reach.repeat(sizes)
    lows = np.maximum(rows - reach, roots + 1)
    fans = np.where(rows == roots, last + 1, np.minimum(rows + reach, last)) - lows
    sites = np.zeros((fans.sum(), 4), np.int32)
    sites[:, 0] = sites[:, 2] = rows.astype(np.int32).repeat(fans)
    sites[:, 1] = ranges(lows, fans)
    sites[:, 1] += (sites[:, 1] >= sites[:, 0]) & (rows > roots).repeat(fans)  # Step over the head.
    return Arcs(nodes, np.diff(offsets_of(fans)[offsets_of(sizes)]), sites)


def shortlist(
    pruner: Model, nodes: Nodes, heads: Array | None = None, *, projective: bool
) -> Shortlist:
    """The arcs worth scoring again. They hold a tree, and that of any gold `heads` (words,)."""
    starts, pieces = offsets_of(nodes.lengths), []
    for first, stop in pairwise(cuts(nodes.lengths, _WORDS_AT_ONCE)):
        own = None if heads is None else heads[starts[first] : starts[stop]]
        pieces.append(_shortlist(pruner, nodes.take(slice(first, stop)), own, projective))
    return Shortlist.joined(pieces)


def _shortlist(pruner: Model, nodes: Nodes, heads: Array | None, projective: bool) -> Shortlist:
    candidates = all_arcs(nodes, heads)
    batch = pruner.encoder.encode(candidates)
    arcs, search = arcs_of(batch), eisner if projective else chu_liu_edmonds
    marginals = [
        pruner.structure.marginals(graph, np.ones(len(graph.batch.lengths)))[1][0][:, 0]
        for graph in pruner.graphs(batch)
    ]
    beliefs = np.concatenate(marginals)
    kept, gold = _likeliest(arcs, beliefs), np.zeros(len(arcs), np.bool_)
    guess = search(arcs, beliefs)[0]  # The tree with the most heads right, in expectation.
    kept[guess] = True
    if heads is not None:
        chosen = arcs.find(heads)
        if projective:  # Learn the projective tree that has the gold root and most gold arcs.
            beliefs_and_gold = beliefs / arcs.lengths.max()
            beliefs_and_gold[chosen] += np.where(heads == 0, arcs.lengths.max(), 1)
            chosen = eisner(arcs, beliefs_and_gold)[0]
        kept[chosen] = gold[chosen] = True
    sites = candidates.sites[kept]
    sites[:, 3] = 1 + np.searchsorted(_BELIEFS, beliefs[kept])
    counts = np.bincount(batch.owners[kept], minlength=len(nodes.lengths))
    return Shortlist(counts, sites, arcs.heads[guess], gold[kept])


def _likeliest(arcs: CandidateArcs, beliefs: Array) -> Array:
    """(arcs,) booleans: those that are likely enough, up to a number for each word."""
    likely = np.flatnonzero(beliefs >= _LEAST_PROBABILITY)
    likely = likely[np.lexsort((-beliefs[likely], arcs.words[likely]))]
    words = arcs.words[likely]
    kept = np.zeros(len(arcs), np.bool_)
    kept[likely] = np.arange(len(words)) - words.searchsorted(words) < _MOST_HEADS
    return kept
