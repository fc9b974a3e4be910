"""The compiled step against the paper's algorithm 1."""

import numpy as np

from distrolearn import Adam
from distrolearn.base.threads import Team
from distrolearn.core.features import Gradient

RATE, DECAY, SHARE = 0.1, 0.5, 0.25


class Scripted:
    """An objective with a fixed gradient."""

    share = SHARE
    team = Team()

    def __init__(self, values):
        self.values = values

    def decay(self, key):
        return DECAY

    def rate(self, key):
        return 1.0

    def in_terms(self, weights):
        return 0.0, {"w": Gradient(self.values)}


def test_the_steps_are_the_papers():
    start, *gradients = np.random.default_rng(0).normal(size=(6, 9))
    optimiser = Adam(rate=RATE)
    weights, state = {"w": start.copy()}, {}
    expected, mean, square = start, 0, 0
    for step, gradient in enumerate(gradients, 1):
        optimiser.step(Scripted(gradient), weights, state)
        slope = gradient + SHARE * DECAY * expected
        mean = 0.9 * mean + 0.1 * slope
        square = 0.999 * square + 0.001 * slope**2
        unbiased = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
        expected = expected - RATE * unbiased
    np.testing.assert_allclose(optimiser.result(weights, state)["w"], expected, atol=1e-5)


def test_the_average_lags_behind_the_weights():
    optimiser = Adam(rate=RATE, average=1.0)
    weights, state = {"w": np.zeros(1)}, {}
    for _ in range(20):
        optimiser.step(Scripted(np.full(1, 10.0)), weights, state)
    assert weights["w"] < optimiser.result(weights, state)["w"] < weights["w"] / 2
