"""Which of the features met in training are worth their weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.features import SparseFeatures
from distrolearn.features.hashing import new_numbers

_MANY_FEATURES = 1 << 19  # With more, joined features seen once cost time and add no accuracy.
_MOST_FEATURES = 1 << 21  # This bounds the memory of training.

Selector = Callable[[SparseFeatures, int, int], BoolArray | None]
"""From some tokens' features, their count, and how many of those earlier training gave, to which
of them to keep (count,), or None for all. The earlier ones come first and must stay."""


class _Uses(NamedTuple):
    """(features,): at how many tokens each occurs in a bundle, and as a joined feature."""

    bundled: IntArray
    joined: IntArray


def all_but_rare_joins(features: SparseFeatures, count: int, inherited: int) -> BoolArray | None:
    """The `Selector` that drops nothing until a corpus has very many features."""
    if count - inherited <= _MANY_FEATURES:
        return None
    uses = _uses(features, count)
    worth = 2 * uses.bundled + uses.joined  # A word's own features count even if seen once.
    cutoff = 1
    if count - inherited > _MOST_FEATURES:
        cutoff = max(cutoff, np.partition(worth[inherited:], -_MOST_FEATURES)[-_MOST_FEATURES])
    kept = worth > cutoff
    kept[:inherited] = True
    return kept


def commonest(
    features: SparseFeatures, count: int, inherited: int, *, min_count: int, max_features: int
) -> BoolArray:
    """The `Selector` of at most `max_features`, each of which occurs `min_count` times or more."""
    uses = _uses(features, count)
    new_uses = (uses.bundled + uses.joined)[inherited:]
    room = max(max_features - inherited, 0)
    best = np.argsort(-new_uses, kind="stable")[:room]
    kept = np.zeros(count, np.bool_)
    kept[:inherited] = True
    kept[inherited + best] = new_uses[best] >= min_count
    return kept


def keep_only(features: SparseFeatures, kept: BoolArray) -> None:
    """Renumber the features in place, so that those that are not kept become -1."""
    numbers = new_numbers(kept)
    _renumber(features.bundles.rows, numbers)
    _renumber(features.singles.reshape(-1), numbers)


def _uses(features: SparseFeatures, count: int) -> _Uses:
    bundles = features.bundles
    return _count_uses(bundles.starts, bundles.rows, features.members, features.singles, count)


@kernel
def _count_uses(
    starts: IntArray, rows: IntArray, members: IntArray, singles: IntArray, count: int
) -> _Uses:
    bundle_uses = np.zeros(len(starts) - 1, np.int32)
    for member in members.ravel():
        bundle_uses[member] += 1
    bundled = np.zeros(count, np.int32)
    for bundle in range(len(bundle_uses)):
        for entry in range(starts[bundle], starts[bundle + 1]):
            bundled[rows[entry]] += bundle_uses[bundle]
    joined = np.zeros(count, np.int32)
    for row in singles.ravel():
        joined[row] += 1
    return _Uses(bundled, joined)


@kernel
def _renumber(rows: IntArray, numbers: IntArray) -> None:
    for entry in range(len(rows)):
        rows[entry] = numbers[rows[entry]]
