"""Texts as rows of tf-idf weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import cuts, lengths_of, offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.strings import join_packed, split_packed
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import Bundles, one_bundle_each
from distrolearn.features.documents.terms import KIND, Terms, find_terms, name_terms
from distrolearn.features.hashing import GrowingTable, KeyTable, first_uses, new_numbers
from distrolearn.features.packing import select_packed
from distrolearn.features.rows import Rows, values_of

CHARACTERS_AT_ONCE = 1 << 18  # This bounds the memory that the occurrences of terms take.

_KIND_WEIGHTS = np.array([1.0, 0.7, 0.3])  # Of words, pairs and pieces, which are many.
_MOST_TERMS = 1 << 18  # This bounds the size of a model.
_LEAST_SQUARES = 1e-12  # So that a text with no known term is not divided by 0.


class _Counts(NamedTuple):
    """How many distinct terms each text has, their numbers, and how often each occurs in it."""

    lengths: IntArray
    rows: IntArray
    counts: FloatArray


class _NewTerms(NamedTuple):
    """The `text` and `places` of those `Terms` that no earlier text had."""

    text: str
    places: IntArray


@dataclass(frozen=True, kw_only=True, eq=False)
class TextEncoder(Encoder):
    """Gives a term `(1 + log count) · importance`, and scales each text to unit length.

    Attributes:
        table: Numbers the terms.
        importance: (terms,): the inverse document frequency, times the weight of the term's kind.
        names: The terms in UTF-8, each followed by a NUL byte.
    """

    table: KeyTable = field(default_factory=KeyTable)
    importance: FloatArray = field(default_factory=lambda: np.empty(0, np.float32))
    names: bytes = b""

    def __post_init__(self) -> None:
        terms = len(self.table)
        if self.importance.shape != (terms,) or self.names.count(b"\0") != terms:
            raise ValueError("the terms, their weights and their names do not match")
        if self.importance.dtype != np.float32 or not np.isfinite(self.importance).all():
            raise ValueError("the weights of the terms must be finite float32")

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.table)}

    def feature_names(self) -> list[str | None]:
        """The term of each feature."""
        return list(split_packed(self.names))

    def learn(
        self, X: Rows | list[str], gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        if extend:
            raise ValueError("new texts would change the weight of every term: fit again")

        # Number and count the terms.
        table = GrowingTable(KeyTable())
        runs = []
        new_terms = []
        for terms in _terms_by_run(X):
            known = len(table)
            rows = table.add(terms.keys)
            runs.append(_count(rows, terms.bounds, len(table)))
            new_terms.append(_NewTerms(terms.text, terms.places[first_uses(rows, known)]))
        if not len(table):
            raise ValueError("there is nothing to train on: no text has a word")
        counts = _concatenate(runs)

        # Weigh them, and keep those that can add most to the texts' squared lengths.
        frequencies = np.bincount(counts.rows)
        kinds = np.concatenate([terms.places[:, KIND] for terms in new_terms])
        kind_weights = _KIND_WEIGHTS[kinds]
        smoothed_idf = 1 + np.log((1 + len(X)) / (1 + frequencies))
        importance = kind_weights * smoothed_idf
        kept = np.zeros(len(table), np.bool_)
        best_first = np.argsort(-frequencies * kind_weights**2, kind="stable")
        kept[best_first[:_MOST_TERMS]] = True

        rounded = importance[kept].astype(np.float16).astype(np.float32)  # Saved in half the space.
        names = _names(new_terms, kept)
        new: Self = replace(self, table=table.table(kept), importance=rounded, names=names)
        return new, new._batch(counts._replace(rows=new_numbers(kept)[counts.rows]))

    def encode(self, X: Rows | list[str]) -> Batch:
        table = self.table
        runs = [
            _count(table.find(terms.keys), terms.bounds, len(table)) for terms in _terms_by_run(X)
        ]
        return self._batch(_concatenate(runs))

    def keeping(self, name: str, kept: BoolArray) -> Self:
        return replace(
            self,
            table=self.table.keeping(kept),
            importance=self.importance[kept],
            names=select_packed(self.names, np.flatnonzero(kept)),
        )

    def _batch(self, counts: _Counts) -> Batch:
        """The texts' features, which take over the arrays of `counts`."""
        texts = Bundles(offsets_of(counts.lengths), counts.rows, counts.counts)
        _weigh(texts.starts, texts.rows, texts.values, self.importance)
        features = one_bundle_each(texts, self.widths["sparse"])
        return Batch(np.ones(len(counts.lengths), np.int64), {"sparse": features})


def _terms_by_run(X: Rows | list[str]) -> Iterator[Terms]:
    """The terms of a few texts at a time."""
    texts = values_of(X)
    if not isinstance(texts, list):
        raise ValueError("this classifier was trained on texts, but X is a matrix")
    padded_lengths = lengths_of(texts) + 2  # Each text gets a space at both ends.
    bounds = cuts(padded_lengths, CHARACTERS_AT_ONCE) if texts else [0, 0]  # One empty run.
    return (find_terms(texts[start:stop]) for start, stop in pairwise(bounds))


def _concatenate(runs: Sequence[_Counts]) -> _Counts:
    lengths, rows, counts = zip(*runs, strict=True)
    return _Counts(np.concatenate(lengths), np.concatenate(rows), np.concatenate(counts))


def _names(new_terms: Sequence[_NewTerms], kept: BoolArray) -> bytes:
    """The packed names of the kept terms."""
    names = []
    start = 0
    for text, places in new_terms:
        stop = start + len(places)
        names += name_terms(text, places[kept[start:stop]])
        start = stop
    return join_packed(names)


@kernel
def _count(rows: IntArray, bounds: IntArray, width: int) -> _Counts:
    """Merge the repeats within each text, and leave out the terms numbered -1."""
    lengths = np.zeros(len(bounds) - 1, np.int64)
    distinct = np.empty(len(rows), np.int32)
    counts = np.zeros(len(rows), np.float32)
    # Each term's latest place in `distinct`, counted from 1, so that zeros mean none.
    latest = np.zeros(width, np.int32)
    size = 0
    for text in range(len(lengths)):
        start = size
        for row in rows[bounds[text] : bounds[text + 1]]:
            if row < 0:
                continue
            if latest[row] <= start:  # It is new to this text.
                distinct[size] = row
                size += 1
                latest[row] = size
            counts[latest[row] - 1] += 1
        lengths[text] = size - start
    return _Counts(lengths, distinct[:size].copy(), counts[:size].copy())


@kernel
def _weigh(starts: IntArray, rows: IntArray, values: FloatArray, importance: FloatArray) -> None:
    """Turn counts into tf-idf weights in place."""
    for text in range(len(starts) - 1):
        squares = _LEAST_SQUARES
        for entry in range(starts[text], starts[text + 1]):
            damped = 1 + np.log(values[entry]) if values[entry] > 1 else 1
            values[entry] = damped * importance[rows[entry]] if rows[entry] >= 0 else 0
            squares += values[entry] ** 2
        values[starts[text] : starts[text + 1]] /= np.sqrt(squares)
