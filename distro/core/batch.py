"""Instances laid end to end as flat arrays: a minibatch, or a whole data set."""

from functools import cached_property

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array, IntArray
from distrolearn.core.batch_arguments import BatchArguments


class Batch(BatchArguments):
    """Instances, each a run of positions. A position has one variable for each predicted set.

    A position is a token of a sentence, a whole document, a query or a candidate arc. The
    arguments `gold`, `candidates` and `answers` are shorthands for `target`, and `allowed` for
    `masks`.

    Attributes:
        lengths: (instances,) int64, the number of positions in each instance.
        features: Named feature matrices, with a row for each position.
        columns: Named arrays with a row for each position, read as `batch[name]`. An observed
            label set's ids are under its name, and `Model` adds the tokens as "token".
        target: What training should predict.
        masks: All that may be predicted, in training too.
        weights: (instances,) multiplies each instance's loss.
        costs: (positions,) multiplies the cost of a wrong label.
        shortlist: The only labels to score, of a model with one predicted set. Tables and the
            target then number labels by their place in it.
    """

    def __getitem__(self, name: str) -> Array:
        try:
            return self.columns[name]
        except KeyError:
            raise KeyError(
                f"this batch has no column {name!r}, only {list(self.columns)}"
            ) from None

    @cached_property
    def offsets(self) -> IntArray:
        """(instances + 1,): where each instance starts, then where the last one ends."""
        return offsets_of(self.lengths)

    @cached_property
    def size(self) -> int:
        """The number of positions."""
        if len(self.lengths) == 1:  # A sum is slow beside the tagging of one sentence.
            return int(self.lengths[0])
        return int(self.lengths.sum())

    @cached_property
    def owners(self) -> IntArray:
        """(positions,): the instance that each position belongs to."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def windows(self, offsets: tuple[int, ...]) -> IntArray:
        """(sites, len(offsets)): `position + offsets`, wherever that stays in one instance."""
        lowest = min(offsets)
        reach = max(offsets) - lowest
        if not reach:
            return np.arange(self.size).reshape(-1, 1).repeat(len(offsets), 1)
        (firsts,) = (self.owners[:-reach] == self.owners[reach:]).nonzero()
        windows = np.empty((len(firsts), len(offsets)), np.int64)
        for column, offset in enumerate(offsets):
            np.add(firsts, offset - lowest, out=windows[:, column])
        return windows

    def runs(self, length: int) -> IntArray:
        """(sites, length): the `windows` of consecutive positions. Do not alter it."""
        # A step of training asks several times for each table.
        known: dict[int, IntArray] = vars(self).setdefault("_runs", {})
        if length not in known:
            known[length] = self.windows(tuple(range(length)))
        return known[length]

    def take(self, instances: IntArray | slice) -> "Batch":
        """The batch of these instances."""
        positions = self._positions_of(instances)
        taken = Batch(
            self.lengths[instances],
            {name: features.take(positions) for name, features in self.features.items()},
            {name: column[positions] for name, column in self.columns.items()},
            shortlist=self.shortlist,
        )
        if not isinstance(positions, slice):
            taken.size = len(positions)
        taken.masks = {sets: mask[positions] for sets, mask in self.masks.items()}
        if self.target is not None:
            taken.target = self.target.take(positions)
        if self.weights is not None:
            taken.weights = self.weights[instances]
        if self.costs is not None:
            taken.costs = self.costs[positions]
        return taken

    def _positions_of(self, instances: IntArray | slice) -> IntArray | slice:
        """A slice wherever one will do, since that copies nothing."""
        if isinstance(instances, slice):
            start, stop, step = instances.indices(len(self.lengths))
            if step == 1:
                return slice(self.offsets[start], self.offsets[stop])
        return ranges(self.offsets[:-1][instances], self.lengths[instances])
