"""The searches by the CUDA kernels. Importing this says what to install if numba-cuda is missing.

Those kernels refuse scores that are not finite. Such a batch is rare, so it goes to the CPU, and
gets the same NaNs and warnings on either device.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from distrolearn.inference.gpu import chain as kernels
from distrolearn.inference.validation import InferenceError
from distrolearn.torch import cpu
from distrolearn.torch.chains import Scores, Tokens


def log_partition(scores: Scores, tokens: Tokens, weights: Tensor | None) -> tuple[Tensor, Scores]:
    """As `cpu.log_partition`."""
    try:
        unary, pairs, values = _search(kernels.expected_counts, scores, tokens)
    except InferenceError:
        return cpu.log_partition(scores, tokens, weights)
    lengths = torch.as_tensor(tokens.lengths, device=unary.device)
    places = torch.as_tensor(tokens.places, device=unary.device)
    if weights is not None:
        unary *= weights.repeat_interleave(lengths)[:, None]
        pairs *= weights[:, None, None]
    padded = unary.new_zeros(scores.emissions.shape)
    padded.flatten(0, 1)[places] = unary
    stops = lengths.cumsum(0)
    start = unary[stops - lengths].sum(0)
    end = unary[stops - 1].sum(0)
    return values.to(unary.dtype), Scores(padded, pairs.sum(0).to(unary.dtype), start, end)


def best_paths(scores: Scores, tokens: Tokens) -> list[list[int]]:
    """As `cpu.best_paths`."""
    try:
        labels, _ = _search(kernels.viterbi, scores, tokens)
    except InferenceError:
        return cpu.best_paths(scores, tokens)
    return cpu.as_lists(cpu.as_array(labels), tokens.lengths)


def _search(search: Callable[..., tuple[Any, ...]], scores: Scores, tokens: Tokens) -> list[Tensor]:
    """Run a search on the tokens' scores, on their own GPU. Its results are not copied."""
    padded, transitions, start, end = (table.detach() for table in scores)
    emissions = padded.flatten(0, 1)[torch.as_tensor(tokens.places, device=padded.device)]
    with torch.cuda.device_of(emissions):
        results = search(emissions, transitions, tokens.lengths, start, end)
    return [torch.as_tensor(result, device=emissions.device) for result in results]
