"""What one run of training is to solve: a model's loss on a data set."""

import copy
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import DivergenceError, InstanceError, Renumbering
from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.features import DenseFeatures, SparseFeatures
from distrolearn.core.scorer import MOST_CELLS, Scorer
from distrolearn.learning.losses import Learner
from distrolearn.learning.reference import with_independent_positions
from distrolearn.structures.base import Structure

_TAME_WEIGHT = 1e-3


class Piece(NamedTuple):
    """A `batch` of some `instances` (count,) of the data."""

    instances: IntArray
    batch: Batch


@dataclass(frozen=True)
class Problem:
    """All that stays the same from one stage of training to the next.

    Attributes:
        dropout: The share of features to leave out of each minibatch.
    """

    scorer: Scorer
    structure: Structure
    learner: Learner
    data: Batch
    dropout: float
    seed: int

    def __post_init__(self) -> None:
        sizes = self.scorer.sizes
        if not self.data.size:
            raise ValueError("there is nothing to train on")
        if not all(sizes):
            raise ValueError("there is nothing to train on: no token has a label")
        self.structure.check_sizes(sizes)
        if self.data.target is None:
            raise ValueError("the batch's gold is missing: make it with prepare, not encode")
        self.data.target.check(sizes, self.data.size)
        for name, count in (("weights", len(self.data.lengths)), ("costs", self.data.size)):
            values = getattr(self.data, name)
            if values is not None and np.shape(values) != (count,):
                raise ValueError(
                    f"the batch's {name} have shape {np.shape(values)}, not {(count,)}"
                )

    def fingerprint(self) -> list[object]:
        """Enough of the data to tell it from other data, in a form that can be saved."""
        data = self.data
        assert data.target is not None
        target = [data.target.labels, data.target.possible, data.target.counts, data.target.shares]
        observed = [data.columns.get(name) for name in self.scorer.labels]
        plain = DenseFeatures | SparseFeatures  # Others follow from the tokens and the encoder.
        features = [matrix for matrix in data.features.values() if isinstance(matrix, plain)]
        return [data.lengths, target, data.masks, data.weights, data.costs, observed, features]

    def piece(self, instances: IntArray) -> Piece:
        """These instances as one batch."""
        return Piece(instances, self.data.take(instances))

    def in_pieces(self, instances: IntArray) -> Iterator[Piece]:
        """These instances in order, as batches of bounded size."""
        positions = MOST_CELLS // self.scorer.cells
        for start, stop in pairwise(cuts(self.data.lengths[instances], positions)):
            yield self.piece(instances[start:stop])

    def fault(self, weights: Weights, instances: IntArray) -> ValueError:
        """Why the loss of some of these instances is not finite.

        Only a hard constraint keeps it so when the weights are made small.
        """
        tame = {
            key: np.nan_to_num(array).clip(-_TAME_WEIGHT, _TAME_WEIGHT)
            for key, array in weights.items()
        }
        for places, batch in self.in_pieces(instances):
            with Renumbering(places):
                if not self._has_no_finite_loss(tame, batch):
                    continue
                index = places[self._first_to_fail(tame, batch)]
            return self._blame(tame, int(index))
        return DivergenceError()

    def _blame(self, weights: Weights, index: int) -> ValueError:
        """The data is at fault, unless an approximate search missed every possible output."""
        graph, _ = self.scorer.forward(weights, self.data.take(np.array([index])))
        gold = self.learner.reference(self.structure, with_independent_positions(graph))
        if self.structure.is_exact(graph) or not np.isfinite(gold.scores()).all():
            return InstanceError(index, "the labels of {} break a hard constraint", "instance")
        return InstanceError(
            index,
            f"the search of {type(self.structure).__name__} found no output of {{}} that keeps "
            "the hard constraints: make them soft, or use an exact search",
            "instance",
        )

    def _has_no_finite_loss(self, weights: Weights, batch: Batch) -> bool:
        unweighted = copy.copy(batch)
        unweighted.weights = None
        graph, _ = self.scorer.forward(weights, unweighted)
        if not all((table.scores < np.inf).all() for table in graph.tables):
            return False
        loss, _ = self.learner(self.structure, graph)
        return not math.isfinite(loss)

    def _first_to_fail(self, weights: Weights, batch: Batch) -> int:
        """Bisect for the shortest run of instances, from the first, with no finite loss."""

        def fails(stop: int) -> bool:
            return self._has_no_finite_loss(weights, batch.take(slice(0, stop)))

        return bisect_left(range(1, len(batch.lengths)), True, key=fails)
