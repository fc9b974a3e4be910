"""The primitive on which every optimiser works: the loss and gradient of a batch."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from distrolearn.core.arrays import cuts
from distrolearn.core.batch import Batch
from distrolearn.core.scorer import Gradients, Scorer, Weights
from distrolearn.errors import DivergenceError
from distrolearn.inference.compiling import Array
from distrolearn.learning.losses import Learner
from distrolearn.structures.base import Structure

_CELLS_IN_A_BATCH = 1 << 25


@dataclass
class Objective:
    """The summed loss of a data set, for one epoch of one stage.

    Attributes:
        instances: The indices of the instances to learn from.
        frozen: For some weights, True, or booleans that mark the rows that must not change.
        advance: Is told what share of the epoch is done.
    """

    scorer: Scorer
    structure: Structure
    learner: Learner
    data: Batch
    instances: Array
    alpha: float
    decays: bool
    dropout: float
    frozen: Mapping[str, bool | Array]
    generator: np.random.Generator
    advance: Callable[[float], None]

    @property
    def keys(self) -> list[str]:
        """The weights that may change."""
        return [key for key in self.scorer.parameters if self.frozen.get(key) is not True]

    def decay(self, key: str) -> float:
        """The `λ` of this weight's term `λ / 2 · ‖w‖²`, which `__call__` leaves out."""
        own = self.scorer.parameters[key].decay
        return float(self.learner.l2 if own is None else own) if self.decays else 0.0

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """Shuffled minibatches of `size` instances, or else all in order; bounded in cells."""
        order = self.generator.permutation(self.instances) if size else self.instances
        positions = _CELLS_IN_A_BATCH // self.scorer.cells
        for start, stop in pairwise(cuts(self.data.lengths[order], positions, size)):
            yield self.data.take(order[start:stop])
            if size:
                self.advance(stop / len(order))

    def __call__(self, weights: Weights, batch: Batch, *, noisy: bool) -> tuple[float, Gradients]:
        """The batch's loss and gradients, with feature dropout if `noisy`."""
        dropout = self.dropout if noisy else 0.0
        seed = int(self.generator.bit_generator.random_raw() >> 2) if dropout else 0
        graph, backward = self.scorer.forward(weights, batch, dropout, seed)
        loss, residuals = self.learner(self.structure, graph, self.alpha)
        if not np.isfinite(loss):
            if all(np.all(table.scores < 1e30) for table in graph.tables) and all(
                np.abs(array).max(initial=0) < 1e15 for array in weights.values()
            ):
                raise ValueError("the gold labels of an instance break a hard constraint")
            raise DivergenceError
        return loss, backward(residuals)
