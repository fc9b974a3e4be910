"""Pollack's Recursive Auto-Associative Memory (1990), the baseline against which HLRE was set."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Tree = Any  # A word, or a pair of trees.


class RAAM:
    """A sigmoid auto-encoder of pairs, whose hidden layer becomes an input in turn.

    Args:
        codes: A binary code for each word, padded with zeros to the hidden layer's width.
        threshold: A decoded vector is a word if all its units are this near to 0 or 1.
    """

    def __init__(
        self,
        codes: Mapping[str, Array],
        *,
        steps: int = 4000,
        threshold: float = 0.2,
        seed: int = 0,
    ) -> None:
        self.codes, self.steps, self.threshold = codes, steps, threshold
        width, generator = len(next(iter(codes.values()))), np.random.default_rng(seed)
        self.compressor = generator.normal(0, 0.3, (2 * width + 1, width))  # Biases come last.
        self.reconstructor = generator.normal(0, 0.3, (width + 1, 2 * width))

    def fit(self, trees: Sequence[Tree]) -> Self:
        """Back-propagate within each merge alone, so that subtrees' codes are moving targets."""
        ids = {word: index for index, word in enumerate(self.codes)}

        def number(tree: Tree) -> int:
            key: Any = tree if isinstance(tree, str) else tuple(map(number, tree))
            return ids.setdefault(key, len(ids))

        for tree in trees:
            number(tree)
        children = np.array(list(ids)[len(self.codes) :])
        table = np.zeros((len(ids), self.compressor.shape[1]))
        table[: len(self.codes)] = list(self.codes.values())
        layers = self.compressor, self.reconstructor
        moments = [np.zeros((2, *layer.shape)) for layer in layers]
        for step in range(self.steps):
            table[len(self.codes) :], slopes = self.gradients(
                table[children].reshape(len(children), -1)
            )
            rate = 0.03 * (1 - step / self.steps)
            for layer, slope, (mean, square) in zip(layers, slopes, moments, strict=True):  # Adam.
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
        return self

    def gradients(self, pairs: Array) -> tuple[Array, tuple[Array, Array]]:
        """The codes of pairs (merges, 2 · width), and each layer's gradient of ½‖error‖²."""
        hidden = _layer(pairs, self.compressor)
        output = _layer(hidden, self.reconstructor)
        d_output = (output - pairs) * output * (1 - output)
        d_hidden = d_output @ self.reconstructor[:-1].T * hidden * (1 - hidden)
        return hidden, (
            np.vstack([pairs.T @ d_hidden, d_hidden.sum(0)]),
            np.vstack([hidden.T @ d_output, d_output.sum(0)]),
        )

    def encode(self, tree: Tree) -> Array:
        if isinstance(tree, str):
            return self.codes[tree]
        return _layer(np.concatenate(list(map(self.encode, tree))), self.compressor)

    def decode(self, code: Array, depth: int = 4) -> Tree:
        children = []
        for child in np.split(_layer(code, self.reconstructor), 2):
            if depth > 1 and np.abs(child - child.round()).max() > self.threshold:
                children.append(self.decode(child, depth - 1))
            else:
                children.append(min(self.codes, key=lambda w: np.abs(self.codes[w] - child).sum()))
        return tuple(children)

    def score(self, trees: Sequence[Tree]) -> float:
        """The share of the trees that decode to themselves."""
        return sum(self.decode(self.encode(tree)) == tree for tree in trees) / len(trees)

    def generate(self, max_words: int, *, tolerance: float = 0.1) -> Iterator[Tree]:
        """The trees in which every merge reconstructs its pair to within the tolerance."""
        found: dict[int, list[tuple[Tree, Array]]] = {1: list(self.codes.items())}
        for size in range(2, max_words + 1):
            found[size] = []
            for cut in range(1, size):
                for (left, first), (right, second) in product(found[cut], found[size - cut]):
                    code = _layer(pair := np.concatenate([first, second]), self.compressor)
                    if np.linalg.norm(_layer(code, self.reconstructor) - pair) <= tolerance:
                        found[size].append(((left, right), code))
                        yield left, right


def _layer(inputs: Array, weights: Array) -> Array:
    return 0.5 + 0.5 * np.tanh((inputs @ weights[:-1] + weights[-1]) / 2)  # type: ignore[no-any-return]
