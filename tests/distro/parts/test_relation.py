from itertools import product

import numpy as np
import pytest

from distrolearn import (
    Adam,
    Batch,
    Compose,
    Emission,
    LabelSet,
    Model,
    Multiclass,
    Relation,
    Stage,
    load,
)
from distrolearn.core.batch_arguments import Shortlist
from distrolearn.core.scorer import Scorer
from distrolearn.core.targets import OFF
from distrolearn.datasets import family_tree
from distrolearn.parts.relation import BARRED
from distrolearn.testing import check_part

VECTORS = LabelSet(dim=8, unit=False, start=0.1, rate=1)
ONE_HOT = LabelSet(dim="one-hot")
STAGES = [Stage(optimiser=Adam(rate=0.03, batch_size=128), epochs=200)]
QUERIES = Batch(
    np.ones(6, np.int64),
    columns={
        "concept": np.array([[0, OFF], [1, 2], [2, OFF], [2, 2], [1, OFF], [0, 1]]),
        "relation": np.array([1, 0, 1, 1, 0, 0]),
        BARRED: np.array([0, -1, 2, -1, -1, 1]),
    },
)


def random_scorer(parts, concepts=3, relations=2, basis=3):
    labels = {
        "concept": LabelSet(dim=4, unit=False, names=range(concepts)),
        "relation": LabelSet(dim=basis, unit=False, names=range(relations)),
    }
    scorer, generator = Scorer(parts, labels, {}, np.float64), np.random.default_rng(0)
    return scorer, {key: generator.normal(0, 0.5, p.shape) for key, p in scorer.parameters.items()}


@pytest.mark.parametrize(
    "part", [Relation(), Relation(hidden=3), Relation(arguments=2, hidden=2), Compose()]
)
def test_parts_follow_the_protocol(part):
    check_part(part, examples=QUERIES)


def test_scores_are_the_papers_squared_distances():
    scorer, weights = random_scorer([Relation(), Relation(arguments=2)])
    table, vectors = scorer.forward(weights, QUERIES)[0].unary(), weights["concept.vectors"]
    for site, answer in product(range(6), range(3)):
        arguments = [vectors[index] for index in QUERIES["concept"][site] if index != OFF]
        mix = weights["relation.vectors"][QUERIES["relation"][site]]
        matrix = np.tensordot(mix, weights[f"{len(arguments) - 1}.matrices"], 1)
        expected = -np.sum((matrix @ np.concatenate(arguments) - vectors[answer]) ** 2)
        barred = QUERIES[BARRED][site] == answer
        assert table[site, answer] == pytest.approx(-np.inf if barred else expected)


def test_a_shortlist_gives_those_columns_of_the_table():
    scorer, weights = random_scorer([Relation(), Relation(arguments=2)])
    short = QUERIES.take(np.arange(6))
    short.shortlist = Shortlist(np.array([2, 0]), np.ones(2))
    whole, part = (scorer.forward(weights, batch)[0].unary() for batch in (QUERIES, short))
    assert part == pytest.approx(whole[:, [2, 0]])


@pytest.mark.parametrize("part", [Relation(), Relation(arguments=2, hidden=2), Compose(hidden=2)])
def test_the_public_maps_give_the_images_that_are_scored(part):
    concepts = ("a", "b")[: part.arguments]
    X = [{"concept": concepts, "relation": relation} for relation in "rs"]
    labels = dict.fromkeys(part.given, VECTORS)
    stages = [Stage(optimiser=Adam(), epochs=3)]
    model = Model([part], Multiclass(), labels=labels, stages=stages).fit(X, ["c", "d"])

    vectors = model.vectors("concept")
    ids = model.labels_["concept"].ids
    arguments = np.concatenate([vectors[ids[name]] for name in concepts])
    relation_vectors = model.vectors("relation") if part.relations else None
    images = part.maps(model.weights_of(part), relation_vectors).images(arguments)
    distances = ((images[:, None] - vectors) ** 2).sum(2)
    (graph,) = model.graphs(model.encode(X))
    np.testing.assert_allclose(-graph.unary()[: len(images)], distances, atol=1e-5)


def test_a_relation_needs_an_argument():
    with pytest.raises(ValueError, match="arguments must be a whole number from 1 up, not 0"):
        Relation(arguments=0)


@pytest.mark.parametrize("learner", ["svm", "perceptron", "crf"])
def test_relation_trains_under_every_loss(learner, tmp_path):
    facts = [fact for fact in family_tree() if fact[1] not in ("uncle", "aunt")]
    X = [{"concept": head, "relation": relation} for head, relation, _ in facts]
    y = [tail for *_, tail in facts]
    labels = {"concept": VECTORS, "relation": ONE_HOT}
    model = Model([Relation()], Multiclass(), labels=labels, learner=learner, stages=STAGES)
    assert model.fit(X, y).score(X, y) > 0.95
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(X) == model.predict(X)


def test_relation_and_emission_share_one_model():
    """The relation narrows the answer to two, and only a feature of the input picks one."""
    facts = [fact for fact in family_tree() if fact[1] in ("father", "mother")]
    X = [{"concept": head, "relation": "parent", "hint": relation} for head, relation, _ in facts]
    y = [tail for *_, tail in facts]
    labels = {"concept": VECTORS, "relation": ONE_HOT}

    def accuracy(*parts):
        return Model(parts, Multiclass(), labels=labels, stages=STAGES).fit(X, y).score(X, y)

    assert accuracy(Relation()) <= 0.5
    assert accuracy(Relation(), Emission("concept")) == 1


def test_compose_takes_tuples():
    pairs = list(product("abc", repeat=2))
    X, y = [{"concept": pair} for pair in pairs], list(map("".join, pairs))
    model = Model([Compose()], Multiclass(), labels={"concept": VECTORS}, stages=STAGES)
    assert model.fit(X, y).predict(X) == y
