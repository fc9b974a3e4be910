"""A factor graph in the plain form that message passing and integer programming work on.

Variables are numbered depth first. Each has one row of unary scores, and every factor is over two
or more distinct variables, in rising order. No two factors are over the same variables: a loop
between two such factors would loosen the bound, and spoil a tree.
"""

from typing import NamedTuple

from distrolearn.base.compiling import phase
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import Buckets


class CanonicalGraph(NamedTuple):
    """A slot is the place of one variable in one factor. Factors lie in order of their first."""

    sizes: IntArray  # (variables,): the number of labels of each.
    label_starts: IntArray  # (variables + 1,): cuts the head of `values` into unary rows.
    unary_peaks: FloatArray  # (variables,): the highest score in each row.
    slots: Buckets  # Those of each variable.

    starts: IntArray  # (factors + 1,): cuts the slots into factors.
    bases: IntArray  # (factors,): where each one's C-order table begins in `values`.
    peaks: FloatArray  # (factors,): the highest score in each table.

    scopes: IntArray  # (slots,): the variable of each.
    factors: IntArray  # (slots,): the factor of each.
    strides: IntArray  # (slots,): how far a step of its label moves in the table.
    message_starts: IntArray  # (slots + 1,): cuts an array with a cell for each slot and label.

    variable_cuts: IntArray  # (components + 1,)
    factor_cuts: IntArray  # (components + 1,)
    values: FloatArray  # The unary rows, then the tables. None is NaN or +inf.


class Component(NamedTuple):
    """The ranges of a connected component's variables and factors."""

    first: int
    stop: int
    first_factor: int
    stop_factor: int


@phase
def component_at(graph: CanonicalGraph, index: int) -> Component:
    return Component(
        graph.variable_cuts[index],
        graph.variable_cuts[index + 1],
        graph.factor_cuts[index],
        graph.factor_cuts[index + 1],
    )


@phase
def count_slots(graph: CanonicalGraph, component: Component) -> int:
    slots: int = graph.starts[component.stop_factor] - graph.starts[component.first_factor]
    return slots


@phase
def is_tree(graph: CanonicalGraph, component: Component) -> bool:
    """Variables and factors are the nodes, and slots the edges."""
    nodes = component.stop - component.first + component.stop_factor - component.first_factor
    return count_slots(graph, component) == nodes - 1


@phase
def cell_of(graph: CanonicalGraph, factor: int, labels: LabelIds) -> int:
    """The index in `values` of the factor's score for the labels (variables,)."""
    cell: int = graph.bases[factor]
    for slot in range(graph.starts[factor], graph.starts[factor + 1]):
        cell += labels[graph.scopes[slot]] * graph.strides[slot]
    return cell


@phase
def score_of(graph: CanonicalGraph, component: Component, labels: LabelIds) -> float:
    """The component's score for the labels (variables,)."""
    score = 0.0
    for variable in range(component.first, component.stop):
        score += graph.values[graph.label_starts[variable] + labels[variable]]
    for factor in range(component.first_factor, component.stop_factor):
        score += graph.values[cell_of(graph, factor, labels)]
    return score


@phase
def copy_labels(component: Component, source: LabelIds, target: LabelIds) -> None:
    for variable in range(component.first, component.stop):
        target[variable] = source[variable]
