"""The checked functions on first-order chains."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.chain.enumeration import try_every_path
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.k_best import next_best_paths
from distrolearn.inference.chain.viterbi import Decoder, best_prefixes, decode_varying
from distrolearn.inference.listing import check_listing, checked_k, possible
from distrolearn.inference.validation import (
    InferenceError,
    as_scores,
    check_lengths,
    check_scores,
    check_shapes,
    check_values,
    is_on_device,
)

_MOST_PATHS = 10**8


class _Chains(NamedTuple):
    """A call's arguments as kernels take them. Per-token values are left for those to check."""

    emissions: FloatArray
    transitions: FloatArray
    lengths: IntArray
    start: FloatArray | None
    end: FloatArray | None

    @property
    def varying(self) -> bool:
        """Whether each token has its own table of transitions."""
        return self.transitions.ndim == 3

    def tables(self) -> FloatArray:
        """The transitions as (tokens or 1, L, L)."""
        return self.transitions if self.varying else self.transitions[None]

    def emissions_with_ends(self) -> FloatArray:
        """The emissions with `start` and `end` added at each sentence's first and last token."""
        if self.start is None and self.end is None:
            return self.emissions
        emissions = self.emissions.copy()
        lengths = self.lengths[self.lengths > 0]
        stops = lengths.cumsum()
        with np.errstate(invalid="ignore", over="ignore"):  # The kernel reports what comes of it.
            if self.start is not None:
                emissions[stops - lengths] += self.start
            if self.end is not None:
                emissions[stops - 1] += self.end
        return emissions

    def log_counts(self) -> FloatArray:
        """(sentences,): the log of the number of possible paths."""
        emissions = possible(self.emissions_with_ends())
        weights = np.ones(len(self.lengths))
        log_partition, _, _ = chain_marginals(
            emissions, possible(self.transitions), self.lengths, weights, pairs=False
        )
        return log_partition

    def check_scores(self, scores: FloatArray) -> None:
        """Explain the first of a kernel's `scores` (sentences,) that is not finite."""
        check_scores(scores, self.emissions, self.transitions, self.lengths)


def viterbi(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[LabelIds, FloatArray]:
    """The best path of each sentence: labels (tokens,) and scores (sentences,).

    Args:
        emissions: (tokens, L), sentences end to end. Float32 is searched in float32, all else in
            float64. A device array is searched on its GPU, and gives device arrays.
        transitions: (L, L), indexed [previous, next]; or (tokens, L, L), whose row t scores
            (y[t - 1], y[t]) and is ignored at a sentence's first token.
        lengths: (sentences,); by default there is one sentence. An empty one scores 0.
        start, end: (L,), added to the score of each sentence's first and last label.

    A score of -inf forbids a choice. Ties go to the lowest label: the lowest last label wins, then
    the lowest label before that, and so on.

    Raises:
        InferenceError: for wrong shapes or lengths, NaN, +inf, or a sentence with no possible path.
    """
    if is_on_device(emissions):
        from distrolearn.inference.gpu import chain as gpu  # It needs the "cuda" extra.

        return gpu.viterbi(emissions, transitions, lengths, start, end)
    chains = _check(emissions, transitions, lengths, start, end)
    if chains.varying:
        emissions = chains.emissions_with_ends()
        labels, scores = decode_varying(emissions, chains.transitions, chains.lengths)
    else:
        decoder = Decoder(chains.transitions, chains.start, chains.end)
        labels, scores = decoder.decode(chains.emissions, chains.lengths)
    chains.check_scores(scores)
    return labels, scores


def enumerate_best(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[LabelIds, FloatArray]:
    """What `viterbi` returns, found by scoring every path. Refuses over 10⁸ paths a sentence."""
    chains = _check(emissions, transitions, lengths, start, end)
    size = chains.emissions.shape[1]
    too_long = chains.lengths * math.log10(size) > math.log10(_MOST_PATHS)
    if too_long.any():
        sentence = too_long.argmax()
        raise InferenceError(
            f"sentence {sentence} has {size}^{chains.lengths[sentence]} paths, and enumeration "
            f"stops at {_MOST_PATHS:,}: use viterbi"
        )
    labels, scores = try_every_path(chains.emissions_with_ends(), chains.tables(), chains.lengths)
    chains.check_scores(scores)
    return labels, scores


def forward_backward(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Each label's probability at each token (tokens, L), and the log-partition (sentences,).

    A path's probability is `exp(score - log_partition)`. Arguments and errors are `viterbi`'s.
    """
    if is_on_device(emissions):
        from distrolearn.inference.gpu import chain as gpu  # It needs the "cuda" extra.

        return gpu.forward_backward(emissions, transitions, lengths, start, end)
    chains = _check(emissions, transitions, lengths, start, end)
    weights = np.ones(len(chains.lengths))
    log_partition, marginals, _ = chain_marginals(
        chains.emissions_with_ends(), chains.transitions, chains.lengths, weights, pairs=False
    )
    chains.check_scores(log_partition)
    return marginals, log_partition


def k_best(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    k: int,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[list[LabelIds], list[FloatArray]]:
    """For each sentence, its n best paths (n, length) and their scores (n,), best first.

    n is k, or the number of possible paths if that is less. Arguments and errors are `viterbi`'s,
    and so is the first path. A k over 1,000 is refused if the paths would hold over 10⁷ labels.
    """
    k = checked_k(k)
    chains = _check(emissions, transitions, lengths, start, end)
    tables = chains.tables()
    prefixes, best = best_prefixes(chains.emissions_with_ends(), tables, chains.lengths)
    chains.check_scores(best)
    check_listing(k, chains.lengths, chains.log_counts)
    paths = []
    scores = []
    for length, stop, score in zip(chains.lengths, chains.lengths.cumsum(), best, strict=True):
        tokens = slice(stop - length, stop)
        own_tables = tables[tokens] if chains.varying else tables
        found, lags = next_best_paths(prefixes[tokens], own_tables, k)
        paths.append(found)
        scores.append(score - lags)
    return paths, scores


def _check(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None,
    start: ArrayLike | None,
    end: ArrayLike | None,
) -> _Chains:
    emissions = as_scores("emissions", emissions)
    transitions = as_scores("transitions", transitions, emissions.dtype)
    start = None if start is None else as_scores("start", start, emissions.dtype)
    end = None if end is None else as_scores("end", end, emissions.dtype)
    check_shapes(emissions, transitions, start, end)
    for name, scores in (("transitions", transitions), ("start", start), ("end", end)):
        if scores is not None and scores.ndim < 3:  # The kernels check a table for each token.
            check_values(name, scores)
    return _Chains(emissions, transitions, check_lengths(lengths, len(emissions)), start, end)
