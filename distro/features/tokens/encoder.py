"""The default encoder, for sentences of words, tuples or the user's own features."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from distrolearn import aliases
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, SparseFeatures
from distrolearn.features.hashing import GrowingTable, KeyTable, hash_strings
from distrolearn.features.packing import Packed, TokenKind, pack, select_packed
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.features.vectors import Standardiser, WordVectors


@dataclass(frozen=True, kw_only=True, eq=False)
class TokenEncoder(Encoder):
    """Makes the features "sparse", and "dense" and "word_vectors" where there are such.

    Attributes:
        kind: What a token was in training.
        words: The features of words and tuples.
        table: Numbers the user's own features, whose packed names are `names`.
        scales: (features,) multiplies their values, if training saw one beyond ±1, so that one
            learning rate suits all.
    """

    word_vectors: WordVectors | None = None
    kind: TokenKind | None = None
    words: WordFeatures | None = None
    table: KeyTable | None = None
    names: bytes = b""
    scales: Array | None = None
    standardiser: Standardiser | None = None

    def __post_init__(self) -> None:
        if isinstance(self.kind, str):
            object.__setattr__(self, "kind", TokenKind(*aliases.token_kind(self.kind)))
        count = len(self.table or ())
        shape = (count,) if self.scales is None else self.scales.shape
        if self.names.count(0) != count or shape != (count,):
            raise ValueError("the features do not match their names or scales")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def widths(self) -> dict[str, int]:
        widths = {"sparse": len(self.words.table if self.words else self.table or ())}
        if self.standardiser:
            widths["dense"] = len(self.standardiser.mean)
        if self.word_vectors:
            widths["word_vectors"] = self.word_vectors.width
        return widths

    def learn(self, X: Any, gold: Array, *, extend: bool = False) -> tuple[Self, Batch]:
        text = pack(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        old = self if extend else type(self)(word_vectors=self.word_vectors, kind=text.kind)
        old._check(text)
        if text.named:
            if self.word_vectors:
                raise ValueError("word vectors need tokens that are words, not features")
            starts, names, values = text.named
            table = GrowingTable(old.table or KeyTable())
            known, rows = len(table), table.add(hash_strings(names, len(values))[0])
            highest = np.maximum.accumulate(np.maximum(rows, known - 1))
            firsts = np.flatnonzero(np.diff(highest, prepend=known - 1))
            names, scales = (
                old.names + select_packed(names, firsts),
                old._scales(rows, values, len(table)),
            )
            new = replace(old, table=table.table(), names=names, scales=scales)
            sparse = SparseFeatures.from_rows(starts, rows, new.scaled(rows, values))
        else:
            words = old.words or WordFeatures.standard(len(text.columns) - 1, int(gold.max()) + 1)
            words, sparse = words.learn(text, gold)
            new = replace(old, words=words)
        if text.vectors is not None and not new.standardiser:
            new = replace(new, standardiser=Standardiser.of(text.vectors))
        return new, new._batch(text, sparse)

    def encode(self, X: Any) -> Batch:
        text = pack(X)
        if not text.size:
            nothing = {name: DenseFeatures(np.zeros((0, n))) for name, n in self.widths.items()}
            return Batch(text.lengths, dict(nothing))
        self._check(text)
        if self.words:
            return self._batch(text, self.words.encode(text))
        assert text.named
        assert self.table is not None
        starts, names, values = text.named
        rows = self.table.find(hash_strings(names, len(values))[0])
        return self._batch(text, SparseFeatures.from_rows(starts, rows, self.scaled(rows, values)))

    def scaled(self, rows: Array, values: Array) -> Array:
        """The values of the user's own features as the weights meet them."""
        return values if self.scales is None else values * self.scales[rows]

    def keeping(self, name: str, kept: Array) -> Self | None:
        if name != "sparse":
            return None
        if self.words:
            table = KeyTable(self.words.table.keys[kept])
            return replace(self, words=replace(self.words, table=table))
        assert self.table is not None
        names = select_packed(self.names, np.flatnonzero(kept))
        scales = None if self.scales is None or not kept.any() else self.scales[kept]
        return replace(self, table=KeyTable(self.table.keys[kept]), names=names, scales=scales)

    def _scales(self, rows: Array, values: Array, count: int) -> Array | None:
        """Scales for `count` features. Those already trained keep theirs."""
        largest, large = np.ones(count, np.float32), np.abs(values) > 1
        np.maximum.at(largest, rows[large], np.abs(values[large]))
        scales = 1 / largest
        scales[: len(self.table or ())] = 1 if self.scales is None else self.scales
        return scales if (scales != 1).any() else None

    def _check(self, text: Packed) -> None:
        if text.kind != self.kind:
            raise ValueError(f"each token was {self.kind} in training, but here is {text.kind}")

    def _batch(self, text: Packed, sparse: SparseFeatures) -> Batch:
        batch = Batch(text.lengths, {"sparse": sparse})
        batch.size = text.size
        if self.standardiser and text.vectors is not None:
            batch.features["dense"] = DenseFeatures(self.standardiser(text.vectors))
        if self.word_vectors:
            batch.features["word_vectors"] = self.word_vectors.features(text)
        return batch
