"""Sentences with their candidate arcs, each a few integers that name rows of the nodes' tables."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import BoolArray, IntArray, Token
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Instances
from distrolearn.features.arcs.nodes import Nodes

# The columns of `sites` (sites, SITE_COLUMNS) int32. A site is an arc, or a pair of siblings.
HEAD = 0
DEPENDENT = 1
SIBLING = 2  # The inner one of a pair. A lone arc has its head here.
BELIEF = 3  # The band, from 1 up, of the arc's probability under an earlier pass; or else 0.
SITE_COLUMNS = 4


class SentenceArcs(Instances):
    """Sentences with the only arcs that a `Tree` is to choose from.

    Args:
        counts: (sentences,) int64, the number of arcs of each.
        sites: (arcs, SITE_COLUMNS), in order of sentence, head and dependent.
    """

    def __init__(self, nodes: Nodes, counts: IntArray, sites: IntArray) -> None:
        self.nodes = nodes
        self.counts = counts
        self.sites = sites
        self.lengths = nodes.lengths

    def tokens(self) -> Sequence[Token]:
        return self.nodes.tokens()

    def for_tokens(self) -> Instances:
        return self.nodes.text.take(self.nodes.sentences)

    def only(self, kept: BoolArray) -> "SentenceArcs":
        """The same sentences with just these (arcs,)."""
        indices = np.flatnonzero(kept)
        counts = np.diff(indices.searchsorted(offsets_of(self.counts)))
        return SentenceArcs(self.nodes, counts, self.sites.take(indices, 0))

    def in_trees(self, heads: IntArray) -> BoolArray:
        """(arcs,): whether each is in the tree of `heads` (words,)."""
        parents = np.zeros(len(self.nodes.tables.links), np.int32)
        parents[self.nodes.words] = self.nodes.rows_of(heads)
        is_in_tree: BoolArray = parents.take(self.sites[:, DEPENDENT]) == self.sites[:, HEAD]
        return is_in_tree

    def lay_out(self) -> Batch:
        roots = self.nodes.roots.astype(np.int32).repeat(self.counts)
        first_words = offsets_of(self.lengths)[:-1].astype(np.int32).repeat(self.counts)
        heads = self.sites[:, HEAD] - roots
        dependents = self.sites[:, DEPENDENT] - roots
        columns = {"head": heads, "dependent": dependents, "anchor": first_words + dependents - 1}
        return Batch(self.counts, columns=columns)


def arcs_within(nodes: Nodes, reach: IntArray) -> SentenceArcs:
    """All arcs from the root, and all others that span at most their sentence's `reach` words."""
    # Each node heads a fan of arcs, to a run of words that leaves out only the node itself.
    sizes = nodes.lengths + 1
    heads = ranges(nodes.roots, sizes)
    roots = nodes.roots.repeat(sizes)
    reaches = reach.repeat(sizes)
    is_word = heads != roots
    last_words = roots + nodes.lengths.repeat(sizes)
    firsts = np.maximum(heads - reaches, roots + 1)
    lasts = np.where(is_word, np.minimum(heads + reaches, last_words), last_words)
    fans = lasts - firsts + 1 - is_word

    sites = np.zeros((fans.sum(), SITE_COLUMNS), np.int32)
    sites[:, HEAD] = heads.astype(np.int32).repeat(fans)
    sites[:, SIBLING] = sites[:, HEAD]
    sites[:, DEPENDENT] = ranges(firsts, fans)
    is_past_head = is_word.repeat(fans) & (sites[:, DEPENDENT] >= sites[:, HEAD])
    sites[:, DEPENDENT] += is_past_head

    sentence_starts = offsets_of(fans)[offsets_of(sizes)]
    return SentenceArcs(nodes, np.diff(sentence_starts), sites)
