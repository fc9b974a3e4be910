"""Where a part applies in one batch: its wiring, once that is known to be safe for kernels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import first_true
from distrolearn.base.types import IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.part import Part, Wiring, is_consecutive


class Sites(NamedTuple):
    """A part's `Wiring` with nothing left open.

    Attributes:
        positions: (sites, scope).
        anchors: (sites,).
        given: For each label given, its id at each site, if the wiring chose them.
        everywhere: Whether the sites are all runs of consecutive positions, in order. The table
            then needs no positions, which saves copying it to sum and to spread.
    """

    positions: IntArray
    anchors: IntArray
    given: Sequence[IntArray]
    values: Any
    everywhere: bool


def find_sites(part: Part, batch: Batch) -> Sites:
    """Wire the part, and check the result."""
    wiring = part.wire(batch)
    name = type(part).__name__
    if not isinstance(wiring, Wiring):
        raise ValueError(f"{name}.wire must return a Wiring, not {type(wiring).__name__}")
    positions = _checked_positions(part, wiring, batch)
    anchors = positions[:, -1] if wiring.anchors is None else np.asarray(wiring.anchors, np.int64)
    if anchors.shape != (len(positions),):
        raise ValueError(f"{name}.wire gave anchors {anchors.shape} for {len(positions)} sites")
    if positions.shape[1] > 1:
        site = first_true((batch.owners[positions.T] != batch.owners[anchors]).any(0))
        if site is not None:
            place = positions[site].tolist()
            raise ValueError(f"{name}.wire gave a site that spans two instances: {place}")
    given = () if wiring.given is None else list(wiring.given.T)
    everywhere = _is_each_position(part, positions, batch) or is_consecutive(part)
    return Sites(positions, anchors, given, wiring.values, everywhere)


def _checked_positions(part: Part, wiring: Wiring, batch: Batch) -> IntArray:
    name = type(part).__name__
    scope = len(part.scored)
    positions = np.ascontiguousarray(wiring.positions, np.int64)
    if not positions.size:
        return positions.reshape(0, scope or part.site_width)
    if positions.ndim != 2 or (scope and positions.shape[1] != scope):
        raise ValueError(f"{name}.wire gave positions {positions.shape}, not (sites, {scope})")
    if positions.min() < 0 or positions.max() >= batch.size:
        raise ValueError(f"{name}.wire gave a position outside the batch of {batch.size}")
    return positions


def _is_each_position(part: Part, positions: IntArray, batch: Batch) -> bool:
    if len(part.scored) != 1 or len(positions) != batch.size:
        return False
    return bool((positions[:, 0] == np.arange(batch.size)).all())
