"""What one run of training is to solve: a model's loss on a data set."""

import copy
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import DivergenceError, InstanceError, Renumbering
from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import NO_DROPOUT, Weights
from distrolearn.core.features import DenseFeatures, SparseFeatures
from distrolearn.core.scorer import MOST_CELLS, Scorer
from distrolearn.core.transposed import TransposedFeatures
from distrolearn.learning.losses import Learner
from distrolearn.learning.reference import with_independent_positions
from distrolearn.structures.base import Structure

_TAME_WEIGHT = 1e-3

# Each shard pays anew for Python's calls and for the tables that all positions share. With this
# many scores of its own, and more for each shared one, it makes up for that by fitting the cache.
_CELLS_OF_A_SHARD = 160_000
_COST_OF_A_SHARED_CELL = 8
_MOST_SHARDS = 8
# On all the data, fewer pay too much for Python's calls, and more gain little.
_CELLS_OF_A_RUN = 1 << 21
_CELLS_OF_A_BLOCK = 1 << 18  # Of transposed features: it suits the second-level cache.
_FEWEST_POSITIONS_OF_A_RUN = 1024  # For the matrix products of many labels.


class Piece:
    """Some `instances` (count,) of the data, which are scored at once, and their `dropout`."""

    def __init__(self, data: Batch, instances: IntArray) -> None:
        self.instances = instances
        self.dropout = NO_DROPOUT
        self._data = data
        self._batch: Batch | None = None

    @property
    def batch(self) -> Batch:
        """It is cut from the data only now, by the thread that scores it."""
        if self._batch is None:
            self._batch = self._data.take(self.instances)
        return self._batch

    @batch.setter
    def batch(self, batch: Batch) -> None:
        self._batch = batch


@dataclass(frozen=True)
class Problem:
    """All that stays the same from one stage of training to the next.

    Attributes:
        dropout: The share of features to leave out of each minibatch.
        thread_safe: Whether several threads may score batches and find their losses at once.
    """

    scorer: Scorer
    structure: Structure
    learner: Learner
    data: Batch
    dropout: float
    seed: int
    thread_safe: bool = False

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

    def shards(self, instances: IntArray) -> list[IntArray]:
        """A minibatch as runs of about equal size, which threads can score side by side.

        How it is cut decides how sums are rounded, so that must not depend on the threads at hand.
        """
        ends = self.data.lengths[instances].cumsum()
        positions = int(ends[-1])
        cells = positions * self.scorer.cells
        least_cells = _CELLS_OF_A_SHARD + _COST_OF_A_SHARED_CELL * self.scorer.shared_cells
        count = 1
        while 2 * count <= min(cells // least_cells, _MOST_SHARDS):
            count *= 2  # A power of two suits the usual numbers of cores.
        if count == 1:
            return [instances]
        targets = [positions * shard // count for shard in range(1, count)]
        bounds = [0, *ends.searchsorted(targets, "right").tolist(), len(instances)]
        return [instances[start:stop] for start, stop in pairwise(bounds) if start < stop]

    def in_pieces(self, instances: IntArray) -> Iterator[Piece]:
        """These instances in order, as batches of bounded size."""
        return self._cut(instances, MOST_CELLS // self.scorer.cells)

    def for_many_passes(self, instances: IntArray) -> list[Piece]:
        """The same in batches that stay near the processor, with sparse features transposed."""
        positions = max(_CELLS_OF_A_RUN // self.scorer.cells, _FEWEST_POSITIONS_OF_A_RUN)
        pieces = list(self._cut(instances, min(positions, MOST_CELLS // self.scorer.cells)))
        block = max(_CELLS_OF_A_BLOCK // self.scorer.cells, _FEWEST_POSITIONS_OF_A_RUN)
        for piece in pieces:
            features = piece.batch.features
            for name, matrix in features.items():
                if type(matrix) is SparseFeatures:
                    features[name] = TransposedFeatures(matrix, block)
        return pieces

    def _cut(self, instances: IntArray, positions: int) -> Iterator[Piece]:
        for start, stop in pairwise(cuts(self.data.lengths[instances], positions)):
            yield Piece(self.data, instances[start:stop])

    def fault(self, weights: Weights, instances: IntArray) -> ValueError:
        """Why the loss of some of these instances is not finite.

        Only a hard constraint keeps it so when the weights are made small.
        """
        tame = {
            key: np.nan_to_num(array).clip(-_TAME_WEIGHT, _TAME_WEIGHT)
            for key, array in weights.items()
        }
        for piece in self.in_pieces(instances):
            with Renumbering(piece.instances):
                if not self._has_no_finite_loss(tame, piece.batch):
                    continue
                index = piece.instances[self._first_to_fail(tame, piece.batch)]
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
            "the structure's search found no output of {} that keeps the hard constraints: "
            "make them soft, or use an exact search",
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
