"""The words further off in a sentence, which tell of a name what its neighbours do not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.strings import split_packed
from distrolearn.base.types import BoolArray, IntArray, Keys, Sentences
from distrolearn.base.validation import Whole
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import Bundles, one_bundle_each
from distrolearn.features.context import slots
from distrolearn.features.context.spelling import check_has_words, words_and_cases
from distrolearn.features.hashing import GrowingTable, KeyTable, mix
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tokens.word_names import Named

_SIDES = ("to_the_left", "to_the_right")


class _Windows(NamedTuple):
    """The features of some tokens, end to end.

    Attributes:
        starts: (tokens + 1,): where each token's start.
        tokens, sides, keys: (features,): the token that each reads, its side, and its key.
    """

    starts: IntArray
    tokens: IntArray
    sides: IntArray
    keys: Keys


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WordsAround(Encoder):
    """For each word with a capital, the words on either side of it in its sentence, in any order.

    Args:
        reach: How many on each side.
        table: What it has learned.
    """

    reach: int
    table: KeyTable = field(default_factory=KeyTable)

    def __post_init__(self) -> None:
        Whole(1, 100).check("reach", self.reach)
        if not isinstance(self.table, KeyTable):
            raise ValueError("the features of the words around are malformed")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(reach={self.reach})"

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": len(self.table)}

    def learn(
        self, X: Sentences | Packed, gold: IntArray, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = pack(X)
        windows = self._windows(text)
        table = GrowingTable(self.table if extend else KeyTable())
        bundles = Bundles(windows.starts, table.add(windows.keys))
        batch = Batch(text.lengths, {"sparse": one_bundle_each(bundles, len(table))})
        return replace(self, table=table.table()), batch

    def encode(self, X: Sentences | Packed) -> Batch:
        text = pack(X)
        windows = self._windows(text)
        bundles = Bundles(windows.starts, self.table.find(windows.keys))
        return Batch(text.lengths, {"sparse": one_bundle_each(bundles, len(self.table))})

    def keeping(self, name: str, kept: BoolArray) -> Self:
        return replace(self, table=self.table.keeping(kept))

    def features_at(self, text: Packed, positions: IntArray) -> Iterator[list[Named]]:
        """For each of some tokens, the name, the row (or -1) and the value of its features."""
        starts, tokens, sides, keys = self._windows(text)
        words = split_packed(text.columns[0])
        features = [
            Named(f"{_SIDES[side]}={words[token].lower()}", row, 1.0)
            for token, side, row in zip(tokens, sides, self.table.find(keys).tolist(), strict=True)
        ]
        return (features[starts[position] : starts[position + 1]] for position in positions)

    def _windows(self, text: Packed) -> _Windows:
        check_has_words(text)
        words, cases = words_and_cases(text)
        (capitals,) = np.nonzero(cases >= slots.CAPITALISED)
        offsets = offsets_of(text.lengths)
        next_sentences = offsets.searchsorted(capitals, "right")
        left = np.minimum(capitals - offsets[next_sentences - 1], self.reach)
        right = np.minimum(offsets[next_sentences] - capitals - 1, self.reach)

        run_starts = np.column_stack([capitals - left, capitals + 1]).ravel()
        run_lengths = np.column_stack([left, right]).ravel()
        tokens = ranges(run_starts, run_lengths)
        sides = (np.arange(len(run_lengths)) % len(_SIDES)).repeat(run_lengths)
        counts = np.zeros(text.size, np.int64)
        counts[capitals] = left + right
        keys = np.asarray(mix(words[tokens], sides.astype(np.uint64)))
        return _Windows(offsets_of(counts), tokens, sides, keys)
