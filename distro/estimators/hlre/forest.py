"""Trees as the concepts and queries of HLRE, and lists as trees."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.batch_arguments import Answers
from distrolearn.core.targets import OFF
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, Tree
from distrolearn.estimators.lre.facts import composed

END = "()"
"""The word that ends a list. No tree can hold it."""


class Forest:
    """Some trees of one valence. The concepts are the words, then the distinct inner nodes.

    Attributes:
        children: (nodes, valence) concept ids.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees = trees
        self.words = list(dict.fromkeys(word for tree in trees for word in leaves(tree)))
        ids: dict[Any, int] = {word: index for index, word in enumerate(self.words)}

        def number(tree: Tree) -> int:
            key = tree if isinstance(tree, str) else tuple(map(number, tree))
            return ids.setdefault(key, len(ids))

        for tree in trees:
            number(tree)
        self.size = len(ids)
        self.children = np.array(list(ids)[len(self.words) :], np.int32)

    def names(self) -> list[str]:
        """A name for each concept: its tree, or its number if that is long or ambiguous."""
        names = dict.fromkeys(self.words)
        for children in self.children.tolist():
            known = list(names)
            name = f"({' '.join(known[child] for child in children)})"
            names[name if len(name) < 80 and name not in names else f"(#{len(names)})"] = None
        return list(names)

    def examples(self) -> Batch:
        """A node `p` over `l` and `r` gives `([l; r], C, p)`, `(p, R₁, l)`, `(p, R₂, r)`."""
        count, valence = self.children.shape
        nodes = np.arange(len(self.words), self.size)
        parents = np.full((count * valence, valence), OFF)
        parents[:, 0] = nodes.repeat(valence)
        columns = {
            "concept": np.vstack([self.children, parents]),
            "relation": np.r_[np.zeros(count, np.int64), np.tile(np.arange(valence), count)],
        }
        ones = np.ones(count * (valence + 1), np.int64)
        answers = Answers(ones, np.r_[nodes, self.children.ravel()])
        return Batch(ones, columns=columns, answers=answers)

    def codes(self, words: Array, compressor: Array) -> Array:
        """(concepts, d): the words' vectors, then what the compressor makes of each node."""
        codes = np.vstack([words, np.empty((len(self.children), words.shape[1]))])
        for node, children in enumerate(self.children, len(words)):
            codes[node] = compressor @ codes[children].ravel()
        return codes


def as_tree(tree: Any, depth: int = 0) -> Tree:
    """Nested tuples of words in composed form, from tuples or lists."""
    if isinstance(tree, str) and tree != END:
        return composed(tree)
    if not isinstance(tree, tuple | list) or not tree:
        raise ValueError(f"found {tree!r:.40} in a tree; expected a word, or a tuple of trees")
    if depth >= MAX_TREE_DEPTH:
        raise ValueError(f"a tree is deeper than the limit of {MAX_TREE_DEPTH}; split it")
    return tuple([as_tree(child, depth + 1) for child in tree])


def nodes(tree: Tree) -> Iterator[Tree]:
    """The tree and all its subtrees, from the left."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, str):
            pending += reversed(node)


def leaves(tree: Tree) -> list[str]:
    """The tree's words."""
    return [node for node in nodes(tree) if isinstance(node, str)]


def depth_of(tree: Tree) -> int:
    """The number of merges above the deepest word."""
    return 0 if isinstance(tree, str) else 1 + max(map(depth_of, tree))


def to_pairs(tree: Tree, depth: int = 0) -> Tree:
    """Each list as pairs of an item and the rest: `(a b)` becomes `(a (b END))`."""
    if isinstance(tree, str):
        return tree
    if depth + len(tree) > MAX_TREE_DEPTH:
        raise ValueError(f"a list is longer than the limit of {MAX_TREE_DEPTH} items; split it")
    pairs: Tree = END
    for index in reversed(range(len(tree))):
        pairs = (to_pairs(tree[index], depth + index + 1), pairs)
    return pairs


def from_pairs(tree: Tree) -> Tree:
    """Undo `to_pairs`. What is not made of whole lists loses or gains an `END`."""
    if isinstance(tree, str):
        return () if tree == END else tree
    items = []
    while not isinstance(tree, str):
        items.append(from_pairs(tree[0]))
        tree = tree[1]
    return tuple(items if tree == END else [*items, tree])
