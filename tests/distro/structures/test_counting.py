"""The compiled counting of an assignment, against plain indexing."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import OFF, Batch, FactorGraph, Graph, Table


@given(st.lists(st.integers(0, 5), max_size=6), st.integers(0, 2**32))
def test_counting_agrees_with_plain_indexing(lengths, seed):
    generator = np.random.default_rng(seed)
    batch = Batch(np.array(lengths, np.int64))
    skips = batch.windows((-2, 0))
    tables = [
        Table(generator.normal(size=(batch.size, 3)), (0,)),
        Table(generator.normal(size=(1, 2, 3)), (1, 0)),
        Table(generator.normal(size=(len(skips), 3, 2)), (0, 1), skips),
        Table(generator.normal(size=batch.size), ()),
        Table(generator.normal(size=len(skips)), (), skips),
    ]
    graph = Graph(batch, tables, (3, 2), np.dtype(float), {})
    assignment = generator.integers(OFF, [[3], [2]], (2, batch.size), np.int32)
    weights = generator.normal(size=len(lengths))
    counts = [np.zeros_like(table.scores) for table in tables]
    scores = FactorGraph().count_assignment(graph, assignment, weights, counts)

    expected_scores = np.zeros(len(lengths))
    for table, found in zip(tables, counts, strict=True):
        expected = np.zeros_like(table.scores)
        for site, positions in enumerate(graph.positions(table)):
            labels = assignment[list(table.sets) or 0, positions]
            if (labels != OFF).all():
                cell = (site if len(table.scores) > 1 else 0, *labels[: len(table.sets)])
                instance = batch.owners[positions[0]]
                expected[cell] += weights[instance]
                expected_scores[instance] += table.scores[cell]
        np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(scores, expected_scores, atol=1e-12)
