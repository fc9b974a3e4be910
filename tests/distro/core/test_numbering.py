"""A model takes its own batches, and nothing handed to it sends a kernel out of bounds."""

import copy
import gc
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest

from distrolearn import (
    Arc,
    Batch,
    Chain,
    Emission,
    Graph,
    LabelSet,
    Model,
    SparseFeatures,
    Stage,
    Table,
    TensorProduct,
    TokenEncoder,
    Transition,
    Tree,
    WordTemplates,
    load,
)

X = [["the", "owl", "hunts"], ["mice", "hide"]]
Y = [["D", "N", "V"], ["N", "V"]]
OTHER = "made by another model, or before this one was compacted"


def tagging(*parts, **settings):
    return Model([Emission(), Transition(), *parts], Chain(), stages=[Stage(epochs=1)], **settings)


def uses(model, batch):
    return [
        lambda: model.decode(batch),
        lambda: model.decode(batch.take(slice(0, 1))),
        lambda: model.decode_k_best(batch, 2),
        lambda: list(model.graphs(batch)),
        lambda: list(model.map_graphs(batch, Graph.unary)),
        lambda: copy.copy(model).train(batch),
    ]


@pytest.fixture(scope="module")
def model():
    return tagging().fit(X, Y)


@pytest.mark.parametrize("words", [X * 2 + [["a", "longer", "text"]], [["a"]]])
def test_a_batch_of_another_model_is_refused_be_it_wider_or_narrower(model, words):
    batch = tagging().prepare(words, [["N"] * len(own) for own in words])
    for use in uses(model, batch) + uses(model, pickle.loads(pickle.dumps(batch))):
        with pytest.raises(ValueError, match=OTHER):
            use()


def test_a_refused_batch_leaves_the_weights(model):
    with pytest.raises(ValueError, match=OTHER):
        model.train(tagging().prepare(X[:1], Y[:1]))
    model.check_fitted()


@pytest.mark.parametrize(
    ("untrained", "x", "y"),
    [
        (tagging(), X, Y),
        (tagging(), [[{word: 1} for word in words] for words in X], Y),
        (Model([Emission(features=WordTemplates("word", min_count=1))], Chain()), X, Y),
        (Model([Emission(), Arc()], Tree()), X[1:], [[(2, "nsubj"), (0, "root")]]),
    ],
)
def test_a_batch_from_before_compact_is_refused_and_so_are_its_features(untrained, x, y):
    batches = [untrained.prepare(x, y), untrained.encode(x)]
    model = untrained.train(batches[0]).compact(most=2)
    for batch in batches:
        with pytest.raises(ValueError, match=OTHER):
            model.decode(batch)
        with pytest.raises(ValueError, match="only the features that its own encoder makes"):
            model.decode(Batch(batch.lengths, batch.features, batch.columns))


def test_a_copy_of_the_model_takes_its_batches(model, tmp_path):
    batch = model.encode(X)
    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), copy.deepcopy(model), tagging().fit(X, Y)):
        for same in (batch, pickle.loads(pickle.dumps(batch))):
            assert (twin.decode(same) == model.decode(batch)).all()


def test_a_model_takes_the_batches_of_those_it_extends_but_not_the_reverse(model):
    grown = tagging()
    grown.prepare([["bats", "fly"]], [["N", "V"]], extend=model)
    data = grown.prepare([["a", "bat"]], [["D", "N"]], extend=grown)
    grown.train(data, start=model.weights_)
    for same in (grown, pickle.loads(pickle.dumps(grown))):
        assert same.decode(model.encode(X)).shape == (1, 5)
    with pytest.raises(ValueError, match=OTHER):
        model.decode(data)


def test_a_model_does_not_hold_on_to_the_encoders_that_it_has_outgrown():
    grown = tagging().fit(X, Y)
    outgrown = weakref.ref(grown.encoder)
    grown.prepare([["bats", "fly"]], [["N", "V"]], extend=grown)
    gc.collect()
    assert outgrown() is None


def test_observed_labels_must_be_numbered_alike():
    tokens = [[{"kind": "a"}, {"kind": "b"}]]
    first, second = (
        tagging(TensorProduct("label", given="kind"), labels={"kind": LabelSet(names=names)})
        for names in (["a", "b"], ["b", "a"])
    )
    second.fit(tokens, [["A", "B"]])
    with pytest.raises(ValueError, match="other labels in the set 'kind'"):
        second.decode(first.prepare(tokens, [["A", "B"]]))


@pytest.mark.parametrize("lengths", [[55, -50], [2**62] * 4 + [5], [2.5, 2.5], [-1], [3, 3]])
def test_lengths_must_cut_up_the_positions(model, lengths):
    batch = model.encode(X)
    with pytest.raises(ValueError, match=r"lengths must be|shape"):
        model.decode(replace(batch, lengths=np.array(lengths)))
    batch.lengths = np.array(lengths)
    with pytest.raises(ValueError, match="lengths"):
        model.decode(batch)


@pytest.mark.parametrize(
    ("shape", "sets", "positions", "message"),
    [
        ((1, 3), (0,), [[5]], "outside the batch"),
        ((1, 3), (0,), [[-9]], "outside the batch"),
        ((1,), (), [[0, 99]], "outside the batch"),
        ((1, 2), (0,), [[0]], r"shape \(1, 2\), not \(1, 3\)"),
        ((2, 3), (0,), [[0], [1], [2]], r"not \(3, 3\)"),
        ((1, 2, 2), (0, 0), None, r"not \(3, 3, 3\)"),
        ((1, 3, 3), (0, 0), [[1]], r"not \(sites, 2\)"),
        ((1, 3), (1,), None, "over the sets"),
    ],
)
def test_a_table_must_fit_its_graph(model, shape, sets, positions, message):
    (graph,) = model.graphs(model.encode(X))
    table = Table(np.zeros(shape, graph.dtype), sets, positions and np.array(positions))
    with pytest.raises(ValueError, match=message):
        graph.plus([table])
    with pytest.raises(ValueError, match=message):
        replace(graph, tables=[table])


def test_arrays_must_be_as_long_as_what_they_go_with(model):
    (graph,) = model.graphs(model.encode(X))
    with pytest.raises(ValueError, match=r"weights must have shape \(2,\)"):
        model.structure.marginals(graph, np.ones(1))
    with pytest.raises(ValueError, match="gold must hold 5 label ids"):
        TokenEncoder().learn(X, np.zeros(1, np.int32))
    _, scatter = SparseFeatures.from_rows([0, 1], [0]).gather(np.ones((1, 2), np.float32))
    with pytest.raises(ValueError, match="the core's gradient is"):
        scatter(np.ones((9, 2), np.float32))
    with pytest.raises(ValueError, match="within int32"):
        SparseFeatures.from_rows([0, 1], [2**32])
    for name in ("weights", "costs"):
        fresh = tagging()
        with pytest.raises(ValueError, match=f"the batch's {name} have shape"):
            fresh.train(replace(fresh.prepare(X, Y), **{name: np.ones(9)}))
