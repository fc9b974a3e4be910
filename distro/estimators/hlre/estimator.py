"""Hierarchical LRE: a fixed-width code for each tree (Paccanaro and Hinton, section 3)."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import FloatArray
from distrolearn.base.validation import Number, Whole, settled
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, BracketedTree
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build, defaults
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.generation import generate
from distrolearn.estimators.hlre.restarts import best_restart
from distrolearn.estimators.hlre.trees import END, as_tree, as_trees, from_pairs, nodes, to_pairs
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model

_DEPTH = Number(1, MAX_TREE_DEPTH)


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
        verbose: Print a line for each epoch, or with several restarts for each of those.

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
        dim: int | Literal["auto"] = defaults.DIM,
        lists: bool | None = None,
        alpha: float | None = None,
        decay: float | None = None,
        polish: bool = defaults.POLISH,
        restarts: int | None = None,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.lists = lists
        self.alpha = alpha
        self.decay = decay
        self.polish = polish
        self.restarts = restarts
        self.seed = seed
        self.verbose = verbose

    @property
    def holds_lists_(self) -> bool:
        """Whether the trained model reads each tuple as a list."""
        return END in self.words_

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
        settings = settled(self, build.RANGES)
        trees = as_trees(X)
        held_out = [] if dev is None else as_trees(dev, "dev")
        if _are_lists(trees, settings.lists):
            trees = [to_pairs(tree) for tree in trees]
            held_out = [to_pairs(tree) for tree in held_out]
        forest = Forest(trees)
        rounds = build.rounds(forest, settings.get_params())
        restarts = sum(own.restarts for own in rounds)
        with Fitting(monitor, restarts=restarts, verbose=self.verbose) as fitting:
            best = best_restart(
                fitting, forest, held_out, rounds, polish=settings.polish, seed=settings.seed
            )
            self.model_ = best.model
            self.stops_ = best.stops
            self.words_ = forest.words
        return self

    def encode(self, tree: Any) -> FloatArray:
        """The tree's code: (dimension,)."""
        return self._codec().encode(self._as_held(as_tree(tree))).code

    def decode(self, code: ArrayLike, *, max_depth: int = MAX_TREE_DEPTH) -> BracketedTree:
        """The tree that a code unfolds to. At `max_depth`, each child is its nearest word."""
        codec = self._codec()
        code = np.asarray(code, np.float64)
        if code.shape != (codec.dimension,) or not np.isfinite(code).all():
            raise ValueError(f"a code is {codec.dimension} finite numbers, not {code!r:.60}")
        max_depth = _DEPTH.check("max_depth", max_depth)
        return self._as_given(codec.decode(code, self.stops_, max_depth))

    def is_well_formed(self, tree: Any, *, tolerance: float = defaults.TOLERANCE) -> bool:
        """Whether each merge in the tree gives its children back, to within the tolerance."""
        error = self._codec().encode(self._as_held(as_tree(tree))).error
        return bool(error <= tolerance)

    def generate(
        self, max_words: int, *, tolerance: float = defaults.TOLERANCE
    ) -> Iterator[BracketedTree]:
        """Every well-formed tree of up to `max_words` words, the smallest first.

        The end of a list counts as a word.
        """
        max_words = Whole(0).check("max_words", max_words)
        for tree in generate(self._codec(), max_words, tolerance):
            if not self.holds_lists_ or _is_whole_list(tree):
                yield self._as_given(tree)

    def predict(self, X: Any) -> list[BracketedTree]:
        """Each tree as decoded from its code, to a little below its own depth at most."""
        codec = self._codec()
        decoded = [codec.round_trip(self._as_held(tree), self.stops_) for tree in as_trees(X)]
        return self._joinable([self._as_given(tree) for tree in decoded])

    def score(self, X: Any, y: None = None) -> Score:
        """The share of the trees that decode to themselves."""
        trees = as_trees(X)
        pairs = zip(self.predict(trees), trees, strict=True)
        right = sum(decoded == tree for decoded, tree in pairs)
        return Score(right / max(len(trees), 1), "accuracy")

    def vectors(self) -> FloatArray:
        """The words' vectors: (words, dimension)."""
        return self._codec().vectors.copy()

    def __post_load__(self) -> None:
        super().__post_load__()
        codec = self._codec()
        if not self.words_ or not all(isinstance(word, str) for word in self.words_):
            raise ValueError("it has no words")
        if len(codec.vectors) != len(self.words_):
            raise ValueError("its vectors are not those of its words")
        if not isinstance(self.stops_, Abstention) or len(self.stops_.radii) != codec.valence:
            raise ValueError("it lacks a stopping rule for each child")

    def _codec(self) -> Codec:
        self.check_fitted()
        return Codec(self.words_, self.model_)

    def _as_held(self, tree: BracketedTree) -> BracketedTree:
        return to_pairs(tree) if self.holds_lists_ else tree

    def _as_given(self, tree: BracketedTree) -> BracketedTree:
        return from_pairs(tree) if self.holds_lists_ else tree


def _are_lists(trees: Sequence[BracketedTree], lists: bool | None) -> bool:
    """Whether to learn these trees as lists, given that setting."""
    inner_nodes = [node for tree in trees for node in nodes(tree) if not isinstance(node, str)]
    valences = set(map(len, inner_nodes))
    if not valences:
        raise ValueError("there is nothing to train on: X has no trees")
    only_as_lists = len(valences) > 1 or valences == {1}
    if only_as_lists and lists is False:
        raise ValueError(f"nodes have {sorted(valences)} children, so they can only be lists")
    return only_as_lists or bool(lists)


def _is_whole_list(pairs: BracketedTree) -> bool:
    """Whether a user could have given the list that these pairs stand for."""
    try:
        return to_pairs(as_tree(from_pairs(pairs))) == pairs
    except ValueError:
        return False
