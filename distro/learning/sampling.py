"""Negative sampling, for more labels than a minibatch can afford to score."""

import copy
from dataclasses import replace

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.core.batch_arguments import Shortlist


def with_negatives(
    batch: Batch, labels: int, negatives: int, generator: np.random.Generator
) -> Batch:
    """The batch with a shortlist: its true labels, and a uniform sample that stands for the rest.

    Args:
        labels: The size of the one predicted set.
        negatives: The size of the sample.
    """
    assert batch.target is not None
    true, places = np.unique(batch.target.labels[0], return_inverse=True)
    others = np.delete(np.arange(labels), true)
    drawn = np.sort(generator.choice(others, min(negatives, len(others)), replace=False))
    counts = np.ones(len(true) + len(drawn))
    counts[len(true) :] = len(others) / max(len(drawn), 1)

    sampled = copy.copy(batch)
    sampled.shortlist = Shortlist(np.concatenate([true, drawn]), counts)
    sampled.target = replace(batch.target, labels=places[None])
    return sampled
