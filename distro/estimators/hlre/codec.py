"""What a trained HLRE does: encode trees as vectors, and decode vectors as trees."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, BracketedTree
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.trees import depth_of, nodes
from distrolearn.estimators.names import unknown_name
from distrolearn.learning.abstention import DONT_KNOW, Abstention, maximise_f
from distrolearn.model import Model
from distrolearn.parts.compose import Compose
from distrolearn.parts.relation import Relation

# A vector that is no tree's code may never reach a word, and would double its nodes at each level.
_MOST_NODES = 10_000
_SPARE_DEPTH = 2  # In a round trip the limit on depth is loose, so that it gives no help.

# These bound the memory that a large forest takes.
_TREES_AT_ONCE = 256
_MOST_DISTANCES = 1 << 20


class Encoded(NamedTuple):
    """A tree's `code`, and the largest `error` of reconstruction among its merges."""

    code: FloatArray
    error: float


class Codec:
    """A model's words, with the maps of its two parts.

    Attributes:
        ids: Each word's row of `vectors`.
        vectors: (words, dimension).
        compressor: `C`, from a node's children, end to end, to its code.
        reconstructors: Each `Rᵢ`, from a node's code to one child.
    """

    def __init__(self, words: Sequence[str], model: Model) -> None:
        match model.parts:
            case [Compose() as compose, Relation() as relation]:
                self.compressor = compose.maps(model.weights_of(compose))
                # The relations are one-hot, so they are their own basis.
                self.reconstructors = relation.maps(model.weights_of(relation))
            case _:
                raise ValueError("its parts are not a compressor and its reconstructors")
        self.words = words
        self.vectors = model.vectors("concept")[: len(words)]
        self.valence = len(self.reconstructors.matrices)
        self.dimension = self.vectors.shape[1]
        self.ids = {word: index for index, word in enumerate(words)}
        self._used_by_words = self.vectors.any(0)  # In the closed form, only the first few are.
        self._word_components = self.vectors[:, self._used_by_words]
        self._word_squares = np.vecdot(self.vectors, self.vectors)

    def compress(self, children: FloatArray) -> FloatArray:
        """The code of a node's children (valence · dimension,), or of several in rows."""
        codes: FloatArray = self.compressor.images(children)[0]
        return codes

    def check(self, tree: BracketedTree) -> None:
        """Refuse a tree that has no code."""
        for node in nodes(tree):
            if isinstance(node, str):
                if node not in self.ids:
                    raise unknown_name("word", node, self.words)
            elif len(node) != self.valence:
                raise ValueError(
                    f"a node has {len(node)} children, where all had {self.valence} in training"
                )

    def encode(self, tree: BracketedTree) -> Encoded:
        """Fold a tree from its words up."""
        self.check(tree)
        return self._fold(tree)

    def _fold(self, tree: BracketedTree) -> Encoded:
        if isinstance(tree, str):
            return Encoded(self.vectors[self.ids[tree]].copy(), 0.0)
        codes, errors = zip(*map(self._fold, tree), strict=True)
        children = np.concatenate(codes)
        code = self.compress(children)
        difference = self.reconstructors.images(code).ravel() - children
        return Encoded(code, max(math.sqrt(difference.dot(difference)), *errors))

    def decode(self, code: FloatArray, stops: Abstention, depth: int) -> BracketedTree:
        """Unfold a code, until a word is more probable than "not a word" or `depth` is used up."""
        unfolded = 0

        def unfold(code: FloatArray, depth: int) -> BracketedTree:
            nonlocal unfolded
            unfolded += 1
            codes = self.reconstructors.images(code)
            children: list[BracketedTree] = []
            for index, distances in enumerate(self._distances(codes)):
                nearest = distances.argmin()
                is_word = distances[nearest] < stops.radii[index]
                if is_word or depth <= 1 or unfolded >= _MOST_NODES:
                    children.append(self.words[nearest])
                else:
                    children.append(unfold(codes[index], depth - 1))
            return tuple(children)

        with np.errstate(over="ignore", invalid="ignore"):
            return unfold(code, depth)

    def forests(self, trees: Sequence[BracketedTree]) -> Iterator[Forest]:
        """The trees, checked, a few at a time."""
        for start in range(0, len(trees), _TREES_AT_ONCE):
            some = trees[start : start + _TREES_AT_ONCE]
            for tree in some:
                self.check(tree)
            yield Forest(some, self.words)

    def round_trips(self, forest: Forest, stops: Abstention) -> list[BracketedTree]:
        """Each tree as decoded from its code."""
        codes, _ = self.encode_all(forest)
        return [
            self.decode(code, stops, min(depth_of(tree) + _SPARE_DEPTH, MAX_TREE_DEPTH))
            for tree, code in zip(forest.trees, codes[forest.roots], strict=True)
        ]

    def encode_all(self, forest: Forest) -> tuple[FloatArray, FloatArray]:
        """`encode` for each concept of a forest: codes (concepts, dimension), errors (concepts,).

        A node's code is what its words fold to, which is not the vector that it learned.
        """
        word_count = len(self.words)
        codes = np.empty((forest.size, self.dimension))
        codes[:word_count] = self.vectors
        errors = np.zeros(forest.size)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in forest.bottom_up():
                child_ids = forest.children[rows]
                children = codes[child_ids].reshape(len(rows), -1)
                merged = self.compress(children)
                difference = np.hstack(list(self.reconstructors.images(merged))) - children
                own_errors = np.linalg.norm(difference, axis=1)
                codes[word_count + rows] = merged
                errors[word_count + rows] = np.maximum(own_errors, errors[child_ids].max(1))
        return codes, errors

    def are_well_formed(self, forest: Forest, tolerance: float) -> BoolArray:
        """(trees,): whether each of a forest's has no error above the tolerance."""
        _, errors = self.encode_all(forest)
        are_within: BoolArray = errors[forest.roots] <= tolerance
        return are_within

    def are_decoded(self, forest: Forest, stops: Abstention) -> BoolArray:
        """(trees,): whether `round_trips` gives each back.

        It unfolds many at once, and only as far as the true tree goes. So its time is linear in the
        nodes, where a wrong code could unfold to far more.
        """
        word_count = len(self.words)
        all_codes, _ = self.encode_all(forest)
        is_right = np.ones(len(forest.roots), bool)
        for start in range(0, len(is_right), _TREES_AT_ONCE):
            trees = np.arange(start, min(start + _TREES_AT_ONCE, len(is_right)))
            parents = forest.roots[trees]
            codes = all_codes[parents]
            while len(parents):
                children = forest.children[parents - word_count].T  # (valence, parents)
                images = self.reconstructors.images(codes)
                nearest, distances = self._nearest_words(images)
                is_word = distances < stops.radii[:, None]
                agrees = np.where(is_word, nearest == children, children >= word_count)
                is_right[trees[~agrees.all(0)]] = False
                unfolds = ~is_word & is_right[trees]
                trees = np.broadcast_to(trees, unfolds.shape)[unfolds]
                parents = children[unfolds]
                codes = images[unfolds]
        return is_right

    def fit_stops(self, forest: Forest) -> Abstention:
        """Maximise F for each `Rᵢ`, with Gaussians on the words and "don't know" for a subtree.

        F has two parameters, so of a large forest an even sample of the nodes is enough.
        """
        word_count = len(self.words)
        codes, _ = self.encode_all(forest)
        stride = math.ceil(len(forest.children) * word_count / _MOST_DISTANCES)
        reconstructed = self.reconstructors.images(codes[word_count::stride])
        sharpness = np.empty(self.valence)
        radii = np.empty(self.valence)
        for index, children in enumerate(forest.children[::stride].T):
            answers = np.where(children < word_count, children, DONT_KNOW)
            distances = self._distances(reconstructed[index])
            sharpness[index], radii[index] = fit_stop(distances, answers)
        return Abstention(sharpness, radii)

    def closest_words(self) -> float:
        """The least distance between two words."""
        from scipy.spatial import KDTree

        distances, _ = KDTree(self.vectors).query(self.vectors, k=[2])  # The first is itself.
        return float(np.min(distances))

    def _nearest_words(self, codes: FloatArray) -> tuple[IntArray, FloatArray]:
        """For codes (..., dimension), each one's nearest word and its squared distance."""
        rows = codes.reshape(-1, self.dimension)
        nearest = np.empty(len(rows), np.int64)
        least = np.empty(len(rows))
        step = max(_MOST_DISTANCES // len(self.words), 1)
        for start in range(0, len(rows), step):
            distances = self._distances(rows[start : start + step])
            nearest[start : start + step] = distances.argmin(1)
            least[start : start + step] = distances.min(1)
        return nearest.reshape(codes.shape[:-1]), least.reshape(codes.shape[:-1])

    def _distances(self, codes: FloatArray) -> FloatArray:
        """(codes, words), squared."""
        squares = np.vecdot(codes, codes)[:, None] + self._word_squares
        products = codes[:, self._used_by_words] @ self._word_components.T
        distances: FloatArray = np.maximum(squares - 2 * products, 0)
        return distances


def fit_stop(distances: FloatArray, answers: IntArray) -> tuple[float, float]:
    """The `1/2σ²` and `r²` that tell words from subtrees.

    Args:
        distances: (nodes, words), squared.
        answers: (nodes,): each node's word, or `DONT_KNOW` for a subtree.
    """
    node_count, word_count = distances.shape
    targets = np.zeros((node_count, word_count + 1))
    targets[np.arange(node_count), answers] = 1
    return maximise_f(distances, targets)
