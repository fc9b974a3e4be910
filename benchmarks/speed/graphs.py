"""Search on graphs with loops: on bare arrays beside HiGHS and numpy, and inside models."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.benchmarks.speed import graph_baselines, graph_models
from distrolearn.benchmarks.speed.graph_baselines import PairGraph, random_graph
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, Timing, once, race
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.inference import solve_graph

PROPAGATE = "distrolearn, propagate"
HIGHS = "HiGHS"
NUMPY = "numpy"

SIDE = 20
GRIDS = 20
LARGE_GRAPHS: dict[str, Callable[[], IntArray]] = {
    "grid 300×300": partial(graph_baselines.grid, 300),
    "wheel of 10,000": partial(graph_baselines.wheel, 10_000),
    "complete on 100": partial(graph_baselines.complete, 100),
}

_LABELS = 4
_GRIDS_IN_A_QUICK_RUN = 3
_ROUNDING = 1e-6


def graphs(work: Workload) -> Tables:
    """Grids that HiGHS can solve, graphs that it cannot, and models on a `FactorGraph`."""
    large = [row for name, edges in LARGE_GRAPHS.items() for row in _large_graph(name, edges())]
    return {
        "grids": _grids(GRIDS if work.full else _GRIDS_IN_A_QUICK_RUN),
        "large_graphs": large,
        "joined_labels": graph_models.joined_labels(),
        "taggers_on_graphs": graph_models.taggers(work.main_corpus),
    }


def _grids(count: int) -> list[Row]:
    """Each system's time, and its scores as shares of the optimum that HiGHS proves."""
    grids = [random_graph(graph_baselines.grid(SIDE), _LABELS, seed) for seed in range(count)]
    timings = [_time_on(grid) for grid in grids]
    seconds = {name: np.mean([own[name].seconds for own in timings]) for name in timings[0]}
    scores = {name: _scores(grids, [own[name].result for own in timings]) for name in seconds}
    optima = scores[HIGHS]

    rows: dict[str, Row] = {}
    for name in seconds:
        shares = scores[name] / optima
        rows[name] = {
            "system": name,
            "milliseconds": float(1000 * seconds[name]),
            "ours_times_faster": float(seconds[name] / seconds[OURS]),
            "share_of_optimum": float(shares.mean()),
            "least_share": float(shares.min()),
        }
    bounds = np.array([solve_graph(*grid)[2] for grid in grids])
    rows[OURS]["bound_over_optimum"] = float(np.mean(bounds / optima))
    is_bracketed = (scores[OURS] <= optima + _ROUNDING) & (optima <= bounds + _ROUNDING)
    rows[OURS]["agrees"] = bool(is_bracketed.all())
    return list(rows.values())


def _time_on(grid: PairGraph) -> dict[str, Timing[IntArray]]:
    """All systems take one grid before the next, so that a change in load falls on all alike."""
    solvers = {OURS: _auto, PROPAGATE: _propagate, NUMPY: graph_baselines.numpy_max_product}
    timings = race({name: partial(solver, grid) for name, solver in solvers.items()}, rounds=3)
    return {**timings, HIGHS: once(partial(graph_baselines.highs, grid))}


def _large_graph(name: str, edges: IntArray) -> list[Row]:
    """No optimum is known, so scores are given as shares of our bound."""
    graph = random_graph(edges, _LABELS, seed=0)
    solvers = {OURS: _auto, NUMPY: graph_baselines.numpy_max_product}
    timings = race({system: partial(solver, graph) for system, solver in solvers.items()}, rounds=3)
    _, _, bound = solve_graph(*graph)
    return [
        {
            "graph": name,
            "system": system,
            "milliseconds": 1000 * timing.seconds,
            "score": graph.score(timing.result),
            "share_of_bound": graph.score(timing.result) / bound,
        }
        for system, timing in timings.items()
    ]


def _auto(graph: PairGraph) -> IntArray:
    labels, _, _ = solve_graph(*graph)
    return labels


def _propagate(graph: PairGraph) -> IntArray:
    labels, _, _ = solve_graph(*graph, method="propagate")
    return labels


def _scores(grids: Sequence[PairGraph], labellings: Sequence[IntArray]) -> FloatArray:
    return np.array(list(map(PairGraph.score, grids, labellings)))
