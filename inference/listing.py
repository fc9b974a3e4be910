"""The limit on k-best lists. A k that is far too large is fine where there are few outputs."""

from collections.abc import Callable

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.validation import InferenceError

ALWAYS_ALLOWED_K = 1000  # The result is then within a fixed multiple of the input's size.
MOST_LABELS_LISTED = 10**7  # A few hundred megabytes while they are found.
_LARGEST_K = int(np.iinfo(np.int64).max)  # What a kernel can take.


def checked_k(k: object) -> int:
    """k as a plain integer."""
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InferenceError(f"k must be a whole number from 1 up, not {k!r}")
    return min(int(k), _LARGEST_K)


def check_listing(
    k: int, lengths: IntArray, log_counts: Callable[[], FloatArray], most: int = MOST_LABELS_LISTED
) -> None:
    """Refuse a large k whose outputs would together hold over `most` labels.

    Args:
        lengths: (instances,), the labels in one output of each.
        log_counts: Gives the log of each instance's number of outputs, or a bound on it. It takes
            a search, so it is called only if k itself is no bound.
    """
    if k <= ALWAYS_ALLOWED_K or k * int(lengths.sum()) <= most:
        return
    outputs = np.exp(np.minimum(log_counts(), np.log(k), dtype=np.float64)).round()
    listed = outputs @ lengths
    if listed > most:
        raise InferenceError(
            f"the {k:,} best outputs would hold {listed:,.0f} labels, and one call lists at most "
            f"{most:,}: ask for the {ALWAYS_ALLOWED_K:,} best or fewer, which has no such limit"
        )


def possible(scores: FloatArray) -> FloatArray:
    """0 for every score but -inf. The log-partition of such tables counts the outputs."""
    real = scores.dtype.type
    return np.where(scores == -np.inf, real(-np.inf), real(0))
