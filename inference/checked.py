"""The checked functions on first-order chains."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.memory import memory_limit
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.base.validation import SEED, Boolean, Range, Whole
from distrolearn.inference.chain.enumeration import try_every_path
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.higher_order_forward_backward import run_passes
from distrolearn.inference.chain.k_best import next_best_paths
from distrolearn.inference.chain.sampling import bytes_to_sample, draw_paths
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
_GIGABYTE = 10**9
_BYTES_THAT_ALWAYS_FIT = 10**7  # To ask the system would take longer than a small call does.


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


def edge_marginals(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    summed: bool = False,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> FloatArray:
    """The probability of each pair of neighbouring labels (tokens, L, L), on the CPU.

    Row t is P(y[t - 1], y[t]), and is 0 at a sentence's first token. It is the log-partition's
    gradient for row t of the transitions. Other arguments and errors are `viterbi`'s, and a result
    that would not fit in memory is refused.

    Args:
        summed: Give the sum over the tokens (L, L): how often each transition is expected, which
            is the gradient for shared transitions. With those, no row is ever stored.
    """
    summed = _checked_option("summed", summed, Boolean())
    _refuse_device("edge_marginals", emissions)
    chains = _check(emissions, transitions, lengths, start, end)
    emissions = chains.emissions_with_ends()
    weights = np.ones(len(chains.lengths))
    if summed and not chains.varying:
        log_partition, _, counts = chain_marginals(
            emissions, chains.transitions, chains.lengths, weights
        )
        chains.check_scores(log_partition)
        return counts

    tokens, size = emissions.shape
    shape = (tokens, size, size)
    # The passes keep the exponentials of the transitions beside the result.
    needed = math.prod(shape) * emissions.itemsize + chains.transitions.nbytes
    advice = "pass fewer sentences at a time"
    if not chains.varying:
        advice += ", or summed=True for the sum over the tokens"
    _check_memory(needed, f"edge marginals of shape {shape}", advice)
    edges = np.zeros(shape, emissions.dtype)
    log_partition, marginals = run_passes(
        emissions, chains.tables(), chains.lengths, weights, order=1, flows=edges
    )
    chains.check_scores(log_partition)
    # The passes raise an impossible label to a floor, which leaves a trace on the edges out of it.
    edges[1:][marginals[:-1] == 0] = 0
    if summed:
        return np.asarray(edges.sum(axis=0, dtype=np.float64), edges.dtype)
    return edges


def sample(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    n: int = 1,
    seed: int | np.random.Generator | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[LabelIds, FloatArray]:
    """n random paths for each sentence, on the CPU: labels (n, tokens) and scores (n, sentences).

    The draws are exact and independent: a path comes with probability `exp(score - log_partition)`.
    Other arguments and errors are `viterbi`'s, and a result that would not fit in memory is
    refused.

    Args:
        seed: A whole number for the same draws at every call, or a numpy `Generator` to draw from.
            By default the draws differ at every call.
    """
    n = _checked_option("n", n, Whole(1))
    if not isinstance(seed, np.random.Generator | None):
        seed = _checked_option("seed", seed, SEED)
    _refuse_device("sample", emissions)
    chains = _check(emissions, transitions, lengths, start, end)
    tokens = len(chains.emissions)
    _check_memory(
        bytes_to_sample(n, chains.emissions, chains.transitions, chains.lengths),
        f"{n:,} samples of {tokens:,} tokens",
        "lower n, or pass fewer sentences at a time",
    )
    uniforms = np.random.default_rng(seed).random((n, tokens))
    labels, scores, log_partition = draw_paths(
        chains.emissions_with_ends(), chains.tables(), chains.lengths, uniforms
    )
    chains.check_scores(log_partition)
    return labels, scores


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


def _checked_option(name: str, value: object, allowed: Range) -> Any:
    try:
        return allowed.check(name, value)
    except ValueError as error:
        raise InferenceError(str(error)) from None


def _refuse_device(function: str, emissions: object) -> None:
    if is_on_device(emissions):
        raise InferenceError(
            f"{function} runs on the CPU only, but the emissions are on a GPU: copy the arguments "
            "to the host, as .detach().cpu() does in PyTorch and .get() in CuPy"
        )


def _check_memory(needed: int, result: str, advice: str) -> None:
    """Refuse at once what would otherwise end with the process being killed."""
    if needed <= _BYTES_THAT_ALWAYS_FIT:
        return
    limit = memory_limit()
    if limit is not None and needed > limit:
        raise InferenceError(
            f"{result} need {needed / _GIGABYTE:,.1f} GB, and this machine has "
            f"{limit / _GIGABYTE:,.1f} GB: {advice}"
        )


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
