import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from distrolearn import Classifier, ModelFileError, Monitor, load
from distrolearn.base.errors import Interrupted
from distrolearn.datasets import read_documents


@pytest.fixture(scope="module")
def fitted(documents):
    return Classifier(epochs=6).fit(*documents(90))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learner": "crf"},
        {"learner": "perceptron"},
        {"dim": "one-hot"},
        {"dim": 2},
        {"alternate": True},
    ],
    ids=str,
)
def test_it_learns_texts(documents, settings):
    assert Classifier(epochs=6, **settings).fit(*documents(90)).score(*documents(60, 1)) > 0.95


def test_probabilities_follow_the_classes_and_the_predictions(fitted, documents):
    texts = [*documents(30, 1)[0], "", "unheard"]
    shares = fitted.predict_proba(texts)
    assert fitted.classes_.tolist() == ["[red]$x$", "birds", "cars"]
    np.testing.assert_allclose(shares.sum(1), 1)
    assert (fitted.classes_[shares.argmax(1)] == fitted.predict(texts)).all()
    assert shares[:30].max(1).min() > 0.6 > shares[30:].max()
    assert fitted.predict([]).shape == (0,)
    assert fitted.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("with_dev", [False, True])
def test_probabilities_are_calibrated_on_noisy_labels(with_dev):
    generator = np.random.default_rng(0)
    X = generator.choice([-1.0, 1.0], (3000, 1))
    y = (X[:, 0] > 0) ^ (generator.random(3000) < 0.2)
    model = Classifier(epochs=3).fit(
        X[:2500], y[:2500], dev=(X[2500:], y[2500:]) if with_dev else None
    )
    assert model.predict_proba([[1.0]])[0, 1] == pytest.approx(0.8, abs=0.08)
    assert model.decision_function([[1.0], [-1.0]]) @ [1, -1] > 0


@pytest.mark.parametrize("form", [np.array, list, sparse.csc_matrix, sparse.coo_array])
def test_matrices_in_any_units(form):
    generator = np.random.default_rng(0)
    y = np.arange(90) % 3 + 5
    X = np.eye(3)[y - 5] + 0.1 * generator.random((90, 3))
    for unit in (1e-4, 1e4):
        model = Classifier(epochs=4).fit(form(X[:60] * unit), y[:60])
        for other in (np.array, sparse.csr_array):
            assert (model.predict(other(X[60:] * unit)) == y[60:]).all()


def test_scikit_learn_tools(documents):
    assert is_classifier(Classifier())
    assert cross_val_score(Classifier(epochs=5), *load_wine(return_X_y=True), cv=2).min() > 0.9
    search = GridSearchCV(Classifier(epochs=3), {"dim": [1, 2]}, cv=2, scoring="neg_log_loss")
    assert search.fit(*documents(60)).best_params_ == {"dim": 2}
    pipeline = make_pipeline(CountVectorizer(), Classifier(epochs=3)).fit(*documents(60))
    assert pipeline.score(*documents(30, 1)) > 0.95


@pytest.mark.parametrize("kind", ["texts", "dense", "sparse"])
def test_saving_pickling_and_refitting_change_nothing(documents, tmp_path, kind):
    X, y = documents(45)
    if kind != "texts":
        X = CountVectorizer().fit_transform(X)
        X = X.toarray() if kind == "dense" else X
    model = Classifier(epochs=3).fit(X, y)
    model.save(tmp_path / "model")
    for twin in (
        load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(X, y),
    ):
        np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def test_a_file_with_a_bad_temperature_is_refused(fitted, tmp_path):
    broken = pickle.loads(pickle.dumps(fitted))
    broken.temperature_ = -1.0
    broken.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="temperature"):
        load(tmp_path / "model")


def test_weights_settle_a_conflict():
    X, y = ["owl", "owl", "car"], ["a", "b", "c"]
    for weights, winner in (([5, 1, 1], "a"), ([1, 5, 1], "b")):
        assert Classifier().fit(X, y, sample_weight=weights).predict(["owl"]) == [winner]


def test_an_interrupted_fit_leaves_a_usable_model(documents):
    class Impatient(Monitor):
        def report(self, record):
            if record["epoch"] == 2:
                raise KeyboardInterrupt

    model = Classifier()
    with pytest.raises(Interrupted):
        model.fit(*documents(60), monitor=Impatient())
    assert model.score(*documents(30, 1)) > 0.9


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("owl", ["a"], "must be a list of texts"),
        (["owl", None], "ab", "text 1 of X is None"),
        ([["owl"], ["car"]], ["a", "b"], "must be a list of texts"),
        ([[1.0], [2.0, 3.0]], ["a", "b"], "must be a list of texts"),
        ([1.0, 2.0], ["a", "b"], r"shape \(2,\)"),
        ([[1.0], [np.nan]], ["a", "b"], "row 1 of X holds NaN"),
        (sparse.csr_array([[0.0], [0.0], [np.inf]]), [0, 1, 2], "row 2 of X"),
        (["owl", "car"], "ab", "y must be a list"),
        (["owl", "car"], ["a"], "2 rows, but y has 1"),
        (["owl", "car"], ["a", None], "label 1 is None"),
        (["owl", "car"], ["a", 1], "label 1 is 1, but label 0 is 'a'"),
        (["owl", "car"], [0.5, 1.0], "label 0 is 0.5"),
        (["owl", "car"], ["a", "a"], "two labels or more"),
        (["...", ""], ["a", "b"], "no text has a word"),
    ],
)
def test_bad_training_data_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        Classifier().fit(X, y)


@pytest.mark.parametrize("name", ["dim", "learner", "epochs", "margin", "l2", "dropout", "seed"])
def test_a_bad_setting_is_named(name):
    with pytest.raises(ValueError, match=name):
        Classifier(**{name: -1}).fit(["owl", "car"], ["a", "b"])


def test_input_of_another_kind_is_refused(fitted):
    numeric = Classifier(epochs=1).fit(np.eye(2), [0, 1])
    for model, X, message in (
        (Classifier(), ["owl"], "not trained"),
        (fitted, np.eye(2), "trained on texts"),
        (numeric, ["owl"], "trained on a matrix"),
        (numeric, np.eye(3), "3 features, but Classifier is expecting 2"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(X)


def test_newsgroups(corpora):
    train, test = (read_documents(corpora / f"newsgroups/{s}.jsonl.gz") for s in ("train", "test"))
    assert Classifier().fit(*train).score(*test) >= 0.847
