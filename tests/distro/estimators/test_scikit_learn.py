"""scikit-learn's tools on our estimators, and our estimators without scikit-learn."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

from distrolearn import (
    Chain,
    Classifier,
    Emission,
    Lemmatizer,
    Model,
    MultiLabelClassifier,
    Parser,
    Pipeline,
    Tagger,
    Tokenizer,
    load,
)

WORDS = [["the", "owl", "slept"], ["mice", "hid"]] * 4
TAGS = [["DET", "NOUN", "VERB"], ["NOUN", "VERB"]] * 4
TREES = [
    [("DET", 2, "det"), ("NOUN", 3, "nsubj"), ("VERB", 0, "root")],
    [("NOUN", 2, "nsubj"), ("VERB", 0, "root")],
] * 4

# The manual gives the reason for each.
WEIGHTS_ARE_NOT_REPEATS = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}
ROUNDING = {"check_methods_sample_order_invariance", "check_methods_subset_invariance"}
BEST_SET_IS_NOT_BEST_LABELS = {"check_classifier_multioutput"}
ONE_CLASS_A_ROW = {
    "check_classifier_not_supporting_multiclass",
    "check_classifiers_classes",
    "check_classifiers_regression_target",
    "check_classifiers_train",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
}


class OnZeroAndOne(MultiLabelClassifier):
    """Many checks give the whole numbers 1 and 2 as labels, which would be refused."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, parity(y), sample_weight=sample_weight)

    def score(self, X, y):
        return super().score(X, parity(y))


def parity(y):
    values = np.asarray(y)
    return values % 2 if (values == 2).any() else y


def checks_of(estimator, exceptions):
    for own, check in estimator_checks_generator(estimator):
        name = check.func.__name__
        if name not in exceptions:
            yield pytest.param(own, check, id=f"{type(own).__name__}-{name}")


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".* does not inherit from")
    CHECKS = [
        *checks_of(Classifier(epochs=2), WEIGHTS_ARE_NOT_REPEATS | ROUNDING),
        *checks_of(
            OnZeroAndOne(epochs=1),
            WEIGHTS_ARE_NOT_REPEATS | ROUNDING | BEST_SET_IS_NOT_BEST_LABELS | ONE_CLASS_A_ROW,
        ),
    ]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_an_untrained_model_raises_scikit_learns_error():
    with pytest.raises(NotFittedError, match="this Model is not trained"):
        Model([Emission()], Chain()).predict(WORDS)
    tagger = Tagger()
    for method in (tagger.predict_marginals, tagger.predict_paths, tagger.predict_spans):
        with pytest.raises(NotFittedError):
            method(WORDS)


def test_without_scikit_learn_errors_and_display_still_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ValueError, match="not trained") as caught:
        Tagger().predict(WORDS)
    assert type(caught.value).__name__ == "NotFittedError"
    assert type(caught.value) is not NotFittedError
    assert Tagger()._repr_html_() is None
    with pytest.warns(UserWarning, match="column-vector"):
        Classifier(epochs=1).fit(np.eye(2), np.array([[0], [1]]))


def test_no_estimator_imports_scikit_learn():
    program = "import sys, distrolearn as d; d.Pipeline, d.Classifier, d.load, d.LRE; "
    subprocess.run(
        [sys.executable, "-c", program + "assert 'sklearn' not in sys.modules"], check=True
    )


def test_tags_say_what_each_takes():
    assert get_tags(MultiLabelClassifier()).classifier_tags.multi_label
    assert get_tags(Classifier()).target_tags.required
    for estimator in (Tagger(), Tokenizer()):
        tags = get_tags(estimator)
        assert tags.estimator_type is None
        assert not tags.input_tags.two_d_array
        assert not tags.target_tags.required


@pytest.mark.parametrize(
    ("kind", "y"), [(Classifier, [0, 1]), (MultiLabelClassifier, [{"a"}, {"b"}])]
)
def test_columns_are_remembered_and_checked(kind, y, tmp_path):
    frame = pd.DataFrame(np.eye(2, 3), columns=["a", "b", "c"])
    assert not hasattr(kind(), "n_features_in_")
    kind(epochs=1).fit(frame, y).save(tmp_path / "model")
    named = load(tmp_path / "model")
    assert named.n_features_in_ == 3
    assert named.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        named.predict(frame[["a", "b"]])
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        named.predict(frame.to_numpy())
    unnamed = kind(epochs=1).fit(frame.to_numpy(), y)
    with pytest.warns(UserWarning, match="X has feature names"):
        unnamed.predict(frame)
    with warnings.catch_warnings(action="error"):
        named.predict(frame)
        unnamed.predict(pd.DataFrame(frame.to_numpy()))
    assert not hasattr(kind(epochs=1).fit(["owl", "car"], y), "n_features_in_")


def test_scorers_of_probabilities_take_several_labels():
    y = np.tile(np.eye(3, dtype=int), (4, 1))
    scoring = ["roc_auc", "f1_micro"]
    scores = cross_validate(MultiLabelClassifier(epochs=3), 1.0 * y, y, cv=2, scoring=scoring)
    assert min(*scores["test_roc_auc"], *scores["test_f1_micro"]) == 1
    model = MultiLabelClassifier(epochs=3)
    assert (cross_val_predict(model, 1.0 * y, y, cv=2, method="predict_proba").round() == y).all()


@pytest.mark.parametrize(
    ("estimator", "y", "cv"),
    [
        (Tagger(epochs=3), TAGS, KFold(2, shuffle=True, random_state=1)),
        (Tagger(epochs=3), TAGS, LeaveOneOut()),  # No fold alone is ragged.
        (Lemmatizer(epochs=1), [["the", "owl", "sleep"], ["mouse", "hide"]] * 4, 2),
        (Parser(epochs=4), TREES, 2),
    ],
)
def test_cross_val_predict_gives_each_sentence_its_list(estimator, y, cv):
    predicted = cross_val_predict(estimator, WORDS, y, cv=cv)
    assert predicted.shape == (len(WORDS),)
    assert predicted.tolist() == y


def test_cross_val_predict_gives_a_table_for_sentences_of_one_length():
    predicted = cross_val_predict(Tagger(epochs=3), WORDS[::2], TAGS[::2], cv=2)
    assert predicted.shape == (4, 3)
    assert predicted.tolist() == TAGS[::2]
    mixed = [[1, "a", "b"]] * 4
    assert cross_val_predict(Tagger(epochs=3), WORDS[::2], mixed, cv=2).tolist() == mixed


def test_predictions_are_lists_to_all_else():
    plain = Tagger(epochs=3).fit(WORDS, TAGS)
    assert type(plain.predict(WORDS)) is type(plain.predict(WORDS[:1])) is list
    cloned = pickle.loads(pickle.dumps(clone(plain))).fit(WORDS, TAGS)  # As a worker gets it.
    predicted = pickle.loads(pickle.dumps(cloned.predict(WORDS)))
    assert predicted == TAGS
    assert np.concatenate([predicted, predicted]).tolist() == TAGS * 2
    assert np.concatenate(predicted).tolist() == np.concatenate(TAGS).tolist()
    table = cloned.predict(WORDS[::2])
    assert np.shape(table) == (4, 3)
    assert np.concatenate([table, table], axis=1).shape == (4, 6)
    assert np.concatenate([table, np.array(table)]).shape == (8, 3)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("routing")
def test_weights_are_routed_to_fit_and_score():
    X, y, weights = ["owl"] * 8, ["a", "b"] * 4, np.array([1.0, 9.0] * 4)
    with pytest.raises(UnsetMetadataPassedError):
        cross_validate(Classifier(), X, y, cv=2, params={"sample_weight": weights})
    asking = Classifier(epochs=5).set_fit_request(sample_weight=True)
    asking.set_score_request(sample_weight=True)
    options = {"cv": 2, "error_score": "raise"}
    accuracy = make_scorer(accuracy_score).set_score_request(sample_weight=True)
    steps = make_pipeline(FunctionTransformer(), asking)
    params = {"sample_weight": weights}
    for estimator, scoring in ((asking, None), (steps, accuracy)):
        scores = cross_validate(estimator, X, y, scoring=scoring, params=params, **options)
        assert scores["test_score"] == pytest.approx([0.9] * 2)
    asking.set_score_request(sample_weight="worth")
    search = GridSearchCV(pickle.loads(pickle.dumps(asking)), {"seed": [0]}, **options)
    for own, expected in ((weights, 0.9), (weights[::-1], 0.1)):
        search.fit(X, y, sample_weight=own, worth=weights)
        assert search.best_score_ == pytest.approx(expected)


@pytest.mark.usefixtures("routing")
def test_documents_are_routed_to_a_tagger():
    seen = []

    class Watched(Tagger):
        def score(self, X, y=None, *, documents=None):
            seen.append(list(documents))
            return super().score(X, y, documents=documents)

    tagger = Watched(epochs=3).set_fit_request(documents=True).set_score_request(documents=True)
    ids = [0] * 4 + [1] * 4
    params = {"documents": ids, "groups": ids}
    cross_validate(tagger, WORDS, TAGS, cv=GroupKFold(2), params=params, error_score="raise")
    assert sorted(seen) == [ids[:4], ids[4:]]


@pytest.mark.usefixtures("routing")
def test_a_tagger_ends_a_pipeline_of_scikit_learns():
    steps = make_pipeline(FunctionTransformer(), Tagger(epochs=3))
    assert steps.fit(WORDS, TAGS).score(WORDS, TAGS) == 1
    tagger = steps[-1].set_fit_request(sample_weight=True)
    X, y = [["owl"]] * 8, [["a"], ["b"]] * 4
    for weights, winner in (([1, 0] * 4, "a"), ([0, 1] * 4, "b")):
        assert steps.fit(X, y, sample_weight=weights).predict(X[:1]) == [[winner]]
    scores = cross_validate(tagger, X, y, cv=2, params={"sample_weight": [1, 9] * 4})
    assert scores["test_score"].tolist() == [0.5, 0.5]


def test_a_request_is_checked_and_survives_cloning():
    class Mixed(Classifier, BaseEstimator):
        pass

    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        Tagger().set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(TypeError, match="takes no metadata 'weights'"):
            Tagger().set_fit_request(weights=True)
        for kind in (Tagger, Pipeline, Mixed):
            original = kind().set_fit_request(dev=True)
            copied = clone(original)
            original.set_fit_request(dev=False)
            assert copied.get_metadata_routing().consumes("fit", ["dev"]) == {"dev"}


def test_the_settings_of_a_stage_are_nested():
    pipeline = Pipeline(recognizer=Tagger(epochs=2))
    assert pipeline.get_params()["recognizer__epochs"] == 2
    assert "recognizer__epochs" not in pipeline.get_params(deep=False)
    assert repr(clone(pipeline)) == "Pipeline(recognizer=Tagger(epochs=2))"
    outer = make_pipeline(pipeline).set_params(pipeline__recognizer__epochs=3)
    assert outer.get_params()["pipeline__recognizer__epochs"] == 3
    assert pipeline.set_params(**pipeline.get_params()).recognizer.epochs == 3


def test_a_notebook_shows_scikit_learns_diagram():
    tagger = Tagger(epochs=2)
    assert "Not fitted" in tagger._repr_html_()
    page = tagger.fit(WORDS, TAGS)._repr_html_()
    assert "Not fitted" not in page
    assert page.count("Tagger(epochs=2)") == 2  # In the diagram, and as text for where none shows.
    assert "recognizer: Tagger" in Pipeline(recognizer=tagger)._repr_html_()
    with sklearn.config_context(display="text"):
        assert tagger._repr_html_() is None
