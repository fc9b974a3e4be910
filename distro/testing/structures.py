"""Hold a structure's searches against the enumeration of its outputs."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from distrolearn.base.errors import UnsupportedError
from distrolearn.base.types import FloatArray, LabelIds
from distrolearn.core.graph import Graph
from distrolearn.core.targets import OFF, Target
from distrolearn.structures.base import Structure
from distrolearn.testing.enumeration import Enumeration, scores_of
from distrolearn.testing.random_graphs import random_graphs
from distrolearn.testing.verdicts import context, require, require_close

_MARGIN = 0.7
_K = 3
_HINT = "A structure must search such a graph, or refuse its parts in `check`."


def check_structure(
    structure: Structure, *, graphs: Iterable[Graph] | None = None, seed: int = 0
) -> None:
    """Verify the searches, bounds, k-best, log-partition and marginals by enumeration.

    Marginals are checked only if the structure has them. Where `is_exact` is false, a search must
    give a real output with its true score, which need not be the best. No output may pass the
    bound of `bounded_argmax`, so that equals the score only for the best.

    Args:
        graphs: Small graphs to search, such as those of `Model.graphs`. By default, random ones
            with ties, -inf and loops, for each kind of built-in part that its `check` accepts.

    Raises:
        AssertionError: with the graph, the search and the value that is wrong.
    """
    generator = np.random.default_rng(seed)
    name = type(structure).__name__
    if graphs is None:
        cases = list(random_graphs(structure, generator))
    else:
        cases = [(f"graph {index}", graph) for index, graph in enumerate(graphs)]
    require(cases, f"{name} has no graph to be checked on: pass some as `graphs`")
    for title, graph in cases:
        with context(f"{name}, on {title} (lengths {graph.batch.lengths.tolist()})", _HINT):
            check_graph(structure, graph, generator)


def check_graph(structure: Structure, graph: Graph, generator: np.random.Generator) -> None:
    """All checks on one graph."""
    before = [table.scores.copy() for table in graph.tables]
    instances = map(graph.instance, range(len(graph.batch.lengths)))
    enumerations = [Enumeration(structure, own, structure.outputs(own)) for own in instances]
    _check_best("argmax", structure.argmax(graph), structure, graph, enumerations)
    _check_bounds(structure, graph, enumerations)
    _check_marginals(structure, graph, enumerations, generator)
    if all(len(each.outputs) for each in enumerations):
        _check_costs(structure, graph, enumerations, generator)
    if all(np.isfinite(each.best_score) for each in enumerations):
        _check_masks(structure, graph, enumerations, generator)
        _check_k_best(structure, graph, enumerations)
    for table, scores in zip(graph.tables, before, strict=True):
        require(np.array_equal(table.scores, scores), "a search changed a table's scores")


def _tolerance(graph: Graph) -> float:
    return 1e-7 if graph.dtype == np.float64 else 1e-4


def _check_best(
    name: str,
    found: tuple[LabelIds, FloatArray],
    structure: Structure,
    graph: Graph,
    enumerations: Sequence[Enumeration],
) -> None:
    labels, scores = found
    shape = (len(graph.sizes), graph.batch.size)
    require(
        labels.shape == shape and labels.dtype == np.int32,
        f"{name} gave labels of {labels.dtype} {labels.shape}, not int32 {shape}",
    )
    require(np.shape(scores) == (len(enumerations),), f"{name} must give a score an instance")
    if structure.is_exact(graph):
        best = [each.best_score for each in enumerations]
        what = f"{name}'s scores against enumeration (are `outputs` and `is_exact` right?)"
        require_close(scores, best, what, _tolerance(graph))
    by_instance = np.split(labels, graph.batch.offsets[1:-1], axis=1)
    for index in np.flatnonzero(scores != -np.inf).tolist():
        what = f"{name}'s labels {by_instance[index].tolist()} for instance {index}"
        _check_output(what, by_instance[index], scores[index], enumerations[index])


def _check_bounds(structure: Structure, graph: Graph, enumerations: Sequence[Enumeration]) -> None:
    labels, scores, bounds = structure.bounded_argmax(graph)
    _check_best("bounded_argmax", (labels, scores), structure, graph, enumerations)
    require(np.shape(bounds) == np.shape(scores), "bounded_argmax must give a bound an instance")
    for index, (score, bound, each) in enumerate(zip(scores, bounds, enumerations, strict=True)):
        what = f"bounded_argmax's bound for instance {index}, {bound:.8g},"
        best = each.best_score
        is_best = np.isclose(bound, best, _tolerance(graph), _tolerance(graph))
        require(bound >= best or is_best, f"{what} is below the best score, {best:.8g}")
        require(bound >= score, f"{what} is below its own score, {score:.8g}")
        if structure.is_exact(graph):
            require(bound == score, f"{what} must equal the score, since `is_exact` is true")


def _check_output(what: str, labels: LabelIds, score: float, enumeration: Enumeration) -> None:
    true_score = enumeration.score_of(labels)
    if true_score is None:
        raise AssertionError(f"{what} are not among `outputs`")
    require_close(true_score, score, f"the score of {what}", _tolerance(enumeration.graph))


def _check_costs(
    structure: Structure,
    graph: Graph,
    enumerations: Sequence[Enumeration],
    generator: np.random.Generator,
) -> None:
    gold = graph.batch.gold
    if gold is None:
        gold = np.hstack([generator.choice(each.outputs) for each in enumerations])
    labelled = replace(graph, batch=copy.copy(graph.batch))
    labelled.batch.target = Target(gold.astype(np.int32))
    costs = structure.costs(labelled, _MARGIN)
    cost_of_gold = scores_of(structure, replace(labelled, tables=costs), gold[None])
    require_close(cost_of_gold, [0], "gold's cost")

    costly = labelled.plus(costs)
    enumerations = [
        Enumeration(structure, costly.instance(index), each.outputs)
        for index, each in enumerate(enumerations)
    ]
    found = structure.cost_augmented_argmax(labelled, _MARGIN)
    _check_best("cost_augmented_argmax", found, structure, costly, enumerations)


def _check_masks(
    structure: Structure,
    graph: Graph,
    enumerations: Sequence[Enumeration],
    generator: np.random.Generator,
) -> None:
    """Even an approximate search must keep to what is allowed."""
    chosen = [generator.choice(each.outputs[each.scores > -np.inf]) for each in enumerations]
    target = Target(np.hstack(chosen))
    labels, _ = structure.argmax(graph.masked(target.as_masks(graph.sizes)))
    require(
        ((labels == target.labels) | (labels == OFF)).all(),
        "argmax chose a label that a further table forbids: sum all tables, as `graph.unary` does",
    )


def _check_k_best(structure: Structure, graph: Graph, enumerations: Sequence[Enumeration]) -> None:
    found = structure.k_best(graph, _K)
    require(len(found) == len(enumerations), "k_best must give a result for each instance")
    for index, ((assignments, scores), each) in enumerate(zip(found, enumerations, strict=True)):
        if structure.is_exact(graph):
            best = np.sort(each.scores[np.isfinite(each.scores)])[::-1][:_K]
            what = f"k_best's scores for instance {index} against enumeration"
            require_close(scores, best, what, _tolerance(graph))
        distinct = {labels.tobytes() for labels in assignments}
        require(len(distinct) == len(scores), f"k_best repeats an output of instance {index}")
        for labels, score in zip(assignments, scores, strict=True):
            what = f"k_best's labels {labels.tolist()} for instance {index}"
            _check_output(what, labels, score, each)


def _check_marginals(
    structure: Structure,
    graph: Graph,
    enumerations: Sequence[Enumeration],
    generator: np.random.Generator,
) -> None:
    weights = generator.uniform(0.5, 2, len(enumerations))
    try:
        log_partition, marginals = structure.marginals(graph, weights)
    except UnsupportedError:
        return
    shapes = [table.scores.shape for table in graph.tables]
    require(
        list(map(np.shape, marginals)) == shapes,
        f"marginals must give one array for each table, of the shapes {shapes}",
    )
    if not structure.is_exact(graph):
        return
    tolerance = _tolerance(graph)
    expected = [each.log_partition for each in enumerations]
    what = "the log-partition of `marginals` against enumeration"
    require_close(log_partition, expected, what, tolerance)
    require_close(structure.log_partition(graph), expected, "log_partition", tolerance)
    if not np.isfinite(expected).all():  # An instance with no possible output has no marginals.
        return
    for index, found in enumerate(marginals):
        weighted = _weighted_marginals(graph, index, enumerations, weights)
        require_close(found, weighted, f"the weighted marginals of table {index}", tolerance)


def _weighted_marginals(
    graph: Graph, table_index: int, enumerations: Sequence[Enumeration], weights: FloatArray
) -> FloatArray:
    """The marginals of one of the batch's tables, put together from those of its instances."""
    table = graph.tables[table_index]
    total = np.zeros(table.scores.shape)
    for instance, each in enumerate(enumerations):
        rows = [0] if len(table.scores) == 1 else graph.sites_of(table, instance)
        total[rows] += weights[instance] * each.marginals(each.graph.tables[table_index])
    return total
