"""Exact inference on any factor graph, for a batch of instances at a time.

`sizes` (variables,) holds each variable's number of labels, and `offsets` (instances + 1,) cuts
the variables into instances. A factor group is `(variables, scores)`: `variables` (sites, k) names
the variables of each factor, all in one instance and perhaps repeated, and `scores` is
(sites, L1, ..., Lk), or (1, L1, ..., Lk) if all the sites share one table.

An instance with no possible labelling scores -inf, and one that holds NaN or +inf scores NaN;
the labels and marginals of either are 0. The two methods may break ties differently.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.enumeration import enumerate_all
from distrolearn.inference.graph.flat import Factors as Factors
from distrolearn.inference.graph.flat import FlatGraph, Solution, flatten
from distrolearn.inference.validation import InferenceError

Method: TypeAlias = Literal["eliminate", "enumerate"]
_Solver: TypeAlias = Callable[[FlatGraph, FloatArray | None], Solution]


def best(
    sizes: IntArray, offsets: IntArray, factors: Factors, method: Method = "eliminate"
) -> tuple[LabelIds, FloatArray]:
    """The best labels (variables,) and their scores (instances,)."""
    solution = _solver(method)(flatten(sizes, offsets, factors), None)
    return solution.labels, solution.scores


def marginals(
    sizes: IntArray,
    offsets: IntArray,
    factors: Factors,
    weights: FloatArray,
    method: Method = "eliminate",
) -> tuple[FloatArray, list[FloatArray]]:
    """Log-partition (instances,), and marginals shaped like each group's scores.

    `weights` (instances,) multiply the marginals, and those of a shared table are summed.
    """
    graph = flatten(sizes, offsets, factors)
    weights = np.array(weights, np.float64)
    if weights.shape != (len(offsets) - 1,):
        raise InferenceError(f"weights must have shape {(len(offsets) - 1,)}, not {weights.shape}")
    solution = _solver(method)(graph, weights)
    by_group = []
    base = 0
    for _, scores in factors:
        own = solution.marginals[base : base + scores.size].reshape(scores.shape)
        by_group.append(own.astype(np.result_type(scores, np.float32)))
        base += scores.size
    return solution.scores, by_group


def _solver(method: Method) -> _Solver:
    if method == "eliminate":
        return eliminate
    if method == "enumerate":
        return enumerate_all
    raise InferenceError(f"method must be 'eliminate' or 'enumerate', not {method!r}")
