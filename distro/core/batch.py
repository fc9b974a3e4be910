"""Instances laid end to end as flat arrays: a minibatch, or a whole data set."""

from functools import cached_property

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array, IntArray
from distrolearn.core.batch_arguments import BatchArguments
from distrolearn.core.numbering import Numbering

_LONGEST = 2**31  # So that no sum of lengths overflows.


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

    # That of the model which made it, by which any other refuses it. None if it was made by hand.
    numbering: Numbering | None = None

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
        return _total(self.lengths)

    @cached_property
    def owners(self) -> IntArray:
        """(positions,): the instance that each position belongs to."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def check(self) -> None:
        """Raise ValueError unless the lengths, which kernels trust, still cut up the positions."""
        if len(self.lengths) == 1 and self.lengths[0] == self.size:  # As for one sentence a call.
            return
        if _total(self.lengths) != self.size:
            raise ValueError(f"the batch's lengths no longer add up to its {self.size} positions")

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
        taken.numbering = self.numbering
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


def _total(lengths: IntArray) -> int:
    if not isinstance(lengths, np.ndarray) or lengths.ndim != 1:
        raise ValueError(f"a batch's lengths must be a flat array, not {lengths!r:.40}")
    if not len(lengths):
        return 0
    if len(lengths) == 1:  # Reductions are slow beside the tagging of one sentence.
        shortest = longest = total = lengths.item()
    else:
        shortest, longest, total = lengths.min(), lengths.max(), lengths.sum()
    if lengths.dtype.kind not in "iu" or shortest < 0 or longest > _LONGEST:
        raise ValueError(
            f"a batch's lengths must be integers from 0 to {_LONGEST:,}, not {lengths!r:.60}"
        )
    return int(total)
