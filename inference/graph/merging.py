"""Adding up the groups of factors that have the same sites, such as transitions and constraints.

Each solver then reads one table where it would read several. Pruning needs it: it cannot tell that
two edges join the same variables, and would let them disagree.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.graph.flat import Factors


class Merged(NamedTuple):
    """Groups of factors, no two of which have the same sites."""

    factors: Factors
    places: list[int]  # For each of the original groups, the one that holds it.


def merge(factors: Factors) -> Merged:
    """The groups must have been checked."""
    merged: list[tuple[IntArray, FloatArray]] = []
    places = []
    known: dict[tuple[object, ...], int] = {}
    for variables, scores in factors:
        sites = variables.dtype, scores.shape[1:], variables.tobytes()
        place = known.setdefault(sites, len(merged))
        places.append(place)
        if place == len(merged):
            merged.append((variables, scores))
        else:
            with np.errstate(invalid="ignore"):  # +inf spoils its instance, as a NaN does.
                merged[place] = variables, np.add(merged[place][1], scores, dtype=np.float64)
    return Merged(merged, places)
