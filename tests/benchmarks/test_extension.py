"""The comparison is fair only if both parts do the same work."""

from types import SimpleNamespace

import numpy as np
import pytest

from distrolearn import Emission
from distrolearn.benchmarks import extension
from distrolearn.benchmarks.extension import OwnEmission, extension_cost, train_chain
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path


def test_the_rewrite_gives_the_same_model():
    words, tags = read_tagged(sample_path())
    built_in = train_chain(Emission(), words[:20], tags[:20])
    own = train_chain(OwnEmission(), words[:20], tags[:20])

    assert own.weights_.keys() == built_in.weights_.keys()
    for name, weights in built_in.weights_.items():
        assert weights.any()
        np.testing.assert_allclose(own.weights_[name], weights, atol=1e-4, err_msg=name)
    assert own.predict(words[20:60]) == built_in.predict(words[20:60])


def test_each_part_gets_its_best_time_and_none_pays_for_warming_up(monkeypatch):
    seconds = {Emission: [0.5, 4, 2, 3], OwnEmission: [5, 7, 3]}  # Of each training, in turn.
    spent = []
    monkeypatch.setattr(extension, "time", SimpleNamespace(process_time=lambda: sum(spent)))
    monkeypatch.setattr(
        extension, "train_chain", lambda part, *_: spent.append(seconds[type(part)].pop(0))
    )
    cost = extension_cost([["Owls"]], [["NOUN"]])
    assert cost == pytest.approx({"built_in_seconds": 2, "own_seconds": 3, "ratio": 1.5})
