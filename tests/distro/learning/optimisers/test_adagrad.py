"""The compiled step, with its lazy decay and lazy average, against a naive twin."""

import numpy as np
import pytest

from distrolearn import AdaGrad
from distrolearn.base.threads import Team
from distrolearn.core.features import Gradient

RATE, DAMPING, SHARE = 0.4, 0.2, 0.25


class Scripted:
    """An objective with a fixed gradient."""

    share = SHARE
    team = Team()

    def __init__(self, gradient, decay):
        self.gradient = gradient
        self.decay = lambda key: decay

    def is_by_feature(self, key):
        return False

    def rate(self, key):
        return 0.5

    def in_terms(self, weights):
        return 0.0, {"w": self.gradient}


def stepped(optimiser, start, gradients, decay):
    """The weights to predict with after steps with these gradients."""
    weights, state = {"w": start.copy()}, {}
    for gradient in gradients:
        optimiser.step(Scripted(gradient, decay), weights, state)
    return optimiser.result(weights, state)["w"]


def naive(start, gradients, decay):
    """The weights after each step. A row pays the decay that it owes when it is next touched."""
    weights, trail = start.astype(float), []
    squares, owed = np.full(len(start), DAMPING), np.zeros(len(start))
    for values, rows in gradients:
        owed += decay * SHARE
        for row, gradient in zip(range(len(start)) if rows is None else rows, values, strict=True):
            squares[row] += gradient @ gradient
            pace = 0.5 * RATE / np.sqrt(squares[row])
            weights[row] = weights[row] / (1 + pace * owed[row]) - pace * gradient
            owed[row] = 0
        trail.append(weights.copy())
    return trail


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 16, 21])
@pytest.mark.parametrize("decay", [0.0, 0.7])
@pytest.mark.parametrize("sparse", [True, False])
def test_the_step_and_the_average_match_a_naive_twin(sparse, decay, width, dtype):
    generator, gradients = np.random.default_rng(0), []
    start = generator.normal(size=(8, width)).astype(dtype)
    for _ in range(12):
        rows = (
            generator.permutation(7)[: generator.integers(4)].astype(np.int32) if sparse else None
        )
        values = generator.normal(size=(len(rows) if sparse else 8, width)).astype(dtype)
        gradients.append(Gradient(values, rows))
    trail = naive(start, gradients, decay)
    for average, expected in ((False, trail[-1]), (True, np.average(trail, 0, range(1, 13)))):
        optimiser = AdaGrad(rate=RATE, damping=DAMPING, average=average)
        found = stepped(optimiser, start, gradients, decay)
        assert found.dtype == dtype
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_parameter_may_be_a_single_number():
    optimiser = AdaGrad(rate=RATE, damping=3.0, average=False)
    found = stepped(optimiser, np.zeros(()), [Gradient(np.ones(()))], 0.0)
    assert found == pytest.approx(-0.5 * RATE / 2)
