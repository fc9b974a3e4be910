"""The kernels and the sampling that large graphs train with."""

import numpy as np
import pytest
from scipy.special import logsumexp

from distrolearn import LRE, Adam, Model, Multiclass, Relation, Stage
from distrolearn.datasets import family_tree
from distrolearn.estimators.lre import build as recipes
from distrolearn.estimators.lre.facts import Facts
from distrolearn.learning.optimisers.adam import _adam, _shortlisted
from distrolearn.structures.multiclass import softmax


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 15, 16, 37])
def test_softmax_is_the_textbooks(dtype, width):
    scores = np.random.default_rng(0).normal(-50, 20, (5, width)).astype(dtype)
    scores[0, 1:] = scores[4] = -np.inf
    totals, shares = softmax(scores, np.arange(1.0, 6))
    expected = logsumexp(scores.astype(float), 1)
    assert totals == pytest.approx(expected, rel=1e-5)
    wanted = np.exp(scores[:4] - expected[:4, None]) * np.arange(1, 5)[:, None]
    assert shares[:4] == pytest.approx(wanted, abs=1e-5)
    assert not shares[4].any()
    scores[1, 0] = np.nan
    assert np.isnan(softmax(scores, np.ones(5))[0][1])


def test_the_adam_kernel_is_the_textbooks():
    array, gradient, mean, square, average = np.random.default_rng(0).random((5, 9))
    slope = gradient + 0.5 * array
    moments = np.array([0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2])
    moved = array - 0.1 * moments[0] / (np.sqrt(moments[1]) + 1e-8)
    state, averaged = np.array([mean, square]), 0.75 * average + 0.25 * moved
    _adam(array, gradient, state, average, np.array([0.1, 0.5, 0.25]))
    assert np.vstack([array, state, average]) == pytest.approx(
        np.vstack([moved, moments, averaged])
    )


def test_a_shortlist_keeps_the_answers_and_estimates_sums_without_bias():
    batch = Facts().including(family_tree()).examples().take(np.arange(5))
    generator, values, sums = np.random.default_rng(0), np.arange(24) ** 2, []
    for _ in range(400):
        short = _shortlisted(batch, 24, 6, generator)
        labels, counts = short.shortlist
        assert len(set(labels)) == len(labels) < 24
        assert np.array_equal(labels[short.answers.labels], batch.answers.labels)
        sums.append(counts @ values[labels])
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.03)


def test_sampling_needs_answers():
    stages = [Stage(optimiser=Adam(sample=1))]
    with pytest.raises(ValueError, match="only for queries with answers"):
        Model([Relation()], Multiclass(), stages=stages).fit(
            [{"concept": "a", "relation": "r"}], "b"
        )


def test_the_large_recipe_generalises_and_resumes(monkeypatch, tmp_path):
    from distrolearn import Monitor

    monkeypatch.setattr(recipes, "_CELLS_IN_A_DENSE_GRAPH", 0)
    pairs = [(f"left {index}", f"right {index}") for index in range(600)]
    facts = [(a, "likes", b) for a, b in pairs] + [(b, "liked by", a) for a, b in pairs]
    train, test = facts[:-50], facts[-50:]
    settings = {"dim": 16, "epochs": 10}
    model = LRE(**settings).fit(train)
    assert model.model_.stages[0].optimiser.sample < len(model.concepts_)
    assert model.score(test) > 0.5

    class Stopping(Monitor):
        def report(self, record):
            if record["epoch"] == 8:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        LRE(**settings).fit(train, monitor=Stopping(checkpoint=tmp_path / "state"))
    resumed = LRE(**settings).fit(
        train, monitor=Monitor(checkpoint=tmp_path / "state", resume=True)
    )
    assert np.array_equal(resumed.vectors(), model.vectors())
    before = model.vectors()
    assert (
        model.add([("new", "likes", "right 3")]).predict([("new", "likes", "?")])[0][2] == "right 3"
    )
    assert np.array_equal(model.vectors()[:-1], before)
