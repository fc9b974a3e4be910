"""Every loss on every structure, from weights to loss, against enumeration and differences."""

from dataclasses import replace

import numpy as np
import pytest

from distrolearn import (
    CRF,
    AtLeast,
    AtMost,
    Batch,
    Boundary,
    Chain,
    Constraint,
    Emission,
    FactorGraph,
    LabelSet,
    Multiclass,
    Perceptron,
    StructuredSVM,
    TensorProduct,
    Transition,
)
from distrolearn.core.batch_arguments import Answers, Shortlist
from distrolearn.core.features import DenseFeatures, SparseFeatures
from distrolearn.core.scorer import Scorer
from distrolearn.core.targets import UNKNOWN
from distrolearn.structures.constrained import Constrained
from distrolearn.testing.enumeration import scores_of

NAMES = ["O", "B-X", "I-X"]
UNARY = [Emission(), Emission(features="dense"), TensorProduct(given="verb", features="sparse")]
PAIRS = [
    Transition(),
    Constraint([("O", "I-X")]),
    Constraint([("B-X", "B-X")], weight="learned"),
    Boundary(["O"], at="end", weight=0.5),
]
WIDE = [
    Emission("chunk"),
    TensorProduct(["label", "chunk"], offsets=(0, 0)),
    TensorProduct(["label", "label"], offsets=(-2, 0), features="sparse"),
]
MODELS = {
    "multiclass": (Multiclass(), UNARY),
    "two classes at once": (Multiclass(), [*UNARY, Emission("chunk")]),
    "chain": (Chain(), UNARY + PAIRS),
    "chain with features": (Chain(), [*UNARY, *PAIRS, Transition(features="sparse")]),
    "order 2": (Chain(order=2), [*UNARY, *PAIRS, Transition(order=2)]),
    "order 2 with features": (Chain(order=2), [*UNARY, Transition(order=2, features="dense")]),
    "candidates": (Chain(order=2, candidates=2), [*UNARY, Transition(), Transition(order=2)]),
    "elimination": (FactorGraph(), UNARY + PAIRS + WIDE),
    "linear constraints": (
        Constrained(Chain()),
        [*UNARY, AtMost("B-X", weight="learned"), AtLeast("O", 2, weight=0.5), AtMost("O", 3)],
    ),
    "enumeration": (FactorGraph(method="enumerate"), UNARY + PAIRS + WIDE),
}
LEARNERS = {
    "perceptron": Perceptron(),
    "svm": StructuredSVM(margin=1.5),
    "crf": CRF(),
    "softmax-margin": CRF(margin=1.5),
}
VARIANTS = {
    "unit": (LabelSet(dim=2), ()),
    "composed, dropout": (LabelSet(dim=2, compose=True), ("dropout",)),
    "free, weights, costs, alpha": (LabelSet(dim=4, unit=False), ("weights", "costs", "alpha")),
    "one-hot, partial": (LabelSet(dim="one-hot"), ("partial", "weights", "costs", "alpha")),
}


def problem(model, label_set, extras):
    (structure, parts), generator = MODELS[model], np.random.default_rng(1)
    labels = {
        "label": label_set.including(NAMES),
        "chunk": LabelSet(dim=3, names=["in", "out"]),
        "verb": LabelSet(dim=2, names=["a", "b"]),
    }
    scorer = Scorer(parts, labels, {"sparse": 5, "dense": 2}, np.float64)
    weights = {key: generator.normal(0, 0.5, p.shape) for key, p in scorer.parameters.items()}
    rows = generator.integers(0, 5, 24), generator.normal(size=24)
    features = {
        "sparse": SparseFeatures.from_rows(np.arange(0, 25, 3), *rows),
        "dense": DenseFeatures(generator.normal(size=(8, 2))),
    }
    lengths = np.array([1] * 8 if structure.flat else [4, 0, 1, 3])
    batch = Batch(lengths, features, {"verb": generator.integers(0, 2, 8)})
    gold = [[0, 1, 2, 0, 1, 1, 1, 2], [0, 1, 1, 0, 0, 1, 0, 1]]
    batch.gold = np.array(gold[: len(scorer.sizes)], np.int32)
    if "weights" in extras:
        batch.weights = generator.uniform(0.2, 2, len(lengths))
    if "costs" in extras:
        batch.costs = generator.uniform(0.2, 2, 8)
    if "partial" in extras:
        batch.gold[0, [1, 3, 4]] = batch.gold[-1, 6] = UNKNOWN
        batch.candidates = {0: np.ones((8, 3), bool)}
        batch.candidates[0][3, 1] = False
    return structure, scorer, weights, batch


def assert_gradients_match(loss_of, weights):
    generator, gradients = np.random.default_rng(2), loss_of(weights)[1]()
    assert gradients.keys() == weights.keys()
    assert any(gradient.values.any() for gradient in gradients.values())
    for key, (values, rows) in gradients.items():
        direction = generator.normal(size=weights[key].shape)
        up, down = (
            loss_of(weights | {key: weights[key] + h * direction})[0] for h in (1e-6, -1e-6)
        )
        found = np.vdot(values, direction if rows is None else direction[rows])
        assert found == pytest.approx((up - down) / 2e-6, abs=1e-6), key


def enumerated_loss(structure, graph, learner, alpha):
    reduce = np.logaddexp.reduce if isinstance(learner, CRF) else np.max
    total = 0
    for index in range(len(graph.batch.lengths)):
        single = graph.instance(index)
        batch, outputs = single.batch, structure.outputs(single)
        right = (outputs == batch.gold) | (batch.gold == UNKNOWN)
        for which, mask in batch.candidates.items():
            right[:, which] &= mask[np.arange(batch.size), outputs[:, which]]
        costs = (~right * (1 if batch.costs is None else batch.costs)).sum((1, 2))
        scores = scores_of(structure, single, outputs)
        loss = alpha * reduce(scores + learner.margin * costs) - reduce(scores[right.all((1, 2))])
        total += loss * (1 if batch.weights is None else batch.weights[0])
    return total


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("model", MODELS)
def test_a_loss_and_its_gradient(model, learner, variant):
    learner, (label_set, extras) = LEARNERS[learner], VARIANTS[variant]
    structure, scorer, weights, batch = problem(model, label_set, extras)
    alpha = 0.6 if "alpha" in extras and isinstance(learner, CRF) else 1.0

    def loss_of(weights):
        graph, backward = scorer.forward(weights, batch, 0.3 * ("dropout" in extras), seed=7)
        loss, residuals = learner(structure, graph, alpha)
        return loss, lambda: backward(residuals), graph

    assert_gradients_match(loss_of, weights)
    if model != "candidates":
        loss, _, graph = loss_of(weights)
        assert loss == pytest.approx(enumerated_loss(structure, graph, learner, alpha))


@pytest.mark.parametrize("learner", LEARNERS)
def test_queries_with_several_true_answers(learner):
    learner = LEARNERS[learner]
    structure, scorer, weights, batch = problem("multiclass", LabelSet(dim=2), ["weights"])
    answers = [[0], [1, 2], [2], [0, 2], [0, 1, 2], [1], [0, 1], [2]]
    counts = np.array(list(map(len, answers)))
    batch = replace(batch, gold=None, answers=Answers(counts, np.concatenate(answers)))
    alpha = 0.6 if isinstance(learner, CRF) else 1.0

    def loss_of(weights):
        graph, backward = scorer.forward(weights, batch)
        loss, residuals = learner(structure, graph, alpha)
        return loss, lambda: backward(residuals), graph

    assert_gradients_match(loss_of, weights)
    loss, _, graph = loss_of(weights)
    expected = []
    for scores, true in zip(graph.unary(), answers, strict=True):
        rivals = np.delete(scores, true) + learner.margin
        if isinstance(learner, CRF):
            each = alpha * np.logaddexp.reduce([*rivals, *scores[true]]) - scores[true]
        else:
            each = np.maximum(rivals.max(initial=-np.inf) - scores[true], 0)
        expected.append(each.mean())
    assert loss == pytest.approx(batch.weights @ expected)


@pytest.mark.parametrize("learner", LEARNERS)
def test_weighted_answers_among_a_shortlist_of_labels(learner):
    structure, scorer, weights, batch = problem("multiclass", LabelSet(dim=2), ["weights"])
    answers = Answers(np.ones(8, np.int64), np.arange(8) % 2, np.linspace(0.5, 2, 8))
    shortlist = Shortlist(np.array([2, 0]), np.array([1.0, 2.0]))
    batch = replace(batch, gold=None, answers=answers, shortlist=shortlist)

    def loss_of(weights):
        graph, backward = scorer.forward(weights, batch)
        loss, residuals = LEARNERS[learner](structure, graph)
        return loss, lambda: backward(residuals)

    assert_gradients_match(loss_of, weights)


def test_an_observed_label_that_is_unknown_has_the_right_gradient():
    structure, scorer, weights, batch = problem("multiclass", LabelSet(dim=2), ())
    batch.columns["verb"][::2] = UNKNOWN

    def loss_of(weights):
        graph, backward = scorer.forward(weights, batch)
        loss, residuals = CRF()(structure, graph)
        return loss, lambda: backward(residuals)

    assert_gradients_match(loss_of, weights)
