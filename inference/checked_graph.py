"""The checked functions on graphs of pairs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import ApproximationWarning
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.base.validation import Seconds
from distrolearn.inference.checked_constraints import Constraints, check_constraints
from distrolearn.inference.graph import solving
from distrolearn.inference.graph.flat import Factors
from distrolearn.inference.linear.graphs import ConstrainedGraphs
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.inference.validation import (
    InferenceError,
    UnsearchableError,
    as_scores,
    check_values,
)

_RULE_FOR_EDGES = "edges must be integers of shape (E, 2), with the two variables of an edge a row"
_MARGINALS_ARE_ESTIMATES = (
    "the graph is too wide for exact marginals, so these are estimates by belief propagation: "
    'pass method="propagate" to accept that'
)
_REMEDY_FOR_IMPOSSIBLE = "allow more, or use a low finite score in place of -inf"
# Masks are often written as float64's lowest number, on which the solvers' sums would overflow.
_LOWEST_SCORE = -1e290


class _Graph(NamedTuple):
    """A call's arguments, once they are known to fit each other."""

    unary: FloatArray  # (variables, L)
    edges: IntArray  # (E, 2)
    pairwise: FloatArray  # (E, L, L) or (L, L)

    def tables(self) -> FloatArray:
        """The pairwise scores as (E or 1, L, L)."""
        return self.pairwise if self.pairwise.ndim == 3 else self.pairwise[None]

    def as_batch(self) -> tuple[IntArray, IntArray, Factors]:
        """The sizes, offsets and factors of a batch with this one instance."""
        variables, size = self.unary.shape
        factors = [(np.arange(variables)[:, None], self.unary), (self.edges, self.tables())]
        return np.full(variables, size), np.array([0, variables]), factors

    def check_score(self, score: float) -> None:
        """Explain a best score or a log-partition that is not finite."""
        if np.isfinite(score):
            return
        if score != -np.inf:
            raise InferenceError("the scores overflow float64 when added up: scale them down")
        cause = "every labelling scores -inf"
        closed_variables = np.flatnonzero(self.unary.max(1) == -np.inf)
        closed_edges = np.flatnonzero(self.tables().max((1, 2)) == -np.inf)
        if len(closed_variables):
            cause = f"every label of variable {closed_variables[0]} scores -inf"
        elif len(closed_edges):
            cause = f"every pair of labels on edge {closed_edges[0]} scores -inf"
        raise InferenceError(
            f"the graph has no possible labelling, since {cause}: {_REMEDY_FOR_IMPOSSIBLE}"
        )


def solve_graph(
    unary: ArrayLike,
    edges: ArrayLike,
    pairwise: ArrayLike,
    *,
    constraints: Constraints | None = None,
    method: solving.Method = "auto",
    time_limit: float = solving.TIME_LIMIT,
) -> tuple[LabelIds, float, float]:
    """The best labels (variables,) that were found, their score, and a bound on any score.

    The bound equals the score where that is proved the best, to within rounding.

    Args:
        unary: (variables, L), the score of each label of each variable.
        edges: (E, 2), pairs of different variables. The scores of a repeated pair add up.
        pairwise: (E, L, L), or (L, L) for all edges, indexed by the labels of [first, second].
        constraints: `(coefficients, limits)`, of shapes (C, variables, L) and (C,). In each
            constraint, the coefficients of the chosen labels add up to at most the limit. They may
            also be a sparse matrix (C, variables * L). A third item, `weights` (C,), makes those
            with a finite weight soft: the score loses that much for each unit of excess.
        method: "eliminate", "enumerate" and "ilp" are exact. "propagate" passes messages and then
            searches locally. "auto" is exact wherever that is quick, and propagates elsewhere.
        time_limit: The seconds after which integer programming settles for the best so far.

    A score of -inf, or any below -1e290, forbids a choice under every method.

    Raises:
        InferenceError: for wrong shapes or edges, NaN, +inf, a graph with no possible labelling or
            none found in time, or one that is too large for an exact method.
    """
    graph = _check(unary, edges, pairwise)
    if constraints is None:
        return _solve(graph, method, time_limit)
    inequalities = check_constraints(constraints, *graph.unary.shape)
    return _solve_within(graph, inequalities, method, time_limit)


def graph_marginals(
    unary: ArrayLike,
    edges: ArrayLike,
    pairwise: ArrayLike,
    *,
    method: solving.Method = "auto",
    time_limit: float = solving.TIME_LIMIT,
) -> tuple[FloatArray, FloatArray, float]:
    """Probabilities shaped like `unary` and like `pairwise`, and the log-partition.

    They are its gradient, so those of a shared table are summed over the edges. Where messages are
    passed around loops, all three are estimates. Arguments and errors are `solve_graph`'s, but
    there are no `constraints` and no method "ilp".

    Where "auto" gives estimates, it says so with an `ApproximationWarning`.
    """
    graph = _check(unary, edges, pairwise)
    if method == "ilp":
        raise InferenceError('integer programming gives no marginals: use method="auto"')
    _check_time_limit(time_limit)
    with _naming_the_graph():
        (log_partition,), marginals = solving.marginals(*graph.as_batch(), np.ones(1), method)
    graph.check_score(log_partition)
    if method in ("auto", "propagate") and graph.pairwise.min(initial=0) == -np.inf:
        _solve(graph, method, time_limit)  # Messages do not see a conflict around a loop.
    if method == "auto" and not solving.is_narrow(*graph.as_batch()).all():
        warnings.warn(_MARGINALS_ARE_ESTIMATES, ApproximationWarning, stacklevel=2)
    of_variables, of_edges = marginals
    return of_variables, of_edges.reshape(graph.pairwise.shape), float(log_partition)


def _solve(
    graph: _Graph, method: solving.Method, time_limit: float
) -> tuple[LabelIds, float, float]:
    seconds = _check_time_limit(time_limit)
    with _naming_the_graph():
        labels, (score,), (bound,) = solving.solve(*graph.as_batch(), method, time_limit=seconds)
    graph.check_score(score)
    return labels, float(score), float(bound)


def _solve_within(
    graph: _Graph, inequalities: Inequalities, method: solving.Method, time_limit: float
) -> tuple[LabelIds, float, float]:
    seconds = _check_time_limit(time_limit)
    constrained = ConstrainedGraphs(*graph.as_batch(), inequalities, method, seconds)
    with _naming_the_graph():
        labels, (score,), (bound,) = constrained.solve()
    if score == -np.inf:
        _solve(graph, method, time_limit)  # It raises if the scores alone are the cause.
        raise InferenceError(
            "no possible labelling of the graph keeps all hard constraints: raise their limits, "
            "or give some a finite weight"
        )
    graph.check_score(score)
    return labels, float(score), float(bound)


@contextmanager
def _naming_the_graph() -> Iterator[None]:
    """A block whose errors speak of the graph, and not of instance 0."""
    try:
        yield
    except UnsearchableError as error:
        raise InferenceError(error.about("the graph")) from None


def _check_time_limit(time_limit: float) -> float:
    if not Seconds().holds(time_limit):
        raise InferenceError(f"time_limit must be a number of seconds above 0, not {time_limit!r}")
    return float(time_limit)


def _check(unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike) -> _Graph:
    unary = as_scores("unary", unary)
    if unary.ndim != 2 or unary.shape[1] == 0:
        raise InferenceError(
            f"unary must have shape (variables, labels), with at least one label, not {unary.shape}"
        )
    variables, size = unary.shape
    edges = _check_edges(edges, variables)
    pairwise = as_scores("pairwise", pairwise)
    if not len(edges) and not pairwise.size:  # As from an empty list.
        pairwise = pairwise.reshape(0, size, size)
    if pairwise.shape not in ((size, size), (len(edges), size, size)):
        raise InferenceError(
            f"pairwise must have shape {(size, size)} or {(len(edges), size, size)} to fit unary "
            f"and edges, not {pairwise.shape}"
        )
    check_values("unary", unary)
    check_values("pairwise", pairwise)
    return _Graph(_as_forbidden(unary), edges, _as_forbidden(pairwise))


def _as_forbidden(scores: FloatArray) -> FloatArray:
    """The scores with -inf for those that stand in for it."""
    if float(scores.min(initial=0)) >= _LOWEST_SCORE:
        return scores
    return np.where(scores < np.float64(_LOWEST_SCORE), -np.inf, scores)


def _check_edges(edges: ArrayLike, variables: int) -> IntArray:
    """`edges` as (E, 2) int64."""
    try:
        given = np.asarray(edges)
    except (TypeError, ValueError) as error:
        raise InferenceError(f"{_RULE_FOR_EDGES}: {error}") from error
    if given.shape in ((0,), (0, 2)):
        return np.empty((0, 2), np.int64)
    if given.ndim != 2 or given.shape[1] != 2 or given.dtype.kind not in "iu":
        raise InferenceError(f"{_RULE_FOR_EDGES}, not {given.dtype} of shape {given.shape}")
    if given.min() < 0 or given.max() >= variables:
        edge = ((given < 0) | (given >= variables)).any(1).argmax()
        raise InferenceError(
            f"edge {edge} is {given[edge].tolist()}, but unary has {variables} variables: "
            "number them from 0, in the order of its rows"
        )
    is_loop = given[:, 0] == given[:, 1]
    if is_loop.any():
        edge = is_loop.argmax()
        raise InferenceError(
            f"edge {edge} joins variable {given[edge, 0]} to itself: drop it, and add the diagonal "
            "of its table to that row of unary"
        )
    return given.astype(np.int64, copy=False)
