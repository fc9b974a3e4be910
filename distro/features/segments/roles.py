"""A span reads the features of its words, with other weights for each role that a word has in it.

Each word's features are summed once, for all roles, and every span that holds it shares the sums.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distrolearn.base import simd
from distrolearn.base.arrays import ranges
from distrolearn.base.compiling import in_place, phase
from distrolearn.base.simd import LANES
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.features import Features, Gradient, Scatter, SparseFeatures

ROLES = ("each", "first", "last", "only")
"""Row `len(ROLES) · f + r` of the weights is that of the feature `f` in the role `r`."""
_EACH, _FIRST, _LAST, _ONLY = range(len(ROLES))
_ROLE_COUNT = len(ROLES)


@dataclass(slots=True)
class SpanFeatures(Features):
    """The features of spans.

    Attributes:
        words: Those of all the words of the text.
        firsts, lengths: (spans,) int32: each span's first word among those, and its number of them.
        wholes: Those of each span as a whole, numbered by their rows of the weights.
    """

    words: Features
    firsts: IntArray
    lengths: IntArray
    wholes: SparseFeatures | None = None

    def take(self, positions: IntArray | slice) -> "SpanFeatures":
        wholes = None if self.wholes is None else self.wholes.take(positions)
        return replace(
            self, firsts=self.firsts[positions], lengths=self.lengths[positions], wholes=wholes
        )

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        width = weights.shape[1]
        words, firsts, lengths = self._words_covered()
        by_word, scatter_words = words.gather(_by_feature(weights), dropout, seed)
        scatter_wholes = None
        if self.wholes is None:
            core = np.zeros((len(firsts), width), weights.dtype)
        else:
            core, scatter_wholes = self.wholes.gather(weights, dropout, seed + 1)
        _add_words(by_word.reshape(-1, _ROLE_COUNT, width), firsts, lengths, core)

        def scatter(gradient: FloatArray) -> Gradient:
            if gradient.shape != core.shape:  # A user's part may have made it.
                raise ValueError(f"the core's gradient is {gradient.shape}, not {core.shape}")
            d_words = np.zeros((len(by_word), _ROLE_COUNT, width), gradient.dtype)
            _add_words_backward(np.ascontiguousarray(gradient), firsts, lengths, d_words)
            values, features = scatter_words(d_words.reshape(by_word.shape))
            values = values.reshape(-1, width)
            if features is None:
                return Gradient(values)
            rows = ranges(features * _ROLE_COUNT, np.full(len(features), _ROLE_COUNT))
            rows = rows.astype(np.int32)
            if scatter_wholes is None:
                return Gradient(values, rows)
            more_values, more_rows = scatter_wholes(gradient)
            assert more_rows is not None
            return Gradient(
                np.concatenate([values, more_values]), np.concatenate([rows, more_rows])
            )

        return core, scatter

    def project(self, weights: FloatArray, memo: dict[str, Any]) -> FloatArray:
        width = weights.shape[1]
        words, firsts, lengths = self._words_covered()
        by_word = words.project(_by_feature(weights), memo)
        if self.wholes is None:
            core = np.zeros((len(firsts), width), weights.dtype)
        else:
            core, _ = self.wholes.gather(weights)
        _add_words(by_word.reshape(-1, _ROLE_COUNT, width), firsts, lengths, core)
        return core

    def _words_covered(self) -> tuple[Features, IntArray, IntArray]:
        """The features of only these spans' words, and `firsts` and `lengths` among those."""
        lengths = np.ascontiguousarray(self.lengths)
        firsts = self.firsts.copy()
        words = np.empty(lengths.sum(), np.int64)  # Pages that are never written take no memory.
        count = _list_words(firsts, lengths, words)
        return self.words.take(words[:count]), firsts, lengths


def _by_feature(weights: FloatArray) -> FloatArray:
    """A view (features, roles · width), in which the weights of all roles cost one look-up."""
    return weights.reshape(len(weights) // _ROLE_COUNT, _ROLE_COUNT * weights.shape[1])


@in_place
def _list_words(firsts: IntArray, lengths: IntArray, words: IntArray) -> int:
    """List the spans' words in runs, and renumber `firsts` to match. Returns their count.

    Spans in order of start have each word listed once.
    """
    count = 0
    run_start = 0
    run_stop = 0
    for span in range(len(firsts)):
        first = firsts[span]
        if not run_start <= first <= run_stop:
            run_start = first
            run_stop = first
        while run_stop < first + lengths[span]:
            words[count] = run_stop
            count += 1
            run_stop += 1
        firsts[span] = count - (run_stop - first)
    return count


@in_place
def _add_words(by_word: FloatArray, firsts: IntArray, lengths: IntArray, core: FloatArray) -> None:
    """Add the sums `by_word` (words, roles, width) to `core` (spans, width)."""
    for block in range(0, core.shape[1], LANES):
        # The sum over the words `start:stop`, which a longer span from the same start extends.
        each = simd.full_like(core, 0)
        start = 0
        stop = 0
        for span in range(len(core)):
            first = int(firsts[span])
            last = first + lengths[span] - 1
            if first != start or stop > last + 1:
                each = simd.full_like(core, 0)
                start = first
                stop = first
            while stop <= last:
                each = each + simd.load_row(by_word, (stop, _EACH, block), 0)
                stop += 1
            total = each + simd.load_row(core, (span, block), 0)
            total = total + simd.load_row(by_word, (first, _FIRST, block), 0)
            total = total + simd.load_row(by_word, (last, _LAST, block), 0)
            if first == last:
                total = total + simd.load_row(by_word, (first, _ONLY, block), 0)
            simd.store_row(core, (span, block), total)


@in_place
def _add_words_backward(
    d_core: FloatArray, firsts: IntArray, lengths: IntArray, d_words: FloatArray
) -> None:
    """Few spans have any gradient, so theirs is added word by word."""
    for span in range(len(d_core)):
        for block in range(0, d_core.shape[1], LANES):
            slopes = simd.load_row(d_core, (span, block), 0)
            if not simd.nonzero_lanes(slopes):
                continue
            first = int(firsts[span])
            last = first + lengths[span] - 1
            for word in range(first, last + 1):
                _add_to(d_words, word, _EACH, block, slopes)
            _add_to(d_words, first, _FIRST, block, slopes)
            _add_to(d_words, last, _LAST, block, slopes)
            if first == last:
                _add_to(d_words, first, _ONLY, block, slopes)


@phase
def _add_to(d_words: FloatArray, word: int, role: int, block: int, slopes: simd.Vector) -> None:
    place = (word, role, block)
    simd.store_row(d_words, place, simd.load_row(d_words, place, 0) + slopes)
