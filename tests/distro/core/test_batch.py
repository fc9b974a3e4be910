"""Ragged batches, and the graphs over them."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import Batch
from distrolearn.base.arrays import cuts
from distrolearn.core.batch_arguments import Answers
from distrolearn.core.features import DenseFeatures
from distrolearn.core.graph import Graph, Table

LENGTHS = st.lists(st.integers(0, 5), max_size=6).map(lambda items: np.array(items, np.int64))


@given(LENGTHS, st.lists(st.integers(-3, 3), min_size=1, max_size=3))
def test_windows_stay_within_instances(lengths, offsets):
    batch = Batch(lengths)
    expected = [
        [position + offset for offset in offsets]
        for start, stop in pairwise(batch.offsets)
        for position in range(start - min(offsets), stop - max(offsets))
    ]
    assert batch.windows(tuple(offsets)).tolist() == expected


@pytest.mark.parametrize(
    "chosen", [np.array([3, 0, 0]), slice(1, 3), slice(2, None), slice(None, None, -2)]
)
def test_take_keeps_every_field_with_its_position(chosen):
    ids = np.arange(7)
    batch = Batch(
        np.array([2, 0, 4, 1]),
        features={"dense": DenseFeatures(ids[:, None])},
        columns={"token": ids},
        gold=np.array([ids, ids]),
        candidates={0: ids[:, None]},
        weights=np.arange(4),
        costs=ids,
        allowed=ids[:, None],
    )
    instances = np.arange(4)[chosen]
    expected = [position for i in instances for position in ids[batch.owners == i]]
    taken = batch.take(chosen)
    assert taken.weights.tolist() == instances.tolist()
    assert taken.size == len(expected)
    fields = [taken.features["dense"].values, taken["token"], *taken.gold, taken.candidates[0]]
    for field in [*fields, taken.costs, taken.allowed]:
        assert field.ravel().tolist() == expected

    batch.answers = Answers(ids, ids.repeat(ids))
    answers = batch.take(chosen).answers
    assert answers.counts.tolist() == expected
    assert answers.labels.tolist() == np.repeat(expected, expected).tolist()


def test_a_missing_column_names_those_there_are():
    with pytest.raises(KeyError, match="no column 'word', only \\['token'\\]"):
        Batch(np.array([1]), columns={"token": np.zeros(1)})["word"]


@given(LENGTHS, st.integers(0, 8), st.integers(1, 4))
def test_cuts_are_bounded_and_cover_everything(lengths, items, groups):
    bounds = cuts(lengths, items, groups)
    assert (bounds[0], bounds[-1]) == (0, len(lengths))
    for start, stop in pairwise(bounds):
        assert 0 < stop - start <= groups
        assert stop - start == 1 or lengths[start:stop].sum() <= items


@given(st.permutations(range(4)))
def test_unary_sums_tables_and_leaves_them_alone(order):
    tables = [
        Table(np.ones((3, 2)), (0,)),
        Table(np.array([[10.0, 20.0]]), (0,)),
        Table(np.full((2, 2), 100.0), (0,), np.array([[1], [1]])),
        Table(np.ones((3, 2)), (1,)),
    ]
    graph = Graph(Batch(np.array([3])), [tables[i] for i in order], (2, 2), np.dtype(float), {})
    for _ in range(2):
        assert graph.unary().tolist() == [[11, 21], [211, 221], [11, 21]]
