from itertools import product

import numpy as np
import pytest

from distrolearn import CRF, LabelSet, Multiclass, Relation
from distrolearn.core.scorer import Scorer
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.queries import as_batch, training_batch
from distrolearn.learning.relation_loss import RelationLoss


def test_equal_queries_are_one_and_a_repeated_fact_has_its_largest_weight():
    rows = [("a", "r", "b"), ("a", "r", "c"), ("a", "r", "b")]
    data = training_batch(Facts(inverse=True).including(rows), np.array([2.0, 4.0, 6.0]))
    assert data["concept"].ravel().tolist() == [0, 1, 2]
    assert data["relation"].tolist() == [0, 1, 1]
    assert data.target.counts.tolist() == [2, 1, 1]
    assert data.target.labels.tolist() == [[1, 2, 0, 0]]
    assert data.target.shares.tolist() == [3, 2, 6, 4]


def test_a_query_with_many_answers_is_dealt_into_pieces():
    rows = [("a", "r", tail) for tail in "bcdef"] + [("b", "r", "a")]
    data = training_batch(Facts().including(rows), 5 * np.arange(1.0, 7.0), most_answers=2)
    assert data["concept"].ravel().tolist() == [0, 0, 0, 1]
    assert data.target.counts.tolist() == [2, 2, 1, 1]
    assert data.target.labels.tolist() == [[1, 4, 2, 5, 3, 0]]
    assert data.target.shares.tolist() == [1, 4, 2, 5, 3, 30]


@pytest.mark.parametrize(("weight", "most_answers"), [(0.0, None), (0.0, 1), (0.7, None)])
def test_the_loss_is_equation_2_and_its_gradient_is_right(weight, most_answers):
    rows = [("a", "r", "b"), ("a", "r", "c"), ("b", "s", "c"), ("c", "r", "a"), ("a", "s", "b")]
    facts = Facts().including(rows)
    data = training_batch(facts, every_relation=bool(weight), most_answers=most_answers)
    learner = RelationLoss(weight=weight) if weight else CRF()
    labels = {
        "concept": LabelSet(dim=4, unit=False, names=facts.concepts),
        "relation": LabelSet(dim=3, unit=False, names=facts.relations),
    }
    scorer = Scorer([Relation()], labels, {}, np.float64)
    generator = np.random.default_rng(0)
    weights = {key: generator.normal(0, 0.5, own.shape) for key, own in scorer.parameters.items()}

    def loss(weights):
        graph, backward = scorer.forward(weights, data)
        value, residuals = learner(Multiclass(), graph, 0.6)
        return value, backward(residuals)

    heads, relations = np.array(list(product(range(3), range(2)))).T
    every = as_batch(facts, heads[:, None], relations)
    scores = scorer.forward(weights, every)[0].unary().reshape(3, 2, 3)
    goodness = 0
    for a, r, b in facts.table:
        own = scores[a, r, b] - 0.6 * np.logaddexp.reduce(scores[a, r])
        own += weight * (scores[a, r, b] - np.logaddexp.reduce(scores[a, :, b]))
        goodness += own / (facts.table[:, :2] == (a, r)).all(1).sum()
    value, gradients = loss(weights)
    assert value == pytest.approx(-goodness)
    for key, array in weights.items():
        move = 1e-6 * np.random.default_rng(1).normal(size=array.shape)
        change = loss(weights | {key: array + move})[0] - loss(weights | {key: array - move})[0]
        assert np.vdot(gradients[key].values, move) == pytest.approx(change / 2, rel=1e-5)
