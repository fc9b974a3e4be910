"""One part with its weights: from a batch to its table, and from the table's residual back."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Label
from distrolearn.core.batch import Batch
from distrolearn.core.features import Gradient, Scatter, SparseScatter
from distrolearn.core.global_part import GlobalPart
from distrolearn.core.graph import LinearTable, Table
from distrolearn.core.part import Backward, Operands, Part
from distrolearn.core.sites import Sites, find_sites
from distrolearn.core.summing import Term

Weights = dict[str, FloatArray]
Gradients = dict[str, Gradient]
Terms = dict[str, Term]


class Plan(NamedTuple):
    """What never changes about a part in one model.

    Attributes:
        matrix: The name of the feature matrix that it reads, if any.
        core_key, dense_keys: Where its parameters lie among the weights.
        sets: The index of each set that it scores, among the predicted ones.
        names: The names in each of those sets.
        set_count: The number of all predicted sets.
        constant: Whether its table is the same for every batch.
        wired: Whether its sites must be worked out. If not, they are all runs of neighbours.
        one_hot: Whether it is built in, and all the sets that it scores are one-hot.
    """

    part: Part
    matrix: str | None
    core_key: str | None
    dense_keys: dict[str, str]
    sets: tuple[int, ...]
    names: tuple[tuple[Label, ...], ...]
    set_count: int
    constant: bool
    wired: bool
    one_hot: bool


class Dropout(NamedTuple):
    """The share of features that a training step leaves out, and the seed that picks them."""

    share: float
    seed: int


NO_DROPOUT = Dropout(0.0, seed=0)


class Trace(NamedTuple):
    """What the backward pass of a part needs from its forward pass."""

    backward: Backward
    scatter: Scatter | None
    given_ids: Sequence[IntArray]


class BoundPart:
    """A part and all of its operands that do not depend on the batch.

    Training binds each part anew for every step, and prediction binds it once.

    Args:
        vectors: Each label set's `A`.
        subset: The ids of the only labels to score, or None for all.
    """

    def __init__(
        self,
        plan: Plan,
        weights: Weights,
        vectors: Mapping[str, FloatArray],
        dtype: np.dtype[Any],
        subset: IntArray | None = None,
    ) -> None:
        self._plan = plan
        self._vectors = vectors
        self._dtype = dtype
        self._rows: IntArray | slice = slice(None) if subset is None else subset
        self._scored = tuple([vectors[name][self._rows] for name in plan.part.scored])
        self._names = plan.names
        if subset is not None:
            ids = subset.tolist()
            self._names = tuple(tuple([names[label] for label in ids]) for names in plan.names)
        self._label_shape = tuple(map(len, self._names))
        self._dense = {name: weights[key] for name, key in plan.dense_keys.items()}
        self._core = None if plan.core_key is None else weights[plan.core_key]
        self._one_hot = plan.one_hot and subset is None
        self._memo: dict[str, Any] = {}

    def forward(
        self, batch: Batch, dropout: Dropout | None = None, traces: list[Trace] | None = None
    ) -> Table:
        """The part's table. Training gives `dropout`, and `traces` to add its trace to."""
        part = self._plan.part
        sites = find_sites(part, batch) if self._plan.wired else None
        core, scatter = self._gather(batch, sites, dropout)
        operands = Operands(core, self._scored, (), self._dense, self._names, None, self._one_hot)
        given_ids: Sequence[IntArray] = ()
        if sites is not None:
            operands.values = sites.values
        if part.given:
            given_ids = _given_ids(part, batch, sites)
            pairs = zip(part.given, given_ids, strict=False)
            operands.given = tuple([_look_up(self._vectors[name], ids) for name, ids in pairs])
        scores, backward = part.score(operands)
        if traces is not None:
            traces.append(Trace(backward, scatter, given_ids))
        return self._as_table(scores, batch, sites)

    def backward(self, trace: Trace, residual: FloatArray, d_vectors: Weights) -> Terms:
        """The gradients of the part's own weights. Those of `A` are added to `d_vectors`."""
        plan = self._plan
        d_operands = trace.backward(residual)
        if not isinstance(d_operands, Operands) or isinstance(d_operands.scored, np.ndarray):
            raise ValueError(
                f"the backward pass of {type(plan.part).__name__} must return Operands, whose "
                "`scored` is a tuple with a gradient for each label scored"
            )
        for name, values in zip(plan.part.scored, d_operands.scored, strict=False):
            d_vectors[name][self._rows] += values
        given = zip(plan.part.given, trace.given_ids, d_operands.given, strict=False)
        for name, ids, values in given:
            _look_up_backward(d_vectors[name], ids, values)

        gradients: Terms = {}
        if plan.core_key is not None and d_operands.core is not None:
            gradients[plan.core_key] = self._scatter(trace, d_operands.core)
        for name, values in d_operands.dense.items():
            shaped = np.asarray(values, self._dtype).reshape(self._dense[name].shape)
            gradients[plan.dense_keys[name]] = Gradient(shaped)
        return gradients

    def _gather(
        self, batch: Batch, sites: Sites | None, dropout: Dropout | None
    ) -> tuple[FloatArray | None, Scatter | None]:
        """The core `Σ_f φ_f · W[f]` at each site, and the way back to the rows of `W`."""
        weights = self._core
        if weights is None or self._plan.matrix is None:
            return weights, None
        features = batch.features[self._plan.matrix]
        if sites is not None:
            features = features.at(sites.positions, sites.anchors)
        shape = weights.shape[1:]
        rows = weights if len(shape) == 1 else weights.reshape(-1, math.prod(shape))
        if dropout is None:
            core = features.project(rows, self._memo)
            scatter = None
        else:
            core, scatter = features.gather(rows, dropout.share, dropout.seed)
        return core if rows is weights else core.reshape(-1, *shape), scatter

    def _scatter(self, trace: Trace, d_core: FloatArray) -> Term:
        assert self._core is not None
        d_core = np.ascontiguousarray(d_core, self._dtype)
        if trace.scatter is None:
            return Gradient(d_core.reshape(self._core.shape))
        d_rows = d_core.reshape(-1, math.prod(self._core.shape[1:]))
        if isinstance(trace.scatter, SparseScatter):
            return trace.scatter.addends(d_rows)
        return trace.scatter(d_rows)

    def _as_table(self, scores: FloatArray, batch: Batch, sites: Sites | None) -> Table:
        """Kernels trust a table's shape, and a user's part may have made these scores."""
        if isinstance(self._plan.part, GlobalPart):
            return self._as_linear_table(self._plan.part, scores, batch)
        if sites is not None:
            count = len(sites.anchors)
        else:
            count = 1 if self._plan.constant else batch.size
        if scores.shape[1:] != self._label_shape or len(scores) not in (1, count):
            raise ValueError(
                f"{type(self._plan.part).__name__}.score returned a table of shape "
                f"{scores.shape}, not {(count, *self._label_shape)}"
            )
        positions = None if sites is None or sites.everywhere else sites.positions
        return Table(np.ascontiguousarray(scores, self._dtype), self._plan.sets, positions)

    def _as_linear_table(self, part: GlobalPart, scores: FloatArray, batch: Batch) -> Table:
        if batch.shortlist is not None:
            raise ValueError(f"{type(part).__name__} needs all labels scored: give no negatives")
        plan = self._plan
        rows = part.inequalities(batch, plan.names)
        positions, own_sets = np.divmod(rows.variables, len(plan.sets))
        variables = positions * plan.set_count + np.take(plan.sets, own_sets)
        return LinearTable.of(scores.astype(self._dtype), rows._replace(variables=variables))


def _given_ids(part: Part, batch: Batch, sites: Sites | None) -> Sequence[IntArray]:
    """For each label given, its id at each site."""
    if sites is None:
        return [batch[name] for name in part.given]
    return sites.given or [batch[name][sites.anchors] for name in part.given]


def _look_up(vectors: FloatArray, ids: IntArray) -> FloatArray:
    """The vectors of observed labels. One unseen in training (below 0) gets the mean vector."""
    found: FloatArray = vectors.take(np.maximum(ids, 0), 0)
    if len(ids) and ids.min() < 0:
        found[ids < 0] = vectors.mean(0)
    return found


def _look_up_backward(d_vectors: FloatArray, ids: IntArray, d_found: FloatArray) -> None:
    known = ids >= 0
    np.add.at(d_vectors, ids[known], d_found[known])
    if not known.all():
        d_vectors += d_found[~known].sum(0) / len(d_vectors)
