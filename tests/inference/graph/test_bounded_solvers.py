"""Message passing and integer programming, each held against a list of all labellings."""

import itertools
from unittest import mock

import numpy as np
import pytest

from distrolearn.inference import InferenceError
from distrolearn.inference.graph import integer_program
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.graph.conversion import convert
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.flat import flatten
from distrolearn.inference.graph.integer_program import solve_integer_program
from distrolearn.inference.graph.max_product import max_product
from distrolearn.inference.graph.sum_product import sum_product
from distrolearn.inference.linear.inequalities import Inequalities


def ilp(graph, inequalities=None):
    return solve_integer_program(graph, time_limit=60, inequalities=inequalities)


def highs(graph, inequalities=None):
    """With no help from message passing, which would leave it few of these small graphs."""
    unknown = np.full(len(graph.offsets) - 1, np.inf)
    nothing = Bounded(np.zeros(len(graph.sizes), np.int32), -unknown, unknown)
    with mock.patch.object(integer_program, "max_product", return_value=nothing):
        return ilp(graph, inequalities)


def table(random, shape, forbidden):
    scores = random.normal(size=shape) * random.choice([1, 1, 1, 1000])
    scores = scores.round() if random.random() < 0.3 else scores
    return np.where(random.random(shape) < forbidden, -np.inf, scores)


def tangle(seed):
    """A batch with mixed label counts, any arity, repeated variables and shared tables."""
    random = np.random.default_rng(seed)
    offsets = np.cumsum([0, *random.integers(0, 7, random.integers(4))])
    sizes = random.choice([1, 2, 2, 3, 3], offsets[-1])
    sizes[:1] = random.choice([2, 18, 33])
    forbidden = random.choice([0, 0.1, 0.3])
    factors = []
    for arity in random.choice([1, 2, 2, 2, 3, 4], random.integers(12) * (len(sizes) > 0)):
        spans = [span for span in itertools.pairwise(offsets) if span[0] < span[1]]
        sites = np.array([random.integers(*span, arity) for span in spans * 4])
        shape = sizes[random.choice(sites)]
        sites = sites[(sizes[sites] == shape).all(1)]
        factors.append((sites, table(random, (random.choice([1, len(sites)]), *shape), forbidden)))
    return flatten(sizes, offsets, factors)


def tree(seed):
    """Its variables are in no order, and some factors come twice with their axes turned."""
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 2, 3, 4, 11, 19], 25)
    waiting = random.permutation(len(sizes)).tolist()
    placed = [waiting.pop()]
    scopes = [[variable] for variable in waiting]
    while waiting:
        children = [waiting.pop() for _ in range(min(random.integers(1, 3), len(waiting)))]
        scopes += [[random.choice(placed), *children]] * random.integers(1, 3)
        placed += children
    forbidden = random.choice([0, 0.05])
    sites = [random.permutation(scope)[None] for scope in scopes]
    factors = [(site, table(random, (1, *sizes[site[0]]), forbidden)) for site in sites]
    return flatten(sizes, np.array([0, len(sizes)]), factors)


def grid_edges(side):
    cells = np.arange(side * side).reshape(side, side)
    across = np.c_[cells[:, :-1].ravel(), cells[:, 1:].ravel()]
    return np.r_[across, np.c_[cells[:-1].ravel(), cells[1:].ravel()]]


def of_pairs(unary, edges, pairwise):
    variables, size = unary.shape
    factors = [(np.arange(variables)[:, None], unary), (edges, pairwise.reshape(-1, size, size))]
    return flatten(np.full(variables, size), np.array([0, variables]), factors)


def random_pairs(seed, edges, size, spread):
    random = np.random.default_rng(seed)
    unary = random.normal(size=(edges.max() + 1, size))
    return of_pairs(unary, edges, spread * random.normal(size=(len(edges), size, size)))


def different(size):
    return np.where(np.eye(size), -np.inf, 0)


def scores_of(graph, instance, labellings):
    """The scores of labellings (count, the instance's variables)."""
    first, stop = graph.offsets[instance : instance + 2]
    scores = np.zeros(len(labellings))
    for base, (start, end) in zip(graph.bases, itertools.pairwise(graph.starts), strict=True):
        scope = graph.scopes[start:end]
        if first <= scope[0] < stop:
            cells = np.ravel_multi_index(labellings[:, scope - first].T, graph.sizes[scope])
            scores += graph.values[base + cells]
    return scores


def instances(graph, found):
    """For each, every labelling, their scores, and the labels that were found."""
    for instance, (first, stop) in enumerate(itertools.pairwise(graph.offsets)):
        labellings = np.array(list(np.ndindex(*graph.sizes[first:stop])), int)
        yield labellings, scores_of(graph, instance, labellings), found.labels[first:stop]


def test_max_product_brackets_the_optimum():
    is_optimal, is_proved = [], []
    for graph in map(tangle, range(300)):
        found = max_product(graph)
        for instance, (_, scores, labels) in enumerate(instances(graph, found)):
            score, bound, best = found.scores[instance], found.bounds[instance], scores.max()
            assert bound >= score
            assert bound >= best - 1e-9
            if best == -np.inf:
                assert score == -np.inf
                assert not labels.any()
                continue
            assert score == pytest.approx(scores_of(graph, instance, labels[None])[0])
            is_optimal.append(score >= best - 1e-9)
            is_proved.append(score == bound)
            assert is_optimal[-1] or not is_proved[-1]
    assert np.mean(is_optimal) > 0.97
    assert 0.5 < np.mean(is_proved) < 1


@pytest.mark.parametrize("solver", [ilp, highs])
def test_integer_programming_finds_the_optimum(solver):
    misjudged_by_presolve = [438, 3236, 4279, 4782]
    for graph in map(tangle, [*range(40), *misjudged_by_presolve]):
        found = solver(graph)
        np.testing.assert_array_equal(found.scores, found.bounds)
        for instance, (_, scores, labels) in enumerate(instances(graph, found)):
            assert found.scores[instance] == pytest.approx(scores.max())
            assert scores_of(graph, instance, labels[None])[0] == pytest.approx(scores.max())


def test_integer_programming_keeps_hard_inequalities_and_pays_for_soft_ones():
    for seed in range(40):
        graph, random = tangle(seed), np.random.default_rng(seed)
        owners = np.arange(len(graph.offsets) - 1).repeat(2)
        lengths = np.diff(graph.offsets)[owners]
        rows = np.flatnonzero(lengths).repeat(4)
        variables = graph.offsets[owners[rows]] + random.integers(lengths[rows])
        inequalities = Inequalities(
            rows,
            variables,
            labels=random.integers(graph.sizes[variables]),
            coefficients=random.choice([-1, 0.5, 1, 2], len(rows)),
            limits=random.choice([-0.5, 0, 1, 1], len(owners)),
            weights=random.choice([0.3, 2, np.inf], len(owners)),
            owners=owners,
        )
        found = ilp(graph, inequalities)
        np.testing.assert_array_equal(found.scores, found.bounds)
        for instance, (labellings, scores, labels) in enumerate(instances(graph, found)):
            own = inequalities.of_instance(instance, graph.offsets[instance])
            scores -= [own.penalties(labelling).sum() for labelling in labellings]
            assert found.scores[instance] == pytest.approx(scores.max())
            assert scores[(labellings == labels).all(1)] == pytest.approx(scores.max())


@pytest.mark.parametrize("unit", [1, 1e-7])
def test_a_hard_inequality_holds_beyond_the_tolerance_of_highs(unit):
    graph = of_pairs(np.array([[0, 1.0], [0, 2.0]]), np.array([[0, 1]]), np.zeros((2, 2)))
    terms = np.zeros(2, int), np.arange(2), np.ones(2, int), np.full(2, unit)
    row = np.array([2 * unit - 2e-8]), np.array([np.inf]), np.zeros(1, int)
    assert ilp(graph, Inequalities(*terms, *row)).labels.tolist() == [0, 1]


@pytest.mark.parametrize("solver", [max_product, highs])
@pytest.mark.parametrize("scale", [1e-12, 1e25])
def test_the_scale_of_the_scores_does_not_matter(solver, scale):
    graph = random_pairs(0, grid_edges(4), 3, 1.0)
    scaled = solver(graph._replace(values=graph.values * scale))
    np.testing.assert_array_equal(scaled.labels, eliminate(graph, None).labels)


@pytest.mark.parametrize("solver", [max_product, highs])
@pytest.mark.parametrize("low", [-1e9, -1e30])
def test_a_very_low_score_serves_for_minus_infinity(solver, low):
    for seed in range(5):
        graph = random_pairs(seed, grid_edges(4), 4, 1.0)
        graph.values[graph.values < -0.8] = low
        best = eliminate(graph, None).scores[0]
        _, (score,), (bound,) = solver(graph)
        assert bound >= best - 1e-9
        assert score == pytest.approx(best, abs=1e-9 if bound == score else 2)


def test_a_timeout_gives_the_best_so_far_or_names_the_instance():
    graph = random_pairs(0, grid_edges(6), 4, 3.0)
    labels, (score,), (bound,) = solve_integer_program(graph, time_limit=1e-9)
    assert score == pytest.approx(scores_of(graph, 0, labels[None])[0])
    assert bound > eliminate(graph, None).scores[0] >= score - 1e-9

    edges = np.array(list(itertools.combinations(range(1, 13), 2)))  # Twelve pigeons, eleven holes.
    pigeons = flatten(np.full(13, 11), np.array([0, 0, 13]), [(edges, different(11)[None])])
    with pytest.raises(InferenceError, match=r"labelling of instance 1 .*raise time_limit"):
        solve_integer_program(pigeons, time_limit=1e-9)


def test_a_program_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(integer_program, "MOST_COLUMNS", 40)
    with pytest.raises(InferenceError, match="instance 0 has 48 scores"):
        highs(random_pairs(0, grid_edges(2), 3, 1.0))


def test_message_passing_is_exact_on_trees():
    weights = np.array([1.5])
    for graph in map(tree, range(40)):
        found = max_product(graph)
        assert found.bounds == found.scores == pytest.approx(eliminate(graph, None).scores)
        ours, exact = sum_product(graph, weights), eliminate(graph, weights)
        assert ours.scores == pytest.approx(exact.scores)
        np.testing.assert_allclose(ours.marginals, exact.marginals, atol=1e-8)


def test_sum_product_rules_out_only_what_is_impossible():
    for graph in map(tangle, range(150)):
        weights = np.arange(len(graph.offsets) - 1) + 0.5
        ours, exact = sum_product(graph, weights), eliminate(graph, weights)
        assert np.isfinite(ours.scores[np.isfinite(exact.scores)]).all()
        assert not ours.marginals[graph.values == -np.inf].any()
        owners = graph.offsets.searchsorted(graph.scopes[graph.starts[:-1]], "right") - 1
        mass = (weights * np.isfinite(ours.scores))[owners].sum()  # Each factor has its weight.
        assert ours.marginals.sum() == pytest.approx(mass)


def test_marginals_on_loops_are_near_the_truth_and_the_gradient_of_the_log_partition():
    random = np.random.default_rng(0)
    edges = grid_edges(3)
    shared = 0.5 * random.normal(size=(1, 3, 3))
    shared[0, 0, 1] = -np.inf
    factors = [
        (np.arange(9)[:, None], random.normal(size=(9, 3))),
        (edges, shared),
        (edges[::3, ::-1], 0.5 * random.normal(size=(4, 3, 3))),
        (np.array([[0, 4, 8], [2, 6, 2]]), 0.5 * random.normal(size=(2, 3, 3, 3))),
    ]
    graph, weights = flatten(np.full(9, 3), np.array([0, 9]), factors), np.ones(1)
    ours, exact = sum_product(graph, weights), eliminate(graph, weights)
    assert ours.scores == pytest.approx(exact.scores, abs=0.1)
    np.testing.assert_allclose(ours.marginals, exact.marginals, atol=0.1)
    for cell, step in enumerate(1e-5 * np.eye(len(graph.values))):
        up, down = (graph._replace(values=graph.values + sign * step) for sign in (1, -1))
        slope = (sum_product(up, weights).scores - sum_product(down, weights).scores) / 2e-5
        assert ours.marginals[cell] == pytest.approx(slope[0], abs=1e-5)


def test_evidence_that_goes_round_loops_does_not_overflow():
    unary = np.random.default_rng(0).normal(size=(900, 2))
    graph = of_pairs(unary, grid_edges(30), np.where(np.eye(2), 0, -np.inf))
    found = sum_product(graph, np.ones(1))
    assert np.isfinite(found.scores).all()
    assert found.marginals[: unary.size].sum() == pytest.approx(900)


@pytest.mark.parametrize(
    ("edges", "size", "spread"),
    [(grid_edges(7), 4, 0.6), (grid_edges(10), 2, 3.0), (np.argwhere(np.tri(16, k=-1)), 2, 1.0)],
    ids=["grid", "spin glass", "dense"],
)
def test_max_product_comes_close_where_it_has_no_proof(edges, size, spread):
    graphs = [random_pairs(seed, edges, size, spread) for seed in range(8)]
    shares = [max_product(graph).scores / eliminate(graph, None).scores for graph in graphs]
    assert np.mean(shares) > 0.995


def test_max_product_colours_a_graph_whose_colouring_is_hidden():
    for seed in range(5):
        random = np.random.default_rng(seed)
        edges = random.integers(200, size=(600, 2))
        edges = edges[edges[:, 0] % 3 != edges[:, 1] % 3]
        graph = of_pairs(random.normal(size=(200, 3)), edges, different(3))
        labels, (score,), _ = max_product(graph)
        assert score > -np.inf
        assert (labels[edges[:, 0]] != labels[edges[:, 1]]).all()


def test_max_product_tells_not_found_from_impossible():
    triangle = np.array([[0, 1], [1, 2], [2, 0]])
    unary = np.zeros((3, 2))
    _, (score,), (bound,) = max_product(of_pairs(unary, triangle, different(2)))
    assert score == -np.inf < bound
    unary[0, 0] = -np.inf
    assert max_product(of_pairs(unary, triangle, different(2))).bounds == -np.inf


def test_an_instance_gets_the_same_answer_in_any_batch():
    edges = np.argwhere(np.tri(40, k=-1))
    pairwise = np.random.default_rng(0).normal(size=(len(edges), 3, 3))
    factors = [(edges, pairwise), (edges + 40, pairwise)]
    labels, scores, bounds = max_product(flatten(np.full(80, 3), np.array([0, 40, 80]), factors))
    assert scores[0] == scores[1] < bounds[0] == bounds[1]
    np.testing.assert_array_equal(labels[:40], labels[40:])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_bad_scores_spoil_only_their_instance(value):
    scores = np.zeros((3, 2, 2))
    scores[:, 1, 1] = 1
    scores[0, 1, 0] = value
    graph = flatten(np.full(6, 2), np.array([0, 4, 6]), [(np.arange(6).reshape(3, 2), scores)])
    for found in (max_product(graph), ilp(graph)):
        np.testing.assert_array_equal([found.scores, found.bounds], [[np.nan, 1]] * 2)
        assert found.labels.tolist() == [0, 0, 0, 0, 1, 1]
    ours, exact = sum_product(graph, np.ones(2)), eliminate(graph, np.ones(2))
    np.testing.assert_allclose(ours.scores, exact.scores)
    np.testing.assert_allclose(ours.marginals, exact.marginals)


def test_shared_tables_stay_shared_when_they_are_added_up():
    edges = grid_edges(10)
    factors = [(edges, np.ones((1, 30, 30))), (edges[:, ::-1], np.ones((1, 30, 30)))]
    canonical = convert(flatten(np.full(100, 30), np.array([0, 100]), factors)).graph
    assert len(canonical.bases) == len(edges)
    assert len(canonical.values) <= 100 * 30 + 2 * 30 * 30  # One table for each direction.
