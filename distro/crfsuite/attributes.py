"""The encoder of CRFsuite's attributes, whose names and values it takes exactly as they come."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from distrolearn.base.arrays import cuts, lengths_of, offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.strings import split_packed
from distrolearn.base.types import BoolArray, FloatArray, Inputs, IntArray, Keys, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import NO_BUNDLES, Bundles, one_bundle_each
from distrolearn.core.gathering import fill_sums
from distrolearn.crfsuite.inputs import Sentences, as_sentences, read_attributes
from distrolearn.features.hashing import (
    GrowingTable,
    KeyTable,
    Slots,
    fill_keys,
    fill_numbers,
    first_uses,
    hash_strings,
)
from distrolearn.features.packing import NamedValues, select_packed

_TOKENS_AT_ONCE = 1000  # Their names then stay in the processor's cache from one pass to the next.


class AttributeEncoder(Encoder):
    """Makes the features "sparse", in which `learn` gives an entry even to a value of 0.

    Args:
        names: Those that it knows, packed, in the order of their numbers.
    """

    def __init__(self, names: bytes = b"") -> None:
        self.names = names
        self._count = names.count(0)

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": self._count}

    def feature_names(self) -> list[str]:
        return split_packed(self.names)

    def learn(self, X: Inputs, gold: LabelIds, *, extend: bool = False) -> tuple[Self, Batch]:
        table = GrowingTable(self._table if extend else KeyTable())
        names = [self.names] if extend else []

        def number(named: NamedValues) -> IntArray:
            known = len(table)
            numbers = table.add(_keys(named.names, len(named.values)))
            names.append(select_packed(named.names, first_uses(numbers, known)))
            return numbers

        lengths, bundles = _numbered(as_sentences(X), number, with_zeros=True)
        batch = Batch(lengths, {"sparse": one_bundle_each(bundles, len(table))})
        return type(self)(b"".join(names)), batch

    def encode(self, X: Inputs) -> Batch:
        lengths, bundles = _numbered(as_sentences(X), self._find)
        return Batch(lengths, {"sparse": one_bundle_each(bundles, self._count)})

    def bundles(self, named: NamedValues) -> Bundles:
        """Each token's attributes under their numbers, or -1."""
        return Bundles(named.starts, self._find(named), named.values.astype(np.float32))

    def project(self, named: NamedValues, weights: FloatArray) -> FloatArray:
        """(tokens, labels): the product of `bundles` and the weights, in one call of a kernel."""
        shape = (len(named.starts) - 1, weights.shape[1])
        if not self._count:
            return np.zeros(shape, weights.dtype)
        sums = np.empty(shape, weights.dtype)
        _project(named.starts, named.names, named.values, self._table.slots, weights, sums)
        return sums

    def keeping(self, name: str, kept: BoolArray) -> Self:
        return type(self)(select_packed(self.names, np.flatnonzero(kept)))

    def _find(self, named: NamedValues) -> IntArray:
        return self._table.find(_keys(named.names, len(named.values)))

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(_keys(self.names, self._count), exact=True)


@kernel
def _project(
    starts: IntArray,
    names: bytes,
    values: FloatArray,
    slots: Slots,
    weights: FloatArray,
    sums: FloatArray,
) -> None:
    keys = np.empty(len(values), np.uint64)
    fill_keys(names, keys, np.zeros(len(values) + 1, np.int64))
    rows = np.empty(len(values), np.int32)
    fill_numbers(slots, keys, rows)
    fill_sums(starts, rows, values, weights, 1.0, sums)


def _keys(names: bytes, count: int) -> Keys:
    keys, _ = hash_strings(names, count)
    return keys


def _numbered(
    sentences: Sentences, number: Callable[[NamedValues], IntArray], *, with_zeros: bool = False
) -> tuple[IntArray, Bundles]:
    """The sentences' lengths, and each token's attributes under the numbers that they are given."""
    lengths = lengths_of(sentences)
    if not sentences:
        return lengths, NO_BUNDLES
    counts = []
    rows = []
    values = []
    for start, stop in pairwise(cuts(lengths, _TOKENS_AT_ONCE)):
        named = read_attributes(sentences[start:stop], start, with_zeros=with_zeros)
        counts.append(np.diff(named.starts))
        rows.append(number(named))
        values.append(named.values.astype(np.float32))
    starts = offsets_of(np.concatenate(counts))
    return lengths, Bundles(starts, np.concatenate(rows), np.concatenate(values))
