"""What a trained HLRE does: encode trees as vectors, and decode vectors as trees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, BracketedTree
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.trees import depth_of
from distrolearn.estimators.names import unknown_name
from distrolearn.learning.abstention import DONT_KNOW, Abstention, maximise_f
from distrolearn.model import Model
from distrolearn.parts.compose import Compose
from distrolearn.parts.relation import Relation

# A vector that is no tree's code may never reach a word, and would double its nodes at each level.
_MOST_NODES = 10_000
_SPARE_DEPTH = 2  # In a round trip the limit on depth is loose, so that it gives no help.


class Encoded(NamedTuple):
    """A tree's `code`, and the largest `error` of reconstruction among its merges."""

    code: FloatArray
    error: float


class Codec:
    """A model's words, with the maps of its two parts.

    Attributes:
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
        self._ids = {word: index for index, word in enumerate(words)}

    def compress(self, children: FloatArray) -> FloatArray:
        """The code of a node's children (valence · dimension,), or of several in rows."""
        codes: FloatArray = self.compressor.images(children)[0]
        return codes

    def encode(self, tree: BracketedTree) -> Encoded:
        """Fold a tree from its words up."""
        if isinstance(tree, str):
            if tree not in self._ids:
                raise unknown_name("word", tree, self.words)
            return Encoded(self.vectors[self._ids[tree]].copy(), 0.0)
        if len(tree) != self.valence:
            raise ValueError(
                f"a node has {len(tree)} children, where all had {self.valence} in training"
            )
        codes, errors = zip(*map(self.encode, tree), strict=True)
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

    def round_trip(self, tree: BracketedTree, stops: Abstention) -> BracketedTree:
        """The tree as decoded from its code."""
        depth = min(depth_of(tree) + _SPARE_DEPTH, MAX_TREE_DEPTH)
        return self.decode(self.encode(tree).code, stops, depth)

    def fit_stops(self, forest: Forest) -> Abstention:
        """Maximise F for each `Rᵢ`, with Gaussians on the words and "don't know" for a subtree."""
        word_count = len(self.words)
        reconstructed = self.reconstructors.images(self._node_codes(forest))
        sharpness = np.empty(self.valence)
        radii = np.empty(self.valence)
        for index, children in enumerate(forest.children.T):
            answers = np.where(children < word_count, children, DONT_KNOW)
            targets = np.zeros((len(children), word_count + 1))
            targets[np.arange(len(children)), answers] = 1
            distances = self._distances(reconstructed[index])
            sharpness[index], radii[index] = maximise_f(distances, targets)
        return Abstention(sharpness, radii)

    def closest_words(self) -> float:
        """The least distance between two words."""
        distances = self._distances(self.vectors)
        np.fill_diagonal(distances, np.inf)
        return float(np.sqrt(distances.min()))

    def _node_codes(self, forest: Forest) -> FloatArray:
        """(nodes, dimension): what encoding makes of each, which is not the vector it learned."""
        word_count = len(self.words)
        codes = np.empty((forest.size, self.dimension))
        codes[:word_count] = self.vectors
        for node, children in enumerate(forest.children, start=word_count):
            codes[node] = self.compress(codes[children].ravel())
        return codes[word_count:]

    def _distances(self, codes: FloatArray) -> FloatArray:
        """(codes, words), squared."""
        squares = np.vecdot(codes, codes)[:, None] + np.vecdot(self.vectors, self.vectors)
        distances: FloatArray = np.maximum(squares - 2 * codes @ self.vectors.T, 0)
        return distances
