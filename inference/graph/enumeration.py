"""Solving factor graphs by scoring every labelling.

Labellings are counted through like an odometer, the first variable turning fastest, so ties go as
in chains. A factor lies in the bucket of its lowest variable, and is read again only when that
variable turns.
"""

import math
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import Buckets, FlatGraph, Solution, sort_into_buckets
from distrolearn.inference.validation import UnsearchableError

MOST_LABELLINGS = 10**8
_ROUNDING = 1e-6  # Of a sum of logarithms, so that exactly the limit is allowed.


class _Odometer(NamedTuple):
    labels: LabelIds  # (variables,): the current labelling. All 0 between sweeps.
    cells: IntArray  # (factors,): the index in `values` that it selects.
    suffixes: FloatArray  # (variables + 1,): the score of the buckets from each variable on.
    masses: FloatArray  # (variables + 1,): the probability seen since each variable last turned.


def enumerate_all(graph: FlatGraph, weights: FloatArray | None) -> Solution:
    """The best labellings; or, with `weights` (instances,), the weighted marginals."""
    running_digits = np.append(0, np.log10(graph.sizes).cumsum())
    digits = np.diff(running_digits[graph.offsets])  # log10 of each instance's labellings.
    too_many = digits > math.log10(MOST_LABELLINGS) + _ROUNDING
    if too_many.any():
        instance = too_many.argmax()
        raise UnsearchableError(
            instance,
            f"{{}} has about 10^{digits[instance]:.1f} labellings, and enumeration stops at "
            f"{MOST_LABELLINGS:,}: use variable elimination",
            "instance",
        )
    variables = len(graph.sizes)
    lowest_variables = np.minimum.reduceat(graph.scopes, graph.starts[:-1])
    buckets = sort_into_buckets(lowest_variables, variables)
    odometer = _Odometer(
        labels=np.zeros(variables, np.int32),
        cells=np.empty(len(graph.bases), np.int64),
        suffixes=np.empty(variables + 1),
        masses=np.empty(variables + 1),
    )
    solution = Solution(
        scores=np.empty(len(graph.offsets) - 1),
        labels=np.zeros(variables, np.int32),
        marginals=np.zeros(0 if weights is None else len(graph.values)),
    )
    _enumerate(graph, buckets, odometer, np.empty(0) if weights is None else weights, solution)
    return solution


@kernel
def _enumerate(
    graph: FlatGraph, buckets: Buckets, odometer: _Odometer, weights: FloatArray, solution: Solution
) -> None:
    """Fill `solution`. No weights means that the best labelling is wanted."""
    summing = len(weights) > 0
    for instance in range(len(solution.scores)):
        first = graph.offsets[instance]
        stop = graph.offsets[instance + 1]
        for variable in range(first, stop + 1):
            odometer.suffixes[variable] = odometer.masses[variable] = 0

        # The first sweep finds the best score, and the sum of exp(score - best).
        peak = -np.inf
        mass = 0.0
        changed = stop - 1
        while changed < stop:
            score = _rescore(first, changed, graph, buckets, odometer)
            if not score < np.inf:
                peak = np.nan
            elif score > peak:
                mass = mass * np.exp(peak - score) + 1
                peak = score
                for variable in range(first, stop):
                    solution.labels[variable] = odometer.labels[variable]
            elif summing and score > -np.inf:
                mass += np.exp(score - peak)
            changed = _turn(first, stop, graph.sizes, odometer.labels)
        solution.scores[instance] = peak + np.log(mass) if summing else peak

        if not np.isfinite(peak):
            for variable in range(first, stop):
                solution.labels[variable] = 0
        elif summing:  # The second sweep gives each labelling's probability to its cells.
            changed = stop - 1
            while changed < stop:
                score = _rescore(first, changed, graph, buckets, odometer)
                odometer.masses[first] = weights[instance] * np.exp(score - peak) / mass
                changed = _turn(first, stop, graph.sizes, odometer.labels)
                _credit(first, min(changed, stop - 1), buckets, odometer, solution.marginals)


@phase
def _rescore(
    first: int, changed: int, graph: FlatGraph, buckets: Buckets, odometer: _Odometer
) -> float:
    """The current labelling's score, after the variables from `first` to `changed` have turned."""
    for variable in range(changed, first - 1, -1):
        score = odometer.suffixes[variable + 1]
        for member in range(buckets.cuts[variable], buckets.cuts[variable + 1]):
            factor = buckets.members[member]
            cell = 0
            for slot in range(graph.starts[factor], graph.starts[factor + 1]):
                other = graph.scopes[slot]
                cell = cell * graph.sizes[other] + odometer.labels[other]
            odometer.cells[factor] = graph.bases[factor] + cell
            score += graph.values[odometer.cells[factor]]
        odometer.suffixes[variable] = score
    whole: float = odometer.suffixes[first]
    return whole


@phase
def _turn(first: int, stop: int, sizes: IntArray, labels: LabelIds) -> int:
    """Go to the next labelling. Returns the last variable that turned, or `stop` after the last."""
    for variable in range(first, stop):
        labels[variable] += 1
        if labels[variable] < sizes[variable]:
            return variable
        labels[variable] = 0
    return stop


@phase
def _credit(
    first: int, changed: int, buckets: Buckets, odometer: _Odometer, marginals: FloatArray
) -> None:
    """Give the cells that are about to change the probability seen while they were selected."""
    masses = odometer.masses
    for variable in range(first, changed + 1):
        for member in range(buckets.cuts[variable], buckets.cuts[variable + 1]):
            marginals[odometer.cells[buckets.members[member]]] += masses[variable]
        masses[variable + 1] += masses[variable]
        masses[variable] = 0
