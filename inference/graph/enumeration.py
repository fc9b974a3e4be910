"""Factor graphs as flat arrays, and their solution by scoring every labelling."""

import math
from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.inference.validation import InferenceError

MOST_LABELLINGS = 10**8


class Graph(NamedTuple):
    """Factor f is over `scopes[starts[f] : starts[f + 1]]`, with a C-order table at `bases[f]`."""

    sizes: Array  # (variables,)
    offsets: Array  # (instances + 1,)
    starts: Array  # (factors + 1,)
    scopes: Array
    bases: Array  # (factors,) indices into `values`
    values: Array  # All the tables, end to end, in float64.


def enumerate_all(graph: Graph, weights: Array | None) -> tuple[Array, Array, Array]:
    """Best scores and labels; or, with `weights`, log-partition and marginals like `graph.values`.

    Returns scores (instances,), labels (variables,) and marginals. Ties go as in chains.
    """
    digits = np.diff(np.append(0, np.log10(graph.sizes).cumsum())[graph.offsets])
    for instance in np.flatnonzero(digits > math.log10(MOST_LABELLINGS) + 1e-6)[:1]:
        raise InferenceError(
            f"instance {instance} has about 10^{digits[instance]:.1f} labellings, and enumeration "
            f"stops at {MOST_LABELLINGS:,}: use variable elimination"
        )
    owners = np.minimum.reduceat(graph.scopes, graph.starts[:-1])
    members = np.argsort(owners, kind="stable")
    cuts = np.searchsorted(owners[members], np.arange(len(graph.sizes) + 1))
    scores, labels = np.empty(len(graph.offsets) - 1), np.zeros(len(graph.sizes), np.int32)
    sums = np.zeros(0 if weights is None else len(graph.values))
    summing, weights = weights is not None, np.empty(0) if weights is None else weights
    _enumerate(*graph, members, cuts, summing, weights, scores, labels, sums)
    return scores, labels, sums


@kernel
def _enumerate(
    sizes: Array,
    offsets: Array,
    starts: Array,
    scopes: Array,
    bases: Array,
    values: Array,
    members: Array,
    cuts: Array,
    summing: bool,
    weights: Array,
    scores: Array,
    labels: Array,
    sums: Array,
) -> None:
    """Count through the labellings, the first variable turning fastest.

    `members[cuts[v] : cuts[v + 1]]` are the factors whose lowest variable is v: only those need
    reading again, or crediting with the mass seen meanwhile, when v turns.
    """
    current, cells = np.zeros(len(sizes), np.int32), np.empty(len(bases), np.int64)
    suffixes, masses = np.empty(len(sizes) + 1), np.empty(len(sizes) + 1)
    for instance in range(len(scores)):
        first, end = offsets[instance], offsets[instance + 1]
        peak, mass = -np.inf, 0.0
        for sweep in range(2 if summing else 1):  # The second needs the first's log-partition.
            for variable in range(first, end + 1):
                suffixes[variable] = masses[variable] = 0
            changed = end - 1
            while changed < end:
                for variable in range(changed, first - 1, -1):
                    suffixes[variable] = suffixes[variable + 1]
                    for factor in members[cuts[variable] : cuts[variable + 1]]:
                        cell = 0
                        for slot in range(starts[factor], starts[factor + 1]):
                            cell = cell * sizes[scopes[slot]] + current[scopes[slot]]
                        cells[factor] = bases[factor] + cell
                        suffixes[variable] += values[cells[factor]]
                score = suffixes[first]
                if sweep:
                    masses[first] = weights[instance] * np.exp(score - peak) / mass
                elif not score < np.inf:
                    peak = np.nan
                elif score > peak:
                    peak, mass = score, mass * np.exp(peak - score) + 1
                    for variable in range(first, end):
                        labels[variable] = current[variable]
                elif summing and score > -np.inf:
                    mass += np.exp(score - peak)
                changed = first
                while changed < end:
                    if sweep:
                        for factor in members[cuts[changed] : cuts[changed + 1]]:
                            sums[cells[factor]] += masses[changed]
                        masses[changed + 1] += masses[changed]
                        masses[changed] = 0
                    current[changed] += 1
                    if current[changed] < sizes[changed]:
                        break
                    current[changed] = 0
                    changed += 1
            if not np.isfinite(peak):
                for variable in range(first, end):
                    labels[variable] = 0
                break
        scores[instance] = peak + np.log(mass) if summing else peak
