from functools import partial

import numpy as np
import pytest

from distrolearn import HLRE
from distrolearn.benchmarks import hlre_experiments
from distrolearn.benchmarks.raam import RAAM, _layer


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    monkeypatch.setattr(hlre_experiments, "HLRE", lambda **own: HLRE(**own | {"restarts": 1}))
    monkeypatch.setattr(hlre_experiments, "RAAM", partial(RAAM, steps=50))


def test_hlre_as_published_generates_too_much_and_the_default_does_not():
    by_method = {
        row["method"]: row for row in hlre_experiments.hlre_experiment(splits=1)["results"]
    }
    published = by_method["as published, 7D"]
    assert (published["sets_all_decoded"], published["median_of_the_144"]) == (1, 144)
    assert published["median_others"] > 0
    assert by_method["default"]["sets_exactly_144"] == 1
    assert by_method["RAAM, 10 units"]["median_of_the_144"] < 144


def test_raam_has_the_right_gradient_and_learns_trees():
    raam = RAAM(dict(zip("abc", np.eye(6), strict=False)), steps=1500)
    pairs = np.random.default_rng(0).random((4, 12))

    def error():
        return ((_layer(_layer(pairs, raam.compressor), raam.reconstructor) - pairs) ** 2).sum() / 2

    for layer, slope in zip(
        (raam.compressor, raam.reconstructor), raam.gradients(pairs)[1], strict=True
    ):
        before, move = error(), 1e-7 * np.random.default_rng(1).normal(size=layer.shape)
        layer += move
        assert error() - before == pytest.approx(np.vdot(slope, move), rel=1e-3)
    trees = [("a", "b"), (("a", "b"), "c"), ("c", "a")]
    assert raam.fit(trees).score(trees) == 1
    assert ("a", "b") in raam.generate(2)
