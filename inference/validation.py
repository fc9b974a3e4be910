"""Checks at the public edge, shared by the CPU and GPU back ends."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import Array


class InferenceError(ValueError):
    """Score tables that are malformed, that allow no answer, or that are too large to search."""


def check_shapes(emissions: Any, transitions: Any, start: Any = None, end: Any = None) -> None:
    """Refuse tables that do not fit each other. Reads only `.shape`, so they may be on a device."""
    if len(emissions.shape) != 2 or emissions.shape[1] == 0:
        raise InferenceError(
            "emissions must have shape (tokens, labels), with sentences end to end and at least "
            f"one label, not {tuple(emissions.shape)}"
        )
    tokens, size = emissions.shape
    if tuple(transitions.shape) not in ((size, size), (tokens, size, size)):
        raise InferenceError(
            f"transitions must have shape {(size, size)} or {(tokens, size, size)} to fit the "
            f"emissions, not {tuple(transitions.shape)}"
        )
    for name, scores in (("start", start), ("end", end)):
        if scores is not None and tuple(scores.shape) != (size,):
            raise InferenceError(f"{name} must have shape {(size,)}, not {tuple(scores.shape)}")


def check_lengths(lengths: ArrayLike | None, tokens: int) -> Array:
    """`lengths` as int64 (sentences,), once they are known to cut `tokens` into sentences."""
    if lengths is None:
        return np.array([tokens], np.int64)
    expected = "lengths must be a flat list of integers, one a sentence"
    try:
        given = np.asarray(lengths)
    except (TypeError, ValueError) as error:
        raise InferenceError(f"{expected}: {error}") from error
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise InferenceError(f"{expected}, not {given.dtype} of shape {given.shape}")
    checked = given.astype(np.int64)
    unsigned = checked.view(np.uint64)  # A negative length turns into a huge one.
    if unsigned.max(initial=0) > tokens:
        sentence = np.argmax(unsigned > tokens)
        raise InferenceError(
            f"sentence {sentence} has length {given[sentence]}, but lengths must be from 0 to "
            f"the emissions' {tokens} tokens"
        )
    if checked.sum() != tokens:
        raise InferenceError(
            f"lengths add up to {checked.sum()}, but the emissions have {tokens} tokens"
        )
    return checked


def as_scores(name: str, values: ArrayLike, dtype: np.dtype[Any] | None = None) -> Array:
    """A C-contiguous array of `dtype`; by default float32 stays, and all else becomes float64."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InferenceError(f"{name} must be an array of real numbers: {error}") from error
    if array.dtype.kind not in "fiub":
        raise InferenceError(f"{name} must be an array of real numbers, not of {array.dtype}")
    if dtype is None:
        dtype = np.dtype(np.float32 if array.dtype == np.float32 else np.float64)
    return np.asarray(array, dtype, order="C")


def check_values(name: str, scores: Array) -> None:
    """Refuse NaN and +inf."""
    if not scores.max(initial=0) < np.inf:
        place = np.argwhere(~(scores < np.inf))[0].tolist()
        raise InferenceError(f"{name}{place} is {scores[tuple(place)]}: {_RULE}")


def check_scores(scores: Array, emissions: Array, transitions: Array, lengths: Array) -> None:
    """Explain the first of a kernel's `scores` (sentences,) that is not finite.

    Kernels report bad values in this way, so good input is never read a second time.
    """
    finite = np.isfinite(scores)
    if finite.all():
        return
    sentence = int(finite.argmin())
    if scores[sentence] == -np.inf:
        raise InferenceError(f"sentence {sentence} has no possible path: every one scores -inf")
    first, end = lengths[:sentence].sum(), lengths[: sentence + 1].sum()
    suspects = [("emissions", emissions, first)]
    if transitions.ndim == 3:
        suspects.append(("transitions", transitions, first + 1))
    for name, table, begin in suspects:
        for place in np.argwhere(~(table[begin:end] < np.inf))[:1]:
            place[0] += begin
            raise InferenceError(
                f"sentence {sentence}, token {place[0] - first}: {name}{place.tolist()} is "
                f"{table[tuple(place)]}: {_RULE}"
            )
    raise InferenceError(f"the scores of sentence {sentence} overflow {emissions.dtype}")


_RULE = "a score must be finite, or -inf to forbid a choice"
