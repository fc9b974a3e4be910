"""What LRE and HLRE share in turning their settings into a `Model`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from distrolearn.base.validation import Number, Range
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.learning.schedule import Stage

WEIGHT_OF_A_TERM = Number(0, 1e9)
"""The range of a decay, or of any other term's weight in the loss."""

_OPEN = ("auto", None)
_START = 0.1  # As small as the matrices', so that all concepts begin about equally likely.


def given_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that are neither "auto" nor None."""
    return {name: value for name, value in settings.items() if value not in _OPEN}


def left_open(ranges: Mapping[str, Range]) -> dict[str, Range]:
    """The ranges of settings that may also be "auto" or None, for the data to decide."""
    return {name: replace(allowed, also=_OPEN) for name, allowed in ranges.items()}


def core_decay(decay: float) -> float:
    """LRE's decay multiplies a squared norm, and the core's multiplies half of one."""
    return 2 * decay


def free_vectors(dim: Dimension, decay: float) -> LabelSet:
    """Vectors of any length, which start small and random."""
    return LabelSet(dim=dim, unit=False, start=_START, decay=core_decay(decay), rate=1.0)


def annealed(stage: Stage, share: float = 1.0) -> list[Stage]:
    """The stage as several, in which α falls evenly from 1 to the stage's own.

    Args:
        share: The share of the epochs that the fall takes. The first epoch is always at 1.
    """
    later_epochs = stage.epochs - 1
    falling = max(round(share * later_epochs), 1) if later_epochs else 0
    *alphas, floor = np.linspace(1, stage.alpha, falling + 1).tolist()
    stages = [replace(stage, epochs=1, alpha=alpha) for alpha in alphas]
    return [*stages, replace(stage, epochs=stage.epochs - falling, alpha=floor)]
