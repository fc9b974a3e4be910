"""The choice of a solver for each connected component.

A component is *narrow* if elimination can afford it, and is then solved exactly. Message passing
takes the wide ones. Where only the best labelling is wanted, pruning comes first: it leaves most
graphs of a trained model narrow, however wide they were. And message passing gets the first try at
a narrow component that is costly to eliminate, since it often proves its labelling the best.
"""

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.graph.components import Pieces, connected_components, select
from distrolearn.inference.graph.conditioning import condition
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.flat import (
    FlatGraph,
    Solution,
    count_cells,
    factor_owners,
    sum_by_instance,
    variable_owners,
)
from distrolearn.inference.graph.integer_program import solve_integer_program
from distrolearn.inference.graph.max_product import max_product
from distrolearn.inference.graph.min_degree import MOST_CELLS, Plan, plan_within
from distrolearn.inference.graph.pruning import prune
from distrolearn.inference.graph.sum_product import sum_product

# Elimination may take tables of this many cells in all: 128 MB, and under a tenth of a second.
_ALWAYS_AFFORDABLE = 1 << 24
# Or this many for each cell of the component's factors, which message passing reads as often.
_AFFORDABLE_PER_CELL = 64
# Tables of this many cells take about a millisecond, which trying messages first would not repay.
_ALWAYS_CHEAP = 1 << 18


def are_narrow(graph: FlatGraph) -> BoolArray:
    """(instances,): whether all components of each are narrow, before any pruning."""
    components = connected_components(graph)
    _, is_narrow = _plan(components.graph)
    has_only_narrow = np.ones(len(graph.offsets) - 1, np.bool_)
    has_only_narrow[components.owners[~is_narrow]] = False
    return has_only_narrow


def find_best(graph: FlatGraph, time_limit: float) -> Bounded:
    """The best labellings that can be afforded, and bounds."""
    graph, is_spoiled = _without_bad_scores(graph)
    pruned = condition(graph, prune(graph))
    labels, scores, bounds = _best_by_component(pruned.graph, time_limit)
    found = Bounded(
        pruned.full_labels(labels), scores + pruned.constants, bounds + pruned.constants
    )

    # Min-degree is a heuristic, so a narrow graph may seem wide once it has lost some labels.
    has_lost_labels = _count_labels(pruned.graph) < _count_labels(graph)
    is_doubtful = has_lost_labels & (found.scores < found.bounds)
    if is_doubtful.any():
        is_doubtful[is_doubtful] = are_narrow(select(graph, is_doubtful).graph)
        doubtful = select(graph, is_doubtful)
        with Renumbering(doubtful.owners):
            _put(_best_by_component(doubtful.graph, time_limit), doubtful, found)

    found.scores[is_spoiled] = found.bounds[is_spoiled] = np.nan
    found.labels[~np.isfinite(found.scores)[variable_owners(graph)]] = 0
    return found


def find_marginals(graph: FlatGraph, weights: FloatArray) -> Solution:
    """The log-partitions, and the marginals times `weights` (instances,)."""
    components = connected_components(graph)
    by_component, marginals = _sum(components.graph, weights[components.owners])
    log_partitions = components.totals(by_component, len(weights))
    counts = np.isfinite(log_partitions)[components.owners]
    if (np.isfinite(by_component) & ~counts).any():  # One impossible component voids the others.
        _, marginals = _sum(components.graph, np.where(counts, weights[components.owners], 0.0))
    return Solution(log_partitions, np.zeros(len(graph.sizes), np.int32), marginals)


def propagate(graph: FlatGraph, time_limit: float) -> Bounded:
    """Max-product. Where it finds no possible labelling, integer programming has the last word."""
    found = max_product(graph)
    is_undecided = (found.scores == -np.inf) & (found.bounds > -np.inf)
    if is_undecided.any():
        undecided = select(graph, is_undecided)
        with Renumbering(undecided.owners):
            _put(solve_integer_program(undecided.graph, time_limit=time_limit), undecided, found)
    return found


def _plan(graph: FlatGraph) -> tuple[Plan, BoolArray]:
    """For a graph whose instances are connected: a plan, and whether each is narrow."""
    budgets = np.clip(_cost_of_messages(graph), _ALWAYS_AFFORDABLE, MOST_CELLS)
    return plan_within(graph, budgets)


def _cost_of_messages(graph: FlatGraph) -> FloatArray:
    """(instances,): the cells that elimination fills in the time that message passing takes."""
    return _AFFORDABLE_PER_CELL * sum_by_instance(graph, factor_owners(graph), count_cells(graph))


def _are_costly(graph: FlatGraph, plan: Plan) -> BoolArray:
    """(instances,): whether the plan for each takes longer than message passing would."""
    cells = sum_by_instance(graph, variable_owners(graph), plan.cells)
    is_costly: BoolArray = cells > _ALWAYS_CHEAP
    if is_costly.any():
        is_costly &= cells > _cost_of_messages(graph)
    return is_costly


def _best_by_component(graph: FlatGraph, time_limit: float) -> Bounded:
    instances = len(graph.offsets) - 1
    labels = np.zeros(len(graph.sizes), np.int32)
    if not len(labels):  # Pruning often leaves nothing.
        return Bounded(labels, np.zeros(instances), np.zeros(instances))
    components = connected_components(graph)
    plan, is_narrow = _plan(components.graph)
    found = Bounded(labels.copy(), np.empty(len(is_narrow)), np.empty(len(is_narrow)))
    needs_elimination = is_narrow.copy()
    is_costly = is_narrow & _are_costly(components.graph, plan)
    if is_costly.any():
        costly = select(components.graph, is_costly)
        propagated = max_product(costly.graph)
        _put(propagated, costly, found)
        needs_elimination[is_costly] = propagated.scores != propagated.bounds
    if needs_elimination.any():
        narrow = select(components.graph, needs_elimination)
        exact = eliminate(narrow.graph, None, plan if needs_elimination.all() else None)
        _put(Bounded(exact.labels, exact.scores, exact.scores), narrow, found)
    if not is_narrow.all():
        wide = select(components.graph, ~is_narrow)
        with Renumbering(components.owners[wide.owners]):
            _put(propagate(wide.graph, time_limit), wide, found)
    labels[components.variables] = found.labels
    scores = components.totals(found.scores, instances)
    return Bounded(labels, scores, components.totals(found.bounds, instances))


def _sum(graph: FlatGraph, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The log-partitions and the marginals of a graph whose instances are connected."""
    plan, is_narrow = _plan(graph)
    if is_narrow.all():
        exact = eliminate(graph, weights, plan)
        return exact.scores, exact.marginals
    exact = eliminate(select(graph, is_narrow).graph, weights[is_narrow])
    estimated = sum_product(select(graph, ~is_narrow).graph, weights[~is_narrow])
    log_partitions = np.empty(len(weights))
    log_partitions[is_narrow] = exact.scores
    log_partitions[~is_narrow] = estimated.scores
    if not is_narrow.any():
        return log_partitions, estimated.marginals
    return log_partitions, exact.marginals + estimated.marginals


def _put(own: Bounded, pieces: Pieces, whole: Bounded) -> None:
    """Write what was found for some of the instances into the results of all."""
    whole.labels[pieces.variables] = own.labels
    whole.scores[pieces.owners] = own.scores
    whole.bounds[pieces.owners] = own.bounds


def _count_labels(graph: FlatGraph) -> FloatArray:
    """(instances,): the labels of all variables, less one for each."""
    return sum_by_instance(graph, variable_owners(graph), graph.sizes - 1)


def _without_bad_scores(graph: FlatGraph) -> tuple[FlatGraph, BoolArray]:
    """The graph with 0 for NaN and +inf, and whether each instance (instances,) had any."""
    is_spoiled = np.zeros(len(graph.offsets) - 1, np.bool_)
    if graph.values.max(initial=0) < np.inf:
        return graph, is_spoiled
    is_bad = ~(graph.values < np.inf)
    bad_before = np.append(0, is_bad.cumsum())
    has_bad = bad_before[graph.bases + count_cells(graph)] > bad_before[graph.bases]
    is_spoiled[factor_owners(graph)[has_bad]] = True
    return graph._replace(values=np.where(is_bad, 0.0, graph.values)), is_spoiled
