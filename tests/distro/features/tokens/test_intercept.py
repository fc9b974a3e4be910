"""Vectors are centred, so with no intercept every boundary would pass through their mean."""

from pathlib import Path

import numpy as np
import pytest

from distrolearn import Emission, Model, Multiclass, Tagger, load

POINTS = np.random.default_rng(0).normal(size=(400, 2))
SKEWED = ["rare" if point[0] > 1 else "common" for point in POINTS]


@pytest.mark.parametrize("learner", ["svm", "perceptron", "crf"])
def test_an_emission_learns_a_boundary_far_from_the_mean(learner, tmp_path):
    model = Model([Emission(features="dense")], Multiclass(), learner=learner)
    model.fit(POINTS, SKEWED).save(tmp_path / "model")
    assert load(tmp_path / "model").score(POINTS, SKEWED) > 0.95


def test_so_does_a_tagger_with_no_transition_to_lean_on():
    X = POINTS[:, None]
    y = [[label] for label in SKEWED]
    assert Tagger(epochs=4).fit(X, y).score(X, y) > 0.93


def test_a_tagger_of_the_first_release_is_updated_without_one():
    tagger = load(Path(__file__).parents[2] / "saved/format-1/tagger-own-features.distro")
    size = tagger.model_.encoder.kind.vector_size
    tagger.update([[({"new": 1.0}, np.ones(size))]], [tagger.classes_[:1]])
    assert tagger.model_.encoder.widths["dense"] == size
