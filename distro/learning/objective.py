"""The primitive on which every optimiser works: the loss and gradient of a batch."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import DivergenceError
from distrolearn.base.types import Array
from distrolearn.core.batch import UNKNOWN, Batch
from distrolearn.core.scorer import Gradients, Scorer, Weights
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

    def __post_init__(self) -> None:
        if not len(self.instances):
            raise ValueError("there is nothing to train on: a stage skips every instance")
        gold, sizes = self.data.gold, self.scorer.sizes
        if self.data.answers is None and sizes:  # Kernels index tables with these ids.
            shape = (len(sizes), self.data.size)
            if gold is None or gold.shape != shape or gold.dtype.kind != "i":
                raise ValueError(f"the batch's gold must hold label ids, in the shape {shape}")
            if gold.min(initial=0) < UNKNOWN or (gold.max(1, initial=0) >= sizes).any():
                raise ValueError(f"the batch's gold has an id outside its sets of {sizes} labels")

    @property
    def keys(self) -> list[str]:
        """The weights that may change."""
        return [key for key in self.scorer.parameters if self.frozen.get(key) is not True]

    def decay(self, key: str) -> float:
        """The `λ` of this weight's term `λ / 2 · ‖w‖²`, which `__call__` leaves out."""
        own = self.scorer.parameters[key].decay
        return float(self.learner.l2 if own is None else own) if self.decays else 0.0

    def batches(self, size: int | None = None, cells: int | None = None) -> Iterator[Batch]:
        """Shuffled minibatches of `size` instances, or else all in order; bounded in cells.

        `cells` is the number for each position, if a shortlist will make it smaller.
        """
        order = self.generator.permutation(self.instances) if size else self.instances
        positions = _CELLS_IN_A_BATCH // (cells or self.scorer.cells)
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
        if not math.isfinite(loss):
            raise self._fault(weights)
        return loss, backward(residuals)

    def _fault(self, weights: Weights) -> ValueError:
        """Why a loss is not finite. Only a hard constraint keeps it so when weights are tame."""
        tame = {key: np.nan_to_num(array).clip(-1e-3, 1e-3) for key, array in weights.items()}

        def fails(batch: Batch) -> bool:
            graph = self.scorer.forward(tame, replace(batch, weights=None))[0]
            sound = all((table.scores < np.inf).all() for table in graph.tables)
            return sound and not math.isfinite(self.learner(self.structure, graph, self.alpha)[0])

        def first_failure(batch: Batch) -> int:
            ends = range(1, len(batch.lengths))
            return bisect_left(ends, True, key=lambda end: fails(batch.take(slice(0, end))))

        done = 0
        for batch in self.batches():
            if fails(batch):
                index = self.instances[done + first_failure(batch)]
                return ValueError(f"the labels of instance {index} break a hard constraint")
            done += len(batch.lengths)
        return DivergenceError()
