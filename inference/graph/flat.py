"""A batch of factor graphs as flat arrays: what the solvers take, and what they return."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.validation import InferenceError

Factors: TypeAlias = Sequence[tuple[IntArray, FloatArray]]
"""Groups of factors, each as its variables (sites, k) and its scores (sites or 1, L1, ..., Lk)."""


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
    """Check the graph, since kernels trust every index in it, and lay it out flat."""
    sizes = np.array(sizes, np.int64)
    offsets = np.array(offsets, np.int64)
    if sizes.ndim != 1 or (sizes < 1).any():
        raise InferenceError("sizes must be a flat list, with at least one label a variable")
    rising = offsets.ndim == 1 and len(offsets) > 0 and (np.diff(offsets) >= 0).all()
    if not rising or offsets[0] != 0 or offsets[-1] != len(sizes):
        raise InferenceError(f"offsets must rise from 0 to the number of variables, {len(sizes)}")
    instances = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))

    scopes = []
    arities = []
    bases = []
    values = []
    base = 0
    for group, (variables, scores) in enumerate(factors):
        _check_group(f"factor group {group}", variables, scores, sizes, instances)
        sites, arity = variables.shape
        stride = scores[0].size if len(scores) > 1 else 0  # A shared table is stored once.
        scopes.append(variables.ravel())
        arities.append(np.full(sites, arity))
        bases.append(base + np.arange(sites) * stride)
        values.append(scores.ravel())
        base += scores.size
    return FlatGraph(
        sizes,
        offsets,
        starts=offsets_of(_join(arities)),
        scopes=_join(scopes),
        bases=_join(bases),
        values=np.concatenate([np.empty(0), *values]),
    )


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

    def refuse(faults: BoolArray, cause: str) -> None:
        if faults.any():
            site = np.argwhere(faults)[0, 0]
            raise InferenceError(
                f"{name}, site {site}: variables {variables[site].tolist()} {cause}"
            )

    refuse((variables < 0) | (variables >= len(sizes)), f"are not all among the {len(sizes)} given")
    refuse(instances[variables] != instances[variables[:, :1]], "span two instances")
    refuse(sizes[variables] != scores.shape[1:], f"do not have {scores.shape[1:]} labels")


class Buckets(NamedTuple):
    """Bucket b holds the items `members[cuts[b] : cuts[b + 1]]`."""

    members: IntArray
    cuts: IntArray  # (buckets + 1,)


def sort_into_buckets(owners: IntArray, count: int) -> Buckets:
    """Put item i in bucket `owners[i]` of `count`, or in none if that is -1."""
    members = np.argsort(owners, kind="stable")
    return Buckets(members, np.searchsorted(owners[members], np.arange(count + 1)))
