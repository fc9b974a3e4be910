"""Trees as the concepts and the queries of HLRE."""

from collections.abc import Iterator, Sequence

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.targets import OFF, Target
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.trees import leaves, nodes

_LONGEST_NAME = 79
_NODES_IN_A_MINIBATCH = 1024


class Forest:
    """Some trees of one valence. The concepts are the words, then the distinct inner nodes.

    Args:
        words: The vocabulary, if it is not just that of these trees.

    Attributes:
        children: (nodes, valence) concept ids. A node comes after its children.
        roots: (trees,) concept ids.
        size: The number of concepts.
    """

    def __init__(self, trees: Sequence[BracketedTree], words: Sequence[str] = ()) -> None:
        self.trees = trees
        self.words = list(words or dict.fromkeys(word for tree in trees for word in leaves(tree)))
        word_ids = {word: index for index, word in enumerate(self.words)}
        node_ids: dict[tuple[int, ...], int] = {}  # By their children's.

        def number(tree: BracketedTree) -> int:
            if isinstance(tree, str):
                return word_ids[tree]
            children = tuple(map(number, tree))
            return node_ids.setdefault(children, len(word_ids) + len(node_ids))

        self.roots = np.array([number(tree) for tree in trees])
        self.children = np.array(list(node_ids), np.int32)
        self.valence = self.children.shape[1]
        self.size = len(word_ids) + len(node_ids)

    def readable(self, trees: Sequence[BracketedTree]) -> list[BracketedTree]:
        """Those of some other trees that have only this forest's words and valence."""
        words = set(self.words)

        def is_known(node: BracketedTree) -> bool:
            return node in words if isinstance(node, str) else len(node) == self.valence

        return [tree for tree in trees if all(map(is_known, nodes(tree)))]

    def bottom_up(self) -> Iterator[IntArray]:
        """Minibatches of rows of `children`, each of which needs only the earlier ones."""
        heights = [0] * len(self.words)
        for children in self.children.tolist():
            heights.append(1 + max(heights[child] for child in children))
        of_nodes = np.array(heights[len(self.words) :])
        return in_minibatches(of_nodes.argsort(kind="stable"), of_nodes)

    def names(self) -> list[str]:
        """A name for each concept: its tree, or its number if that is long or ambiguous."""
        names = list(self.words)
        taken = set(names)
        for children in self.children.tolist():
            name = f"({' '.join(names[child] for child in children)})"
            if len(name) > _LONGEST_NAME or name in taken:
                name = f"(#{len(names)})"
            names.append(name)
            taken.add(name)
        return names

    def examples(self) -> Batch:
        """A node `p` over `l` and `r` gives `([l; r], C, p)`, `(p, R₁, l)` and `(p, R₂, r)`.

        All the queries of `C` come first. They have no relation, and are given the first.
        """
        inner = np.arange(len(self.words), self.size)
        parents = np.full((self.children.size, self.valence), OFF)
        parents[:, 0] = inner.repeat(self.valence)
        reconstructors = np.tile(np.arange(self.valence), len(inner))
        columns = {
            "concept": np.concatenate([self.children, parents]),
            "relation": np.concatenate([np.zeros_like(inner), reconstructors]),
        }
        answers = np.concatenate([inner, self.children.ravel()])
        ones = np.ones(len(answers), np.int64)
        batch = Batch(ones, columns=columns)
        batch.target = Target(answers[None], counts=ones)
        return batch


def in_minibatches(order: IntArray, groups: IntArray) -> Iterator[IntArray]:
    """The indices of `order`, cut wherever their group changes, and to a bounded length."""
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        for start in range(0, len(group), _NODES_IN_A_MINIBATCH):
            yield group[start : start + _NODES_IN_A_MINIBATCH]
