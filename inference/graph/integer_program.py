"""The best labelling by integer programming, with HiGHS through `scipy.optimize.milp`.

A column stands for each label of a variable, and one for each cell of a factor. The rows are those
of the local polytope: a variable has one label, and a factor's cells add up to its variables'
labels. Only the labels need be integers. A column costs what its score lacks of its table's peak.
"""

import math
import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of, places_in_groups, ranges
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.bounded import Bounded, Found
from distrolearn.inference.graph.canonical import CanonicalGraph
from distrolearn.inference.graph.conversion import convert
from distrolearn.inference.graph.flat import FlatGraph
from distrolearn.inference.graph.max_product import max_product
from distrolearn.inference.linear.inequalities import Inequalities, join
from distrolearn.inference.validation import UnsearchableError

MOST_COLUMNS = 2_000_000
"""For one instance. HiGHS takes about a kilobyte for each."""

_OPTIMAL, _TIMED_OUT, _INFEASIBLE = range(3)  # The statuses of `milp`.
_PRECISION = 1e-5  # In scaled costs. HiGHS stops at a gap of 1e-6, and rounds as much again.
_ROUNDING = 1e-12  # As a share of the scores.
_HIGHEST_COST = 1e15  # HiGHS takes much higher ones for infinite.
_OPTIONS = {
    "mip_rel_gap": 0,
    "presolve": False,  # It saves no time, and calls a few feasible programs infeasible.
    "mip_heuristic_run_feasibility_jump": False,  # It can run for many times the time limit.
}


class _Rows(NamedTuple):
    """`lower ≤ matrix · columns ≤ upper`, with the sparse matrix as its entries."""

    rows: IntArray  # (entries,)
    columns: IntArray  # (entries,)
    coefficients: FloatArray  # (entries,)
    lower: FloatArray  # (rows,)
    upper: FloatArray  # (rows,)


def solve_integer_program(
    graph: FlatGraph, *, time_limit: float, inequalities: Inequalities | None = None
) -> Bounded:
    """The best labellings, with their scores less the penalties of `inequalities`.

    Message passing comes first, and spares HiGHS the instances that it proves. After `time_limit`
    seconds on an instance, that gets the better of their labellings and the lower of their bounds.

    Raises:
        UnsearchableError: if an instance is too large, or no labelling of it was found in time.
    """
    if inequalities is None:
        inequalities = join([])
    labels, scores, bounds = max_product(graph)  # Its bounds hold, as no penalty raises a score.
    scores -= np.bincount(inequalities.owners, inequalities.penalties(labels), len(scores))
    unproved = np.flatnonzero(scores < bounds)
    if not len(unproved):
        return Bounded(labels, scores, bounds)

    conversion = convert(graph)
    _check_sizes(conversion.graph, graph.offsets, unproved)
    inequalities = inequalities._replace(variables=conversion.places[inequalities.variables])
    labels = labels[conversion.places.argsort()]
    for instance in unproved.tolist():
        first, stop = graph.offsets[instance : instance + 2]
        program = _Program(conversion.graph, first, stop, inequalities.of_instance(instance, first))
        propagated = Found(labels[first:stop], scores[instance], bounds[instance])
        found = _better_of(program.solve(time_limit), propagated)
        if found.score == -np.inf and found.bound > -np.inf:
            raise UnsearchableError(
                instance,
                f"integer programming found no labelling of {{}} that keeps the hard constraints "
                f"in {time_limit:g} seconds: raise time_limit, or make some constraints soft",
                "instance",
            )
        labels[first:stop], scores[instance], bounds[instance] = found
    return Bounded(conversion.flat_labels(graph, labels, scores), scores, bounds)


def _cells(graph: CanonicalGraph, factors: slice) -> IntArray:
    """(factors,): the size of each one's table, which its first slot spans."""
    first_slots = graph.starts[:-1][factors]
    return graph.strides[first_slots] * graph.sizes[graph.scopes[first_slots]]


def _factor_offsets(graph: CanonicalGraph, offsets: IntArray) -> IntArray:
    """Where the factors of instances begin, given where their variables do."""
    return graph.factor_cuts[graph.variable_cuts.searchsorted(offsets)]


def _check_sizes(graph: CanonicalGraph, offsets: IntArray, instances: IntArray) -> None:
    cells_so_far = offsets_of(_cells(graph, slice(None)))[_factor_offsets(graph, offsets)]
    columns = np.diff(graph.label_starts[offsets] + cells_so_far)
    too_large = instances[columns[instances] > MOST_COLUMNS]
    if len(too_large):
        instance = too_large[0]
        raise UnsearchableError(
            instance,
            f"{{}} has {columns[instance]:,} scores, and integer programming stops at "
            f"{MOST_COLUMNS:,}: split it, or pass messages with any hard constraints made soft",
            "instance",
        )


class _Program:
    """That of one instance, whose variables are `first` to `stop` in the graph.

    The columns are its labels, its factors' cells, and the excess of each of its inequalities.
    """

    def __init__(
        self, graph: CanonicalGraph, first: int, stop: int, inequalities: Inequalities
    ) -> None:
        self._variables = slice(first, stop)
        self._graph = graph
        self._inequalities = inequalities
        self._factors = slice(*_factor_offsets(graph, np.array([first, stop])))
        self._slots = slice(graph.starts[self._factors.start], graph.starts[self._factors.stop])
        self._sizes = graph.sizes[self._variables]
        self._cells = _cells(graph, self._factors)
        self._label_columns = offsets_of(self._sizes)  # (variables + 1,)
        self._cell_columns = self._label_columns[-1] + offsets_of(self._cells)  # (factors + 1,)

    def _score(self, labels: LabelIds) -> float:
        """Less the penalties."""
        graph = self._graph
        steps = (
            labels[graph.scopes[self._slots] - self._variables.start] * graph.strides[self._slots]
        )
        cells = graph.bases[self._factors].copy()
        np.add.at(cells, graph.factors[self._slots] - self._factors.start, steps)
        unary = graph.values[graph.label_starts[self._variables] + labels].sum()
        return float(unary + graph.values[cells].sum() - self._inequalities.penalties(labels).sum())

    def solve(self, time_limit: float) -> Found:
        """The labels are in canonical order. The score is -inf if nothing was found."""
        labels = np.zeros(len(self._sizes), np.int32)
        peaks = np.append(
            self._graph.unary_peaks[self._variables], self._graph.peaks[self._factors]
        )
        if not len(labels) or peaks.min() == -np.inf:  # There is nothing to choose.
            return Found(labels, self._score(labels), self._score(labels))

        deadline = time.monotonic() + time_limit
        costs = self._costs(peaks)
        scale = _scale_of(costs)
        rows = [self._one_label_each(), self._cells_agree(), self._within_limits()]
        while True:
            seconds = max(deadline - time.monotonic(), 0)
            chosen, least_cost = _run_highs(costs / scale, self._label_columns[-1], rows, seconds)
            bound = float(peaks.sum() - scale * least_cost)
            if chosen is None:
                return Found(labels, -np.inf, bound)
            labels = (chosen - self._label_columns[:-1]).astype(np.int32)
            broken = np.flatnonzero(self._inequalities.penalties(labels) == np.inf)
            if not len(broken):
                break
            rows.append(self._not_again(broken[0], labels))  # HiGHS lets a row slip by 1e-6.

        score = self._score(labels)
        precision = _PRECISION * scale + _ROUNDING * np.abs(peaks).sum()
        return Found(labels, score, score if bound - score <= precision else bound + precision)

    def _costs(self, peaks: FloatArray) -> FloatArray:
        """(columns,), infinite for those that must be 0."""
        graph = self._graph
        bases = np.append(graph.label_starts[self._variables], graph.bases[self._factors])
        cells = np.append(self._sizes, self._cells)
        shortfalls = peaks.repeat(cells) - graph.values[ranges(bases, cells)]
        return np.append(shortfalls, self._inequalities.weights)

    def _one_label_each(self) -> _Rows:
        variables = np.arange(len(self._sizes)).repeat(self._sizes)
        ones = np.ones(len(self._sizes))
        return _Rows(variables, np.arange(len(variables)), np.ones(len(variables)), ones, ones)

    def _cells_agree(self) -> _Rows:
        """A row for each slot and label: the cells with that label, less the label, make 0."""
        graph = self._graph
        variables = graph.scopes[self._slots] - self._variables.start
        factors = graph.factors[self._slots] - self._factors.start
        sizes = self._sizes[variables]
        first_rows = offsets_of(sizes)
        label_columns = ranges(self._label_columns[variables], sizes)

        slots = np.arange(len(factors)).repeat(self._cells[factors])
        cells = places_in_groups(self._cells[factors])
        labels = cells // graph.strides[self._slots][slots] % sizes[slots]
        zeros = np.zeros(len(label_columns))
        return _Rows(
            rows=np.append(first_rows[slots] + labels, np.arange(len(label_columns))),
            columns=np.append(self._cell_columns[factors[slots]] + cells, label_columns),
            coefficients=np.append(np.ones(len(cells)), zeros - 1),
            lower=zeros,
            upper=zeros,
        )

    def _within_limits(self) -> _Rows:
        """Each inequality's sum, less its excess, is at most its limit."""
        own = self._inequalities
        rows = np.arange(len(own.limits))
        term_columns = self._label_columns[own.variables] + own.labels
        # HiGHS has absolute tolerances, so a row of small coefficients is magnified.
        units = np.zeros(len(rows))
        np.maximum.at(units, own.rows, np.abs(own.coefficients))
        units = np.where(units > 0, np.minimum(units, 1), 1)
        return _Rows(
            rows=np.append(own.rows, rows),
            columns=np.append(term_columns, self._cell_columns[-1] + rows),
            coefficients=np.append(own.coefficients / units[own.rows], -1 / units),
            lower=np.full(len(rows), -np.inf),
            upper=own.limits / units,
        )

    def _not_again(self, row: int, labels: LabelIds) -> _Rows:
        """Some term of this inequality must change whether it holds."""
        own = self._inequalities
        terms = own.rows == row
        columns = np.unique(self._label_columns[own.variables[terms]] + own.labels[terms])
        holds = np.isin(columns, self._label_columns[:-1] + labels)
        signs = np.where(holds, 1.0, -1.0)
        limit = np.array([holds.sum() - 1.0])
        return _Rows(np.zeros_like(columns), columns, signs, np.array([-np.inf]), limit)


def _scale_of(costs: FloatArray) -> float:
    """A unit in which most costs are well above HiGHS's tolerances, which are absolute."""
    positive = costs[(costs > 0) & (costs < np.inf)]
    return float(np.clip(1, positive.min(), np.median(positive))) if len(positive) else 1.0


def _run_highs(
    costs: FloatArray, integers: int, blocks: list[_Rows], seconds: float
) -> tuple[IntArray | None, float]:
    """Which of the first `integers` columns are 1, if that was found, and a bound on the cost."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # It takes a while to import.
    from scipy.sparse import coo_array

    constraints = []
    for block in blocks:
        places = block.rows.astype(np.int32), block.columns.astype(np.int32)  # As HiGHS has them.
        matrix = coo_array((block.coefficients, places), shape=(len(block.upper), len(costs)))
        constraints.append(LinearConstraint(matrix, block.lower, block.upper))
    is_possible = costs < np.inf
    is_integer = np.arange(len(costs)) < integers
    highest = np.where(is_integer, 1, np.inf)
    options: Any = {"time_limit": seconds, **_OPTIONS}
    # scipy warns of each option that it only passes on. `catch_warnings` is unsafe in threads.
    warnings.filterwarnings("ignore", "Unrecognized options detected: .*feasibility_jump")
    result = milp(
        np.where(is_possible, np.minimum(costs, _HIGHEST_COST), 0),
        integrality=is_integer.astype(np.int64),
        bounds=Bounds(0, np.where(is_possible, highest, 0)),
        constraints=constraints,
        options=options,
    )
    if result.status == _INFEASIBLE:
        return None, np.inf
    if result.x is None:
        return None, 0.0
    least_cost = result.mip_dual_bound if result.status in (_OPTIMAL, _TIMED_OUT) else 0.0
    return np.flatnonzero(result.x[:integers].round()), max(least_cost, 0.0)


def _better_of(one: Found, other: Found) -> Found:
    """The labels with the higher score, and the lower of the bounds."""
    labels, score, _ = one if one.score >= other.score else other
    bound = min(one.bound, other.bound)
    is_proved = math.isclose(bound, score, rel_tol=_ROUNDING) or bound < score
    return Found(labels, score, score if is_proved else bound)
