"""From the user's lists of labels to ids, with errors that name the instance at fault."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import first_true, lengths_of
from distrolearn.base.errors import InstanceError, Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray, Label, LabelIds
from distrolearn.core.targets import OFF, UNKNOWN


class _Absent(Enum):
    ABSENT = "absent"

    __hash__ = object.__hash__  # Enum's own is in Python, and training hashes one for each span.


ABSENT = _Absent.ABSENT
"""Stands among the names of labels for a position whose id is `OFF`."""

CHOICES = (set, frozenset, list)

_MANY_POSITIONS = 200  # On fewer, the calls of numpy cost more than they save.


def as_instances(X: Any, name: str = "X") -> Sequence[Any]:
    """`X` as a list of sentences, none of which is a bare string."""
    if isinstance(X, list):
        instances = X
    elif hasattr(X, "columns"):
        _refuse_document(X, name)
        raise ValueError(f"{name} is a data frame: give its column of sentences, each a list")
    elif isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise ValueError(
            f"{name} must be a list of sentences, not {X!r:.40}{_for_raw_text(X, name)}"
        )
    else:
        instances = list(X)
    if set(map(type, instances)) <= {list}:
        return instances
    for index, instance in enumerate(instances):
        if hasattr(instance, "columns"):  # Its length counts rows, but it yields column names.
            _refuse_document(instance, f"item {index} of {name}")
            raise ValueError(
                f"sentence {index} of {name} is a data frame: give one of its columns, or its rows "
                'as frame.to_dict("records") or frame.to_numpy()'
            )
        if isinstance(instance, str | bytes | Mapping) or not isinstance(instance, Collection):
            raise ValueError(
                f"sentence {index} of {name} is {instance!r:.40}, not a list: "
                "give a list of sentences, each a list with an item for each token"
                f"{_for_raw_text(instance, name)}"
            )
    return instances


def _refuse_document(given: object, name: str) -> None:
    """A `Document` has columns as a data frame does, but needs other advice."""
    if hasattr(given, "to_token_lists"):
        raise ValueError(f"{name} is a Document: give its sentences, as document.to_token_lists()")


def _for_raw_text(given: object, name: str) -> str:
    is_text = name == "X" and isinstance(given, str)
    return ". For raw text, fit a Pipeline, which also tokenises" if is_text else ""


def flatten(y: Any, lengths: IntArray, name: str = "y") -> list[Any]:
    """The items of `y` end to end, once it is known to have one for each token."""
    y = as_instances(y, name)
    if len(y) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sentences, but {name} has {len(y)}")
    index = first_true(lengths_of(y) != lengths)
    if index is not None:
        raise ValueError(
            f"sentence {index} has {lengths[index]} tokens, but {len(y[index])} labels in {name}"
        )
    return list(chain.from_iterable(y))


def names_in(labels: Sequence[Any]) -> list[Label]:
    """The distinct labels, sorted. None is no label, and a set or list holds several."""
    try:
        distinct = set(labels)
    except TypeError:
        distinct = {frozenset(label) if isinstance(label, CHOICES) else label for label in labels}
    found: set[Any] = set()
    for label in distinct:
        found.update(label if isinstance(label, frozenset) else [label])
    names = []
    for label in found - {None, ABSENT}:
        name = label.item() if isinstance(label, np.generic) else label
        if not isinstance(name, str | int):
            raise ValueError(f"a label must be a string or an integer, not {name!r:.40}")
        names.append(name)
    return sorted(names, key=lambda name: (isinstance(name, str), name))


def number(labels: Sequence[Any], ids: Mapping[Any, int]) -> tuple[LabelIds, BoolArray | None]:
    """Label ids (positions,), and which labels (positions, labels) each may be, if any is a set.

    None, a set, and a label that `ids` lacks all become `UNKNOWN`. An error takes each position
    for an instance, so call this within a `Renumbering` by the positions' owners.
    """
    try:
        return np.fromiter(map(ids.__getitem__, labels), np.int32, len(labels)), None
    except (KeyError, TypeError):
        pass
    numbers = np.full(len(labels), UNKNOWN, np.int32)
    possible = None
    for position, label in enumerate(labels):
        if label is ABSENT:
            numbers[position] = OFF
        elif not isinstance(label, CHOICES):
            numbers[position] = ids.get(label, UNKNOWN)
        elif not label:
            raise InstanceError(position, "{} has a token that may have no label: its set is empty")
        else:
            if possible is None:
                possible = np.ones((len(labels), len(ids)), np.bool_)
            possible[position] = False
            possible[position, [ids[name] for name in label if name in ids]] = True
    return numbers, possible


def names_given(labels: Sequence[Any]) -> list[Label]:
    """The distinct names, sorted, among observed labels or tuples of them."""
    return names_in(list(chain.from_iterable(map(_as_tuple, labels))))


def names_of(ids: IntArray, names: Sequence[Label]) -> list[Any]:
    """The name of each of the ids (positions,), or `ABSENT` for one below 0."""
    if len(ids) < _MANY_POSITIONS or ids.min() >= 0:
        return [names[label] if label >= 0 else ABSENT for label in ids.tolist()]
    labels: list[Any] = [ABSENT] * len(ids)  # Of all spans or arcs, few are in an output.
    positions = np.flatnonzero(ids >= 0)
    for position, label in zip(positions.tolist(), ids[positions].tolist(), strict=True):
        labels[position] = names[label]
    return labels


def number_given(labels: Sequence[Any], ids: Mapping[Any, int]) -> LabelIds:
    """Observed ids (positions,), or (positions, longest) for tuples, which `OFF` pads."""
    if not any(isinstance(label, tuple) for label in labels):
        return number(labels, ids)[0]
    rows = list(map(_as_tuple, labels))
    lengths = lengths_of(rows)
    filled = np.arange(lengths.max()) < lengths[:, None]
    table = np.full(filled.shape, OFF, np.int32)
    with Renumbering(filled.nonzero()[0]):
        table[filled] = number(list(chain.from_iterable(rows)), ids)[0]
    return table


def instance_weights(sample_weight: ArrayLike | None, count: int) -> FloatArray | None:
    """`sample_weight`, checked."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must hold {count} numbers, not the shape {weights.shape}")
    index = first_true(~np.isfinite(weights) | (weights < 0))
    if index is not None:
        raise ValueError(f"sample_weight[{index}] is {weights[index]}, not a number from 0 up")
    return np.ascontiguousarray(weights)


def _as_tuple(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)
