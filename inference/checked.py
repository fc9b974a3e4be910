"""The checked functions on first-order chains."""

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import Array
from distrolearn.inference.chain.enumeration import try_every_path
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.k_best import next_best_paths
from distrolearn.inference.chain.viterbi import Decoder, best_prefixes, decode_varying
from distrolearn.inference.validation import (
    InferenceError,
    as_scores,
    check_lengths,
    check_scores,
    check_shapes,
    check_values,
)

_MOST_PATHS = 10**8


def viterbi(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[Array, Array]:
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
    if _on_device(emissions):
        return _run_on_device("viterbi", emissions, transitions, lengths, start=start, end=end)
    emissions, transitions, lengths, start, end = _check(
        emissions, transitions, lengths, start, end
    )
    if transitions.ndim == 2:
        labels, scores = Decoder(transitions, start, end).decode(emissions, lengths)
    else:
        labels, scores = decode_varying(_fold(emissions, lengths, start, end), transitions, lengths)
    check_scores(scores, emissions, transitions, lengths)
    return labels, scores


def enumerate_best(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """What `viterbi` returns, found by scoring every path. Refuses over 10⁸ paths a sentence."""
    emissions, transitions, lengths, start, end = _check(
        emissions, transitions, lengths, start, end
    )
    size = emissions.shape[1]
    for sentence in np.flatnonzero(lengths * math.log10(size) > math.log10(_MOST_PATHS))[:1]:
        raise InferenceError(
            f"sentence {sentence} has {size}^{lengths[sentence]} paths, and enumeration stops at "
            f"{_MOST_PATHS:,}: use viterbi"
        )
    tables = transitions.reshape(-1, size, size)
    labels, scores = try_every_path(_fold(emissions, lengths, start, end), tables, lengths)
    check_scores(scores, emissions, transitions, lengths)
    return labels, scores


def forward_backward(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Each label's probability at each token (tokens, L), and the log-partition (sentences,).

    A path's probability is `exp(score - log_partition)`. Arguments and errors are `viterbi`'s.
    """
    if _on_device(emissions):
        name = "forward_backward"
        return _run_on_device(name, emissions, transitions, lengths, start=start, end=end)
    emissions, transitions, lengths, start, end = _check(
        emissions, transitions, lengths, start, end
    )
    folded, ones = _fold(emissions, lengths, start, end), np.ones(len(lengths))
    log_partition, marginals, _ = chain_marginals(folded, transitions, lengths, ones, pairs=False)
    check_scores(log_partition, emissions, transitions, lengths)
    return marginals, log_partition


def k_best(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    k: int,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[list[Array], list[Array]]:
    """For each sentence, its n best paths (n, length) and their scores (n,), best first.

    n is k, or the number of possible paths if that is less. Arguments and errors are `viterbi`'s,
    and so is the first path.
    """
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InferenceError(f"k must be a whole number from 1 up, not {k!r}")
    emissions, transitions, lengths, start, end = _check(
        emissions, transitions, lengths, start, end
    )
    tables = transitions.reshape(-1, *transitions.shape[-2:])
    prefixes, best = best_prefixes(_fold(emissions, lengths, start, end), tables, lengths)
    check_scores(best, emissions, transitions, lengths)
    paths, scores = [], []
    for length, stop, score in zip(lengths, lengths.cumsum(), best, strict=True):
        tokens = slice(stop - length, stop)
        own = tables[tokens] if transitions.ndim == 3 else tables
        found, lags = next_best_paths(prefixes[tokens], own, min(int(k), 2**62))
        paths.append(found)
        scores.append(score - lags)
    return paths, scores


def _on_device(array: Any) -> bool:
    if getattr(array, "is_cuda", False):  # PyTorch hides the interface if a tensor requires grad.
        return True
    # The arrays of numba's CUDA simulator have no interface attribute, only this mark.
    return hasattr(array, "__cuda_array_interface__") or hasattr(array, "__cuda_ndarray__")


def _run_on_device(name: str, *arguments: Any, **options: Any) -> tuple[Array, Array]:
    function = getattr(importlib.import_module("distrolearn.inference.gpu.chain"), name)
    result: tuple[Array, Array] = function(*arguments, **options)
    return result


def _check(
    emissions: ArrayLike,
    transitions: ArrayLike,
    lengths: ArrayLike | None,
    start: ArrayLike | None,
    end: ArrayLike | None,
) -> tuple[Array, Array, Array, Array | None, Array | None]:
    """The arguments as kernels take them. Per-token values are left for the kernels to check."""
    emissions = as_scores("emissions", emissions)
    transitions = as_scores("transitions", transitions, emissions.dtype)
    start = None if start is None else as_scores("start", start, emissions.dtype)
    end = None if end is None else as_scores("end", end, emissions.dtype)
    check_shapes(emissions, transitions, start, end)
    for name, scores in (("transitions", transitions), ("start", start), ("end", end)):
        if scores is not None and scores.ndim < 3:
            check_values(name, scores)
    return emissions, transitions, check_lengths(lengths, len(emissions)), start, end


def _fold(emissions: Array, lengths: Array, start: Array | None, end: Array | None) -> Array:
    """`emissions` with `start` and `end` added at each sentence's first and last token."""
    if start is None and end is None:
        return emissions
    folded, lengths = emissions.copy(), lengths[lengths > 0]
    with np.errstate(invalid="ignore", over="ignore"):  # The kernel reports what comes of it.
        folded[lengths.cumsum() - lengths] += 0 if start is None else start
        folded[lengths.cumsum() - 1] += 0 if end is None else end
    return folded
