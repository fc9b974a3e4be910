"""The searches by the CPU's kernels. Tensors of another device are copied there and back."""

import math
import warnings
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from distrolearn.base.threads import blas_threads
from distrolearn.base.types import Array, FloatArray, IntArray, LabelIds
from distrolearn.inference.chain.forward_backward import chain_marginals
from distrolearn.inference.chain.small_forward_backward import small_chain_marginals
from distrolearn.inference.chain.viterbi import Decoder, decode_varying
from distrolearn.inference.checked import k_best
from distrolearn.torch.chains import Scores, Tokens
from distrolearn.torch.padding import add_paths, pack, unpack

# In tokens times L. Up to here, the time goes into laying out tables and not into searching, and
# training changes the tables between calls. So a search that needs little preparation wins.
_MOST_SCORES_IN_A_SMALL_BATCH = 20_000


class _Counts(NamedTuple):
    """A value for each sentence, and the gradients of their weighted sum."""

    values: FloatArray  # (sentences,), float64.
    unary: FloatArray  # (tokens, L)
    pairs: FloatArray  # (L, L)


def log_partition(scores: Scores, tokens: Tokens, weights: Tensor | None) -> tuple[Tensor, Scores]:
    """log Z (sentences,), and the gradients of its sum under `weights`: the expected counts."""
    emissions, transitions = _pack(scores, tokens)
    counts = _expected_counts(emissions, transitions, tokens.lengths, _as_weights(weights, tokens))
    return _unpack(counts, tokens, scores.emissions)


def log_likelihood(scores: Scores, tokens: Tokens, weights: Tensor | None) -> tuple[Tensor, Scores]:
    """The same for log P(tags), whose gradients are the path's counts less the expected ones."""
    assert tokens.tags is not None
    emissions, transitions = _pack(scores, tokens)
    factors = _as_weights(weights, tokens)
    log_partitions, unary, pairs = _expected_counts(
        emissions, transitions, tokens.lengths, -factors
    )
    counts = _Counts(-log_partitions, unary, pairs)
    add_paths(emissions, transitions, tokens.tags, tokens.lengths, factors, *counts)
    return _unpack(counts, tokens, scores.emissions)


def best_paths(scores: Scores, tokens: Tokens) -> list[list[int]]:
    """Viterbi. A sentence whose best score is not finite gets tag 0 throughout, and a warning."""
    emissions, transitions = _pack(scores, tokens)
    if emissions.size <= _MOST_SCORES_IN_A_SMALL_BATCH:
        labels, best = decode_varying(emissions, transitions[None], tokens.lengths)
    else:
        labels, best = Decoder(transitions).decode(emissions, tokens.lengths)
    if not _are_finite(best):
        # No error, since a training step under mixed precision may decode scores that overflowed.
        warnings.warn(
            f"sentence {np.isfinite(best).argmin()} has no best path, so its tags are all 0: its "
            "scores hold NaN or +inf, or every path scores -inf",
            RuntimeWarning,
            stacklevel=1,
        )
    return as_lists(labels, tokens.lengths)


def k_best_paths(
    scores: Scores, tokens: Tokens, k: int
) -> tuple[list[list[list[int]]], list[list[float]]]:
    """Each sentence's best paths and their scores."""
    paths, path_scores = k_best(*_pack(scores, tokens), tokens.lengths, k=k)
    return [own.tolist() for own in paths], [own.tolist() for own in path_scores]


def as_lists(labels: LabelIds, lengths: IntArray) -> list[list[int]]:
    """Labels (tokens,) cut into sentences."""
    flat = labels.tolist()
    bounds = accumulate(lengths.tolist(), initial=0)
    return [flat[first:stop] for first, stop in pairwise(bounds)]


def as_array(tensor: Tensor) -> Array:
    """Always in C's order, so that a kernel is compiled only once for each type."""
    return np.ascontiguousarray(tensor.numpy(force=True))


def _are_finite(values: FloatArray) -> bool:
    """For a batch's few values, Python is quicker at this than numpy."""
    return all(map(math.isfinite, values.tolist()))


def _pack(scores: Scores, tokens: Tokens) -> tuple[FloatArray, FloatArray]:
    """Emissions (tokens, L) with the start and end scores in them, and the transitions."""
    padded, transitions, start, end = map(as_array, scores)
    cells = padded.reshape(-1, len(transitions))
    return pack(cells, tokens.places, tokens.lengths, start, end), transitions


def _as_weights(weights: Tensor | None, tokens: Tokens) -> FloatArray:
    if weights is None:
        return np.ones(len(tokens.lengths))
    return as_array(weights).astype(np.float64)


def _expected_counts(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray, weights: FloatArray
) -> _Counts:
    """`chain_marginals`, but NaN where log Z is not finite, so that a `GradScaler` sees it."""
    if emissions.size <= _MOST_SCORES_IN_A_SMALL_BATCH:
        counts = _Counts(*small_chain_marginals(emissions, transitions, lengths, weights))
        if _are_finite(counts.values):
            return counts
    with blas_threads(1):  # numpy's threads would go on spinning on the cores that PyTorch needs.
        counts = _Counts(*chain_marginals(emissions, transitions, lengths, weights))
    if not _are_finite(counts.values):
        counts.unary[np.repeat(~np.isfinite(counts.values), lengths)] = np.nan
        counts.pairs[:] = np.nan
    return counts


def _unpack(counts: _Counts, tokens: Tokens, emissions: Tensor) -> tuple[Tensor, Scores]:
    """The values, and the gradient for each table, as tensors on the device of `emissions`."""
    real = counts.unary.dtype
    size = len(counts.pairs)
    padded = np.zeros(emissions.shape, real)
    start = np.zeros(size, real)
    end = np.zeros(size, real)
    unpack(counts.unary, tokens.places, tokens.lengths, padded.reshape(-1, size), start, end)
    arrays = counts.values.astype(real), padded, counts.pairs, start, end
    tensors = list(map(torch.from_numpy, arrays))
    if not emissions.is_cpu:
        tensors = [tensor.to(emissions.device) for tensor in tensors]
    values, *gradients = tensors
    return values, Scores(*gradients)
