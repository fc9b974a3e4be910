"""The default encoder, for sentences of words, tuples or the user's own features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from distrolearn import aliases
from distrolearn.base.strings import split_packed
from distrolearn.base.types import BoolArray, FloatArray, IntArray, Sentences
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import (
    Bundles,
    DenseFeatures,
    Features,
    SparseFeatures,
    one_bundle_each,
)
from distrolearn.features.hashing import GrowingTable, KeyTable, first_uses, hash_strings
from distrolearn.features.packing import (
    PLAIN_WORD,
    NamedValues,
    Packed,
    TokenKind,
    pack,
    select_packed,
)
from distrolearn.features.tokens.own_traits import WordTrait, checked_traits, with_trait_columns
from distrolearn.features.tokens.standard import standard_templates
from distrolearn.features.tokens.templates import (
    as_templates,
    check_templates,
    column_names,
    inputs_read,
    parse_templates,
)
from distrolearn.features.tokens.units import origins_and_scales
from distrolearn.features.tokens.word_names import Named, TextNames, names_from_lexicon
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.features.vectors import Standardiser, WordVectors, bounded

# Standardised vectors have a length of about 1. A smaller constant is slow to learn a skewed label.
_INTERCEPT = 1.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TokenEncoder(Encoder):
    """The default encoder, for tokens that are words, tuples, your own features or vectors.

    It makes the features "sparse", and "dense" and "word_vectors" where there are such. The last
    column of "dense" is a constant, which gives each part that reads it an intercept. Give it
    only `templates` and `traits`: the other arguments hold what it has learned or read.

    Args:
        templates: The features of words and tuples, such as "-1:suffix3". By default they are
            the `standard_templates` for the training data.
        traits: Your own, by the names that the templates call them.
    """

    templates: Sequence[str] | None = None
    traits: Mapping[str, WordTrait] | None = None
    word_vectors: WordVectors | None = None
    # What a token was in training.
    kind: TokenKind | None = None
    # The features of words and tuples.
    words: WordFeatures | None = None
    # The user's own features: their numbers and their packed names. A value is read as
    # `(value - origins) * scales`, both (features,), or None where they would change nothing.
    table: KeyTable | None = None
    names: bytes = b""
    scales: FloatArray | None = None
    origins: FloatArray | None = None
    # For the tokens' dense vectors: their units, and the constant that follows them. The first
    # release's models have none.
    standardiser: Standardiser | None = None
    intercept: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.kind, str):
            object.__setattr__(self, "kind", TokenKind(*aliases.token_kind(self.kind)))
        if self.kind == PLAIN_WORD:  # So that `_check_kind` can tell by identity.
            object.__setattr__(self, "kind", PLAIN_WORD)
        if self.templates is not None:
            object.__setattr__(self, "templates", as_templates(self.templates))
        if self.traits is not None:
            object.__setattr__(self, "traits", checked_traits(self.traits))
        check_templates(self.templates or (), self.traits or ())
        count = len(self.table or ())
        units_fit = all(own is None or own.shape == (count,) for own in (self.scales, self.origins))
        if self.names.count(0) != count or not units_fit:
            raise ValueError("the features do not match their names or scales")
        if self.intercept is not None and not np.isfinite(self.intercept):
            raise ValueError(f"the intercept must be a finite number, not {self.intercept!r}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # An old pickle holds its kind as a phrase.

    def __repr__(self) -> str:
        settings = "" if self.templates is None else f"templates={list(self.templates)}"
        return f"{type(self).__name__}({settings})"

    @staticmethod
    def standard_templates(*, inputs: int = 0, tags: int = 0) -> list[str]:
        """The built-in templates, as a new list to read, cut or add to.

        Args:
            inputs: The number of strings that follow the word in each token.
            tags: The number of labels. Over a hundred bring three more templates.
        """
        return standard_templates(inputs, tags)

    @property
    def widths(self) -> dict[str, int]:
        table = self.words.table if self.words else self.table
        widths = {"sparse": len(table or ())}
        if self.standardiser:
            widths["dense"] = len(self.standardiser.mean) + (self.intercept is not None)
        if self.word_vectors:
            widths["word_vectors"] = self.word_vectors.width
        return widths

    def feature_names(self) -> list[str | None]:
        """A name for each "sparse" feature.

        It is None for one that no word of the lexicon has by itself, such as a pair of words.
        """
        if self.words:
            return names_from_lexicon(self.words)
        return list(split_packed(self.names))

    def learn(
        self, X: Sentences | Packed, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = pack(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        old: Self = self if extend else self._untrained(text.kind)
        old._check_kind(text)

        if text.named:
            new, sparse = old._learn_named(text.named)
        else:
            new, sparse = old._learn_words(text, gold)

        standardiser = old.standardiser
        intercept = old.intercept
        if text.vectors is not None and not standardiser:
            standardiser = Standardiser.of(text.vectors)
            intercept = _INTERCEPT
        learned: Self = replace(new, standardiser=standardiser, intercept=intercept)
        return learned, learned._batch(text, sparse)

    def encode(self, X: Sentences | Packed) -> Batch:
        text = pack(X)
        if not text.size:
            nothing: dict[str, Features] = {
                name: DenseFeatures(np.zeros((0, width))) for name, width in self.widths.items()
            }
            return Batch(text.lengths, nothing)
        self._check_kind(text)
        if self.words:
            return self._batch(text, self.words.encode(self._with_traits(text)))
        return self._batch(text, one_bundle_each(self._find_named(text), len(self.table or ())))

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        if name != "sparse":
            return None
        if self.words:
            return replace(self, words=self.words.keeping(kept))
        assert self.table is not None
        names = select_packed(self.names, np.flatnonzero(kept))
        scales = None if self.scales is None or not kept.any() else self.scales[kept]
        origins = None if self.origins is None or not kept.any() else self.origins[kept]
        table = self.table.keeping(kept)
        return replace(self, table=table, names=names, scales=scales, origins=origins)

    def features_at(self, text: Packed, positions: IntArray) -> Iterator[list[Named]]:
        """For each of some tokens, the name, the row (or -1) and the value of its features."""
        if self.words:
            columns = column_names(len(text.columns) - 1, self.traits or ())
            text = self._with_traits(text)
            names = TextNames(self.words, text, columns)
            singles = self.words.encode(text).singles
            return (names.at(position, singles[position]) for position in positions.tolist())
        assert text.named
        starts, rows, values = self._find_named(text)
        features = list(map(Named, split_packed(text.named.names), rows.tolist(), values.tolist()))
        return (features[starts[position] : starts[position + 1]] for position in positions)

    def _untrained(self, kind: TokenKind) -> Self:
        return type(self)(
            templates=self.templates, traits=self.traits, word_vectors=self.word_vectors, kind=kind
        )

    def _check_kind(self, text: Packed) -> None:
        kind = text.kind
        if kind is not self.kind and kind != self.kind:  # `is` is the faster, and mostly enough.
            raise ValueError(f"each token was {self.kind} in training, but here is {kind}")

    def _batch(self, text: Packed, sparse: SparseFeatures) -> Batch:
        batch = Batch(text.lengths, {"sparse": sparse})
        batch.size = text.size
        if self.standardiser and text.vectors is not None:
            batch.features["dense"] = DenseFeatures(self.standardiser(text.vectors, self.intercept))
        if self.word_vectors:
            batch.features["word_vectors"] = self.word_vectors.features(text)
        return batch

    # Tokens that are words or tuples.

    def _learn_words(self, text: Packed, gold: IntArray) -> tuple[Self, SparseFeatures]:
        words = self.words or self._untrained_words(text, int(gold.max()) + 1)
        words, sparse = words.learn(self._with_traits(text), gold)
        return replace(self, words=words), sparse

    def _untrained_words(self, text: Packed, tags: int) -> WordFeatures:
        inputs = len(text.columns) - 1
        templates = self.templates or standard_templates(inputs, tags)
        if self.templates and inputs_read(templates) > inputs:
            raise ValueError(
                f"the templates read input{inputs_read(templates)}, but each token is {text.kind}"
            )
        columns = column_names(inputs, self.traits or ())
        return WordFeatures.from_templates(parse_templates(templates, columns), len(columns))

    def _with_traits(self, text: Packed) -> Packed:
        if not self.traits:
            return text
        return with_trait_columns(text, len(text.columns) - 1, self.traits)

    # Tokens that are the user's own features.

    def _learn_named(self, named: NamedValues) -> tuple[Self, SparseFeatures]:
        if self.word_vectors:
            raise ValueError("word vectors need tokens that are words, not features")
        if self.templates:
            raise ValueError("templates need tokens that are words, not features")
        table = GrowingTable(self.table or KeyTable())
        known = len(table)
        keys, _ = hash_strings(named.names, len(named.values))
        rows = table.add(keys)
        names = self.names + select_packed(named.names, first_uses(rows, known))
        origins, scales = origins_and_scales(rows, named.values, len(table), len(named.starts) - 1)
        # The features that are already trained keep their units.
        origins[:known] = 0 if self.origins is None else self.origins
        scales[:known] = 1 if self.scales is None else self.scales
        new: Self = replace(
            self,
            table=table.table(),
            names=names,
            scales=scales if (scales != 1).any() else None,
            origins=origins if origins.any() else None,
        )
        return new, one_bundle_each(new._scaled(named, rows), len(table))

    def _find_named(self, text: Packed) -> Bundles:
        assert text.named
        assert self.table is not None
        keys, _ = hash_strings(text.named.names, len(text.named.values))
        return self._scaled(text.named, self.table.find(keys))

    def _scaled(self, named: NamedValues, rows: IntArray) -> Bundles:
        """Each token's features as the weights meet them."""
        values = named.values
        if self.origins is not None:
            values = values - self.origins[rows]
        if self.scales is not None:
            values = bounded(values * self.scales[rows])
        return Bundles(named.starts, rows, values.astype(np.float32))
