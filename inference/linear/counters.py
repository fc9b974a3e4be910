"""Linear constraints as small factors, so that a solver for factor graphs keeps them exactly.

A row gets a chain of counter variables, which hold its sum so far. A factor ties each counter to
the one before it and to the label between them (Tarlow et al. 2012, "Fast exact inference for
recursive cardinality models"). That takes whole coefficients.

A counter has only the states that matter. A sum that can only rise stops at its limit, and pays for
each further unit as it comes. One that can only fall stops there too, since it is then safe.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import Array, BoolArray, FloatArray, IntArray
from distrolearn.inference.graph.flat import Factors, owners_of
from distrolearn.inference.linear.inequalities import ROUNDING, Inequalities

_MOST_CELLS = 10**7  # In the factors of one row. Past that, elimination would be refused anyway.


class Counted(NamedTuple):
    """A graph with counters after the variables of each instance, and their factors last."""

    sizes: IntArray
    offsets: IntArray
    factors: Factors
    places: IntArray  # (first variables,): the new number of each.
    excesses: list[FloatArray]  # For each further group of factors, what each cell exceeds by.
    sources: list[int]  # And the source of its rows.


class _Steps(NamedTuple):
    """The variables of each row, in order."""

    rows: IntArray  # (steps,), rising.
    variables: IntArray  # (steps,)
    coefficients: FloatArray  # (steps, most labels)


def can_count(inequalities: Inequalities, sizes: IntArray) -> BoolArray:
    """(rows,): whether each has whole coefficients, and few enough states."""
    count = len(inequalities.limits)
    fractions = np.bincount(inequalities.rows, inequalities.coefficients % 1 != 0, count)
    steps = _steps(inequalities, sizes)
    lowest, highest = _states(steps, inequalities.limits)
    labels = np.bincount(steps.rows, sizes[steps.variables], count)
    fits: BoolArray = (fractions == 0) & (labels * (highest - lowest + 1) ** 2 <= _MOST_CELLS)
    return fits


def with_counters(
    sizes: IntArray,
    offsets: IntArray,
    factors: Factors,
    inequalities: Inequalities,
    sources: IntArray | None = None,
) -> Counted:
    """The graph in which each labelling scores what it did, less its penalties.

    Args:
        inequalities: Rows that `can_count`.
        sources: (rows,) numbers. Only rows of one source share a table, and so its marginals.
    """
    count = len(inequalities.limits)
    steps = _steps(inequalities, sizes)
    lowest, highest = _states(steps, inequalities.limits)

    # A row has a counter before its first step and one after each.
    counters_by_row = np.bincount(steps.rows, minlength=count) + 1
    instances = len(offsets) - 1
    owners = np.concatenate([owners_of(offsets), inequalities.owners.repeat(counters_by_row)])
    order = owners.argsort(kind="stable")
    places, counters = np.split(order.argsort(), [len(sizes)])
    states = (highest - lowest + 1).astype(np.int64)
    new_sizes = np.concatenate([sizes, states.repeat(counters_by_row)])[order]
    new_offsets = offsets_of(np.bincount(owners, minlength=instances))

    groups: list[tuple[IntArray, FloatArray]] = [
        (places[variables], scores) for variables, scores in factors
    ]
    excesses = []
    group_sources = []

    def add(scopes: IntArray, possible: BoolArray, excess: FloatArray, row: int) -> None:
        excess = np.where(possible & (excess > ROUNDING), excess, 0.0)
        penalty = np.where(excess, inequalities.weights[row], 0.0) * excess
        groups.append((scopes, np.where(possible, -penalty, -np.inf)[None]))
        excesses.append(excess[None])
        group_sources.append(int(row_sources[row]))

    row_sources = np.zeros(count, np.int64) if sources is None else sources
    kinds = np.column_stack(
        [lowest, highest, inequalities.limits, inequalities.weights, row_sources]
    )
    bounds = offsets_of(counters_by_row)
    for rows in _alike(kinds):
        row = rows[0]
        sums = np.arange(lowest[row], highest[row] + 1)
        add(counters[bounds[rows], None], sums == 0, np.zeros(len(sums)), row)
        last_counters = counters[bounds[rows + 1] - 1, None]
        add(last_counters, np.ones(len(sums), np.bool_), sums - inequalities.limits[row], row)

    before = np.arange(len(steps.rows)) + steps.rows
    scopes = np.column_stack([counters[before], places[steps.variables], counters[before + 1]])
    labels = sizes[steps.variables]
    for members in _alike(np.column_stack([kinds[steps.rows], labels, steps.coefficients])):
        step = members[0]
        row = steps.rows[step]
        sums = np.arange(lowest[row], highest[row] + 1)
        reached = (sums[:, None] + steps.coefficients[step, : labels[step]])[..., None]
        possible = reached.clip(lowest[row], highest[row]) == sums  # (before, labels, after)
        add(scopes[members], possible, reached - highest[row], row)
    return Counted(new_sizes, new_offsets, groups, places, excesses, group_sources)


def _steps(inequalities: Inequalities, sizes: IntArray) -> _Steps:
    stride = max(len(sizes), 1)
    keys = inequalities.rows * stride + inequalities.variables
    distinct, step_of_term = np.unique(keys, return_inverse=True)
    coefficients = np.zeros((len(distinct), sizes.max(initial=1)))
    np.add.at(coefficients, (step_of_term, inequalities.labels), inequalities.coefficients)
    return _Steps(distinct // stride, distinct % stride, coefficients)


def _states(steps: _Steps, limits: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The lowest and the highest sum (rows,) that each row's counters tell apart."""
    lowest = np.bincount(steps.rows, steps.coefficients.min(1, initial=0), len(limits))
    highest = np.bincount(steps.rows, steps.coefficients.max(1, initial=0), len(limits))
    floor = np.where(highest == 0, np.floor(limits).clip(lowest, 0), lowest)
    ceiling = np.where(lowest == 0, np.ceil(limits).clip(0, highest), highest)
    return floor, ceiling


def _alike(keys: Array) -> list[IntArray]:
    """The indices of each set of equal rows of (items, columns)."""
    groups: dict[bytes, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key.tobytes(), []).append(index)
    return [np.array(members) for members in groups.values()]
