"""`Model` as a user meets it. Each task can be learned only by the feature that it tests."""

import copy
import enum
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import distrolearn
from distrolearn import (
    CRF,
    LBFGS,
    AdaGrad,
    Chain,
    Emission,
    FactorGraph,
    LabelSet,
    Model,
    Multiclass,
    Stage,
    TensorProduct,
    Transition,
)
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path

STAGES = [Stage(optimiser=AdaGrad(rate=0.5, batch_size=8), epochs=12)]


def sequences(step, count, seed):
    """Bits, as the tokens' only feature, and labels made by `step(bit, labels so far)`."""
    generator, X, y = np.random.default_rng(seed), [], []
    for _ in range(count):
        bits, labels = generator.integers(0, 2, generator.integers(3, 8)).tolist(), []
        for bit in bits:
            labels.append(step(bit, labels))
        X.append([[f"bit={bit}", f"place={min(i, 2)}:{bit}"] for i, bit in enumerate(bits)])
        y.append(labels)
    return X, y


def accuracy(parts, structure, step, **settings):
    model = Model(parts, structure, stages=STAGES, **settings).fit(*sequences(step, 80, 0))
    return model.score(*sequences(step, 40, 1))


@pytest.fixture(scope="module")
def sample():
    words, tags = read_tagged(sample_path())
    return words[::4], tags[::4], words[1::4], tags[1::4]


@pytest.fixture(scope="module")
def tagger(sample):
    return Model([Emission(), Transition()], Chain(), dropout=0.1).fit(*sample[:2])


@pytest.mark.parametrize("learner", ["perceptron", "svm", "crf", CRF(margin=1)], ids=str)
@pytest.mark.parametrize("structure", [Chain(), Chain(order=2), FactorGraph()], ids=repr)
def test_any_learner_learns_transitions_on_any_structure(structure, learner):
    def count(bit, before):
        return (before[-1] + 1) % 3 if before else bit

    assert accuracy([Emission(), Transition()], structure, count, learner=learner) == 1


@pytest.mark.parametrize("structure", [Chain(order=2), Chain(order=2, candidates=2)], ids=repr)
def test_order_2_learns_what_order_1_cannot(structure):
    def echo(bit, before):
        return before[-2] if len(before) > 1 else bit

    first, labels = [Emission(), Transition()], {"label": LabelSet(names=[0, 1, 2, 3])}
    assert accuracy(first, Chain(), echo) < 0.9
    assert accuracy([*first, Transition(order=2)], structure, echo, labels=labels) == 1


def test_transitions_with_features_learn_parity():
    def parity(bit, before):
        return bit ^ (before[-1] if before else 0)

    assert accuracy([Emission(), Transition()], Chain(), parity) < 0.9
    assert accuracy([Emission(), Transition(features="sparse")], Chain(), parity) == 1


def test_several_label_sets_inform_each_other():
    def pair(bit, before):
        return ("yes", 5) if bit else ("no", 7)

    parts = [Emission("word"), TensorProduct(["word", "number"], offsets=(0, 0))]
    model = Model(parts, FactorGraph(), stages=STAGES).fit(*sequences(pair, 30, 0))
    X, y = sequences(pair, 5, 1)
    assert model.predict(X) == y
    words, numbers = model.predict_marginals(X)[0][0]
    assert (max(words, key=words.get), max(numbers, key=numbers.get)) == y[0][0]
    with pytest.raises(ValueError, match="must be a tuple"):
        model.fit([["a"]], [["yes"]])


def test_an_observed_label_changes_what_features_mean():
    X = [{"verb": verb, "side": side} for verb in ("likes", "pleases") for side in "LR"] * 8
    y = ["feeler", "cause", "cause", "feeler"] * 8
    assert Model([Emission()], Multiclass(), stages=STAGES).fit(X, y).score(X, y) < 1
    part = TensorProduct(given="verb", features="sparse")
    model = Model([part], Multiclass(), stages=STAGES).fit(X, y)
    assert model.predict(X) == y
    assert len(model.vectors("verb")) == 2
    with pytest.raises(ValueError, match="'verb'"):
        model.predict([{"side": "L"}])
    lone = Model([part], Multiclass(), stages=STAGES).fit(X[:2], y[:2])
    assert lone.predict([{"verb": "unseen", "side": "R"}]) == ["cause"]


@pytest.mark.parametrize("tune", [False, True])
def test_given_vectors_predict_a_label_that_training_lacks(tune):
    vectors = {"++": [1, 1], "+-": [1, -1], "-+": [-1, 1], "--": [-1, -1]}
    X = [{"x": float(x), "y": float(y)} for x, y in vectors.values()]
    labels = {"label": LabelSet(vectors=vectors, tune=tune, unit=False)}
    model = Model([Emission()], Multiclass(), labels=labels, stages=STAGES)
    assert model.fit(X[:3], list(vectors)[:3]).predict(X) == list(vectors)
    assert (model.vectors().tolist() != list(vectors.values())) is tune
    with pytest.raises(ValueError, match="no vector was given for the label 'new'"):
        model.fit(X[:1], ["new"])


def test_composed_vectors_are_close_when_they_share_attributes():
    names = [f"{tag}|Case={case}" for tag in ("NOUN", "ADJ", "PRON") for case in ("Ine", "Ela")]
    model = Model([Emission()], Multiclass(), labels={"label": LabelSet(dim=32, compose=True)})
    A = model.fit(names, names).vectors()
    attributes = [set(name.split("|")) for name in model.labels_["label"].names]
    shared = np.array([[len(a & b) for a in attributes] for b in attributes])
    np.testing.assert_allclose((A @ A.T)[shared == 2], 1, atol=1e-5)
    assert (A @ A.T)[shared == 1].mean() > (A @ A.T)[shared == 0].mean() + 0.15


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_partial_labels_are_enough(learner):
    X = [[["a"], ["b"], ["c"]]] * 16
    y = [[{"A", "B"}, {"B", "C"}, None], [{"A", "C"}, {"A", "B"}, "C"]] * 8
    model = Model([Emission()], Chain(), learner=learner, stages=STAGES).fit(X, y)
    assert model.predict(X[:1]) == [["A", "B", "C"]]


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("structure", [Chain(), Chain(order=2), FactorGraph()], ids=repr)
def test_empty_and_short_sentences_may_fill_a_batch(structure, learner):
    X, y = [[], ["a"], [], ["b", "a"]], [[], ["A"], [], ["B", "A"]]
    parts = [Emission(), Transition(), Transition(features="sparse")]
    stages = [Stage(optimiser=AdaGrad(batch_size=1))]
    model = Model(parts, structure, learner=learner, stages=stages).fit(X, y)
    assert [model.predict([words])[0] for words in X] == model.predict(X) == y
    assert model.predict([]) == model.predict_marginals([]) == []
    assert model.predict_marginals([[]]) == [[]]


def test_a_tagger_generalises_and_tags_alike_in_any_batch(sample, tagger):
    *_, words, tags = sample
    assert tagger.score(words, tags) > 0.75
    singly = [tagger.predict([sentence])[0] for sentence in words]
    assert len(list(tagger.graphs(tagger.encode(words * 20)))) > 1
    assert tagger.predict(words * 20) == singly * 20
    assert pickle.loads(pickle.dumps(tagger)).predict(words) == singly
    for token in tagger.predict_marginals(words[:1])[0]:
        assert sum(token.values()) == pytest.approx(1, abs=1e-4)
    assert tagger.score([["the"]], [["NEVER SEEN"]]) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parts": []}, "list of Part"),
        ({"parts": [Emission]}, "list of Part"),
        ({"structure": Chain}, r"such as Chain\(\)"),
        ({"learner": "boosting"}, "svm, perceptron, crf"),
        ({"labels": {"tag": LabelSet()}}, "no part uses the label set 'tag'"),
        ({"dropout": 1}, "dropout"),
        ({"seed": -1}, "seed"),
        ({"dtype": "float16"}, "dtype"),
        ({"stages": [Stage(alpha=0.5)]}, "crf"),
        ({"stages": [Stage(alpha=0.5)], "learner": "crf"}, "Emission can score above 0"),
        ({"stages": [Stage(optimiser=LBFGS())], "learner": "perceptron"}, "use minibatches"),
    ],
)
def test_what_cannot_work_is_refused_when_built(settings, message):
    with pytest.raises(ValueError, match=message):
        Model(**{"parts": [Emission()], "structure": Chain()} | settings)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([], [], "nothing to train on"),
        ([["a"]], [[None]], "no token has a label"),
        (["a b"], [["A", "B"]], "sentence 0 of X"),
        ([["a"], ["b"]], [["A"]], "2 sentences"),
        ([["a"], ["b"]], [["A"], ["A", "B"]], "sentence 1 has 1 tokens, but 2 labels"),
        ([["a"]], [[0.5]], "string or an integer"),
    ],
)
def test_bad_data_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        Model([Emission()], Chain()).fit(X, y)


def test_missing_features_and_missing_training_are_named(tmp_path):
    model = Model([Emission(features="dense")], Chain())
    for call in (lambda: model.predict([["a"]]), model.vectors, lambda: model.save(tmp_path / "m")):
        with pytest.raises(ValueError, match="not trained"):
            call()
    with pytest.raises(ValueError, match="reads the features 'dense'"):
        model.fit([["a"]], [["A"]])


def test_weights_that_would_not_fit_in_memory_are_refused():
    parts = [Emission(), Transition(order=2, features="sparse")]
    model = Model(parts, Chain(order=2), labels={"label": LabelSet(dim=20_000)})
    with pytest.raises(ValueError, match=r"GB.*lower .* dim"):
        model.fit([["a", "b"]], [["A", "B"]])


def test_the_same_seed_gives_the_same_file_in_another_process(tmp_path):
    script = (
        "from distrolearn import Chain, Emission, LabelSet, Model, Transition\n"
        "X = [[{'a': {'x', 'y', 'z'}}, {'b': 'u'}, {'c': 'v'}]] * 40\n"
        "y = [['N|p', {'V|p', 'V|q'}, 'N|q']] * 40\n"
        "settings = {'labels': {'label': LabelSet(compose=True)}, 'dropout': 0.2}\n"
        "model = Model([Emission(), Transition()], Chain(), seed=SEED, **settings).fit(X, y)\n"
        "model.save(PATH)\n"
    )
    there = f"SEED, PATH = 1, {str(tmp_path / 'there')!r}\n{script}"
    for seed in (1, 2):
        exec(script, {"SEED": seed, "PATH": tmp_path / str(seed)})
    subprocess.run(
        [sys.executable, "-c", there], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    assert (tmp_path / "there").read_bytes() == (tmp_path / "1").read_bytes()
    first, second = (distrolearn.load(tmp_path / name).weights_["0.core"] for name in "12")
    assert not np.array_equal(first, second)


def test_a_plain_tagger_imports_no_graph_solver(tagger, tmp_path):
    tagger.save(tmp_path / "tagger")
    script = (
        "import sys, distrolearn\n"
        "distrolearn.load(sys.argv[1]).predict([['Owls', 'hunt']])\n"
        "sys.exit('distrolearn.inference.graph' in sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "tagger"], check=True)


def test_threads_may_share_a_model_from_its_first_call(sample, tagger):
    words, fresh = sample[2], pickle.loads(pickle.dumps(tagger))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda start: fresh.predict(words[start:]), range(24)))
    expected = tagger.predict(words)
    assert found == [expected[start:] for start in range(24)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_model_predicts_and_trains_after_fork(sample, tagger):
    expected = tagger.predict(sample[2])

    def work():
        before = tagger.predict(sample[2])
        sys.exit(not before == tagger.fit(*sample[:2]).predict(sample[2]) == expected)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


class Colour(enum.IntEnum):
    RED = 0
    BLUE = 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_types_of_labels_and_the_users_attributes(duplicate):
    model = Model([Emission()], Multiclass()).fit(["r", "b"], list(Colour))
    model.predict(["r"])
    model._note = "mine"
    assert duplicate(model).predict(["b"])[0] is Colour.BLUE
    assert duplicate(model)._note == "mine"
