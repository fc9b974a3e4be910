import itertools

import numpy as np
import pytest
from scipy import sparse

from distrolearn import ApproximationWarning
from distrolearn.inference import InferenceError, graph_marginals, solve_graph

METHODS = ["auto", "eliminate", "enumerate", "propagate", "ilp"]
FUNCTIONS = pytest.mark.parametrize("function", [solve_graph, graph_marginals])
TREE = np.array([[1, 0], [1, 2], [4, 1], [3, 4], [0, 1]])  # One edge comes twice.
TRIANGLE = [[0, 1], [1, 2], [2, 0]]
DIFFERENT = np.where(np.eye(2), -np.inf, 0)


def every_labelling(unary, edges, pairwise):
    variables, size = unary.shape
    labellings = np.array(list(itertools.product(range(size), repeat=variables)))
    tables = np.broadcast_to(pairwise, (len(edges), size, size))
    on_edges = tables[np.arange(len(edges)), labellings[:, edges[:, 0]], labellings[:, edges[:, 1]]]
    return labellings, unary[np.arange(variables), labellings].sum(1) + on_edges.sum(1)


def random_graph(edges, shared):
    random = np.random.default_rng(0)
    pairwise = random.normal(size=(3, 3) if shared else (len(edges), 3, 3))
    pairwise[..., 0, 1] = -np.inf
    return random.normal(size=(5, 3)), edges, pairwise


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("edges", [TREE, np.argwhere(np.tri(5, k=-1))], ids=["tree", "complete"])
def test_every_method_solves_a_small_graph(method, shared, edges):
    graph = random_graph(edges, shared)
    labellings, scores = every_labelling(*graph)
    labels, score, bound = solve_graph(*graph, method=method)
    assert labels.dtype == np.int32
    assert labels.tolist() == labellings[scores.argmax()].tolist()
    assert score == pytest.approx(scores.max())
    assert bound == score or (method == "propagate" and edges is not TREE and bound > score)


@pytest.mark.parametrize("method", METHODS[:-1])
@pytest.mark.parametrize("shared", [False, True])
def test_marginals_of_a_tree_are_exact(method, shared):
    graph = random_graph(TREE, shared)
    labellings, scores = every_labelling(*graph)
    of_variables, of_edges, log_partition = graph_marginals(*graph, method=method)
    assert log_partition == pytest.approx(np.logaddexp.reduce(scores))
    probabilities, taken = np.exp(scores - log_partition), np.eye(3)[labellings]
    np.testing.assert_allclose(of_variables, np.einsum("n,nvl->vl", probabilities, taken))
    pairs = np.einsum("n,nea,neb->eab", probabilities, taken[:, TREE[:, 0]], taken[:, TREE[:, 1]])
    np.testing.assert_allclose(of_edges, pairs.sum(0) if shared else pairs, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pairwise", [[], np.zeros((2, 2))])
def test_a_graph_may_have_no_edges_or_no_variables(method, pairwise):
    labels, score, bound = solve_graph([[0, 1], [3, 2]], [], pairwise, method=method)
    assert (labels.tolist(), score, bound) == ([1, 0], 4, 4)
    labels, score, bound = solve_graph(np.zeros((0, 2)), [], pairwise, method=method)
    assert (labels.tolist(), score, bound) == ([], 0, 0)


@FUNCTIONS
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"unary": np.zeros(3)}, "unary must have shape"),
        ({"unary": [[0, 0], [0, np.nan], [0, 0]]}, r"unary\[1, 1\] is nan"),
        ({"unary": [[0, 0], [-np.inf] * 2, [0, 0]]}, "every label of variable 1"),
        ({"unary": np.full((3, 2), 1e308)}, "overflow"),
        ({"edges": [[0, 1], [1, 3]]}, r"edge 1 is \[1, 3\], but unary has 3 variables"),
        ({"edges": [[0, -1]]}, r"edge 0 is \[0, -1\]"),
        ({"edges": [[0, 1], [2, 2]]}, "edge 1 joins variable 2 to itself"),
        ({"edges": [[0.0, 1.0]]}, "edges must be integers"),
        ({"edges": [[0, 1, 2]]}, r"shape \(1, 3\)"),
        ({"edges": [[0, 1], [2]]}, "edges must be integers"),
        ({"pairwise": np.zeros((2, 2, 2))}, r"shape \(2, 2\) or \(3, 2, 2\)"),
        ({"pairwise": [[0, np.inf], [0, 0]]}, r"pairwise\[0, 1\] is inf"),
        ({"pairwise": np.full((2, 2), -np.inf)}, "every pair of labels on edge 0"),
        ({"pairwise": DIFFERENT}, "no possible labelling.*low finite score"),
        ({"pairwise": DIFFERENT, "method": "propagate"}, "no possible labelling"),
        ({"method": "trws"}, "method must be"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"time_limit": "1"}, "time_limit must be"),
    ],
)
def test_bad_input_is_refused_with_its_place(function, changes, message):
    arguments = {"unary": np.zeros((3, 2)), "edges": TRIANGLE, "pairwise": np.zeros((2, 2))}
    with pytest.raises(InferenceError, match=message):
        function(**arguments | changes)


def test_integer_programming_has_no_marginals():
    with pytest.raises(InferenceError, match="no marginals"):
        graph_marginals(*random_graph(TREE, shared=True), method="ilp")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"time_limit": 1e-9}, "the graph.*raise time_limit"), ({"method": "eliminate"}, "the graph")],
)
def test_a_graph_that_is_too_hard_is_refused(options, message):
    pigeons = np.zeros((12, 11)), np.argwhere(np.tri(12, k=-1)), np.where(np.eye(11), -np.inf, 0)
    with pytest.raises(InferenceError, match=message):
        solve_graph(*pigeons, **options)


def test_auto_says_when_marginals_are_estimates():
    wide = np.zeros((40, 2)), np.argwhere(np.tri(40, k=-1)), np.zeros((2, 2))
    with pytest.warns(ApproximationWarning, match="too wide for exact marginals"):
        marginals, _, _ = graph_marginals(*wide)
    np.testing.assert_allclose(marginals, graph_marginals(*wide, method="propagate")[0])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("whole", [True, False], ids=["counts", "real coefficients"])
def test_constraints_are_kept_or_paid_for(method, whole):
    graph = random_graph(np.argwhere(np.tri(5, k=-1)), shared=False)
    labellings, free_scores = every_labelling(*graph)
    for seed in range(6):
        random = np.random.default_rng(seed)
        coefficients = random.normal(size=(3, 5, 3))
        coefficients = coefficients.round() if whole else coefficients
        sums = coefficients[:, np.arange(5), labellings].sum(2)
        limits = sums[:, free_scores.argmax()] - 1
        weights = np.array([np.inf, 0.4, random.choice([3, np.inf])])
        excess = np.maximum(sums - limits[:, None], 0)
        scores = free_scores - (np.where(excess, weights[:, None], 0) * excess).sum(0)
        if seed % 2:
            coefficients = sparse.csr_array(coefficients.reshape(3, -1))

        constraints = coefficients, limits, weights
        if scores.max() == -np.inf:
            with pytest.raises(InferenceError, match="keeps all hard constraints"):
                solve_graph(*graph, constraints=constraints, method=method)
            continue
        labels, score, bound = solve_graph(*graph, constraints=constraints, method=method)
        assert scores[(labellings == labels).all(1)] == pytest.approx(score)
        assert bound >= scores.max() - 1e-9
        assert method == "propagate" or bound == score


@pytest.mark.parametrize("method", ["auto", "propagate", "ilp"])
def test_a_hard_constraint_holds_on_a_wide_graph(method):
    random = np.random.default_rng(0)
    unary = random.normal(size=(30, 2)) + np.array([0, 2])
    edges = np.argwhere(np.tri(30, k=-1))
    graph = unary, edges, 0.1 * random.normal(size=(len(edges), 2, 2))
    at_most_two = np.tile([0, 1], (1, 30, 1)), 2
    labels, score, bound = solve_graph(*graph, constraints=at_most_two, method=method)

    candidates = np.eye(31, 30, dtype=int)[np.argwhere(np.tri(31, k=-1))].sum(1)
    on_edges = graph[2][np.arange(len(edges)), *candidates[:, edges].transpose(2, 0, 1)]
    scores = unary[np.arange(30), candidates].sum(1) + on_edges.sum(1)
    assert scores[(candidates == labels).all(1)] == pytest.approx(score)
    assert bound >= scores.max() - 1e-9


ONES = np.ones((1, 3, 2))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (ONES, r"must be \(coefficients, limits\)"),
        ((ONES[0], 1), r"shape \(C, 3, 2\) or \(C, 6\)"),
        ((sparse.eye_array(5), 1), r"not \(5, 5\)"),
        ((ONES, [1, 2]), r"limits of constraints .* shape \(1,\)"),
        ((ONES * np.nan, 1), "constraint 0 has a coefficient"),
        ((ONES, np.nan), "constraint 0 has a limit"),
        ((ONES, 1, -1), "constraint 0 has a bad weight"),
        ((ONES, 2), "keeps all hard constraints: raise their limits"),
        ((ONES * 0, -1), "keeps all hard constraints"),
    ],
)
def test_bad_constraints_are_refused(constraints, message):
    with pytest.raises(InferenceError, match=message):
        solve_graph(np.zeros((3, 2)), TRIANGLE, np.zeros((2, 2)), constraints=constraints)


def test_constraints_are_not_blamed_for_impossible_scores():
    with pytest.raises(InferenceError, match="every labelling scores -inf"):
        solve_graph(np.zeros((3, 2)), TRIANGLE, DIFFERENT, constraints=(ONES, 2))


@pytest.mark.parametrize("method", ["auto", "propagate"])
def test_the_lowest_float_forbids_as_minus_infinity_does(method):
    """Sums of it overflow, after which pruning would rule out the wrong labels."""
    edges = np.argwhere(np.tri(8, k=-1))
    for seed in range(200):
        random = np.random.default_rng(seed)
        unary = random.normal(size=(8, 3))
        pairwise = random.normal(size=(len(edges), 3, 3))
        is_masked = random.random(pairwise.shape) < 0.25
        is_masked[:, 0, 0] = False
        expected, found = (
            solve_graph(unary, edges, np.where(is_masked, mask, pairwise), method=method)[1:]
            for mask in (-np.inf, np.finfo(float).min)
        )
        assert found == expected
