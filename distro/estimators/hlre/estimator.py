"""Hierarchical LRE: a fixed-width code for each tree (Paccanaro and Hinton, section 3)."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from distrolearn.base.types import Array
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, Tree
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build as folding
from distrolearn.estimators.hlre.build import TOLERANCE
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import END, Forest, as_tree, from_pairs, nodes, to_pairs
from distrolearn.estimators.lre.build import given_settings
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model

if TYPE_CHECKING:
    pass


class HLRE(Estimator):
    """Learns vectors for words, and matrices that fold a tree into one vector and unfold it.

    A tree is a word, or a tuple of trees. Settings that are None follow the dimension.

    Args:
        dim: The length of a code. "auto" raises it until the training trees are held exactly.
        lists: Read each tuple as a list of any length. By default, only if their lengths differ.
        alpha: The floor to which α is annealed from 1.
        decay: Adds this times the squared norm of all weights to the summed loss.
        polish: End with least squares, at α = 0 and with no decay.
        restarts: Runs to make at each dimension.

    Attributes:
        words_: The vocabulary, in the order of `vectors`.
        stops_: The rule that tells a decoded word from a subtree.
    """

    model_: Model
    words_: list[str]
    stops_: Abstention

    def __init__(
        self,
        *,
        dim: int | Literal["auto"] = "auto",
        lists: bool | None = None,
        alpha: float | None = None,
        decay: float | None = None,
        polish: bool = True,
        restarts: int | None = None,
        seed: int = 0,
    ) -> None:
        self.dim, self.lists, self.alpha, self.decay = dim, lists, alpha, decay
        self.polish, self.restarts, self.seed = polish, restarts, seed

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        dev: Any = None,
        sample_weight: None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from trees. `dev`, a list of further trees, helps to pick among the restarts."""
        if y is not None or sample_weight is not None:
            raise ValueError("HLRE learns to hold each tree of X exactly: it takes no y or weights")
        given = given_settings(self.get_params())
        trees = _trees(X)
        valences = {len(n) for tree in trees for n in nodes(tree) if not isinstance(n, str)}
        if not valences:
            raise ValueError("there is nothing to train on: X has no trees")
        uneven = len(valences) > 1 or valences == {1}
        if uneven and self.lists is False:
            raise ValueError(f"nodes have {sorted(valences)} children, so they can only be lists")
        prepare = partial(_prepared, bool(uneven or self.lists))
        forest = Forest(list(map(prepare, trees)))
        held_out = [] if dev is None else list(map(prepare, _trees(dev, "dev")))
        rounds = folding.rounds(forest, given)
        with Fitting(monitor, restarts=sum(own.restarts for own in rounds)) as fitting:
            found = folding.search(forest, held_out, rounds, self.polish, self.seed, fitting)
            self.model_, self.stops_ = found
            self.words_ = forest.words
        return self

    def encode(self, tree: Any) -> Array:
        """The tree's code: (dimension,)."""
        return self._codec().encode(self._prepared(tree))[0]

    def decode(self, code: Any, *, max_depth: int = MAX_TREE_DEPTH) -> Tree:
        """The tree that a code unfolds to. At `max_depth`, each child is its nearest word."""
        codec, code = self._codec(), np.asarray(code, np.float64)
        if code.shape != (codec.dimension,) or not np.isfinite(code).all():
            raise ValueError(f"a code is {codec.dimension} finite numbers, not {code!r:.60}")
        if not 1 <= max_depth <= MAX_TREE_DEPTH:
            raise ValueError(f"max_depth must be from 1 to {MAX_TREE_DEPTH}, not {max_depth}")
        tree = codec.decode(code, self.stops_, max_depth)
        return from_pairs(tree) if END in self.words_ else tree

    def is_well_formed(self, tree: Any, *, tolerance: float = TOLERANCE) -> bool:
        """Whether each merge in the tree gives its children back, to within the tolerance."""
        return bool(self._codec().encode(self._prepared(tree))[1] <= tolerance)

    def generate(self, max_words: int, *, tolerance: float = TOLERANCE) -> Iterator[Tree]:
        """Every well-formed tree of up to `max_words` words, the smallest first.

        The end of a list counts as a word.
        """
        for tree in self._codec().generate(max_words, tolerance):
            if END not in self.words_:
                yield tree
                continue
            with suppress(ValueError):  # Pairs that are no whole lists.
                if self._prepared(lists := from_pairs(tree)) == tree:
                    yield lists

    def predict(self, X: Any) -> list[Tree]:
        """Each tree as decoded from its code, to a little below its own depth at most."""
        codec, found = self._codec(), []
        for tree in map(self._prepared, _trees(X)):
            decoded = folding.round_trip(codec, self.stops_, tree)
            found.append(from_pairs(decoded) if END in self.words_ else decoded)
        return found

    def score(self, X: Any, y: None = None) -> float:
        """The share of the trees that decode to themselves."""
        trees = _trees(X)
        return sum(a == b for a, b in zip(self.predict(trees), trees, strict=True)) / max(
            len(trees), 1
        )

    def vectors(self) -> Array:
        """The words' vectors: (words, dimension)."""
        return self._codec().vectors.copy()

    def _codec(self) -> Codec:
        self.check_fitted()
        return Codec(self.words_, self.model_)

    def _prepared(self, tree: Any) -> Tree:
        return _prepared(END in self.words_, as_tree(tree))

    def __post_load__(self) -> None:
        super().__post_load__()
        codec = self._codec()
        if not self.words_ or not all(isinstance(word, str) for word in self.words_):
            raise ValueError("it has no words")
        if codec.vectors.shape != (len(self.words_), codec.dimension):
            raise ValueError("its vectors are not those of its words")
        if not isinstance(self.stops_, Abstention) or len(self.stops_.radii) != codec.valence:
            raise ValueError("it lacks a stopping rule for each child")


def _prepared(lists: bool, tree: Tree) -> Tree:
    return to_pairs(tree) if lists else tree


def _trees(X: Any, name: str = "X") -> list[Tree]:
    if isinstance(X, str | bytes) or not isinstance(X, Iterable):
        raise ValueError(f"{name} must be a list of trees, not {X!r:.40}")
    trees = []
    for index, tree in enumerate(X):
        if isinstance(tree, str):
            raise ValueError(f"tree {index + 1} of {name} is the string {tree!r:.40}, not a tuple")
        trees.append(as_tree(tree))
    return trees
