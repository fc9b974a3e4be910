"""Which labels have which attributes: a sparse matrix of ones, and its two products."""

from collections.abc import Iterable, Sequence

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.base.types import FloatArray
from distrolearn.core.features import Bundles
from distrolearn.core.gathering import sum_bundles


class Attributes:
    """The attributes of each label, numbered as they first appear.

    Attributes:
        count: How many different ones there are.
    """

    def __init__(self, by_label: Sequence[Iterable[str]]) -> None:
        numbers: dict[str, int] = {}
        of_labels = [
            sorted({numbers.setdefault(attribute, len(numbers)) for attribute in attributes})
            for attributes in by_label
        ]
        self.count = len(numbers)
        owners: list[list[int]] = [[] for _ in numbers]
        for label, own in enumerate(of_labels):
            for number in own:
                owners[number].append(label)
        self._labels = len(by_label)
        self._by_label = _as_bundles(of_labels)
        self._by_attribute = _as_bundles(owners)

    def sum_by_label(self, rows: FloatArray) -> FloatArray:
        """From a row for each attribute (attributes, d) to each label's sum (labels, d)."""
        return _sums(self._by_label, rows, self.count)

    def sum_by_attribute(self, rows: FloatArray) -> FloatArray:
        """From a row for each label (labels, d) to each attribute's sum (attributes, d)."""
        return _sums(self._by_attribute, rows, self._labels)


def _as_bundles(groups: Sequence[Sequence[int]]) -> Bundles:
    members = [member for group in groups for member in group]
    return Bundles(offsets_of(lengths_of(groups)), np.array(members, np.int32))


def _sums(bundles: Bundles, rows: FloatArray, count: int) -> FloatArray:
    if len(rows) != count:  # The kernel reads them unchecked.
        raise ValueError(f"composed label vectors need {count} rows here, not {len(rows)}")
    return sum_bundles(*bundles, np.ascontiguousarray(rows))
