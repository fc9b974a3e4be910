"""Tokens whose numbers are in awkward units."""

import pickle

import numpy as np
import pandas as pd
import pytest

from distrolearn import Tagger
from distrolearn.features.packing import pack
from distrolearn.features.vectors import Standardiser

TOKENS = {
    "vector": lambda value, noise: np.array([value, noise]),
    "feature": lambda value, noise: {"value": value, "noise": noise, "bias": 1},
}


def sentences(token, offset, unit):
    """Each token's value tells its tag."""
    generator = np.random.default_rng(0)
    y = generator.integers(0, 2, (60, 4))
    values = offset + unit * (y + generator.random(y.shape) / 4)
    X = [[token(value, generator.normal()) for value in row] for row in values.tolist()]
    return X, np.array(list("ab"))[y].tolist()


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (-2000, 10), (0, 1e-9), (0, 1e20)])
def test_the_units_of_a_value_do_not_matter(token, offset, unit):
    X, y = sentences(TOKENS[token], offset, unit)
    tagger = pickle.loads(pickle.dumps(Tagger(epochs=8).fit(X[:45], y[:45])))
    assert tagger.score(X[45:], y[45:]) == 1
    assert tagger.update(X[:2], y[:2]).score(X[45:], y[45:]) > 0.95


def test_an_offset_feature_that_some_tokens_lack_stays_clear_of_zero():
    X = [[{"time": 1.7e9}, {"time": 1.7e9 + 2}, {"other": 1}]] * 15
    encoder = Tagger(epochs=1).fit(X, [["a", "b", "c"]] * 15).model_.encoder
    features = encoder.features_at(pack(X), np.arange(2))
    assert [value for ((_, _, value),) in features] == pytest.approx([1 / 3, 1])


def test_a_data_frame_is_no_sentence_but_its_rows_are():
    frame = pd.DataFrame({"up": [1.0, 0, 1], "down": [0.0, 1, 0]})
    y = [["a", "b", "a"]]
    for X in ([frame], frame):
        with pytest.raises(ValueError, match="is a data frame"):
            Tagger().fit(X, y)
    for rows in (frame.to_dict("records"), frame.to_numpy()):
        assert Tagger().fit([rows], y).predict([rows]) == y


def test_ordinary_and_rare_values_stay_as_they_are():
    X = [[{"rare": 0.31, "share": 0.2}, {"rare": 0.32, "share": 0.9}, {"tiny": 1e-5, "flag": True}]]
    encoder = Tagger(epochs=1).fit(X, [["a", "b", "a"]]).model_.encoder
    assert (encoder.origins, encoder.scales) == (None, None)


def test_every_row_counts_towards_the_spread():
    vectors = np.zeros((300_001, 2), np.float32)
    vectors[1, 0] = 1e9
    vectors[1::2, 1] = 1e-9
    standard = Standardiser.of(vectors)(vectors).astype(np.float64)
    assert standard.mean(0) == pytest.approx([0, 0], abs=1e-6)
    assert standard.var(0) == pytest.approx([0.5, 0.5])
