"""From the user's lists of labels to ids, with errors that name the instance at fault."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import Array
from distrolearn.core.batch import OFF, UNKNOWN

_CHOICES = (set, frozenset, list)


def as_instances(X: Any, name: str = "X") -> Sequence[Any]:
    """`X` as a list of sentences, none of which is a bare string."""
    if not isinstance(X, list):
        if isinstance(X, str | bytes | Mapping) or not hasattr(X, "__iter__"):
            raise ValueError(f"{name} must be a list of sentences, not {X!r:.40}")
        X = list(X)
    if set(map(type, X)) - {list}:
        for index, instance in enumerate(X):
            if isinstance(instance, str | bytes | Mapping) or not isinstance(instance, Collection):
                raise ValueError(
                    f"sentence {index} of {name} is {instance!r:.40}, not a list: "
                    "give a list of sentences, each a list with an item for each token"
                )
    return X  # type: ignore[no-any-return]


def lengths_of(instances: Sequence[Any]) -> Array:
    """(instances,) int64."""
    return np.array(list(map(len, instances)), np.int64)


def flatten(y: Any, lengths: Array, name: str = "y") -> list[Any]:
    """The items of `y` end to end, once it is known to have one for each token."""
    y = as_instances(y, name)
    if len(y) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sentences, but {name} has {len(y)}")
    for index in np.flatnonzero(lengths_of(y) != lengths)[:1]:
        raise ValueError(
            f"sentence {index} has {lengths[index]} tokens, but {len(y[index])} labels in {name}"
        )
    return list(chain.from_iterable(y))


def split(items: Any, lengths: Array) -> list[Any]:
    """Undo `flatten`."""
    if len(lengths) == 1:
        return [items]
    return [items[start:stop] for start, stop in pairwise(offsets_of(lengths).tolist())]


def names_in(labels: Sequence[Any]) -> list[Any]:
    """The distinct labels, sorted. None is no label, and a set or list holds several."""
    try:
        found = set(labels)
    except TypeError:
        found = {frozenset(label) if isinstance(label, _CHOICES) else label for label in labels}
    for choices in [label for label in found if isinstance(label, frozenset)]:
        found = (found - {choices}) | choices
    names = [n.item() if isinstance(n, np.generic) else n for n in found if n is not None]
    for name in names:
        if not isinstance(name, str | int):
            raise ValueError(f"a label must be a string or an integer, not {name!r:.40}")
    return sorted(names, key=lambda name: (isinstance(name, str), name))


def number(labels: Sequence[Any], ids: Mapping[Any, int]) -> tuple[Array, Array | None]:
    """Label ids (positions,), and which labels (positions, labels) each may be, if any is a set.

    None, a set, and a label that `ids` lacks all become `UNKNOWN`.
    """
    try:
        return np.fromiter(map(ids.__getitem__, labels), np.int32, len(labels)), None
    except (KeyError, TypeError):
        pass
    numbers, candidates = np.full(len(labels), UNKNOWN, np.int32), None
    for position, label in enumerate(labels):
        if not isinstance(label, _CHOICES):
            numbers[position] = ids.get(label, UNKNOWN)
            continue
        if not label:
            raise ValueError(f"token {position}, counting over all sentences, may have no label")
        if candidates is None:
            candidates = np.ones((len(labels), len(ids)), np.bool_)
        candidates[position] = False
        candidates[position, [ids[name] for name in label if name in ids]] = True
    return numbers, candidates


def as_tuple(label: Any) -> tuple[Any, ...]:
    """One observed label or several, as a tuple."""
    return label if isinstance(label, tuple) else (label,)


def number_given(labels: Sequence[Any], ids: Mapping[Any, int]) -> Array:
    """Observed ids (positions,), or (positions, longest) for tuples, which `OFF` pads."""
    if not any(isinstance(label, tuple) for label in labels):
        return number(labels, ids)[0]
    rows = list(map(as_tuple, labels))
    lengths = lengths_of(rows)
    table = np.full((len(rows), lengths.max()), OFF, np.int32)
    table[np.arange(lengths.max()) < lengths[:, None]] = number([*chain(*rows)], ids)[0]
    return table


def instance_weights(weights: Any, count: int) -> Array | None:
    """`sample_weight`, checked."""
    if weights is None:
        return None
    weights = np.asarray(weights, np.float64)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must hold {count} numbers, not the shape {weights.shape}")
    for index in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(f"sample_weight[{index}] is {weights[index]}, not a number from 0 up")
    return np.ascontiguousarray(weights)
