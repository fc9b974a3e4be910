"""Training on several threads gives the model that one thread does."""

import threading

import numpy as np
import pytest

from distrolearn import (
    LBFGS,
    AdaGrad,
    Adam,
    Chain,
    Emission,
    Model,
    Monitor,
    Stage,
    Tagger,
    Transition,
)
from distrolearn.base.errors import InstanceError, Interrupted
from distrolearn.learning import problem
from distrolearn.learning.optimisers import base

generator = np.random.default_rng(0)
X = [[f"w{n}" for n in generator.integers(0, 30, generator.integers(0, 7))] for _ in range(60)]
Y = [["ABC"[int(word[1:]) % 3] for word in words] for words in X]
STAGE = Stage(optimiser=AdaGrad(batch_size=25), epochs=3)


@pytest.fixture(autouse=True)
def _even_small_work_is_shared(monkeypatch):
    monkeypatch.setattr(problem, "_CELLS_OF_A_SHARD", 100)
    monkeypatch.setattr(base, "_ADDENDS_WORTH_SHARING", 1)


def model(stage=STAGE, emission=None, **settings):
    return Model([emission or Emission(), Transition()], Chain(), stages=[stage], **settings)


def bits(trained):
    return [array.tobytes() for array in trained.weights_.values()], trained.history_


class Watched(Emission):
    def __init__(self):
        super().__init__()
        self.threads = set()

    def score(self, operands):
        self.threads.add(threading.get_ident())
        return super().score(operands)


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("stage", [STAGE, Stage(optimiser=Adam(batch_size=25), epochs=2)])
def test_the_model_is_the_same_on_any_number_of_threads(learner, stage):
    one, *others = (
        bits(model(stage, learner=learner, dropout=0.2).fit(X, Y, n_jobs=jobs))
        for jobs in (1, 2, 3)
    )
    assert others == [one, one]


def test_so_it_is_for_steps_on_all_the_data(monkeypatch):
    stage = Stage(optimiser=LBFGS(iterations=2), epochs=1)
    whole = model(stage, learner="crf").fit(X, Y)
    monkeypatch.setattr(problem, "MOST_CELLS", 200)
    one, two = (model(stage, learner="crf").fit(X, Y, n_jobs=jobs) for jobs in (1, 2))
    assert bits(one) == bits(two)
    np.testing.assert_allclose(one.weights_["0.core"], whole.weights_["0.core"], atol=1e-4)


def test_shards_take_the_step_of_the_whole_minibatch(monkeypatch):
    sharded = model(learner="crf", dtype="float64").fit(X, Y)
    monkeypatch.setattr(problem, "_MOST_SHARDS", 1)
    whole = model(learner="crf", dtype="float64").fit(X, Y)
    assert bits(sharded) != bits(whole)
    for key, array in whole.weights_.items():
        np.testing.assert_allclose(sharded.weights_[key], array, atol=1e-4)


@pytest.mark.parametrize("thread_safe", [False, True])
def test_a_part_of_the_users_runs_on_threads_only_if_it_says_that_it_may(thread_safe):
    part = Watched()
    if thread_safe:
        part.thread_safe = True
    trained = model(emission=part).fit(X, Y, n_jobs=2)
    assert (len(part.threads) > 1) == thread_safe
    assert bits(trained) == bits(model().fit(X, Y))


def test_an_optimiser_that_moves_in_its_own_way_gets_whole_gradients():
    class Normalised(AdaGrad):
        def move(self, objective, key, array, gradient, state, clock):
            values = gradient.values / (1 + np.linalg.norm(gradient.values))
            super().move(objective, key, array, gradient._replace(values=values), state, clock)

    stage = Stage(optimiser=Normalised(batch_size=25), epochs=2)
    assert bits(model(stage).fit(X, Y, n_jobs=2)) == bits(model(stage).fit(X, Y))


def test_a_run_stopped_on_two_threads_resumes_on_one(tmp_path):
    class Stop(Monitor):
        def advance(self, done):
            if done > 0.5:
                raise KeyboardInterrupt

    path = tmp_path / "checkpoint"
    threads = threading.active_count()
    with pytest.raises(Interrupted):
        model(dropout=0.2).fit(X, Y, monitor=Stop(checkpoint=path), n_jobs=2)
    assert threading.active_count() == threads
    resumed = model(dropout=0.2).fit(X, Y, monitor=Monitor(checkpoint=path, resume=True))
    assert bits(resumed) == bits(model(dropout=0.2).fit(X, Y))


@pytest.mark.parametrize("instance", [1, 2, 3, 58])
def test_an_error_names_its_instance_whichever_thread_met_it(instance):
    untrained = model()
    data = untrained.prepare([["a", *words] for words in X], [["A", *labels] for labels in Y])
    allowed = np.ones((data.size, 3), bool)
    allowed[data.offsets[instance], 0] = False
    data.masks = {(0,): allowed}
    with pytest.raises(InstanceError, match=f"instance {instance} break"):
        untrained.train(data, n_jobs=2)


def test_a_tagger_trains_on_its_n_jobs():
    part = Watched()
    part.thread_safe = True
    words, tags = X * 20, Y * 20
    two = Tagger(parts=[part], epochs=2, n_jobs=2).fit(words, tags)
    assert len(part.threads) > 1
    assert bits(two.model_) == bits(Tagger(parts=[Emission()], epochs=2).fit(words, tags).model_)


def test_a_wrong_number_of_threads_is_refused():
    with pytest.raises(ValueError, match="number of jobs must be at least 1"):
        model().fit(X, Y, n_jobs=0)
