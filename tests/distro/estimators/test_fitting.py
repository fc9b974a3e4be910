"""How several models make one fit, and how a temperature is fitted."""

import numpy as np
import pytest

from distrolearn import (
    Batch,
    Classifier,
    Emission,
    Estimator,
    Fitting,
    LabelSet,
    Model,
    Monitor,
    Multiclass,
    Stage,
    Target,
)
from distrolearn.base.errors import Interrupted
from distrolearn.estimators.calibration import hold_out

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
    assert model.stages == [Stage(epochs=3)]


@pytest.mark.parametrize("share", [0.9, 1.0])
def test_the_temperature_follows_the_weights_of_the_instances(share):
    classifier = Classifier(epochs=3)
    classifier.fit(["owl"] * 4000, ["a", "b"] * 2000, sample_weight=[share, 1 - share] * 2000)
    assert classifier.predict_proba(["owl"])[0, 0] == pytest.approx(share, abs=0.04)


def test_the_share_held_out_is_of_the_instances_that_have_weight():
    data = Batch(np.ones(1000, np.int64))
    data.weights = np.repeat([1.0, 0.0], [40, 960])
    assert data.weights[hold_out(data, seed=0)].tolist() == [1, 1]


def test_holding_out_adds_to_what_the_stages_skip():
    model = Model([Emission()], Multiclass(), stages=[Stage(epochs=3, skip=range(40, 120))])
    data = model.prepare([["a"]] * 120, ["A"] * 40 + ["B"] * 80)
    with Fitting() as fitting:
        fitting.train_calibrated(model, data)
    assert model.predict([["a"]]) == ["A"]


def test_several_answers_are_prepared_and_calibrated():
    model = Model(
        [Emission()], Multiclass(), labels={"label": LabelSet(names="ABC")}, learner="crf"
    )
    target = Target(np.array([[0, 1, 2] * 30]), counts=np.array([2, 0, 1] * 30))
    data = model.prepare(["a", "b", "c"] * 30, target, sample_weight=np.ones(90))
    with Fitting() as fitting:
        assert fitting.train_calibrated(model, data).temperature > 0
    first, last = model.predict_marginals(["a", "c"])
    assert min(first["A"], first["B"], last["C"] / 2) > 0.35
    with pytest.raises(ValueError, match=r"label ids, in the shape \(1, 3\)"):
        model.prepare(["a", "b", "c"], Target(np.array([[0, 1]])))


def test_a_second_model_is_sent_to_preliminary():
    with Fitting() as fitting:
        fitting.train(*prepared())
        with pytest.raises(ValueError, match="preliminary"):
            fitting.train(*prepared())


def test_verbose_needs_no_monitor_and_shows_the_dev_score(capsys):
    with Fitting() as fitting:
        fitting.train(*prepared())
    assert not capsys.readouterr().out
    with Fitting(verbose=True) as fitting:
        fitting.train(*prepared(), evaluate=lambda model: model.score(X, Y))
    _, last = capsys.readouterr().out.splitlines()
    assert last.startswith("epoch   2   loss")
    assert last.endswith("dev 1.0000 accuracy")


def test_an_estimator_may_keep_a_history_of_its_own():
    own = Estimator()
    own.history_ = ["mine"]
    assert own.history_ == ["mine"]
