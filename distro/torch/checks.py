"""What the layer refuses. Where pytorch-crf refuses it too, the type of exception is the same."""

import warnings
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import Array, IntArray
from distrolearn.torch.chains import Chains, Scores, Tokens
from distrolearn.torch.cpu import as_array
from distrolearn.torch.padding import find_tags, find_tokens

_TAG_TYPES = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def check_scores(scores: Scores, size: int, batch_first: bool) -> None:
    """Refuse emissions, or parameters that a user has replaced, unless they fit `size` tags."""
    emissions, transitions, start, end = scores
    _check_is_tensor("emissions", emissions)
    shape = emissions.shape
    if len(shape) != 3 or shape[2] != size:
        raise ValueError(
            f"emissions must have shape ({_axes(batch_first)}, {size}), with a score for each of "
            f"the {size} tags, not {tuple(shape)}"
        )
    if shape[1 if batch_first else 0] == 0:
        raise IndexError(
            f"emissions of shape {tuple(shape)} have no positions: a sentence needs a token"
        )
    if transitions.shape != (size, size) or start.shape != (size,) or end.shape != (size,):
        raise RuntimeError(
            f"with {size} tags, transitions must have shape {(size, size)}, and start_transitions "
            f"and end_transitions {(size,)}, not {[tuple(table.shape) for table in scores[1:]]}"
        )
    if emissions.device != transitions.device:
        raise RuntimeError(
            f"the emissions are on {emissions.device}, but the CRF is on {transitions.device}: "
            "move it with crf.to(emissions.device)"
        )


def check_fits(name: str, tensor: Tensor, emissions: Tensor, batch_first: bool) -> None:
    """Refuse tags or a mask that have not one element for each position."""
    _check_is_tensor(name, tensor)
    if tensor.shape != emissions.shape[:2]:
        raise ValueError(
            f"{name} must have shape {tuple(emissions.shape[:2])}, the ({_axes(batch_first)}) of "
            f"the emissions, not {tuple(tensor.shape)}"
        )


def checked_tokens(mask: Tensor, batch_first: bool) -> Tokens:
    """The tokens of a mask, if it holds only 0 and 1 and leaves no sentence empty."""
    flags = as_array(mask.float() if mask.is_floating_point() else mask)  # numba has no halves.
    places, lengths, is_well_formed = find_tokens(flags, bool(batch_first))
    by_sentence = flags if batch_first else flags.T
    if is_well_formed:
        if _looks_transposed(by_sentence):
            warnings.warn(
                f"batch_first is {batch_first}, so the axes are ({_axes(batch_first)}), but the "
                "mask has holes that way and is plain padding the other way: if the axes are "
                f"swapped, build the CRF with batch_first={not batch_first}",
                DataWarning,
                stacklevel=1,
            )
        return Tokens(places, lengths)
    strays = np.argwhere((by_sentence != 0) & (by_sentence != 1))
    if len(strays):
        sentence, position = strays[0]
        raise ValueError(
            f"sentence {sentence}, position {position}: the mask is "
            f"{by_sentence[sentence, position]}, but it must be 1 at a token and 0 elsewhere"
        )
    raise ValueError(
        f"the mask of sentence {lengths.argmin()} is all off, but a sentence needs a token: the "
        f"mask must be on at tokens, and its axes are ({_axes(batch_first)}) since batch_first is "
        f"{batch_first}"
    )


def with_tags(chains: Chains, tags: Tensor, unknown: int | None = None) -> Chains:
    """The batch with these tags, if each token's is in range or is `unknown`."""
    scores, batch_first, mask, tokens, _ = chains
    check_fits("tags", tags, scores.emissions, batch_first)
    if tags.dtype not in _TAG_TYPES:
        raise IndexError(f"tags must be integers, not {tags.dtype}: convert them with .long()")
    if tokens is not None:
        size = scores.start.shape[0]
        path, are_in_range = find_tags(as_array(tags).ravel(), tokens.places, size)
        if not are_in_range:
            _check_range(path, unknown, tokens.places, chains)
        tokens = Tokens(tokens.places, tokens.lengths, path)
    return Chains(scores, batch_first, mask, tokens, tags)


def are_sets(tags: Tensor, emissions: Tensor) -> bool:
    """Whether `tags` says of every tag at every position whether it is allowed."""
    _check_is_tensor("tags", tags)
    if tags.ndim != emissions.ndim or tags.shape != emissions.shape:
        return False
    if tags.dtype != torch.bool:
        raise ValueError(
            "tags shaped like the emissions are sets of allowed tags, so they must be bool, not "
            f"{tags.dtype}: convert them with .bool(), or pass one number for each position"
        )
    return True


def check_sets(allowed: Tensor, chains: Chains) -> None:
    """Refuse a token whose set in `allowed` (sentences, positions, L) is empty."""
    if chains.tokens is None:
        return
    is_empty = chains.is_token() & ~allowed.any(2)
    if is_empty.any():
        sentence, position = is_empty.nonzero()[0].tolist()
        raise ValueError(
            f"sentence {sentence}, position {position}: no tag is allowed: allow them all if the "
            "tag is unknown, or turn the mask off there"
        )


def check_unknown(unknown: object) -> None:
    """Refuse all but a whole number. True, as a user might pass for a switch, would be tag 1."""
    if isinstance(unknown, bool) or not isinstance(unknown, Integral):
        raise ValueError(
            "unknown must be the number that stands in tags for any tag, such as -1, not "
            f"{unknown!r}"
        )


def _looks_transposed(mask: Array) -> bool:
    """Whether a mask (sentences, positions) has holes, but would be mere padding if transposed.

    pytorch-crf refuses such a mask for its first position, which is how its users learn that they
    forgot `batch_first`. Here it is legal, and a small batch of word pieces may give it by chance.
    """
    if not len(mask) or not mask[0, 0] or mask[-1, 0]:  # This settles nearly every batch at once.
        return False
    is_on = mask != 0
    is_padding_if_transposed = is_on[0].all() and (is_on[1:] <= is_on[:-1]).all()
    runs = is_on[:, 0] + (is_on[:, 1:] > is_on[:, :-1]).sum(axis=1)
    return bool(is_padding_if_transposed and runs.max() > 1)


def _check_range(path: IntArray, unknown: int | None, places: IntArray, chains: Chains) -> None:
    size = chains.scores.start.shape[0]
    is_bad = (path < 0) | (path >= size)
    if unknown is not None:
        is_bad &= path != unknown
    if not is_bad.any():
        return
    token = is_bad.argmax()
    tag = path[token]
    row, column = divmod(places[token], chains.mask.shape[1])
    sentence, position = (row, column) if chains.batch_first else (column, row)
    advice = "raise num_tags, or turn the mask off there"
    if tag < 0:
        advice = (
            f"pass mask=(tags != {tag}) to skip such positions, or call the layer with "
            f"unknown={tag} to let them have any tag"
        )
    raise IndexError(
        f"sentence {sentence}, position {position}: the tag is {tag}, but tags are from 0 to "
        f"{size - 1}: {advice}"
    )


def _check_is_tensor(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{name} must be a tensor, not {type(value).__name__}: convert it with torch.as_tensor"
        )


def _axes(batch_first: bool) -> str:
    return "sentences, positions" if batch_first else "positions, sentences"
