"""Ruling out the labels that no best labelling needs, by their reduced costs.

Variables lend scores to their edges, which leaves the score of every labelling x as it was:

    score(x) = Σ_v belief_v[x_v] + Σ_uv (table_uv[x_u, x_v] + loan_u[x_u] + loan_v[x_v])

An update of an edge (MPLP++: Tourani, Shekhovtsov, Rother and Savchynskyy 2018) makes its term 0
at most. So no labelling passes the sum of the highest beliefs, and it falls short of that bound by
its *slack*: how far its labels lie below the highest beliefs, and its edges below 0. Take any
labelling. A label that alone has as much slack cannot be part of a better one.

That holds however few updates were made, so after the first sweep they go only where the leading
labels disagree. Under a trained model they soon agree, and each variable is left one label.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, kernel, phase
from distrolearn.base.simd import (
    LANES,
    Vector,
    above,
    first_lane,
    largest,
    load,
    load_whole,
    maximum,
    splat,
    store_whole,
    where_above,
)
from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.conditioning import Candidates
from distrolearn.inference.graph.flat import Buckets, FlatGraph, sort_into_buckets

_ROUNDING = 1e-13  # As a share of the terms of a slack. A smaller one counts as 0.
# Loops whose edges cannot all agree would take updates for ever.
_MOST_SWEEPS = 30
_MOST_UPDATES_PER_EDGE = 3
# With more edges than this in dispute after a sweep, further ones seldom settle the instance.
_MOST_DISPUTES = 8
_MOST_DISPUTES_PER_EDGE = 0.2
# Each hasty update halves a belief, which a variable with many edges could not afford.
_SPARSE_EDGES_PER_VARIABLE = 2


class _Dual(NamedTuple):
    """One instance's beliefs and loans: rows of whole vectors, with -inf where ruled out."""

    rows: FloatArray  # All of them, end to end, after a row of scratch.
    beliefs: IntArray  # (variables,): where each one's row begins.
    loans: IntArray  # (slots,)
    leaders: LabelIds  # (variables,): the label with the highest belief.
    changed: BoolArray  # (variables,): whether its belief has, since its leader was found.
    disputed: BoolArray  # (variables,): whether the next sweep is to update its edges.


def prune(graph: FlatGraph) -> Candidates:
    """Labels among which each instance has a best labelling. No score may be NaN or +inf.

    An instance with a factor that is no edge loses only the labels that are forbidden outright.
    """
    variables = len(graph.sizes)
    last_variables = np.empty(len(graph.bases), np.int64)
    _find_last_variables(graph.starts, graph.scopes, last_variables)
    dual = _Dual(
        rows=np.empty(0),
        beliefs=np.empty(variables, np.int64),
        loans=np.empty(len(graph.scopes), np.int64),
        leaders=np.empty(variables, np.int32),
        changed=np.empty(variables, np.bool_),
        disputed=np.empty(variables, np.bool_),
    )
    candidates = Candidates(
        np.empty(graph.sizes.sum(), np.int32), np.zeros(variables + 1, np.int64)
    )
    _prune(graph, sort_into_buckets(last_variables, variables), dual, candidates)
    return candidates


@in_place
def _find_last_variables(starts: IntArray, scopes: IntArray, last_variables: IntArray) -> None:
    for factor in range(len(last_variables)):
        last = 0
        for slot in range(starts[factor], starts[factor + 1]):
            last = max(last, scopes[slot])
        last_variables[factor] = last


@kernel
def _prune(graph: FlatGraph, buckets: Buckets, dual: _Dual, candidates: Candidates) -> None:
    """Fill `candidates`. A factor lies in the bucket of its last variable."""
    labels = np.empty(len(graph.sizes), np.int32)
    all_edges = np.empty(len(graph.bases), np.int64)
    for instance in range(len(graph.offsets) - 1):
        first = graph.offsets[instance]
        stop = graph.offsets[instance + 1]
        factors = buckets.members[buckets.cuts[first] : buckets.cuts[stop]]
        edge_count, is_pairwise = _list_edges(factors, graph, all_edges)
        edges = all_edges[: edge_count if is_pairwise else 0]
        room = _lay_out(first, stop, edges, graph, dual)
        if room > len(dual.rows):  # Instances take turns in one array, which stays in the cache.
            dual = _Dual(np.empty(room), *dual[1:])

        _start(first, stop, factors, room, graph, dual)
        if is_pairwise:
            _sweep_until_agreed(first, stop, edges, graph, dual)
            slack = _choose_labels(first, stop, graph, buckets, dual, labels)
            _list_candidates(first, stop, labels, slack, graph, dual, candidates)
        else:
            _list_candidates(first, stop, dual.leaders, np.inf, graph, dual, candidates)


@phase
def _list_edges(factors: IntArray, graph: FlatGraph, edges: IntArray) -> tuple[int, bool]:
    """List the factors over two variables. Returns their number, and whether the rest have one."""
    count = 0
    is_pairwise = True
    for factor in factors:
        slot = graph.starts[factor]
        arity = graph.starts[factor + 1] - slot
        if arity == 2 and graph.scopes[slot] != graph.scopes[slot + 1]:
            edges[count] = factor
            count += 1
        elif arity > 1:
            is_pairwise = False
    return count, is_pairwise


@phase
def _width(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@phase
def _lay_out(first: int, stop: int, edges: IntArray, graph: FlatGraph, dual: _Dual) -> int:
    """Give each belief and loan its place. Returns the room that they take."""
    room = 0
    for variable in range(first, stop):
        room = max(room, _width(graph.sizes[variable]))
    for variable in range(first, stop):
        dual.beliefs[variable] = room
        room += _width(graph.sizes[variable])
    for edge in edges:
        for slot in range(graph.starts[edge], graph.starts[edge + 1]):
            dual.loans[slot] = room
            room += _width(graph.sizes[graph.scopes[slot]])
    return room


@phase
def _start(
    first: int, stop: int, factors: IntArray, room: int, graph: FlatGraph, dual: _Dual
) -> None:
    """Nothing is lent, and a belief is the sum of the variable's own tables."""
    for cell in range(0, room, LANES):
        store_whole(dual.rows, cell, splat(0.0))
    for variable in range(first, stop):
        size = graph.sizes[variable]
        last_block = dual.beliefs[variable] + _width(size) - LANES
        padded = load(dual.rows, 0, size - _width(size) + LANES, -np.inf)
        store_whole(dual.rows, last_block, padded)
    for factor in factors:
        if graph.starts[factor + 1] - graph.starts[factor] == 1:
            variable = graph.scopes[graph.starts[factor]]
            for block in range(0, graph.sizes[variable], LANES):
                cell = dual.beliefs[variable] + block
                scores = _load_scores(graph, graph.bases[factor] + block)
                store_whole(dual.rows, cell, load_whole(dual.rows, cell) + scores)
    for variable in range(first, stop):
        _find_leader(variable, graph, dual)
        dual.disputed[variable] = True


@phase
def _load_scores(graph: FlatGraph, cell: int) -> Vector:
    """It may run on past a table's row. Those lanes are then added to the -inf of padding."""
    return load(graph.values, cell, len(graph.values) - cell, 0.0)


@phase
def _find_leader(variable: int, graph: FlatGraph, dual: _Dual) -> None:
    leader = 0
    highest = -np.inf
    for block in range(0, graph.sizes[variable], LANES):
        beliefs = load_whole(dual.rows, dual.beliefs[variable] + block)
        top = largest(beliefs)
        lane = first_lane(~above(splat(top), beliefs))
        leader = block + lane if top > highest else leader
        highest = max(highest, top)
    dual.leaders[variable] = leader
    dual.changed[variable] = False


@phase
def _sweep_until_agreed(
    first: int, stop: int, edges: IntArray, graph: FlatGraph, dual: _Dual
) -> None:
    """Update the edges of disputed variables, forward and backward in turn."""
    is_sparse = len(edges) <= _SPARSE_EDGES_PER_VARIABLE * (stop - first)
    updates = 0
    for sweep in range(_MOST_SWEEPS):
        for index in range(len(edges)):
            edge = edges[len(edges) - 1 - index if sweep % 2 else index]
            slot = graph.starts[edge]
            if dual.disputed[graph.scopes[slot]] or dual.disputed[graph.scopes[slot + 1]]:
                _update(edge, is_sparse and sweep == 0, graph, dual)
                updates += 1
        for variable in range(first, stop):
            if dual.changed[variable]:
                _find_leader(variable, graph, dual)
            dual.disputed[variable] = False
        if updates >= _MOST_UPDATES_PER_EDGE * len(edges):
            return

        disputes = 0
        for edge in edges:
            if _edge_slack(edge, dual.leaders, graph, dual) > 0:
                disputes += 1
                dual.disputed[graph.scopes[graph.starts[edge]]] = True
                dual.disputed[graph.scopes[graph.starts[edge] + 1]] = True
        if not disputes or disputes > _MOST_DISPUTES + _MOST_DISPUTES_PER_EDGE * len(edges):
            return


@phase
def _update(edge: int, is_hasty: bool, graph: FlatGraph, dual: _Dual) -> None:
    """Share the edge's max-marginals between the variables of its rows and of its columns.

    A hasty update leaves out the last of its three passes, which only tightens the bound.
    """
    rows = dual.rows
    slot = graph.starts[edge]
    row_variable = graph.scopes[slot]
    column_variable = graph.scopes[slot + 1]
    height = graph.sizes[row_variable]
    width = graph.sizes[column_variable]
    row_belief = dual.beliefs[row_variable]
    column_belief = dual.beliefs[column_variable]
    row_loan = dual.loans[slot]
    column_loan = dual.loans[slot + 1]
    _repay(row_belief, row_loan, height, rows)
    _repay(column_belief, column_loan, width, rows)

    # The columns' variable lends what would leave it half of the max-marginals.
    for block in range(0, width, LANES):
        belief = load_whole(rows, column_belief + block)
        maxima = _column_maxima(edge, block, row_belief, graph, rows)
        loan = (belief - maxima) * splat(0.5)
        left = _set_loan(belief, loan, column_loan + block, rows)
        if is_hasty:
            store_whole(rows, column_belief + block, left)

    # Then each in turn lends as much as leaves the edge's term 0 at most.
    _row_maxima(edge, column_loan, graph, rows)
    for block in range(0, height, LANES):
        _lend(row_belief + block, row_loan + block, load_whole(rows, block), rows)
    if not is_hasty:
        for block in range(0, width, LANES):
            maxima = _column_maxima(edge, block, row_loan, graph, rows)
            _lend(column_belief + block, column_loan + block, maxima, rows)
    dual.changed[row_variable] = True
    dual.changed[column_variable] = True


@phase
def _repay(belief: int, loan: int, size: int, rows: FloatArray) -> None:
    for block in range(0, size, LANES):
        repaid = load_whole(rows, belief + block) + load_whole(rows, loan + block)
        store_whole(rows, belief + block, repaid)


@phase
def _lend(belief: int, loan: int, maxima: Vector, rows: FloatArray) -> None:
    """Lend a vector of labels the opposite of the most that the edge offers each."""
    left = _set_loan(load_whole(rows, belief), splat(0.0) - maxima, loan, rows)
    store_whole(rows, belief, left)


@phase
def _set_loan(belief: Vector, loan: Vector, place: int, rows: FloatArray) -> Vector:
    """Returns the belief that is left. A label that no labelling can have gets -inf in both."""
    impossible = splat(-np.inf)
    left = maximum(belief - loan, impossible)  # `maximum` drops the NaN of -inf minus -inf.
    store_whole(rows, place, where_above(left, impossible, loan, impossible))
    return left


@phase
def _column_maxima(edge: int, block: int, added: int, graph: FlatGraph, rows: FloatArray) -> Vector:
    """max_i (table[i, j] + rows[added + i]), for a vector of columns j from `block` on."""
    slot = graph.starts[edge]
    width = graph.sizes[graph.scopes[slot + 1]]
    cell = graph.bases[edge] + block
    maxima = splat(-np.inf)
    for addend in rows[added : added + graph.sizes[graph.scopes[slot]]]:
        maxima = maximum(_load_scores(graph, cell) + splat(addend), maxima)
        cell += width
    return maxima


@phase
def _row_maxima(edge: int, added: int, graph: FlatGraph, rows: FloatArray) -> None:
    """Fill the row of scratch with max_j (table[i, j] + rows[added + j])."""
    slot = graph.starts[edge]
    width = graph.sizes[graph.scopes[slot + 1]]
    cell = graph.bases[edge]
    for label in range(graph.sizes[graph.scopes[slot]]):
        maxima = splat(-np.inf)
        block = 0
        while block < width:  # LLVM would unroll a `for` loop, which runs only a few times.
            scores = _load_scores(graph, cell + block) + load_whole(rows, added + block)
            maxima = maximum(scores, maxima)
            block += LANES
        rows[label] = largest(maxima)
        cell += width


@phase
def _edge_slack(edge: int, labels: LabelIds, graph: FlatGraph, dual: _Dual) -> float:
    """How far the edge's term lies below 0 under the labels (variables,)."""
    slot = graph.starts[edge]
    row = labels[graph.scopes[slot]]
    column = labels[graph.scopes[slot + 1]]
    score = graph.values[graph.bases[edge] + row * graph.sizes[graph.scopes[slot + 1]] + column]
    row_loan = dual.rows[dual.loans[slot] + row]
    column_loan = dual.rows[dual.loans[slot + 1] + column]
    slack: float = -(score + row_loan + column_loan)
    return slack if slack >= _ROUNDING * (abs(row_loan) + abs(column_loan)) else 0.0


@phase
def _choose_labels(
    first: int, stop: int, graph: FlatGraph, buckets: Buckets, dual: _Dual, labels: LabelIds
) -> float:
    """Give each variable in turn the label that adds the least slack. Returns the whole slack."""
    whole = 0.0
    is_impossible = False
    for variable in range(first, stop):
        belief = dual.rows[dual.beliefs[variable] :]
        edges = buckets.members[buckets.cuts[variable] : buckets.cuts[variable + 1]]
        leader = dual.leaders[variable]
        is_impossible |= belief[leader] == -np.inf
        chosen = leader
        least = _added_slack(variable, leader, edges, graph, dual, labels)
        for label in range(graph.sizes[variable] if least > 0 else 0):
            own = belief[leader] - belief[label]
            if own < least:
                slack = own + _added_slack(variable, label, edges, graph, dual, labels)
                if slack < least:
                    chosen = label
                    least = slack
        labels[variable] = chosen
        whole += least
    return 0.0 if is_impossible else whole  # If all labellings score -inf, none is better.


@phase
def _added_slack(
    variable: int, label: int, factors: IntArray, graph: FlatGraph, dual: _Dual, labels: LabelIds
) -> float:
    """Give the variable this label, and sum the slack of the edges among these factors."""
    labels[variable] = label
    slack = 0.0
    for factor in factors:
        if graph.starts[factor + 1] - graph.starts[factor] == 2:
            slack += _edge_slack(factor, labels, graph, dual)
    return slack


@phase
def _list_candidates(
    first: int,
    stop: int,
    labels: LabelIds,
    slack: float,
    graph: FlatGraph,
    dual: _Dual,
    candidates: Candidates,
) -> None:
    """Keep a labelling with this much slack, and each label that has less."""
    count = candidates.cuts[first]
    for variable in range(first, stop):
        if slack == 0:
            candidates.labels[count] = labels[variable]
            count += 1
        else:
            belief = dual.rows[dual.beliefs[variable] :]
            highest = belief[dual.leaders[variable]]
            for label in range(graph.sizes[variable]):
                if highest - belief[label] < slack or label == labels[variable]:
                    candidates.labels[count] = label
                    count += 1
        candidates.cuts[variable + 1] = count
