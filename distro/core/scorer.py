"""Parts and weights together: from a batch to its tables, and from residuals to gradients."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import aligned_zeros, require_memory
from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.features import Gradient
from distrolearn.core.graph import Graph, Table
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring, is_consecutive

Weights = dict[str, Array]
Gradients = dict[str, Gradient]

_COPIES_IN_TRAINING = 4  # The weights, the optimiser's state, their average and the best so far.


class _Plan(NamedTuple):
    """What does not change about a part from one batch to the next."""

    part: Part
    core: str | None  # The keys of its weights.
    dense: dict[str, str]
    sets: tuple[int, ...]
    names: tuple[tuple[str, ...], ...]
    constant: bool  # Its table does not depend on the batch.
    wired: bool  # Its wiring must be worked out.


class _Trace(NamedTuple):
    """What the backward pass of a part needs from its forward pass."""

    backward: Backward
    scatter: Callable[[Array], Gradient] | None
    given: Sequence[Array]
    rows: Array | slice  # The labels that were scored.


def predicted_sets(parts: Sequence[Part], labels: Mapping[str, LabelSet]) -> tuple[str, ...]:
    """The label sets that some part scores, in the order of `labels`."""
    return tuple(name for name in labels if any(name in part.scored for part in parts))


class Scorer:
    """Runs parts over batches. Weights are keyed "<part's index>.<name>" or "<set>.<name>".

    Args:
        widths: The number of features in each feature matrix.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        labels: Mapping[str, LabelSet],
        widths: Mapping[str, int],
        dtype: Any,
    ) -> None:
        self.labels, self.dtype = labels, np.dtype(dtype)
        self.predicted = predicted_sets(parts, labels)
        self.sizes = tuple(len(labels[name].names) for name in self.predicted)
        self.parameters: dict[str, Parameter] = {}
        self.sparse: dict[str, str] = {}  # Weights with a row a feature, and their matrix.
        self._label_keys = {name: self._declare(name, labels[name].parameters()) for name in labels}
        self.vector_keys = set(self.parameters)
        self.cells = sum(self.sizes)  # A bound on the table cells for each position.
        self._plans = [self._plan(index, part, widths) for index, part in enumerate(parts)]

    def _declare(self, owner: str, parameters: Mapping[str, Parameter]) -> dict[str, str]:
        self.parameters |= {f"{owner}.{name}": value for name, value in parameters.items()}
        return {name: f"{owner}.{name}" for name in parameters}

    def _plan(self, index: int, part: Part, widths: Mapping[str, int]) -> _Plan:
        if part.features is not None and part.features not in widths:
            raise ValueError(
                f"{type(part).__name__} reads the features {part.features!r}, "
                f"but this input has only {sorted(widths)}"
            )
        declared = dict(part.parameters({name: s.dimension for name, s in self.labels.items()}))
        if core := declared.get("core"):
            rows = 1 if part.features is None else widths[part.features]
            declared["core"] = replace(core, shape=(rows, *core.shape))
            if part.features is not None:
                self.sparse[f"{index}.core"] = part.features
        keys = self._declare(str(index), declared)
        names = tuple(tuple(self.labels[name].names) for name in part.scored)
        constant = is_consecutive(part) and part.features is None and not part.given
        if part.features is not None or part.given:
            self.cells += math.prod(map(len, names)) + math.prod(core.shape if core else ())
        wired = not is_consecutive(part) or (len(part.scored) > 1 and not constant)
        sets = tuple(map(self.predicted.index, part.scored))
        return _Plan(part, keys.pop("core", None), keys, sets, names, constant, wired)

    def initial(self, generator: np.random.Generator, earlier: Weights) -> Weights:
        """Weights to start from. Those trained `earlier` keep their place as arrays grow."""
        needed = sum(math.prod(p.shape) for p in self.parameters.values()) * self.dtype.itemsize
        require_memory(_COPIES_IN_TRAINING * needed)
        weights = {}
        for key, parameter in self.parameters.items():
            weights[key] = array = aligned_zeros(parameter.shape, self.dtype)
            if callable(parameter.start):
                array[...] = parameter.start(generator, parameter.shape)
            elif parameter.start:
                array[...] = generator.normal(0, parameter.start, parameter.shape)
            if key in earlier:
                array[: len(earlier[key])] = 0
                array[tuple(map(slice, earlier[key].shape))] = earlier[key]
        return weights

    def vectors(self, weights: Weights) -> dict[str, tuple[Array, Callable[[Array], Weights]]]:
        """Each label set's `A` and its backward function."""
        return {
            name: self.labels[name].matrix({k: weights[key] for k, key in keys.items()}, self.dtype)
            for name, keys in self._label_keys.items()
        }

    def forward(
        self, weights: Weights, batch: Batch, dropout: float = 0, seed: int = 0
    ) -> tuple[Graph, Callable[[list[Array]], Gradients]]:
        """The batch's graph, and the function from its tables' residuals to all gradients."""
        sets = self.vectors(weights)
        vectors = {name: matrix for name, (matrix, _) in sets.items()}
        results = [
            self._table(plan, weights, vectors, batch, None, dropout, seed) for plan in self._plans
        ]

        def backward(residuals: list[Array]) -> Gradients:
            gradients: Gradients = {}
            totals = {name: np.zeros_like(matrix) for name, matrix in vectors.items()}
            for plan, (_, trace), residual in zip(self._plans, results, residuals, strict=True):
                self._carry_back(plan, trace, residual, gradients, totals)
            for name, keys in self._label_keys.items():
                for key, values in sets[name][1](totals[name]).items():
                    gradients[keys[key]] = Gradient(values)
            return gradients

        tables = [table for table, _ in results]
        return Graph(batch, tables, self._sizes(batch), self.dtype, {}), backward

    def _sizes(self, batch: Batch) -> tuple[int, ...]:
        return self.sizes if batch.shortlist is None else (len(batch.shortlist.labels),)

    def frozen(self, weights: Weights) -> Callable[[Batch], Graph]:
        """The forward pass for weights that will not change, which lets it keep work."""
        vectors = {name: matrix for name, (matrix, _) in self.vectors(weights).items()}
        steps = [self._frozen_table(plan, weights, vectors) for plan in self._plans]
        memo: dict[str, Any] = {}

        def forward(batch: Batch) -> Graph:
            if batch.shortlist:
                return self.forward(weights, batch)[0]
            graph = Graph(batch, [step(batch) for step in steps], self.sizes, self.dtype, memo)
            return graph if batch.allowed is None else graph.plus([graph.masking(batch.allowed)])

        return forward

    def _frozen_table(
        self, plan: _Plan, weights: Weights, vectors: Mapping[str, Array]
    ) -> Callable[[Batch], Table]:
        """`_table` with all settled that can be, since on one sentence that is most of its time."""
        part, memo = plan.part, dict[str, Any]()
        if plan.constant:
            constant = self._table(plan, weights, vectors, Batch(np.zeros(0, np.int64)), memo)[0]
            return lambda _: constant
        rows = weights.get(plan.core or "", np.empty(0))
        if plan.wired or part.given or plan.dense or part.features is None or rows.ndim != 2:
            return lambda batch: self._table(plan, weights, vectors, batch, memo)[0]
        name, scored = part.features, tuple(vectors[name] for name in part.scored)
        labels = tuple(map(len, plan.names))

        def table(batch: Batch) -> Table:
            core = batch.features[name].project(rows, memo)
            scores = part.score(Operands(core, scored, (), {}, plan.names))[0]
            if scores.shape != (len(core), *labels):
                return self._table(plan, weights, vectors, batch, memo)[0]
            return Table(np.ascontiguousarray(scores, self.dtype), plan.sets)

        return table

    def _table(
        self,
        plan: _Plan,
        weights: Weights,
        vectors: Mapping[str, Array],
        batch: Batch,
        memo: dict[str, Any] | None,
        dropout: float = 0,
        seed: int = 0,
    ) -> tuple[Table, _Trace]:
        part, positions, anchors, scatter = plan.part, None, None, None
        operands = Operands(None, tuple([vectors[name] for name in part.scored]), names=plan.names)
        given: Sequence[Array] = ()
        scored: Array | slice = slice(None)
        if batch.shortlist:
            scored = batch.shortlist.labels
            operands.scored = tuple(matrix[scored] for matrix in operands.scored)
            operands.names = tuple(tuple(map(n.__getitem__, scored.tolist())) for n in plan.names)
        if plan.wired:
            wiring = _checked(part, part.wire(batch), batch)
            anchors, operands.values = wiring.anchors, wiring.values
            positions = None if _applies_everywhere(part, wiring, batch) else wiring.positions
            given = () if wiring.given is None else list(wiring.given.T)
        if part.given:
            at = slice(None) if anchors is None else anchors
            given = given or [batch[name][at] for name in part.given]
            operands.given = tuple(map(_look_up, map(vectors.__getitem__, part.given), given))
        if plan.dense:
            operands.dense = {name: weights[key] for name, key in plan.dense.items()}
        if plan.core is not None:
            operands.core = rows = weights[plan.core]
            if part.features is not None:
                features = batch.features[part.features]
                features = features if anchors is None else features.at(wiring.positions, anchors)
                flat = rows if rows.ndim == 2 else rows.reshape(-1, math.prod(rows.shape[1:]))
                if memo is None:
                    core, scatter = features.gather(flat, dropout, seed)
                else:
                    core = features.project(flat, memo)
                operands.core = core if flat is rows else core.reshape(-1, *rows.shape[1:])
        scores, backward = part.score(operands)
        sites = 1 if plan.constant else batch.size if anchors is None else len(anchors)
        # Kernels trust a table's shape, and a user's part made this one.
        if scores.shape[1:] != tuple(map(len, operands.names)) or len(scores) not in (1, sites):
            raise ValueError(
                f"{type(part).__name__}.score returned a table of shape {scores.shape}, "
                f"not {(sites, *map(len, operands.names))}"
            )
        table = Table(np.ascontiguousarray(scores, self.dtype), plan.sets, positions)
        return table, _Trace(backward, scatter, given, scored)

    def _carry_back(
        self, plan: _Plan, trace: _Trace, residual: Array, gradients: Gradients, totals: Weights
    ) -> None:
        result = trace.backward(residual)
        if plan.core is not None and result.core is not None:
            shape = self.parameters[plan.core].shape
            core = np.ascontiguousarray(result.core, self.dtype)
            if trace.scatter is None:
                gradients[plan.core] = Gradient(core.reshape(shape))
            else:
                gradients[plan.core] = trace.scatter(core.reshape(-1, math.prod(shape[1:])))
        for name, values in result.dense.items():
            shape = self.parameters[plan.dense[name]].shape
            gradients[plan.dense[name]] = Gradient(np.asarray(values, self.dtype).reshape(shape))
        for name, values in zip(plan.part.scored, result.scored, strict=False):
            totals[name][trace.rows] += values
        for name, ids, values in zip(plan.part.given, trace.given, result.given, strict=False):
            known = ids >= 0
            np.add.at(totals[name], ids[known], values[known])
            if not known.all():
                totals[name] += values[~known].sum(0) / len(totals[name])


def _applies_everywhere(part: Part, wiring: Wiring, batch: Batch) -> bool:
    """Whether the table needs no positions, which saves copying it to sum and to spread."""
    in_order = len(part.scored) == 1 and len(wiring.positions) == batch.size
    in_order = in_order and bool((wiring.positions[:, 0] == np.arange(batch.size)).all())
    return in_order or is_consecutive(part)


def _look_up(vectors: Array, ids: Array) -> Array:
    """The vectors of observed labels. One unseen in training (below 0) gets the mean vector."""
    found: Array = vectors.take(ids.clip(0), 0)
    if len(ids) and ids.min() < 0:
        found[ids < 0] = vectors.mean(0)
    return found


def _checked(part: Part, wiring: Wiring, batch: Batch) -> Wiring:
    """The wiring with anchors, once it is known to be safe for kernels."""
    name, scope = type(part).__name__, len(part.scored)
    if not isinstance(wiring, Wiring):
        raise ValueError(f"{name}.wire must return a Wiring, not {type(wiring).__name__}")
    positions = np.ascontiguousarray(wiring.positions, np.int64)
    if not positions.size:
        positions = positions.reshape(0, scope or 1)
    if positions.ndim != 2 or scope not in (0, positions.shape[1]):
        raise ValueError(f"{name}.wire gave positions {positions.shape}, not (sites, {scope})")
    anchors = positions[:, -1] if wiring.anchors is None else np.asarray(wiring.anchors, np.int64)
    if anchors.shape != (len(positions),):
        raise ValueError(f"{name}.wire gave anchors {anchors.shape} for {len(positions)} sites")
    if positions.size and not 0 <= positions.min() <= positions.max() < batch.size:
        raise ValueError(f"{name}.wire gave a position outside the batch of {batch.size}")
    if positions.shape[1] > 1 and (batch.owners[positions.T] != batch.owners[anchors]).any():
        raise ValueError(f"{name}.wire gave a site that spans two instances")
    return Wiring(positions, anchors, wiring.given, wiring.values)
