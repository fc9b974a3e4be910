"""Pollack's Recursive Auto-Associative Memory (1990), the baseline against which HLRE was set."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Self

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre.forest import Forest

_START = 0.3  # The standard deviation of the weights at the width below, and less if wider.
_NARROW = 10

# Adam, whose rate falls evenly to 0. Its moments move these shares of the way at each step.
_PULL_OF_THE_MEAN = 0.1
_PULL_OF_THE_SQUARE = 0.01
_EPSILON = 1e-8


class RAAM:
    """A sigmoid auto-encoder of pairs, whose hidden layer becomes an input in turn.

    Args:
        codes: A binary code for each word, padded with zeros to the hidden layer's width.
        batch_size: The merges in each step, drawn at random; or None for all.
        threshold: A decoded vector is a word if all its units are this near to 0 or 1.
        radius: If given, it is a word if it is this near to one instead, as in HLRE.

    Attributes:
        compressor: (2 · width + 1, width). The last row holds biases.
        reconstructor: (width + 1, 2 · width), likewise.
    """

    def __init__(
        self,
        codes: Mapping[str, FloatArray],
        *,
        steps: int = 4000,
        rate: float = 0.03,
        batch_size: int | None = None,
        threshold: float = 0.2,
        radius: float | None = None,
        seed: int = 0,
    ) -> None:
        self.codes = codes
        self.steps = steps
        self.threshold = threshold
        self.rate = rate
        self.batch_size = batch_size
        self.radius = radius
        self._words = list(codes)
        self._word_codes = np.array(list(codes.values()))
        self._generator = np.random.default_rng(seed)
        width = self._word_codes.shape[1]
        start = _START * min(_NARROW / width, 1) ** 0.5
        dtype = self._word_codes.dtype
        self.compressor = self._generator.normal(0, start, (2 * width + 1, width)).astype(dtype)
        self.reconstructor = self._generator.normal(0, start, (width + 1, 2 * width)).astype(dtype)

    def fit(self, trees: Sequence[BracketedTree]) -> Self:
        """Back-propagate within each merge alone, so that subtrees' codes are moving targets."""
        children = Forest(trees, self._words).children
        codes = np.pad(self._word_codes, ((0, len(children)), (0, 0)))
        node_codes = codes[len(self._words) :]
        layers = (self.compressor, self.reconstructor)
        moments = [np.zeros((2, *layer.shape), layer.dtype) for layer in layers]
        merges = np.arange(len(children))
        for step in range(self.steps):
            if self.batch_size:
                merges = self._generator.integers(len(children), size=self.batch_size)
            pairs = codes[children[merges]].reshape(len(merges), -1)
            node_codes[merges], slopes = self.gradients(pairs)
            rate = self.rate * (1 - step / self.steps)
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

    def error(self, tree: BracketedTree) -> float:
        """The largest error of reconstruction among the tree's merges."""
        errors = [0.0]

        def fold(node: BracketedTree) -> FloatArray:
            if isinstance(node, str):
                return self.codes[node]
            pair = np.concatenate(list(map(fold, node)))
            code = _layer(pair, self.compressor)
            errors.append(float(np.linalg.norm(_layer(code, self.reconstructor) - pair)))
            return code

        fold(tree)
        return max(errors)

    def decodes(self, tree: BracketedTree) -> bool:
        """Whether the tree's code unfolds to it."""

        def unfolds_to(code: FloatArray, node: BracketedTree) -> bool:
            children = np.split(_layer(code, self.reconstructor), 2)
            for child, true in zip(children, node, strict=True):
                word = self._word_at(child)
                if word is None and not isinstance(true, str):
                    if not unfolds_to(child, true):
                        return False
                elif word != true:
                    return False
            return True

        return unfolds_to(self.encode(tree), tree)

    def score(self, trees: Sequence[BracketedTree]) -> float:
        """The share of the trees that decode to themselves."""
        return sum(map(self.decodes, trees)) / len(trees)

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

    def _word_at(self, code: FloatArray) -> str | None:
        """The nearest word, or None if the code is to be unfolded further."""
        distances = np.linalg.norm(self._word_codes - code, axis=1)
        if self.radius is None:
            is_word = np.abs(code - code.round()).max() <= self.threshold
        else:
            is_word = distances.min() <= self.radius
        return self._words[distances.argmin()] if is_word else None


def _layer(inputs: FloatArray, weights: FloatArray) -> FloatArray:
    """Sigmoid units, written with tanh so that they cannot overflow."""
    sums = inputs @ weights[:-1] + weights[-1]
    units: FloatArray = 0.5 + 0.5 * np.tanh(sums / 2)
    return units
