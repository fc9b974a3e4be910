"""Exact variable elimination, by buckets.

Step s adds up the tables in its bucket into a clique table (labels, rest), where the labels are
those of its variable and the rest counts through those of its neighbours. It reduces that over the
labels to a message over the rest. The message is one more table, number `factors + s`, in a later
step's bucket. Going back over the steps gives the labels or the marginals.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import kernel, phase
from distrolearn.base.simd import LANES, exp, load, maximum, splat, store, store_whole, total
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import Buckets, FlatGraph, Solution, sort_into_buckets
from distrolearn.inference.graph.min_degree import plan_elimination

_LOWEST_FLOAT = float(np.finfo(np.float64).min)


class _Cliques(NamedTuple):
    """The steps' tables. Each instance reuses the room of the one before."""

    variables: IntArray  # (steps,): the one that each eliminates.
    bases: IntArray  # (steps,): indices into `values`.
    cells: IntArray  # (steps,)
    values: FloatArray


class _Walk(NamedTuple):
    """Follows a table's cells along the rows of a clique table. All 0 between uses."""

    strides: IntArray  # (variables,): in the table, which are 0 for those it lacks.
    labels: IntArray  # (variables,): of the current row.


def eliminate(graph: FlatGraph, weights: FloatArray | None) -> Solution:
    """The best labellings; or, with `weights` (instances,), the weighted marginals."""
    plan = plan_elimination(graph)
    steps = len(plan.order)
    clique_bases, clique_room = _lay_out(plan.cells, graph.offsets)
    cliques = _Cliques(plan.order, clique_bases, plan.cells, np.empty(clique_room))
    message_bases, message_room = _lay_out(plan.cells // graph.sizes[plan.order], graph.offsets)
    with_messages = graph._replace(
        starts=plan.starts,
        scopes=plan.scopes,
        bases=np.append(graph.bases, len(graph.values) + message_bases),
        values=np.append(graph.values, np.empty(message_room)),
    )
    solution = Solution(
        scores=np.empty(len(graph.offsets) - 1),
        labels=np.zeros(steps, np.int32),
        marginals=np.zeros(0 if weights is None else len(with_messages.values)),
    )
    _eliminate(
        with_messages,
        sort_into_buckets(plan.consumers, steps),
        cliques,
        _Walk(np.zeros(steps, np.int64), np.zeros(steps, np.int64)),
        np.empty(0) if weights is None else weights,
        solution,
    )
    return solution._replace(marginals=solution.marginals[: len(graph.values)])


def _lay_out(cells: IntArray, offsets: IntArray) -> tuple[IntArray, int]:
    """Where each step's table begins, from 0 in each instance, and the most room that any needs."""
    bounds = offsets_of(cells)
    origins = np.repeat(bounds[offsets[:-1]], np.diff(offsets))
    return bounds[:-1] - origins, int(np.diff(bounds[offsets]).max(initial=0))


@kernel
def _eliminate(
    graph: FlatGraph,
    buckets: Buckets,
    cliques: _Cliques,
    walk: _Walk,
    weights: FloatArray,
    solution: Solution,
) -> None:
    """Fill `solution`. `graph` includes the messages. No weights means that the best is wanted."""
    summing = len(weights) > 0
    factors = len(graph.bases) - len(graph.sizes)
    masses = np.empty(LANES)
    for instance in range(len(solution.scores)):
        first = graph.offsets[instance]
        stop = graph.offsets[instance + 1]
        # Forward: each step sends its message.
        score = 0.0
        for step in range(first, stop):
            message = factors + step
            _collect(step, message, graph, buckets, cliques, walk)
            _reduce(step, message, summing, graph, cliques, masses)
            # A message over no variable closes a connected component, and is its score.
            closes = graph.starts[message] == graph.starts[message + 1]
            base = graph.bases[message]
            if closes:
                score += graph.values[base]
            if summing:
                for cell in range(cliques.cells[step] // graph.sizes[cliques.variables[step]]):
                    solution.marginals[base + cell] = weights[instance] if closes else 0.0
        solution.scores[instance] = score
        if not np.isfinite(score):
            continue

        # Backward.
        for step in range(stop - 1, first - 1, -1):
            message = factors + step
            if summing:
                _distribute(step, message, graph, buckets, cliques, walk, solution.marginals)
            else:
                _choose_label(step, message, graph, cliques, solution.labels)


@phase
def _collect(
    step: int, message: int, graph: FlatGraph, buckets: Buckets, cliques: _Cliques, walk: _Walk
) -> None:
    """Set the step's clique table to the sum of the tables in its bucket."""
    clique = cliques.values[cliques.bases[step] : cliques.bases[step] + cliques.cells[step]]
    neighbours = graph.scopes[graph.starts[message] : graph.starts[message + 1]]
    variable = cliques.variables[step]
    fastest = neighbours[-1] if len(neighbours) else variable
    width = graph.sizes[fastest]
    for index in range(len(clique)):
        clique[index] = 0

    for table in buckets.members[buckets.cuts[step] : buckets.cuts[step + 1]]:
        _set_strides(table, graph, walk)
        stride = walk.strides[fastest]
        cell = graph.bases[table]
        for row in range(0, len(clique), width):
            if stride <= 1:  # The table gives the row one value, or consecutive ones.
                for block in range(0, width, LANES):
                    count = width - block
                    if stride == 0:
                        term = splat(graph.values[cell])
                    else:
                        term = load(graph.values, cell + block, count, 0.0)
                    store(clique, row + block, count, load(clique, row + block, count, 0.0) + term)
            else:
                for label in range(width):
                    clique[row + label] += graph.values[cell + label * stride]
            cell += _next_row(variable, neighbours, graph.sizes, walk)
        _clear_strides(table, graph, walk)


@phase
def _reduce(
    step: int, message: int, summing: bool, graph: FlatGraph, cliques: _Cliques, masses: FloatArray
) -> None:
    """Fill the message by max or log-sum-exp. Summing leaves p(label | rest) in the clique table.

    `masses` (16,) is scratch.
    """
    clique = cliques.values[cliques.bases[step] : cliques.bases[step] + cliques.cells[step]]
    rest = len(clique) // graph.sizes[cliques.variables[step]]
    base = graph.bases[message]
    zero = splat(0.0)
    one = splat(1.0)
    for block in range(0, rest, LANES):
        count = rest - block
        top = splat(-np.inf)
        poison = zero  # It turns NaN after NaN or +inf, which `maximum` would not report.
        for index in range(block, len(clique), rest):
            scores = load(clique, index, count, 0.0)
            top = maximum(scores, top)
            poison = poison + maximum(zero, scores) * zero
        store(graph.values, base + block, count, top + poison)
        if not summing:
            continue

        shift = maximum(top, splat(_LOWEST_FLOAT))
        mass = zero
        for index in range(block, len(clique), rest):
            terms = exp(load(clique, index, count, 0.0) - shift)
            store(clique, index, count, terms)
            mass = mass + terms
        inverse = one / maximum(mass, one)  # The mass is 0 or at least 1.
        for index in range(block, len(clique), rest):
            store(clique, index, count, load(clique, index, count, 0.0) * inverse)
        store_whole(masses, 0, mass)
        for lane in range(min(count, LANES)):
            graph.values[base + block + lane] += np.log(masses[lane])


@phase
def _choose_label(
    step: int, message: int, graph: FlatGraph, cliques: _Cliques, labels: LabelIds
) -> None:
    """Give the step's variable its best label, given those of its neighbours."""
    rest = 1
    cell = 0
    for neighbour in graph.scopes[graph.starts[message] : graph.starts[message + 1]]:
        rest *= graph.sizes[neighbour]
        cell = cell * graph.sizes[neighbour] + labels[neighbour]
    cell += cliques.bases[step]
    variable = cliques.variables[step]
    best = 0
    for label in range(graph.sizes[variable]):
        if cliques.values[cell + label * rest] > cliques.values[cell + best * rest]:
            best = label
    labels[variable] = best


@phase
def _distribute(
    step: int,
    message: int,
    graph: FlatGraph,
    buckets: Buckets,
    cliques: _Cliques,
    walk: _Walk,
    marginals: FloatArray,
) -> None:
    """p(label, rest) = p(label | rest) p(rest). Add its sums to the tables in the step's bucket."""
    clique = cliques.values[cliques.bases[step] : cliques.bases[step] + cliques.cells[step]]
    neighbours = graph.scopes[graph.starts[message] : graph.starts[message + 1]]
    variable = cliques.variables[step]
    fastest = neighbours[-1] if len(neighbours) else variable
    width = graph.sizes[fastest]
    rest = len(clique) // graph.sizes[variable]
    for block in range(0, rest, LANES):
        count = rest - block
        given = load(marginals, graph.bases[message] + block, count, 0.0)
        for index in range(block, len(clique), rest):
            store(clique, index, count, load(clique, index, count, 0.0) * given)

    for table in buckets.members[buckets.cuts[step] : buckets.cuts[step + 1]]:
        _set_strides(table, graph, walk)
        stride = walk.strides[fastest]
        cell = graph.bases[table]
        for row in range(0, len(clique), width):
            if stride == 0:
                mass = splat(0.0)
                for block in range(0, width, LANES):
                    mass = mass + load(clique, row + block, width - block, 0.0)
                marginals[cell] += total(mass)
            elif stride == 1:
                for block in range(0, width, LANES):
                    count = width - block
                    so_far = load(marginals, cell + block, count, 0.0)
                    joint = load(clique, row + block, count, 0.0)
                    store(marginals, cell + block, count, joint + so_far)
            else:
                for label in range(width):
                    marginals[cell + label * stride] += clique[row + label]
            cell += _next_row(variable, neighbours, graph.sizes, walk)
        _clear_strides(table, graph, walk)


@phase
def _set_strides(table: int, graph: FlatGraph, walk: _Walk) -> None:
    stride = 1
    for slot in range(graph.starts[table + 1] - 1, graph.starts[table] - 1, -1):
        variable = graph.scopes[slot]
        walk.strides[variable] += stride  # A repeated variable walks down the diagonal.
        stride *= graph.sizes[variable]


@phase
def _clear_strides(table: int, graph: FlatGraph, walk: _Walk) -> None:
    for slot in range(graph.starts[table], graph.starts[table + 1]):
        walk.strides[graph.scopes[slot]] = 0


@phase
def _next_row(variable: int, neighbours: IntArray, sizes: IntArray, walk: _Walk) -> int:
    """Go to the clique table's next row, and return how far that moves in the table.

    The clique table's axes are `variable`, then `neighbours`. A row runs along the last of them.
    """
    move = 0
    for axis in range(len(neighbours) - 1, -1, -1):
        turning = neighbours[axis - 1] if axis else variable
        walk.labels[turning] += 1
        move += walk.strides[turning]
        if walk.labels[turning] < sizes[turning]:
            break
        move -= walk.strides[turning] * sizes[turning]
        walk.labels[turning] = 0
    return move
