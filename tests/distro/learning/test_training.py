"""The training loop: stages, the best epoch, checkpoints, Ctrl-C and divergence."""

import signal

import numpy as np
import pytest

from distrolearn import (
    CRF,
    LBFGS,
    AdaGrad,
    Adam,
    Chain,
    ConjugateGradient,
    Emission,
    LabelSet,
    Model,
    ModelFileError,
    Monitor,
    Stage,
    Transition,
    load,
)
from distrolearn.base.errors import DivergenceError, Interrupted

generator = np.random.default_rng(0)
X = [[f"w{n}" for n in generator.integers(0, 12, generator.integers(0, 6))] for _ in range(40)]
Y = [["ABC"[(int(word[1:]) + (generator.random() < 0.2)) % 3] for word in words] for words in X]
DEV = X[:10], [labels[::-1] for labels in Y[:10]]
SMALL = AdaGrad(batch_size=8)


def model(*stages, **settings):
    stages = stages or [Stage(optimiser=SMALL, epochs=4)]
    return Model([Emission(), Transition()], Chain(), stages=stages, **settings)


def same(first, second):
    pairs = zip(first.weights_.values(), second.weights_.values(), strict=True)
    return all(a.tobytes() == b.tobytes() for a, b in pairs)


def press_control_c():
    signal.default_int_handler(signal.SIGINT, None)


class Stop(Monitor):
    def __init__(self, share, action=press_control_c, **options):
        super().__init__(**options)
        self.share, self.action = share, action

    def advance(self, done):
        if done >= self.share:
            self.action()


class Diary(Monitor):
    def __init__(self, **options):
        super().__init__(**options)
        self.shares, self.records = [], []
        self.advance, self.report = self.shares.append, self.records.append


def test_a_monitor_sees_progress_and_each_epoch():
    diary = Diary()
    trained = model().fit(X, Y, dev=DEV, monitor=diary)
    assert diary.records == trained.history_
    assert [record["epoch"] for record in diary.records] == [1, 2, 3, 4]
    assert diary.records[-1]["loss"] < diary.records[0]["loss"]
    assert diary.shares == sorted(diary.shares)
    assert diary.shares[-1] == 1


@pytest.mark.parametrize("scores", [[0.1, 0.9, 0.5, 0.2], [np.nan, 0.9, 0.5, np.nan]])
def test_the_best_epoch_is_kept(scores):
    second, scores = model(Stage(optimiser=SMALL, epochs=2)).fit(X, Y), iter(scores)
    data = second.encode(X)
    data.gold = np.array([["ABC".index(label) for labels in Y for label in labels]], np.int32)
    best = model(encoder=second.encoder)
    best.train(data, labels=second.labels_, evaluate=lambda _: next(scores))
    second.train(data, labels=second.labels_)
    assert same(best, second)


@pytest.mark.parametrize("dev", [None, DEV], ids=["last", "best"])
@pytest.mark.parametrize("share", [0.05, 0.25, 0.5, 0.7, 1.0])
def test_resuming_gives_the_unbroken_model_bit_for_bit(tmp_path, share, dev):
    stages = [
        Stage(optimiser=SMALL, epochs=2, skip=range(5)),
        Stage(optimiser=SMALL, epochs=1, frozen="vectors"),
        Stage(optimiser=Adam(batch_size=8), epochs=3),
    ]
    path = tmp_path / "checkpoint"
    unbroken = model(*stages, dropout=0.2).fit(X, Y, dev=dev)
    with pytest.raises(Interrupted):
        model(*stages, dropout=0.2).fit(X, Y, dev=dev, monitor=Stop(share, checkpoint=path))
    diary = Diary(checkpoint=path, resume=True)
    resumed = model(*stages, dropout=0.2).fit(X, Y, dev=dev, monitor=diary)
    assert same(resumed, unbroken)
    assert resumed.history_ == unbroken.history_
    assert len(diary.records) <= 7 - 6 * share


def vectors(seed):
    """Tokens whose order no encoder remembers."""
    return [[{"value": float(value)}] for value in np.random.default_rng(seed).permutation(6) + 1]


@pytest.mark.parametrize("change", ["seed", "labels", "weights", "features", "candidates"])
def test_a_checkpoint_of_other_training_is_refused(tmp_path, change):
    def fit(change=None):
        y = [["A"], ["B"], ["C"], ["A"], ["B" if change == "labels" else "A"]]
        y.append([{"A", "C" if change == "candidates" else "B"}])
        model(seed=int(change == "seed")).fit(
            vectors(int(change == "features")),
            y,
            sample_weight=[2] * 6 if change == "weights" else None,
            monitor=Monitor(checkpoint=tmp_path / "checkpoint", resume=True),
        )

    fit()
    fit()
    with pytest.raises(ValueError, match="no checkpoint of training on this data"):
        fit(change)


def test_checkpoints_and_models_are_told_apart(tmp_path):
    model().fit(X, Y, monitor=Monitor(checkpoint=tmp_path / "a")).save(tmp_path / "b")
    with pytest.raises(ModelFileError, match="a checkpoint, not a model"):
        load(tmp_path / "a")
    with pytest.raises(ValueError, match="no checkpoint"):
        model().fit(X, Y, monitor=Monitor(checkpoint=tmp_path / "b", resume=True))
    assert load(tmp_path / "b").predict(X)


def test_a_checkpoint_path_is_checked_before_training(tmp_path):
    diary = Diary(checkpoint=tmp_path / "missing" / "checkpoint")
    with pytest.raises(ValueError, match="does not exist"):
        model().fit(X, Y, monitor=diary)
    assert not diary.shares
    with pytest.raises(ValueError, match="needs a checkpoint"):
        Monitor(resume=True)


def inside_a_kernel():
    raise SystemError from KeyboardInterrupt()


@pytest.mark.parametrize("action", [press_control_c, inside_a_kernel])
def test_control_c_keeps_the_best_model_so_far(tmp_path, action):
    stopped = model()
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(X, Y, dev=DEV, monitor=Stop(0.6, action))
    assert same(stopped, model(Stage(optimiser=SMALL, epochs=2)).fit(X, Y, dev=DEV))
    assert len(stopped.history_) == 2
    stopped.save(tmp_path / "model")
    assert same(load(tmp_path / "model"), stopped)


def test_control_c_in_the_first_epoch_keeps_what_was_learned():
    stopped = model()
    with pytest.raises(Interrupted):
        stopped.fit(X, Y, monitor=Stop(0.2))
    assert stopped.score(X, Y) > 0.6


def test_other_errors_pass_through():
    with pytest.raises(ZeroDivisionError):
        model().fit(X, Y, monitor=Stop(0.2, lambda: 1 / 0))


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_divergence_says_so(learner):
    with pytest.raises(DivergenceError, match="Lower the learning rate"):
        model(Stage(optimiser=Adam(rate=1e38)), learner=learner).fit(X, Y)
    with pytest.raises(DivergenceError, match="sample weights"):
        model(learner=learner).fit(X, Y, sample_weight=[1e308] * len(X))


@pytest.mark.parametrize("optimiser", [SMALL, Adam(), LBFGS(iterations=3)], ids=repr)
def test_what_is_frozen_stays(optimiser):
    def weights(frozen):
        stages = Stage(epochs=1), Stage(optimiser=optimiser, epochs=1, frozen=frozen)
        return model(*stages, learner="crf").fit(X, Y).weights_

    def moved(frozen):
        return {k: (array != start[k]).any(-1) for k, array in weights(frozen).items()}

    start = model(Stage(epochs=1), learner="crf").fit(X, Y).weights_
    assert [rows.any() for rows in moved("vectors").values()] == [False, True, True]
    assert [rows.any() for rows in moved("weights").values()] == [True, False, False]
    rows = moved({"label.vectors": np.array([True, False, True]), "1.core": True})
    assert rows["label.vectors"].tolist() == [False, True, False]
    assert not rows["1.core"].any()


def test_full_batch_optimisers_agree_on_a_convex_problem():
    settings = {"learner": CRF(l2=1.0), "labels": {"label": LabelSet(dim="one-hot")}}
    first, second = (
        model(Stage(optimiser=kind(iterations=200), epochs=1), dtype="float64", **settings).fit(
            X, Y
        )
        for kind in (LBFGS, ConjugateGradient)
    )
    for key, array in first.weights_.items():
        np.testing.assert_allclose(array, second.weights_[key], atol=1e-3)


def test_a_skipped_or_weightless_instance_teaches_nothing():
    words, labels = [["a"], ["b"], ["a"], ["a"]], [["A"], ["B"], ["B"], ["B"]]
    assert model().fit(words, labels).predict([["a"]]) == [["B"]]
    assert model(Stage(skip=[2, 3])).fit(words, labels).predict([["a"]]) == [["A"]]
    assert model().fit(words, labels, sample_weight=[1, 1, 0, 0]).predict([["a"]]) == [["A"]]
    with pytest.raises(ValueError, match="skips every instance"):
        model(Stage(skip=range(4))).fit(words, labels)


@pytest.mark.parametrize("gold", [None, [[0, 3]], [[0, -3]], [[0]], [[0.0, 1.0]]])
def test_gold_ids_are_checked_before_a_kernel_sees_them(gold):
    trained = model().fit(X, Y)
    data = trained.encode([["w1", "w2"]])
    data.gold = None if gold is None else np.array(gold)
    with pytest.raises(ValueError, match="the batch's gold"):
        trained.train(data, labels=trained.labels_)
