import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn.inference import InferenceError, viterbi
from distrolearn.inference.graph import solving as graph

METHODS = pytest.mark.parametrize("method", ["auto", "eliminate", "enumerate"])


@st.composite
def graphs(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    offsets = np.cumsum([0, *draw(st.lists(st.integers(0, 5), max_size=3))])
    sizes = random.choice([1, 2, 2, 3, 3], offsets[-1])
    sizes[:1] = draw(st.sampled_from([2, 18]))
    forbidden, factors = draw(st.sampled_from([0, 0.2])), []
    for arity in draw(st.lists(st.integers(1, 3), max_size=7)):
        sites = [
            random.integers(first, end, arity)
            for first, end in itertools.pairwise(offsets)
            for _ in range(3 * (first < end))
        ]
        shape = sizes[sites[random.integers(len(sites))]] if sites else [2] * arity
        sites = np.array([site for site in sites if (sizes[site] == shape).all()], int)
        shape = (draw(st.sampled_from([1, len(sites)])), *shape)
        scores = random.integers(-2, 3, shape) * random.choice([1.0, 1.0, 1000.0])
        scores[random.random(shape) < forbidden] = -np.inf
        factors.append((sites.reshape(-1, arity), scores))
    return sizes, offsets, factors


def cells(factors, first, end, labellings):
    """Each factor of an instance, as its group and its index at each of the labellings."""
    for group, (variables, scores) in enumerate(factors):
        for site, scope in enumerate(variables):
            if first <= scope[0] < end:
                yield group, (site % len(scores), *labellings[:, scope - first].T)


def score(factors, first, end, labellings):
    terms = (factors[group][1][cell] for group, cell in cells(factors, first, end, labellings))
    return sum(terms, np.zeros(len(labellings)))


@METHODS
@given(graphs())
def test_agrees_with_listing_every_labelling(method, case):
    sizes, offsets, factors = case
    weights = np.arange(len(offsets) - 1) + 0.5
    labels, best = graph.best(*case, method)
    log_partition, marginals = graph.marginals(*case, weights, method)
    expected = [np.zeros_like(scores) for _, scores in factors]
    for instance, (first, end) in enumerate(itertools.pairwise(offsets)):
        labellings = np.array(list(itertools.product(*map(range, sizes[first:end]))), int)
        scores = score(factors, first, end, labellings)
        assert best[instance] == scores.max() == score(factors, first, end, labels[None, first:end])
        total = np.logaddexp.reduce(scores)
        assert log_partition[instance] == pytest.approx(total, abs=1e-9)
        for group, cell in cells(factors, first, end, labellings) if total > -np.inf else ():
            np.add.at(expected[group], cell, weights[instance] * np.exp(scores - total))
    for ours, theirs in zip(marginals, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_elimination_solves_a_long_chain():
    random = np.random.default_rng(0)
    emissions, transitions = random.normal(size=(5000, 4)), random.normal(size=(4, 4))
    names = random.permutation(5000)
    factors = [(names[:, None], emissions), (np.c_[names[:-1], names[1:]], transitions[None])]
    labels, _ = graph.best(np.full(5000, 4), np.array([0, 5000]), factors)
    assert (labels[names] == viterbi(emissions, transitions)[0]).all()


def test_elimination_solves_a_grid_whose_messages_outnumber_its_edges():
    """With one label, a variable costs nothing, so the order is poor and the messages are wide."""
    grid = np.arange(400).reshape(20, 20)
    down = np.c_[grid[:-1].ravel(), grid[1:].ravel()]
    across = np.c_[grid[:, :-1].ravel(), grid[:, 1:].ravel()]
    edges = np.concatenate([down, across])
    _, scores = graph.best(np.ones(400, int), np.array([0, 400]), [(edges, np.ones((1, 1, 1)))])
    assert scores.tolist() == [len(edges)]


@METHODS
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_bad_scores_spoil_only_their_instance(method, value):
    scores = np.zeros((2, 2, 2))
    scores[0, 1, 0] = value
    case = np.full(4, 2), np.array([0, 2, 4]), [(np.array([[0, 1], [2, 3]]), scores)]
    np.testing.assert_array_equal(graph.best(*case, method)[1], [np.nan, 0])
    log_partition, (marginals,) = graph.marginals(*case, np.ones(2), method)
    np.testing.assert_allclose(log_partition, [np.nan, np.log(4)])
    np.testing.assert_allclose(marginals.reshape(2, 4), [[0] * 4, [0.25] * 4])


@pytest.mark.parametrize(
    ("method", "message"),
    [("eliminate", "1,000,000,000,000 cells.* 12 variables"), ("enumerate", r"10\^12.0 labell")],
)
def test_a_graph_too_large_is_refused_with_its_size(method, message):
    edges = np.array(list(itertools.combinations(range(1, 13), 2)))
    with pytest.raises(InferenceError, match=f"instance 1 .*{message}"):
        graph.best(np.full(13, 10), np.array([0, 1, 13]), [(edges, np.zeros((1, 10, 10)))], method)


@pytest.mark.parametrize(
    ("offsets", "variables", "shape", "message"),
    [
        ([0, 2], [[0, 1]], (1, 2, 2), "offsets must rise"),
        ([0, 3], [0, 1], (1, 2, 2), "variables must be integers of shape"),
        ([0, 3], [[0, 1]], (2, 2, 2), "scores must have shape"),
        ([0, 3], [[0, 1], [0, -1]], (1, 2, 2), "site 1.*not all among"),
        ([0, 1, 3], [[0, 1]], (1, 2, 2), "span two instances"),
        ([0, 3], [[0, 2]], (1, 2, 2), r"do not have \(2, 2\) labels"),
    ],
)
def test_a_malformed_graph_is_refused(offsets, variables, shape, message):
    with pytest.raises(InferenceError, match=message):
        graph.best(np.array([2, 2, 3]), np.array(offsets), [(np.array(variables), np.zeros(shape))])


@pytest.mark.parametrize("sizes", [[2] * 11, [3, 2, 17, 1, 4, 5, 2]])
def test_elimination_agrees_with_enumeration_on_a_clique(sizes):
    random = np.random.default_rng(0)
    scopes = [random.permutation(pair) for pair in itertools.combinations(range(len(sizes)), 2)]
    scopes += [random.permutation(len(sizes))[:3] for _ in range(4)]
    sizes = np.array(sizes)
    factors = [(scope[None], random.normal(size=(1, *sizes[scope]))) for scope in scopes]
    case = sizes, np.array([0, len(sizes)]), factors
    assert (graph.best(*case, "eliminate")[0] == graph.best(*case, "enumerate")[0]).all()
    total, marginals = graph.marginals(*case, np.ones(1), "eliminate")
    expected_total, expected = graph.marginals(*case, np.ones(1), "enumerate")
    np.testing.assert_allclose(total, expected_total, rtol=1e-13)
    for ours, theirs in zip(marginals, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_hubs_are_eliminated_after_their_leaves():
    """The first costs of these hubs overflow. If the central one went first, it would join 40."""
    hubs = 41
    leaves = np.arange(hubs, hubs * 1101)
    edges = np.r_[np.c_[leaves % hubs, leaves], np.c_[np.zeros(hubs - 1, int), 1:hubs]]
    case = np.full(hubs * 1101, 2), np.array([0, hubs * 1101]), [(edges, np.eye(2)[None])]
    assert graph.best(*case, "eliminate")[1] == [len(edges)]
