"""An error names an instance by its place in the user's input, however the work is cut up."""

import pickle
from functools import partial
from itertools import combinations

import numpy as np
import pytest

from distrolearn import (
    LBFGS,
    Chain,
    Classifier,
    Emission,
    FactorGraph,
    Fitting,
    Model,
    Stage,
    Tagger,
    TensorProduct,
    Tree,
    Wiring,
)
from distrolearn.base.errors import InstanceError, NoOutputError, Renumbering, RowError, on_dev
from distrolearn.estimators import calibration
from distrolearn.estimators.tagger import build
from distrolearn.estimators.tagger import tagging as tagger_module
from distrolearn.inference import InferenceError
from distrolearn.structures import predictor

PLACE = 37
TOO_WIDE = f"instance {PLACE} is too wide"
X = [["a", "X", "b", "X"]] * 60
Y = [["A", "B", "A", "B"]] * 60
WIDE_X = [*X[:PLACE], ["X"] * 30, *X[PLACE:]]
WIDE_Y = [*Y[:PLACE], ["B"] * 30, *Y[PLACE:]]


class Clique(TensorProduct):
    """Joins each X of a sentence to every other."""

    def wire(self, batch):
        pairs = combinations(np.flatnonzero(batch["token"] == "X"), 2)
        return Wiring([(one, two) for one, two in pairs if batch.owners[one] == batch.owners[two]])


def new_model(**stage):
    parts = [Emission(), Clique(["label", "label"])]
    return Model(
        parts, FactorGraph(method="eliminate"), stages=[Stage(epochs=1, **stage)], learner="crf"
    )


def new_tagger(**settings):
    return Tagger(parts=[Clique(["label", "label"])], epochs=1, **settings)


@pytest.fixture(autouse=True)
def short_runs_and_a_tagger_that_refuses(monkeypatch):
    monkeypatch.setattr(build, "_factor_graph", partial(FactorGraph, method="eliminate"))
    monkeypatch.setattr(predictor, "_CELLS_IN_CACHE", 1)
    monkeypatch.setattr(predictor, "_ROWS_FOR_A_PRODUCT", 50)
    monkeypatch.setattr(tagger_module, "_TOKENS_AT_ONCE", 70)
    monkeypatch.setattr(tagger_module, "_TOO_FEW_SENTENCES_TO_SPLIT", 2)


def test_renumberings_nest_and_survive_pickling():
    for made, message in [
        (InstanceError(1, "{} holds {}"), "dev: sentence 30 holds {}"),
        (NoOutputError(1), f"dev: {NoOutputError(30)}"),
        (RowError(1, "{} is short"), "dev: row 31 is short"),
    ]:
        with pytest.raises(InstanceError) as caught:  # noqa: SIM117
            with on_dev(), Renumbering(np.array([0, 10, 20, 30])), Renumbering(range(2, 4)):
                raise made
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (type(copy), copy.instance, str(copy)) == (type(made), 30, message)


@pytest.mark.parametrize(
    "learner",
    [new_model(), new_model(skip=[0, 1]), new_model(optimiser=LBFGS(), skip=[0]), new_tagger()],
)
def test_training_names_the_place_in_the_data(learner):
    with pytest.raises(InferenceError, match=f"^{TOO_WIDE}"):
        learner.fit(WIDE_X, WIDE_Y)


@pytest.mark.parametrize("learner", [new_model(), new_tagger()])
def test_an_instance_of_the_dev_set_is_called_so(learner):
    with pytest.raises(InferenceError, match=f"^dev: {TOO_WIDE}"):
        learner.fit(X, Y, dev=(WIDE_X, WIDE_Y))
    with pytest.raises(ValueError, match=f"^dev: sentence {PLACE} has 30 tokens, but 4 labels"):
        learner.fit(X, Y, dev=(WIDE_X, [*Y, Y[0]]))


def test_a_classifier_calls_a_row_of_the_dev_set_so():
    with pytest.raises(ValueError, match=r"^dev: text 1 of X is 3"):
        Classifier().fit(["a", "b"], [0, 1], dev=(["a", 3], [0, 1]))


def test_calibration_names_the_place_of_what_it_held_out_and_sampled(monkeypatch):
    model = new_model()
    data = model.prepare(WIDE_X, WIDE_Y)
    monkeypatch.setattr(calibration, "hold_out", lambda data, seed: np.array([3, 5, PLACE, 50]))
    monkeypatch.setattr(calibration, "_MOST_MEASURED", 40)  # Every second one is measured.
    with pytest.raises(InferenceError, match=f"^{TOO_WIDE}"), Fitting() as fitting:
        fitting.train_calibrated(model, data)


def test_every_search_names_the_place_in_its_input():
    model = new_model().fit(X, Y)
    tagger = new_tagger(n_jobs=2).fit(X, Y)
    allowed = [[None] * len(words) for words in WIDE_X]
    for search in [
        lambda: model.predict(WIDE_X),
        lambda: model.predict_marginals(WIDE_X),
        lambda: model.predict_k_best(WIDE_X, k=2),
        lambda: model.score(WIDE_X, WIDE_Y),
        lambda: tagger.predict(WIDE_X),
        lambda: tagger.predict(WIDE_X, allowed=allowed),
        lambda: tagger.predict_marginals(WIDE_X),
        lambda: tagger.predict_paths(WIDE_X, k=2),
    ]:
        with pytest.raises(InferenceError, match=f"^{TOO_WIDE}"):
            search()


def test_a_bad_token_is_named_by_its_sentence_among_all_runs():
    tokens = [[{"a": 1.0}, {"b": 1.0}]] * 60
    tagger = Tagger(epochs=1).fit(tokens, [["A", "B"]] * 60)
    with pytest.raises(ValueError, match="token 1 of sentence 60 has nan"):
        tagger.predict([*tokens, [{"a": 1.0}, {"b": np.nan}]])


@pytest.mark.parametrize(
    ("learner", "good", "empty"),
    [
        (Tagger(), ["A", "B"], ["A", set()]),
        (Model([Emission()], Chain()), ["A", "B"], ["A", set()]),
        (Model([Emission()], Tree()), [(0, "A"), (1, "B")], [(0, "A"), (1, set())]),
    ],
)
def test_an_empty_choice_is_named_by_its_sentence(learner, good, empty):
    with pytest.raises(ValueError, match="sentence 2 has a token that may have no label"):
        learner.fit([["a", "b"]] * 3, [good, good, empty])
