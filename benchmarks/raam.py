"""Pollack's Recursive Auto-Associative Memory (1990), the baseline against which HLRE was set."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.datasets.formats.trees import BracketedTree

_START = 0.3  # The standard deviation of the weights.

# Adam, whose rate falls evenly to 0. Its moments move these shares of the way at each step.
_RATE = 0.03
_PULL_OF_THE_MEAN = 0.1
_PULL_OF_THE_SQUARE = 0.01
_EPSILON = 1e-8


class RAAM:
    """A sigmoid auto-encoder of pairs, whose hidden layer becomes an input in turn.

    Args:
        codes: A binary code for each word, padded with zeros to the hidden layer's width.
        threshold: A decoded vector is a word if all its units are this near to 0 or 1.

    Attributes:
        compressor: (2 · width + 1, width). The last row holds biases.
        reconstructor: (width + 1, 2 · width), likewise.
    """

    def __init__(
        self,
        codes: Mapping[str, FloatArray],
        *,
        steps: int = 4000,
        threshold: float = 0.2,
        seed: int = 0,
    ) -> None:
        self.codes = codes
        self.steps = steps
        self.threshold = threshold
        width = len(next(iter(codes.values())))
        generator = np.random.default_rng(seed)
        self.compressor = generator.normal(0, _START, (2 * width + 1, width))
        self.reconstructor = generator.normal(0, _START, (width + 1, 2 * width))

    def fit(self, trees: Sequence[BracketedTree]) -> Self:
        """Back-propagate within each merge alone, so that subtrees' codes are moving targets."""
        children = self._merges(trees)
        word_codes = np.array(list(self.codes.values()))
        node_codes: FloatArray = np.zeros((len(children), word_codes.shape[1]))
        layers = (self.compressor, self.reconstructor)
        moments = [np.zeros((2, *layer.shape)) for layer in layers]
        for step in range(self.steps):
            pairs = np.vstack([word_codes, node_codes])[children].reshape(len(children), -1)
            node_codes, slopes = self.gradients(pairs)
            rate = _RATE * (1 - step / self.steps)
            for layer, slope, (mean, square) in zip(layers, slopes, moments, strict=True):
                mean += _PULL_OF_THE_MEAN * (slope - mean)
                square += _PULL_OF_THE_SQUARE * (slope**2 - square)
                layer -= rate * mean / (np.sqrt(square) + _EPSILON)
        return self

    def gradients(self, pairs: FloatArray) -> tuple[FloatArray, tuple[FloatArray, FloatArray]]:
        """The codes of pairs (merges, 2 · width), and each layer's gradient of ½‖error‖²."""
        hidden = _layer(pairs, self.compressor)
        output = _layer(hidden, self.reconstructor)
        d_output = (output - pairs) * output * (1 - output)
        d_hidden = d_output @ self.reconstructor[:-1].T * hidden * (1 - hidden)
        d_compressor = np.vstack([pairs.T @ d_hidden, d_hidden.sum(0)])
        d_reconstructor = np.vstack([hidden.T @ d_output, d_output.sum(0)])
        return hidden, (d_compressor, d_reconstructor)

    def encode(self, tree: BracketedTree) -> FloatArray:
        """The tree's code: (width,)."""
        if isinstance(tree, str):
            return self.codes[tree]
        return _layer(np.concatenate(list(map(self.encode, tree))), self.compressor)

    def decode(self, code: FloatArray, depth: int = 4) -> BracketedTree:
        """The tree that a code unfolds to. At `depth`, each child is its nearest word."""
        children: list[BracketedTree] = []
        for child in np.split(_layer(code, self.reconstructor), 2):
            is_word = np.abs(child - child.round()).max() <= self.threshold
            if is_word or depth <= 1:
                children.append(self._nearest_word(child))
            else:
                children.append(self.decode(child, depth - 1))
        return tuple(children)

    def score(self, trees: Sequence[BracketedTree]) -> float:
        """The share of the trees that decode to themselves."""
        return sum(self.decode(self.encode(tree)) == tree for tree in trees) / len(trees)

    def generate(self, max_words: int, *, tolerance: float = 0.1) -> Iterator[BracketedTree]:
        """The trees in which every merge reconstructs its pair to within the tolerance."""
        by_size: dict[int, list[tuple[BracketedTree, FloatArray]]] = {1: list(self.codes.items())}
        for size in range(2, max_words + 1):
            by_size[size] = []
            for left_size in range(1, size):
                candidates = product(by_size[left_size], by_size[size - left_size])
                for (left, left_code), (right, right_code) in candidates:
                    pair = np.concatenate([left_code, right_code])
                    code = _layer(pair, self.compressor)
                    if np.linalg.norm(_layer(code, self.reconstructor) - pair) <= tolerance:
                        by_size[size].append(((left, right), code))
                        yield left, right

    def _merges(self, trees: Sequence[BracketedTree]) -> IntArray:
        """(nodes, 2): the children of each distinct node, with the words numbered before them."""
        word_ids = {word: index for index, word in enumerate(self.codes)}
        node_ids: dict[tuple[int, ...], int] = {}

        def number(tree: BracketedTree) -> int:
            if isinstance(tree, str):
                return word_ids[tree]
            children = tuple(map(number, tree))
            return node_ids.setdefault(children, len(word_ids) + len(node_ids))

        for tree in trees:
            number(tree)
        return np.array(list(node_ids))

    def _nearest_word(self, code: FloatArray) -> str:
        return min(self.codes, key=lambda word: np.abs(self.codes[word] - code).sum())


def _layer(inputs: FloatArray, weights: FloatArray) -> FloatArray:
    """Sigmoid units, written with tanh so that they cannot overflow."""
    sums = inputs @ weights[:-1] + weights[-1]
    units: FloatArray = 0.5 + 0.5 * np.tanh(sums / 2)
    return units
