import numpy as np
import pytest

from distrolearn import HLRE, Compose, LabelSet, Model, Monitor, Multiclass, Relation, Stage, load
from distrolearn.benchmarks.tree_corpora import arithmetic
from distrolearn.estimators.hlre import build, defaults, round_trip
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.round_trip import RoundTrip
from distrolearn.estimators.hlre.trees import depth_of
from distrolearn.inspection import describe
from distrolearn.testing import check_part

PAIRS = [(("a", "b"), ("c", ("a", "a"))), ("b", "c"), ("a", (("b", "c"), "b"))]
TRIPLES = [("a", ("b", "c", ("a", "a", "b")), ("c", "c", "a")), ("a", "b", "c")]


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(defaults, "epochs_of_a_stage", lambda steps: 1)


@pytest.mark.parametrize("trees", [PAIRS, TRIPLES, [("a", "b"), ("c", "a")]])
def test_the_gradients(trees):
    forest = Forest(trees)
    labels = {"concept": LabelSet(dim=3, names=range(4), unit=False)}
    examples = round_trip.examples(forest)
    check_part(RoundTrip(valence=forest.valence), examples=examples, labels=labels)


def test_it_scores_the_nodes_that_the_codec_decodes():
    forest = Forest(PAIRS)
    data = round_trip.examples(forest)
    part = RoundTrip(valence=2)
    labels = {"concept": LabelSet(dim=5, names=range(4), unit=False, start=1)}
    model = Model([part], Multiclass(), labels=labels, learner="crf", stages=[Stage(epochs=1)])
    (graph,) = model.train(data).graphs(data)
    matrices = round_trip.matrices(model.weights_of(part))
    codec = Codec(forest.words, build.model_with(forest.words, model.vectors()[1:], *matrices))

    def errors(image, tree):
        for own_image, child in zip(codec.reconstructors.images(image), tree, strict=True):
            yield ((own_image - codec.encode(child).code) ** 2).sum()
            if not isinstance(child, str):
                yield from errors(own_image, child)

    expected = [error for tree in PAIRS for error in errors(codec.encode(tree).code, tree)]
    true_scores = graph.unary()[np.arange(data.size), data["concept"]]
    assert -true_scores == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_adam_learns_arithmetic_and_its_syntax(monkeypatch, tmp_path):
    monkeypatch.setattr(defaults, "epochs_of_a_stage", lambda steps: 8)
    corpus = arithmetic(1000, 30)
    trees = [tree for tree in corpus.train if depth_of(tree) <= 4]
    HLRE(optimiser="adam", dim=32).fit(trees).save(tmp_path / "model.distro")
    model = load(tmp_path / "model.distro")
    unseen = [own for own in corpus.test if own.depth == "2"]
    report = model.evaluate([own.tree for own in unseen])
    assert min(report["accuracy"], report["well_formed"]) > 0.8
    assert model.evaluate([own.spoilt for own in unseen])["well_formed"] < 0.2
    assert list(map(type, model.model_.parts)) == [Compose, Relation]
    assert describe(model)["settings"]["optimiser"] == "adam"


def test_it_samples_among_many_words_and_resumes(briefly, monkeypatch, tmp_path):
    monkeypatch.setattr(defaults, "NEGATIVES", 2)
    trees = [(f"w{n}", ("x", f"w{n + 1}")) for n in range(10)] + [("w0", "x")]
    monitor = Monitor(checkpoint=tmp_path / "run", resume=True)
    first, again = (HLRE(optimiser="adam", dim=8).fit(trees, monitor=monitor) for _ in range(2))
    assert first.vectors().tolist() == again.vectors().tolist()


def test_a_deep_tree_does_not_overflow(briefly):
    tree = "end"
    for word in "abcde" * 50:
        tree = (word, tree)
    assert HLRE(optimiser="adam", dim=8).fit([tree]).is_well_formed(tree)
