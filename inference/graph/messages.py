"""What max-product and sum-product pass between variables and factors, in log space."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import phase, step
from distrolearn.base.types import FloatArray
from distrolearn.inference.graph.canonical import CanonicalGraph


class Messages(NamedTuple):
    """A message or a belief of -inf proves that no possible labelling has that label."""

    to_variable: FloatArray  # Cut by the graph's `message_starts`.
    to_factor: FloatArray  # Likewise.
    beliefs: FloatArray  # Cut by its `label_starts`: the unary scores plus all that they hear.
    joint: FloatArray  # Room for the largest table.
    row: FloatArray  # Room for the labels of any variable.


def new_messages(graph: CanonicalGraph) -> Messages:
    """All 0."""
    cells = graph.strides * graph.sizes[graph.scopes]  # A factor's first slot spans its table.
    return Messages(
        to_variable=np.zeros(graph.message_starts[-1]),
        to_factor=np.zeros(graph.message_starts[-1]),
        beliefs=np.zeros(graph.label_starts[-1]),
        joint=np.empty(cells.max(initial=1)),
        row=np.empty(graph.sizes.max(initial=1)),
    )


@step
def join_messages(
    graph: CanonicalGraph, first: int, stop: int, skipped: int, messages: Messages
) -> int:
    """Fill `joint` with the outer sum of what a range of slots, but one, send to their factor.

    Returns its number of cells.
    """
    joint = messages.joint
    joint[0] = 0
    cells = 1
    for slot in range(stop - 1, first - 1, -1):
        if slot == skipped:
            continue
        message = messages.to_factor[graph.message_starts[slot] : graph.message_starts[slot + 1]]
        for label in range(len(message) - 1, -1, -1):  # The first row is read until the end.
            row = joint[label * cells :]
            term = message[label]
            for cell in range(cells):
                row[cell] = joint[cell] + term
        cells *= len(message)
    return cells


@phase
def greater(left: float, right: float) -> float:
    """One instruction, which `max` is not."""
    return left if left > right else right


@phase
def peak_of(scores: FloatArray) -> float:
    peak = -np.inf
    for index in range(len(scores)):
        peak = greater(scores[index], peak)
    return peak
