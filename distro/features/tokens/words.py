"""Sparse features of words in their sentences, computed once for each word type."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.core.features import NO_BUNDLES, Bundles, SparseFeatures
from distrolearn.features.hashing import GrowingTable, KeyTable, hash_strings
from distrolearn.features.packing import Packed
from distrolearn.features.tokens import templates
from distrolearn.features.tokens.lexicon import Lexicon
from distrolearn.features.tokens.windows import REACH, SLOTS, encode, join
from distrolearn.features.traits import Trait, character_table, describe

_FOLDS = 10
_COMMON_WORDS = 50_000  # A trained model keeps the summed weights of this many words.
_MANY_FEATURES = 1 << 19  # With more, pairs seen once cost time and add no accuracy.
_MOST_FEATURES = 1 << 21  # This bounds the memory of training.


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """Turns packed sentences into features.

    Attributes:
        traits: (templates, 3) of (offset, trait, n): features of one word in the window.
        pairs: (pairs, 3, 3): features that join up to three such; unused ones are all -2.
        inputs: The number of input columns besides the word.
        table: Numbers the features' keys.
    """

    traits: Array
    pairs: Array
    inputs: int = 0
    lexicon: Lexicon = field(default_factory=Lexicon)
    table: KeyTable = field(default_factory=KeyTable)

    @classmethod
    def standard(cls, inputs: int, tags: int = 0) -> "WordFeatures":
        """Untrained features from the current templates, for this many tags."""
        joined: list[Any] = [*templates.PAIRS]
        for column in range(inputs):
            joined += templates.column_pairs(column)
        pairs = [pair + [(-2, -2, -2)] * (3 - len(pair)) for pair in joined]
        traits = templates.TRAITS + templates.FINER_TRAITS * (tags > templates.MOST_COARSE_TAGS)
        traits.sort(key=lambda template: template[0])
        return cls(np.array(traits, np.int64), np.array(pairs, np.int64), inputs)

    def __post_init__(self) -> None:
        members = self.pairs.reshape(-1, 3)
        offsets, traits, numbers = np.concatenate([self.traits, members[members[:, 1] != -2]]).T
        if not (
            self.traits.dtype == self.pairs.dtype == np.int64
            and isinstance(self.lexicon, Lexicon)
            and isinstance(self.table, KeyTable)
            and isinstance(self.inputs, int)
            and 0 <= self.inputs <= 10_000
            and self.pairs.shape[1:] == (3, 3)
            and (np.abs(offsets) <= REACH).all()
            and (np.diff(self.traits[:, 0]) >= 0).all()
            and (self.traits[:, 1] >= 0).all()
            and ((traits >= templates.COLUMN) & (traits < len(Trait)) & (numbers >= 0)).all()
            and (numbers < np.where(traits == templates.COLUMN, self.inputs, 100)).all()
            and (numbers[np.isin(traits, [Trait.TAGS, Trait.LOWER_TAGS])] <= 2).all()
        ):
            raise ValueError("the feature templates are malformed")

    def __reduce__(self) -> tuple[Any, ...]:
        return WordFeatures, (self.traits, self.pairs, self.inputs, self.lexicon, self.table)

    def learn(self, text: Packed, tags: Array) -> tuple["WordFeatures", SparseFeatures]:
        """These features extended by those of `text`, whose tags are (tokens,), and its own."""
        lexicon, types = self.lexicon.including(text.columns[0], tags)
        columns, offsets = self._columns(text), offsets_of(text.lengths)
        folds = np.array(cuts(text.lengths, min(len(types) // _FOLDS + 1, 1 << 19)))
        members = np.empty((len(types), SLOTS), np.int32)
        singles = np.empty((len(types), len(self.pairs)), np.int32)
        table, sizes, rows, bundles = GrowingTable(self.table), [], [], 0
        for fold, entries in enumerate(lexicon.entries_without(types, tags, offsets[folds])):
            sentences = slice(folds[fold], folds[fold + 1])
            tokens = slice(offsets[sentences.start], offsets[sentences.stop])
            present = np.zeros(len(lexicon.words), np.bool_)
            present[:2] = present[types[tokens]] = True
            own = (present.cumsum(dtype=np.int32) - np.int32(1))[types[tokens]]
            starts, keys, attributes, _ = self.describe(
                lexicon.text, lexicon.words[present], entries
            )
            sizes.append(np.diff(starts))
            rows.append(table.add(keys))
            window, keys = join(
                own, text.lengths[sentences], attributes, attributes, columns[tokens], self._plan[1]
            )
            members[tokens], bundles = window + bundles, bundles + len(sizes[-1])
            singles[tokens] = table.add(keys).reshape(len(own), len(self.pairs))
        bundled = Bundles(offsets_of(np.concatenate(sizes)), np.concatenate(rows))
        features = SparseFeatures(bundled, members, singles)
        kept = _keep_commonest(features, len(table), len(self.table))
        return replace(self, lexicon=lexicon, table=table.table(kept)), features

    def encode(self, text: Packed) -> SparseFeatures:
        """The features of new text."""
        common, trained = self._trained
        members = np.empty((text.size, SLOTS), np.int32)
        singles = np.empty((text.size, len(self.pairs)), np.int32)
        columns = self._columns(text)
        fresh = encode(text.columns[0], text.lengths, columns, members, singles, trained)
        return SparseFeatures(Bundles(*fresh) if fresh else NO_BUNDLES, members, singles, common)

    def knows(self, text: Packed) -> Array:
        """(tokens,) booleans: whether training saw each word."""
        return self.lexicon.table.find(hash_strings(text.columns[0], text.size)[0]) >= 0

    def describe(
        self, text: bytes, words: Array, entries: Any, trace: bool = False
    ) -> tuple[Array, Array, Array, Array]:
        """`traits.describe` with these templates."""
        return describe(text, words, self._plan[0], SLOTS, character_table(), entries, trace)

    def _columns(self, text: Packed) -> Array:
        if len(text.columns) != self.inputs + 1:
            raise ValueError(f"each token needs a word and {self.inputs} inputs")
        keys = np.empty((text.size, self.inputs), np.uint64)
        for index in range(self.inputs):
            keys[:, index] = hash_strings(text.columns[index + 1], text.size)[0]
        return keys

    @cached_property
    def _plan(self) -> tuple[Array, Array]:
        """The templates as `describe` takes them, and the pairs as `join` does."""
        members = self.pairs.reshape(-1, 3).tolist()
        attributes = sorted({(trait, n) for _, trait, n in members if trait >= 0})
        places = attributes + [(templates.COLUMN, column) for column in range(self.inputs)]
        pairs = [(places.index((t, n)), at) if t != -2 else (-1, 0) for at, t, n in members]
        rows = [(at + REACH, trait, n) for at, trait, n in self.traits.tolist()]
        rows += [(SLOTS, *attribute) for attribute in attributes]
        return np.array(rows, np.int64).reshape(-1, 3), np.array(pairs, np.int64).reshape(-1, 3, 2)

    @cached_property
    def _trained(self) -> tuple[Bundles, tuple[Array, ...]]:
        """The bundles of the commonest words, and all else that `windows.encode` needs."""
        lexicon, (traits, pairs) = self.lexicon, self._plan
        words = lexicon.words[:_COMMON_WORDS]
        starts, keys, attributes, _ = self.describe(lexicon.text, words, lexicon.entries)
        tables = lexicon.table.slots, attributes, traits, character_table(), *lexicon.entries
        return Bundles(starts, self.table.find(keys)), (*tables, pairs, self.table.slots)


def _keep_commonest(features: SparseFeatures, count: int, inherited: int) -> Array | None:
    """Renumber in place so that only the commonest features remain; return which those are."""
    if count - inherited <= _MANY_FEATURES:
        return None
    bundled, single = features.uses(count)
    totals, least = 2 * bundled + single, 1  # A name seen once is worth keeping.
    if count - inherited > _MOST_FEATURES:
        least = max(least, np.partition(totals[inherited:], -_MOST_FEATURES)[-_MOST_FEATURES])
    kept: Array = totals > least
    kept[:inherited] = True
    numbers = np.where(kept, kept.cumsum(dtype=np.int32) - 1, np.int32(-1))
    _renumber(features.bundles.rows, numbers)
    _renumber(features.singles.reshape(-1), numbers)
    return kept


@kernel
def _renumber(rows: Array, numbers: Array) -> None:
    for entry in range(len(rows)):
        rows[entry] = numbers[rows[entry]]
