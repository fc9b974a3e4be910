import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distrolearn.inference.chain import second_order
from distrolearn.inference.graph import solving as graph


@st.composite
def chains(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([1, 2, 3, 4, 18]))
    lengths = np.array(draw(st.lists(st.integers(0, 7 if size < 18 else 4), max_size=3)), np.int64)
    forbidden = draw(st.sampled_from([0, 0.2]))

    def scores(*shape):
        values = random.integers(-2, 3, shape) * random.choice([1, 1, 5, 300])
        banned = random.random(shape) < forbidden * random.integers(2)
        return np.where(banned, -np.inf, values).astype(np.float32)

    tables = [scores(lengths.sum(), size)]
    for arity in (2, 3):
        tables.append(scores(*[lengths.sum()] * draw(st.booleans()), *[size] * arity))
    return tables, lengths


def as_graph(tables, lengths):
    """The same scores as factor groups, and the rows of each table that they use."""
    offsets, factors, rows = np.append(0, lengths.cumsum()), [], []
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    for order, table in enumerate(tables):
        tokens = np.flatnonzero(positions >= order)
        rows.append(tokens if table.ndim == order + 2 else None)
        factors.append((tokens[:, None] + np.arange(-order, 1), table[rows[-1]].astype(float)))
    return (np.full(offsets[-1], tables[0].shape[1]), offsets, factors), rows


@settings(max_examples=150)
@given(chains(), st.sampled_from([None, None, 1, 2]))
def test_agrees_with_enumeration(chain, count):
    tables, lengths = chain
    candidates, allowed = None, tables[0]
    if count:
        candidates = second_order.best_candidates(*tables[:2], lengths, count)
        allowed = np.full_like(allowed, -np.inf)
        np.put_along_axis(allowed, candidates, np.take_along_axis(tables[0], candidates, 1), 1)
    case, rows = as_graph([allowed, *tables[1:]], lengths)

    labels, scores = second_order.best(*tables, lengths, candidates)
    expected_labels, expected_scores = graph.best(*case, "enumerate")
    possible = np.repeat(scores > -np.inf, lengths)
    assert scores.tolist() == expected_scores.tolist()
    assert labels[possible].tolist() == expected_labels[possible].tolist()

    weights = np.arange(len(lengths)) + 0.5
    log_partition, *marginals = second_order.marginals(*tables, lengths, weights, candidates)
    expected_partition, expected = graph.marginals(*case, weights, "enumerate")
    np.testing.assert_allclose(log_partition, expected_partition, atol=1e-4)
    for table, ours, used, theirs in zip(tables, marginals, rows, expected, strict=True):
        whole = np.zeros(table.shape)
        whole[used] = theirs
        np.testing.assert_allclose(ours, whole, atol=1e-4, strict=False)


@pytest.mark.parametrize("lead", [0, 4, 12])
def test_pruning_changes_no_path(lead):
    random = np.random.default_rng(lead)
    emissions = random.integers(-3, 4, (600, 20)).astype(np.float32)
    emissions[np.arange(600), random.integers(20, size=600)] += lead
    pairs, triples = random.integers(-2, 3, (20, 20)), random.integers(-1, 2, (20, 20, 20))
    lengths = np.full(60, 10)
    pruned = second_order.best(emissions, pairs, triples, lengths)
    whole = second_order.best(emissions, pairs, np.tile(triples, (600, 1, 1, 1)), lengths)
    for ours, theirs in zip(pruned, whole, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_candidates_leave_a_path_that_the_pairs_allow():
    random = np.random.default_rng(0)
    emissions, lengths = random.normal(size=(200, 8)).astype(np.float32), np.full(10, 20)
    pairs = np.where(random.random((8, 8)) < 0.6, -np.inf, 0)
    candidates = second_order.best_candidates(emissions, pairs, lengths, 1)
    scores = second_order.best(emissions, pairs, np.zeros((8, 8, 8)), lengths, candidates)[1]
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("table", range(3))
def test_nan_shows_in_the_scores(table):
    tables = [np.zeros(shape, np.float32) for shape in [(4, 3), (3, 3), (3, 3, 3)]]
    tables[table].flat[-1] = np.nan
    assert np.isnan(second_order.best(*tables, np.array([4]))[1]).all()
    assert np.isnan(second_order.marginals(*tables, np.array([4]), np.ones(1))[0]).all()
