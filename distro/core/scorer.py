"""All parts of a model together: from a batch to its graph, and from residuals to gradients."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.errors import SettingError
from distrolearn.base.memory import memory_limit
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import BoundPart, Dropout, Gradients, Plan, Terms, Trace, Weights
from distrolearn.core.features import Gradient
from distrolearn.core.graph import Graph, Table, trusted_graph
from distrolearn.core.labels import LabelSet, LabelVectors
from distrolearn.core.part import Parameter, Part, is_consecutive, matrix_name
from distrolearn.core.second_pass import reach_of
from distrolearn.core.summing import as_gradient
from distrolearn.storage.classes import is_built_in

MOST_CELLS = 1 << 25
"""The most scores to hold at once: 128 MB for each array of float32 as large as the tables."""

_COPIES_IN_TRAINING = 4  # The weights, the optimiser's state, their average and the best so far.
_GIGABYTE = 2**30


def predicted_sets(parts: Sequence[Part], labels: Mapping[str, LabelSet]) -> tuple[str, ...]:
    """The label sets that some part scores, in the order of `labels`."""
    return tuple(name for name in labels if any(name in part.scored for part in parts))


class Scorer:
    """Runs parts over batches. Weights are keyed "<part's index>.<name>" or "<set>.<name>".

    Args:
        widths: The number of features in each feature matrix.

    Attributes:
        sizes: The number of labels in each predicted set.
        parameters: Every array to be learned, by its key.
        vector_keys: The keys of the label vectors.
        matrices: For each key whose array has a row for each feature, the name of their matrix.
        cells: A bound on the numbers that scoring holds for each position.
        shared_cells: The size of the tables that all positions share.
        has_second_pass: Whether a part reads the model's own first pass.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        labels: Mapping[str, LabelSet],
        widths: Mapping[str, int],
        dtype: DTypeLike,
    ) -> None:
        self.labels = labels
        self.dtype = np.dtype(dtype)
        self.predicted = predicted_sets(parts, labels)
        self.sizes = tuple(len(labels[name].names) for name in self.predicted)
        self.parameters: dict[str, Parameter] = {}
        self._label_keys = {name: self._declare(name, labels[name].parameters()) for name in labels}
        self.vector_keys = set(self.parameters)
        self._plans = [self._plan(index, part, widths) for index, part in enumerate(parts)]
        self.matrices = {
            plan.core_key: plan.matrix for plan in self._plans if plan.core_key and plan.matrix
        }
        self.cells = sum(self.sizes) + sum(map(self._cells, self._plans))
        shared = [plan for plan in self._plans if plan.constant]
        self.shared_cells = sum(math.prod(map(len, plan.names)) for plan in shared)
        self.has_second_pass = reach_of(parts) > 0

    def initial(self, generator: np.random.Generator, earlier: Weights) -> Weights:
        """Weights to start from. Those trained `earlier` keep their place as arrays grow."""
        self._check_memory()
        weights = {}
        for key, parameter in self.parameters.items():
            array = aligned_zeros(parameter.shape, self.dtype)
            if callable(parameter.start):
                array[...] = parameter.start(generator, parameter.shape)
            elif parameter.start:
                array[...] = generator.normal(0, parameter.start, parameter.shape)
            if key in earlier:
                # New columns of old rows start at 0, so that the old scores stay as they were.
                array[: len(earlier[key])] = 0
                array[tuple(map(slice, earlier[key].shape))] = earlier[key]
            weights[key] = array
        return weights

    def check(self, weights: Weights) -> None:
        """Raise ValueError unless these are finite weights of this model."""
        if self.parameters.keys() != weights.keys() or not all(self.sizes):
            raise ValueError(f"its weights are {list(weights)}, not {list(self.parameters)}")
        for key, array in weights.items():
            shape = self.parameters[key].shape
            if array.shape != shape or array.dtype != self.dtype:
                raise ValueError(f"{key} is {array.dtype} {array.shape}, not {self.dtype} {shape}")
            if not np.isfinite(array).all():
                raise ValueError(f"{key} holds a value that is not finite")

    def vectors(self, weights: Weights) -> dict[str, LabelVectors]:
        """Each label set's `A` and its backward function."""
        found = {}
        for name, keys in self._label_keys.items():
            arrays = {parameter: weights[key] for parameter, key in keys.items()}
            found[name] = self.labels[name].matrix(arrays, self.dtype)
        return found

    def forward(
        self, weights: Weights, batch: Batch, dropout: float = 0, seed: int = 0
    ) -> tuple[Graph, Callable[[Sequence[FloatArray]], Gradients]]:
        """The batch's graph, and the function from its tables' residuals to all gradients."""
        graph, to_terms = self.forward_to_terms(weights, batch, Dropout(dropout, seed))

        def backward(residuals: Sequence[FloatArray]) -> Gradients:
            return {key: as_gradient(term) for key, term in to_terms(residuals).items()}

        return graph, backward

    def forward_to_terms(
        self, weights: Weights, batch: Batch, dropout: Dropout
    ) -> tuple[Graph, Callable[[Sequence[FloatArray]], Terms]]:
        """`forward`, with a backward pass that leaves sparse gradients to be summed by row."""
        sets = self.vectors(weights)
        parts = self._bind(weights, sets, batch)
        traces: list[Trace] = []
        tables = [part.forward(batch, dropout, traces) for part in parts]

        def backward(residuals: Sequence[FloatArray]) -> Terms:
            gradients: Terms = {}
            d_vectors = {name: np.zeros(own.matrix.shape, self.dtype) for name, own in sets.items()}
            # Any further residuals are those of masks, which have no weights.
            for part, trace, residual in zip(parts, traces, residuals, strict=False):
                gradients |= part.backward(trace, residual, d_vectors)
            for name, keys in self._label_keys.items():
                for parameter, values in sets[name].backward(d_vectors[name]).items():
                    gradients[keys[parameter]] = Gradient(values)
            return gradients

        return self._graph(batch, tables, {}), backward

    def frozen(self, weights: Weights) -> Callable[[Batch], Graph]:
        """The forward pass for weights that will not change, which lets it keep work."""
        sets = self.vectors(weights)
        nothing = Batch(np.zeros(0, np.int64))
        parts = self._bind(weights, sets, nothing)
        constants = [
            part.forward(nothing) if plan.constant else None
            for plan, part in zip(self._plans, parts, strict=True)
        ]
        steps = list(zip(constants, parts, strict=True))
        memo: dict[str, Any] = {}

        def forward(batch: Batch) -> Graph:
            if batch.shortlist is not None:
                tables = [part.forward(batch) for part in self._bind(weights, sets, batch)]
                return self._graph(batch, tables, {})
            tables = []
            for constant, part in steps:
                tables.append(constant or part.forward(batch))
            return self._graph(batch, tables, memo)

        return forward

    def _bind(
        self, weights: Weights, sets: Mapping[str, LabelVectors], batch: Batch
    ) -> list[BoundPart]:
        vectors = {name: own.matrix for name, own in sets.items()}
        subset = None if batch.shortlist is None else batch.shortlist.labels
        return [BoundPart(plan, weights, vectors, self.dtype, subset) for plan in self._plans]

    def _graph(self, batch: Batch, tables: list[Table], memo: dict[str, Any]) -> Graph:
        """The parts' tables and then the batch's masks, in training and prediction alike."""
        sizes = self.sizes
        masks = batch.masks
        if masks:
            self._check_masks(batch)
        if batch.shortlist is not None:
            subset = batch.shortlist.labels
            sizes = (len(subset),)
            masks = {sets: _among(mask, subset) for sets, mask in masks.items()}
        graph = trusted_graph(batch, tables, sizes, self.dtype, memo)
        return graph.masked(masks) if masks else graph

    def _check_masks(self, batch: Batch) -> None:
        for sets, mask in batch.masks.items():
            shape = (batch.size, *(self.sizes[index] for index in sets))
            if np.shape(mask) != shape:
                raise ValueError(f"what is allowed must have the shape {shape}, not {mask.shape}")

    def _declare(self, owner: str, parameters: Mapping[str, Parameter]) -> dict[str, str]:
        """Note some parameters, and return their keys by name."""
        keys = {name: f"{owner}.{name}" for name in parameters}
        for name, key in keys.items():
            self.parameters[key] = parameters[name]
        return keys

    def _plan(self, index: int, part: Part, widths: Mapping[str, int]) -> Plan:
        matrix = matrix_name(part, index)
        if matrix is not None and matrix not in widths:
            raise ValueError(
                f"{type(part).__name__} reads the features {matrix!r}, "
                f"but this input has only {sorted(widths)}"
            )
        dimensions = {name: label_set.dimension for name, label_set in self.labels.items()}
        declared = dict(part.parameters(dimensions))
        if "core" in declared:
            rows = 1 if matrix is None else widths[matrix]
            declared["core"] = replace(declared["core"], shape=(rows, *declared["core"].shape))
        keys = self._declare(str(index), declared)
        constant = is_consecutive(part) and matrix is None and not part.given
        reads_at_anchors = len(part.scored) > 1 and not constant
        is_one_hot = all(self.labels[name].is_one_hot for name in part.scored)
        return Plan(
            part,
            matrix,
            core_key=keys.pop("core", None),
            dense_keys=keys,
            sets=tuple(map(self.predicted.index, part.scored)),
            names=tuple(tuple(self.labels[name].names) for name in part.scored),
            set_count=len(self.predicted),
            constant=constant,
            wired=reads_at_anchors or not is_consecutive(part),
            one_hot=is_one_hot and is_built_in(type(part)),
        )

    def _cells(self, plan: Plan) -> int:
        """The size of a part's table and of its core at one site, unless all sites share them."""
        if plan.matrix is None and not plan.part.given:
            return 0
        core_shape = self.parameters[plan.core_key].shape[1:] if plan.core_key else ()
        return math.prod(map(len, plan.names)) + math.prod(core_shape)

    def _check_memory(self) -> None:
        """Refuse at once what would otherwise end with the process being killed."""
        numbers = sum(math.prod(parameter.shape) for parameter in self.parameters.values())
        needed = _COPIES_IN_TRAINING * numbers * self.dtype.itemsize
        limit = memory_limit()
        if limit is not None and needed > limit:
            raise SettingError(
                f"training needs {needed / _GIGABYTE:,.1f} GB for its weights, and this machine "
                f"has {limit / _GIGABYTE:,.1f} GB: lower the order of the parts, or dim",
                "dim",
            )


def _among(mask: BoolArray, labels: IntArray) -> BoolArray:
    """A mask (positions, labels, …) with only these labels on each of their axes."""
    for axis in range(1, mask.ndim):
        mask = mask.take(labels, axis)
    return mask
