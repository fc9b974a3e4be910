"""Instances laid end to end as flat arrays: a minibatch, or a whole data set."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array
from distrolearn.core.features import Features

OFF = -1
"""The label of a position that the structure leaves out, such as an arc outside the tree."""
UNKNOWN = -2
"""The gold label of a position that is not labelled, or only narrowed to some candidates."""


class Answers(NamedTuple):
    """Several true labels a position: `counts` (positions,) cuts `labels` into groups.

    `weights` multiplies each answer's loss. By default the k of a group have 1/k each.
    """

    counts: Array
    labels: Array
    weights: Array | None = None


class Shortlist(NamedTuple):
    """Some distinct `labels`, each of which stands for `counts` labels of the whole set."""

    labels: Array
    counts: Array


@dataclass
class Batch:
    """Instances, each a run of positions. A position has one variable for each predicted set.

    A position is a token of a sentence, a whole document, a query or a candidate arc.

    Attributes:
        lengths: (instances,) int64, the number of positions in each instance.
        features: Named feature matrices, with a row for each position.
        columns: Named arrays with a row for each position, read as `batch[name]`. An observed
            label set's ids are under its name, and `Model.fit` adds the tokens as "token".
        gold: (predicted sets, positions) int32 label ids, or `OFF` or `UNKNOWN`.
        candidates: For a set's index, (positions, labels) booleans: what an unknown label may be.
        answers: In place of `gold`, for queries of which all of several answers are true.
        weights: (instances,) multiplies each instance's loss.
        costs: (positions,) multiplies the cost of a wrong label.
        allowed: (positions, labels) booleans: all that may be predicted from the first set.
        shortlist: The only labels to score, of a model with one predicted set. Tables and answers
            then number labels by their place in it.
    """

    lengths: Array
    features: dict[str, Features] = field(default_factory=dict)
    columns: dict[str, Array] = field(default_factory=dict)
    gold: Array | None = None
    candidates: dict[int, Array] = field(default_factory=dict)
    answers: Answers | None = None
    weights: Array | None = None
    costs: Array | None = None
    allowed: Array | None = None
    shortlist: Shortlist | None = None

    def __getitem__(self, name: str) -> Array:
        try:
            return self.columns[name]
        except KeyError:
            raise KeyError(
                f"this batch has no column {name!r}, only {list(self.columns)}"
            ) from None

    @cached_property
    def offsets(self) -> Array:
        """(instances + 1,): where each instance starts, then where the last one ends."""
        return offsets_of(self.lengths)

    @cached_property
    def size(self) -> int:
        """The number of positions."""
        return int(self.lengths[0] if len(self.lengths) == 1 else self.lengths.sum())

    @cached_property
    def owners(self) -> Array:
        """(positions,): the instance that each position belongs to."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def windows(self, offsets: tuple[int, ...]) -> Array:
        """(sites, len(offsets)): `position + offsets`, wherever that stays in one instance."""
        low, high = min(offsets), max(offsets)
        if low == high:
            firsts = np.arange(self.size)
        else:
            firsts = np.flatnonzero(self.owners[: low - high] == self.owners[high - low :])
        windows = np.empty((len(firsts), len(offsets)), np.int64)
        for column, offset in enumerate(offsets):
            np.add(firsts, offset - low, out=windows[:, column])
        return windows

    def take(self, instances: Array | slice) -> "Batch":
        """The batch of these instances."""
        lengths = self.lengths[instances]
        positions: Array | slice
        if isinstance(instances, slice):
            start, stop, step = instances.indices(len(self.lengths))
            if step != 1:
                return self.take(np.arange(start, stop, step))
            positions = slice(self.offsets[start], self.offsets[stop])
        else:
            positions = ranges(self.offsets[instances], lengths)
        answers = None
        if self.answers is not None:
            counts = self.answers.counts[positions]
            places, shares = ranges(self._answer_starts[positions], counts), self.answers.weights
            shares = None if shares is None else shares[places]
            answers = Answers(counts, self.answers.labels[places], shares)
        return Batch(
            lengths,
            {name: features.take(positions) for name, features in self.features.items()},
            {name: column[positions] for name, column in self.columns.items()},
            None if self.gold is None else np.ascontiguousarray(self.gold[:, positions]),
            {index: mask[positions] for index, mask in self.candidates.items()},
            answers,
            None if self.weights is None else self.weights[instances],
            None if self.costs is None else self.costs[positions],
            None if self.allowed is None else self.allowed[positions],
            self.shortlist,
        )

    @cached_property
    def _answer_starts(self) -> Array:
        assert self.answers is not None
        return offsets_of(self.answers.counts)
