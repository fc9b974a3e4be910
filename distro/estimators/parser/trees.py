"""Trees end to end as flat arrays, from and to lists and TokenLists, and their scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.datasets import token_lists
from distrolearn.features.arcs.nodes import coarse
from distrolearn.features.tags import Tags
from distrolearn.inference.tree.arcs import is_tree


class Trees(NamedTuple):
    """Each word's tag, head and relation. A head counts words from 1, and 0 is the root."""

    tags: Tags
    heads: Array
    relations: Tags

    @classmethod
    def from_lists(cls, y: Any, lengths: Array) -> "Trees":
        """From a list of (tag, head, relation) for each sentence, which must be a tree."""
        if isinstance(y, Trees):
            return y
        rows, owners = targets.flatten(y, lengths), np.arange(len(lengths)).repeat(lengths)
        for word, row in enumerate(rows):
            match row:
                case (str(), int() | np.integer() as head, str()) if 0 <= head <= len(rows):
                    continue
            raise ValueError(
                f"sentence {owners[word]} of y holds {row!r:.60}, not a (tag, head, relation) "
                'such as ("NOUN", 2, "nsubj")'
            )
        heads = np.array([row[1] for row in rows], np.int64)
        for sentence in np.flatnonzero(~is_tree(heads, lengths))[:1]:
            raise ValueError(
                f"sentence {sentence} of y is not a tree: its heads must count words from 1 and "
                f"lead to one word with head 0, but are {heads[owners == sentence].tolist()!s:.80}"
            )
        whole = np.array([len(rows)])
        tags, relations = (Tags.from_lists([[r[at] for r in rows]], whole, None) for at in (0, 2))
        return cls(tags, heads, relations)

    def to_lists(self, lengths: Array) -> list[list[tuple[str, int, str]]]:
        """Undo `from_lists`."""
        rows = zip(spelled(self.tags), self.heads.tolist(), spelled(self.relations), strict=True)
        return split_by_lengths(list(rows), lengths)

    def columns(self, label: str | int | None) -> dict[str, Tags]:
        """The columns of CoNLL-U to fill. Of joined tags, only the first part is written."""
        first, joined, _ = str(label or "upos+feats").partition("+")
        tags = Tags(list(map(coarse, self.tags.names)), self.tags.ids) if joined else self.tags
        heads = Tags(list(map(str, range(self.heads.max(initial=0) + 1))), self.heads)
        return {first: tags, "head": heads, "deprel": self.relations}


def spelled(tags: Tags) -> list[Any]:
    """The name of each word's tag."""
    names: list[Any] = np.array(tags.names, object)[tags.ids].tolist()
    return names


def agree(one: Tags, other: Tags) -> Array:
    """(words,) booleans: whether the two have the same name."""
    numbers = {name: number for number, name in enumerate([*one.names, *other.names])}
    left, right = (np.array([numbers[name] for name in t.names], int)[t.ids] for t in (one, other))
    same: Array = left == right
    return same


def attached(heads: Array, relations: Tags, gold_heads: Array, gold_relations: Tags) -> Array:
    """(words,) booleans behind LAS. As in the UD scorer, a relation's subtype does not count."""
    universal = (
        Tags([name.partition(":")[0] for name in own.names], own.ids)
        for own in (relations, gold_relations)
    )
    right: Array = (heads == gold_heads) & agree(*universal)
    return right


def trees_of(X: Sequence[Any], label: str | int | None) -> list[list[tuple[str, Any, str]]]:
    """The trees that TokenLists hold."""
    specs = str(label or "upos+feats"), "head", "deprel"
    return [
        [(tag, int(h) if h.isdecimal() else h, name) for tag, h, name in zip(*rows, strict=True)]
        for rows in zip(*(token_lists.values_of(X, spec) for spec in specs), strict=True)
    ]


def filled(X: Sequence[Any], trees: Trees, lengths: Array, label: str | int | None) -> list[Any]:
    """Copies of TokenLists with these trees in them."""
    for spec, column in trees.columns(label).items():
        values = trees.heads.tolist() if spec == "head" else spelled(column)
        X = token_lists.filled(X, spec, split_by_lengths(values, lengths))
    return list(X)
