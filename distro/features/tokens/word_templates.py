"""The encoder by which a part reads a small feature set of its own."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from distrolearn.base.strings import join_packed, split_packed
from distrolearn.base.types import BoolArray, IntArray, Sentences
from distrolearn.base.validation import Whole, settle
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import NO_BUNDLES, SparseFeatures, one_bundle_each
from distrolearn.features.packing import Packed, pack, select_packed
from distrolearn.features.tokens import selection
from distrolearn.features.tokens.lexicon import Lexicon
from distrolearn.features.tokens.own_traits import WordTrait, checked_traits, with_trait_columns
from distrolearn.features.tokens.templates import (
    as_templates,
    check_templates,
    column_names,
    inputs_read,
    parse_templates,
)
from distrolearn.features.tokens.word_names import Named, TextNames, names_from_lexicon
from distrolearn.features.tokens.words import WordFeatures

_RANGES = {"min_count": Whole(1), "max_features": Whole(1)}


class WordTemplates(Encoder):
    """The commonest features of some word templates, as in `Transition(features=...)`.

    A part has weights for each feature, so `max_features` bounds its size: an `Emission` has one
    for each dimension of the labels, and a `Transition` the square of that.

    Args:
        templates: One or several, such as "lower", "-1:suffix3" or "lower & +1:shape1".
        traits: Your own, by the names that the templates call them.
        min_count: A feature that occurs less often in training is left out.
        max_features: Only this many of the commonest features are kept, over all templates.
    """

    words_: WordFeatures
    names_: bytes

    def __init__(
        self,
        templates: str | Iterable[str],
        *,
        traits: Mapping[str, WordTrait] | None = None,
        min_count: int = 2,
        max_features: int = 1000,
    ) -> None:
        self.templates = as_templates(templates)
        self.traits = checked_traits(traits)
        self.min_count = min_count
        self.max_features = max_features
        check_templates(self.templates, self.traits)
        settle(self, _RANGES)
        self._inputs = inputs_read(self.templates)
        self._columns = column_names(self._inputs, self.traits)
        self.words_ = self._untrained()
        self.names_ = b""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.templates)})"

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.words_.table)}

    def feature_names(self) -> list[str | None]:
        """The name of each feature, such as `lower=the & +1:shape1=Xx`, or None if it has none."""
        return [name or None for name in split_packed(self.names_)]

    def learn(
        self, X: Sentences | Packed, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = self._read(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        old_words = self.words_ if extend else self._untrained()
        old_names = self.names_ if extend else b""
        tags = gold if old_words.reads_lexicon else np.zeros(text.size, np.int32)
        select = partial(
            selection.commonest, min_count=self.min_count, max_features=self.max_features
        )
        words, features = old_words.learn(text, tags, select)
        new_names = self._name(words, text, features, len(old_words.table))
        if not words.reads_lexicon:  # It would be the one thing that grows with the corpus.
            words = replace(words, lexicon=Lexicon())
        learned = self._knowing(words, old_names + join_packed(new_names))
        return learned, Batch(text.lengths, {"sparse": features})

    def encode(self, X: Sentences | Packed) -> Batch:
        text = self._read(X)
        features = self.words_.encode_afresh(text) if text.size else one_bundle_each(NO_BUNDLES, 0)
        return Batch(text.lengths, {"sparse": features})

    def keeping(self, name: str, kept: BoolArray) -> Self:
        names = select_packed(self.names_, np.flatnonzero(kept))
        return self._knowing(self.words_.keeping(kept), names)

    def features_at(self, text: Packed, positions: IntArray) -> Iterator[list[Named]]:
        """For each of some tokens, the name, the row (or -1) and the value of its features."""
        text = self._read(text)
        names = TextNames(self.words_, text, self._columns)
        singles = self.words_.encode_afresh(text).singles
        return (names.at(position, singles[position]) for position in positions.tolist())

    def _untrained(self) -> WordFeatures:
        templates = parse_templates(self.templates, self._columns)
        return WordFeatures.from_templates(templates, len(self._columns))

    def _knowing(self, words: WordFeatures, names: bytes) -> Self:
        """A copy with the same settings."""
        new = copy(self)
        new.words_ = words
        new.names_ = names
        return new

    def _read(self, X: Sentences | Packed) -> Packed:
        """The columns that the templates read."""
        text = pack(X)
        if text.size and len(text.columns) <= self._inputs:
            needed = f"input{self._inputs}" if self._inputs else "words"
            raise ValueError(f"{self!r} reads {needed}, but each token here is {text.kind}")
        return with_trait_columns(text, self._inputs, self.traits)

    def _name(
        self, words: WordFeatures, text: Packed, features: SparseFeatures, inherited: int
    ) -> list[str]:
        """Names for the features that training on this text added, or "" where none is found."""
        names = [name or "" for name in names_from_lexicon(words)]
        # A joined feature is named from the first token that has it.
        in_text = TextNames(words, text, self._columns)
        for index, template in enumerate(words.joined_templates):
            rows, positions = np.unique(features.singles[:, index], return_index=True)
            is_new = rows >= inherited
            for row, position in zip(rows[is_new], positions[is_new].tolist(), strict=True):
                names[row] = in_text.joined(template, position)
        return names[inherited:]

    def __post_load__(self) -> None:
        is_whole = isinstance(self.words_, WordFeatures) and isinstance(self.names_, bytes)
        if not is_whole or self.names_.count(0) != len(self.words_.table):
            raise ValueError("the features do not match their names")
