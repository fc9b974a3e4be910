"""What structures refuse, and what they keep between calls. The checks test their searches."""

import numpy as np
import pytest

from distrolearn import (
    Batch,
    Chain,
    Emission,
    FactorGraph,
    LabelSet,
    Model,
    Multiclass,
    TensorProduct,
    Transition,
    Wiring,
)
from distrolearn.core.graph import Graph, Table
from distrolearn.core.targets import UNKNOWN

PAIR = ["label", "label"]


def graph_of(lengths, *tables, **fields):
    sizes = tables[0].scores.shape[1:2]
    return Graph(Batch(np.array(lengths), **fields), list(tables), sizes, np.dtype(float), {})


@pytest.mark.parametrize(
    ("structure", "part", "message"),
    [
        (Multiclass(), Transition(), "use Chain or FactorGraph"),
        (Chain(), Transition(order=2), r"needs Chain\(order=2\)"),
        (Chain(order=2), Transition(order=3), "needs FactorGraph"),
        (Chain(order=2), TensorProduct(PAIR, offsets=(-2, 0)), "wired otherwise"),
        (Chain(), Emission("chunk"), "exactly one label set"),
        (Chain(), TensorProduct(()), "use FactorGraph"),
        (FactorGraph(), TensorProduct(()), "scores no label"),
    ],
)
def test_parts_that_a_structure_cannot_search_are_refused_when_built(structure, part, message):
    with pytest.raises(ValueError, match=message):
        Model([Emission(), part], structure)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Chain, {"order": 3}),
        (Chain, {"order": 1.5}),
        (Chain, {"candidates": 4}),
        (Chain, {"order": 2, "candidates": 0}),
        (Chain, {"order": 2, "candidates": 2.5}),
        (FactorGraph, {"method": "guess"}),
    ],
)
def test_impossible_settings_are_refused(kind, settings):
    with pytest.raises(ValueError, match=list(settings)[-1]):
        kind(**settings)


def test_order_2_refuses_hundreds_of_labels():
    labels = {"label": LabelSet(names=range(300))}
    model = Model([Emission(), Transition(order=2)], Chain(order=2), labels=labels)
    with pytest.raises(ValueError, match=r"300 labels.*use order 1"):
        model.fit([["a"]], [[0]])


@pytest.mark.parametrize("method", ["eliminate", "enumerate"])
def test_a_graph_too_wide_is_refused_with_its_size(method):
    class AllPairs(TensorProduct):
        def wire(self, batch):
            return Wiring(np.argwhere(np.triu(batch.owners[:, None] == batch.owners, 1)))

    model = Model([Emission(), AllPairs(PAIR)], FactorGraph(method=method))
    with pytest.raises(ValueError, match=r"10\^21|931,322,574,615"):
        model.fit([["a"] * 30], [list("ABCDE") * 6])


def test_outputs_refuses_to_list_too_many():
    with pytest.raises(ValueError, match="40 positions with 3 labels"):
        Chain().outputs(graph_of([40], Table(np.zeros((40, 3)), (0,))))


def test_costs_spare_whatever_may_be_gold():
    graph = graph_of(
        [3],
        Table(np.zeros((3, 3)), (0,)),
        gold=np.array([[1, UNKNOWN, UNKNOWN]]),
        candidates={0: np.array([[1, 1, 1], [1, 1, 1], [1, 0, 1]], bool)},
        costs=np.array([1.0, 1.0, 3.0]),
    )
    assert Chain().costs(graph, 2)[0].scores.tolist() == [[2, 0, 2], [0, 0, 0], [0, 6, 0]]


def test_a_chain_does_not_reuse_its_decoder_for_other_transitions():
    stay = Table(np.eye(2)[None], (0, 0))
    graph = graph_of([3], Table(np.array([[0.1, 0], [0, 0], [0, 0]]), (0,)), stay)
    switching = graph.plus([Table(-2 * stay.scores, (0, 0))])
    for own, labels in [(graph, [0, 0, 0]), (switching, [0, 1, 0])] * 2:
        assert Chain().argmax(own)[0].tolist() == [labels]


def test_a_chain_gives_the_same_label_marginals_without_those_of_pairs():
    generator = np.random.default_rng(0)
    emissions = Table(generator.normal(size=(9, 4)), (0,))
    graph = graph_of([5, 1, 3], emissions, Table(generator.normal(size=(1, 4, 4)), (0, 0)))
    expected_log_partition, (expected, _) = Chain().marginals(graph, np.ones(3))
    log_partition, probabilities = Chain().label_marginals(graph)
    np.testing.assert_allclose(log_partition, expected_log_partition)
    np.testing.assert_allclose(probabilities, expected)


def test_candidates_give_a_true_score_that_never_beats_the_exact_one():
    generator = np.random.default_rng(0)
    tables = [Table(generator.normal(size=(1, *[6] * n)), (0,) * n) for n in (2, 3)]
    graph = graph_of([5] * 40, Table(generator.normal(0, 4, (200, 6)), (0,)), *tables)
    exact, pruned = Chain(order=2), Chain(order=2, candidates=3)
    (labels, scores), best = pruned.argmax(graph), exact.argmax(graph)[1]
    np.testing.assert_allclose(scores, pruned.score_assignment(graph, labels))
    assert (scores < best + 1e-9).all()
    assert np.isclose(scores, best).mean() > 0.8
    assert (pruned.log_partition(graph) < exact.log_partition(graph)).all()
    assert ((pruned.label_marginals(graph)[1] > 0).sum(1) <= 3).all()
    narrow = Chain(order=2, candidates=1)
    blind, graph.batch.gold = narrow.argmax(graph)[0], np.zeros((1, 200), np.int32)
    assert np.array_equal(narrow.argmax(graph)[0], blind), "pruning must not look at gold"


def test_positions_of_its_own_must_have_a_kind():
    with pytest.raises(TypeError, match="set position_kind"):

        class Pairs(Chain):
            def lay_out(self, lengths):
                return Batch(lengths // 2)
