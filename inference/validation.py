"""Checks at the public edge, shared by the CPU and GPU back ends."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import InstanceError
from distrolearn.base.types import FloatArray, IntArray

RULE_FOR_SCORES = "a score must be finite, or -inf to forbid a choice"
_RULE_FOR_LENGTHS = "lengths must be a flat list of integers, one a sentence"


class InferenceError(ValueError):
    """Score tables that are malformed, that allow no answer, or that are too large to search."""


class UnsearchableError(InstanceError, InferenceError):
    """The tables of one instance are at fault."""


class Shaped(Protocol):
    """An array on the host or on a device, whose elements are not to be read."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


def is_on_device(array: object) -> bool:
    """Whether it is a CUDA array of any library."""
    if getattr(array, "is_cuda", False):  # PyTorch hides the interface if a tensor requires grad.
        return True
    # numba's own arrays have this mark, and those of its simulator have nothing else.
    return hasattr(array, "__cuda_ndarray__") or hasattr(array, "__cuda_array_interface__")


def check_shapes(
    emissions: Shaped, transitions: Shaped, start: Shaped | None = None, end: Shaped | None = None
) -> None:
    """Refuse tables that do not fit each other."""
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


def check_length_type(lengths: Shaped) -> None:
    """Refuse all but a vector of integers. An empty one may have any dtype."""
    shape = tuple(lengths.shape)
    if len(shape) != 1 or (shape[0] and lengths.dtype.kind not in "iu"):
        raise InferenceError(f"{_RULE_FOR_LENGTHS}, not {lengths.dtype} of shape {shape}")


def check_lengths(lengths: ArrayLike | None, tokens: int) -> IntArray:
    """`lengths` as int64 (sentences,), once they are known to cut `tokens` into sentences."""
    if lengths is None:
        return np.array([tokens], np.int64)
    try:
        given = np.asarray(lengths)
    except (TypeError, ValueError) as error:
        raise InferenceError(f"{_RULE_FOR_LENGTHS}: {error}") from error
    check_length_type(given)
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


def as_scores(name: str, values: ArrayLike, dtype: np.dtype[Any] | None = None) -> FloatArray:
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


def check_values(name: str, scores: FloatArray) -> None:
    """Refuse NaN and +inf."""
    if not scores.max(initial=0) < np.inf:
        place = np.argwhere(~(scores < np.inf))[0].tolist()
        raise InferenceError(f"{name}{place} is {scores[tuple(place)]}: {RULE_FOR_SCORES}")


def check_scores(
    scores: FloatArray, emissions: FloatArray, transitions: FloatArray, lengths: IntArray
) -> None:
    """Explain the first of a kernel's `scores` (sentences,) that is not finite.

    Kernels report bad values in this way, so good input is never read a second time.
    """
    finite = np.isfinite(scores)
    if finite.all():
        return
    sentence = int(finite.argmin())
    if scores[sentence] == -np.inf:
        raise UnsearchableError(sentence, "{} has no possible path: every one scores -inf")
    first = lengths[:sentence].sum()
    stop = first + lengths[sentence]
    suspects = [("emissions", emissions, first)]
    if transitions.ndim == 3:  # A first token's table is ignored.
        suspects.append(("transitions", transitions, first + 1))
    for name, table, begin in suspects:
        bad = np.argwhere(~(table[begin:stop] < np.inf))
        if len(bad):
            place = bad[0]
            place[0] += begin
            raise UnsearchableError(
                sentence,
                f"{{}}, token {place[0] - first}: {name}{place.tolist()} is "
                f"{table[tuple(place)]}: {RULE_FOR_SCORES}",
            )
    raise UnsearchableError(sentence, f"the scores of {{}} overflow {emissions.dtype}")
