"""How several models make one fit, and how a temperature is fitted."""

import numpy as np
import pytest

from distrolearn import Emission, Fitting, Model, Monitor, Multiclass, Stage
from distrolearn.base.errors import Interrupted

X, Y = ["a", "b"] * 4, ["A", "B"] * 4


class Watching(Monitor):
    def __init__(self, stop_at=2.0):
        super().__init__()
        self.stop_at = stop_at
        self.progress = []
        self.epochs = []

    def advance(self, done):
        self.progress.append(done)
        if done > self.stop_at:
            raise KeyboardInterrupt

    def report(self, record):
        self.epochs.append(record["epoch"])


def prepared(seed=0):
    model = Model([Emission()], Multiclass(), stages=[Stage(epochs=2)], seed=seed)
    return model, model.prepare(X, Y)


def fit_with_restarts(monitor, kept):
    with Fitting(monitor, restarts=3) as fitting:
        first, data = prepared()
        first.train(data, monitor=fitting.preliminary(0.4))
        for seed in fitting.seeds(5, 3):
            if fitting.train(*prepared(seed)):
                kept.append(seed)


def test_a_monitor_sees_all_models_as_one():
    monitor, kept = Watching(), []
    fit_with_restarts(monitor, kept)
    assert kept == [15, 16, 17]
    assert np.unique(np.round(monitor.progress, 6)).tolist() == [
        0.2,
        0.4,
        0.5,
        0.6,
        0.7,
        0.8,
        0.9,
        1,
    ]
    assert monitor.epochs == [2, 4, 6]


@pytest.mark.parametrize(
    ("stop_at", "expected"), [(0.1, []), (0.45, [15]), (0.65, [15]), (0.85, [15, 16])]
)
def test_ctrl_c_keeps_whole_restarts_or_else_the_first(stop_at, expected):
    kept = []
    with pytest.raises(KeyboardInterrupt) as stop:
        fit_with_restarts(Watching(stop_at), kept)
    assert kept == expected
    assert isinstance(stop.value, Interrupted) == bool(expected)


@pytest.mark.parametrize("with_dev", [False, True])
def test_the_temperature_makes_probabilities_match_the_noise(with_dev):
    generator = np.random.default_rng(0)
    tokens = generator.integers(2, size=8000)
    labels = (tokens ^ (generator.random(8000) < 0.2)).tolist()
    tokens = [[f"token {token}"] for token in tokens]
    model = Model([Emission()], Multiclass(), stages=[Stage(epochs=3)])
    data = model.prepare(tokens, labels)
    with Fitting() as fitting:
        found = fitting.train_calibrated(model, data, dev=data if with_dev else None)
    (graph,) = model.graphs(model.encode([["token 1"]]))
    _, ((_, probability),) = model.structure.label_marginals(graph.divided(found.temperature))
    assert probability == pytest.approx(0.8, abs=0.04)
    assert found.calibration_error < 0.04
    assert [len(stage.skip) for stage in model.stages] == ([0] if with_dev else [400, 0])
