"""The constraint term, as a user meets it."""

import numpy as np
import pytest

from distrolearn import Boundary, Chain, Constraint, Emission, FactorGraph, Model, Wiring

X = [["a"], ["b"], ["a", "a"], ["b", "b"], ["b", "a"]] * 4
Y = [[word.upper() for word in words] for words in X]


def fitted(constraint, structure=None, X=X, y=Y, learner="svm"):
    return Model([Emission(), constraint], structure or Chain(), learner=learner).fit(X, y)


@pytest.mark.parametrize("learner", ["svm", "perceptron", "crf"])
@pytest.mark.parametrize("structure", [Chain(), Chain(order=2), FactorGraph()], ids=repr)
def test_a_hard_constraint_is_never_broken(structure, learner):
    model = fitted(Constraint([("A", "B")]), structure, learner=learner)
    assert model.score(X, Y) == 1
    (labels,) = model.predict([["a", "b"] * 4])
    assert "AB" not in "".join(labels)
    ((first, second),) = model.predict_marginals([["a", "b"]])
    assert first["A"] <= second["A"] + 1e-6


@pytest.mark.parametrize(("weight", "broken"), [(0.01, True), (100, False)])
def test_a_soft_constraint_yields_to_enough_evidence(weight, broken):
    alone = [[[word] for word in words] for words in X]  # No feature of a neighbour has a say.
    model = fitted(Constraint([("A", "B")], weight=weight), X=alone)
    assert (model.predict([[["a"], ["b"]]]) == [["A", "B"]]) is broken
    assert model.weights_.keys() == {"label.vectors", "0.core"}


def test_a_learned_weight_follows_the_data():
    words = [["x"] * 9] * 8
    for labels, sign in ((["AAAAAAAAA", "BBBBBBBBB"], 1), (["ABABABABA", "BABABABAB"], -1)):
        change = Constraint([("A", "B"), ("B", "A")], weight="learned")
        model = fitted(change, X=words, y=list(map(list, labels)) * 4, learner="crf")
        assert sign * model.weights_["1.weight"][0] > 0.3


@pytest.mark.parametrize(("at", "index"), [("start", 0), ("end", -1)])
def test_a_boundary_binds_one_end(at, index):
    step = 1 if at == "start" else -1
    X, y = [["a", "b", "b"][::step], ["a", "a"], []] * 4, [[1, 2, 2][::step], [1, 1], []] * 4
    labels, empty = fitted(Boundary([2], at=at), X=X, y=y).predict([["b"] * 4, []])
    assert (labels[index], labels[-1 - index], empty) == (1, 2, [])


def test_a_constraint_can_read_the_input():
    class NotOnCapitals(Constraint):
        def wire(self, batch):
            capitals = np.array([word.isupper() for word in batch["token"]], bool)
            return Wiring(batch.windows((0,)), values=capitals)

        def violations(self, operands):
            return operands.values[:, None] & super().violations(operands)

    assert fitted(NotOnCapitals(["B"])).predict([["b", "B"], ["b"]]) == [["B", "A"], ["B"]]


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("index", [0, 7, 20])
def test_gold_that_breaks_a_hard_constraint_is_named(learner, index):
    words, labels = [*X], [*Y]
    words.insert(index, ["a", "b"])
    labels.insert(index, ["A", "B"])
    with pytest.raises(ValueError, match=f"instance {index} break a hard constraint"):
        fitted(Constraint([("A", "B")]), X=words, y=labels, learner=learner)


def test_a_sentence_with_no_possible_output_is_named():
    model = fitted(Constraint([(a, b) for a in "AB" for b in "AB"]), X=X[:2], y=Y[:2])
    with pytest.raises(ValueError, match="sentence 1 has no possible output"):
        model.predict([["a"], ["a", "b"]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Constraint([("A", "B"), ("A",)]), "must name 2 labels"),
        (lambda: Constraint("AB"), "must be a list"),
        (lambda: Constraint([("A", "B")], weight="hard"), "weight must be"),
        (lambda: Constraint([("A", "B")], weight=np.nan), "weight must be"),
        (lambda: Constraint([("A", "B")], offsets=(0, 1, 2)), "offsets"),
        (lambda: Boundary(["A"], at="middle"), "at must be"),
        (lambda: fitted(Constraint([("A", "Z")])), "'Z', which is not a label"),
    ],
)
def test_impossible_constraints_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
