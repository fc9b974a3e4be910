"""Trees end to end as flat arrays, from and to lists and TokenLists, and their scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.arrays import first_true, split_by_lengths
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.core.user_lists import flatten
from distrolearn.datasets import token_lists
from distrolearn.estimators.parser import defaults
from distrolearn.features.arcs.nodes import coarse
from distrolearn.features.tags import Tags, places_among
from distrolearn.inference.tree.arcs import is_tree

TreeList: TypeAlias = list[tuple[str, int, str]]
"""One tree as users write it: a (tag, head, relation) for each word."""


class Trees(NamedTuple):
    """Each word's tag, head and relation. A head counts words from 1, and 0 is the root."""

    tags: Tags
    heads: IntArray
    relations: Tags

    @classmethod
    def from_lists(cls, y: Any, lengths: IntArray) -> "Trees":
        """From a list of (tag, head, relation) for each sentence, which must be a tree."""
        if isinstance(y, Trees):
            return y
        rows = flatten(y, lengths)
        sentences = np.arange(len(lengths)).repeat(lengths)
        _check_rows(rows, sentences)
        heads = np.array([head for _, head, _ in rows], np.int64)
        _check_trees(heads, lengths, sentences)
        tags = _as_tags([tag for tag, _, _ in rows])
        relations = _as_tags([relation for _, _, relation in rows])
        return cls(tags, heads, relations)

    def to_lists(self, lengths: IntArray) -> list[TreeList]:
        """Undo `from_lists`."""
        rows = zip(_spelled(self.tags), self.heads.tolist(), _spelled(self.relations), strict=True)
        return split_by_lengths(list(rows), lengths)

    def tag_column(self, label: str | int | None) -> tuple[str, Tags]:
        """The column that tags are written to, and the tags. Of joined ones, the first part."""
        column, plus, _ = str(label or defaults.LABEL).partition("+")
        if not plus:
            return column, self.tags
        return column, Tags([coarse(name) for name in self.tags.names], self.tags.ids)


def agree(one: Tags, other: Tags) -> BoolArray:
    """(words,): whether the two have the same name."""
    names = [*one.names, *other.names]
    one_ids = places_among(one.names, names)[one.ids]
    other_ids = places_among(other.names, names)[other.ids]
    same: BoolArray = one_ids == other_ids
    return same


def attached(
    heads: IntArray, relations: Tags, gold_heads: IntArray, gold_relations: Tags
) -> BoolArray:
    """(words,): those that LAS counts. As in the UD scorer, a relation's subtype is ignored."""
    same_relation = agree(_without_subtypes(relations), _without_subtypes(gold_relations))
    right: BoolArray = (heads == gold_heads) & same_relation
    return right


def trees_of(X: Sequence[Any], label: str | int | None) -> list[list[tuple[str, int | str, str]]]:
    """The trees that TokenLists hold. A head that is no number is left for `from_lists` to name."""
    tags = token_lists.values_of(X, str(label or defaults.LABEL))
    heads = token_lists.values_of(X, "head")
    relations = token_lists.values_of(X, "deprel")
    found = []
    for own_tags, own_heads, own_relations in zip(tags, heads, relations, strict=True):
        numbers: list[int | str] = [int(head) if head.isdecimal() else head for head in own_heads]
        found.append(list(zip(own_tags, numbers, own_relations, strict=True)))
    return found


def filled(X: Sequence[Any], trees: Trees, lengths: IntArray, label: str | int | None) -> list[Any]:
    """Copies of TokenLists with these trees in them."""
    tag_spec, tags = trees.tag_column(label)
    columns: dict[str, list[Any]] = {
        tag_spec: _spelled(tags),
        "head": trees.heads.tolist(),
        "deprel": _spelled(trees.relations),
    }
    for spec, values in columns.items():
        X = token_lists.filled(X, spec, split_by_lengths(values, lengths))
    return list(X)


def _spelled(tags: Tags) -> list[str]:
    """The name of each word's tag."""
    names: list[str] = np.array(tags.names, object)[tags.ids].tolist()
    return names


def _as_tags(names: list[str]) -> Tags:
    return Tags.from_lists([names], np.array([len(names)]), None)


def _without_subtypes(relations: Tags) -> Tags:
    return Tags([name.partition(":")[0] for name in relations.names], relations.ids)


def _check_rows(rows: Sequence[object], sentences: IntArray) -> None:
    """The bound on a head is loose, and keeps it from overflowing. `_check_trees` does the rest."""
    for word, row in enumerate(rows):
        match row:
            case (str(), int() | np.integer() as head, str()) if 0 <= head <= len(rows):
                pass
            case _:
                raise ValueError(
                    f"sentence {sentences[word]} of y holds {row!r:.60}, not a "
                    '(tag, head, relation) such as ("NOUN", 2, "nsubj")'
                )


def _check_trees(heads: IntArray, lengths: IntArray, sentences: IntArray) -> None:
    sentence = first_true(~is_tree(heads, lengths))
    if sentence is not None:
        raise ValueError(
            f"sentence {sentence} of y is not a tree: its heads must count words from 1 and "
            f"lead to one word with head 0, but are {heads[sentences == sentence].tolist()!s:.80}"
        )
