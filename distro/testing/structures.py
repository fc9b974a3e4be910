"""Hold a structure's searches against the enumeration of its outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part, is_consecutive
from distrolearn.parts.constraints import Boundary
from distrolearn.parts.emission import Emission
from distrolearn.parts.tensor_product import TensorProduct
from distrolearn.parts.transition import Transition
from distrolearn.structures.base import Structure
from distrolearn.structures.tree import Tree
from distrolearn.testing.enumeration import expected_counts, instance_of, scores_of
from distrolearn.testing.trees import random_trees
from distrolearn.testing.verdicts import context, require, require_close

_MARGIN = 0.7
_SIZES = {"label": 3, "other": 2}
_HINT = "A structure must search such a graph, or refuse its parts in `check`."


def check_structure(
    structure: Structure, *, graphs: Iterable[Graph] | None = None, seed: int = 0
) -> None:
    """Verify argmax, cost-augmented argmax, log-partition and marginals by enumeration.

    Args:
        graphs: Small graphs to search, such as those of `Model.graphs`. By default, random ones
            with ties and -inf, for each kind of built-in part that `structure.check` accepts.

    Raises:
        AssertionError: with the graph, the search and the value that is wrong.
    """
    generator, name = np.random.default_rng(seed), type(structure).__name__
    if graphs is None:
        make = random_trees if isinstance(structure, Tree) else _random_graphs
        cases = list(make(structure, generator))
    else:
        cases = [(f"graph {index}", graph) for index, graph in enumerate(graphs)]
    require(cases, f"{name} has no graph to be checked on: pass some as `graphs`")
    for title, graph in cases:
        with context(f"{name}, on {title} (lengths {graph.batch.lengths.tolist()})", _HINT):
            check_graph(structure, graph, generator)


def check_graph(structure: Structure, graph: Graph, generator: np.random.Generator) -> None:
    """All checks on one graph."""
    before = [table.scores.copy() for table in graph.tables]
    count = len(graph.batch.lengths)
    outputs = [structure.outputs(instance_of(graph, index)[0]) for index in range(count)]
    _check_best("argmax", structure.argmax(graph), graph, outputs)
    _check_marginals(structure, graph, outputs, generator.uniform(0.5, 2, count))
    if all(map(len, outputs)):
        gold = graph.batch.gold
        if gold is None:
            gold = np.hstack([generator.choice(own) for own in outputs]).astype(np.int32)
        labelled = replace(graph, batch=replace(graph.batch, gold=gold))
        costs = structure.costs(labelled, _MARGIN)
        require_close(scores_of(replace(labelled, tables=costs), gold[None]), [0], "gold's cost")
        found = structure.cost_augmented_argmax(labelled, _MARGIN)
        _check_best("cost_augmented_argmax", found, labelled.plus(costs), outputs)
    for table, scores in zip(graph.tables, before, strict=True):
        require(np.array_equal(table.scores, scores), "a search changed a table's scores")


def _tolerance(graph: Graph) -> float:
    return 1e-7 if graph.dtype == np.float64 else 1e-4


def _check_best(name: str, found: tuple[Array, Array], graph: Graph, outputs: list[Array]) -> None:
    (labels, scores), batch = found, graph.batch
    shape = (len(graph.sizes), batch.size)
    require(
        labels.shape == shape and labels.dtype == np.int32,
        f"{name} gave labels of {labels.dtype} {labels.shape}, not int32 {shape}",
    )
    graphs = [instance_of(graph, index)[0] for index in range(len(outputs))]
    best = [scores_of(*pair).max(initial=-np.inf) for pair in zip(graphs, outputs, strict=True)]
    require_close(scores, best, f"{name}'s scores against enumeration", _tolerance(graph))
    for index in np.flatnonzero(np.isfinite(best)):
        own = labels[:, batch.offsets[index] : batch.offsets[index + 1]]
        what = f"{name}'s labels {own.tolist()} for instance {index}"
        require((outputs[index] == own).all((1, 2)).any(), f"{what} are not among `outputs`")
        score = scores_of(graphs[index], own[None])[0]
        require_close(score, best[index], f"the score of {what}", _tolerance(graph))


def _check_marginals(
    structure: Structure, graph: Graph, outputs: list[Array], weights: Array
) -> None:
    totals, tolerance = np.zeros(len(outputs)), _tolerance(graph)
    expected = [np.zeros(table.scores.shape) for table in graph.tables]
    for index, own in enumerate(outputs):
        single, kept = instance_of(graph, index)
        scores = scores_of(single, own)
        totals[index] = np.logaddexp.reduce(scores, initial=-np.inf)
        if np.isfinite(totals[index]):
            shares = weights[index] * np.exp(scores - totals[index])
            for table, rows, counts in zip(single.tables, kept, expected, strict=True):
                counts[rows] += expected_counts(single, table, own, shares)
    found, marginals = structure.marginals(graph, weights)
    require_close(found, totals, "the log-partition of `marginals` against enumeration", tolerance)
    require_close(structure.log_partition(graph), totals, "log_partition", tolerance)
    require(len(marginals) == len(expected), "marginals must give one array for each table")
    if np.isfinite(totals).all():  # An instance with no possible output has no marginals.
        for index, pair in enumerate(zip(marginals, expected, strict=True)):
            require_close(*pair, f"the weighted marginals of table {index}", tolerance)


def _kinds_of_part() -> dict[str, Part]:
    return {
        "a second emission": Emission(),
        "a shared bias": TensorProduct(),
        "a part at the last position": Boundary((), at="end"),
        "a transition": Transition(),
        "a transition with features": Transition(features="sparse"),
        "a transition of order 2": Transition(order=2),
        "a transition of order 2 with features": Transition(order=2, features="sparse"),
        "a pair that skips a position": TensorProduct(["label"] * 2, offsets=(-2, 0)),
        "a second label set": Emission("other"),
        "a pair of two sets": TensorProduct(["other", "label"], offsets=(0, 0), features="sparse"),
    }


def _random_graphs(
    structure: Structure, generator: np.random.Generator
) -> Iterator[tuple[str, Graph]]:
    kinds = {t: p for t, p in _kinds_of_part().items() if _accepts(structure, [Emission(), p])}
    cases = {f"an emission and {title}": [Emission(), part] for title, part in kinds.items()}
    cases = {"an emission": [Emission()], **cases, "all parts": [Emission(), *kinds.values()]}
    for title, parts in cases.items():
        if not _accepts(structure, parts):
            continue
        for style in ("random scores", "ties", "-inf", "float32", "one instance"):
            lengths = [1, 1, 1, 1] if structure.flat else [3, 1, 0, 4, 2]
            batch = Batch(np.array(lengths[-1:] if style == "one instance" else lengths))
            yield f"{title}, with {style}", _random_graph(parts, batch, style, generator)


def _accepts(structure: Structure, parts: list[Part]) -> bool:
    try:
        structure.check(parts)
    except ValueError:
        return False
    return True


def _random_graph(
    parts: list[Part], batch: Batch, style: str, generator: np.random.Generator
) -> Graph:
    names = [name for name in _SIZES if any(name in part.scored for part in parts)]
    dtype, tables = np.dtype(np.float32 if style == "float32" else np.float64), []
    for part in parts:
        positions = part.wire(batch).positions
        shape = (len(positions) if part.features else 1, *(_SIZES[name] for name in part.scored))
        scores = generator.normal(size=shape).astype(dtype)
        if style == "ties":
            scores = scores.round()
        if style == "-inf":  # Sparing each table's first cell keeps an output possible.
            cells = scores.reshape(len(scores), -1)[:, 1:]
            cells[generator.random(cells.shape) < 0.2] = -np.inf
        sets = tuple(map(names.index, part.scored))
        tables.append(Table(scores, sets, None if is_consecutive(part) else positions))
    return Graph(batch, tables, tuple(_SIZES[name] for name in names), dtype, {})
