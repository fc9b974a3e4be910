"""The user's own features: their numbers, their names, and the units of their values."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.features.hashing import GrowingTable, KeyTable, first_uses, hash_strings
from distrolearn.features.packing import NamedValues, select_packed
from distrolearn.features.tokens.units import origins_and_scales
from distrolearn.features.vectors import bounded


class OwnFeatures(NamedTuple):
    """Those that training has met. A value is read as `(value - origin) * scale`.

    Attributes:
        table: Numbers them.
        names: Packed, in that order.
        scales, origins: (features,), or None where they would change nothing.
    """

    table: KeyTable
    names: bytes
    scales: FloatArray | None
    origins: FloatArray | None

    def including(self, named: NamedValues, *, gain: float = 1) -> tuple["OwnFeatures", IntArray]:
        """These features and those of a text, and the number of each of the text's.

        Args:
            gain: Multiplies the scales of the new features.
        """
        table = GrowingTable(self.table)
        known = len(table)
        keys, _ = hash_strings(named.names, len(named.values))
        numbers = table.add(keys)
        names = self.names + select_packed(named.names, first_uses(numbers, known))
        tokens = len(named.starts) - 1
        origins, scales = origins_and_scales(numbers, named.values, len(table), tokens)
        scales *= gain
        # The features that are already trained keep their units.
        origins[:known] = 0 if self.origins is None else self.origins
        scales[:known] = 1 if self.scales is None else self.scales
        grown = OwnFeatures(
            table.table(),
            names,
            scales if (scales != 1).any() else None,
            origins if origins.any() else None,
        )
        return grown, numbers

    def find(self, named: NamedValues) -> IntArray:
        """The number of each of a text's features, or -1."""
        keys, _ = hash_strings(named.names, len(named.values))
        return self.table.find(keys)

    def scaled(self, values: FloatArray, numbers: IntArray) -> FloatArray:
        """The values (entries,) of the features with these numbers, as the weights meet them."""
        if self.origins is not None:
            values = values - self.origins[numbers]
        if self.scales is not None:
            values = bounded(values * self.scales[numbers])
        return values.astype(np.float32)

    def keeping(self, kept: BoolArray) -> "OwnFeatures":
        """Only the `kept` features, numbered anew."""
        return OwnFeatures(
            self.table.keeping(kept),
            select_packed(self.names, np.flatnonzero(kept)),
            None if self.scales is None or not kept.any() else self.scales[kept],
            None if self.origins is None or not kept.any() else self.origins[kept],
        )
