"""What a trained HLRE does: encode trees, decode vectors, and tell which trees it can hold."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product

import numpy as np

from distrolearn.base.types import Array
from distrolearn.datasets.formats.trees import Tree
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.lre.facts import unknown_name
from distrolearn.learning.abstention import Abstention, maximise_f
from distrolearn.model import Model

# A vector that is no tree's code may never reach a word, and would double its nodes at each level.
_MOST_NODES = 10_000


class Codec:
    """The words' vectors (words, d), `C` (d, valence · d) and the `Rᵢ` (valence, d, d)."""

    def __init__(self, words: Sequence[str], model: Model) -> None:
        self.words, self.ids = words, {word: index for index, word in enumerate(words)}
        self.vectors = model.vectors("concept")[: len(words)]
        self.compressor = model.weights_["0.matrices"][0]
        self.reconstructors = model.weights_["1.matrices"]
        self.valence, self.dimension = self.reconstructors.shape[:2]
        # Takes the children, end to end, to the error of reconstructing them.
        round_trip = np.vstack(list(self.reconstructors)) @ self.compressor
        self._error = round_trip - np.eye(len(round_trip))

    def encode(self, tree: Tree) -> tuple[Array, float]:
        """The tree's code, and the largest error of reconstruction among its merges."""
        if isinstance(tree, str):
            if tree not in self.ids:
                raise unknown_name("word", tree, self.words)
            return self.vectors[self.ids[tree]].copy(), 0.0
        if len(tree) != self.valence:
            raise ValueError(
                f"a node has {len(tree)} children, where all had {self.valence} in training"
            )
        codes, errors = zip(*map(self.encode, tree), strict=True)
        children = np.concatenate(codes)
        error = float(np.linalg.norm(self._error @ children))
        return self.compressor @ children, max(error, *errors)

    def decode(self, code: Array, stops: Abstention, depth: int) -> Tree:
        """Unfold a code, until a word is more probable than "not a word" or `depth` is used up."""
        unfolded = 0

        def unfold(code: Array, depth: int) -> Tree:
            nonlocal unfolded
            unfolded += 1
            codes, children = self.reconstructors @ code, []
            for child, distances, radius in zip(
                codes, self._distances(codes), stops.radii, strict=True
            ):
                stop = distances.min() < radius or depth <= 1 or unfolded >= _MOST_NODES
                children.append(
                    self.words[distances.argmin()] if stop else unfold(child, depth - 1)
                )
            return tuple(children)

        with np.errstate(over="ignore", invalid="ignore"):
            return unfold(code, depth)

    def fit_stops(self, forest: Forest) -> Abstention:
        """Maximise F for each `Rᵢ`, with Gaussians on the words and other children as outliers."""
        codes, count = forest.codes(self.vectors, self.compressor), len(self.words)
        fitted = []
        for matrix, children in zip(self.reconstructors, forest.children.T, strict=True):
            targets = np.zeros((len(children), count + 1))
            targets[np.arange(len(children)), children.clip(max=count)] = 1
            fitted.append(maximise_f(self._distances(codes[count:] @ matrix.T), targets))
        return Abstention(*np.array(fitted).T.copy())

    def generate(self, most_words: int, tolerance: float) -> Iterator[Tree]:
        """Pollack's enumeration: merge well-formed trees, and keep those that come apart again.

        The error is a sum of one term for each child, so a k-d tree finds the last children that
        cancel the terms of the others.
        """
        from scipy.spatial import KDTree

        leading, final = np.split(self._error, [-self.dimension], 1)
        trees: dict[int, list[Tree]] = {1: list(self.words)}  # By their number of words.
        codes, searches = {1: self.vectors}, {1: KDTree(self.vectors @ final.T)}
        for size in range(2, most_words + 1):
            found, merged = [], []
            for cuts in combinations(range(1, size), self.valence - 1):
                sizes = [stop - start for start, stop in pairwise((0, *cuts, size))]
                if not all(own in trees for own in sizes):
                    continue
                for firsts in product(*(range(len(trees[own])) for own in sizes[:-1])):
                    chosen = list(zip(sizes, firsts, strict=False))
                    known = np.concatenate([codes[own][at] for own, at in chosen])
                    error = leading @ known
                    for last in sorted(searches[sizes[-1]].query_ball_point(-error, tolerance)):
                        merged.append(np.concatenate([known, codes[sizes[-1]][last]]))
                        children = [*chosen, (sizes[-1], last)]
                        found.append(tuple(trees[own][at] for own, at in children))
                        yield found[-1]
            if found:
                trees[size], codes[size] = list(found), np.array(merged) @ self.compressor.T
                searches[size] = KDTree(codes[size] @ final.T)

    def closest_words(self) -> float:
        """The least distance between two words."""
        distances = self._distances(self.vectors)
        np.fill_diagonal(distances, np.inf)
        return float(np.sqrt(distances.min()))

    def _distances(self, codes: Array) -> Array:
        """(codes, words), squared."""
        squares = np.vecdot(codes, codes)[:, None] + np.vecdot(self.vectors, self.vectors)
        return np.maximum(squares - 2 * codes @ self.vectors.T, 0)  # type: ignore[no-any-return]
