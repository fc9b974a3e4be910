"""A column of tags for packed text, with no Python object for a token."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.features.hashing import KeyTable, intern


class Tags(NamedTuple):
    """Tags end to end: `ids` (tokens,) into `names`, or -1 where there is none or a choice.

    `choices` (tokens, names + 1), if there are any, says what each token may be. Its last column
    stands for any tag at all.
    """

    names: list[Any]
    ids: Array
    choices: Array | None = None

    @classmethod
    def from_lists(cls, y: Any, lengths: Array, unlabelled: str | None, name: str = "y") -> "Tags":
        """From a list for each sentence, in which None is no tag and a set is a choice."""
        if isinstance(y, Tags):
            return y
        labels = targets.flatten(y, lengths, name)
        names = [name for name in targets.names_in(labels) if name != unlabelled]
        ids, choices = targets.number(labels, {n: i for i, n in enumerate([*names, None])})
        return cls(names, np.where(ids == len(names), np.int32(-1), np.maximum(ids, -1)), choices)

    @classmethod
    def from_column(cls, column: bytes, unlabelled: str | None) -> "Tags":
        """From values that each end in a NUL byte."""
        types, spans = intern(column, column.count(b"\0"), KeyTable().slots, 0)
        found = [column[start:stop].decode() for start, stop, _ in spans.tolist()]
        names = sorted(set(found) - {unlabelled})
        return cls(names, places_among(found, names)[types])


def places_among(names: Sequence[Any], among: Sequence[Any]) -> Array:
    """Where each name stands among others, or -1; then a last -1, which id -1 picks."""
    places = {name: index for index, name in enumerate(among)}
    return np.array([*(places.get(name, -1) for name in names), -1], np.int32)
