"""What training should predict: gold labels, partly known ones, or several true answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray, LabelIds

OFF = -1
"""The label id of a position that an output leaves out, such as an arc outside the tree."""
UNKNOWN = -2
"""The label id of a position that is not labelled, or only narrowed to some labels."""
REQUIRED = "<required>"  # In brackets, since a user's label sets name columns too.
"""A batch's optional column of (positions, sets) booleans: the labels that may not be `OFF`."""

Masks = dict[tuple[int, ...], BoolArray]
"""Which labels are possible, by the indices of their sets.

The key `(0,)` holds (positions, labels) booleans for the first predicted set. The key `(0, 0)`
holds (positions, labels, labels) for the label before each position and its own.
"""


@dataclass(frozen=True, eq=False)
class Target:
    """The true labels of a batch's positions, as entries laid end to end.

    Usually each position has one entry. With `counts`, it has any number, and all are true.

    Attributes:
        labels: (predicted sets, entries) label ids, or `OFF` or `UNKNOWN`.
        possible: For a set's index, (positions, labels) booleans: what an `UNKNOWN` label may be.
            Without them it may be any.
        counts: (positions,), the number of entries of each. Positions must then be independent.
        shares: (entries,) multiplies the loss of each. By default the k of a position have 1/k
            each (Paccanaro and Hinton, equation 1).
        narrowed: For a set's index, (positions,) booleans: the `UNKNOWN` labels that are not `OFF`,
            even if every label is possible.
    """

    labels: IntArray
    possible: dict[int, BoolArray] = field(default_factory=dict)
    counts: IntArray | None = None
    shares: FloatArray | None = None
    narrowed: dict[int, BoolArray] = field(default_factory=dict)

    @property
    def is_partial(self) -> bool:
        """Whether some label is `UNKNOWN`."""
        return self._lowest == UNKNOWN

    @property
    def has_several(self) -> bool:
        """Whether a position may have several true labels, or none."""
        return self.counts is not None

    @cached_property
    def positions(self) -> IntArray:
        """(entries,): the position that each entry belongs to."""
        if self.counts is None:
            return np.arange(self.labels.shape[1])
        return np.arange(len(self.counts)).repeat(self.counts)

    @cached_property
    def entry_weights(self) -> FloatArray:
        """(entries,): `shares`, or their default."""
        if self.shares is not None:
            return self.shares
        if self.counts is None:
            return np.ones(self.labels.shape[1])
        return 1 / self.counts[self.positions]

    def right_labels(self, index: int, size: int) -> BoolArray:
        """(positions, labels): the labels of one set, of this size, that are true or may be."""
        rows = self.labels.shape[1] if self.counts is None else len(self.counts)
        right = np.zeros((rows, size), np.bool_)
        self.fill_right_labels(index, right, True)
        return right

    def fill_right_labels(self, index: int, table: Array, value: float) -> None:
        """Write a value into a table (positions, labels) at each of the `right_labels`."""
        labels = self.labels[index]
        if self._lowest >= 0:
            table[self.positions, labels] = value
            return
        known = labels >= 0
        table[self.positions[known], labels[known]] = value
        unknown = np.flatnonzero(labels == UNKNOWN)
        possible = self.possible.get(index)
        if possible is None:
            table[unknown] = value
        else:
            table[unknown] = np.where(possible[unknown], value, table[unknown])

    def as_masks(self, sizes: Sequence[int]) -> Masks:
        """Masks that leave only the outputs which agree with this target."""
        return {(index,): self.right_labels(index, size) for index, size in enumerate(sizes)}

    def required(self) -> BoolArray:
        """(positions, sets): where a label is known or narrowed, and so cannot be `OFF`."""
        required = self.labels >= 0
        for index, possible in self.possible.items():
            required[index] |= (self.labels[index] == UNKNOWN) & ~possible.all(1)
        for index, narrowed in self.narrowed.items():
            required[index] |= narrowed
        return required.T

    def first_labels(self) -> LabelIds:
        """(positions,): each one's first label in the first set, or `UNKNOWN` if it has none."""
        if self.counts is None:
            return np.array(self.labels[0], np.int32)
        labels = np.full(len(self.counts), UNKNOWN, np.int32)
        answered = self.counts > 0
        labels[answered] = self.labels[0, self._first_entries[answered]]
        return labels

    def take(self, positions: IntArray | slice) -> "Target":
        """The target of these positions."""
        if self.counts is None:
            if isinstance(positions, slice):
                labels = np.ascontiguousarray(self.labels[:, positions])
            else:  # Several times as fast as indexing.
                labels = self.labels.take(positions, 1)
            possible = {index: mask[positions] for index, mask in self.possible.items()}
            narrowed = {index: flags[positions] for index, flags in self.narrowed.items()}
            return Target(labels, possible, narrowed=narrowed)
        counts = self.counts[positions]
        entries = ranges(self._first_entries[positions], counts)
        shares = None if self.shares is None else self.shares[entries]
        return replace(self, labels=self.labels[:, entries], counts=counts, shares=shares)

    def check(self, sizes: Sequence[int], positions: int) -> None:
        """Raise ValueError unless kernels can index tables of these sizes with the labels."""
        entries = positions
        lowest = UNKNOWN
        if self.counts is not None:
            if self.counts.shape != (positions,):
                raise ValueError(f"the batch's answers must have a count for each of {positions}")
            entries = int(self.counts.sum())
            lowest = 0
        shape = (len(sizes), entries)
        if self.labels.shape != shape or self.labels.dtype.kind != "i":
            raise ValueError(f"the batch's gold must hold label ids, in the shape {shape}")
        if self.labels.min(initial=0) < lowest or (self.labels.max(1, initial=OFF) >= sizes).any():
            raise ValueError(f"the batch's gold has an id outside its sets of {sizes} labels")
        for index, possible in self.possible.items():
            if possible.shape != (positions, sizes[index]):
                expected = (positions, sizes[index])
                raise ValueError(f"the batch's candidates must have the shape {expected}")

    @property
    def _lowest(self) -> int:
        return int(self.labels.min(initial=0))

    @cached_property
    def _first_entries(self) -> IntArray:
        assert self.counts is not None
        return offsets_of(self.counts)[:-1]
