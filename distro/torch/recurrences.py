"""A chain's sums in PyTorch's own operations, a position at a time and in log space.

They are as slow as pytorch-crf, but PyTorch can see through them, as it cannot through a kernel.
So they serve second derivatives, `torch.func` and tracing. Nothing here branches on a value.
"""

import math

import torch
from torch import Tensor

from distrolearn.torch.chains import Chains


def path_scores(chains: Chains) -> Tensor:
    """The score of each sentence's `tags` (sentences,). This alone has no loop, and is quick."""
    _, transitions, start, end = chains.scores
    emissions = chains.swapped(chains.scores.emissions)
    mask = chains.is_token()
    tags = torch.where(mask, chains.by_sentence(chains.tags).long(), 0)
    emitted = torch.where(mask, emissions.gather(2, tags[:, :, None])[:, :, 0], 0)

    # Close the holes: each token moves to its rank, and all else to a spare column at the end.
    positions = mask.shape[1]
    ranks = torch.where(mask, _tokens_so_far(mask) - 1, positions)
    with_spare = torch.nn.functional.pad(torch.zeros_like(tags), (0, 1))
    paths = with_spare.scatter(1, ranks, tags)
    lengths = mask.sum(1, keepdim=True)

    is_a_move = torch.arange(1, positions + 1, device=mask.device) < lengths
    moved = torch.where(is_a_move, transitions[paths[:, :-1], paths[:, 1:]], 0)
    last = paths.gather(1, lengths - 1)[:, 0]
    return start[paths[:, 0]] + emitted.sum(1) + moved.sum(1) + end[last]


def log_partition(chains: Chains) -> Tensor:
    """log Z = log Σ_y α[last token, y] · exp(end[y]), for each sentence (sentences,)."""
    _, transitions, start, end = chains.scores
    emissions, mask = _emissions_and_mask(chains)
    log_alpha = _arrivals(emissions, mask, transitions, start) + emissions
    is_last = mask & (_tokens_so_far(mask) == mask.sum(1, keepdim=True))
    at_last = torch.where(is_last[:, :, None], log_alpha, 0).sum(1)
    # The layer refuses a sentence with no token, but only where it can read the mask.
    return torch.where(mask.any(1), _log_sum(at_last + end), math.nan)


def log_likelihood(chains: Chains) -> Tensor:
    """log P(tags) = score(tags) - log Z, for each sentence (sentences,)."""
    return path_scores(chains) - log_partition(chains)


def marginals(chains: Chains) -> Tensor:
    """P(y[t]) ∝ α[t] · β[t], shaped like the emissions, and 0 where the mask is off."""
    _, transitions, start, end = chains.scores
    emissions, mask = _emissions_and_mask(chains)
    log_alpha = _arrivals(emissions, mask, transitions, start) + emissions
    log_beta = _arrivals(emissions.flip(1), mask.flip(1), transitions.T, end).flip(1)
    is_token = mask[:, :, None]
    return chains.swapped(torch.where(is_token, log_alpha + log_beta, 0).softmax(2) * is_token)


def _emissions_and_mask(chains: Chains) -> tuple[Tensor, Tensor]:
    """Both with sentences first. Padding is set to 0, or a NaN there would reach the gradients."""
    mask = chains.is_token()
    return torch.where(mask[:, :, None], chains.swapped(chains.scores.emissions), 0), mask


def _tokens_so_far(mask: Tensor) -> Tensor:
    return mask.long().cumsum(1)  # ONNX has no running sum of booleans.


def _arrivals(emissions: Tensor, mask: Tensor, transitions: Tensor, start: Tensor) -> Tensor:
    """log α less the position's own emission (sentences, positions, L)."""
    arriving = start.expand_as(emissions[:, 0])
    arrivals = []
    # A trace of `unbind` refuses another number of positions, where one of indexing would not.
    for emission, is_token in zip(emissions.unbind(1), mask.unbind(1), strict=True):
        arrivals.append(arriving)
        onward = _log_sum((arriving + emission)[:, :, None] + transitions)
        arriving = torch.where(is_token[:, None], onward, arriving)
    return torch.stack(arrivals, 1)


def _log_sum(scores: Tensor) -> Tensor:
    """`logsumexp` over axis 1, whose gradient is 0 and not NaN if every term is -inf."""
    is_impossible = (scores == -math.inf).all(1)
    total = scores.masked_fill(is_impossible[:, None], 0).logsumexp(1)
    return total.masked_fill(is_impossible, -math.inf)
