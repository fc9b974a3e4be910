"""Batches whose positions are the candidate arcs of sentences."""

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.inference.tree.arcs import CandidateArcs


def arcs_of(batch: Batch) -> CandidateArcs:
    """The batch's positions as arcs. A sentence ends at the last word that they name."""
    if not {"head", "dependent"} <= batch.columns.keys():
        raise ValueError('Tree needs a batch of arcs, with the columns "head" and "dependent"')
    heads, dependents = batch["head"], batch["dependent"]
    lengths, filled = np.zeros(len(batch.lengths), np.int64), batch.lengths > 0
    lengths[filled] = np.maximum.reduceat(np.maximum(heads, dependents), batch.offsets[:-1][filled])
    arcs = CandidateArcs(lengths, batch.offsets, heads, dependents)
    # Siblings are adjacent when no arc between them is on, which takes this order.
    if (np.diff(arcs.fans * (lengths.max(initial=0) + 1) + arcs.dependents) < 0).any():
        raise ValueError("a sentence's arcs must be in order of head, and then of dependent")
    return arcs
