import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

from distrolearn import ApproximationWarning, MultiLabelClassifier, load
from distrolearn.deploying.compiling import compile_for_model
from distrolearn.inspection import describe
from distrolearn.scaling import predict_files

NAMES = ["rare", "sum", "common"]


def data(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    return X, np.column_stack([X[:, 0] > 1, X[:, 1] + X[:, 2] > 0, X[:, 2] > -1]).astype(int)


def as_sets(Y):
    return [{name for name, on in zip(NAMES, row, strict=True) if on} for row in Y]


X, Y = data(300)
X_TEST, Y_TEST = data(200, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return MultiLabelClassifier(epochs=6).fit(X, Y)


@pytest.mark.parametrize("pairs", [True, False])
@pytest.mark.parametrize("learner", ["svm", "perceptron", "crf"])
def test_each_learner_finds_skewed_labels(learner, pairs):
    model = MultiLabelClassifier(learner=learner, pairs=pairs, epochs=6).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) == pytest.approx((model.predict(X_TEST) == Y_TEST).mean())
    assert model.score(X_TEST, Y_TEST) > 0.93
    assert model.pair_weights_.any() == pairs


def test_pairs_keep_labels_from_clashing():
    """Each row has one of three labels, and its features often leave open which."""
    generator = np.random.default_rng(0)
    one_of_three = np.eye(3, dtype=int)[generator.integers(3, size=400)]
    noisy = one_of_three + generator.normal(size=(400, 3))
    joint = MultiLabelClassifier(learner="crf", epochs=6).fit(noisy, one_of_three)
    apart = MultiLabelClassifier(learner="crf", epochs=6, pairs=False).fit(noisy, one_of_three)
    assert (joint.predict(noisy).sum(1) == 1).mean() > 0.95
    assert (apart.predict(noisy).sum(1) == 1).mean() < 0.8
    assert (joint.pair_weights_[~np.eye(3, dtype=bool)] < 0).all()


def test_probabilities_are_those_of_enumeration(fitted):
    outputs = np.array(list(np.ndindex(2, 2, 2)))
    agree = outputs[:, :, None] == outputs[:, None, :]
    of_pairs = (agree * fitted.pair_weights_).sum((1, 2)) / 2
    weights = fitted.model_.weights_
    standard = fitted.model_.encoder.inner.standardiser(X_TEST)
    unary = standard @ weights["0.core"].reshape(3, 3) + weights["1.core"].ravel()
    scores = unary @ outputs.T + of_pairs
    assert (fitted.predict(X_TEST) == outputs[scores.argmax(1)]).all()
    odds = np.exp((scores - scores.max(1, keepdims=True)) / fitted.temperature_)
    expected = odds @ outputs / odds.sum(1, keepdims=True)
    assert fitted.predict_proba(X_TEST) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("form", [csr_array, pd.DataFrame, np.ndarray.tolist, lambda Y: Y == 1])
def test_every_form_of_matrix_gives_the_same_model(fitted, form):
    model = MultiLabelClassifier(epochs=6).fit(X, form(Y))
    assert (model.predict_proba(X_TEST) == fitted.predict_proba(X_TEST)).all()


def test_the_columns_of_a_frame_are_matched_by_name():
    frame = pd.DataFrame(Y, columns=NAMES)
    model = MultiLabelClassifier(epochs=2).fit(X, frame, dev=(X, frame[NAMES[::-1]]))
    assert model.classes_.tolist() == NAMES
    assert model.score(X, frame[NAMES[::-1]]) == model.score(X, Y) > 0.9
    assert max(record["score"] for record in model.model_.history_) > 0.9
    with pytest.raises(ValueError, match="y has the columns"):
        model.score(X, frame.rename(columns={"sum": "total"}))


def test_sets_of_names_and_sparse_rows_are_saved_and_loaded(tmp_path):
    MultiLabelClassifier(epochs=15).fit(csr_array(X), as_sets(Y)).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(load(tmp_path / "model")))
    assert model.classes_.tolist() == sorted(NAMES)
    predicted = model.predict(X_TEST)
    assert np.mean(np.array(predicted) == np.array(as_sets(Y_TEST))) > 0.8
    assert model.score(X_TEST[:1], [predicted[0] | {"unseen"}]) == 1


def test_texts_take_lists_of_names():
    texts = ["owls hunt", "new brakes", "owls and brakes", "nothing here"] * 5
    labels = [["birds"], ["cars"], ["birds", "cars"], []] * 5
    assert MultiLabelClassifier().fit(texts, labels).predict(texts) == list(map(set, labels))


def test_one_label_one_that_is_never_on_and_no_rows():
    model = MultiLabelClassifier(epochs=2).fit(X, np.zeros((len(X), 1)))
    assert not model.predict(X).any()
    assert model.predict(X[:0]).shape == model.predict_proba(X[:0]).shape == (0, 1)


def test_scikit_learn_cross_validates_it():
    assert cross_val_score(MultiLabelClassifier(epochs=4), X, Y, cv=2).min() > 0.9


@pytest.mark.parametrize("rows", [X[:4], ["owls", "mice", "hunt", "hide"]], ids=["matrix", "texts"])
def test_compiling_predicts_in_every_way(rows, monkeypatch):
    model = MultiLabelClassifier(epochs=1).fit(rows, Y[:4])
    calls = []
    monkeypatch.setattr(model, "predict_proba", calls.append)
    compile_for_model(model)
    assert len(calls) > 1


def test_labels_too_many_for_exact_search_have_probabilities_with_a_warning():
    repeated = np.tile(Y, 10)
    model = MultiLabelClassifier(epochs=3).fit(X[:100], repeated[:100])
    with pytest.warns(ApproximationWarning):
        likely = model.predict_proba(X[100:]) > 0.5
    assert (likely == repeated[100:]).mean() > 0.8


def test_bounds_tell_which_rows_are_not_proved(fitted):
    answers = fitted.predict_bounded(X_TEST)
    assert all(answer.is_exact for answer in answers)
    assert ([answer.labels for answer in answers] == fitted.predict(X_TEST)).all()
    assert fitted.predict_bounded(X[:0]) == []

    noise = np.random.default_rng(0).random((40, 40)) < 0.5
    wide = MultiLabelClassifier(epochs=1).fit(X[:40], [set(np.flatnonzero(row)) for row in noise])
    answers = wide.predict_bounded(X[:9])
    assert not all(answer.is_exact for answer in answers)
    with pytest.warns(ApproximationWarning):
        assert [answer.labels for answer in answers] == wide.predict(X[:9])


def test_names_are_refused_where_training_had_numbers(fitted):
    with pytest.raises(ValueError, match="training had the numbers"):
        fitted.score(X, as_sets(Y))


def test_it_is_described_but_reads_no_files(fitted, tmp_path):
    assert describe(fitted)["parts"] == ["Emission", "Emission", "LabelPairs"]
    assert describe(fitted)["reads"] == ["dense", "bias"]
    (tmp_path / "rows.csv").write_text("1,2,3\n")
    with pytest.raises(ValueError, match="MultiLabelClassifier reads no files"):
        predict_files(fitted, tmp_path / "rows.csv", tmp_path / "out")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1], "for one class a row, use Classifier"),
        (["a", "b"], "y must be a matrix"),
        ([[0, 1], [1]], "y must be a matrix"),
        (None, "y is None"),
        (3, "y must be a matrix"),
        ([[0, 1], [2, 0]], "row 1 of y has 2 in column 0"),
        ([[0, np.nan], [1, 0]], "row 0 of y has nan in column 1"),
        ([[0, 1]], "X has 2 rows, but y has 1"),
        ([{"a"}, {None}], "row 1 of y holds None"),
        ([set(), set()], "nothing to train on"),
        (np.ones((2, 129)), "use pairs=False"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        MultiLabelClassifier().fit(X[:2], y)


def test_another_number_of_labels_is_refused(fitted):
    with pytest.raises(ValueError, match="y has 2 columns, but training had 3"):
        fitted.score(X, Y[:, :2])
    with pytest.raises(ValueError, match="dev: y has 2 columns"):
        MultiLabelClassifier().fit(X, Y, dev=(X, Y[:, :2]))
