"""Batches whose positions are the candidate arcs of sentences."""

import operator
from typing import cast

import numpy as np

from distrolearn.base.arrays import offsets_of, places_in_groups, ranges
from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.inference.tree.arcs import CandidateArcs


def every_arc(lengths: IntArray) -> Batch:
    """All n² arcs of each sentence of n words, in order of head and then of dependent.

    The columns are "head", "dependent", and "anchor": the dependent's index among all words.
    """
    # Each node, the root too, heads a fan of arcs to all words but itself.
    node_sentences = np.arange(len(lengths)).repeat(lengths + 1)
    nodes = places_in_groups(lengths + 1)
    fans = np.where(nodes == 0, lengths[node_sentences], lengths[node_sentences] - 1)
    heads = nodes.repeat(fans)
    dependents = ranges(np.ones_like(fans), fans)
    dependents[(heads > 0) & (dependents >= heads)] += 1
    first_words = offsets_of(lengths)[node_sentences].repeat(fans)
    columns = {"head": heads, "dependent": dependents, "anchor": first_words + dependents - 1}
    return Batch(lengths**2, columns={name: own.astype(np.int32) for name, own in columns.items()})


def words_in(batch: Batch) -> IntArray:
    """(sentences,): a sentence ends at the last word that its arcs name."""
    if not {"head", "dependent"} <= batch.columns.keys():
        raise ValueError('Tree needs a batch of arcs, with the columns "head" and "dependent"')
    last_words = np.maximum(batch["head"], batch["dependent"])
    filled = batch.lengths > 0
    lengths = np.zeros(len(batch.lengths), np.int64)
    lengths[filled] = np.maximum.reduceat(last_words, batch.offsets[:-1][filled])
    return lengths


def arcs_of(batch: Batch) -> CandidateArcs:
    """The batch's positions as arcs. Do not alter them: parts and searches share one copy."""
    sources = (batch.offsets, batch.columns.get("head"), batch.columns.get("dependent"))
    known_sources, arcs = vars(batch).get("_arcs", ((), None))
    if arcs is None or not all(map(operator.is_, sources, known_sources)):
        arcs = _checked_arcs(batch)
        vars(batch)["_arcs"] = sources, arcs
    return cast(CandidateArcs, arcs)


def _checked_arcs(batch: Batch) -> CandidateArcs:
    lengths = words_in(batch)
    arcs = CandidateArcs(lengths, batch.offsets, batch["head"], batch["dependent"])
    # Siblings are adjacent when no arc between them is on, which takes this order.
    if not arcs.is_in_order:
        raise ValueError("a sentence's arcs must be in order of head, and then of dependent")
    return arcs
