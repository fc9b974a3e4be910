"""One token taken apart: its strings, its own features and its vector."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array, Token


class TokenParts(NamedTuple):
    """What a token holds. It may lack any two.

    Attributes:
        strings: The word, and then its inputs.
        features: The user's own, without any array that stood among a dict's values.
        vector: (dimension,) numbers.
    """

    strings: tuple[str, ...] = ()
    features: Mapping[Any, Any] | list[Any] | None = None
    vector: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """What all tokens of a text share: the number of strings, and the size of the vector."""
        return len(self.strings), 0 if self.vector is None else self.vector.size


def parts_of(token: Token) -> TokenParts | None:
    """The parts of a token, or None if it is of no kind.

    A tuple holds its strings first. Features and a vector follow in either order.
    """
    if isinstance(token, str):
        return TokenParts((token,))
    items = token if isinstance(token, tuple) else (token,)
    count = 0
    while count < len(items) and isinstance(items[count], str):
        count += 1

    features = None
    vector = None
    for item in items[count:]:
        if isinstance(item, np.ndarray) and vector is None:
            vector = item
        elif features is None and _are_features(item):
            features = item
        else:
            return None
    if not count and features is None and isinstance(token, tuple):
        return None
    if vector is None and isinstance(features, Mapping):
        features, vector = _split_off_arrays(features)
    if vector is not None and not _is_vector(vector):
        return None
    return TokenParts(items[:count], features, vector)


def _are_features(item: object) -> bool:
    if isinstance(item, list):
        meant_as_vector = len(item) > 0 and isinstance(item[0], float)
        return not meant_as_vector
    return isinstance(item, Mapping)


def _is_vector(array: Array) -> bool:
    return array.ndim == 1 and array.size > 0 and array.dtype.kind in "biuf"


def _split_off_arrays(features: Mapping[Any, Any]) -> tuple[Mapping[Any, Any], Array | None]:
    """The other features, and the arrays among the values, joined in the order of their keys."""
    if np.ndarray not in map(type, features.values()):
        return features, None
    arrays = {key: value for key, value in features.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in features.items() if key not in arrays}
    return rest, np.hstack([arrays[key] for key in sorted(arrays)])
