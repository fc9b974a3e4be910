"""Hierarchical LRE: a fixed-width code for each tree (Paccanaro and Hinton, section 3)."""

from collections.abc import Iterator, Mapping, Sequence
from operator import eq
from types import MappingProxyType
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import FloatArray, Report
from distrolearn.base.validation import Number, Whole, settled
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, BracketedTree
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build, defaults
from distrolearn.estimators.hlre.closed_form import Solution, solve
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.generation import generate
from distrolearn.estimators.hlre.restarts import best_restart
from distrolearn.estimators.hlre.tightest import tightest
from distrolearn.estimators.hlre.trees import (
    END,
    RARE,
    as_tree,
    as_trees,
    common_words,
    from_pairs,
    nodes,
    to_pairs,
    with_only,
)
from distrolearn.estimators.hlre.word_classes import word_classes
from distrolearn.estimators.relational import given_settings
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model

_DEPTH = Number(1, MAX_TREE_DEPTH)
# A codec takes time in the size of the vocabulary to make, and is no part of what is saved.
_CODECS: WeakKeyDictionary[Model, Codec] = WeakKeyDictionary()


class HLRE(Estimator):
    """Learns vectors for words, and matrices that fold a tree into one vector and unfold it.

    A tree is a word, or a tuple of trees. Settings that are None follow the dimension.

    Args:
        dim: The length of a code. "auto" raises it until the training trees are held exactly, to
            512 at most.
        optimiser: "lbfgs", "exact" for the closed form, or "adam" for minibatches of trees. "auto"
            takes the first for a small grammar, and otherwise the second.
        word_classes: In the closed form, how many kinds of word `is_well_formed` tells apart.
            "auto" takes the number that rejects most, at next to no cost in held-out trees.
        min_count: Words that occur less often in training all become "<rare>". A model that has
            that word reads every unknown one as it, where any other refuses them.
        lists: Read each tuple as a list of any length. By default, only if their lengths differ.
        alpha: The floor to which α is annealed from 1.
        decay: Adds this times the squared norm of all weights to the summed loss.
        polish: End L-BFGS with least squares, at α = 0 and with no decay.
        restarts: Runs of gradient steps to make at each dimension.
        verbose: Print a line for each epoch, or with several restarts for each of those.

    Attributes:
        words_: The vocabulary, in the order of `vectors`.
        stops_: The rule that tells a decoded word from a subtree.
        word_classes_: The number of classes of words, or None if gradient steps made the model.
        chosen_: What training took for the settings of its optimiser, by name.
    """

    model_: Model
    words_: list[str]
    stops_: Abstention
    word_classes_: int | None = None
    chosen_: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        *,
        dim: int | Literal["auto"] = defaults.DIM,
        optimiser: str = defaults.OPTIMISER,
        word_classes: int | Literal["auto"] = defaults.WORD_CLASSES,
        min_count: int = defaults.MIN_COUNT,
        lists: bool | None = None,
        alpha: float | None = None,
        decay: float | None = None,
        polish: bool = defaults.POLISH,
        restarts: int | None = None,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.optimiser = optimiser
        self.word_classes = word_classes
        self.min_count = min_count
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
        """Learn from trees. `dev`, a list of further trees, helps to pick a restart, or classes."""
        if y is not None or sample_weight is not None:
            raise ValueError("HLRE learns to hold each tree of X exactly: it takes no y or weights")
        settings = settled(self, build.RANGES)
        trees = as_trees(X)
        held_out = [] if dev is None else as_trees(dev, "dev")
        if settings.min_count > 1:
            words = common_words(trees, settings.min_count)
            trees = [with_only(words, tree) for tree in trees]
            held_out = [with_only(words, tree) for tree in held_out]
        if _are_lists(trees, settings.lists):
            trees = [to_pairs(tree) for tree in trees]
            held_out = [to_pairs(tree) for tree in held_out]
        forest = Forest(trees)
        optimisers = build.optimisers(forest, settings.get_params())
        rounds = build.rounds(forest, settings.get_params(), optimisers[0])
        restarts = sum(own.restarts for own in rounds)
        with Fitting(monitor, restarts=max(restarts, 1), verbose=self.verbose) as fitting:
            is_held = False
            if rounds:
                best = best_restart(
                    fitting, forest, held_out, rounds, polish=settings.polish, seed=settings.seed
                )
                self._keep(forest, best.model, best.stops, _as_settings(best.settings))
                is_held = not best.faults.lost
            if "exact" in optimisers and not is_held and not fitting.is_interrupted:
                progress = Monitor() if rounds else fitting.preliminary(1.0)
                model, stops, classes = _in_closed_form(forest, held_out, settings, progress)
                self._keep(forest, model, stops, {"optimiser": "exact", "word_classes": classes})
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
        decoded: list[BracketedTree] = []
        for forest in self._forests(as_trees(X)):
            decoded += codec.round_trips(forest, self.stops_)
        return self._joinable([self._as_given(tree) for tree in decoded])

    def score(self, X: Any, y: None = None) -> Score:
        """The share of the trees that decode to themselves."""
        return Score(self.evaluate(X)["accuracy"], "accuracy")

    def evaluate(self, X: Any) -> Report:
        """The number of `trees`, and the shares that decode (`accuracy`) and are `well_formed`."""
        codec = self._codec()
        trees = as_trees(X)
        decoded = 0
        well_formed = 0
        for forest in self._forests(trees):
            decoded += int(codec.are_decoded(forest, self.stops_).sum())
            well_formed += int(codec.are_well_formed(forest, defaults.TOLERANCE).sum())
        if self.holds_lists_ and decoded < len(trees):
            # Wrong pairs may yet read as the right list.
            decoded = sum(map(eq, self.predict(trees), map(self._in_known_words, trees)))
        total = max(len(trees), 1)
        return {
            "accuracy": decoded / total,
            "well_formed": well_formed / total,
            "trees": len(trees),
        }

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

    def _keep(self, forest: Forest, model: Model, stops: Abstention, chosen: Report) -> None:
        self.model_ = model
        self.stops_ = stops
        self.words_ = forest.words
        self.word_classes_ = chosen.get("word_classes")
        self.chosen_ = chosen

    def _codec(self) -> Codec:
        self.check_fitted()
        if self.model_ not in _CODECS:
            _CODECS[self.model_] = Codec(self.words_, self.model_)
        return _CODECS[self.model_]

    def _forests(self, trees: Sequence[BracketedTree]) -> Iterator[Forest]:
        return self._codec().forests([self._as_held(tree) for tree in trees])

    def _in_known_words(self, tree: BracketedTree) -> BracketedTree:
        known = self._codec().ids
        return with_only(known, tree) if RARE in known else tree

    def _as_held(self, tree: BracketedTree) -> BracketedTree:
        tree = self._in_known_words(tree)
        return to_pairs(tree) if self.holds_lists_ else tree

    def _as_given(self, tree: BracketedTree) -> BracketedTree:
        return from_pairs(tree) if self.holds_lists_ else tree


def _as_settings(kept: defaults.Round) -> Report:
    return {
        "optimiser": kept.optimiser,
        "alpha": kept.alpha,
        "decay": {"vectors": kept.vector_decay, "matrices": kept.matrix_decay},
        "restarts": kept.restarts,
    }


def _in_closed_form(
    forest: Forest, dev: Sequence[BracketedTree], settings: HLRE, monitor: Monitor
) -> Solution:
    given = given_settings(settings.get_params())
    if "word_classes" in given:
        return solve(forest, word_classes(forest, given["word_classes"]), given.get("dim"))
    return tightest(forest, dev, given.get("dim"), settings.seed, monitor)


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
