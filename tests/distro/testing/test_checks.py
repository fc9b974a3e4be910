"""The checks pass what is right, and fail each kind of mistake with a message that names it."""

from dataclasses import replace

import numpy as np
import pytest

from distrolearn import (
    Batch,
    Boundary,
    Chain,
    Constraint,
    Emission,
    FactorGraph,
    LabelSet,
    Multiclass,
    Operands,
    Parameter,
    Part,
    TensorProduct,
    Transition,
    Wiring,
)
from distrolearn.core.graph import Graph, Table
from distrolearn.testing import check_part, check_structure, joint_features


class SameWord(TensorProduct):
    def __init__(self):
        super().__init__(["label", "label"], features="sparse")

    def wire(self, batch):
        words, owners = batch["token"], batch.owners
        same = (words[:, None] == words) & (owners[:, None] == owners)
        return Wiring(np.argwhere(np.triu(same, 1)))


class Gated(Part):
    """Has a core, a dense array, an observed label and -inf. `fault` breaks it in one way."""

    features = "dense"
    given = ("topic",)

    def __init__(self, fault=None):
        self.fault = fault
        self.nonpositive = fault == "nonpositive"

    def parameters(self, dimensions):
        return {"core": Parameter((dimensions["label"],)), "gain": Parameter((1,))}

    def score(self, operands):
        (vectors,), (topic,), gain = operands.scored, operands.given, operands.dense["gain"]
        hidden = np.tanh(operands.core + topic)
        table = gain * hidden @ vectors.T
        table[:, 0] = np.nan if self.fault == "nan" else -np.inf
        if self.fault == "in place":
            topic *= 2
        if self.fault == "batch":
            table += len(table)

        def backward(residual):
            inner = gain * (residual @ vectors) * (1 - hidden**2)
            d_vectors = gain * residual.T @ hidden
            d_gain = (residual * (hidden @ vectors.T)).sum().reshape(1)
            if self.fault == "residual":
                residual *= 2
            return Operands(
                inner * (1.001 if self.fault == "core" else 1),
                (d_vectors.T if self.fault == "transposed" else d_vectors,),
                () if self.fault == "given" else (inner,),
                {"gian" if self.fault == "name" else "gain": d_gain * (self.fault != "dense")},
            )

        return (table.T if self.fault == "table" else table), backward


class Arc(Part):
    scored = ()
    features = "sparse"

    def parameters(self, dimensions):
        return {"core": Parameter(())}

    def score(self, operands):
        return operands.core, Operands


@pytest.mark.parametrize(
    "part",
    [
        Emission(),
        Emission("tag", features="dense"),
        Transition(),
        Transition(order=2),
        Transition(order=3),
        Transition(features="sparse"),
        TensorProduct(),
        TensorProduct("role", given="predicate", features="sparse"),
        TensorProduct(["role", "role"], given=["predicate", "voice"]),
        TensorProduct(["tag", "chunk"], offsets=(0, 0)),
        TensorProduct(["tag", "chunk"], offsets=(1, -1), features="sparse"),
        Constraint([("O", "I-LOC")]),
        Constraint([("A", "B", "A")], weight=2.0),
        Constraint([("N", "B-VP")], ["tag", "chunk"], offsets=(0, 0), weight="learned"),
        Boundary(["I-LOC"], at="start"),
        Boundary(["B-PER"], at="end", weight="learned"),
        SameWord(),
        Gated(),
        Arc(),
    ],
    ids=lambda part: type(part).__name__,
)
def test_sound_parts_pass(part):
    check_part(part)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("core", "gradient of 'core'"),
        ("dense", "gradient of 'gain'"),
        ("given", "gradient of the vectors of 'topic'"),
        ("transposed", r"scored\[0\] is \(4, 3\), not \(3, 4\)"),
        ("name", "gian"),
        ("table", "table of shape"),
        ("nan", "NaN"),
        ("in place", r"changed given\[0\] in place"),
        ("residual", "changed the residual"),
        ("nonpositive", "not nonpositive"),
        ("batch", "same alone as in a batch"),
    ],
)
def test_a_broken_score_fails(fault, message):
    with pytest.raises(AssertionError, match=f"^Gated: .*{message}"):
        check_part(Gated(fault))


@pytest.mark.parametrize(
    ("wire", "message"),
    [
        (lambda batch: Wiring(np.array([[0, batch.size - 1]])), "spans two instances"),
        (lambda batch: Wiring(np.array([[0, batch.size]])), "outside the batch"),
        (lambda batch: Wiring(np.array([[0, 1, 2]])), r"not \(sites, 2\)"),
        (lambda batch: batch.windows((0, 1)), "must return a Wiring"),
        (lambda batch: Wiring([]), "applies nowhere"),
        (lambda batch: Wiring(batch.windows((0, 1))[:1]), "same alone as in a batch"),
        (lambda batch: batch["token"][0]["lemma"], "pass them as `examples`"),
    ],
)
def test_broken_wiring_fails(wire, message):
    class Wired(Transition):
        def wire(self, batch):
            return wire(batch)

    with pytest.raises(AssertionError, match=message):
        check_part(Wired())


def test_a_part_that_cannot_be_saved_fails():
    class Forgetful(Emission):
        def __init__(self, size):
            super().__init__()

    with pytest.raises(AssertionError, match=r"keep its argument size as self\.size"):
        check_part(Forgetful(3))


def test_examples_and_labels_reach_the_part():
    class Headed(TensorProduct):
        def wire(self, batch):
            heads = [token["head"] for token in batch["token"]] + batch.offsets[batch.owners]
            return Wiring(np.stack([heads.astype(int), np.arange(batch.size)], 1))

        def score(self, operands):
            assert operands.names == (("N", "V"),) * 2
            assert operands.given[0].shape[1] == 2
            return super().score(operands)

    part = Headed(["label", "label"], given="voice")
    examples = [[{"head": 1, "voice": "active"}] * 30, [{"head": 0, "voice": "passive"}] * 2]
    check_part(part, examples=examples, labels={"label": ["N", "V"], "voice": LabelSet(dim=2)})
    batch = Batch(np.array([2, 1]), columns={"topic": np.array([0, 1, 1])})
    check_part(Gated(), examples=batch)


def test_joint_features_is_the_flattened_outer_product():
    assert joint_features([1, 2], [3, 4], [1, 10]).tolist() == [3, 30, 4, 40, 6, 60, 8, 80]
    assert joint_features(None, [3, 4]).tolist() == [3, 4]
    with pytest.raises(ValueError, match="flat vectors"):
        joint_features([1], np.eye(2))


@pytest.mark.parametrize(
    "structure",
    [
        Multiclass(),
        Chain(),
        Chain(order=2),
        Chain(order=2, candidates=3),
        Chain(order=2, candidates=2),
        FactorGraph(),
        FactorGraph(method="auto"),
        FactorGraph(method="enumerate"),
    ],
    ids=repr,
)
def test_built_in_structures_pass(structure):
    check_structure(structure)


class Greedy(Chain):
    def argmax(self, graph):
        return graph.unary().argmax(1).astype(np.int32)[None], super().argmax(graph)[1]


class Boastful(Chain):
    def argmax(self, graph):
        labels, scores = super().argmax(graph)
        return labels, scores + 0.01


class Unweighted(Chain):
    def marginals(self, graph, weights):
        return super().marginals(graph, np.ones_like(weights))


class Peaked(Chain):
    def log_partition(self, graph):
        return self.argmax(graph)[1]


class Costless(Chain):
    def cost_augmented_argmax(self, graph, margin=1.0):
        return self.argmax(graph)


class Careless(Chain):
    def check(self, parts):
        pass


class Wide(Chain):
    def argmax(self, graph):
        labels, scores = super().argmax(graph)
        return labels.astype(np.int64), scores


class Narrow(Chain):
    def outputs(self, graph):
        return super().outputs(graph)[:1]


class Repetitive(Chain):
    def k_best(self, graph, k):
        return [(labels[[0] * len(scores)], scores) for labels, scores in super().k_best(graph, k)]


class Modest(Boastful):
    def is_exact(self, graph):
        return False


class Deaf(Chain):
    def is_exact(self, graph):
        return False

    def argmax(self, graph):
        labels = graph.tables[0].scores.argmax(1).astype(np.int32)[None]
        return labels, self.score_assignment(graph, labels)


class Hasty(Chain):
    """Gives the second best output, with a bound just above the best."""

    def is_exact(self, graph):
        return False

    def bounded_argmax(self, graph):
        lists = self.k_best(graph, 2)
        labels = np.hstack([assignments[-1] for assignments, _ in lists])
        bounds = np.array([scores[0] for _, scores in lists])
        return labels, self.score_assignment(graph, labels), bounds + 1e-5


class Overconfident(Hasty):
    def bounded_argmax(self, graph):
        labels, scores, _ = super().bounded_argmax(graph)
        return labels, scores, scores


class Doubtful(Chain):
    def bounded_argmax(self, graph):
        labels, scores = self.argmax(graph)
        return labels, scores, scores + 1


class Loopless(FactorGraph):
    """Ignores the pairs that skip more than one position."""

    def argmax(self, graph):
        near = [table for table in graph.tables if (np.ptp(graph.positions(table), 1) < 3).all()]
        return super().argmax(replace(graph, tables=near))


def test_an_approximate_structure_with_true_bounds_passes():
    check_structure(Hasty())


class Picky(Chain):
    def check(self, parts):
        raise ValueError


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Greedy, "a transition.*the score of argmax's labels"),
        (Boastful, "argmax's scores"),
        (Unweighted, "weighted marginals of table 0"),
        (Peaked, "log_partition"),
        (Costless, "cost_augmented_argmax"),
        (Careless, "order 2"),
        (Wide, "not int32"),
        (Narrow, "against enumeration"),
        (Repetitive, "k_best repeats"),
        (Modest, "the score of argmax's labels"),
        (Deaf, "a further table forbids"),
        (Overconfident, "bound for instance 0.* below the best score"),
        (Doubtful, "must equal the score"),
        (Loopless, "pairs that form loops"),
        (Picky, "no graph"),
    ],
)
def test_a_broken_structure_fails(kind, message):
    with pytest.raises(AssertionError, match=f"^{kind.__name__}.*{message}"):
        check_structure(kind())


def test_given_graphs_are_searched_even_with_no_possible_output():
    scores = np.array([[0.0, 1.0], [-np.inf, -np.inf], [2.0, 0.5]])
    graph = Graph(Batch(np.array([2, 1])), [Table(scores, (0,))], (2,), scores.dtype, {})
    check_structure(Chain(), graphs=[graph])
    with pytest.raises(AssertionError, match="on graph 0"):
        check_structure(Boastful(), graphs=[graph])
