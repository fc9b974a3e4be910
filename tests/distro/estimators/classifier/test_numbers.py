"""Data frames, and columns in awkward units."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from distrolearn import Classifier

UNITS = [(1.7e9, 1), (-1.7e18, 1e6), (2000, 10), (1, 1e-9), (0, 1e-200), (0, 1e30)]


def signal_and_noise(count=120):
    """Two columns, of which the first tells the label."""
    generator = np.random.default_rng(0)
    y = np.arange(count) % 2
    return np.column_stack([y + generator.random(count) / 2, generator.normal(size=count)]), y


def held_out_score(X, y):
    model = pickle.loads(pickle.dumps(Classifier(epochs=5).fit(X[:80], y[:80])))
    return model.score(X[80:], y[80:])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("column", [0, 1], ids=["signal", "noise"])
@pytest.mark.parametrize(("offset", "unit"), UNITS)
def test_the_units_of_a_column_do_not_matter(form, column, offset, unit):
    X, y = signal_and_noise()
    X[:, column] = offset + unit * X[:, column]
    assert held_out_score(form(X), y) == 1


def test_timestamps_may_be_integers():
    _, y = signal_and_noise()
    assert held_out_score(1_700_000_000 + y[:, None], y) == 1


def test_a_constant_column_is_ignored_whatever_it_holds_later():
    X, y = signal_and_noise()
    X[:, 1] = np.where(np.arange(len(y)) < 80, 0.1, 1e30)
    assert held_out_score(X, y) == 1


def test_a_value_far_beyond_training_still_gets_probabilities():
    X, y = signal_and_noise()
    for form in (np.array, sparse.csr_array):
        model = Classifier(epochs=2).fit(form(X * 1e-200), y)
        assert model.predict_proba(form(np.array([[1e30, 0]]))).tolist() == [[0, 1]]


def test_the_weighting_of_a_sparse_matrix_is_kept_and_it_is_left_alone():
    X = sparse.csr_array(([1.0, 50, 2, 3, 3], [1, 0, 2, 3, 3], [0, 2, 5]), shape=(2, 4))
    encoder = Classifier(epochs=1).fit(X, [0, 1]).model_.encoder
    assert encoder.odd_columns is None
    assert X.indices.tolist() == [1, 0, 2, 3, 3]


@pytest.fixture(scope="module")
def table():
    X, y = signal_and_noise()
    frame = pd.DataFrame(X, columns=["signal", "noise"])
    return frame, y, pickle.loads(pickle.dumps(Classifier(epochs=3).fit(frame, y)))


def test_columns_are_matched_by_name(table):
    frame, y, model = table
    swapped = frame[["noise", "signal"]]
    assert model.feature_names_in_.tolist() == ["signal", "noise"]
    assert model.model_.encoder.feature_names() == ["signal", "noise"]
    rows = [row for _, row in swapped.iterrows()]
    for X in (swapped, rows, frame.to_numpy(), pd.DataFrame(frame.to_numpy())):
        np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(frame))
    with_dev = Classifier(epochs=3).fit(frame, y, dev=(swapped, y))
    assert with_dev.model_.history_[-1]["score"] == 1


def test_columns_that_are_numbered_are_matched_too(table):
    frame, y, _ = table
    numbered = pd.DataFrame(frame.to_numpy())
    model = Classifier(epochs=3).fit(numbered, y)
    assert model.score(numbered[[1, 0]], y) == model.score(frame, y) == 1
    assert not hasattr(model.fit(frame.to_numpy(), y), "feature_names_in_")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[["signal"]], "lacks the column 'noise'"),
        (lambda X: [X.iloc[0], X.iloc[1, ::-1]], "row 1 of X has other columns"),
        (lambda X: X.assign(more=1), "has the column 'more', which training did not"),
        (lambda X: X.rename(columns=str.upper), "lacks the columns 'signal', 'noise' and has"),
        (lambda X: X.assign(noise="loud"), "column 'noise' of X holds other things"),
        (lambda X: X.assign(noise=pd.Timestamp(0)), "column 'noise' of X holds other things"),
        (lambda X: X.assign(noise=X["noise"].shift()), "row 0 .*NaN.*column 'noise'"),
    ],
)
def test_a_frame_that_does_not_match_is_refused(table, change, message):
    frame, _, model = table
    with pytest.raises(ValueError, match=message):
        model.predict(change(frame))


def test_repeated_names_need_their_order_and_labels_one_column(table):
    frame, y, _ = table
    model = Classifier(epochs=3).fit(frame[["signal", "noise", "noise"]], y)
    assert model.score(frame[["signal", "noise", "noise"]], y) == 1
    with pytest.raises(ValueError, match="2 columns named 'noise'"):
        model.predict(frame[["noise", "noise", "signal"]])
    with pytest.raises(ValueError, match="y is a data frame"):
        model.fit(frame[:2], frame[:2])
