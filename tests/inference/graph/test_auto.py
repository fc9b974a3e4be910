import itertools

import numpy as np
import pytest

from distrolearn.inference.graph import auto, solving
from distrolearn.inference.graph.bounded import Bounded
from distrolearn.inference.graph.components import connected_components
from distrolearn.inference.graph.conditioning import Candidates
from distrolearn.inference.graph.flat import flatten
from distrolearn.inference.graph.pruning import prune
from distrolearn.inference.validation import UnsearchableError

LABELS = 3


def clique(count):
    return np.array(list(itertools.combinations(range(count), 2)))


def random_case(seed, edges, lengths, *, labels=LABELS, spread=1.0, forbidden=0.0):
    random = np.random.default_rng(seed)
    variables = sum(lengths)
    pairwise = random.normal(size=(len(edges), labels, labels))
    pairwise[random.random(pairwise.shape) < forbidden] = -np.inf
    unary = spread * random.normal(size=(variables, labels))
    factors = [(np.arange(variables)[:, None], unary), (edges, pairwise)]
    return np.full(variables, labels), np.cumsum([0, *lengths]), factors


def score_of(factors, labels):
    return sum(
        scores[site % len(scores), *labels[scope]]
        for variables, scores in factors
        for site, scope in enumerate(variables)
    )


@pytest.fixture
def small_budget(monkeypatch):
    """A clique of five is then narrow, and one of six is wide."""
    monkeypatch.setattr(auto, "_ALWAYS_AFFORDABLE", 400)
    monkeypatch.setattr(auto, "_AFFORDABLE_PER_CELL", 0)


@pytest.mark.parametrize("forbidden", [0, 0.3])
@pytest.mark.parametrize(("variables", "labels"), [(8, 3), (4, 18), (3, 35)])
def test_pruning_keeps_a_best_labelling(variables, labels, forbidden):
    kept = []
    for seed in range(40):
        edges = np.random.default_rng(seed).permuted(clique(variables), axis=1)
        settings = {"labels": labels, "spread": seed % 4, "forbidden": forbidden}
        case = random_case(seed, edges, [variables], **settings)
        found = solving.solve(*case)
        (best,) = solving.best(*case, "enumerate")[1]
        assert found.scores[0] == found.bounds[0] == pytest.approx(best, abs=1e-9)
        assert score_of(case[2], found.labels) == pytest.approx(best, abs=1e-9)
        kept.append(prune(flatten(*case)).cuts[-1])
    assert min(kept) == variables < max(kept)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_pruning_does_not_depend_on_the_unit(scale):
    for seed in range(10):
        sizes, offsets, factors = random_case(seed, clique(6), [6])
        scaled = [(variables, scores * scale) for variables, scores in factors]
        expected = solving.best(sizes, offsets, factors, "enumerate")[0]
        assert (solving.solve(sizes, offsets, scaled).labels == expected).all()


def test_a_huge_penalty_does_not_round_away_the_other_scores():
    for seed in range(40):
        sizes, offsets, factors = random_case(seed, clique(6), [6], spread=3, forbidden=0.15)
        factors = [(variables, scores.clip(-1e30)) for variables, scores in factors]
        expected = solving.best(sizes, offsets, factors, "enumerate")[1]
        np.testing.assert_allclose(solving.solve(sizes, offsets, factors).scores, expected)


def test_a_wide_graph_with_clear_scores_is_solved_exactly(monkeypatch):
    monkeypatch.setattr(auto, "max_product", None)
    case = random_case(0, clique(40), [40], spread=100)
    found = solving.solve(*case)
    assert not solving.is_narrow(*case)
    assert found.scores == found.bounds
    assert found.scores[0] == pytest.approx(score_of(case[2], found.labels))


def test_components_are_found_within_each_instance():
    edges = np.array([[3, 0], [1, 4], [4, 2], [6, 7]])
    components = connected_components(flatten(*random_case(0, edges, [5, 0, 3])))
    assert components.variables.tolist() == [0, 3, 1, 2, 4, 5, 6, 7]
    assert components.graph.offsets.tolist() == [0, 2, 5, 6, 8]
    assert components.owners.tolist() == [0, 0, 2, 2]


@pytest.mark.usefixtures("small_budget")
@pytest.mark.parametrize("seed", range(10))
def test_only_a_wide_component_is_approximate(seed):
    """The first instance has a wide clique and a narrow one, and the second a narrow one."""
    edges = np.concatenate([clique(7), clique(4) + 7, clique(5) + 11])
    case = random_case(seed, edges, [11, 5], spread=0.3)
    assert solving.is_narrow(*case).tolist() == [False, True]

    labels, best = solving.best(*case, "eliminate")
    found = solving.solve(*case)
    assert (found.labels[7:] == labels[7:]).all()
    assert found.scores[0] - 1e-9 <= best[0] <= found.bounds[0] + 1e-9
    assert found.scores[1] == found.bounds[1] == pytest.approx(best[1])
    assert found.scores.sum() == pytest.approx(score_of(case[2], found.labels))

    weights = np.array([2.0, 3.0])
    exact_sums, (exact, _) = solving.marginals(*case, weights, "eliminate")
    sums, (marginals, _) = solving.marginals(*case, weights, "auto")
    assert sums[1] == pytest.approx(exact_sums[1])
    np.testing.assert_allclose(marginals[7:], exact[7:])
    np.testing.assert_allclose(marginals[:7].sum(1), 2)


@pytest.mark.usefixtures("small_budget")
def test_an_instance_gets_the_same_answer_alone():
    edges = np.concatenate([clique(8), clique(8) + 8])
    for seed in range(10):
        sizes, offsets, factors = random_case(seed, edges, [8, 8], spread=0.3)
        factors = [(variables, scores.round()) for variables, scores in factors]  # For ties.
        together = solving.solve(sizes, offsets, factors)
        own = [(sites[len(sites) // 2 :] - 8, table[len(table) // 2 :]) for sites, table in factors]
        alone = solving.solve(sizes[8:], offsets[:2], own)
        assert (alone.labels == together.labels[8:]).all()
        assert (alone.scores[0], alone.bounds[0]) == (together.scores[1], together.bounds[1])


def finding_nothing(graph):
    instances = len(graph.offsets) - 1
    labels = np.zeros(len(graph.sizes), np.int32)
    return Bounded(labels, np.full(instances, -np.inf), np.full(instances, np.inf))


def keeping_all(graph):
    labels = np.concatenate([np.arange(size, dtype=np.int32) for size in graph.sizes])
    return Candidates(labels, np.append(0, graph.sizes.cumsum()))


@pytest.mark.usefixtures("small_budget")
@pytest.mark.parametrize("method", ["auto", "propagate"])
def test_integer_programming_is_the_last_resort(monkeypatch, method):
    monkeypatch.setattr(auto, "max_product", finding_nothing)
    monkeypatch.setattr(auto, "prune", keeping_all)
    case = random_case(1, clique(6) + 2, [2, 6], forbidden=0.1)
    expected = solving.best(*case, "enumerate")[1]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(solving.solve(*case, method).scores, expected)


@pytest.mark.usefixtures("small_budget")
def test_an_error_names_the_instance_and_not_its_component(monkeypatch):
    def refusing(graph, time_limit):
        raise UnsearchableError(0, "{} took too long", "instance")

    monkeypatch.setattr(auto, "max_product", finding_nothing)
    monkeypatch.setattr(auto, "prune", keeping_all)
    monkeypatch.setattr(auto, "solve_integer_program", refusing)
    with pytest.raises(UnsearchableError, match="instance 1 took"):
        solving.solve(*random_case(0, clique(6) + 5, [3, 8]))


@pytest.mark.usefixtures("small_budget")
def test_a_wide_graph_with_no_possible_labelling_scores_minus_infinity():
    """Six variables cannot all differ with three labels, though no pair shows that."""
    differing = np.where(np.eye(LABELS), -np.inf, 0)[None]
    found = solving.solve(np.full(6, LABELS), np.array([0, 6]), [(clique(6), differing)])
    assert found.scores == found.bounds == -np.inf


def test_a_narrow_graph_stays_exact_if_pruning_makes_it_seem_wide(monkeypatch):
    def all_but_one(graph):
        labels, cuts = keeping_all(graph)
        return Candidates(labels, np.append(cuts[:-1], cuts[-1] - 1))

    def unproved_if_pruned(graph, time_limit):
        found = by_component(graph, time_limit)
        return found._replace(scores=found.scores - (graph.sizes < LABELS).any())

    by_component = auto._best_by_component
    monkeypatch.setattr(auto, "prune", all_but_one)
    monkeypatch.setattr(auto, "_best_by_component", unproved_if_pruned)
    case = random_case(0, clique(5), [5])
    found = solving.solve(*case)
    assert found.scores[0] == found.bounds[0] == pytest.approx(solving.best(*case)[1][0])


def test_a_long_narrow_graph_is_affordable(monkeypatch):
    monkeypatch.setattr(auto, "_ALWAYS_AFFORDABLE", 400)
    chain = np.c_[np.arange(499), np.arange(1, 500)]
    skips = np.c_[np.arange(498), np.arange(2, 500)]
    assert solving.is_narrow(*random_case(0, np.r_[chain, skips], [500]))


def test_a_costly_component_is_eliminated_only_if_messages_leave_it_unproved(monkeypatch):
    def counting(graph, weights, plan):
        eliminated.append(len(graph.offsets) - 1)
        return eliminate(graph, weights, plan)

    eliminated = []
    eliminate = auto.eliminate
    monkeypatch.setattr(auto, "eliminate", counting)
    monkeypatch.setattr(auto, "prune", keeping_all)
    monkeypatch.setattr(auto, "_ALWAYS_CHEAP", 0)
    monkeypatch.setattr(auto, "_AFFORDABLE_PER_CELL", 1)
    edges = np.concatenate([clique(6) + first for first in range(0, 120, 6)])
    case = random_case(0, edges, [6] * 20, spread=2, forbidden=0.1)
    labels, best = solving.best(*case, "enumerate")
    found = solving.solve(*case)
    assert (found.labels == labels).all()
    assert (found.scores == found.bounds).all()
    np.testing.assert_allclose(found.scores, best)
    assert 0 < sum(eliminated) < 20
