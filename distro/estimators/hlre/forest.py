"""Trees as the concepts and the queries of HLRE."""

from collections.abc import Sequence

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.core.targets import OFF, Target
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.trees import leaves

_LONGEST_NAME = 79


class Forest:
    """Some trees of one valence. The concepts are the words, then the distinct inner nodes.

    Attributes:
        children: (nodes, valence) concept ids. A node comes after its children.
        size: The number of concepts.
    """

    def __init__(self, trees: Sequence[BracketedTree]) -> None:
        self.trees = trees
        self.words = list(dict.fromkeys(word for tree in trees for word in leaves(tree)))
        word_ids = {word: index for index, word in enumerate(self.words)}
        node_ids: dict[tuple[int, ...], int] = {}  # By their children's.

        def number(tree: BracketedTree) -> int:
            if isinstance(tree, str):
                return word_ids[tree]
            children = tuple(map(number, tree))
            return node_ids.setdefault(children, len(word_ids) + len(node_ids))

        for tree in trees:
            number(tree)
        self.children = np.array(list(node_ids), np.int32)
        self.valence = self.children.shape[1]
        self.size = len(word_ids) + len(node_ids)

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
        nodes = np.arange(len(self.words), self.size)
        parents = np.full((self.children.size, self.valence), OFF)
        parents[:, 0] = nodes.repeat(self.valence)
        reconstructors = np.tile(np.arange(self.valence), len(nodes))
        columns = {
            "concept": np.concatenate([self.children, parents]),
            "relation": np.concatenate([np.zeros_like(nodes), reconstructors]),
        }
        answers = np.concatenate([nodes, self.children.ravel()])
        ones = np.ones(len(answers), np.int64)
        batch = Batch(ones, columns=columns)
        batch.target = Target(answers[None], counts=ones)
        return batch
