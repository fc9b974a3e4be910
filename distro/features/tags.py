"""A column of tags for packed text, with no Python object for a token."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, IntArray, Label, LabelIds, Sentences
from distrolearn.core import user_lists
from distrolearn.features.hashing import KeyTable, intern

NO_TAG = -1


class Tags(NamedTuple):
    """The tags of some tokens, end to end.

    Attributes:
        ids: (tokens,) places in `names`, or NO_TAG where a token has none or has a choice.
        choices: (tokens, names + 1), if any token has a choice: what each may be. The last column
            stands for any tag at all.
    """

    names: list[Any]
    ids: IntArray
    choices: BoolArray | None = None

    @classmethod
    def from_lists(
        cls, y: "Sentences | Tags", lengths: IntArray, unlabelled: Label | None, name: str = "y"
    ) -> "Tags":
        """From a list for each sentence, in which None is no tag and a set is a choice.

        Args:
            unlabelled: A tag that also means no tag.
            name: What an error calls `y`.
        """
        if isinstance(y, Tags):
            return y
        labels = user_lists.flatten(y, lengths, name)
        names = [tag for tag in user_lists.names_in(labels) if tag != unlabelled]
        # None is numbered last, which gives `choices` its last column.
        numbers = {tag: number for number, tag in enumerate([*names, None])}
        with Renumbering(np.arange(len(lengths)).repeat(lengths)):
            ids, choices = user_lists.number(labels, numbers)
        is_tagged = (ids >= 0) & (ids < len(names))
        return cls(names, np.where(is_tagged, ids, np.int32(NO_TAG)), choices)

    @classmethod
    def from_column(cls, column: bytes, unlabelled: Label | None) -> "Tags":
        """From values that each end in a NUL byte."""
        types, distinct = intern(column, column.count(b"\0"), KeyTable().slots, 0)
        values = [column[start:stop] for start, stop, _ in distinct.tolist()]
        found = [value.decode(errors="surrogatepass") for value in values]
        names = sorted(set(found) - {None if unlabelled is None else str(unlabelled)})
        return cls(names, places_among(found, names)[types])

    @classmethod
    def joined(cls, pieces: Sequence["Tags"]) -> "Tags":
        """Tags with no choices, end to end. Each piece may know only some of the names."""
        names = list(dict.fromkeys(name for piece in pieces for name in piece.names))
        ids = [places_among(piece.names, names)[piece.ids] for piece in pieces]
        return cls(names, np.concatenate(ids))


def places_among(names: Sequence[Hashable], among: Sequence[Hashable]) -> LabelIds:
    """Where each name stands among others, or NO_TAG; then a last NO_TAG, which that id picks."""
    places = {name: index for index, name in enumerate(among)}
    found = [places.get(name, NO_TAG) for name in names]
    return np.array([*found, NO_TAG], np.int32)
