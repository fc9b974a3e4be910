"""The default encoder, for sentences of words, tuples or the user's own features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
    with_another_bundle_each,
)
from distrolearn.features.hashing import GrowingTable, KeyTable
from distrolearn.features.packing import (
    PLAIN_WORD,
    NamedValues,
    Packed,
    TokenKind,
    pack,
)
from distrolearn.features.token_parts import parts_of
from distrolearn.features.tokens.own_features import OwnFeatures
from distrolearn.features.tokens.own_traits import WordTrait, checked_traits, with_trait_columns
from distrolearn.features.tokens.standard import standard_templates
from distrolearn.features.tokens.templates import (
    as_templates,
    check_templates,
    column_names,
    inputs_read,
    parse_templates,
)
from distrolearn.features.tokens.word_names import Named, TextNames, names_from_lexicon
from distrolearn.features.tokens.words import WordFeatures
from distrolearn.features.vector_window import StaticVectors
from distrolearn.features.vectors import Standardiser, VectorSource, read_word_vectors, tabulated
from distrolearn.features.word_pieces.vectors import PieceVectors

# Standardised vectors have a length of about 1. A smaller constant is slow to learn a skewed label.
_INTERCEPT = 1.0
# One of the user's features would learn too slowly beside the dozens that a word has. The gain is
# a part of its scale, so `feature_scales` and `features_at` account for it.
_GAIN_BESIDE_WORDS = 4.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TokenEncoder(Encoder):
    """The default encoder, for tokens that are words, tuples, your own features or vectors.

    It makes the features "sparse", and "dense" and "word_vectors" where there are such. The last
    column of "dense" is a constant, which gives each part that reads it an intercept. Give it
    only the arguments below: the others hold what it has learned.

    A token such as `("Paris", {"in_title": True})` has both the built-in features of its word and
    your own in "sparse".

    Args:
        templates: The features of words and tuples, such as "-1:suffix3". By default they are
            the `standard_templates` for the training data.
        traits: Your own, by the names that the templates call them.
        word_vectors: A file, a mapping or "hf:NAME", as `Tagger` takes it. They are read at once.
    """

    templates: Sequence[str] | None = None
    traits: Mapping[str, WordTrait] | None = None
    word_vectors: VectorSource | None = None
    # What a token was in training.
    kind: TokenKind | None = None
    # Whether some words had no features beside them, as others had. A text may then lack them all.
    had_bare_words: bool = False
    # The features of words and tuples.
    words: WordFeatures | None = None
    # The fields of `OwnFeatures`. Beside words, their keys are in the words' table too, and their
    # rows of the weights are their numbers there.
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
        object.__setattr__(self, "word_vectors", tabulated(self.word_vectors))
        if self.word_vectors and not isinstance(self.word_vectors, StaticVectors):
            if self.words:  # Or opening a damaged model would read a file, or the network.
                raise ValueError("a trained encoder must hold its word vectors, not name them")
            object.__setattr__(self, "word_vectors", read_word_vectors(self.word_vectors))
        if self.templates is not None:
            object.__setattr__(self, "templates", as_templates(self.templates))
        if self.traits is not None:
            object.__setattr__(self, "traits", checked_traits(self.traits))
        check_templates(self.templates or (), self.traits or ())
        count = len(self.table or ())
        units_fit = all(own is None or own.shape == (count,) for own in (self.scales, self.origins))
        if self.names.count(0) != count or not units_fit:
            raise ValueError("the features do not match their names or scales")
        if self.words and count and self._own_rows.min() < 0:
            raise ValueError("some of the features beside the words have no weights")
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
        if isinstance(self.word_vectors, StaticVectors):
            widths["word_vectors"] = self.word_vectors.width
        return widths

    def feature_names(self) -> list[str | None]:
        """A name for each "sparse" feature.

        It is None for one that no word of the lexicon has by itself, such as a pair of words.
        """
        own_names = split_packed(self.names)
        if not self.words:
            return list(own_names)
        names = names_from_lexicon(self.words)
        for row, name in zip(self._own_rows.tolist(), own_names, strict=True):
            names[row] = name
        return names

    def feature_scales(self) -> FloatArray:
        """(features,): what multiplies the value of each "sparse" feature."""
        scales = np.ones(self.widths["sparse"], np.float32)
        if self.scales is not None:
            scales[self._own_rows] = self.scales
        return scales

    def learn(
        self, X: Sentences | Packed, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = pack(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        old: Self = self if extend else self._untrained(text.kind)
        old._check_kind(text)

        if not text.columns:
            new, sparse = old._learn_only_named(text)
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
        if not self.words:
            sparse = one_bundle_each(self._find_named(text), len(self.table or ()))
            return self._batch(text, sparse)
        sparse = self.words.encode(self._with_traits(text))
        if text.named:
            sparse = with_another_bundle_each(sparse, self._find_named(text), len(self.words.table))
        return self._batch(text, sparse)

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        if name != "sparse":
            return None
        words = self.words and self.words.keeping(kept)
        if self.table is None:
            return replace(self, words=words)
        return replace(self, words=words, **self._own.keeping(kept[self._own_rows])._asdict())

    def features_at(self, text: Packed, positions: IntArray) -> Iterator[list[Named]]:
        """For each of some tokens, the name, the row (or -1) and the value of its features."""
        for built_in, own in zip(
            self._word_features_at(text, positions), self._named_at(text, positions), strict=True
        ):
            yield built_in + own

    def _untrained(self, kind: TokenKind) -> Self:
        return type(self)(
            templates=self.templates, traits=self.traits, word_vectors=self.word_vectors, kind=kind
        )

    def _check_kind(self, text: Packed) -> None:
        kind = text.kind
        if kind is self.kind or kind == self.kind:  # `is` is the faster, and mostly enough.
            return
        cause = f"each token was {self.kind} in training, but here is {kind}"
        if replace(kind, adds_features=True) != self.kind:
            raise ValueError(cause)
        if not self.had_bare_words:
            raise ValueError(f"{cause}: give a word that has none of your features an empty dict")

    def _batch(self, text: Packed, sparse: SparseFeatures) -> Batch:
        batch = Batch(text.lengths, {"sparse": sparse})
        batch.size = text.size
        if self.standardiser and text.vectors is not None:
            batch.features["dense"] = DenseFeatures(self.standardiser(text.vectors, self.intercept))
        if isinstance(self.word_vectors, StaticVectors):
            assert self.words
            batch.features["word_vectors"] = self.word_vectors.features(text, self.words.lexicon)
        return batch

    # Tokens that are words or tuples.

    def _learn_words(self, text: Packed, gold: IntArray) -> tuple[Self, SparseFeatures]:
        words = self.words or self._untrained_words(text, int(gold.max()) + 1)
        words, sparse = words.learn(self._with_traits(text), gold)
        new: Self = replace(self, words=words)
        return new._learn_named_beside(text, sparse) if text.named else (new, sparse)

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

    def _word_features_at(self, text: Packed, positions: IntArray) -> list[list[Named]]:
        if not self.words:
            return [[] for _ in positions]
        columns = column_names(len(text.columns) - 1, self.traits or ())
        text = self._with_traits(text)
        names = TextNames(self.words, text, columns)
        singles = self.words.encode(text).singles
        return [names.at(position, singles[position]) for position in positions.tolist()]

    # The user's own features.

    @property
    def _own(self) -> OwnFeatures:
        table = KeyTable() if self.table is None else self.table
        return OwnFeatures(table, self.names, self.scales, self.origins)

    @cached_property
    def _own_rows(self) -> IntArray:
        """(own features,) int32: the row of the weights that each has."""
        keys = self._own.table.keys
        if self.words and len(keys):
            return self.words.table.find(keys)
        return np.arange(len(keys), dtype=np.int32)

    def _learn_only_named(self, text: Packed) -> tuple[Self, SparseFeatures]:
        if self.word_vectors:
            raise ValueError("word vectors need tokens that are words, not features")
        if self.templates:
            raise ValueError("templates need tokens that are words, not features")
        assert text.named
        own, numbers = self._own.including(text.named)
        new: Self = replace(self, **own._asdict())
        return new, one_bundle_each(new._bundles(text.named, numbers), len(own.table))

    def _learn_named_beside(
        self, text: Packed, of_words: SparseFeatures
    ) -> tuple[Self, SparseFeatures]:
        """One table numbers both kinds of feature, so that no row moves when either kind grows."""
        assert text.named
        assert self.words
        own, numbers = self._own.including(text.named, gain=_GAIN_BESIDE_WORDS)
        shared = GrowingTable(self.words.table)
        shared.add(own.table.keys)
        new: Self = replace(
            self,
            words=replace(self.words, table=shared.table()),
            had_bare_words=self.had_bare_words or _has_bare_words(text),
            **own._asdict(),
        )
        bundles = new._bundles(text.named, numbers)
        return new, with_another_bundle_each(of_words, bundles, len(shared))

    def _find_named(self, text: Packed) -> Bundles:
        assert text.named
        return self._bundles(text.named, self._own.find(text.named))

    def _bundles(self, named: NamedValues, numbers: IntArray) -> Bundles:
        """Each token's features as the weights meet them, from their `numbers` in `table` or -1."""
        rows = numbers
        if self.words and self.table:
            rows = np.where(numbers < 0, numbers, self._own_rows[numbers])
        return Bundles(named.starts, rows, self._own.scaled(named.values, numbers))

    def _named_at(self, text: Packed, positions: IntArray) -> list[list[Named]]:
        if not text.named:
            return [[] for _ in positions]
        starts, rows, values = self._find_named(text)
        features = list(map(Named, split_packed(text.named.names), rows.tolist(), values.tolist()))
        return [features[starts[position] : starts[position + 1]] for position in positions]


def piece_vectors(encoder: Encoder) -> PieceVectors | None:
    """Those that an encoder holds, if it holds any."""
    vectors = encoder.word_vectors if isinstance(encoder, TokenEncoder) else None
    return vectors if isinstance(vectors, PieceVectors) else None


def _has_bare_words(text: Packed) -> bool:
    """Whether any token of a text with features has not even an empty dict or list of them."""
    assert text.named
    tokens = text.tokens()
    featureless = np.flatnonzero(np.diff(text.named.starts) == 0)
    by_token = (parts_of(tokens[position]) for position in featureless.tolist())
    return any(parts is not None and parts.features is None for parts in by_token)
