"""The default encoder of `Segments`, from plain sentences to the features of all their spans."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import BoolArray, IntArray, LabelIds, Sentences
from distrolearn.base.validation import settle
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import Bundles, SparseFeatures, one_bundle_each
from distrolearn.core.spans import LONGEST, every_span
from distrolearn.core.targets import UNKNOWN
from distrolearn.features.hashing import GrowingTable, KeyTable
from distrolearn.features.packing import Packed, TokenKind, pack
from distrolearn.features.segments.roles import ROLES, SpanFeatures
from distrolearn.features.segments.wholes import Words
from distrolearn.features.tokens.encoder import TokenEncoder

_LEAST_COUNT = 2  # A key of one true span would tell it from all others, and on no new text.
_SPANS_AT_ONCE = 1 << 14  # Their keys stay in the cache.
_OUTSIDE = 0  # In the lexicon, the tag of a word in no span.


class _Spans(NamedTuple):
    """How many each sentence has, and each one's first word among all words and its length."""

    counts: IntArray
    firsts: IntArray
    lengths: IntArray


@dataclass(frozen=True, kw_only=True, eq=False)
class SegmentEncoder(Encoder):
    """The default encoder of `Segments`. It makes the matrices that `tokens` does, for spans.

    A span has the features of each of its tokens, and again those of its first, of its last, and
    of its only one. Where tokens are words, it also has features as a whole, such as its length,
    its phrase and its shape.

    Args:
        longest: That of the structure.
        tokens: Gives the features of each token and its neighbours.
    """

    longest: int = 8
    tokens: TokenEncoder = field(default_factory=TokenEncoder)
    position_kind = "span"
    rows_per_feature = len(ROLES)

    def __post_init__(self) -> None:
        settle(self, {"longest": LONGEST})
        if not isinstance(self.tokens, TokenEncoder):
            raise ValueError(f"tokens must be a TokenEncoder, not {self.tokens!r:.60}")

    @property
    def kind(self) -> TokenKind | None:
        """What a token was in training."""
        return self.tokens.kind

    @property
    def widths(self) -> dict[str, int]:
        return {name: len(ROLES) * width for name, width in self.tokens.widths.items()}

    def feature_names(self) -> list[str | None]:
        """Those of `tokens` after each role, as in `first lower=bank`. A whole span's have none."""
        return [
            None if name is None else f"{role} {name}"
            for name in self.tokens.feature_names()
            for role in ROLES
        ]

    def learn(
        self, X: Sentences | Packed, gold: LabelIds, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = pack(X)
        spans = self._spans(text)
        if np.shape(gold) != spans.firsts.shape:
            raise ValueError(
                f"SegmentEncoder(longest={self.longest}) needs Segments(longest={self.longest})"
            )
        tokens, by_token = self.tokens.learn(text, _word_tags(spans, gold), extend=extend)
        if tokens.words:
            # They share one table, so that no feature's number changes when either kind grows.
            table = _with_true_spans(tokens.words.table, Words.of(text), spans, gold)
            tokens = replace(tokens, words=replace(tokens.words, table=table))
        learned = replace(self, tokens=tokens)
        return learned, _by_span(tokens, text, spans, by_token)

    def encode(self, X: Sentences | Packed) -> Batch:
        text = pack(X)
        return _by_span(self.tokens, text, self._spans(text), self.tokens.encode(text))

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        tokens = self.tokens.keeping(name, kept[:: len(ROLES)])
        return None if tokens is None else replace(self, tokens=tokens)

    def _spans(self, text: Packed) -> _Spans:
        layout = every_span(text.lengths, self.longest)
        lengths = layout["stop"] - layout["start"]
        return _Spans(layout.lengths, layout["anchor"] - lengths + 1, lengths)


def _by_span(tokens: TokenEncoder, text: Packed, spans: _Spans, by_token: Batch) -> Batch:
    """The batch that `tokens` made of a text, with a row for each span."""
    batch = Batch(spans.counts)
    for name, of_words in by_token.features.items():
        wholes = None
        if name == "sparse" and tokens.words and text.size:
            wholes = _find_wholes(tokens.words.table, Words.of(text), spans)
        batch.features[name] = SpanFeatures(of_words, spans.firsts, spans.lengths, wholes)
    return batch


def _word_tags(spans: _Spans, gold: LabelIds) -> LabelIds:
    """(words,): for the lexicon, 1 more than the label of each word's span, or `_OUTSIDE`."""
    tags = np.full(np.count_nonzero(spans.lengths == 1), _OUTSIDE, np.int32)
    for chosen, own_tags in ((gold == UNKNOWN, gold), (gold >= 0, gold + 1)):
        lengths = spans.lengths[chosen]
        tags[ranges(spans.firsts[chosen], lengths)] = own_tags[chosen].repeat(lengths)
    return tags


def _with_true_spans(known: KeyTable, words: Words, spans: _Spans, gold: LabelIds) -> KeyTable:
    """The table with the keys that enough true spans have."""
    table = GrowingTable(known)
    numbers = table.add(words.keys(spans.firsts[gold >= 0], spans.lengths[gold >= 0]).ravel())
    kept = np.bincount(numbers, minlength=len(table)) >= _LEAST_COUNT
    kept[: len(known)] = True
    return table.table(kept)


def _find_wholes(table: KeyTable, words: Words, spans: _Spans) -> SparseFeatures:
    """Each span's known keys, which are few of all. A feature's first row holds its weights."""
    counts = []
    rows = []
    for start in range(0, len(spans.firsts), _SPANS_AT_ONCE):
        some = slice(start, start + _SPANS_AT_ONCE)
        keys = words.keys(spans.firsts[some], spans.lengths[some])
        numbers = table.find(keys.ravel())
        known = np.flatnonzero(numbers >= 0)
        counts.append(np.bincount(known // keys.shape[1], minlength=len(keys)))
        rows.append(numbers[known] * len(ROLES))
    bundles = Bundles(offsets_of(np.concatenate(counts)), np.concatenate(rows))
    return one_bundle_each(bundles, len(table) * len(ROLES))
