"""Every way of keeping linear constraints, against enumeration."""

import numpy as np
import pytest

from distrolearn import Chain, FactorGraph, Graph, Multiclass, Table, Tree
from distrolearn.core.graph import LinearTable
from distrolearn.inference import InferenceError
from distrolearn.inference.linear import branch_and_price
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.structures import constrained
from distrolearn.structures.constrained import Constrained
from distrolearn.testing import check_structure
from distrolearn.testing.enumeration import Enumeration
from distrolearn.testing.random_graphs import random_graphs


class OwnChain(Chain):
    """A user's structure, of whose outputs nothing can be assumed."""


def random_rows(graph, generator, coefficients):
    """For each instance, a row over random labels whose limit some labellings pass."""
    sets = len(graph.sizes)
    cells = [
        (graph.batch.owners[position], position * sets + index, label)
        for position in range(graph.batch.size)
        for index, size in enumerate(graph.sizes)
        for label in range(size)
        if generator.random() < 0.4
    ]
    rows, variables, labels = np.array(cells, int).reshape(-1, 3).T
    count = len(graph.batch.lengths)
    limits = generator.choice([0, 0.5, 1, 2], count) * np.sign(sum(coefficients) + 0.01)
    values = generator.choice(coefficients, len(rows)).astype(float)
    return Inequalities(rows, variables, labels, values, limits, np.ones(count), np.arange(count))


def constrained_graphs(structure, coefficients, every=7):
    generator = np.random.default_rng(0)
    for index, (_, graph) in enumerate(list(random_graphs(structure, generator))[::every]):
        weights = [[np.inf], [0.7], [np.inf, 1.3]][index % 3]
        yield graph.plus(
            LinearTable.of(np.array([-weight], graph.dtype), random_rows(graph, generator, own))
            for weight, own in zip(weights, [coefficients, (1,)], strict=False)
        )


def enumerations(search, graph):
    instances = map(graph.instance, range(len(graph.batch.lengths)))
    return [Enumeration(search, own, search.outputs(own)) for own in instances]


@pytest.mark.parametrize("coefficients", [(1, 2), (-1,), (-1, 1, 2)], ids=str)
@pytest.mark.parametrize("structure", [Multiclass(), Chain(), FactorGraph()], ids=repr)
def test_counters_are_exact(structure, coefficients):
    search = Constrained(structure)
    graphs = list(constrained_graphs(structure, coefficients))
    assert all(map(search.is_exact, graphs))
    check_structure(search, graphs=graphs)


@pytest.mark.parametrize("coefficients", [(1,), (-1,), (-0.7, 0.4, 1.1)], ids=str)
@pytest.mark.parametrize(
    "structure",
    [OwnChain(), Tree(projective=True), FactorGraph(), FactorGraph(method="ilp")],
    ids=repr,
)
def test_the_best_output_is_found_and_proved(structure, coefficients):
    search = Constrained(structure)
    mended = 0
    for graph in constrained_graphs(structure, coefficients):
        assignment, scores, bounds = search.bounded_argmax(graph)
        best = [each.best_score for each in enumerations(search, graph)]
        np.testing.assert_allclose(scores, best, atol=1e-4)
        assert (bounds <= scores).all()
        possible = np.isfinite(scores)
        true_scores = search.score_assignment(graph, assignment)
        np.testing.assert_allclose(true_scores[possible], scores[possible], atol=1e-4)
        local = Graph(graph.batch, [t for t in graph.tables if type(t) is Table], *rest(graph))
        mended += (structure.argmax(local)[1] > scores + 1e-3).sum()
    assert mended


def test_the_proof_does_not_depend_on_recalling_earlier_outputs(monkeypatch):
    monkeypatch.setattr(branch_and_price, "_OUTPUTS_RECALLED", 1)
    test_the_best_output_is_found_and_proved(OwnChain(), (-0.7, 0.4, 1.1))


def rest(graph):
    return graph.sizes, graph.dtype, {}


@pytest.mark.parametrize("structure", [Tree(), FactorGraph(method="propagate")], ids=repr)
def test_an_approximate_search_keeps_the_constraints_and_bounds_the_best(structure):
    search = Constrained(structure)
    for graph in constrained_graphs(structure, (0.5, 1.2), every=11):
        assignment, scores, bounds = search.bounded_argmax(graph)
        best = np.array([each.best_score for each in enumerations(search, graph)])
        assert (scores <= best + 1e-4).all()
        assert (bounds >= best - 1e-4).all()
        assert np.isfinite(search.score_assignment(graph, assignment)[np.isfinite(best)]).all()


@pytest.mark.parametrize("structure", [OwnChain(), Tree(projective=True), Chain()], ids=repr)
def test_tilted_marginals_are_the_gradient_of_a_bound(structure):
    search = Constrained(structure)
    generator = np.random.default_rng(1)
    graphs = constrained_graphs(structure, (0.5, 1.2), every=10)
    for graph in list(graphs)[:3]:
        exact = np.array([each.log_partition for each in enumerations(search, graph)])
        possible = np.isfinite(exact)
        weights = generator.uniform(0.5, 2, len(exact)) * possible
        log_partition, marginals = search.marginals(graph, weights)
        assert np.isfinite(log_partition).tolist() == possible.tolist()
        assert (log_partition >= exact - 1e-6).all()

        moves = [1e-4 * generator.normal(size=table.scores.shape) for table in graph.tables]
        totals = []
        for sign in (1, -1):
            pairs = zip(graph.tables, moves, strict=True)
            tables = [table.with_scores(table.scores + sign * move) for table, move in pairs]
            moved = search.log_partition(Graph(graph.batch, tables, *rest(graph)))
            totals.append(weights[possible] @ moved[possible])
        slope = sum(map(np.vdot, marginals, moves))
        assert slope == pytest.approx((totals[0] - totals[1]) / 2, abs=1e-6)


def test_a_chain_that_prunes_keeps_them_without_a_search_of_all_labels(monkeypatch):
    monkeypatch.setattr(constrained, "ConstrainedGraphs", None)
    search = Constrained(Chain(order=2, candidates=1))
    batch = Chain().lay_out(np.array([4]))
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(4, 3)) + np.array([5, 0, 0])
    terms = np.zeros(4, int), np.arange(4), np.zeros(4, int), np.ones(4)
    at_most_one = Inequalities(*terms, np.ones(1), np.ones(1), np.zeros(1, int))
    tables = [
        Table(scores, (0,)),
        Table(generator.normal(size=(1, 3, 3, 3)), (0, 0, 0)),
        LinearTable.of(np.array([-np.inf]), at_most_one),
    ]
    graph = Graph(batch, tables, (3,), np.dtype(float), {})
    assignment, found = search.argmax(graph)
    assert (assignment == 0).sum() == 1
    assert found == pytest.approx(search.score_assignment(graph, assignment))
    assert not search.is_exact(graph)


def test_a_search_that_runs_out_says_so(monkeypatch):
    batch = Chain().lay_out(np.array([1, 6]))
    scores = np.tile([1.0, 0.0], (7, 1))
    variables = np.arange(1, 7)

    def graph(*rows):
        count = len(rows)
        signs, limits = np.array(rows, float).T
        terms = np.arange(count).repeat(6), np.tile(variables, count), np.zeros(6 * count, int)
        sums = Inequalities(*terms, signs.repeat(6), limits, np.ones(count), np.ones(count, int))
        tables = [Table(scores, (0,)), LinearTable.of(np.array([-np.inf]), sums)]
        return Graph(batch, tables, (2,), np.dtype(float), {})

    search = Constrained(OwnChain())
    monkeypatch.setattr(branch_and_price, "_SEARCHES_FOR_A_PROOF", 3)
    _, found, bounds = search.bounded_argmax(graph((1, 2)))
    assert found[1] < 2 <= bounds[1] + 1e-9
    monkeypatch.setattr(branch_and_price, "_MOST_SEARCHES", 5)
    with pytest.raises(InferenceError, match=r"no output of instance 1 .* finite weight"):
        search.argmax(graph((1, 2.6), (-1, -2.4)))
