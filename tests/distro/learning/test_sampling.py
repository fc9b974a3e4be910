"""Negative sampling, which works with any optimiser and any kind of known target."""

import numpy as np
import pytest

from distrolearn import (
    LBFGS,
    AdaGrad,
    Adam,
    Batch,
    Chain,
    Emission,
    Model,
    Multiclass,
    Stage,
    Target,
)
from distrolearn.learning.sampling import with_negatives


def test_a_shortlist_keeps_the_true_labels_and_estimates_sums_without_bias():
    true = np.array([[3, 20, 3, 7]])
    batch = Batch(np.ones(3, np.int64))
    batch.target = Target(true, counts=np.array([2, 0, 2]))
    generator = np.random.default_rng(0)
    values = np.arange(24) ** 2
    sums = []
    for _ in range(400):
        sampled = with_negatives(batch, 24, 6, generator)
        labels, counts = sampled.shortlist
        assert len(set(labels)) == len(labels) == 3 + 6
        assert np.array_equal(labels[sampled.target.labels], true)
        sums.append(counts @ values[labels])
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.03)


@pytest.mark.parametrize(
    "stage",
    [
        Stage(optimiser=AdaGrad(batch_size=4), negatives=5),
        Stage(optimiser=Adam(rate=0.1, batch_size=4, sample=5)),
    ],
    ids=["AdaGrad", "Adam"],
)
def test_a_model_learns_from_a_sample_of_its_labels(stage):
    tokens = [[f"feature {index}"] for index in range(40)]
    labels = list(range(40))
    model = Model([Emission()], Multiclass(), learner="crf", stages=[stage])
    assert model.fit(tokens * 3, labels * 3).score(tokens, labels) == 1


def test_sampling_is_refused_where_it_cannot_work():
    with pytest.raises(ValueError, match="needs Multiclass"):
        Model([Emission()], Chain(), stages=[Stage(negatives=1)]).fit([["a", "b"]], [["A", "B"]])
    with pytest.raises(ValueError, match="this optimiser has none"):
        Stage(optimiser=LBFGS(), negatives=1)
