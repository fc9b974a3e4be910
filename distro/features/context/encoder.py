"""The encoder by which a part reads the rest of a word's document."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import BoolArray, IntArray, Label, LabelIds, Sentences
from distrolearn.base.validation import Whole, settle
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Instances
from distrolearn.core.features import NO_BUNDLES, Features, SparseFeatures, of_width
from distrolearn.core.second_pass import SecondPassEncoder, Unread
from distrolearn.features.context import slots
from distrolearn.features.context.dropping import DroppedBySentence
from distrolearn.features.context.mentions import Text, context_features
from distrolearn.features.context.spelling import check_has_words, words_and_cases
from distrolearn.features.hashing import GrowingTable, KeyTable
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tokens.word_names import Named

_RANGES = {"reach": Whole(1, 100_000)}


class DocumentContext(SecondPassEncoder):
    """What each word is, and how it is spelled, elsewhere in its document.

    Give it to an `Emission` as its features. The model then searches twice, and the second pass
    reads the labels of the first. To a `Model`, the sentences of one call are one document.

    Args:
        reach: How many words on either side are read.
    """

    labels_: tuple[Label, ...]
    features_: IntArray  # (features,): each one's label times SLOTS, plus its slot.

    def __init__(self, *, reach: int = 1000) -> None:
        self.reach = reach
        settle(self, _RANGES)
        self.labels_ = ()
        self.features_ = np.zeros(0, np.int64)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(reach={self.reach})"

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.features_)}

    def feature_names(self) -> list[str | None]:
        """The name of each feature, such as `in_longer_span=PER & capital`."""
        return list(map(self._name, range(len(self.features_))))

    def features_in(self, matrix: Features, positions: IntArray) -> Iterator[list[Named]]:
        """For some tokens of a matrix that `read` made, the name, row and value of each feature."""
        assert isinstance(matrix, SparseFeatures)
        for rows in matrix.singles[positions].tolist():
            yield [Named(self._name(row), row, 1.0) for row in rows if row >= 0]

    def for_labels(self, names: Sequence[Label], *, extend: bool) -> Self:
        known = self.features_ if extend else self.features_[:0]
        possible = np.flatnonzero(slots.Labels.of(names).possible())
        return self._knowing(names, np.concatenate([known, np.setdiff1d(possible, known)]))

    def learn(
        self, X: Sentences | Packed, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        return self, self.encode(X)

    def encode(self, X: Sentences | Packed) -> Batch:
        text = pack(X)
        check_has_words(text)
        return Batch(text.lengths, {"sparse": Unread(text.size, text)})

    def keeping(self, name: str, kept: BoolArray) -> Self:
        return self._knowing(self.labels_, self.features_[kept])

    def folds(self, X: Instances, count: int) -> IntArray:
        """Runs of about equally many words in the order of the documents, so that few are split."""
        order = np.argsort(_documents(X), kind="stable")
        starts = offsets_of(X.lengths[order])
        folds = np.empty(len(order), np.int64)
        folds[order] = np.minimum(starts[:-1] * count // max(starts[-1], 1), count - 1)
        return folds

    def read(self, X: Instances, first: LabelIds, folds: IntArray | None = None) -> Features:
        assert isinstance(X, Packed)
        singles = np.empty((X.size, slots.TEMPLATES), np.int32)
        if X.size:
            text, positions = _in_order(X, first, folds)
            singles[positions] = context_features(text, self._labels, self._rows, self.reach)
        no_members = np.empty((X.size, 0), np.int32)
        features = of_width(SparseFeatures(NO_BUNDLES, no_members, singles), len(self.features_))
        if folds is None:
            return features
        return DroppedBySentence(features, np.arange(len(folds)).repeat(X.lengths))

    @cached_property
    def _labels(self) -> slots.Labels:
        return slots.Labels.of(self.labels_)

    @cached_property
    def _rows(self) -> IntArray:
        """(labels, SLOTS): the number of each feature, or -1."""
        rows = np.full(len(self.labels_) * slots.SLOTS, -1, np.int32)
        rows[self.features_] = np.arange(len(self.features_))
        return rows.reshape(-1, slots.SLOTS)

    def _name(self, row: int) -> str:
        label, slot = divmod(int(self.features_[row]), slots.SLOTS)
        return slots.feature_name(self.labels_[label], slot)

    def _knowing(self, labels: Sequence[Label], features: IntArray) -> Self:
        """A copy with the same settings."""
        new = type(self)(reach=self.reach)
        new.labels_ = tuple(labels)
        new.features_ = features
        return new

    def __post_load__(self) -> None:
        features = self.features_
        is_list = isinstance(features, np.ndarray) and features.ndim == 1
        if not is_list or not np.isin(features, np.arange(len(self.labels_) * slots.SLOTS)).all():
            raise ValueError("the features of its context do not fit its labels")


def _documents(text: Instances) -> IntArray:
    """(sentences,)."""
    if text.documents is not None:
        return text.documents
    return np.zeros(len(text.lengths), np.int64)


def _in_order(
    packed: Packed, first: LabelIds, folds: IntArray | None
) -> tuple[Text, IntArray | slice]:
    """The text with each document's sentences together, and where its tokens came from."""
    documents = _documents(packed)
    if folds is not None:
        documents = documents * (folds.max() + 1) + folds
    lengths = packed.lengths
    positions: IntArray | slice = slice(None)
    if (documents[1:] < documents[:-1]).any():
        order = np.argsort(documents, kind="stable")
        documents = documents[order]
        lengths = lengths[order]
        positions = ranges(offsets_of(packed.lengths)[order], lengths)

    starts = offsets_of(lengths)
    bounds = np.empty((len(lengths), 2), np.int64)
    bounds[:, 0] = starts[documents.searchsorted(documents, "left")]
    bounds[:, 1] = starts[documents.searchsorted(documents, "right")]

    is_initial = np.zeros(packed.size + 1, np.bool_)
    is_initial[starts] = True
    keys, cases = words_and_cases(packed)
    words = GrowingTable(KeyTable()).add(keys)
    text = Text(starts, bounds, words[positions], cases[positions], is_initial, first[positions])
    return text, positions
