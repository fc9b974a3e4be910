"""Exact variable elimination, by buckets.

Step s adds up the tables in its bucket into a clique table (labels, rest), where the labels are
those of its variable and the rest counts through those of its neighbours. It reduces that over the
labels to a message over the rest. The message is one more table, number `factors + s`, in a later
step's bucket. Going back over the steps gives the labels or the marginals.

A clique table grows an axis at a time, from the last neighbour's to the first's, and each table is
added as soon as its variables are there. So a step costs a few passes over its clique table,
however many tables its bucket holds.
"""

import math
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.compiling import in_place, phase, unsigned
from distrolearn.base.simd import (
    LANES,
    Vector,
    above,
    exp,
    keep_scalar,
    load,
    load_whole,
    maximum,
    splat,
    store,
    store_whole,
    total,
    where_above,
)
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.flat import Buckets, FlatGraph, Solution, sort_into_buckets
from distrolearn.inference.graph.min_degree import Plan, plan_elimination

_LOWEST_FLOAT = float(np.finfo(np.float64).min)
_ROOT_2 = math.sqrt(2)
_LN_2 = math.log(2)
# The series of 2 atanh(z) / z in z², highest power first. Ten terms reach float64 for |z| < 0.18.
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


class _Cliques(NamedTuple):
    """The steps' tables. Each instance reuses the room of the one before."""

    variables: IntArray  # (steps,): the one that each eliminates.
    bases: IntArray  # (steps,): indices into `values`.
    cells: IntArray  # (steps,)
    values: FloatArray


class _Walk(NamedTuple):
    """Follows a table's cells through a clique table."""

    strides: IntArray  # (variables,): in the table, and 0 for those it lacks or between uses.
    labels: IntArray  # (variables,): of the current run of cells. All 0 between uses.
    axes: IntArray  # Room for the variables of the clique table as it stands.
    depths: IntArray  # (tables,): how many neighbours that must have for each to be added.


def eliminate(graph: FlatGraph, weights: FloatArray | None, plan: Plan | None = None) -> Solution:
    """The best labellings; or, with `weights` (instances,), the weighted marginals."""
    plan = plan or plan_elimination(graph)
    steps = len(plan.order)
    cells = plan.cells.astype(np.int64)
    clique_bases, clique_room = _lay_out(cells, graph.offsets)
    cliques = _Cliques(plan.order, clique_bases, cells, np.empty(clique_room))
    message_bases, message_room = _lay_out(cells // graph.sizes[plan.order], graph.offsets)
    values = np.empty(len(graph.values) + message_room)
    values[: len(graph.values)] = graph.values
    with_messages = graph._replace(
        starts=plan.starts,
        scopes=plan.scopes,
        bases=np.append(graph.bases, len(graph.values) + message_bases),
        values=values,
    )
    walk = _Walk(
        strides=np.zeros(steps, np.int64),
        labels=np.zeros(steps, np.int64),
        axes=np.empty(steps, np.int64),
        depths=np.empty(len(with_messages.bases), np.int64),
    )
    solution = Solution(
        scores=np.empty(len(graph.offsets) - 1),
        labels=np.zeros(steps, np.int32),
        marginals=np.zeros(0 if weights is None else len(values)),
    )
    buckets = sort_into_buckets(plan.consumers, steps)
    weights = np.empty(0) if weights is None else weights
    _eliminate(with_messages, buckets, cliques, walk, weights, solution)
    return solution._replace(marginals=solution.marginals[: len(graph.values)])


def _lay_out(cells: IntArray, offsets: IntArray) -> tuple[IntArray, int]:
    """Where each step's table begins, from 0 in each instance, and the most room that any needs."""
    bounds = offsets_of(cells)
    origins = np.repeat(bounds[offsets[:-1]], np.diff(offsets))
    return bounds[:-1] - origins, int(np.diff(bounds[offsets]).max(initial=0))


@in_place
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
    for instance in range(len(solution.scores)):
        first = graph.offsets[instance]
        stop = graph.offsets[instance + 1]
        # Forward: each step sends its message.
        score = 0.0
        for step in range(first, stop):
            message = factors + step
            _collect(step, message, graph, buckets, cliques, walk)
            _reduce(step, message, summing, graph, cliques)
            # A message over no variable closes a connected component, and is its score.
            closes = graph.starts[message] == graph.starts[message + 1]
            base = graph.bases[message]
            if closes:
                score += graph.values[base]
            if summing:
                for cell in range(cliques.cells[step] // graph.sizes[cliques.variables[step]]):
                    solution.marginals[unsigned(base + cell)] = weights[instance] if closes else 0.0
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
    clique = cliques.values[cliques.bases[step] :]
    neighbours = graph.scopes[graph.starts[message] : graph.starts[message + 1]]
    tables = buckets.members[buckets.cuts[step] : buckets.cuts[step + 1]]
    variable = cliques.variables[step]
    size = graph.sizes[variable]
    for table in tables:
        walk.depths[table] = _depth(table, neighbours, graph, walk)

    rest = graph.sizes[neighbours[-1]] if len(neighbours) else 1
    for cell in range(size * rest):
        clique[cell] = 0
    for depth in range(min(len(neighbours), 1), len(neighbours) + 1):
        if depth > 1:
            labels = graph.sizes[neighbours[-depth]]
            _insert_axis(clique, size, labels, rest)
            rest *= labels
        _list_axes(variable, neighbours, depth, walk)
        for table in tables:
            if walk.depths[table] == depth:
                _add_table(table, walk.axes[: depth + 1], clique[: size * rest], graph, walk)


@phase
def _depth(table: int, neighbours: IntArray, graph: FlatGraph, walk: _Walk) -> int:
    """How many of the last neighbours it takes to cover the table: one at least, if any."""
    _set_strides(table, graph, walk)
    depth = len(neighbours)
    while depth > 1 and not walk.strides[neighbours[-depth]]:
        depth -= 1
    _clear_strides(table, graph, walk)
    return depth


@phase
def _list_axes(variable: int, neighbours: IntArray, depth: int, walk: _Walk) -> None:
    walk.axes[0] = variable
    for axis in range(depth):
        keep_scalar()
        walk.axes[axis + 1] = neighbours[len(neighbours) - depth + axis]


@phase
def _insert_axis(clique: FloatArray, size: int, labels: int, rest: int) -> None:
    """Repeat (size, rest) into (size, labels, rest). Going backward overwrites nothing unread."""
    for label in range(size - 1, -1, -1):
        source = label * rest
        for target in range(source * labels, (source + rest) * labels, rest):
            if target == source:
                continue
            whole = rest - rest % LANES
            for cell in range(0, whole, LANES):
                store_whole(clique, target + cell, load_whole(clique, source + cell))
            for cell in range(whole, rest):
                keep_scalar()
                clique[unsigned(target + cell)] = clique[unsigned(source + cell)]


@phase
def _add_table(
    table: int, axes: IntArray, clique: FloatArray, graph: FlatGraph, walk: _Walk
) -> None:
    """Add it to a clique table over `axes`."""
    _set_strides(table, graph, walk)
    outer_axes, run = _longest_run(axes, graph.sizes, walk)
    stride = walk.strides[axes[-1]]
    whole = run - run % LANES if stride <= 1 else 0  # One value, or consecutive ones.
    cell = graph.bases[table]
    for start in range(0, len(clique), run):
        for index in range(0, whole, LANES):
            if stride == 0:
                term = splat(graph.values[unsigned(cell)])
            else:
                term = load_whole(graph.values, cell + index)
            store_whole(clique, start + index, load_whole(clique, start + index) + term)
        for index in range(whole, run):
            keep_scalar()
            clique[unsigned(start + index)] += graph.values[unsigned(cell + index * stride)]
        cell += _next_run(axes[:outer_axes], graph.sizes, walk)
    _clear_strides(table, graph, walk)


@phase
def _reduce(step: int, message: int, summing: bool, graph: FlatGraph, cliques: _Cliques) -> None:
    """Fill the message by max or log-sum-exp. Summing leaves p(label | rest) in the clique."""
    clique = cliques.values[cliques.bases[step] : cliques.bases[step] + cliques.cells[step]]
    size = graph.sizes[cliques.variables[step]]
    rest = len(clique) // size
    zero = splat(0.0)
    for block in range(0, rest, LANES):
        count = rest - block
        top = splat(-np.inf)
        poison = zero  # It turns NaN after NaN or +inf, which `maximum` would not report.
        for label in range(size):
            scores = load(clique, label * rest + block, count, 0.0)
            top = maximum(scores, top)
            poison = poison + maximum(zero, scores) * zero
        if summing:
            top = top + _normalise(clique, size, rest, block, top)
        store(graph.values, graph.bases[message] + block, count, top + poison)


@phase
def _normalise(clique: FloatArray, size: int, rest: int, block: int, top: Vector) -> Vector:
    """Softmax over the labels for one vector of the rest. Returns log-sum-exp less `top`."""
    count = rest - block
    shift = maximum(top, splat(_LOWEST_FLOAT))
    mass = splat(0.0)
    for label in range(size):
        terms = exp(load(clique, label * rest + block, count, 0.0) - shift)
        store(clique, label * rest + block, count, terms)
        mass = mass + terms
    mass = maximum(mass, splat(1.0))  # It was 0 or at least 1.
    inverse = splat(1.0) / mass
    for label in range(size):
        cell = label * rest + block
        store(clique, cell, count, load(clique, cell, count, 0.0) * inverse)
    return _log(mass)


@phase
def _log(mass: Vector) -> Vector:
    """For small masses from 1 up. Halving brings them near 1, where log m = 2 atanh z."""
    limit = splat(_ROOT_2)
    halvings = splat(0.0)
    while above(mass, limit):
        halvings = where_above(mass, limit, halvings + splat(1.0), halvings)
        mass = where_above(mass, limit, mass * splat(0.5), mass)
    z = (mass - splat(1.0)) / (mass + splat(1.0))
    square = z * z
    series = splat(0.0)
    for coefficient in _ATANH_SERIES:
        series = series * square + splat(coefficient)
    return series * z + halvings * splat(_LN_2)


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
    """p(label, rest) = p(label | rest) p(rest). Undo `_collect`, giving each table its sums."""
    clique = cliques.values[cliques.bases[step] :]
    neighbours = graph.scopes[graph.starts[message] : graph.starts[message + 1]]
    variable = cliques.variables[step]
    size = graph.sizes[variable]
    rest = cliques.cells[step] // size
    for block in range(0, rest, LANES):
        count = rest - block
        given = load(marginals, graph.bases[message] + block, count, 0.0)
        for label in range(size):
            cell = label * rest + block
            store(clique, cell, count, load(clique, cell, count, 0.0) * given)

    for depth in range(len(neighbours), min(len(neighbours), 1) - 1, -1):
        _list_axes(variable, neighbours, depth, walk)
        for table in buckets.members[buckets.cuts[step] : buckets.cuts[step + 1]]:
            if walk.depths[table] == depth:
                axes = walk.axes[: depth + 1]
                _add_sums(table, axes, clique[: size * rest], graph, walk, marginals)
        if depth > 1:
            labels = graph.sizes[neighbours[-depth]]
            rest //= labels
            _sum_axis(clique, size, labels, rest)


@phase
def _add_sums(
    table: int,
    axes: IntArray,
    clique: FloatArray,
    graph: FlatGraph,
    walk: _Walk,
    marginals: FloatArray,
) -> None:
    """Add each cell of a clique table over `axes` to the table's marginal that it selects."""
    _set_strides(table, graph, walk)
    outer_axes, run = _longest_run(axes, graph.sizes, walk)
    stride = walk.strides[axes[-1]]
    whole = run - run % LANES if stride == 1 else 0
    cell = graph.bases[table]
    for start in range(0, len(clique), run):
        if stride == 0:
            mass = splat(0.0)
            for index in range(0, run, LANES):
                mass = mass + load(clique, start + index, run - index, 0.0)
            marginals[unsigned(cell)] += total(mass)
        else:
            for index in range(0, whole, LANES):
                so_far = load_whole(marginals, cell + index)
                store_whole(marginals, cell + index, so_far + load_whole(clique, start + index))
            for index in range(whole, run):
                keep_scalar()
                marginals[unsigned(cell + index * stride)] += clique[unsigned(start + index)]
        cell += _next_run(axes[:outer_axes], graph.sizes, walk)
    _clear_strides(table, graph, walk)


@phase
def _sum_axis(clique: FloatArray, size: int, labels: int, rest: int) -> None:
    """Sum (size, labels, rest) into (size, rest). Going forward overwrites nothing unread."""
    for label in range(size):
        for block in range(0, rest, LANES):
            count = rest - block
            mass = splat(0.0)
            for other in range(labels):
                mass = mass + load(clique, (label * labels + other) * rest + block, count, 0.0)
            store(clique, label * rest + block, count, mass)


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
def _longest_run(axes: IntArray, sizes: IntArray, walk: _Walk) -> tuple[int, int]:
    """Join the last axes, for as long as each of their cells is the same step on in the table.

    Returns the number of axes that are left, and the cells of those that were joined.
    """
    stride = walk.strides[axes[-1]]
    outer_axes = len(axes)
    run = 1
    while outer_axes and walk.strides[axes[outer_axes - 1]] == stride * run:
        outer_axes -= 1
        run *= sizes[axes[outer_axes]]
    return outer_axes, run


@phase
def _next_run(outer_axes: IntArray, sizes: IntArray, walk: _Walk) -> int:
    """Go to the clique table's next run of cells, and return how far that moves in the table."""
    move = 0
    for axis in range(len(outer_axes) - 1, -1, -1):
        turning = outer_axes[axis]
        walk.labels[turning] += 1
        move += walk.strides[turning]
        if walk.labels[turning] < sizes[turning]:
            break
        move -= walk.strides[turning] * sizes[turning]
        walk.labels[turning] = 0
    return move
