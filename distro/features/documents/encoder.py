"""Texts as rows of tf-idf weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import SparseFeatures
from distrolearn.core.user_lists import lengths_of
from distrolearn.features.documents.terms import Terms, find_terms, name_terms
from distrolearn.features.hashing import GrowingTable, KeyTable

CHARACTERS_AT_ONCE = 1 << 18

_KIND_WEIGHTS = np.array([1.0, 0.7, 0.3])  # Of words, pairs and pieces, which are many.
_MOST_TERMS = 1 << 18

Counts = tuple[Array, Array, Array]
"""How many distinct terms each text has, their numbers, and how often each occurs in it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TextEncoder(Encoder):
    """Gives a term `(1 + log count) · importance`, and scales each text to unit length.

    Attributes:
        table: Numbers the terms.
        importance: (terms,): the inverse document frequency, times the weight of the term's kind.
        names: The terms in UTF-8, each followed by a NUL byte.
    """

    table: KeyTable = field(default_factory=KeyTable)
    importance: Array = field(default_factory=lambda: np.empty(0, np.float32))
    names: bytes = b""

    def __post_init__(self) -> None:
        if not self.importance.shape == (len(self.table),) == (self.names.count(b"\0"),):
            raise ValueError("the terms, their weights and their names do not match")
        if self.importance.dtype != np.float32 or not np.isfinite(self.importance).all():
            raise ValueError("the weights of the terms must be finite float32")

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.table)}

    def feature_names(self) -> list[str]:
        """The term of each feature."""
        return self.names.decode(errors="replace").split("\0")[:-1]

    def learn(self, X: Any, gold: Array, *, extend: bool = False) -> tuple[Self, Batch]:
        if extend:
            raise ValueError("new texts would change the weight of every term: fit again")
        table, counted, firsts = GrowingTable(KeyTable()), [], []
        for terms in _runs(X):
            known, rows = len(table), table.add(terms.keys)
            counted.append(_count(rows, terms.bounds, len(table)))
            highest = np.maximum.accumulate(np.maximum(rows, known - 1))
            firsts.append((terms.text, terms.places[np.diff(highest, prepend=known - 1) > 0]))
        if not len(table):
            raise ValueError("there is nothing to train on: no text has a word")
        lengths, rows, counts = map(np.concatenate, zip(*counted, strict=True))
        frequencies = np.bincount(rows)
        weights = _KIND_WEIGHTS[np.concatenate([places[:, 0] for _, places in firsts])]
        kept = np.zeros(len(table), np.bool_)
        kept[np.argsort(-frequencies * weights**2, kind="stable")[:_MOST_TERMS]] = True

        names, start = [], 0
        for text, places in firsts:
            names += name_terms(text, places[kept[start : (start := start + len(places))]])
        importance = weights * (1 + np.log((1 + len(lengths)) / (1 + frequencies)))
        rounded = importance[kept].astype(np.float16).astype(np.float32)  # Saved in half the space.
        new = replace(self, table=table.table(kept), importance=rounded, names=_packed(names))
        numbers = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        return new, new._batch((lengths, numbers[rows], counts))

    def encode(self, X: Any) -> Batch:
        table = self.table
        counted = [_count(table.find(terms.keys), terms.bounds, len(table)) for terms in _runs(X)]
        lengths, rows, counts = map(np.concatenate, zip(*counted, strict=True))
        return self._batch((lengths, rows, counts))

    def keeping(self, name: str, kept: Array) -> Self:
        return replace(
            self,
            table=KeyTable(self.table.keys[kept]),
            importance=self.importance[kept],
            names=_packed(list(compress(self.feature_names(), kept))),
        )

    def _batch(self, counted: Counts) -> Batch:
        lengths, rows, values = counted
        starts = offsets_of(lengths)
        _weigh(starts, rows, values, self.importance)
        features = SparseFeatures.from_rows(starts, rows, values)
        return Batch(np.ones(len(lengths), np.int64), {"sparse": features})


def _runs(texts: Any) -> Iterator[Terms]:
    """The terms of a few texts at a time, which keeps the memory small."""
    if not isinstance(texts, list):
        raise ValueError("this classifier was trained on texts, but X is a matrix")
    bounds = cuts(lengths_of(texts) + 2, CHARACTERS_AT_ONCE) if texts else [0, 0]
    return (find_terms(texts[start:stop]) for start, stop in pairwise(bounds))


def _packed(names: Sequence[str]) -> bytes:
    return "\0".join([*names, ""]).encode()


@kernel
def _count(rows: Array, bounds: Array, width: int) -> Counts:
    """Merge the repeats within each text, and leave out the terms numbered -1."""
    lengths, places = np.zeros(len(bounds) - 1, np.int64), np.zeros(width, np.int32)
    distinct, counts, size = np.empty(len(rows), np.int32), np.zeros(len(rows), np.float32), 0
    for text in range(len(lengths)):
        start = size
        for row in rows[bounds[text] : bounds[text + 1]]:
            if row >= 0:
                if places[row] <= start:  # A place counts from 1, and this is an earlier text's.
                    distinct[size], places[row] = row, size + 1
                    size += 1
                counts[places[row] - 1] += 1
        lengths[text] = size - start
    return lengths, distinct[:size].copy(), counts[:size].copy()


@kernel
def _weigh(starts: Array, rows: Array, values: Array, importance: Array) -> None:
    """Turn counts into tf-idf weights in place."""
    for text in range(len(starts) - 1):
        squares = 1e-12
        for entry in range(starts[text], starts[text + 1]):
            damped = 1 + np.log(values[entry]) if values[entry] > 1 else 1
            values[entry] = damped * importance[rows[entry]] if rows[entry] >= 0 else 0
            squares += values[entry] ** 2
        values[starts[text] : starts[text + 1]] /= np.sqrt(squares)
