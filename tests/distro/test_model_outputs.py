"""What a `Model` answers beyond the best labels: masks, k-best, trees and positions left out."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from distrolearn import (
    ABSENT,
    CRF,
    OFF,
    Arc,
    Chain,
    Constraint,
    Emission,
    FactorGraph,
    Model,
    Multiclass,
    Siblings,
    Stage,
    Structure,
    StructuredSVM,
    TensorProduct,
    TokenEncoder,
    Transition,
    Tree,
    Wiring,
)
from distrolearn.core.batch_arguments import Shortlist
from distrolearn.testing import check_structure

X = [["the", "owl", "saw"], ["a", "saw"], ["owl"]] * 4
Y = [["D", "N", "V"], ["D", "N"], ["N"]] * 4
BRIEF = [Stage(epochs=1)]


@pytest.mark.parametrize(
    ("structure", "extra"),
    [
        (Chain(), []),
        (Chain(), [Transition(features="sparse")]),
        (Chain(order=2), [Transition(order=2)]),
        (Chain(order=2), [Transition(order=2, features="sparse")]),
        (FactorGraph(), [TensorProduct(["label"] * 2, offsets=(-2, 0))]),
    ],
)
@pytest.mark.parametrize("allowed", [None, [None, {"D", "V"}, "N", None]])
def test_k_best_and_allowed_agree_with_enumeration(structure, extra, allowed):
    parts = [Emission(), Transition(), *extra]
    model = Model(parts, structure, learner="crf", stages=BRIEF, dtype="float64").fit(X, Y)
    sentence = ["a", "owl", "saw", "mice"]
    (graph,) = model.graphs(model.encode([sentence]))
    names = model.labels_["label"].names
    scores = {}
    for ids in product(range(3), repeat=4):
        path = tuple(names[label] for label in ids)
        if allowed is None or all(a is None or y in a for y, a in zip(path, allowed, strict=True)):
            (scores[path],) = structure.score_assignment(graph, np.array([ids], np.int32))
    ranked = sorted(scores, key=scores.get, reverse=True)
    partition = np.exp(list(scores.values())).sum()

    allowed = allowed and [allowed]
    (found,) = model.predict_k_best([sentence], k=30, allowed=allowed)
    assert [tuple(each.labels) for each in found] == ranked[:30]
    expected = [np.exp(scores[path]) / partition for path in ranked[:30]]
    assert [each.probability for each in found] == pytest.approx(expected)
    assert model.predict([sentence], allowed=allowed) == [list(ranked[0])]
    last_is_noun = sum(np.exp(scores[path]) for path in ranked if path[-1] == "N") / partition
    (marginals,) = model.predict_marginals([sentence], allowed=allowed)
    assert marginals[-1]["N"] == pytest.approx(last_is_noun)


def test_k_best_of_a_classifier_lists_each_allowed_label_once():
    model = Model([Emission()], Multiclass()).fit(["a", "b", "c"] * 3, ["A", "B", "C"] * 3)
    everything, two = model.predict_k_best(["b", "b"], k=9, allowed=[None, {"A", "C"}])
    assert everything[0].labels == "B"
    assert sorted(each.labels for each in everything) == ["A", "B", "C"]
    assert sorted(each.labels for each in two) == ["A", "C"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict([["a"]], allowed=[["Z"]]), "'Z', which the model lacks"),
        (lambda model: model.predict([["a"]], allowed=[["D", "N"]]), "allowed: sentence 0"),
        (lambda model: model.predict_k_best([["a"]], k=0), "k must be"),
    ],
)
def test_a_bad_request_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(Model([Emission()], Chain(), stages=BRIEF).fit(X, Y))


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_training_has_nothing_to_learn_where_a_mask_leaves_only_gold(learner):
    model = Model([Emission(), Transition()], Chain(), learner=learner, stages=BRIEF)
    data = model.prepare(X, Y)
    assert model.train(data).history_[0]["loss"] > 1
    data.allowed = np.eye(3, dtype=bool)[data.gold[0]]
    assert model.train(data).history_[0]["loss"] == pytest.approx(0, abs=1e-5)


def test_a_mask_holds_among_a_shortlist():
    model = Model([Emission()], Multiclass()).fit(["a", "b", "c"] * 3, ["A", "B", "C"] * 3)
    batch = model.encode(["c"])
    batch.shortlist = Shortlist(np.array([2, 0]), np.ones(2))
    assert model.decode(batch).tolist() == [[0]]
    batch.allowed = np.array([[True, True, False]])
    assert model.decode(batch).tolist() == [[1]]


class AfterAnArticle(TensorProduct):
    def wire(self, batch):
        pairs = batch.windows((0, 1))
        return Wiring(pairs[np.isin(batch["token"][pairs[:, 0]], ["the", "a"])])


def test_a_chain_takes_a_part_that_wires_neighbours_itself():
    parts = [Emission(), Transition(), AfterAnArticle(["label"] * 2)]
    chain, graph = (
        Model(parts, structure, learner="crf", dtype="float64").fit(X, Y)
        for structure in (Chain(), FactorGraph())
    )
    assert chain.weights_["2.core"].any()
    np.testing.assert_allclose(chain.weights_["2.core"], graph.weights_["2.core"], atol=1e-6)
    check_structure(Chain(), graphs=chain.graphs(chain.encode(X[:3])))


def test_a_chain_refuses_a_part_that_wires_others():
    class Skipping(TensorProduct):
        def wire(self, batch):
            return Wiring(batch.windows((0, 2)))

    with pytest.raises(ValueError, match="use FactorGraph"):
        Model([Emission(), Skipping(["label"] * 2)], Chain()).fit(X, Y)


class Optional(Structure):
    """Leaves out each position whose labels all score below 0. It has no marginals."""

    def check(self, parts):
        if any(part.scored != ("label",) for part in parts):
            raise ValueError("one label at a time")

    def argmax(self, graph):
        scores = graph.unary()
        labels = np.where(scores.max(1) > 0, scores.argmax(1), OFF).astype(np.int32)
        totals = np.bincount(graph.batch.owners, scores.max(1).clip(0), len(graph.batch.lengths))
        return labels[None], totals

    def outputs(self, graph):
        every = list(product(range(OFF, graph.sizes[0]), repeat=graph.batch.size))
        return np.array(every, np.int32).reshape(len(every), 1, graph.batch.size)


def test_a_position_left_out_has_no_label_and_every_label_there_costs():
    model = Model([Emission()], Optional())
    data = model.prepare([["on"], ["off"]] * 4, [["A"], ["B"]] * 4)
    data.gold = np.array([[0, OFF] * 4], np.int32)
    assert model.train(data).predict([["on"], ["off"]]) == [["A"], [None]]
    graph = next(model.graphs(data))
    assert model.structure.costs(graph, 1)[0].scores[:2].tolist() == [[0, 1], [1, 1]]


class OptionalWithMarginals(Optional):
    def marginals(self, graph, weights):
        logs = np.logaddexp(0, logsumexp(graph.unary(), 1))
        probabilities = np.exp(graph.unary() - logs[:, None]) * weights[graph.batch.owners, None]
        totals = np.bincount(graph.batch.owners, logs, len(weights))
        return totals, [graph.spread(table, probabilities) for table in graph.tables]


NAMES = [["the", "Ada"], ["a", "Paris"]] * 8, [[ABSENT, "PER"], [ABSENT, "LOC"]] * 8


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_a_known_label_is_not_optional_beside_an_unknown_one(learner):
    model = Model([Emission()], OptionalWithMarginals(), learner=learner)
    model.fit([*NAMES[0], ["zz"]], [*NAMES[1], [None]])
    assert model.predict(NAMES[0][:2]) == [[None, "PER"], [None, "LOC"]]
    assert model.score(NAMES[0][:1], [[ABSENT, "PER"]]) == 1
    assert model.score(NAMES[0][:1], [[ABSENT, ABSENT]]) == 0
    assert model.score(NAMES[0][:1], [["PER", "PER"]]) == pytest.approx(2 / 3)


def test_allowed_keeps_an_optional_position_on():
    check_structure(OptionalWithMarginals())
    model = Model([Emission()], OptionalWithMarginals(), learner="crf").fit(*NAMES)
    X, allowed = NAMES[0][:1], [["LOC", None]]
    assert model.predict(X, allowed=allowed) == [["LOC", "PER"]]
    ((first, second),) = model.predict_marginals(X, allowed=allowed)
    assert first == pytest.approx({"LOC": 1, "PER": 0})
    assert second == pytest.approx(model.predict_marginals(X)[0][1], rel=1e-4)
    (found,) = model.predict_k_best(X, k=9, allowed=allowed)
    assert {tuple(each.labels) for each in found} == {("LOC", y) for y in ("PER", "LOC", None)}
    assert sum(each.probability for each in found) == pytest.approx(1, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_a_tree_learns_from_relations_whose_heads_are_unknown(learner):
    words = [["the", "owl", "slept"]] * 8
    halves = [[(None, "det"), (3, None), None], [(2, None), (None, "nsubj"), (0, "root")]] * 4
    model = Model([Emission()], Tree(), encoder=TokenEncoder(), learner=learner).fit(words, halves)
    assert [relation for _, relation in model.predict(words)[0]] == ["det", "nsubj", "root"]
    assert min(record["loss"] for record in model.history_) > -1e-4


def test_a_tree_refuses_sites_of_three_arcs():
    class Triples(Arc):
        def wire(self, batch):
            return Wiring(batch.windows((0, 1, 2)))

    model = Model([Emission(), Triples(features=None)], Tree())
    with pytest.raises(ValueError, match="has 3 arcs"):
        model.fit([["a", "b"]], [[(0, "root"), (1, "obj")]])


def test_a_structure_with_no_marginals_does_all_else():
    check_structure(Optional())
    with pytest.raises(ValueError, match="Optional has no marginals"):
        Model([Emission()], Optional(), learner="crf")
    model = Model([Emission()], Optional()).fit(X, Y)
    with pytest.raises(ValueError, match="Optional has no marginals"):
        model.predict_marginals(X)
    (found,) = model.predict_k_best(X[2:3], k=9)
    assert len(found) == 4
    assert (found[0].labels, found[0].probability) == (["N"], None)


class Greedy(Chain):
    """Ignores the transitions, and says so."""

    def is_exact(self, graph):
        return False

    def argmax(self, graph):
        labels = graph.unary().argmax(1).astype(np.int32)[None]
        return labels, self.score_assignment(graph, labels)


def test_an_approximate_structure_passes_its_check_and_trains():
    check_structure(Greedy())
    assert Model([Emission(), Transition()], Greedy()).fit(X, Y).score(X, Y) == 1


def test_the_k_best_add_up_to_one_at_most_under_a_low_estimate():
    class Underestimating(Chain):
        def log_partition(self, graph):
            return super().log_partition(graph) - 10

    model = Model([Emission(), Transition()], Underestimating()).fit(X, Y)
    for ranked in model.predict_k_best(X, k=3):
        assert sum(each.probability for each in ranked) == pytest.approx(1)


def test_an_approximate_search_is_blamed_for_breaking_a_constraint():
    class Stubborn(Greedy):
        def argmax(self, graph):
            labels = np.zeros((1, graph.batch.size), np.int32)
            return labels, self.score_assignment(graph, labels)

    with pytest.raises(ValueError, match="search found no output"):
        Model([Emission(), Constraint([("D", "D")])], Stubborn()).fit(X, Y)
    with pytest.raises(ValueError, match="break a hard constraint"):
        Model([Emission(), Constraint([("D", "N")])], Stubborn()).fit(X, Y)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda labels: labels[0], "not \\(24,\\)"),
        (lambda labels: labels + 3, "past the last label"),
    ],
)
def test_training_refuses_a_malformed_assignment(spoil, message):
    class Sloppy(Chain):
        def argmax(self, graph):
            labels, scores = super().argmax(graph)
            return spoil(labels), scores

    with pytest.raises(ValueError, match=message):
        Model([Emission()], Sloppy()).fit(X, Y)


def test_gold_that_the_structure_cannot_output_gets_a_warning():
    crossing = [(3, "a"), (0, "root"), (2, "b"), (1, "c")]
    model = Model([Emission()], Tree(projective=True), stages=BRIEF)
    with pytest.warns(UserWarning, match="1 of 2 instances, such as instance 1"):
        model.fit([["x"], list("abcd")], [[(0, "root")], crossing])
    with pytest.raises(ValueError, match="X has 1 sentences, but y has 2"):
        model.score([["x"]], [[(0, "root")]] * 2)
    with pytest.raises(ValueError, match="row for each arc, but Chain labels each token"):
        Model([Emission()], Chain(), encoder=model.encoder)


def test_a_crf_over_siblings_is_refused_when_built_unless_trees_are_projective():
    parts = [Emission(), Siblings(features="sparse")]
    with pytest.raises(ValueError, match="projective=True"):
        Model(parts, Tree(), learner=CRF())
    Model(parts, Tree(projective=True), learner=CRF())
    Model(parts, Tree(), learner=StructuredSVM())
    Model([Emission(), Arc(features="sparse")], Tree(), learner=CRF())
