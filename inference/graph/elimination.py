"""Exact variable elimination, by buckets.

Step s adds up the tables that mention its variable into a clique table (labels, rest), and reduces
that over the labels to a message over the rest. The message is one more table, number
`factors + s`, for a later step. Going back over the steps gives the labels or the marginals.
"""

import heapq

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.simd import LANES, exp, load, maximum, splat, store, total
from distrolearn.base.types import Array
from distrolearn.inference.graph.enumeration import Graph
from distrolearn.inference.validation import InferenceError

MOST_CELLS = 10**8  # In all the clique tables of one instance, which are kept at 8 bytes a cell.


def eliminate(graph: Graph, weights: Array | None) -> tuple[Array, Array, Array]:
    """Best scores and labels; or, with `weights`, log-partition and marginals like `graph.values`.

    Returns scores (instances,), labels (variables,) and marginals.
    """
    sizes, offsets = graph.sizes, graph.offsets
    order, starts, scopes, consumers, cells = _plan(sizes, offsets, graph.starts, graph.scopes)
    if (refused := np.flatnonzero(cells < 0)).size:
        instance, step = np.searchsorted(offsets, refused[0], "right") - 1, refused[0]
        table = len(graph.bases) + step
        raise InferenceError(
            f"instance {instance} is too wide to solve exactly: elimination needs tables of at "
            f"least {-cells[step]:,.0f} cells, one of them over "
            f"{starts[table + 1] - starts[table] + 1} variables, and stops at {MOST_CELLS:,}"
        )
    # Messages follow the factors in one pool. Each instance reuses the room of the one before.
    cliques, clique_room = _lay_out(cells.astype(np.int64), offsets)
    messages, message_room = _lay_out(cells.astype(np.int64) // sizes[order], offsets)
    bases = np.append(graph.bases, len(graph.values) + messages)
    pool = np.append(graph.values, np.empty(message_room))
    members = np.argsort(consumers, kind="stable")
    cuts = np.searchsorted(consumers[members], np.arange(len(sizes) + 1))
    scores, labels = np.empty(len(offsets) - 1), np.zeros(len(sizes), np.int32)
    sums = np.zeros(0 if weights is None else len(pool))
    summing, weights = weights is not None, np.empty(0) if weights is None else weights
    tables, steps = (starts, scopes, bases, pool), (order, members, cuts, cliques)
    _run(
        sizes, offsets, tables, steps, np.empty(clique_room), summing, weights, scores, labels, sums
    )
    return scores, labels, sums[: len(graph.values)]


def _lay_out(cells: Array, offsets: Array) -> tuple[Array, int]:
    """Where each step's table begins, from 0 in each instance, and the most room that any needs."""
    ends = np.append(0, cells.cumsum())
    origins = np.repeat(ends[offsets[:-1]], np.diff(offsets))
    return ends[:-1] - origins, int(np.diff(ends[offsets]).max(initial=0))


@kernel
def _plan(
    sizes: Array, offsets: Array, factor_starts: Array, factor_scopes: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Always eliminate the variable with the smallest clique table: min-degree, weighted by sizes.

    Returns each step's variable; the starts and scopes of all tables; the step that consumes each
    table, or -1; and each step's cells. Planning stops at an instance that passes the limit, and
    the cells of that step are minus those of the instance so far.
    """
    factors, count = len(factor_starts) - 1, len(sizes)
    starts, consumers = np.empty(factors + count + 1, np.int64), np.empty(factors + count, np.int64)
    order, cells, costs = np.empty(count, np.int64), np.zeros(count), np.zeros(count)
    # The slots of `scopes` that hold one variable form a linked list, from `heads` through `links`.
    heads, seen = np.empty(count, np.int64), np.zeros(count, np.int64)
    scopes, owners, links = [0][:0], [0][:0], [0][:0]
    heads[:], consumers[:], starts[0], visit = -1, -1, 0, 0
    for factor in range(factors):
        for variable in factor_scopes[factor_starts[factor] : factor_starts[factor + 1]]:
            links.append(heads[variable])
            heads[variable] = len(scopes)
            scopes.append(variable)
            owners.append(factor)
        starts[factor + 1] = len(scopes)

    for instance in range(len(offsets) - 1):
        step, end, needed = offsets[instance], offsets[instance + 1], 0.0
        queue = [(0.0, variable) for variable in range(step, end)]
        while step < end:
            # A cost of 0 asks for the true one. An entry whose cost has changed since is stale.
            cost, variable = heapq.heappop(queue)
            if cost != costs[variable]:
                continue
            visit += 1
            seen[variable], product, slot, last = visit, float(sizes[variable]), heads[variable], -1
            while slot >= 0:
                table = owners[slot]
                if consumers[table] < 0:
                    last = slot
                    for other in range(starts[table], starts[table + 1]):
                        neighbour = scopes[other]
                        if seen[neighbour] != visit:
                            seen[neighbour] = visit
                            product *= sizes[neighbour]
                            if cost:
                                links.append(heads[neighbour])
                                heads[neighbour] = len(scopes)
                                scopes.append(neighbour)
                                owners.append(factors + step)
                                costs[neighbour] = 0
                                heapq.heappush(queue, (0.0, neighbour))
                    consumers[table] = step if cost else -1
                elif last >= 0:
                    links[last] = links[slot]
                slot = links[slot]
            if not cost:
                costs[variable] = product
                heapq.heappush(queue, (product, variable))
                continue
            costs[variable], order[step], starts[factors + step + 1] = -1, variable, len(scopes)
            needed += product
            cells[step] = product if needed <= MOST_CELLS else -needed
            step += 1
            if needed > MOST_CELLS:
                break
        if needed > MOST_CELLS:
            break
    return order, starts, np.array(scopes), consumers, cells


@kernel
def _run(
    sizes: Array,
    offsets: Array,
    tables: tuple[Array, Array, Array, Array],
    steps: tuple[Array, Array, Array, Array],
    work: Array,
    summing: bool,
    weights: Array,
    scores: Array,
    labels: Array,
    sums: Array,
) -> None:
    """Step s consumes the tables `members[cuts[s] : cuts[s + 1]]` into `work[cliques[s] :]`."""
    (starts, scopes, bases, pool), (order, members, cuts, cliques) = tables, steps
    factors, scratch = len(bases) - len(order), np.zeros((2, len(sizes)), np.int64)
    for instance in range(len(scores)):
        first, end, score = offsets[instance], offsets[instance + 1], 0.0
        for step in range(first, end):
            size, message = sizes[order[step]], factors + step
            scope, rest = scopes[starts[message] : starts[message + 1]], 1
            for variable in scope:
                rest *= sizes[variable]
            clique = work[cliques[step] : cliques[step] + size * rest]
            clique[:] = 0
            for table in members[cuts[step] : cuts[step + 1]]:
                own = scopes[starts[table] : starts[table + 1]]
                _exchange(sizes, order[step], scope, clique, own, pool[bases[table] :], scratch, 1)
            _reduce(clique, pool[bases[message] : bases[message] + rest], summing)
            score += 0.0 if len(scope) else pool[bases[message]]
            if summing:
                sums[bases[message] : bases[message] + rest] = (
                    0 if len(scope) else weights[instance]
                )
        scores[instance] = score

        for step in range(end - 1 if np.isfinite(score) else -1, first - 1, -1):
            size, message = sizes[order[step]], factors + step
            scope, rest, cell = scopes[starts[message] : starts[message + 1]], 1, 0
            for variable in scope:
                rest, cell = rest * sizes[variable], cell * sizes[variable] + labels[variable]
            clique = work[cliques[step] : cliques[step] + size * rest]
            if not summing:
                for label in range(size):
                    if clique[label * rest + cell] > clique[labels[order[step]] * rest + cell]:
                        labels[order[step]] = label
                continue
            for block in range(0, rest, LANES):
                given = load(sums, bases[message] + block, rest - block, 0.0)
                for at in range(block, len(clique), rest):
                    store(clique, at, rest - block, load(clique, at, rest - block, 0.0) * given)
            for table in members[cuts[step] : cuts[step + 1]]:
                own = scopes[starts[table] : starts[table + 1]]
                _exchange(sizes, order[step], scope, clique, own, sums[bases[table] :], scratch, -1)


@kernel
def _reduce(clique: Array, message: Array, summing: bool) -> None:
    """Reduce `clique` (labels, rest) into `message`. Summing leaves p(label | rest) in `clique`."""
    rest, zero = len(message), splat(0.0)
    masses = np.empty(LANES)
    for block in range(0, rest, LANES):
        count, top, poison = rest - block, splat(-np.inf), zero
        for at in range(block, len(clique), rest):
            values = load(clique, at, count, 0.0)
            top = maximum(values, top)
            poison = poison + maximum(zero, values) * zero  # NaN after NaN or +inf, else 0.
        store(message, block, count, top + poison)
        if summing:
            top, mass = maximum(top, splat(np.finfo(np.float64).min)), zero
            for at in range(block, len(clique), rest):
                values = exp(load(clique, at, count, 0.0) - top)
                store(clique, at, count, values)
                mass = mass + values
            inverse = splat(1.0) / maximum(mass, splat(1.0))
            for at in range(block, len(clique), rest):
                store(clique, at, count, load(clique, at, count, 0.0) * inverse)
            store(masses, 0, LANES, mass)
            for lane in range(min(count, LANES)):
                message[block + lane] += np.log(masses[lane])


@kernel
def _exchange(
    sizes: Array,
    variable: int,
    scope: Array,
    clique: Array,
    own: Array,
    table: Array,
    scratch: Array,
    direction: int,
) -> None:
    """Add `table`, over `own`, to `clique`, over `variable` and `scope`; or, for -1, the reverse.

    `scratch` (2, variables) is all 0 before and after.
    """
    strides, counters, stride = scratch[0], scratch[1], 1
    for slot in range(len(own) - 1, -1, -1):
        strides[own[slot]] += stride  # A repeated variable walks down the diagonal.
        stride *= sizes[own[slot]]
    inner = scope[-1] if len(scope) else variable
    size, stride, cell = sizes[inner], strides[inner], 0
    for at in range(0, len(clique), size):
        if stride == 1 or (stride == 0 and direction > 0):
            for block in range(0, size, LANES):
                count, ours = size - block, load(clique, at + block, size - block, 0.0)
                theirs = load(table, cell + block, count, 0.0) if stride else splat(table[cell])
                if direction > 0:
                    store(clique, at + block, count, ours + theirs)
                else:
                    store(table, cell + block, count, ours + theirs)
        elif direction > 0:
            for label in range(size):
                clique[at + label] += table[cell + label * stride]
        elif stride:
            for label in range(size):
                table[cell + label * stride] += clique[at + label]
        else:
            mass = splat(0.0)
            for block in range(0, size, LANES):
                mass = mass + load(clique, at + block, size - block, 0.0)
            table[cell] += total(mass)
        for axis in range(len(scope) - 2, -2, -1):
            outer = scope[axis] if axis >= 0 else variable
            counters[outer] += 1
            cell += strides[outer]
            if counters[outer] < sizes[outer]:
                break
            cell -= strides[outer] * sizes[outer]
            counters[outer] = 0
    for each in own:
        strides[each] = 0
