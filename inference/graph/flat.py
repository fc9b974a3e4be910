"""A batch of factor graphs as flat arrays: what the solvers take, and what they return."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import in_place
from distrolearn.base.simd import keep_scalar
from distrolearn.base.types import Array, FloatArray, IntArray, LabelIds
from distrolearn.inference.validation import InferenceError

Factors: TypeAlias = Sequence[tuple[IntArray, FloatArray]]
"""Groups of factors, each as its variables (sites, k) and its scores (sites or 1, L1, ..., Lk)."""

_NO_FAULT, _OUT_OF_RANGE, _TWO_INSTANCES, _WRONG_SIZE = range(4)


class FlatGraph(NamedTuple):
    """Factor f is over `scopes[starts[f] : starts[f + 1]]`, with a C-order table at `bases[f]`."""

    sizes: IntArray  # (variables,): the number of labels of each.
    offsets: IntArray  # (instances + 1,): cuts the variables into instances.
    starts: IntArray  # (factors + 1,)
    scopes: IntArray  # The variables of all factors, end to end.
    bases: IntArray  # (factors,): indices into `values`.
    values: FloatArray  # All the tables, end to end, in float64.


class Solution(NamedTuple):
    """The best scores and labels; or, given weights, the log-partitions and marginals."""

    scores: FloatArray  # (instances,)
    labels: LabelIds  # (variables,)
    marginals: FloatArray  # Like the graph's `values`, or empty.


def flatten(sizes: IntArray, offsets: IntArray, factors: Factors) -> FlatGraph:
    """Check the graph, and lay it out flat."""
    check_graph(sizes, offsets, factors)
    return lay_flat(sizes, offsets, factors)


def check_graph(sizes: IntArray, offsets: IntArray, factors: Factors) -> None:
    """Refuse a malformed graph, since kernels trust every index in it."""
    sizes = np.array(sizes, np.int64)
    offsets = np.asarray(offsets, np.int64)
    if sizes.ndim != 1 or (sizes < 1).any():
        raise InferenceError("sizes must be a flat list, with at least one label a variable")
    rising = offsets.ndim == 1 and len(offsets) > 0 and (np.diff(offsets) >= 0).all()
    if not rising or offsets[0] != 0 or offsets[-1] != len(sizes):
        raise InferenceError(f"offsets must rise from 0 to the number of variables, {len(sizes)}")
    instances = owners_of(offsets)
    for group, (variables, scores) in enumerate(factors):
        _check_group(f"factor group {group}", variables, scores, sizes, instances)


def lay_flat(sizes: IntArray, offsets: IntArray, factors: Factors) -> FlatGraph:
    """A graph that has passed `check_graph`, with the groups' tables end to end."""
    scopes = []
    arities = []
    bases = []
    values = []
    base = 0
    for variables, scores in factors:
        sites, arity = variables.shape
        stride = scores[0].size if len(scores) > 1 else 0  # A shared table is stored once.
        scopes.append(variables.ravel())
        arities.append(np.full(sites, arity))
        bases.append(base + np.arange(sites) * stride)
        values.append(scores.ravel())
        base += scores.size
    return FlatGraph(
        np.array(sizes, np.int64),
        np.array(offsets, np.int64),
        starts=offsets_of(_join(arities)),
        scopes=_join(scopes),
        bases=_join(bases),
        values=np.concatenate([np.empty(0), *values]),
    )


def owners_of(offsets: IntArray) -> IntArray:
    """(variables,): the instance of each, given where the instances (instances + 1,) begin."""
    return np.arange(len(offsets) - 1).repeat(np.diff(offsets))


def variable_owners(graph: FlatGraph) -> IntArray:
    """(variables,): the instance of each."""
    return owners_of(graph.offsets)


def factor_owners(graph: FlatGraph) -> IntArray:
    """(factors,): the instance of each."""
    return variable_owners(graph)[graph.scopes[graph.starts[:-1]]]


def sum_by_instance(graph: FlatGraph, owners: IntArray, terms: Array) -> FloatArray:
    """(instances,): the sum of the terms that each owns."""
    return np.bincount(owners, terms, len(graph.offsets) - 1).astype(np.float64)


def count_cells(graph: FlatGraph) -> IntArray:
    """(factors,): the size of each one's table."""
    cells = np.empty(len(graph.bases), np.int64)
    _multiply_sizes(graph.sizes, graph.starts, graph.scopes, cells)
    return cells


@in_place
def _multiply_sizes(sizes: IntArray, starts: IntArray, scopes: IntArray, cells: IntArray) -> None:
    for factor in range(len(cells)):
        product = 1
        for slot in range(starts[factor], starts[factor + 1]):
            keep_scalar()
            product *= sizes[scopes[slot]]
        cells[factor] = product


def _join(pieces: Sequence[IntArray]) -> IntArray:
    """Any number of arrays, end to end, as int64."""
    return np.concatenate([np.empty(0, np.int64), *pieces], dtype=np.int64)


def _check_group(
    name: str, variables: IntArray, scores: FloatArray, sizes: IntArray, instances: IntArray
) -> None:
    if variables.ndim != 2 or variables.shape[1] == 0 or variables.dtype.kind not in "iu":
        raise InferenceError(
            f"{name}: variables must be integers of shape (sites, k), with k from 1 up, "
            f"not {variables.dtype} of shape {variables.shape}"
        )
    sites, arity = variables.shape
    if scores.ndim != arity + 1 or len(scores) not in (1, sites):
        raise InferenceError(
            f"{name}: scores must have shape ({sites} or 1, then {arity} label counts), "
            f"not {scores.shape}"
        )
    shape = np.array(scores.shape[1:], np.int64)
    site, fault = _find_fault(np.ascontiguousarray(variables, np.int64), shape, sizes, instances)
    if fault:
        causes = {
            _OUT_OF_RANGE: f"are not all among the {len(sizes)} given",
            _TWO_INSTANCES: "span two instances",
            _WRONG_SIZE: f"do not have {scores.shape[1:]} labels",
        }
        raise InferenceError(
            f"{name}, site {site}: variables {variables[site].tolist()} {causes[fault]}"
        )


@in_place
def _find_fault(
    variables: IntArray, shape: IntArray, sizes: IntArray, instances: IntArray
) -> tuple[int, int]:
    """The first of the sites (sites, k) that does not fit tables of this shape (k,), and why."""
    for site in range(len(variables)):
        for axis in range(len(shape)):
            variable = variables[site, axis]
            if not 0 <= variable < len(sizes):
                return site, _OUT_OF_RANGE
            if instances[variable] != instances[variables[site, 0]]:
                return site, _TWO_INSTANCES
            if sizes[variable] != shape[axis]:
                return site, _WRONG_SIZE
    return 0, _NO_FAULT


class Buckets(NamedTuple):
    """Bucket b holds the items `members[cuts[b] : cuts[b + 1]]`."""

    members: IntArray
    cuts: IntArray  # (buckets + 1,)


def sort_into_buckets(owners: IntArray, count: int) -> Buckets:
    """Put item i in bucket `owners[i]` of `count`, or in none if that is -1. Order is kept."""
    owners = np.ascontiguousarray(owners, np.int64)
    cuts = np.bincount(owners + 1, minlength=count + 1).cumsum()
    members = np.empty(len(owners), np.int64)
    _deal(owners, np.append(0, cuts), members)
    return Buckets(members, cuts)


@in_place
def _deal(owners: IntArray, places: IntArray, members: IntArray) -> None:
    """Counting sort. `places` starts as the first place of each bucket, from bucket -1 on."""
    for item, owner in enumerate(owners):
        members[places[owner + 1]] = item
        places[owner + 1] += 1
