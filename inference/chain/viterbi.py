"""The best path through first-order chains. Shapes are not checked here.

`Decoder` takes one shared table of transitions, and picks `pruned_viterbi` or `batched_viterbi`
for each batch. `decode_varying` is the textbook algorithm. It alone takes a table for each token,
where bounds for pruning would cost as much as the search. It also wins on a few hundred tokens
under a table that is used only once, since it prepares nothing.

Of several best paths, the one with the lowest last label wins, then the one with the lowest label
before that, and so on. A sentence with no possible path scores -inf, and one that holds NaN or
+inf scores NaN; the labels of either are all 0.
"""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import (
    ALL_LANES,
    LANES,
    below_infinity,
    full_like,
    largest,
    load_row,
    maximum,
    splat,
    store_row,
)
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.chain.batched_viterbi import decode_batched
from distrolearn.inference.chain.batching import longest_first
from distrolearn.inference.chain.pruned_viterbi import (
    PruningTables,
    decode_pruned,
    empty_trellis,
    prepare,
)

# Where the batched search stops being the faster.
_MOST_ROW_BYTES = 200  # With more labels, 16 lanes no longer make up for L² steps.
_FEW_RIVALS = 2  # Pruning wins if a token has no more rivals than this,
_FEW_RIVALS_SHARE = 1 / 4  # or than this share of the labels.
_MOST_STEPS_PER_TOKEN = 2  # Beyond this, over half of the lanes idle.
_SAMPLED_TOKENS = 16


class Decoder:
    """Viterbi under one `transitions[previous, next]` table (L, L). Threads may share it.

    It is cheap to build, and gets faster with use, as it learns which states it can prune.
    """

    def __init__(
        self,
        transitions: FloatArray,
        start: FloatArray | None = None,
        end: FloatArray | None = None,
    ) -> None:
        self._transitions = transitions
        self._start = 0.0 if start is None else start
        self._end = 0.0 if end is None else end
        self._pruning: dict[np.dtype[np.floating], PruningTables] = {}

    def __reduce__(self) -> tuple[type["Decoder"], tuple[FloatArray | float, ...]]:
        return Decoder, (self._transitions, self._start, self._end)

    def decode(self, emissions: FloatArray, lengths: IntArray) -> tuple[LabelIds, FloatArray]:
        """Labels (tokens,) and scores (sentences,) for C-contiguous `emissions` (tokens, L)."""
        if len(lengths) >= LANES and self._suits_batching(emissions):
            order = longest_first(lengths)
            longest_of_each_group = lengths[order[::LANES]]
            steps = longest_of_each_group.sum() * LANES
            if steps <= _MOST_STEPS_PER_TOKEN * len(emissions):
                return decode_batched(
                    emissions, self._transitions, self._start, self._end, lengths, order
                )
        dtype = emissions.dtype
        if dtype not in self._pruning:
            self._pruning[dtype] = prepare(self._transitions, self._start, self._end, dtype)
        labels = np.empty(len(emissions), np.int32)
        scores = np.empty(len(lengths))
        tables = self._pruning[dtype]
        longest = len(emissions) if len(lengths) <= 1 else int(lengths.max())
        trellis = empty_trellis(longest, tables)
        decode_pruned(emissions, lengths, tuple(tables), tuple(trellis), labels, scores)
        return labels, scores

    def _suits_batching(self, emissions: FloatArray) -> bool:
        """Whether the labels are few, and the scores so flat that pruning would leave many."""
        size = emissions.shape[1]
        if size * emissions.itemsize > _MOST_ROW_BYTES:
            return False
        highest = self._transitions.max()
        if not emissions.dtype.type(highest) < np.inf:  # The pruned search reports it.
            return False
        spread = float(highest) - float(self._transitions.min())
        return _count_rivals(emissions, spread / 2) > max(_FEW_RIVALS, size * _FEW_RIVALS_SHARE)


@kernel
def _count_rivals(emissions: FloatArray, reach: float) -> float:
    """How many labels come within `reach` of a token's best, on average over a few tokens."""
    sample = range(0, len(emissions), len(emissions) // _SAMPLED_TOKENS + 1)
    rivals = 0
    for token in sample:
        best = -np.inf
        for score in emissions[token]:
            best = max(best, score)
        for score in emissions[token]:
            rivals += score >= best - reach
    return rivals / max(len(sample), 1)


def decode_varying(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray
) -> tuple[LabelIds, FloatArray]:
    """Labels (tokens,) and scores (sentences,) under `transitions` (tokens or 1, L, L).

    Row t scores (y[t - 1], y[t]), and is ignored at a sentence's first token.
    """
    transitions = np.ascontiguousarray(transitions, emissions.dtype)
    prefixes, scores = best_prefixes(emissions, transitions, lengths)
    labels = np.zeros(len(emissions), np.int32)
    _trace_back(prefixes, transitions, lengths, scores, labels)
    return labels, scores


def best_prefixes(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Viterbi's forward pass, unpruned, under `transitions` (tokens or 1, L, L).

    Returns the score of the best prefix that ends in each label, less that token's best
    (tokens, L), and the best path's score (sentences,).
    """
    prefixes = np.empty(emissions.shape, emissions.dtype)
    scores = np.empty(len(lengths))
    _forward(emissions, transitions, lengths, prefixes, scores)
    return prefixes, scores


@kernel
def _forward(
    emissions: FloatArray,
    transitions: FloatArray,
    lengths: IntArray,
    prefixes: FloatArray,
    scores: FloatArray,
) -> None:
    """prefix[t, j] = max_i(prefix[t - 1, i] + T[t, i, j]) + e[t, j], less the best over j."""
    size = emissions.shape[1]
    impossible = full_like(emissions, -np.inf)
    first = 0
    for sentence, length in enumerate(lengths):
        score = 0.0
        valid = ALL_LANES
        for token in range(first, first + length):
            table = token if len(transitions) > 1 else 0
            top = impossible
            for block in range(0, size, LANES):
                prefix = load_row(emissions, (token, block), -np.inf)
                if token > first:
                    arriving = impossible
                    for state in range(size):
                        step = load_row(transitions, (table, state, block), -np.inf)
                        valid &= below_infinity(step)
                        arriving = maximum(step + splat(prefixes[token - 1, state]), arriving)
                    prefix = prefix + arriving
                valid &= below_infinity(prefix)
                store_row(prefixes, (token, block), prefix)
                top = maximum(prefix, top)

            peak = largest(top)
            score += peak
            if peak > -np.inf:  # Scores stay near 0, so float32 holds over any length.
                for block in range(0, size, LANES):
                    prefix = load_row(prefixes, (token, block), -np.inf)
                    store_row(prefixes, (token, block), prefix - splat(peak))
        scores[sentence] = score if valid == ALL_LANES else np.nan
        first += length


@kernel
def _trace_back(
    prefixes: FloatArray,
    transitions: FloatArray,
    lengths: IntArray,
    scores: FloatArray,
    labels: LabelIds,
) -> None:
    """Fill the labels of the sentences that have a path."""
    first = 0
    for sentence, length in enumerate(lengths):
        last = first + length - 1
        if scores[sentence] > -np.inf:
            for token in range(last, first - 1, -1):
                best = -np.inf
                label = 0
                table = token + 1 if len(transitions) > 1 else 0
                for state in range(prefixes.shape[1]):
                    score = prefixes[token, state]
                    if token < last:
                        score += transitions[table, state, labels[token + 1]]
                    if score > best:
                        best = score
                        label = state
                labels[token] = label
        first += length
