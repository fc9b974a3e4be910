"""Inference on any factor graph, for a batch of instances at a time.

`sizes` (variables,) holds each variable's number of labels, and `offsets` (instances + 1,) cuts
the variables into instances. A factor group is `(variables, scores)`: `variables` (sites, k) names
the variables of each factor, all in one instance and perhaps repeated, and `scores` is
(sites, L1, ..., Lk), or (1, L1, ..., Lk) if all the sites share one table.

An instance with no possible labelling scores -inf, and one that holds NaN or +inf scores NaN;
the labels and marginals of either are 0. But where message passing estimates a log-partition, that
may be finite though no labelling is possible. The methods may break ties differently.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.graph import auto
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.enumeration import enumerate_all
from distrolearn.inference.graph.flat import Factors as Factors
from distrolearn.inference.graph.flat import FlatGraph, Solution, check_graph, lay_flat
from distrolearn.inference.graph.integer_program import solve_integer_program
from distrolearn.inference.graph.merging import Merged, merge
from distrolearn.inference.graph.sum_product import sum_product
from distrolearn.inference.validation import InferenceError

Method: TypeAlias = Literal["auto", "eliminate", "enumerate", "propagate", "ilp"]

TIME_LIMIT = 60.0
"""The seconds that integer programming may take by default."""

_Search: TypeAlias = Callable[[FlatGraph, float], Bounded]


class _Solver(NamedTuple):
    best: _Search  # Takes the time limit.
    marginals: Callable[[FlatGraph, FloatArray], Solution]  # Takes the weights.


def _exact(solver: Callable[[FlatGraph, FloatArray | None], Solution]) -> _Solver:
    def search(graph: FlatGraph, time_limit: float) -> Bounded:
        solution = solver(graph, None)
        return Bounded(solution.labels, solution.scores, solution.scores.copy())

    return _Solver(search, solver)


def _program(graph: FlatGraph, time_limit: float) -> Bounded:
    return solve_integer_program(graph, time_limit=time_limit)


_SOLVERS = {
    "auto": _Solver(auto.find_best, auto.find_marginals),
    "eliminate": _exact(eliminate),
    "enumerate": _exact(enumerate_all),
    "propagate": _Solver(auto.propagate, sum_product),
    "ilp": _Solver(_program, auto.find_marginals),
}
METHODS = tuple(_SOLVERS)


def solve(
    sizes: IntArray,
    offsets: IntArray,
    factors: Factors,
    method: Method = "auto",
    *,
    time_limit: float = TIME_LIMIT,
) -> Bounded:
    """The best labels that the method finds, their scores, and bounds on the best scores.

    `time_limit` is in seconds, and holds only for integer programming.
    """
    graph, _ = _prepare(sizes, offsets, factors)
    return _solver(method).best(graph, time_limit)


def best(
    sizes: IntArray, offsets: IntArray, factors: Factors, method: Method = "eliminate"
) -> tuple[LabelIds, FloatArray]:
    """The best labels (variables,) and their scores (instances,)."""
    found = solve(sizes, offsets, factors, method)
    return found.labels, found.scores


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
    graph, merged = _prepare(sizes, offsets, factors)
    weights = np.array(weights, np.float64)
    if weights.shape != (len(offsets) - 1,):
        raise InferenceError(f"weights must have shape {(len(offsets) - 1,)}, not {weights.shape}")
    solution = _solver(method).marginals(graph, weights)
    of_merged = []
    base = 0
    for _, scores in merged.factors:
        of_merged.append(solution.marginals[base : base + scores.size].reshape(scores.shape))
        base += scores.size
    by_group = []
    for (_, scores), place in zip(factors, merged.places, strict=True):
        own = of_merged[place]
        if len(own) != len(scores):
            own = own.sum(0, keepdims=True)
        by_group.append(own.astype(np.result_type(scores, np.float32)))
    return solution.scores, by_group


def is_narrow(sizes: IntArray, offsets: IntArray, factors: Factors) -> BoolArray:
    """(instances,): whether "auto" is sure to be exact, for the best and for marginals alike."""
    graph, _ = _prepare(sizes, offsets, factors)
    return auto.are_narrow(graph)


def _prepare(sizes: IntArray, offsets: IntArray, factors: Factors) -> tuple[FlatGraph, Merged]:
    check_graph(sizes, offsets, factors)
    merged = merge(factors)
    return lay_flat(sizes, offsets, merged.factors), merged


def _solver(method: Method) -> _Solver:
    if not isinstance(method, str) or method not in _SOLVERS:
        names = ", ".join(map(repr, METHODS))
        raise InferenceError(f"method must be one of {names}, not {method!r}")
    return _SOLVERS[method]
